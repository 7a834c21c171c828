"""Text to token ids in one compiled pass: the fast form of ``Vocabulary.ids(Vocabulary.split(text))``."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache

import numpy as np
from numpy.typing import NDArray

from dac_core.kernels.pool import kernel

Codes = NDArray[np.uint32]
Offsets = NDArray[np.int64]
Ints = NDArray[np.int32]

_SEPARATOR = 0
_IRREGULAR = -1
_TABLED = 0x3000  # Alphabets and punctuation lie below this code point.
_FULL_STOP = ord(".")


@cache
def _characters() -> tuple[Ints, NDArray[np.bool_]]:
    """For each code point: its lower case, if it can be part of a word; and whether it is a decimal digit.

    The last entry stands for all higher code points.
    """
    characters = [chr(code) for code in range(_TABLED)]
    lower = [ord(character.lower()[0]) if character.isalnum() else _SEPARATOR for character in characters]
    # One of these becomes two characters in lower case, and the other depends on its neighbours.
    lower[ord("İ")] = lower[ord("Σ")] = _IRREGULAR
    return np.array([*lower, _IRREGULAR], dtype=np.int32), np.array([*map(str.isdecimal, characters), False])


def _code_points(texts: Sequence[str]) -> tuple[Codes, Offsets]:
    codes = np.frombuffer("".join(texts).encode("utf-32-le", "surrogatepass"), dtype="<u4")
    return codes, np.cumsum([0, *map(len, texts)], dtype=np.int64)


@dataclass(frozen=True)
class WordIndex:
    """A hash table from a word's code points to its id. Words count from 1; an empty slot holds 0."""

    spellings: Codes
    edges: Offsets
    slots: Ints

    @classmethod
    def of(cls, words: Sequence[str]) -> "WordIndex":
        spellings, edges = _code_points(words)
        slots = np.zeros(4 << len(words).bit_length(), dtype=np.int32)
        _fill_slots(spellings, edges, slots)
        return cls(spellings, edges, slots)

    def scan(self, texts: Sequence[str], max_words: int) -> list[tuple[Ints, int] | None]:
        """Each text's first ids and its count of words, or None if it has a character that needs the plain form."""
        codes, starts = _code_points(texts)
        # A word has at least one character.
        firsts = np.cumsum([0, *np.minimum(np.diff(starts), max_words)], dtype=np.int64)
        ids, counts = np.empty(firsts[-1], dtype=np.int32), np.empty(len(texts), dtype=np.int64)
        _scan(codes, starts, *_characters(), self.spellings, self.edges, self.slots, firsts, ids, counts)
        return [
            None if count == _IRREGULAR else (ids[first : first + min(count, max_words)].copy(), count)
            for first, count in zip(firsts[:-1].tolist(), counts.tolist(), strict=True)
        ]


@kernel
def _mix(digest: int, code: int) -> int:
    return ((digest ^ code) * 16_777_619) & 0xFFFF_FFFF


@kernel
def _fill_slots(spellings: Codes, edges: Offsets, slots: Ints) -> None:
    for word in range(1, len(edges)):
        slot = 0
        for place in range(edges[word - 1], edges[word]):
            slot = _mix(slot, spellings[place])
        while slots[slot & (len(slots) - 1)]:
            slot += 1
        slots[slot & (len(slots) - 1)] = word


@kernel(inline="always")
def _end_of_word(codes: Codes, place: int, end: int, lower: Ints, is_digit: NDArray[np.bool_]) -> int:
    while place < end and lower[min(codes[place], _TABLED)] > _SEPARATOR:
        place += 1
    if place + 1 < end and codes[place] == _FULL_STOP and is_digit[codes[place - 1]]:
        decimals = place + 1
        while decimals < end and is_digit[min(codes[decimals], _TABLED)]:
            decimals += 1
        if decimals > place + 1:
            return decimals
    return place


@kernel(inline="always")
def _look_up(codes: Codes, first: int, stop: int, lower: Ints, spellings: Codes, edges: Offsets, slots: Ints) -> int:
    slot = 0
    for place in range(first, stop):
        slot = _mix(slot, lower[codes[place]] or _FULL_STOP)
    while True:
        word: int = slots[slot & (len(slots) - 1)]
        if word == 0:
            return word
        if edges[word] - edges[word - 1] == stop - first:
            place, shift = first, edges[word - 1] - first
            while place < stop and spellings[place + shift] == (lower[codes[place]] or _FULL_STOP):
                place += 1
            if place == stop:
                return word
        slot += 1


@kernel
def _scan(
    codes: Codes,
    starts: Offsets,
    lower: Ints,
    is_digit: NDArray[np.bool_],
    spellings: Codes,
    edges: Offsets,
    slots: Ints,
    firsts: Offsets,
    ids: Ints,
    counts: Offsets,
) -> None:
    for text in range(len(counts)):
        place, end, count = starts[text], starts[text + 1], 0
        while place < end:
            character = lower[min(codes[place], _TABLED)]
            if character == _SEPARATOR:
                place += 1
            elif character == _IRREGULAR:
                count = _IRREGULAR
                break
            else:
                stop = _end_of_word(codes, place, end, lower, is_digit)
                if firsts[text] + count < firsts[text + 1]:
                    ids[firsts[text] + count] = _look_up(codes, place, stop, lower, spellings, edges, slots)
                place, count = stop, count + 1
        counts[text] = count
