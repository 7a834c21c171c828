"""A text as a row of spelled words, each with its offsets and the punctuation before it."""

import re
from collections.abc import Container, Iterable, Iterator
from dataclasses import dataclass
from itertools import accumulate, compress, count

from dac_core.diagnosis.spelling import COMPOUNDS, Memo, Speller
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

# Spelled out, since the classes of Unicode take twice as long to match. Marks and soft hyphens don't end a word.
_LETTERS = r"[0-9A-Za-zÀ-ÖØ-öø-\u02af\u0300-\u1fff\ufb00-\ufb06\uff10-\uff19\uff21-\uff3a\uff41-\uff5a]+"
_WORD = re.compile(
    rf"({_LETTERS}+(?:[\xad\u200b-\u200d\u2060]+{_LETTERS}|\.(?<=\d\.)\d+|:(?<=\d:)[03]0\b|['’][sStT]\b)*+)"
)


@dataclass(slots=True)
class Words:
    text: str
    spelled: list[str]
    starts: list[int]
    ends: list[int]
    gaps: list[int]
    """The punctuation before each word, and one more for the end of the text."""

    def offsets(self, first: int, end: int) -> tuple[int, int]:
        return self.starts[first], self.ends[end - 1]

    def written(self, first: int, end: int) -> str:
        return self.text[self.starts[first] : self.ends[end - 1]]


def split_words(text: str, speller: Speller) -> Words:
    pieces = _WORD.split(text)
    offsets = list(accumulate(map(len, pieces)))
    spelled = list(map(speller.spelled.__getitem__, pieces[1::2]))
    gaps = list(map(_GAPS.__getitem__, pieces[::2]))
    gaps[0] |= LINE
    gaps[-1] |= LINE
    words = Words(text, spelled, offsets[0:-1:2], offsets[1::2], gaps)
    if " " in "".join(spelled):
        _part(words)
    return _joined(words, speller)


def places_of(wanted: Container[str], words: Iterable[str]) -> Iterator[int]:
    """Where the wanted words stand. The loop runs in C, which matters for work that is done on every word."""
    return compress(count(), map(wanted.__contains__, words))


def count_words(text: str) -> int:
    return len(_WORD.findall(text))


def _punctuation(between: str) -> int:
    ends = between if len(between) <= 60 else between[:30] + between[-30:]
    return sum(bit for bit, pattern in _PUNCTUATION.items() if pattern.search(ends))


_GAPS = Memo(_punctuation)


def _part(words: Words) -> None:
    """Make two of each word that ran together, such as "invasivecarcinoma"."""
    for at in reversed([at for at, word in enumerate(words.spelled) if " " in word]):
        words.spelled[at : at + 1] = words.spelled[at].split(" ", 1)
        middle = min(words.starts[at] + len(words.spelled[at]), words.ends[at] - 1)
        words.starts.insert(at + 1, middle)
        words.ends.insert(at, middle)
        words.gaps.insert(at + 1, 0)


def _joined(words: Words, speller: Speller) -> Words:
    """With compounds, and words that a hyphen or a line's end has split, as one."""
    spelled, gaps, endings = words.spelled, words.gaps, speller.endings
    candidates = [at for at in places_of(endings, spelled[:-1]) if spelled[at + 1] in endings[spelled[at]]]
    # "Non" joins the next word. The others are words of their own, except after a kind of cell.
    for at in places_of({"non", "call", "coll"}, spelled):
        if spelled[at] == "non":
            candidates.append(at)
        elif at and spelled[at - 1] in WORDS["kind of cell"]:
            spelled[at] = "cell"
            candidates.append(at - 1)
    if max(gaps) & _SPLIT:
        candidates += [at for at, gap in enumerate(gaps[1:]) if gap & _SPLIT]
    kept = [True] * len(gaps)
    for at in sorted(candidates):
        for following in range(at + 1, min(at + 4, len(spelled))):
            if not (kept[at] and kept[following] and (whole := _whole(words, at, following, speller))):
                break
            spelled[at], words.ends[at], kept[following] = COMPOUNDS.get(whole, whole), words.ends[following], False
    starts, ends, gaps = (list(compress(row, kept)) for row in (words.starts, words.ends, gaps))
    return Words(words.text, list(compress(spelled, kept)), starts, ends, gaps)


def _whole(words: Words, at: int, following: int, speller: Speller) -> str:
    first, second, gap = words.spelled[at], words.spelled[following], words.gaps[following]
    whole = first + second
    if whole in COMPOUNDS:
        # Some exports turn each line break into a full stop.
        return whole if gap & _JOINT or (gap == STOP and min(len(first), len(second)) > 1 and second.isalpha()) else ""
    if not gap & _JOINT:
        return ""
    if first == "non" or (whole in speller.known and len(whole) >= 6 and first != "a"):
        return whole
    if gap & _SPLIT:
        whole = speller.spelled[words.written(at, at + 1) + words.written(following, following + 1)]
        return whole if whole in speller.known else ""
    return ""
