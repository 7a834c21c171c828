"""What two models do with the same new reports, each under its own policy."""

from typing import NamedTuple

import pandas as pd

from dac_core.triage.outcomes import Triage


class Night(NamedTuple):
    """Counts of reports. "Before" is the model that the other is held against."""

    reports: int
    coded_before: int  # automatically
    coded: int
    coded_differently: int  # by both, automatically
    checked: int  # with a label that no model learnt from
    fixed: int
    broken: int
    checked_and_coded: int
    coded_wrongly: int  # of those


def compare_night(now: Triage, before: Triage, labels: pd.DataFrame) -> Night:
    """``labels`` has the tasks, for some of the reports. A report is right when it matches all of its labels."""
    tasks = list(dict.fromkeys((*now.policy.tasks, *before.policy.tasks)))
    codes, codes_before = (one.scored.scores.predicted[tasks] for one in (now, before))
    labels = labels[tasks][(labels[tasks] != "").any(axis=1)]
    right, right_before = (
        ((one.loc[labels.index] == labels) | (labels == "")).all(axis=1) for one in (codes, codes_before)
    )
    differ = now.auto_coded & before.auto_coded & (codes != codes_before).any(axis=1)
    coded = now.auto_coded.loc[labels.index]
    flags = (before.auto_coded, now.auto_coded, differ)
    checks = (right & ~right_before, ~right & right_before, coded, coded & ~right)
    return Night._make(
        [len(codes), *(int(one.sum()) for one in flags), len(labels), *(int(one.sum()) for one in checks)]
    )
