"""The logits of masked reports: the heads applied to a chunk's usual features, then to each sample's differences."""

import numpy as np
from numpy.typing import NDArray

from dac_core.explain.masks import CHUNK, Bits, Masks, padded_to, transpose_into
from dac_core.explain.pooling import BLOCK, USUAL, Block, pool_block, show_chunk
from dac_core.explain.windows import Pairs
from dac_core.kernels.pool import kernel
from dac_core.kernels.products import Floats, aligned
from dac_core.kernels.vectors import load, lowest_one, multiply_add, store

# A tile of logits fills the registers, and its weights for a block of filters fit in the first-level cache.
# LLVM keeps a vector in registers only if its length is a power of two, so a tile is three vectors.
_LARGE, _MIDDLE, _SMALL = 64, 32, 16
_TILE = _LARGE + _MIDDLE + _SMALL


class MaskedLogits:
    """``weights`` (logits, filters of ``pairs``) times the pooled features, plus ``biases``."""

    def __init__(self, pairs: Pairs, weights: Floats, biases: Floats) -> None:
        self._pairs, self._biases = pairs, biases
        logits, filters = weights.shape
        self._tiles = aligned(padded_to(logits, _TILE) // _TILE, padded_to(filters, BLOCK), _TILE)
        self._tiles[:] = 0
        for tile, rows in zip(self._tiles, np.split(weights, range(_TILE, logits, _TILE)), strict=True):
            tile[:filters, : len(rows)] = rows.T
        # A network that has no say in a task leaves whole blocks of zeros.
        self._used = np.asarray(self._tiles.reshape(len(self._tiles), -1, BLOCK * _TILE).any(axis=2))

    def __call__(self, masks: Masks, part: slice) -> Floats:
        """Shape (logits, samples of ``part``). No logit depends on the others, to the last bit."""
        block, differing = Block.empty(masks.words), np.empty((1, USUAL + 1), dtype=np.int64)
        totals = aligned(len(self._tiles), USUAL + 1, _TILE)
        logits = aligned(len(self._biases), part.stop - part.start)
        heads = self._tiles, self._used, self._biases
        _fill_logits(masks.by_word[part.start // 64 :], self._pairs, *heads, block, differing, totals, logits)
        return logits


@kernel
def _fill_logits(
    by_word: Bits,
    pairs: Pairs,
    tiles: Floats,
    used: NDArray[np.bool_],
    biases: Floats,
    block: Block,
    differing: Bits,
    totals: Floats,
    logits: Floats,
) -> None:
    for first_sample in range(0, logits.shape[1], CHUNK):
        show_chunk(by_word, first_sample, block)
        totals[:] = 0
        for first in range(0, len(pairs.features), BLOCK):
            filters = min(BLOCK, len(pairs.features) - first)
            pool_block(pairs, first, filters, block)
            transpose_into(block.differing, differing[:, :CHUNK], block.tally)
            differing[0, USUAL] = ~(-2 << (filters - 1))  # The usual values pass for a sample that differs in all.
            for tile in range(len(tiles)):
                if used[tile, first // BLOCK]:
                    count = len(biases) - tile * _TILE
                    _add_products(differing[0], block.differences, tiles[tile, first:], count, totals[tile])
        for tile in range(len(tiles)):
            _write_tile(totals[tile], biases[tile * _TILE :], logits[tile * _TILE :], first_sample)


@kernel
def _add_products(differing: Bits, differences: Floats, weights: Floats, logits: int, totals: Floats) -> None:
    """To each sample's totals, add the weights of the filters in which it differs, times those differences."""
    for sample in range(len(differing)):
        remaining, start = differing[sample], sample * _TILE
        large = load(totals, start, _LARGE)
        middle = load(totals, start + _LARGE, _MIDDLE)
        small = load(totals, start + _LARGE + _MIDDLE, _SMALL)
        while remaining:
            row = lowest_one(remaining)
            remaining &= remaining - 1
            difference = differences[row, sample]
            large = multiply_add(difference, load(weights, row * _TILE, _LARGE), large)
            if logits > _LARGE:
                middle = multiply_add(difference, load(weights, row * _TILE + _LARGE, _MIDDLE), middle)
                small = multiply_add(difference, load(weights, row * _TILE + _LARGE + _MIDDLE, _SMALL), small)
        store(totals, start, large)
        store(totals, start + _LARGE, middle)
        store(totals, start + _LARGE + _MIDDLE, small)


@kernel
def _write_tile(totals: Floats, biases: Floats, logits: Floats, first_sample: int) -> None:
    """Turns (samples, logits) into (logits, samples), a few samples at a time to stay in the cache."""
    for start in range(0, CHUNK, 32):
        for logit in range(min(_TILE, len(biases))):
            usual = totals[USUAL, logit] + biases[logit]
            for sample in range(32):
                logits[logit, np.uint64(first_sample + start + sample)] = usual + totals[start + sample, logit]
