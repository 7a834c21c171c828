"""Where a policy sends the reports, and why."""

import numpy as np
import pandas as pd

from dac_core.triage.holds import SET_ASIDE_REASON
from dac_core.triage.outcomes import Triage

CODED, SET_ASIDE, HELD = "Coded automatically", "Set aside", "Held for review"


def destinations(triaged: Triage) -> pd.DataFrame:
    """Rows of destination, why, reports and total: the coded, those set aside, and the commonest reasons to hold.

    A report counts once, under the first reason that holds it. Those that no threshold would lift come first.
    """
    scored, tasks = triaged.scored, list(triaged.policy.tasks)
    unsure = triaged.unsure[tasks]
    reasons = {
        "unreadable, or unlike a report": scored.reports["unusable"] != "",
        **{rule: triaged.broken_rules[rule] for rule in triaged.broken_rules.columns},
        **{f"no training labels for {task} at that site": scored.untrained[task] for task in tasks},
        "unsure of several data items": unsure.sum(axis=1) > 1,
        **{f"unsure of {task}": unsure[task] for task in tasks},
    }
    first = np.column_stack(list(reasons.values())).argmax(axis=1)[~triaged.auto_coded & ~triaged.set_aside]
    held = pd.Series(np.bincount(first, minlength=len(reasons)), index=list(reasons))
    rows = [(CODED, "", int(triaged.auto_coded.sum()))]
    rows += [(SET_ASIDE, SET_ASIDE_REASON, int(triaged.set_aside.sum()))] * (scored.screen is not None)
    rows += [
        (HELD, str(why), count) for why, count in held[held > 0].sort_values(ascending=False, kind="stable").items()
    ]
    return pd.DataFrame(rows, columns=["destination", "why", "reports"]).assign(total=len(scored))
