"""Standard errors of a ridge fit on masks, without inverting its Gram matrix.

LIME's sampling treats all words alike. So the centred Gram matrix is close to one with only two eigenvalues: one for
the direction that moves all coefficients together, and one for all contrasts between words. That matrix stands in for
the inverse in the sandwich, and preconditions the conjugate gradients.
"""

import numpy as np

from dac_core.explain.masks import Doubles, Masks, Reals
from dac_core.kernels.pool import kernel, run_parallel

# Words to an effective sample. Past this, residuals say too little about the noise.
_MAX_CROWDING = 0.5


class Sandwich:
    """Outputs have shape (rows, samples) and a weighted mean of zero; rows don't interact."""

    def __init__(self, masks: Masks, *, penalty: float, word_means: Doubles) -> None:
        self._masks, self._word_means, self._mean_share = masks, word_means, word_means.mean()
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

    def rough_solution(self, vectors: Doubles) -> Doubles:
        """Each row times the inverse of the matrix with two eigenvalues."""
        mean = vectors.mean(axis=1, keepdims=True)
        return np.asarray((vectors - mean) / self._contrast + mean / self._together)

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
