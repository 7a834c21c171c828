"""LIME's two ridge fits: one over all words picks the strongest, and one over those gives their weights.

LIME's sampling treats all words alike. So the centred Gram matrix is close to one with only two eigenvalues: one for
the direction that moves all coefficients together, and one for all contrasts between words. That matrix stands in for
the inverse in the sandwich formula for standard errors, and preconditions the conjugate gradients.

Sums use ``einsum`` and not ``@``, which would wake BLAS's threads.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.linalg import cho_factor, cho_solve
from scipy.special import ndtri

from dac_core.explain.masks import Doubles, Masks, Reals
from dac_core.kernels.pool import kernel, one_blas_thread, run_parallel

SELECTION_PENALTY = 0.01
WEIGHT_PENALTY = 1.0
# The chance that an explanation marks any word as stable whose true coefficient is zero.
FALSE_STABLE_RATE = 0.05

# Relative errors at which conjugate gradients stop: the rough one is enough once the top words are certain.
_ROUGH, _FINE = 1e-3, 1e-9
# How far the gap below the top words must exceed the estimated error of any coefficient. With few samples to a word
# the estimate runs low.
_SAFETY, _CROWDED_SAFETY = 10, 300
# Samples to a word. Below this, a direct solution is quicker than conjugate gradients.
_FEW_SAMPLES = 1.5
# Words to an effective sample. Past this, residuals say too little about the noise.
_MAX_CROWDING = 0.5


@dataclass(frozen=True)
class Surrogate:
    """A linear stand-in for one output, strongest word first."""

    positions: NDArray[np.intp]
    weights: Doubles
    intercept: float
    std_errors: Doubles
    stable: NDArray[np.bool_]

    def score(self, masks: Masks, outputs: Doubles) -> float:
        """Weighted R² on the given samples; NaN if ``outputs`` doesn't vary."""
        predicted = self.intercept + masks.of_words(self.positions).sum_over_words(self.weights[None])[0]
        shifted = outputs - outputs[0]
        spread = np.sum(masks.weights * (shifted - np.average(shifted, weights=masks.weights)) ** 2)
        return float(1 - np.sum(masks.weights * (outputs - predicted) ** 2) / spread) if spread > 0 else np.nan


def fit_surrogates(
    masks: Masks, outputs: Doubles, *, top: int, chosen: list[NDArray[np.intp]] | None = None
) -> list[Surrogate]:
    """A surrogate for each row of ``outputs`` (targets, samples), on its ``top`` words or on those ``chosen``."""
    # Shifting first leaves exact zeros where an output is constant.
    with_ones = np.ones((len(outputs) + 1, len(masks)))
    centred = np.subtract(outputs, outputs[:, :1], out=with_ones[1:])
    shifts = np.array([np.einsum("s,s", row, masks.weights) for row in centred]) / masks.total_weight
    centred -= shifts[:, None]
    # An output may be too small for the fit's passes in single precision. A power of two scales it without rounding.
    scales = np.ldexp(1.0, np.frexp(np.maximum(centred.max(axis=1), -centred.min(axis=1)))[1])
    centred /= scales[:, None]
    parts = run_parallel(lambda at: masks.sum_over_samples(with_ones[:, at] * masks.weights[at], at), masks.parts)
    sums = np.sum(parts, axis=0)  # for each row and word, over the samples that keep the word
    word_means, moments = sums[0] / masks.total_weight, sums[1:]

    all_words = Ridge(masks, penalty=SELECTION_PENALTY, word_means=word_means)
    if all_words.has_few_samples:
        coefficients = all_words.solve_by_samples(centred)
    else:
        coefficients = all_words.solve_for_ranking(moments, top=top)
    clear_signs = np.zeros_like(coefficients)
    if all_words.has_enough_samples:
        noise = all_words.standard_errors(coefficients.astype(np.float32), centred)
        threshold = -ndtri(FALSE_STABLE_RATE / 2 / masks.words)
        clear_signs = np.sign(coefficients) * (np.abs(coefficients) > threshold * noise)

    def fit_top_words(row: int) -> Surrogate:
        positions = _strongest_first(coefficients[row])[:top] if chosen is None else chosen[row]
        means = word_means[positions]
        gram = masks.gram(positions) - masks.total_weight * np.outer(means, means)
        weights = np.linalg.solve(gram + WEIGHT_PENALTY * np.eye(len(gram)), moments[row, positions])
        top_words = Ridge(masks.of_words(positions), penalty=WEIGHT_PENALTY, word_means=means)
        [errors] = top_words.standard_errors(weights[None], centred[row : row + 1])
        weights, errors = weights * scales[row], errors * scales[row]
        intercept = outputs[row, 0] + shifts[row] - np.sum(weights * means)
        # Leaving words out shifts the others' weights. One that changes sign on the way is not to be trusted.
        stable = clear_signs[row, positions] * weights > 0
        order = _strongest_first(weights)
        return Surrogate(positions[order], weights[order], float(intercept), errors[order], stable[order])

    return run_parallel(fit_top_words, range(len(outputs)))


def _strongest_first(weights: Doubles) -> NDArray[np.intp]:
    return np.argsort(-np.abs(weights), kind="stable")


class Ridge:
    """Weighted ridge regression, with an intercept, on all the words of some masks.

    Outputs have shape (rows, samples) and a weighted mean of zero; rows don't interact.
    """

    def __init__(self, masks: Masks, *, penalty: float, word_means: Doubles) -> None:
        self._masks, self._penalty, self._word_means = masks, penalty, word_means
        self._mean_share = word_means.mean()
        words = masks.words
        contrasts, squared_contrasts, spread = _sum_shares(masks.kept, words, masks.weights, self._mean_share)
        scale = words / max(words - 1, 1)
        self._contrast = scale * contrasts + penalty
        self._together = words * spread + penalty
        self._crowding = words * scale**2 * squared_contrasts / self._contrast**2

    @property
    def has_enough_samples(self) -> bool:
        """Whether the standard errors can be trusted."""
        return bool(self._crowding < _MAX_CROWDING and self._masks.total_weight > self._masks.words / _MAX_CROWDING)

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
        direction = self._rough_solution(residual)
        error = _row_dots(residual, direction)
        first_error = error.copy()
        rows = np.flatnonzero(error > 0)
        safety = _SAFETY if self.has_enough_samples else _CROWDED_SAFETY
        while rows.size:
            moved = self._gram_times(direction[rows])
            step = (error[rows] / _row_dots(direction[rows], moved))[:, None]
            solution[rows] += step * direction[rows]
            residual[rows] -= step * moved
            correction = self._rough_solution(residual[rows])
            new_error = _row_dots(residual[rows], correction)
            direction[rows] = correction + (new_error / error[rows])[:, None] * direction[rows]
            error[rows] = new_error
            certain = _gap_below(solution[rows], top) > safety * np.abs(correction).max(axis=1)
            tolerance = np.where(certain, _ROUGH, _FINE)
            rows = rows[new_error > tolerance**2 * first_error[rows]]
        return solution

    def standard_errors(self, coefficients: Reals, outputs: Doubles) -> Doubles:
        """Shape (rows, words): the root of the summed squares of each sample's pull on a coefficient.

        A sample pulls by weight × residual × (kept / contrast + shared), where kept is 0 or 1, and shared is linear in
        the number of words that the sample keeps.
        """
        masks, kept = self._masks, self._masks.kept
        # Fitting many words shrinks the residuals and widens the spread; to first order, this pays for both.
        contrast = self._contrast * (1 - min(self._crowding, _MAX_CROWDING))
        pull = 1 / contrast, (1 / self._together - 1 / contrast) / masks.words, -self._mean_share / self._together
        offsets = np.einsum("rw,w->r", coefficients, self._word_means)

        def variances(part: slice) -> Doubles:
            fitted, always = masks.sum_over_words(coefficients, part), np.empty(len(outputs))
            _square_pulls(fitted, offsets, outputs, masks.weights, kept, part.start, *pull, always)
            return np.asarray(masks.sum_over_samples(fitted, part) + always[:, None])

        return np.asarray(np.sqrt(np.maximum(np.sum(run_parallel(variances, masks.parts), axis=0), 0)))

    def _rough_solution(self, vectors: Doubles) -> Doubles:
        """Each row times the inverse of the matrix with two eigenvalues."""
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


def _row_dots(left: Doubles, right: Doubles) -> Doubles:
    return np.asarray((left * right).sum(axis=1))


def _gap_below(coefficients: Doubles, top: int) -> Doubles:
    """In each row, how much larger the last of the ``top`` coefficients is than the first that is left out."""
    if top >= coefficients.shape[1]:
        return np.full(len(coefficients), np.inf)
    sizes = np.sort(np.abs(coefficients), axis=1)
    return np.asarray(sizes[:, -top] - sizes[:, -top - 1])


@kernel(fastmath={"reassoc", "contract"})
def _sum_shares(kept: Doubles, words: int, weights: Doubles, mean_share: float) -> tuple[float, float, float]:
    contrasts = squared_contrasts = spread = 0.0
    each = 1 / words
    for sample in range(len(kept)):
        share = kept[sample] * each
        contrast = weights[sample] * share * (1 - share)
        contrasts += contrast
        squared_contrasts += contrast * contrast
        spread += weights[sample] * (share - mean_share) * (share - mean_share)
    return contrasts, squared_contrasts, spread


@kernel(fastmath={"reassoc", "contract"})
def _square_pulls(
    fitted: Reals,
    offsets: Doubles,
    outputs: Doubles,
    weights: Doubles,
    kept: Doubles,
    first: int,
    own: float,
    slope: float,
    intercept: float,
    always: Doubles,
) -> None:
    """Sums the squared pulls on a masked word into ``always``. What keeping the word adds replaces ``fitted``."""
    for row in range(len(fitted)):
        total = 0.0
        for index in range(fitted.shape[1]):
            sample = np.uint64(first + index)
            # The unmasked text is in every draw, so it adds no noise.
            weight = weights[sample] * (sample > 0)
            weighted = weight * (fitted[row, index] - offsets[row] - outputs[row, sample])
            shared = slope * kept[sample] + intercept
            total += weighted * weighted * shared * shared
            fitted[row, index] = weighted * weighted * own * (own + 2 * shared)
        always[row] = total
