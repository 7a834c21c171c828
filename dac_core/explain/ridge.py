"""Weighted ridge regression, with an intercept, of outputs on masks; and its sandwich standard errors.

LIME's sampling treats all words alike. So the centred Gram matrix is close to one with only two eigenvalues: one for
the direction that moves all coefficients together, and one for all contrasts between words. That matrix
preconditions the conjugate gradients, and stands in for the inverse in the sandwich.

Sums use ``einsum`` and not ``@``, which would wake BLAS's threads.
"""

import numpy as np
from scipy.linalg import cho_factor, cho_solve

from dac_core.explain.masks import Doubles, Masks, Reals
from dac_core.kernels.pool import run_parallel

# Relative errors at which conjugate gradients stop: the rough one is enough once the top words are certain.
_ROUGH, _FINE = 1e-3, 1e-9
# How far the gap below the top words must exceed the estimated error of any coefficient.
_SAFETY = 10
# Words to an effective sample. Past this, residuals say too little about the noise.
_MAX_CROWDING = 0.5
# Samples to a word. Below this, a direct solution is quicker than conjugate gradients.
_FEW_SAMPLES = 1.5


class Ridge:
    """Fits on one set of masks. Outputs have shape (rows, samples) and a weighted mean of zero; rows don't interact."""

    def __init__(self, masks: Masks, *, penalty: float, word_means: Doubles) -> None:
        self._masks, self._penalty, self._word_means = masks, penalty, word_means
        weights, words = masks.weights, masks.words
        self._total_weight = weights.sum()
        self._shares = masks.kept / words
        self._share_offsets = self._shares - word_means.mean()
        contrasts = weights * self._shares * (1 - self._shares)
        scale = words / max(words - 1, 1)
        self._contrast = scale * contrasts.sum() + penalty
        self._together = words * np.einsum("s,s", weights, self._share_offsets**2) + penalty
        self._crowding = words * scale**2 * np.einsum("s,s", contrasts, contrasts) / self._contrast**2

    @property
    def has_enough_samples(self) -> bool:
        """Whether the standard errors can be trusted."""
        return bool(self._crowding < _MAX_CROWDING and self._total_weight > self._masks.words / _MAX_CROWDING)

    @property
    def has_few_samples(self) -> bool:
        """Whether to solve by samples: conjugate gradients would take hundreds of steps."""
        return self._masks.samples < _FEW_SAMPLES * self._masks.words

    def solve(self, moments: Doubles) -> Doubles:
        """Coefficients from ``moments``, the weighted sums of one output over each word's samples. For few words."""
        gram = self._masks.gram() - self._total_weight * np.outer(self._word_means, self._word_means)
        return np.asarray(np.linalg.solve(gram + self._penalty * np.eye(len(gram)), moments), dtype=np.float64)

    def solve_by_samples(self, outputs: Doubles) -> Doubles:
        """Coefficients (rows, words) from the dual problem, which has an unknown for each sample. For few samples."""
        masks = self._masks
        lower = masks.shared_words()
        lower[np.diag_indices_from(lower)] += self._penalty / masks.weights[: masks.samples]
        factor = cho_factor(lower.T, overwrite_a=True, check_finite=False)
        for_intercept, *for_rows = (
            cho_solve(factor, row[: masks.samples], check_finite=False) for row in (np.ones(len(masks)), *outputs)
        )
        # The intercept is the one that makes the unknowns sum to zero.
        duals = np.array([dual - for_intercept * (dual.sum() / for_intercept.sum()) for dual in for_rows])
        return np.asarray(masks.sum_over_samples(duals))

    def solve_for_ranking(self, moments: Doubles, *, top: int) -> Doubles:
        """The same for many words and rows (rows, words), precisely enough to tell which ``top`` are largest.

        Conjugate gradients on the packed bits never form the Gram matrix.
        """
        solution, residual = np.zeros_like(moments), moments.copy()
        direction = self._precondition(residual)
        error = _row_dots(residual, direction)
        first_error = error.copy()
        rows = np.flatnonzero(error > 0)
        while rows.size:
            moved = self._gram_times(direction[rows])
            step = (error[rows] / _row_dots(direction[rows], moved))[:, None]
            solution[rows] += step * direction[rows]
            residual[rows] -= step * moved
            correction = self._precondition(residual[rows])
            new_error = _row_dots(residual[rows], correction)
            direction[rows] = correction + (new_error / error[rows])[:, None] * direction[rows]
            error[rows] = new_error
            certain = _gap_below(solution[rows], top) > _SAFETY * np.abs(correction).max(axis=1)
            tolerance = np.where(certain & self.has_enough_samples, _ROUGH, _FINE)
            rows = rows[new_error > tolerance**2 * first_error[rows]]
        return solution

    def standard_errors(self, coefficients: Reals, outputs: Doubles, parts: list[slice]) -> Doubles:
        """Sandwich errors (rows, words): the root of the summed squares of each sample's pull on a coefficient.

        A sample pulls by weight × residual × (kept / contrast + shared), where kept is 0 or 1.
        """
        masks = self._masks
        # Fitting many words shrinks the residuals and widens the spread; to first order, this pays for both.
        contrast = self._contrast * (1 - min(self._crowding, _MAX_CROWDING))
        shared = self._share_offsets / self._together - self._shares / contrast
        squared_weights = masks.weights**2
        squared_weights[0] = 0  # The unmasked text is in every draw, so it adds no noise.
        offsets = np.einsum("rw,w->r", coefficients, self._word_means)[:, None]
        always, if_kept = squared_weights * shared**2, squared_weights * (1 / contrast + 2 * shared) / contrast

        def variances(part: slice) -> Doubles:
            squares = masks.sum_over_words(coefficients, part)
            squares -= offsets
            squares -= outputs[:, part]
            squares *= squares
            common = np.einsum("rs,s->r", squares, always[part])[:, None]
            squares *= if_kept[part]
            return np.asarray(masks.sum_over_samples(squares, part) + common)

        return np.asarray(np.sqrt(np.maximum(np.sum(run_parallel(variances, parts), axis=0), 0)))

    def _precondition(self, vectors: Doubles) -> Doubles:
        mean = vectors.mean(axis=1, keepdims=True)
        return np.asarray((vectors - mean) / self._contrast + mean / self._together)

    def _gram_times(self, vectors: Doubles) -> Doubles:
        masks = self._masks
        # With enough samples the problem is well conditioned, and single precision ranks as well as double.
        precision: type[np.floating] = np.float32 if self.has_enough_samples else np.float64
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
