"""Masks seen through a few of their words. For so few, plain sums are quicker than tables."""

from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from dac_core.explain.masks import Bits, Doubles, Masks, Reals
from dac_core.kernels.pool import kernel
from dac_core.kernels.vectors import count_ones


class ChosenWords:
    """The same samples and weights, with the same sums as ``Masks`` for one row of values."""

    def __init__(self, masks: Masks, positions: NDArray[np.intp]) -> None:
        self.words, self.weights, self.total_weight = len(positions), masks.weights, masks.total_weight
        self.parts = [slice(0, len(masks))]
        self._by_word, self._runs = masks.by_word.take(positions, axis=1), masks.runs

    @cached_property
    def kept(self) -> Doubles:
        [kept] = self.sum_over_words(np.ones((1, self.words)))
        return np.asarray(kept)

    def sum_over_words(self, values: Reals, part: slice = slice(None)) -> Doubles:
        [row], sums = values, np.zeros((len(self._by_word), 64))
        _add_to_samples(self._by_word, row, sums)
        return sums.reshape(1, -1)[:, part]

    def sum_over_samples(self, values: Reals, part: slice = slice(None)) -> Doubles:
        [row], sums = values, np.zeros((self.words, 64))
        _add_to_words(self._by_word[(part.start or 0) // 64 :], row.reshape(-1, 64), sums)
        return np.asarray(sums.sum(axis=1)[None])

    def gram(self) -> Doubles:
        """``matrix.T @ (weights * matrix)``. Each run adds its weight times a count of common ones."""
        groups, samples, weights = self._runs
        gram = np.empty((self.words, self.words))
        _count_common(self._by_word.T.take(groups, axis=1) & samples, weights, gram)
        return gram


@kernel(fastmath={"reassoc", "contract"})
def _count_common(by_run: Bits, weights: Doubles, gram: Doubles) -> None:
    for word in range(len(gram)):
        for other in range(word + 1):
            total = 0.0
            for run in range(len(weights)):
                total += weights[run] * np.int32(count_ones(by_run[word, run] & by_run[other, run]))
            gram[word, other] = gram[other, word] = total


@kernel
def _add_to_samples(by_word: Bits, values: Reals, sums: Doubles) -> None:
    for group in range(len(sums)):
        for word in range(len(values)):
            keeping, value = by_word[group, word], values[word]
            for sample in range(64):
                sums[group, sample] += value if keeping & (1 << sample) else 0.0


@kernel
def _add_to_words(by_word: Bits, values: Reals, sums: Doubles) -> None:
    for group in range(len(values)):
        for word in range(len(sums)):
            keeping = by_word[group, word]
            for sample in range(64):
                value = values[group, sample]
                sums[word, sample] += value if keeping & (1 << sample) else 0.0
