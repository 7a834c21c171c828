"""Weighted ridge regression, with an intercept, of outputs on all the words of masks.

Sums use ``einsum`` and not ``@``, which would wake BLAS's threads.
"""

import numpy as np
from scipy.linalg import cho_factor, cho_solve

from dac_core.explain.masks import Doubles, Masks, Reals
from dac_core.explain.sandwich import Sandwich
from dac_core.kernels.pool import one_blas_thread, run_parallel

# Relative errors at which conjugate gradients stop: the rough one is enough once the top words are certain.
_ROUGH, _FINE = 1e-3, 1e-9
# How far the gap below the top words must exceed the estimated error of any coefficient. With few samples to a word
# the estimate runs low.
_SAFETY, _CROWDED_SAFETY = 10, 300
# Samples to a word. Below this, a direct solution is quicker than conjugate gradients.
_FEW_SAMPLES = 1.5


class Ridge:
    """Fits on one set of masks. Outputs have shape (rows, samples) and a weighted mean of zero; rows don't interact."""

    def __init__(self, masks: Masks, *, penalty: float, word_means: Doubles) -> None:
        self._masks, self._penalty, self._word_means = masks, penalty, word_means
        self.sandwich = Sandwich(masks, penalty=penalty, word_means=word_means)

    @property
    def has_few_samples(self) -> bool:
        """Whether to solve by samples: conjugate gradients would take hundreds of steps."""
        return self._masks.samples < _FEW_SAMPLES * self._masks.words

    def solve_by_samples(self, outputs: Doubles) -> Doubles:
        """Coefficients (rows, words) from the dual problem, which has an unknown for each sample. For few samples."""
        masks = self._masks
        lower = masks.shared_words()
        lower[np.diag_indices_from(lower)] += self._penalty / masks.weights[: masks.samples]
        with one_blas_thread():
            factor = cho_factor(lower.T, overwrite_a=True, check_finite=False)
            for_intercept, *for_rows = (
                cho_solve(factor, row[: masks.samples], check_finite=False) for row in (np.ones(len(masks)), *outputs)
            )
        # The intercept is the one that makes the unknowns sum to zero.
        duals = np.array([dual - for_intercept * (dual.sum() / for_intercept.sum()) for dual in for_rows])
        return np.asarray(masks.sum_over_samples(duals))

    def solve_for_ranking(self, moments: Doubles, *, top: int) -> Doubles:
        """Coefficients (rows, words) by conjugate gradients, precise enough to tell which ``top`` are largest.

        ``moments`` are the weighted sums of each output over each word's samples. The Gram matrix is never formed.
        """
        solution, residual = np.zeros_like(moments), moments.copy()
        direction = self.sandwich.rough_solution(residual)
        error = _row_dots(residual, direction)
        first_error = error.copy()
        rows = np.flatnonzero(error > 0)
        safety = _SAFETY if self.sandwich.has_enough_samples else _CROWDED_SAFETY
        while rows.size:
            moved = self._gram_times(direction[rows])
            step = (error[rows] / _row_dots(direction[rows], moved))[:, None]
            solution[rows] += step * direction[rows]
            residual[rows] -= step * moved
            correction = self.sandwich.rough_solution(residual[rows])
            new_error = _row_dots(residual[rows], correction)
            direction[rows] = correction + (new_error / error[rows])[:, None] * direction[rows]
            error[rows] = new_error
            certain = _gap_below(solution[rows], top) > safety * np.abs(correction).max(axis=1)
            tolerance = np.where(certain, _ROUGH, _FINE)
            rows = rows[new_error > tolerance**2 * first_error[rows]]
        return solution

    def _gram_times(self, vectors: Doubles) -> Doubles:
        masks = self._masks
        # With enough samples the problem is well conditioned, and single precision ranks as well as double.
        precision: type[np.floating] = np.float32 if self.sandwich.has_enough_samples else np.float64
        rounded, means = vectors.astype(precision), np.einsum("rw,w->r", vectors, self._word_means)[:, None]

        def of_part(part: slice) -> Reals:
            sums = masks.sum_over_words(rounded, part)
            sums -= means.astype(precision)
            sums *= masks.weights[part].astype(precision)
            return np.asarray(masks.sum_over_samples(sums, part) - sums.sum(axis=1, keepdims=True) * self._word_means)

        return np.asarray(np.sum(run_parallel(of_part, masks.parts), axis=0) + self._penalty * vectors)


def weighted_sums(masks: Masks, values: Doubles) -> Doubles:
    """For each row and word, the weighted sum of ``values`` (rows, samples) over the samples that keep the word."""
    sums = run_parallel(lambda part: masks.sum_over_samples(values[:, part] * masks.weights[part], part), masks.parts)
    return np.asarray(np.sum(sums, axis=0))


def _row_dots(left: Doubles, right: Doubles) -> Doubles:
    return np.asarray((left * right).sum(axis=1))


def _gap_below(coefficients: Doubles, top: int) -> Doubles:
    """In each row, how much larger the last of the ``top`` coefficients is than the first that is left out."""
    if top >= coefficients.shape[1]:
        return np.full(len(coefficients), np.inf)
    sizes = np.sort(np.abs(coefficients), axis=1)
    return np.asarray(sizes[:, -top] - sizes[:, -top - 1])
