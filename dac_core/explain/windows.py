"""Every value that a filter can take on a masked report, best first.

Masking keeps positions, so a window of width w has only 2^w states: each of its words is kept or masked. A *pair* is
a window's position and one of its states. Whatever the mask, a filter's pooled value is that of its best pair among
those that the mask shows.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple
from weakref import WeakKeyDictionary

import numpy as np
from numpy.typing import NDArray

from dac_core.kernels.pool import kernel, run_parallel
from dac_core.kernels.products import Floats, as_panels, multiply
from dac_core.models.cnn.frozen import FrozenTrunk
from dac_core.models.tokens import UNKNOWN, TokenIds

_BANK_FILTERS = 60  # handed to a thread at a time
_VALUE_BITS = 0x7FFFFFFF


class Pairs(NamedTuple):
    """The pairs of the filters that can be above zero on one report."""

    features: NDArray[np.int64]  # (filters,) each filter's place among the trunks' features
    widths: NDArray[np.int64]  # (filters,)
    floors: Floats  # (filters,) the pooled value when a sample shows none of the listed pairs
    counts: NDArray[np.int64]  # (filters,) how many pairs each lists
    values: Floats  # (pairs,) filter after filter, best first
    codes: NDArray[np.int32]  # (pairs,) position << width | state; bit t of the state says that word t is kept


@dataclass(frozen=True)
class _Bank:
    """A few filters of one width."""

    first_feature: int
    width: int
    biases: Floats
    taps: Floats  # a row for each filter and place in the window


_banks_of: WeakKeyDictionary[FrozenTrunk, list[_Bank]] = WeakKeyDictionary()


def list_pairs(trunks: Sequence[FrozenTrunk], ids: TokenIds) -> Pairs:
    """The pairs of all filters of ``trunks``, on a report of at least one word."""
    distinct, tokens = np.unique(np.append(UNKNOWN, ids), return_inverse=True)
    jobs, first_feature = [], 0
    for trunk in trunks:
        embedded = as_panels(trunk.embeddings[distinct])
        jobs += [(bank, embedded, first_feature) for bank in _banks(trunk)]
        first_feature += trunk.feature_count
    found = run_parallel(lambda job: _bank_pairs(*job, tokens[1:]), jobs)
    return Pairs(*map(np.concatenate, zip(*found, strict=True)))


def _banks(trunk: FrozenTrunk) -> list[_Bank]:
    if trunk not in _banks_of:
        banks = []
        for index, (width, weight, biases) in enumerate(zip(trunk.widths, trunk.weights, trunk.biases, strict=True)):
            for first in range(0, trunk.filters, _BANK_FILTERS):
                chosen = slice(first, first + _BANK_FILTERS)
                taps = weight[chosen].transpose(0, 2, 1).reshape(-1, weight.shape[1])
                banks.append(_Bank(index * trunk.filters + first, width, biases[chosen], taps))
        _banks_of[trunk] = banks
    return _banks_of[trunk]


def _bank_pairs(bank: _Bank, embedded: Floats, first_feature: int, tokens: NDArray[np.intp]) -> Pairs:
    filters = len(bank.biases)
    # A report shorter than the window has one window, whose missing words add nothing.
    width = min(bank.width, len(tokens))
    responses = multiply(bank.taps, embedded).reshape(filters, bank.width, -1)[:, :width]
    unknown = responses[:, :, UNKNOWN]
    gains = responses - unknown[:, :, None]
    all_masked = bank.biases + unknown.sum(axis=1)

    windows = len(tokens) - width + 1
    floors, counts = np.empty(filters, dtype=np.float32), np.empty(filters, dtype=np.int64)
    # Room for every pair; the pages that stay unwritten cost no memory.
    values = np.empty(filters * (windows << width), dtype=np.float32)
    codes = np.empty(len(values), dtype=np.int32)
    scratch = np.empty(windows, dtype=np.float32), np.empty(1 << width, dtype=np.float32)
    total = _enumerate(gains, all_masked, tokens, floors, counts, values, codes, *scratch)
    values, codes = _best_first(values[:total], codes[:total], counts)
    live = np.flatnonzero((counts > 0) | (floors > 0))
    features = first_feature + bank.first_feature + live
    return Pairs(features, np.full(len(live), width), floors[live], counts[live], values, codes)


def _best_first(
    values: Floats, codes: NDArray[np.int32], counts: NDArray[np.int64]
) -> tuple[Floats, NDArray[np.int32]]:
    """Sort each filter's pairs as single integers, value then code: positive floats order as their bits do."""
    keys = (_VALUE_BITS - values.view(np.int32)).astype(np.int64) << 32 | codes
    for end, count in zip(np.cumsum(counts).tolist(), counts.tolist(), strict=True):
        if count > 1:
            keys[end - count : end].sort()
    return (_VALUE_BITS - (keys >> 32)).astype(np.int32).view(np.float32), keys.astype(np.int32)


@kernel
def _enumerate(
    gains: Floats,
    all_masked: Floats,
    tokens: NDArray[np.intp],
    floors: Floats,
    counts: NDArray[np.int64],
    values: Floats,
    codes: NDArray[np.int32],
    window_best: Floats,
    states: Floats,
) -> int:
    """List the pairs above each filter's floor. ``gains[filter, place, token]`` is what keeping a word adds.

    The floor is zero (the ReLU) or, if higher, the value that some window reaches even in its worst state.
    """
    filters, width, _ = gains.shape
    zero = np.float32(0)
    total = 0
    for index in range(filters):
        floor = zero
        for position in range(len(window_best)):
            best = worst = all_masked[index]
            for place in range(width):
                gain = gains[index, place, tokens[position + place]]
                best += gain if gain > zero else zero
                worst += gain if gain < zero else zero
            window_best[position] = best
            floor = worst if worst > floor else floor
        before = total
        for position in range(len(window_best)):
            if window_best[position] > floor:
                states[0] = all_masked[index]
                for place in range(width):
                    gain = gains[index, place, tokens[position + place]]
                    for state in range(1 << place):
                        states[state + (1 << place)] = states[state] + gain
                for state in range(1 << width):
                    values[total] = states[state]
                    codes[total] = position << width | state
                    total += states[state] > floor
        floors[index] = floor
        counts[index] = total - before
    return total
