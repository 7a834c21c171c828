"""The pooled features of masked reports, from every value that a filter can take on them.

Masking keeps positions, so a window of width w has only 2^w states: each of its words is kept or masked. A *pair* is
a window's position and one of its states. Whatever the mask, a filter's pooled value is that of its best pair among
those that the mask shows.

Each filter's pairs are walked for a chunk of samples at once. These are alike, so many share a filter's *usual* value,
the commonest in the chunk. A sample's features are given as their differences from the usual ones.
"""

from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from dac_core.explain.masks import CHUNK, Bits
from dac_core.kernels.pool import kernel, run_parallel
from dac_core.kernels.products import Floats, aligned
from dac_core.kernels.vectors import (
    LANES,
    any_nonzero,
    count_ones,
    fill_where,
    full,
    load,
    lowest_one,
    store,
    where_greater,
    where_nonzero,
)
from dac_core.models.cnn.frozen import FrozenTrunk
from dac_core.models.cnn.pooling import Tile
from dac_core.models.tokens import UNKNOWN, TokenIds

# A pair's value in the upper 32 bits, and position << width | state in the lower. Bit t of the state says that word t
# is kept. Floats from zero up order as their bits do, so sorting these sorts the values.
Keys = NDArray[np.int64]

BLOCK = 64  # filters pooled at a time: a bit for each fits in an integer, and their values stay in the cache
USUAL = CHUNK  # the column of the usual values, after those of the samples
_COLUMNS = CHUNK + LANES
_GROUPS = CHUNK // 64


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


class Block(NamedTuple):
    """Room to pool a block of filters on a chunk of samples. Kernels allocate nothing themselves."""

    differences: Floats  # (filters, columns)
    differing: Bits  # (groups of 64 samples, filters): the samples that don't have the usual value
    showing: Bits  # (words, 2, groups): the samples that have the word masked (0) or kept (1)
    taken: Bits  # (65, groups): the samples whose first pair is the i-th; last, the pairs that took any
    tally: Bits  # (64,): how many samples each pair took

    @classmethod
    def empty(cls, words: int) -> "Block":
        def bits(*shape: int) -> Bits:
            return aligned(*shape, 2).ravel().view(np.int64).reshape(shape)

        differences = aligned(BLOCK, _COLUMNS)
        return cls(differences, bits(_GROUPS, BLOCK), bits(words, 2, _GROUPS), bits(65, _GROUPS), bits(64))


@kernel
def show_chunk(by_word: Bits, first_sample: int, block: Block) -> None:
    for word in range(len(block.showing)):
        for group in range(_GROUPS):
            keeping = by_word[first_sample // 64 + group, word]
            block.showing[word, 0, group], block.showing[word, 1, group] = ~keeping, keeping


@kernel
def pool_block(pairs: Pairs, first_filter: int, filters: int, block: Block) -> None:
    """A filter's pairs are tried from the best down, 64 at a time, until every sample of the chunk has a value."""
    differences, differing, showing, taken, tally = block
    differing[:] = 0
    end = pairs.counts[:first_filter].sum()
    for row in range(filters):
        index = first_filter + row
        start, end = end, end + pairs.counts[index]
        width, floor, best = pairs.widths[index], value_of(pairs.keys, start), end - 1
        columns = range(row * _COLUMNS, row * _COLUMNS + CHUNK, LANES)
        for column in columns:
            store(differences, column, full(LANES, floor))
        waiting = having_usual = full(_GROUPS, -1)
        usual, most, left = floor, 0, CHUNK
        while best > start and left:
            takers = full(_GROUPS, 0)
            tried = 0
            while tried < min(64, best - start) and any_nonzero(waiting):
                code = pairs.keys[np.uint64(best - tried)] & 0xFFFF_FFFF
                position = code >> width
                shown = waiting
                for place in range(width):
                    shown = shown & load(showing, (2 * (position + place) + (code >> place & 1)) * _GROUPS, _GROUPS)
                waiting = waiting ^ shown
                store(taken, tried * _GROUPS, shown)
                takers = takers | where_nonzero(shown, 1 << tried)
                tried += 1
            store(taken, 64 * _GROUPS, takers)
            _give_values(taken, pairs.keys, best, differences, row, tally)
            commonest = 0
            for pair in range(tried):
                left -= tally[pair]
                commonest = max(commonest, tally[pair] << 6 | pair)
            count, pair = commonest >> 6, commonest & 63
            if count > most:
                usual, most = value_of(pairs.keys, best - pair), count
                having_usual = load(taken, pair * _GROUPS, _GROUPS)
            best -= 64
        if left > most:
            usual, having_usual = floor, waiting

        for column in columns:
            store(differences, column, load(differences, column, LANES) + full(LANES, -usual))
        differences[row, USUAL] = usual
        store(taken, 0, having_usual)
        for group in range(_GROUPS):
            differing[group, row] = ~taken[0, group]


@kernel(inline="always")
def _give_values(taken: Bits, keys: Keys, best: int, features: Floats, row: int, tally: Bits) -> None:
    """Write the value of each pair from ``best`` down for the samples that it took, and count them."""
    store(tally, 0, full(64, 0))
    for group in range(_GROUPS):
        remaining = taken[64, group]
        if remaining == 0:
            continue
        start = row * _COLUMNS + 64 * group
        quarter0, quarter1 = load(features, start, 16), load(features, start + 16, 16)
        quarter2, quarter3 = load(features, start + 32, 16), load(features, start + 48, 16)
        while remaining:
            pair = lowest_one(remaining)
            remaining &= remaining - 1
            samples, value = taken[pair, group], value_of(keys, best - pair)
            tally[pair] += count_ones(samples)
            quarter0, quarter1 = fill_where(samples, 0, value, quarter0), fill_where(samples, 16, value, quarter1)
            quarter2, quarter3 = fill_where(samples, 32, value, quarter2), fill_where(samples, 48, value, quarter3)
        store(features, start, quarter0)
        store(features, start + 16, quarter1)
        store(features, start + 32, quarter2)
        store(features, start + 48, quarter3)
