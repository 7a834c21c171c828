"""Every value that a filter can take on a masked report, in order.

Masking keeps positions, so a window of width w has only 2^w states: each of its words is kept or masked. A *pair* is
a window's position and one of its states. Whatever the mask, a filter's pooled value is that of its best pair among
those that the mask shows.
"""

from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from dac_core.kernels.pool import kernel, run_parallel
from dac_core.kernels.products import Floats
from dac_core.kernels.vectors import LANES, full, load, store, where_greater
from dac_core.models.cnn.frozen import FrozenTrunk
from dac_core.models.cnn.pooling import Tile
from dac_core.models.tokens import UNKNOWN, TokenIds

# A pair's value in the upper 32 bits, and position << width | state in the lower. Bit t of the state says that word t
# is kept. Floats from zero up order as their bits do, so sorting these sorts the values.
Keys = NDArray[np.int64]


class Pairs(NamedTuple):
    """The pairs of the filters that can be above zero on one report."""

    features: NDArray[np.intp]  # (filters,) each filter's place among the trunks' features
    widths: NDArray[np.int64]  # (filters,)
    counts: NDArray[np.int64]  # (filters,) how many keys each has
    keys: Keys  # filter after filter, best last. A filter's first is its floor, for samples that show no other


@kernel(inline="always")
def value_of(keys: Keys, at: int) -> np.float32:
    return np.int32(keys[np.uint64(at)] >> 32).view(np.float32)


def list_pairs(trunks: Sequence[FrozenTrunk], ids: TokenIds) -> Pairs:
    """On a report of at least one word."""
    distinct, tokens = np.unique(np.append(UNKNOWN, ids), return_inverse=True)
    embedded = [(trunk, trunk.embeddings[distinct]) for trunk in trunks]
    jobs = [(tile, embeddings) for trunk, embeddings in embedded for tile in trunk.tiles]
    found = run_parallel(lambda job: _tile_pairs(*job, tokens[1:]), jobs)
    widths, counts, keys = map(np.concatenate, zip(*found, strict=True))
    live = np.flatnonzero(counts)
    return Pairs(live, widths[live], counts[live], keys)


def _tile_pairs(tile: Tile, embeddings: Floats, tokens: NDArray[np.intp]) -> tuple[Keys, Keys, Keys]:
    # A report shorter than the window has one window, whose missing words add nothing.
    filters, width = len(tile.bias), min(tile.weight.shape[2], len(tokens))
    gains = tile.table(embeddings)
    all_masked = np.zeros(LANES, dtype=np.float32)
    all_masked[:filters] = tile.bias + gains[UNKNOWN].reshape(-1, LANES)[:width, :filters].sum(axis=0)
    gains -= gains[UNKNOWN].copy()

    windows = len(tokens) - width + 1
    bounds, counts = np.empty((windows + 1, LANES), dtype=np.float32), np.empty(filters, dtype=np.int64)
    # Room for every pair; the pages that stay unwritten cost no memory.
    keys = np.empty(filters * ((windows << width) + 1), dtype=np.int64)
    _bound(gains, all_masked, tokens, width, bounds)
    total = _enumerate(gains, all_masked, tokens, width, bounds, np.empty(1 << width, dtype=np.float32), counts, keys)
    for start, end in pairwise([0, *np.cumsum(counts).tolist()]):
        if end - start > 2:
            keys[start:end].sort()
    return np.full(filters, width), counts, keys[:total].copy()


@kernel
def _bound(gains: Floats, all_masked: Floats, tokens: NDArray[np.intp], width: int, bounds: Floats) -> None:
    """Write each window's value in its best state, and last the floors. ``gains`` is what keeping a word adds.

    A floor is zero (the ReLU) or, if higher, the value that some window reaches even in its worst state.
    """
    floor = zero = full(LANES, np.float32(0))
    for position in range(len(bounds) - 1):
        best = worst = load(all_masked, 0, LANES)
        for place in range(width):
            gain = load(gains, tokens[position + place] * gains.shape[1] + place * LANES, LANES)
            best, worst = best + where_greater(gain, zero, gain, zero), worst + where_greater(zero, gain, gain, zero)
        store(bounds, position * LANES, best)
        floor = where_greater(worst, floor, worst, floor)
    store(bounds, (len(bounds) - 1) * LANES, floor)


@kernel
def _enumerate(
    gains: Floats,
    all_masked: Floats,
    tokens: NDArray[np.intp],
    width: int,
    bounds: Floats,
    states: Floats,
    counts: NDArray[np.int64],
    keys: Keys,
) -> int:
    """List each filter's floor and the pairs above it, or nothing if it is always zero. Gives the total."""
    total, windows = 0, len(bounds) - 1
    for lane in range(len(counts)):
        floor, first = bounds[windows, lane], total
        keys[total] = np.int64(np.float32(floor).view(np.int32)) << 32
        total += 1
        for position in range(windows):
            if bounds[position, lane] > floor:
                states[0] = all_masked[lane]
                for place in range(width):
                    gain = gains[tokens[position + place], place * LANES + lane]
                    for state in range(1 << place):
                        states[np.uint64(state + (1 << place))] = states[state] + gain
                for state in range(1 << width):
                    value = np.float32(states[state])
                    keys[np.uint64(total)] = np.int64(value.view(np.int32)) << 32 | position << width | state
                    total += value > floor
        total = first if total == first + 1 and floor == 0 else total
        counts[lane] = total - first
    return total
