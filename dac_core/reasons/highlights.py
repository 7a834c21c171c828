"""Counting the words that explanations highlight.

``words`` has a row for each highlighted word: row, word (categorical, lower case) and weight, each report's strongest
first. A report counts once for a word, by its strongest occurrence.
"""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from dac_core.reasons.exact_tests import KeywordCounts

# Of a report's strongest word. Common words fill the tail of most explanations, and would top any plain count.
_LEAST_TO_TALLY = 0.1


def of_reports(words: pd.DataFrame, rows: pd.Index) -> NDArray[np.bool_]:
    """Which words are from these reports. A lookup by row id, many times as fast as ``isin``."""
    own_rows = words["row"].to_numpy()
    wanted: NDArray[np.bool_] = np.bincount(rows.to_numpy(dtype=np.intp), minlength=own_rows.max(initial=0) + 1) > 0
    return wanted[own_rows]


def starting_with(words: pd.DataFrame, keywords: Sequence[str]) -> pd.DataFrame:
    matching = np.asarray(words["word"].cat.categories.astype(str).str.startswith(tuple(keywords)), dtype=bool)
    return words.take(np.flatnonzero(matching[words["word"].cat.codes.to_numpy()]))


def strongest(words: pd.DataFrame, keyword: str) -> pd.Series:
    """By row, the weight of the strongest highlighted word that starts with the keyword."""
    return starting_with(words, [keyword]).drop_duplicates("row").set_index("row")["weight"]


def count_keyword(words: pd.DataFrame, contains: pd.Series, keyword: str) -> KeywordCounts:
    """``contains`` says of every report in the group whether it has the keyword."""
    weights = strongest(words, keyword)
    return KeywordCounts(
        reports=len(contains),
        containing=int(contains.sum()),
        highlighted=len(weights),
        positive=int((weights > 0).sum()),
    )


def weighty(words: pd.DataFrame) -> pd.DataFrame:
    """Each word's strongest occurrence in each report, unless it is in the explanation's tail."""
    sizes = words["weight"].abs()
    heavy = sizes >= _LEAST_TO_TALLY * sizes.groupby(words["row"]).transform("max")
    return words[heavy].drop_duplicates(["row", "word"])


def tally(words: pd.DataFrame) -> pd.DataFrame:
    """For each word, the reports in which it counts for the output and against it, and its summed weight."""
    once = weighty(words)
    counted = pd.DataFrame({"for": once["weight"] > 0, "against": once["weight"] < 0, "weight": once["weight"]})
    totals = counted.groupby(once["word"], observed=True).sum()
    return totals.reset_index().astype({"word": str})


def leading_words(tallied: pd.DataFrame, count: int) -> pd.DataFrame:
    """The words that lean furthest to each side, from the most for to the most against."""
    ranked = tallied.assign(lean=tallied["for"] - tallied["against"]).sort_values(["lean", "weight"], ascending=False)
    leading = [ranked[ranked["lean"] > 0].head(count), ranked[ranked["lean"] < 0].tail(count)]
    return pd.concat(leading, ignore_index=True).drop(columns="lean")
