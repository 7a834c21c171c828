"""The pooled features of masked reports, found by walking each filter's pairs for a chunk of samples at once."""

import numpy as np
from numpy.typing import NDArray

from dac_core.explain.masks import CHUNK, Bits, Masks
from dac_core.explain.windows import Pairs
from dac_core.kernels.pool import kernel
from dac_core.kernels.products import Floats, aligned
from dac_core.kernels.vectors import LANES, any_nonzero, fill_where, full, load, lowest_one, store, where_nonzero

_GROUPS = CHUNK // 64


def empty_features(pairs: Pairs) -> Floats:
    """Room for one chunk, in the order that a product reads: (panels of samples, filters, samples of a panel)."""
    return aligned(CHUNK // LANES, len(pairs.features), LANES)


def pool_chunk(pairs: Pairs, masks: Masks, first_sample: int, features: Floats) -> None:
    """Fill ``features`` for the chunk that starts at ``first_sample``."""
    keeping = masks.by_word[first_sample // 64 :][:_GROUPS, : masks.words].T
    showing = np.empty((masks.words, 2, _GROUPS), dtype=np.int64)
    showing[:, 0], showing[:, 1] = ~keeping, keeping
    taken = np.empty((65, _GROUPS), dtype=np.int64)
    _walk(showing, pairs.widths, pairs.floors, pairs.counts, pairs.values, pairs.codes, taken, features)


@kernel
def _walk(
    showing: Bits,
    widths: NDArray[np.int64],
    floors: Floats,
    counts: NDArray[np.int64],
    values: Floats,
    codes: NDArray[np.int32],
    taken: Bits,
    features: Floats,
) -> None:
    """``showing[word, kept]`` has a bit for each sample that has the word masked (0) or kept (1).

    Pairs are tried 64 at a time, until every sample has a value. ``taken[i]`` notes the samples whose first pair is
    the i-th, and ``taken[64]``, for each group of 64 samples, which of the pairs took any: only those are written.
    """
    filters = len(widths)
    panel_size = filters * LANES
    end = 0
    for index in range(filters):
        width = widths[index]
        first, end = end, end + counts[index]
        for panel in range(CHUNK // LANES):
            store(features, panel * panel_size + index * LANES, full(LANES, floors[index]))
        waiting = full(_GROUPS, -1)
        while first < end and any_nonzero(waiting):
            takers = full(_GROUPS, 0)
            for pair in range(min(64, end - first)):
                code = codes[first + pair]
                position = code >> width
                shown = waiting
                for place in range(width):
                    shown = shown & load(showing, (2 * (position + place) + (code >> place & 1)) * _GROUPS, _GROUPS)
                waiting = waiting ^ shown
                store(taken, pair * _GROUPS, shown)
                takers = takers | where_nonzero(shown, 1 << pair)
                if not any_nonzero(waiting):
                    break
            store(taken, 64 * _GROUPS, takers)

            for group in range(_GROUPS):
                remaining = taken[64, group]
                if remaining == 0:
                    continue
                start = 4 * group * panel_size + index * LANES
                panel0 = load(features, start, LANES)
                panel1 = load(features, start + panel_size, LANES)
                panel2 = load(features, start + 2 * panel_size, LANES)
                panel3 = load(features, start + 3 * panel_size, LANES)
                while remaining:
                    pair = lowest_one(remaining)
                    remaining &= remaining - 1
                    samples, value = taken[pair, group], values[first + pair]
                    panel0 = fill_where(samples, 0, value, panel0)
                    panel1 = fill_where(samples, 16, value, panel1)
                    panel2 = fill_where(samples, 32, value, panel2)
                    panel3 = fill_where(samples, 48, value, panel3)
                store(features, start, panel0)
                store(features, start + panel_size, panel1)
                store(features, start + 2 * panel_size, panel2)
                store(features, start + 3 * panel_size, panel3)
            first += 64
