"""One spelling for each word, whether it is written the British way, in the plural, or with an OCR slip."""

import re
import unicodedata
from collections.abc import Container, Iterable

from dac_core.diagnosis.terms import table

_UNSEEN = re.compile("[\u0300-\u036f\xad\u200b-\u200d\u2060]|['’]s$")
_BRITISH = {"ae": "e", "oe": "e", "tumour": "tumor", "favour": "favor", "ising": "izing", "ised": "ized", "tre": "ter"}
_BRITISH_PART = re.compile(r"ae(?=.)|oe(?=..)|tumour|favour|(?<=...)is(?:ing|ed)$|tre$")
_SAME_WORD = {row["written"]: row["read"] for row in table("same_words")}
COMPOUNDS = {letters: row["read"] for row in table("compounds") for letters in row["run_together"].split()}
"""Words that are read as one, by their letters run together: "in situ", "CIN III"."""

# Letters that OCR takes for one another.
_LOOKS = bytes.maketrans(b"l1j05ce", b"iiiosoo")
_SHORTEST_LOOKED_AT, _SHORTEST_GUESSED, _SHORTEST_WITH_TWO_SLIPS, _LONGEST_WORD = 6, 7, 11, 40
_RUN_TOGETHER = re.compile(r"([A-Z]?[a-z]{2,})([A-Z][a-z]{3,})")  # A line break was lost: "carcinomaHistologic".
_FAMILY_NAMES = ("adenocarcinoma", "carcinoma", "sarcoma", "lymphoma", "leukemia", "melanoma")
_CHANGES_THE_SENSE = ("non", "pre", "pseudo", "anti", "extra", "para", "peri")


def plain(written: str) -> str:
    """The word in lower case, American and singular, without accents, ligatures or soft hyphens."""
    word = written.lower()
    if not (word.isascii() and word.isalnum()):
        if word.endswith(("n't", "n’t")):
            return "cannot" if word.startswith("ca") else "not"
        word = _UNSEEN.sub("", unicodedata.normalize("NFKD", word).casefold())
    word = _BRITISH_PART.sub(lambda part: _BRITISH[part[0]], word)
    is_plural = word.endswith(("s", "omata")) and not word.endswith(("ss", "is", "us"))
    if is_plural and len(word) > 3 and word not in _SAME_WORD:
        word = re.sub(r"(?<=oma)ta$|(?:(?<=ss)|(?<=[cs]h)|(?<=x))es$|s$", "", re.sub(r"(?<=...)ies$", "y", word))
    return _SAME_WORD.get(word, word)


class Speller:
    """Turns a written word into a known one where it can. It guesses only at ``mendable``, and not for a real word."""

    def __init__(self, known: Iterable[str], mendable: Iterable[str], real: Container[str]) -> None:
        self._real = real
        self.known = frozenset({*known, *COMPOUNDS})
        self._by_look: dict[bytes, str] = {}
        self._by_shortening: dict[str, str] = {}
        # Where two words are equally near, the shorter is the commoner.
        for word in sorted(set(mendable), key=lambda word: (-len(word), word)):
            if len(word) >= _SHORTEST_LOOKED_AT:
                self._by_look[_look(word)] = word
            if len(word) >= _SHORTEST_GUESSED:
                self._by_shortening |= dict.fromkeys(_shortened(word), word)

    def spell(self, written: str) -> str:
        """Two words that ran together come with a space between them."""
        word = (len(written) <= _LONGEST_WORD and plain(written)) or "_"
        if word in self.known or len(word) < _SHORTEST_LOOKED_AT or word.isdigit() or word in self._real:
            return COMPOUNDS.get(word, word)
        if (halves := _RUN_TOGETHER.fullmatch(written)) and plain(halves[2]) in self.known:
            return f"{self.spell(halves[1]).replace(' ', '')} {plain(halves[2])}"
        return self._by_look.get(_look(word)) or self._parted(word) or self._nearest(word) or _family(word) or word

    def _nearest(self, word: str) -> str:
        if len(word) < _SHORTEST_GUESSED or word.endswith(("itis", "osis", "ly")):
            return ""
        near = filter(None, map(self._by_shortening.get, _shortened(word)))
        return next((known for known in near if _is_slip(word, known)), "")

    def _parted(self, word: str) -> str:
        for at in range(2, len(word) - 1) if len(word) > 8 else ():
            if word[:at] in self.known and word[at:] in self.known and _are_two_words(word[:at], word[at:]):
                return f"{word[:at]} {word[at:]}"
        return ""


def _look(word: str) -> bytes:
    return word.replace("rn", "m").replace("cl", "d").encode().translate(_LOOKS)


def _shortened(word: str) -> list[str]:
    return [word, *(word[:at] + word[at + 1 :] for at in range(len(word)))]


def _is_slip(word: str, known: str) -> bool:
    """Not so if the word is another form of the known one, as "leukemic" is of "leukemia"."""
    if word.endswith(("ic", "al", "ed", "oid", "ing", "ar")) and word[-2:] != known[-2:]:
        return False
    if len(word) != len(known) or len(word) >= _SHORTEST_WITH_TWO_SLIPS:
        return True
    return sum(map(str.__ne__, word, known)) == 1 or sorted(word) == sorted(known)


def _are_two_words(first: str, second: str) -> bool:
    short, long = sorted((first, second), key=len)
    is_word = len(short) >= 4 or short in ("no", "of", "for", "or", "and", "the", "not", "by")
    return first not in _CHANGES_THE_SENSE and len(long) >= 7 and is_word


def _family(word: str) -> str:
    """An unlisted compound, such as "fibroleiomyosarcoma", still names a cancer."""
    if word.startswith(_CHANGES_THE_SENSE) or "omat" in word:
        return ""
    return next((name for name in _FAMILY_NAMES if name in word), "")
