"""Where a policy abstains, by site, and the words that push it there."""

from collections.abc import Callable
from typing import Literal

import pandas as pd

from dac_core.selective.rates import exact_interval
from dac_core.triage.outcomes import Triage
from dac_core.triage.scored import ScoredReports

ALL_SITES = "all"
HELD_BY_RULE = "held by a rule"
FEWEST_TO_TEST = 10

TopWords = Callable[[str, str], pd.DataFrame]  # ExplanationStore.top_words, or a cache of it
Subject = Literal["abstained", "wrong"]  # the outcome whose reasons are sought


def browsing_sites(scored: ScoredReports) -> pd.Series:
    """Each report's true site or, where it has no label, the predicted one."""
    return scored.true_sites.where(scored.true_sites != "", scored.predicted_sites)


def groups_at(triaged: Triage, task: str, site: str) -> pd.Series:
    """A site's ``item_outcomes``, with the abstentions that no doubt of the model's caused counted apart."""
    groups: pd.Series = triaged.item_outcomes(task).cat.add_categories(HELD_BY_RULE)
    groups = groups.mask((groups == "abstained") & ~triaged.doubted[task], HELD_BY_RULE)
    return groups if site == ALL_SITES else groups[browsing_sites(triaged.scored) == site]


def abstentions_by_site(triaged: Triage, task: str) -> pd.DataFrame:
    """A row a site, most abstentions first: reports, abstained, correct, and the abstention rate with its interval."""
    outcomes = triaged.item_outcomes(task)
    flags = pd.DataFrame({"reports": True, "abstained": outcomes == "abstained", "correct": outcomes == "correct"})
    table = flags.groupby(browsing_sites(triaged.scored).rename("site")).sum().reset_index()
    table["rate"] = table["abstained"] / table["reports"]
    table["low"], table["high"] = exact_interval(table["abstained"], table["reports"])
    return table.sort_values(["abstained", "reports"], ascending=False, ignore_index=True)


def fullest_view(triaged: Triage, *, site: str | None = None) -> tuple[str, str] | None:
    """The task and site with most to test, at ``site`` if one is given; the site task wins if it has enough.

    None if no view has enough.
    """
    views = pd.concat([abstentions_by_site(triaged, task).assign(task=task) for task in triaged.scored.tasks])
    if site is not None:
        views = views[views["site"] == site]
    # Where nothing has a label there is nothing correct, and abstentions alone must do.
    smaller_group = views[["abstained", "correct"] if views["correct"].any() else ["abstained"]].min(axis=1)
    views = views.assign(
        size=smaller_group, preferred=(views["task"] == "site") & (smaller_group >= 2 * FEWEST_TO_TEST)
    )
    views = views[views["size"] >= FEWEST_TO_TEST].sort_values(["preferred", "size"], ascending=False)
    return (views["task"].iloc[0], views["site"].iloc[0] or ALL_SITES) if len(views) else None


def doubt_words(top_words: TopWords, task: str, output: str) -> pd.DataFrame:
    """Every report's highlighted words for "abstain" or "confidence", signed so that a positive weight casts doubt."""
    words = top_words(task, output)
    return words if output == "abstain" else words.assign(weight=-words["weight"])


def driving_words(top_words: TopWords, triaged: Triage, task: str, subject: Subject) -> pd.DataFrame:
    """Every report's highlighted words, positive for abstaining or, in errors, for the code given."""
    if subject == "wrong":
        return top_words(task, "class")
    return doubt_words(top_words, task, triaged.policy.doubt_output(task))
