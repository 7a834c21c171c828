"""Regrouping a batch's stored explanations under a policy, for the keyword statistics."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Literal

import pandas as pd

from dac_core.reasons.exact_tests import KeywordCounts
from dac_core.reasons.highlights import count_keyword, of_reports, starting_with, tally
from dac_core.reasons.keywords import keyword_table
from dac_core.selective.policy import Decisions
from dac_core.selective.rates import exact_interval
from dac_core.selective.scores import ScoredReports

ALL_SITES = "all"
FEWEST_TO_TEST = 10

TopWords = Callable[[str, str], pd.DataFrame]  # ExplanationStore.top_words, or a cache of it
Subject = Literal["abstained", "wrong"]  # the outcome whose reasons are sought


def browsing_sites(scored: ScoredReports) -> pd.Series:
    """Each report's true site or, where it has no label, the predicted one."""
    return scored.true_sites.where(scored.true_sites != "", scored.predicted_sites)


def outcomes_at(decisions: Decisions, task: str, site: str) -> pd.Series:
    outcomes = decisions.outcomes(task)
    return outcomes if site == ALL_SITES else outcomes[browsing_sites(decisions.scored) == site]


def abstentions_by_site(decisions: Decisions, task: str) -> pd.DataFrame:
    """A row a site, most abstentions first: reports, abstained, correct, and the abstention rate with its interval."""
    outcomes = decisions.outcomes(task)
    flags = pd.DataFrame({"reports": True, "abstained": outcomes == "abstained", "correct": outcomes == "correct"})
    table = flags.groupby(browsing_sites(decisions.scored).rename("site")).sum().reset_index()
    table["rate"] = table["abstained"] / table["reports"]
    table["low"], table["high"] = exact_interval(table["abstained"], table["reports"])
    return table.sort_values(["abstained", "reports"], ascending=False, ignore_index=True)


def fullest_view(decisions: Decisions, *, site: str | None = None) -> tuple[str, str] | None:
    """The task and site with most to test, at ``site`` if one is given; the site task wins if it has enough.

    None if no view has enough.
    """
    views = pd.concat([abstentions_by_site(decisions, task).assign(task=task) for task in decisions.scored.tasks])
    if site is not None:
        views = views[views["site"] == site]
    # Where nothing has a label there is nothing correct, and abstentions alone must do.
    smaller_group = views[["abstained", "correct"] if views["correct"].any() else ["abstained"]].min(axis=1)
    views = views.assign(
        size=smaller_group, preferred=(views["task"] == "site") & (smaller_group >= 2 * FEWEST_TO_TEST)
    )
    views = views[views["size"] >= FEWEST_TO_TEST].sort_values(["preferred", "size"], ascending=False)
    return (views["task"].iloc[0], views["site"].iloc[0] or ALL_SITES) if len(views) else None


def doubt_words(top_words: TopWords, decisions: Decisions, task: str) -> pd.DataFrame:
    """Every report's highlighted words, signed so that a positive weight pushes towards abstaining."""
    output = decisions.policy.doubt_output(task)
    words = top_words(task, output)
    return words if output == "abstain" else words.assign(weight=-words["weight"])


def driving_words(top_words: TopWords, decisions: Decisions, task: str, subject: Subject) -> pd.DataFrame:
    """Every report's highlighted words, positive for abstaining or, in errors, for the code given."""
    return doubt_words(top_words, decisions, task) if subject == "abstained" else top_words(task, "class")


@dataclass(frozen=True)
class Group:
    rows: pd.Index
    all_words: pd.DataFrame  # of the whole batch: millions of rows, so a group keeps no copy of its own
    stable_only: bool

    @cached_property
    def tally(self) -> pd.DataFrame:
        return tally(self._own(self.all_words))

    def count(self, keywords: Sequence[str], contains: pd.DataFrame) -> list[KeywordCounts]:
        words, contains = self._own(starting_with(self.all_words, keywords)), contains.loc[self.rows]
        return [count_keyword(words, contains[keyword], keyword) for keyword in keywords]

    def _own(self, words: pd.DataFrame) -> pd.DataFrame:
        kept = of_reports(words, self.rows)
        return words[kept & words["stable"] if self.stable_only else kept]


@dataclass(frozen=True)
class Comparison:
    """The two groups of the paper's Table 3, as far as they are explained."""

    correct: Group
    abstained: Group
    outcomes: pd.Series  # how many of the site's reports have each outcome, explained or not

    @property
    def testable(self) -> bool:
        return min(len(self.correct.rows), len(self.abstained.rows)) >= FEWEST_TO_TEST

    def keyword_table(self, keywords: Sequence[str], contains: pd.DataFrame) -> pd.DataFrame:
        """``contains`` has a row a report and a column a keyword."""
        counts = zip(self.correct.count(keywords, contains), self.abstained.count(keywords, contains), strict=True)
        return keyword_table(dict(zip(keywords, counts, strict=True)))


def compare(
    decisions: Decisions,
    top_words: TopWords,
    explained: pd.Index,
    *,
    task: str,
    site: str = ALL_SITES,
    cap: int | None = None,
    stable_only: bool = False,
) -> Comparison:
    """``cap`` draws at most that many reports for each group, as the paper does with 320."""
    outcomes = outcomes_at(decisions, task, site)

    def group(outcome: str, words: pd.DataFrame) -> Group:
        members = outcomes[(outcomes == outcome) & outcomes.index.isin(explained)]
        if cap is not None and len(members) > cap:
            members = members.sample(cap, random_state=0)
        return Group(members.index, words, stable_only)

    return Comparison(
        group("correct", top_words(task, "class")),
        group("abstained", doubt_words(top_words, decisions, task)),
        outcomes.value_counts(sort=False),
    )
