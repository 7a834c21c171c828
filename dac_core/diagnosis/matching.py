"""The work that is done on every character or word of a text, in compiled loops.

A word, a phrase or a piece of text goes by its *key*, a 63-bit hash, which holds only within one process. The loops
are too short to be worth giving up the GIL and waiting to get it back.
"""

import threading
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from itertools import accumulate
from typing import Any

import numpy as np
from numpy.typing import NDArray

from dac_core.kernels.pool import kernel

Ints = NDArray[np.int64]
Bytes = NDArray[np.uint8]

_KEY_BITS, _MULTIPLIER = 2**63 - 1, 0x5851_F42D_4C95_7F2D
_NO_KEY, _NO_VALUE = -1, -1
_MEMO_SLOTS = 2**19

_LETTER, _DIGIT, _IN_A_NAME, _UNSEEN, _APOSTROPHE, _CLITIC = (1 << bit for bit in range(6))
# Digits count as letters, and so do the marks that combine with them.
_LETTER_RANGES = ("09", "AZ", "az", "ÀÖ", "Øö", "ø\u02af", "\u0300\u1fff", "\ufb00\ufb06")
_WIDE_RANGES = ("\uff10\uff19", "\uff21\uff3a", "\uff41\uff5a")
_STOP, _COLON, _ZERO, _THREE = map(ord, ".:03")


def _character_kinds() -> Bytes:
    """For each code point. The last stands for all above it."""
    characters = np.arange(2**16, dtype=np.uint32).view("U1")
    kinds = (_DIGIT * np.strings.isdecimal(characters) | _IN_A_NAME * np.strings.isalnum(characters)).astype(np.uint8)
    for first, last in (map(ord, ends) for ends in _LETTER_RANGES + _WIDE_RANGES):
        kinds[first : last + 1] |= _LETTER
    listed = {_IN_A_NAME: "_", _UNSEEN: "\xad\u200b\u200c\u200d\u2060", _APOSTROPHE: "'’", _CLITIC: "sStT"}
    for kind, members in listed.items():
        kinds[list(map(ord, members))] |= kind
    return kinds


_KINDS = _character_kinds()


def cut(text: str) -> tuple[Ints, Ints]:
    """The edges and the keys of a text's pieces. These are gaps and words in turn, with a gap first and last."""
    # The padding lets the loop look ahead.
    codes = np.frombuffer(f"{text}    ".encode("utf-32-le", "surrogatepass"), dtype="<u4")
    edges, keys = np.empty((2, 2 * len(text) + 2), dtype=np.int64)
    count = _cut(codes, len(text), _KINDS.take(codes, mode="clip"), edges, keys)
    return edges[: count + 1], keys[:count]


@kernel(nogil=False)
def _cut(codes: NDArray[np.uint32], length: int, kinds: Bytes, edges: Ints, keys: Ints) -> int:
    at = count = edges[0] = 0
    while at < length or count % 2 == 0:
        if count % 2:
            at = _end_of_word(codes, kinds, at)
        else:
            while at < length and not kinds[at] & _LETTER:
                at += 1
        key = 1
        for code in codes[edges[count] : at]:
            key = (key ^ key >> 29 ^ code) * _MULTIPLIER & _KEY_BITS
        keys[count], edges[count + 1] = key, at
        count += 1
    return count


@kernel(inline="always")
def _end_of_word(codes: NDArray[np.uint32], kinds: Bytes, at: int) -> int:
    """A word runs on over a soft hyphen or the like, and takes in the endings of "2.5", "10:30" and "Bowen's"."""
    end, wanted = at, _LETTER
    while True:
        while kinds[at] & wanted:
            at = end = at + 1
        at, is_number = end + 1, kinds[end - 1] & _DIGIT
        if kinds[end] & _UNSEEN:
            while kinds[at] & _UNSEEN:
                at += 1
            wanted = _LETTER
        else:
            wanted = _DIGIT if is_number and codes[end] == _STOP else 0
        if kinds[at] & wanted:
            continue
        is_time = is_number and codes[end] == _COLON and codes[end + 2] == _ZERO
        if is_time and codes[end + 1] in (_ZERO, _THREE) and not kinds[end + 3] & _IN_A_NAME:
            end += 3
        elif kinds[end] & _APOSTROPHE and kinds[end + 1] & _CLITIC and not kinds[end + 2] & _IN_A_NAME:
            end += 2
        else:
            return end
        at, wanted = end, 0


def key_of(word: str) -> int:
    return hash(word) & _KEY_BITS


def keys_of(words: Iterable[str]) -> Ints:
    return np.fromiter(map(hash, words), dtype=np.int64) & _KEY_BITS


def chained(first: Any, second: Any) -> Any:
    """The key of a phrase with one more word, or an array of them."""
    return (first * _MULTIPLIER + second) & _KEY_BITS


_chained = kernel(inline="always")(chained)


class KeySet:
    """A hash table of keys. Each has a slot, by which arrays of the same length can hold its values."""

    def __init__(self, keys: Ints, *, slots: int = 0) -> None:
        self.slots = np.full(max(slots, 4 << len(keys).bit_length()), _NO_KEY, dtype=np.int64)
        self.add(keys)

    def add(self, keys: Ints) -> Ints:
        """Their slots. The caller sees to it that there is room."""
        return _add(self.slots, keys)

    def places_in(self, keys: Ints) -> list[int]:
        places: list[int] = _places_in(self.slots, keys).tolist()
        return places


@kernel(inline="always")
def _slot_of(slots: Ints, key: int) -> int:
    """Where the key is, or would go."""
    slot = key >> 24 & len(slots) - 1
    while slots[slot] != key and slots[slot] != _NO_KEY:
        slot = slot + 1 & len(slots) - 1
    return slot


@kernel(nogil=False)
def _add(slots: Ints, keys: Ints) -> Ints:
    found = np.empty(len(keys), dtype=np.int64)
    for at in range(len(keys)):
        found[at] = slot = _slot_of(slots, keys[at])
        slots[slot] = keys[at]
    return found


@kernel(nogil=False)
def _places_in(slots: Ints, keys: Ints) -> Ints:
    places, count = np.empty(len(keys), dtype=np.int64), 0
    for at in range(len(keys)):
        places[count] = at
        count += slots[_slot_of(slots, keys[at])] != _NO_KEY
    return places[:count]


class PieceMemo:
    """Remembers what was made of each piece of text: a word's spelling and its key, or a gap's number."""

    def __init__(self, spell: Callable[[str], str], number_gap: Callable[[str], int]) -> None:
        self._spell, self._number_gap, self._using = spell, number_gap, threading.Lock()
        self._start_afresh(0)

    def _start_afresh(self, pieces: int) -> None:
        known = KeySet(np.empty(0, dtype=np.int64), slots=max(_MEMO_SLOTS, 2 << pieces.bit_length()))
        numbers, spellings = np.full_like(known.slots, _NO_VALUE), np.empty(len(known.slots), dtype=object)
        self._known, self._numbers, self._spellings, self._room = known, numbers, spellings, len(numbers) // 2

    def read(self, text: str) -> tuple[Ints, Ints, list[str]]:
        """The pieces' edges, each piece's number or key, and the words' spellings."""
        edges, keys = cut(text)
        with self._using:
            if len(keys) > self._room:
                self._start_afresh(len(keys))
            slots, numbers = self._known.add(keys), self._numbers
            new = np.flatnonzero(numbers[slots] == _NO_VALUE)
            for piece, slot in zip(new.tolist(), slots[new].tolist(), strict=True):
                if numbers[slot] == _NO_VALUE:
                    written, self._room = text[edges[piece] : edges[piece + 1]], self._room - 1
                    self._spellings[slot] = spelled = self._spell(written) if piece % 2 else ""
                    numbers[slot] = key_of(spelled) if piece % 2 else self._number_gap(written)
            return edges, numbers[slots], self._spellings[slots[1::2]].tolist()


@dataclass(slots=True)
class Mark:
    """A listed phrase in a text, from word ``first`` up to word ``end``."""

    first: int
    end: int
    kind: str = ""
    value: Any = None


class Phrases:
    """Finds listed phrases in a text: the longest at each place, and never two that overlap."""

    def __init__(self, phrases: Sequence[Sequence[str]], meanings: Sequence[tuple[str, Any]]) -> None:
        """A meaning is a kind and a value. A phrase that is listed twice has its first."""
        numbers: dict[int, int] = {}  # for each beginning of a phrase
        for number, words in enumerate(phrases):
            for length, key in enumerate(accumulate(map(key_of, words), chained), start=1):
                if numbers.setdefault(key, _NO_VALUE) == _NO_VALUE and length == len(words):
                    numbers[key] = number
        keys = np.fromiter(numbers, dtype=np.int64)
        self._beginnings = KeySet(keys)
        self._numbers = np.empty_like(self._beginnings.slots)
        self._numbers[self._beginnings.add(keys)] = list(numbers.values())
        self._kinds, self._values = (np.fromiter(column, dtype=object) for column in zip(*meanings, strict=True))

    def find(self, keys: Ints, parted: Ints) -> list[Mark]:
        """No phrase runs on into a word at which ``parted`` isn't zero."""
        firsts, ends, numbers = _longest_phrases(self._beginnings.slots, self._numbers, keys, parted)
        return list(map(Mark, firsts.tolist(), ends.tolist(), self._kinds[numbers], self._values[numbers]))


@kernel(nogil=False)
def _longest_phrases(slots: Ints, numbers: Ints, keys: Ints, parted: Ints) -> Ints:
    found, count, first = np.empty((3, len(keys)), dtype=np.int64), 0, 0
    while first < len(keys):
        key, done, number = 0, first + 1, _NO_VALUE
        for at in range(first, len(keys)):
            key = _chained(key, keys[at])
            slot = _slot_of(slots, key)
            if slots[slot] == _NO_KEY or (at > first and parted[at]):
                break
            if numbers[slot] != _NO_VALUE:
                done, number = at + 1, numbers[slot]
        found[0, count], found[1, count], found[2, count] = first, done, number
        count, first = count + (number != _NO_VALUE), done
    return found[:, :count]
