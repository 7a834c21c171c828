"""LIME's two fits: one over all words picks the strongest, and one over those gives their weights."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.special import ndtri

from dac_core.explain.masks import Doubles, Masks
from dac_core.explain.ridge import Ridge, weighted_sums
from dac_core.kernels.pool import run_parallel

SELECTION_PENALTY = 0.01
WEIGHT_PENALTY = 1.0
# The chance that an explanation marks any word as stable whose true coefficient is zero.
FALSE_STABLE_RATE = 0.05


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
    sums = weighted_sums(masks, with_ones)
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
