"""A text as a row of spelled words, each with its offsets and the punctuation before it."""

import re
from collections.abc import Collection, Sequence
from functools import lru_cache
from itertools import compress, pairwise

import numpy as np

from dac_core.diagnosis.matching import Ints, KeySet, Mark, Phrases, PieceMemo, chained, cut, key_of, keys_of
from dac_core.diagnosis.spelling import COMPOUNDS, Speller
from dac_core.diagnosis.vocabulary import WORDS

# What stands between two words, as bits. A word split at a line's end has the highest.
COMMA, STOP, COLON, SEMICOLON, LINE, PARAGRAPH, DASH, OPEN, CLOSE, SLASH = (1 << bit for bit in range(10))
QUERY, UNTICKED, TICKED, _JOINT, _SPLIT = (1 << bit for bit in range(10, 15))
PAUSE = COMMA | OPEN | CLOSE | DASH | COLON | SEMICOLON
BOX, END = UNTICKED | TICKED, STOP | QUERY | PARAGRAPH
_PUNCTUATION = {
    COMMA: re.compile(r","),
    STOP: re.compile(r"[.!•·*|]"),
    COLON: re.compile(r"[:=\t]"),
    SEMICOLON: re.compile(r";"),
    LINE: re.compile(r"[\n\r\f\v\u2028]"),
    PARAGRAPH: re.compile(r"\n[ \t\r]*\n"),
    DASH: re.compile(r"\s[-–—]|[-–][ \t]+$|--|—"),
    OPEN: re.compile(r"[(\[]"),
    CLOSE: re.compile(r"[)\]]"),
    SLASH: re.compile(r"[/&]"),
    QUERY: re.compile(r"\?"),
    UNTICKED: re.compile(r"\[[ _]*\]|\([ _]+\)|[☐□❏○]|(?:^|\s)_{2,5}\s"),
    TICKED: re.compile(r"[☑☒■✓✔✗●]"),
    _JOINT: re.compile(r"^\s+$|^[-\xad\u2010\u2011]\.?\s*$"),
    _SPLIT: re.compile(r"^[-\xad\u2010\u2011]\.?\s+$"),
}
_PARTING = COLON | COMMA | SEMICOLON
_SHORTEST_JOINED = 6
# "Non" joins the next word. The others are words of their own, except after a kind of cell.
_MAY_JOIN = ("non", "call", "coll")


class Words:
    """Each word is there twice: spelled, for the rules, and as a key in an array, for work on all the words."""

    __slots__ = ("ends", "gap_bits", "gaps", "keys", "spelled", "starts", "text")

    def __init__(self, text: str, spelled: list[str], keys: Ints, starts: Ints, ends: Ints, gap_bits: Ints) -> None:
        """``gap_bits`` has the punctuation before each word, and one more for the end of the text."""
        self.text, self.spelled, self.keys, self.gap_bits = text, spelled, keys, gap_bits
        self.gaps: list[int] = gap_bits.tolist()
        self.starts, self.ends = starts.data, ends.data  # These views give plain ints.

    def offsets(self, first: int, end: int) -> tuple[int, int]:
        return self.starts[first], self.ends[end - 1]

    def written(self, first: int, end: int) -> str:
        return self.text[self.starts[first] : self.ends[end - 1]]

    def after(self, punctuation: int) -> list[int]:
        """The words that have any of this punctuation before them."""
        places: list[int] = (self.gap_bits & punctuation).nonzero()[0].tolist()
        return places

    def find(self, phrases: Phrases, breaks: Collection[int] = ()) -> list[Mark]:
        """A phrase runs on over no comma, colon or semicolon, and into none of the ``breaks``."""
        parted = self.gap_bits & _PARTING
        if breaks:
            parted[list(breaks)] = True
        return phrases.find(self.keys, parted)

    def respell(self, at: int, word: str) -> None:
        self.spelled[at], self.keys[at] = word, key_of(word)

    def at(self, places: Ints, spelled: list[str]) -> "Words":
        """Some of the words, or some of them twice. The last place is that of the text's end."""
        keys, starts, ends = (np.asarray(row)[places[:-1]] for row in (self.keys, self.starts, self.ends))
        return Words(self.text, spelled, keys, starts, ends, self.gap_bits[places])


class Splitter:
    """Splits texts into words. It is safe to call from several threads."""

    def __init__(self, speller: Speller) -> None:
        self._known, self._spell = speller.known, lru_cache(maxsize=20_000)(speller.spell)
        self._pieces = PieceMemo(speller.spell, _punctuation)
        wholes = [word for word in speller.known if len(word) >= _SHORTEST_JOINED or word in COMPOUNDS]
        beginnings = keys_of(word[:at] for word in wholes for at in range(1, len(word)))
        endings = keys_of(word[at:] for word in wholes for at in range(1, len(word)))
        self._halves, self._joining = KeySet(chained(beginnings, endings)), KeySet(keys_of(_MAY_JOIN))

    def split(self, text: str) -> Words:
        edges, numbers, spelled = self._pieces.read(text)
        numbers[0] |= LINE
        numbers[-1] |= LINE
        words = Words(text, spelled, numbers[1::2].copy(), edges[1:-1:2], edges[2::2], numbers[::2].copy())
        return self._joined(_parted(words) if " " in "".join(spelled) else words)

    def spell_each(self, texts: Sequence[str]) -> list[list[str]]:
        """The words of many short texts. It takes one pass, since nothing joins over a semicolon."""
        words = self.split(";".join(texts))
        edges = np.searchsorted(words.starts, np.cumsum([0, *(len(text) + 1 for text in texts)])).tolist()
        return [words.spelled[first:end] for first, end in pairwise(edges)]

    def _joined(self, words: Words) -> Words:
        """With compounds, and words that a hyphen or a line's end has split, as one."""
        spelled, keys = words.spelled, words.keys
        candidates = self._halves.places_in(chained(keys[:-1], keys[1:]))
        candidates += [at - 1 for at in words.after(_SPLIT) if at]
        for at in self._joining.places_in(keys):
            if spelled[at] == "non":
                candidates.append(at)
            elif at and spelled[at - 1] in WORDS["kind of cell"]:
                words.respell(at, "cell")
                candidates.append(at - 1)
        kept = bytearray([True]) * len(words.gaps)
        for at in sorted(candidates):
            for following in range(at + 1, min(at + 4, len(spelled))):
                if not (kept[at] and kept[following] and (whole := self._whole(words, at, following))):
                    break
                words.respell(at, COMPOUNDS.get(whole, whole))
                words.ends[at], kept[following] = words.ends[following], False
        return words.at(np.flatnonzero(kept), list(compress(spelled, kept))) if False in kept else words

    def _whole(self, words: Words, at: int, following: int) -> str:
        first, second, gap = words.spelled[at], words.spelled[following], words.gaps[following]
        whole, known = first + second, self._known
        if whole in COMPOUNDS:
            # Some exports turn each line break into a full stop.
            is_line_end = gap == STOP and min(len(first), len(second)) > 1 and second.isalpha()
            return whole if gap & _JOINT or is_line_end else ""
        if not gap & _JOINT:
            return ""
        if first == "non" or (whole in known and len(whole) >= _SHORTEST_JOINED and first != "a"):
            return whole
        if gap & _SPLIT:
            whole = self._spell(words.written(at, at + 1) + words.written(following, following + 1))
            return whole if whole in known else ""
        return ""


def count_words(text: str) -> int:
    return len(cut(text)[1]) // 2


def _punctuation(between: str) -> int:
    ends = between if len(between) <= 60 else between[:30] + between[-30:]
    return sum(bit for bit, pattern in _PUNCTUATION.items() if pattern.search(ends))


def _parted(words: Words) -> Words:
    """With two for each word that ran together, such as "invasivecarcinoma"."""
    doubles = [at for at, word in enumerate(words.spelled) if " " in word]
    spelled, copies = words.spelled.copy(), np.ones(len(words.gaps), dtype=np.intp)
    for at in reversed(doubles):
        spelled[at : at + 1], copies[at] = spelled[at].split(" ", 1), 2
    parted = words.at(np.arange(len(copies)).repeat(copies), spelled)
    for earlier, double in enumerate(doubles):
        at = double + earlier
        parted.keys[at : at + 2] = keys_of(parted.spelled[at : at + 2])
        middle = min(parted.starts[at] + len(parted.spelled[at]), parted.ends[at] - 1)
        parted.ends[at] = parted.starts[at + 1] = middle
        parted.gaps[at + 1] = parted.gap_bits[at + 1] = 0
    return parted
