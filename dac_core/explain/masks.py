"""LIME's samples, drawn and held as bits, and the sums over them that a linear fit needs."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from dac_core.kernels.pool import kernel, run_parallel
from dac_core.kernels.products import aligned
from dac_core.kernels.vectors import count_ones, load, store

KERNEL_WIDTH = 25
# Samples are pooled a chunk at a time, and handed to a thread a part at a time.
CHUNK = 512
PART = 8 * CHUNK

_ENTRY_BYTES = 32  # a table's entry holds a sum for each of several rows of values
_TABLE_BITS = 6  # small enough for the tables of 64 bits to stay in the first-level cache
_TABLE_SIZE = 2**_TABLE_BITS
_TABLES = -(-64 // _TABLE_BITS)

Bits = NDArray[np.int64]
Doubles = NDArray[np.float64]
Reals = NDArray[np.floating[Any]]

_DENSITY_BITS = 6
_STEP = np.uint64(0x9E3779B97F4A7C15)


def sample_weights(kept: NDArray[np.int64], words: int) -> Doubles:
    """LIME's weight for samples that keep so many words: its kernel on 100 times the cosine distance to the text."""
    distance = 100 * (1 - np.sqrt(kept / words))
    return np.asarray(np.exp(-0.5 * (distance / KERNEL_WIDTH) ** 2))


def padded_to(count: int, multiple: int) -> int:
    return -(-count // multiple) * multiple


@dataclass(frozen=True, eq=False)
class Masks:
    """A matrix of samples by words, with a one where the sample keeps the word, packed both ways.

    Samples are padded to whole chunks, with a weight of zero.
    """

    words: int
    by_sample: Bits  # (words / 64, samples): 64 words to an integer
    by_word: Bits  # (samples / 64, words padded to 64): 64 samples to an integer
    weights: Doubles  # (samples,)
    part_size: int = PART

    @classmethod
    def from_array(cls, keeps: NDArray[np.bool_]) -> "Masks":
        """Pack a plain matrix (samples, words)."""
        samples, words = keeps.shape
        padding = (0, -samples % CHUNK)
        packed = np.packbits(np.pad(keeps, (padding, (0, -words % 64))), axis=1, bitorder="little")
        by_sample = np.ascontiguousarray(packed.view("<i8").T, dtype=np.int64)
        return cls(words, by_sample, transposed(by_sample), np.pad(sample_weights(keeps.sum(axis=1), words), padding))

    def to_array(self) -> NDArray[np.bool_]:
        """The plain matrix (samples, words), without the padding."""
        packed = np.ascontiguousarray(self.by_sample.T[: self.samples], dtype="<i8").view(np.uint8)
        return np.unpackbits(packed, axis=1, count=self.words, bitorder="little").astype(bool)

    def __len__(self) -> int:
        return len(self.weights)

    @cached_property
    def samples(self) -> int:
        """Without the padding."""
        return int(np.count_nonzero(self.weights))

    @property
    def parts(self) -> list[slice]:
        """Fixed by the sample count alone, so that no sum depends on the number of threads."""
        return [slice(start, min(start + self.part_size, len(self))) for start in range(0, len(self), self.part_size)]

    @cached_property
    def kept(self) -> Doubles:
        """How many words each sample keeps."""
        kept: Doubles = np.bitwise_count(self.by_sample.view(np.uint64)).sum(axis=0, dtype=np.float64)
        return kept

    @cached_property
    def total_weight(self) -> float:
        return float(self.weights.sum())

    @cached_property
    def runs(self) -> tuple[NDArray[np.intp], Bits, Doubles]:
        """The stretches of samples that share a weight and a group of 64: each one's group, samples and weight."""
        begins = np.diff(self.weights, prepend=np.nan) != 0
        begins[::64] = True
        starts = np.flatnonzero(begins)
        lengths = np.diff(starts, append=len(self))
        return starts // 64, ~(-2 << (lengths - 1)) << starts % 64, self.weights[starts]

    def of_words(self, positions: NDArray[np.intp]) -> "Masks":
        """The same samples and weights, seen through a few of the words. So few are worth larger parts."""
        by_word = np.zeros((len(self.by_word), padded_to(len(positions), 64)), dtype=np.int64)
        by_word[:, : len(positions)] = self.by_word[:, positions]
        return Masks(len(positions), transposed(by_word), by_word, self.weights, 8 * PART)

    def gram(self, positions: NDArray[np.intp]) -> Doubles:
        """``matrix.T @ (weights * matrix)`` for some words. Each run adds its weight times a count of common ones."""
        groups, samples, weights = self.runs
        gram = np.empty((len(positions), len(positions)))
        _count_common(self.by_word.T[positions].take(groups, axis=1) & samples, weights, gram)
        return gram

    def sum_over_words(self, values: Reals, part: slice = slice(None)) -> Reals:
        """``values @ matrix[part].T``: from (rows, words) to (rows, samples)."""
        start, stop, _ = part.indices(len(self))
        return _selected_sums(self.by_sample, start, stop - start, values)

    def sum_over_samples(self, values: Reals, part: slice = slice(None)) -> Reals:
        """``values @ matrix[part]``: from (rows, samples) to (rows, words)."""
        start, _, _ = part.indices(len(self))
        return _selected_sums(self.by_word[start // 64 :], 0, self.words, values)

    def shared_words(self) -> Doubles:
        """The lower triangle of ``matrix @ matrix.T``, without the padding."""
        lower = np.zeros((self.samples, self.samples))
        _count_shared(self.by_sample, lower)
        return lower


def transposed(bits: Bits) -> Bits:
    """Turn either packing of a bit matrix into the other."""
    out = np.empty((bits.shape[1] // 64, bits.shape[0] * 64), dtype=np.int64)
    transpose_into(bits, out, np.empty(64, dtype=np.int64))
    return out


@kernel
def transpose_into(bits: Bits, out: Bits, tile: Bits) -> None:
    """Transpose each tile of 64 by 64 bits by swapping its off-diagonal halves, then their halves, and so on."""
    for column in range(out.shape[0]):
        for row in range(bits.shape[0]):
            for index in range(64):
                tile[index] = bits[row, 64 * column + index]
            low_halves = 0xFFFFFFFF
            for level in range(6):
                size = 32 >> level
                for pair in range(32):
                    upper = pair + (pair & -size)
                    swapped = ((tile[upper] >> size) ^ tile[upper + size]) & low_halves
                    tile[upper] ^= swapped << size
                    tile[upper + size] ^= swapped
                low_halves ^= low_halves << (size >> 1)
            for index in range(64):
                out[column, 64 * row + index] = tile[index]


def _selected_sums(bits: Bits, first: int, count: int, values: Reals) -> Reals:
    """In the precision of ``values``. Single precision sums twice as many rows at once."""
    lanes = _ENTRY_BYTES // values.itemsize
    out = np.empty((len(values), count), dtype=values.dtype)
    terms, tables, totals = (
        aligned(length, _ENTRY_BYTES // 4).view(values.dtype)
        for length in (_TABLES * _TABLE_BITS, _TABLES * _TABLE_SIZE, count)
    )
    _table_kernel(lanes)(bits, first, np.ascontiguousarray(values), out, terms, tables, totals)
    return out


@cache
def _table_kernel(lanes: int) -> Callable[..., None]:
    """A kernel of its own for each number of lanes, which a vector must know when it is compiled."""

    @kernel
    def sum_by_tables(
        bits: Bits, first: int, values: Reals, out: Reals, terms: Reals, tables: Reals, totals: Reals
    ) -> None:
        """``out[row, i]`` is the sum of those ``values[row]`` that the bits of ``bits[:, first + i]`` select.

        The sums of all subsets of a few values are tabulated once, so that one look-up stands for several additions.
        """
        terms[:] = 0
        tables[::_TABLE_SIZE] = 0
        for first_row in range(0, len(values), lanes):
            rows = min(lanes, len(values) - first_row)
            totals[:] = 0
            for group in range(-(-values.shape[1] // 64)):
                for lane in range(rows):
                    given = values[first_row + lane, 64 * group :]
                    for bit in range(64):
                        terms[bit, lane] = given[bit] if bit < len(given) else 0
                for table in range(_TABLES):
                    for bit in range(_TABLE_BITS):
                        term = load(terms, (table * _TABLE_BITS + bit) * lanes, lanes)
                        for subset in range(1 << bit):
                            without = (table * _TABLE_SIZE + subset) * lanes
                            store(tables, without + (lanes << bit), load(tables, without, lanes) + term)
                selections = bits[group, first:]
                for index in range(len(totals)):
                    selection = selections[index]
                    # Two running sums take turns, so that an addition needn't wait for the one before.
                    total = load(totals, index * lanes, lanes)
                    other = load(tables, (selection & (_TABLE_SIZE - 1)) * lanes, lanes)
                    for table in range(1, _TABLES):
                        subset = (selection >> (table * _TABLE_BITS)) & (_TABLE_SIZE - 1)
                        total, other = other + load(tables, (table * _TABLE_SIZE + subset) * lanes, lanes), total
                    store(totals, index * lanes, total + other)
            for lane in range(rows):
                for index in range(len(totals)):
                    out[first_row + lane, index] = totals[index, lane]

    return sum_by_tables


@kernel(fastmath={"reassoc", "contract"})
def _count_common(by_run: Bits, weights: Doubles, gram: Doubles) -> None:
    for word in range(len(gram)):
        for other in range(word + 1):
            total = 0.0
            for run in range(len(weights)):
                total += weights[run] * np.int32(count_ones(by_run[word, run] & by_run[other, run]))
            gram[word, other] = gram[other, word] = total


@kernel
def _count_shared(by_sample: Bits, lower: Doubles) -> None:
    for sample in range(len(lower)):
        for group in range(len(by_sample)):
            kept = by_sample[group, sample]
            for other in range(sample + 1):
                lower[sample, other] += np.int32(count_ones(kept & by_sample[group, other]))


def draw_masks(words: int, samples: int, random: np.random.Generator, *, unmasked_first: bool = True) -> Masks:
    """As in the ``lime`` package, each sample masks a uniform choice of words, their number uniform from 1 to all.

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
