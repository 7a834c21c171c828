"""Draws masks from the distribution that the ``lime`` package uses, 64 words at a time."""

import numpy as np
from numpy.typing import NDArray

from dac_core.explain.masks import CHUNK, PART, Bits, Masks, padded_to, sample_weights, transposed
from dac_core.kernels.pool import kernel, run_parallel
from dac_core.kernels.vectors import count_ones

_DENSITY_BITS = 6
_STEP = np.uint64(0x9E3779B97F4A7C15)


def draw_masks(words: int, samples: int, random: np.random.Generator, *, unmasked_first: bool = True) -> Masks:
    """Each sample masks a uniform choice of words, whose number is uniform from 1 to ``words``.

    Samples come sorted, those that keep most first: neighbours are then alike, and share a weight.
    """
    counts = np.arange(words, -1, -1)
    repeats = np.append(int(unmasked_first), random.multinomial(samples - unmasked_first, np.full(words, 1 / words)))
    kept = np.repeat(counts, repeats)
    by_sample = np.zeros((padded_to(words, 64) // 64, padded_to(samples, CHUNK)), dtype=np.int64)
    starts = range(0, samples, PART)
    states = random.integers(2**64, size=len(starts), dtype=np.uint64)

    def draw_part(part: int) -> None:
        start = starts[part]
        _draw(kept[start : start + PART], words, states[part], by_sample, start, np.empty(len(by_sample), np.int64))

    run_parallel(draw_part, range(len(starts)))
    weights = np.pad(np.repeat(sample_weights(counts, words), repeats), (0, -samples % CHUNK))
    return Masks(words, by_sample, transposed(by_sample), weights)


@kernel
def _scramble(state: np.uint64) -> np.int64:
    """SplitMix64: random bits from a counter that advances by ``_STEP``."""
    state = (state ^ (state >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    state = (state ^ (state >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return np.int64(state ^ (state >> np.uint64(31)))


@kernel
def _draw(kept: NDArray[np.int64], words: int, state: np.uint64, by_sample: Bits, first: int, chosen: Bits) -> None:
    """Choose words independently at about the right density, then add or drop random ones until the count is exact.

    No step prefers one word to another, so all choices of that count are equally likely.
    """
    groups = len(chosen)
    last_group = -1 if words % 64 == 0 else (1 << (words % 64)) - 1
    for sample in range(len(kept)):
        # Choose the kept words or the masked ones, whichever are fewer: adding to a sparse set rarely misses.
        wanted = min(kept[sample], words - kept[sample])
        density = (wanted << _DENSITY_BITS) // words
        excess = -wanted
        for group in range(groups):
            bits = 0
            for digit in range(_DENSITY_BITS):
                state += _STEP
                fair = int(_scramble(state))
                bits = bits | fair if (density >> digit) & 1 else bits & fair
            chosen[group] = bits & last_group if group == groups - 1 else bits
            excess += count_ones(chosen[group])
        wrong = 1 if excess > 0 else 0
        repairs = abs(excess)
        while repairs:
            state += _STEP
            word = ((int(_scramble(state)) & 0xFFFFFFFFFF) * words) >> 40
            flip = ((chosen[word >> 6] >> (word & 63)) & 1) ^ wrong ^ 1
            chosen[word >> 6] ^= flip << (word & 63)
            repairs -= flip
        inverted = 0 if wanted == kept[sample] else -1
        for group in range(groups):
            by_sample[group, first + sample] = chosen[group] ^ inverted
        by_sample[groups - 1, first + sample] &= last_group
