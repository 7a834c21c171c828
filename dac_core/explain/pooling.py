"""The pooled features of masked reports, found by walking each filter's pairs for a chunk of samples at once.

The samples of a chunk are alike, so many share a filter's *usual* value, the commonest in the chunk. A sample's
features are given as their differences from the usual ones.
"""

from typing import NamedTuple

import numpy as np

from dac_core.explain.masks import CHUNK, Bits
from dac_core.explain.windows import Keys, Pairs, value_of
from dac_core.kernels.pool import kernel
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
    where_nonzero,
)

BLOCK = 64  # filters pooled at a time: a bit for each fits in an integer, and their values stay in the cache
USUAL = CHUNK  # the column of the usual values, after those of the samples
_COLUMNS = CHUNK + LANES
_GROUPS = CHUNK // 64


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
