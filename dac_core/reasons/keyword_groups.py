"""The two groups of reports that the paper's Table 3 compares, with their explanations."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import pandas as pd

from dac_core.reasons.abstentions import FEWEST_TO_TEST, groups_at
from dac_core.reasons.exact_tests import KeywordCounts
from dac_core.reasons.highlights import count_keyword, of_reports, starting_with, strongest, tally, weighty
from dac_core.reasons.keywords import Search, keyword_table
from dac_core.triage.outcomes import Triage

# The part of a site's reports that stands in for its abstentions.
LEAST_CONFIDENT_SHARE = 0.1


@dataclass(frozen=True)
class Group:
    rows: pd.Index
    all_words: pd.DataFrame  # of the whole batch: millions of rows, so a group keeps no copy of its own
    stable_only: bool = False

    @cached_property
    def tally(self) -> pd.DataFrame:
        return tally(self._own(self.all_words))

    def count(self, keywords: Sequence[str], contains: pd.DataFrame) -> list[KeywordCounts]:
        words, contains = self._own(starting_with(self.all_words, keywords)), contains.loc[self.rows]
        return [count_keyword(words, contains[keyword], keyword) for keyword in keywords]

    def leaning(self, search: Search, *, positive: bool) -> pd.Index:
        """The reports that count on one side: in ``tally`` for a whole word, and in ``count`` for a keyword."""
        if search.whole:
            words = weighty(self._own(self.all_words))
            weights = words[words["word"] == search.phrase].set_index("row")["weight"]
        else:
            weights = strongest(self._own(starting_with(self.all_words, [search.phrase])), search.phrase)
        return weights.index[(weights > 0) == positive]

    def _own(self, words: pd.DataFrame) -> pd.DataFrame:
        kept = of_reports(words, self.rows)
        return words[kept & words["stable"] if self.stable_only else kept]


@dataclass(frozen=True)
class KeywordGroups:
    correct: Group
    abstained: Group  # a positive weight casts doubt
    least_confident: bool  # those reports stand in for the abstained ones

    @property
    def testable(self) -> bool:
        return min(len(self.correct.rows), len(self.abstained.rows)) >= FEWEST_TO_TEST

    def table(self, keywords: Sequence[str], contains: pd.DataFrame) -> pd.DataFrame:
        """``contains`` has a row a report and a column a keyword."""
        counts = zip(self.correct.count(keywords, contains), self.abstained.count(keywords, contains), strict=True)
        return keyword_table(dict(zip(keywords, counts, strict=True)))


def group_rows(triaged: Triage, task: str, site: str, *, least_confident: bool = False) -> tuple[pd.Index, pd.Index]:
    """A site's correct answers, and its abstentions or, in their place, its least confident reports."""
    outcomes = groups_at(triaged, task, site)
    doubted = outcomes.index[outcomes == "abstained"]
    if least_confident:
        confidence = triaged.scored.scores.confidence[task].loc[outcomes.index]
        confidence = confidence[triaged.scored.answerable[task].loc[outcomes.index]]
        doubted = confidence.nsmallest(max(FEWEST_TO_TEST, round(LEAST_CONFIDENT_SHARE * len(confidence)))).index
    return outcomes.index[outcomes == "correct"].difference(doubted), doubted.sort_values()
