"""Convolution and max-pooling as table look-ups.

A table holds what each token adds to each filter at each place (tap) of a window, so a window's value is the sum of a
few of its rows. Filters go in tiles of ``LANES``: a tile's table stays in cache, and each tile is a parallel job.
A block of windows that is as in the report before keeps its result, so edited copies in a row cost little.
"""

import threading
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from dac_core.kernels.pool import kernel, run_parallel
from dac_core.kernels.products import Floats, aligned, multiply
from dac_core.kernels.vectors import LANES, full, load, store, where_greater
from dac_core.models.tokens import Batch, TokenIds

_NO_ROW = -1
_BLOCK = 32  # windows


@dataclass(frozen=True)
class Tile:
    """Up to ``LANES`` filters of one convolution."""

    weight: Floats  # (filters, embedding width, taps)
    bias: Floats  # (filters,)

    @cached_property
    def _panels(self) -> Floats:
        filters, depth, taps = self.weight.shape
        panels = aligned(taps, depth, LANES)
        panels[..., :filters] = self.weight.T
        panels[..., filters:] = 0
        return panels

    def table(self, embeddings: Floats, out: Floats | None = None) -> Floats:
        """Shape (tokens, taps × LANES)."""
        return multiply(embeddings, self._panels, out)


def split_into_tiles(weights: Sequence[Floats], biases: Sequence[Floats]) -> list[Tile]:
    """The tiles of several convolutions, in the order of their features."""
    return [
        Tile(weight[first : first + LANES], bias[first : first + LANES])
        for weight, bias in zip(weights, biases, strict=True)
        for first in range(0, len(weight), LANES)
    ]


def pool(tiles: Sequence[Tile], table_of: Callable[[int], Floats], batch: Batch) -> tuple[Floats, Floats]:
    """Each report's features, and where in the report each one's best window starts; both (reports, features).

    ``table_of`` gives the table of the tile at an index. It must have a row for every id in the batch.
    """
    edges = np.cumsum([0, *(len(tile.bias) for tile in tiles)])
    features, winners = np.empty((2, len(batch), edges[-1]), dtype=np.float32)
    repeated = _repeated(batch.ids, batch.starts)

    def pool_tile(index: int) -> None:
        _pool(table_of(index), tiles[index].bias, batch.ids, batch.starts, repeated, edges[index], features, winners)

    run_parallel(pool_tile, range(len(tiles)))
    return features, winners


class KeptTables:
    """Tables that gain a token's rows when it is first met. Rows that are never written cost no memory."""

    def __init__(self, tiles: Sequence[Tile], embeddings: Floats) -> None:
        self._tiles, self._embeddings = tiles, embeddings
        self._tables = [aligned(len(embeddings), tile.weight.shape[2] * LANES) for tile in tiles]
        self._rows = np.full(len(embeddings), _NO_ROW, dtype=np.int32)
        self._growing = threading.Lock()

    def features(self, batch: Batch) -> Floats | None:
        """None while another thread adds rows: waiting for it could block the very workers that it needs."""
        if _NO_ROW in (rows := self._rows.take(batch.ids)):
            if not self._growing.acquire(blocking=False):
                return None
            try:
                self._add_rows(batch.distinct()[0])
            finally:
                self._growing.release()
            rows = self._rows.take(batch.ids)
        return pool(self._tiles, self._tables.__getitem__, Batch(rows, batch.starts))[0]

    def _add_rows(self, tokens: NDArray[np.intp]) -> None:
        new, first = tokens[self._rows[tokens] == _NO_ROW], self._rows.max() + 1
        embeddings, rows = self._embeddings[new], slice(first, first + len(new))
        run_parallel(lambda at: self._tiles[at].table(embeddings, self._tables[at][rows]), range(len(self._tiles)))
        self._rows[new] = np.arange(rows.start, rows.stop)


@kernel
def _repeated(ids: TokenIds, starts: NDArray[np.int64]) -> NDArray[np.int32]:
    """For each token, how many from it on are the same as at that place in the report before."""
    runs = np.zeros(len(ids), dtype=np.int32)
    for report in range(1, len(starts) - 1):
        before, start, run = starts[report - 1], starts[report], 0
        for at in range(min(start - before, starts[report + 1] - start) - 1, -1, -1):
            run = run + 1 if ids[before + at] == ids[start + at] else 0
            runs[start + at] = run
    return runs


@kernel
def _pool(
    table: Floats,
    bias: Floats,
    ids: TokenIds,
    starts: NDArray[np.int64],
    repeated: NDArray[np.int32],
    column: int,
    features: Floats,
    winners: Floats,
) -> None:
    stride, longest = table.shape[1], 0
    for report in range(len(starts) - 1):
        longest = max(longest, starts[report + 1] - starts[report])
    blocks = np.empty((longest // _BLOCK + 1, 2, LANES), dtype=np.float32)
    found = np.empty((2, LANES), dtype=np.float32)
    for report in range(len(starts) - 1):
        start, length = starts[report], starts[report + 1] - starts[report]
        taps = min(stride // LANES, length)
        windows = length - taps + 1 if length else 0
        # Positions are floats, so that one comparison selects both. They are exact up to 16 million.
        best, winner = full(LANES, np.float32(-np.inf)), full(LANES, np.float32(0.0))
        for first in range(0, windows, _BLOCK):
            slot = first // _BLOCK * 2 * LANES
            if repeated[np.uintp(start + first)] < _BLOCK + taps - 1:
                _pool_block(table, ids, start, first, min(first + _BLOCK, windows), taps, blocks, slot)
            value = load(blocks, slot, LANES)
            winner = where_greater(value, best, load(blocks, slot + LANES, LANES), winner)
            best = where_greater(value, best, value, best)
        store(found, 0, best)
        store(found, LANES, winner)
        for lane in range(len(bias)):
            features[report, column + lane] = max(found[0, lane] + bias[lane], np.float32(0))
            winners[report, column + lane] = found[1, lane]


@kernel(inline="always")
def _pool_block(
    table: Floats, ids: TokenIds, start: int, first: int, end: int, taps: int, blocks: Floats, slot: int
) -> None:
    stride = table.shape[1]
    best, winner = full(LANES, np.float32(-np.inf)), full(LANES, np.float32(0.0))
    # Four windows at once, so that their look-ups overlap. The last four may repeat a window.
    for a in range(first, end, 4):
        b, c, d = min(a + 1, end - 1), min(a + 2, end - 1), min(a + 3, end - 1)
        sum_a = sum_b = sum_c = sum_d = full(LANES, np.float32(0))
        for tap in range(taps):
            sum_a = sum_a + load(table, ids[np.uintp(start + tap + a)] * stride + tap * LANES, LANES)
            sum_b = sum_b + load(table, ids[np.uintp(start + tap + b)] * stride + tap * LANES, LANES)
            sum_c = sum_c + load(table, ids[np.uintp(start + tap + c)] * stride + tap * LANES, LANES)
            sum_d = sum_d + load(table, ids[np.uintp(start + tap + d)] * stride + tap * LANES, LANES)
        for window, value in ((a, sum_a), (b, sum_b), (c, sum_c), (d, sum_d)):
            winner = where_greater(value, best, full(LANES, np.float32(window)), winner)
            best = where_greater(value, best, value, best)
    store(blocks, slot, best)
    store(blocks, slot + LANES, winner)
