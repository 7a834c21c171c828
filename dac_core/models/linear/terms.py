"""Reports as counts of terms: their words, and pairs of neighbouring words.

Terms are numbers here and never strings, and reports are counted a few thousand at a time, so that memory holds little
more than the final table.
"""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import islice

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy import sparse

from dac_core.errors import InputError
from dac_core.models.tokens import UNKNOWN, Vocabulary

REPORTS_AT_ONCE = 2048
_WHOLE_REPORT = 2**31


@dataclass(frozen=True)
class Terms:
    """A word's number is its id. A pair's is the first word's id times the vocabulary's size, plus the second's."""

    vocabulary: Vocabulary
    numbers: pd.Index
    reports_with: NDArray[np.int64]  # of the training reports, for each term
    sublinear: bool  # a count is replaced by one more than its logarithm

    @classmethod
    def fit(
        cls, texts: pd.Series, *, most: int, fewest_reports: int, sublinear: bool, stop_words: tuple[str, ...] = ()
    ) -> "Terms":
        """The terms that most reports contain, which are not always those that are written most often."""
        vocabulary = Vocabulary.fit(texts, max_words=_WHOLE_REPORT, min_reports=1, stop_words=stop_words)
        if not vocabulary.words:
            raise InputError("The training reports have no words to learn from.")
        totals = sparse.csr_array((1, len(vocabulary) ** 2), dtype=np.int64)
        for counts in _count_every_term(vocabulary, texts):
            found, reports = np.unique(counts.indices, return_counts=True)
            totals += sparse.csr_array((reports, found, [0, len(found)]), shape=totals.shape)
        wanted = np.clip((totals.data >= fewest_reports).sum(), 1, most)
        kept = np.argsort(-totals.data, kind="stable")[:wanted]
        return cls(vocabulary, pd.Index(totals.indices[kept], dtype=np.int64), totals.data[kept], sublinear)

    def count(self, texts: Iterable[str]) -> sparse.csr_array:
        """Shape (texts, terms)."""
        parts = [sparse.csr_array((0, len(self.numbers)), dtype=np.float32)]
        for counts in _count_every_term(self.vocabulary, texts):
            columns = self.numbers.get_indexer(counts.indices).astype(np.int32)
            values = np.where(columns < 0, 0, 1 + np.log(counts.data) if self.sublinear else counts.data)
            shape = (counts.shape[0], len(self.numbers))
            parts.append(sparse.csr_array((values, columns.clip(0), counts.indptr.astype(np.int32)), shape=shape))
            parts[-1].eliminate_zeros()
        return sparse.vstack(parts, format="csr")


def _count_every_term(vocabulary: Vocabulary, texts: Iterable[str]) -> Iterator[sparse.csr_array]:
    """Tables with a column for each number that a term can have."""
    size, remaining = len(vocabulary), iter(texts)
    while reports := vocabulary.encode(islice(remaining, REPORTS_AT_ONCE)).ids:
        terms = [_terms_of(ids.astype(np.int64), size) for ids in reports]
        ends = np.cumsum([0, *map(len, terms)])
        counts = sparse.csr_array((np.ones(ends[-1], np.float32), np.concatenate(terms), ends), (len(terms), size**2))
        counts.sum_duplicates()
        yield counts


def _terms_of(ids: NDArray[np.int64], size: int) -> NDArray[np.int64]:
    known = ids != UNKNOWN
    return np.concatenate([ids[known], (ids[:-1] * size + ids[1:])[known[:-1] & known[1:]]])


def information(counts: sparse.csr_array, rows: NDArray[np.intp], labels: NDArray[np.intp]) -> NDArray[np.float64]:
    """For each term, its reports among ``rows`` times the divergence of their labels from all of the labels."""
    sizes = np.bincount(labels)
    together = sparse.csr_array((len(sizes), counts.shape[1]))
    for first in range(0, len(rows), 4 * REPORTS_AT_ONCE):
        some = slice(first, first + 4 * REPORTS_AT_ONCE)
        members = sparse.csr_array(np.arange(len(sizes))[:, None] == labels[some], dtype=np.float32)
        together += members @ counts[rows[some]].sign()
    cells = together.tocoo()
    expected = np.bincount(cells.col, cells.data)[cells.col] * sizes[cells.row] / len(rows)
    divergence = np.bincount(cells.col, cells.data * np.log(cells.data / expected), minlength=counts.shape[1])
    return np.maximum(divergence, 0.0)
