"""A text as a row of spelled words, each with its offsets and the punctuation before it."""

import re
from dataclasses import dataclass
from functools import lru_cache
from itertools import accumulate, compress, count
from operator import add

from dac_core.diagnosis.spelling import Speller

# What stands between two words, as bits.
COMMA, STOP, COLON, SEMICOLON, LINE, DASH, OPEN, CLOSE, SLASH, JOINT, QUESTION, UNTICKED, TICKED, PARAGRAPH = (
    1 << bit for bit in range(14)
)
_MARKS = {
    COMMA: r",",
    STOP: r"[.!•·*|]",
    COLON: r"[:=\t]",
    SEMICOLON: r";",
    LINE: r"[\n\r\f\v\u2028]",
    DASH: r"\s[-–—]|[-–][ \t]+$|--|—",
    OPEN: r"[(\[]",
    CLOSE: r"[)\]]",
    SLASH: r"[/&]",
    JOINT: r"^[-\u2010\u2011]\.?\s*$|^\s+$",
    QUESTION: r"\?",
    UNTICKED: r"\[[ _]*\]|\([ _]+\)|[☐□❏○]|(?:^|\s)_{2,5}(?!_)\s",
    TICKED: r"[☑☒■✓✔✗●]",
    PARAGRAPH: r"\n[ \t\r]*\n",
}
_MARK_PATTERNS = [(bit, re.compile(pattern)) for bit, pattern in _MARKS.items()]
_LONGEST_GAP = 60

_WORD = re.compile(r"([^\W_]+(?:(?:[\u0300-\u036f\xad\u200b-\u200d\u2060]+|(?<=\d)\.(?=\d)|['’](?=[sS]\b))[^\W_]*)*)")

_NUMERALS = {"1": "1 i", "2": "2 ii ll", "3": "3 iii lll 3a 3b", "4": "4 iv", "5": "5 v", "6": "6 vi"}
_GRADED = {name: name for name in ("grade", "cin", "vin", "vain", "ain", "pin", "panin", "bilin", "bethesda")}
_GRADED |= {"who": "grade", "g": "grade", "category": "bethesda"}
_PAIRS = (
    "insitu highgrade lowgrade smallcell nonsmall nonsmallcell largecell giantcell clearcell basalcell bcell tcell "
    "typea typeb typec wildtype"
)
COMPOUNDS = (
    {pair: pair for pair in _PAIRS.split()}
    | {"nospecial": "nst", "nospecifictype": "nst"}
    | {
        word + numeral: name + digit
        for word, name in _GRADED.items()
        for digit, numerals in _NUMERALS.items()
        for numeral in numerals.split()
    }
)
"""Words that are read as one, by their letters run together: "in situ", "CIN III"."""


@dataclass(slots=True)
class Words:
    text: str
    spelled: list[str]
    starts: list[int]
    ends: list[int]
    gaps: list[int]
    """The punctuation before each word, and one more for the end of the text."""

    def written(self, first: int, end: int) -> str:
        return self.text[self.starts[first] : self.ends[end - 1]]


def split_words(text: str, speller: Speller) -> Words:
    pieces = _WORD.split(text)
    offsets = list(accumulate(map(len, pieces)))
    words = Words(
        text, list(map(speller.spell, pieces[1::2])), offsets[0:-1:2], offsets[1::2], list(map(_gap, pieces[::2]))
    )
    words.gaps[0] |= LINE
    words.gaps[-1] |= LINE
    return _joined(_parted(words), speller)


def count_words(text: str) -> int:
    return len(_WORD.findall(text))


@lru_cache(maxsize=5000)
def _short_gap(between: str) -> int:
    return sum(bit for bit, pattern in _MARK_PATTERNS if pattern.search(between))


def _gap(between: str) -> int:
    if between == " ":
        return JOINT
    return _short_gap(between if len(between) <= _LONGEST_GAP else between[:30] + between[-30:])


def _parted(words: Words) -> Words:
    """With the words that ran together, such as "invasivecarcinoma", as two."""
    if " " not in "".join(words.spelled):
        return words
    parted = Words(words.text, [], [], [], [])
    copied = 0
    for at in [at for at, word in enumerate(words.spelled) if " " in word]:
        first, second = words.spelled[at].split(" ", 1)
        middle = min(words.starts[at] + len(first), words.ends[at] - 1)
        parted.spelled += [*words.spelled[copied:at], first, second]
        parted.starts += [*words.starts[copied : at + 1], middle]
        parted.ends += [*words.ends[copied:at], middle, words.ends[at]]
        parted.gaps += [*words.gaps[copied : at + 1], 0]
        copied = at + 1
    for name in ("spelled", "starts", "ends", "gaps"):
        getattr(parted, name).extend(getattr(words, name)[copied:])
    return parted


def _joined(words: Words, speller: Speller) -> Words:
    """With compounds, and words that a hyphen or a line's end has split, as one."""
    spelled, gaps = words.spelled, words.gaps
    joinable = map(speller.known.__contains__, map(add, spelled, spelled[1:]))
    candidates = set(compress(count(), joinable))
    candidates.update(at for at, word in enumerate(spelled[:-1]) if word == "non" or gaps[at + 1] & LINE)
    kept = [True] * len(gaps)
    for at in sorted(candidates):
        following = at + 1
        while kept[at] and following < len(spelled) and (whole := _whole(words, at, following, speller)):
            spelled[at], words.ends[at], kept[following] = whole, words.ends[following], False
            following += 1
    return Words(
        words.text,
        list(compress(map(COMPOUNDS.get, spelled, spelled), kept)),
        list(compress(words.starts, kept)),
        list(compress(words.ends, kept)),
        list(compress(gaps, kept)),
    )


def _whole(words: Words, at: int, following: int, speller: Speller) -> str:
    first, gap = words.spelled[at], words.gaps[following]
    whole = first + words.spelled[following]
    if whole in COMPOUNDS:
        # Some exports turn each line break into a full stop.
        return whole if gap & JOINT or (not gap & ~STOP and len(first) > 1 and first != "grade") else ""
    if not gap & JOINT:
        return ""
    if first == "non" or (whole in speller.known and len(whole) >= 6 and first != "a"):
        return whole
    if gap & LINE and words.text[words.ends[at] - 1 : words.starts[following]].strip()[-1:] in "-\u2010\u2011\xad":
        whole = speller.spell(words.written(at, at + 1) + words.written(following, following + 1))
        return whole if whole in speller.known else ""
    return ""
