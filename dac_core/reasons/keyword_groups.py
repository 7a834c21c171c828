"""The two groups of reports that the paper's Table 3 compares, and the words that their explanations highlight.

``words`` has a row for each highlighted word: row, word (categorical, lower case) and weight, each report's strongest
first. A report counts once for a word, by its strongest occurrence.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from dac_core.reasons.abstentions import FEWEST_TO_TEST, groups_at
from dac_core.reasons.exact_tests import KeywordCounts
from dac_core.reasons.keywords import Search, keyword_table
from dac_core.triage.outcomes import Triage

# The part of a site's reports that stands in for its abstentions.
LEAST_CONFIDENT_SHARE = 0.1

# Of a report's strongest word. Common words fill the tail of most explanations, and would top any plain count.
_LEAST_TO_TALLY = 0.1


@dataclass(frozen=True)
class Group:
    rows: pd.Index
    all_words: pd.DataFrame  # of the whole batch: millions of rows, so a group keeps no copy of its own
    stable_only: bool = False

    @cached_property
    def tally(self) -> pd.DataFrame:
        return tally(self._own(self.all_words))

    def count(self, keywords: Sequence[str], contains: pd.DataFrame) -> Iterator[KeywordCounts]:
        words, containing = self._own(_starting_with(self.all_words, keywords)), contains.loc[self.rows].sum()
        for keyword in keywords:
            weights = _strongest(words, keyword)
            yield KeywordCounts(len(self.rows), int(containing[keyword]), len(weights), int((weights > 0).sum()))

    def leaning(self, search: Search, *, positive: bool) -> pd.Index:
        """The reports that count on one side: in ``tally`` for a whole word, and in ``count`` for a keyword."""
        if search.whole:
            words = _weighty(self._own(self.all_words))
            weights = words[words["word"] == search.phrase].set_index("row")["weight"]
        else:
            weights = _strongest(self._own(_starting_with(self.all_words, [search.phrase])), search.phrase)
        return weights.index[(weights > 0) == positive]

    def _own(self, words: pd.DataFrame) -> pd.DataFrame:
        # A lookup by row id is many times as fast as ``isin``.
        rows = words["row"].to_numpy()
        kept = np.bincount(self.rows.to_numpy(dtype=np.intp), minlength=rows.max(initial=0) + 1).astype(bool)[rows]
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


def _starting_with(words: pd.DataFrame, keywords: Sequence[str]) -> pd.DataFrame:
    matching = np.asarray(words["word"].cat.categories.astype(str).str.startswith(tuple(keywords)), dtype=bool)
    return words.take(np.flatnonzero(matching[words["word"].cat.codes.to_numpy()]))


def _strongest(words: pd.DataFrame, keyword: str) -> pd.Series:
    """By row, the weight of the strongest highlighted word that starts with the keyword."""
    return _starting_with(words, [keyword]).drop_duplicates("row").set_index("row")["weight"]


def _weighty(words: pd.DataFrame) -> pd.DataFrame:
    """Each word's strongest occurrence in each report, unless it is in the explanation's tail."""
    sizes = words["weight"].abs()
    heavy = sizes >= _LEAST_TO_TALLY * sizes.groupby(words["row"]).transform("max")
    return words[heavy].drop_duplicates(["row", "word"])


def tally(words: pd.DataFrame) -> pd.DataFrame:
    """For each word, the reports in which it counts for the output and against it, and its summed weight."""
    once = _weighty(words)
    counted = pd.DataFrame({"for": once["weight"] > 0, "against": once["weight"] < 0, "weight": once["weight"]})
    totals = counted.groupby(once["word"], observed=True).sum()
    return totals.reset_index().astype({"word": str})


def leading_words(tallied: pd.DataFrame, count: int) -> pd.DataFrame:
    """The words that lean furthest to each side, from the most for to the most against."""
    ranked = tallied.assign(lean=tallied["for"] - tallied["against"]).sort_values(["lean", "weight"], ascending=False)
    leading = [ranked[ranked["lean"] > 0].head(count), ranked[ranked["lean"] < 0].tail(count)]
    return pd.concat(leading, ignore_index=True).drop(columns="lean")
