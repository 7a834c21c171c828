"""Proposing words and short phrases from explanations, with no keyword list.

``words`` has a row for each highlighted word: row, start, end, word and weight. A *term* is one to three words.
"""

import numpy as np
import pandas as pd

LONGEST_PHRASE = 3
MOST_WORDS, MOST_PHRASES = 20, 8

_FEWEST_REPORTS = 2
# Of the phrase's strongest word. Below it, a word is only that word's neighbour.
_LEAST_PART = 0.25


def propose(words: pd.DataFrame) -> list[str]:
    """The words, and then the phrases, with the most evidence of a positive weight."""
    return _best(words.assign(term=words["word"]), MOST_WORDS) + _best(_phrases(words), MOST_PHRASES)


def _best(weights: pd.DataFrame, count: int) -> list[str]:
    by_report = weights.groupby(["term", "row"], observed=True)["weight"].sum()
    totals = by_report.groupby("term", observed=True).agg(["sum", "size"])
    totals = totals[(totals["size"] >= _FEWEST_REPORTS) & (totals["sum"] > 0)]
    # Between the sum, which favours common terms, and the mean, which favours flukes.
    evidence = totals["sum"] / np.sqrt(totals["size"])
    return [str(term) for term in evidence.nlargest(count).index]


def _phrases(words: pd.DataFrame) -> pd.DataFrame:
    """Runs of neighbouring words that each carry a fair part of a positive weight."""
    ordered = words[words["weight"] > 0].sort_values(["row", "start"])
    rows, weights, spellings = (ordered[name].to_numpy() for name in ("row", "weight", "word"))
    gaps = ordered["start"].to_numpy()[1:] - ordered["end"].to_numpy()[:-1]
    joined = (rows[1:] == rows[:-1]) & (gaps == 1)
    found = []
    for length in range(2, LONGEST_PHRASE + 1):
        runs = np.arange(len(rows) - length + 1)[:, None] + np.arange(length)
        runs = runs[joined[runs[:, :-1]].all(axis=1)]
        runs = runs[weights[runs].min(axis=1) >= _LEAST_PART * weights[runs].max(axis=1)]
        terms = [" ".join(phrase) for phrase in spellings[runs]]
        found.append(pd.DataFrame({"term": terms, "row": rows[runs[:, 0]], "weight": weights[runs].sum(axis=1)}))
    return pd.concat(found)
