"""One spelling for each word, whether it is written the British way, in the plural, or with an OCR slip."""

import re
import unicodedata
from collections.abc import Iterable
from functools import lru_cache

_UNSEEN = re.compile("[\u0300-\u036f\xad\u200b-\u200d\u2060]|['’]s$")
_BRITISH = {"ae": "e", "oe": "e", "tumour": "tumor", "favour": "favor", "ising": "izing", "ised": "ized", "tre": "ter"}
_BRITISH_PART = re.compile(r"ae(?=.)|oe(?=..)|tumour|favour|(?<=...)is(?:ing|ed)$|tre$")
_SAME_WORD = {
    "infiltrating": "invasive",
    "noninfiltrating": "noninvasive",
    "duct": "ductal",
    "metastase": "metastasis",
    "mets": "metastasis",
    "micrometastase": "micrometastasis",
    "nevi": "nevus",
    "teste": "testis",
    "leucemia": "leukemia",
    "endometroid": "endometrioid",
    "tumoral": "tumor",
    "cancerous": "malignant",
    "muellerian": "mullerian",
}
# Letters that OCR takes for one another.
_LOOKS = str.maketrans("l1j05ce", "iiiosoo")
_SHORTEST_MENDED = 7
_LONGEST_WORD = 40
_FAMILY_NAMES = ("adenocarcinoma", "carcinoma", "sarcoma", "lymphoma", "leukemia", "melanoma")


def plain(written: str) -> str:
    """The word in lower case, American and singular, without accents, ligatures or soft hyphens."""
    word = _UNSEEN.sub("", unicodedata.normalize("NFKD", written).casefold())
    word = _BRITISH_PART.sub(lambda part: _BRITISH[part[0]], word)
    if len(word) > 3 and word not in _SAME_WORD and not word.endswith(("ss", "is", "us")):
        word = re.sub(r"(?<=oma)ta$|s$", "", re.sub(r"(?<=...)ies$", "y", word))
    return _SAME_WORD.get(word, word)


class Speller:
    """Turns a written word into a known one where it can. Only the words in ``mendable`` are ever guessed at."""

    def __init__(self, known: Iterable[str], mendable: Iterable[str]) -> None:
        self.known = frozenset(known)
        self._by_look: dict[str, str] = {}
        self._one_letter_off: dict[str, str] = {}
        # Where two words are equally near, the shorter is the commoner.
        for word in sorted(set(mendable), key=lambda word: (-len(word), word)):
            if len(word) >= _SHORTEST_MENDED:
                self._by_look[_look(word)] = word
                self._one_letter_off |= dict.fromkeys(_shortened(word), word)
        self.spell = lru_cache(maxsize=100_000)(self._spell)

    def _spell(self, written: str) -> str:
        """The word's spelling; words that ran together come back with a space between them."""
        if len(written) > _LONGEST_WORD:
            return "_"
        word = plain(written) or "_"
        if word in self.known or len(word) < _SHORTEST_MENDED:
            return word
        return self._by_look.get(_look(word)) or self._parted(word) or self._nearest(word) or _family(word) or word

    def _nearest(self, word: str) -> str:
        if word.endswith(("itis", "osis", "ly")):
            return ""
        near = (self._one_letter_off.get(form, "") for form in _shortened(word))
        return next((found for found in near if found and not _other_ending(word, found)), "")

    def _parted(self, word: str) -> str:
        for at in range(2, len(word) - 1):
            first, second = word[:at], word[at:]
            if first in self.known and second in self.known and _are_two_words(first, second):
                return f"{first} {second}"
        return ""


def _look(word: str) -> str:
    return word.replace("rn", "m").replace("cl", "d").translate(_LOOKS)


def _shortened(word: str) -> list[str]:
    return [word, *(word[:at] + word[at + 1 :] for at in range(len(word)))]


def _other_ending(word: str, known: str) -> bool:
    """Whether the word is another form of the known one, as "leukemic" is of "leukemia", and so no slip."""
    return word.endswith(("ic", "al", "ed", "oid", "ing", "ar")) and word[-2:] != known[-2:]


def _are_two_words(first: str, second: str) -> bool:
    if first in ("non", "pre", "pseudo", "anti"):
        return False
    short, long = sorted((first, second), key=len)
    return len(long) >= 7 and (len(short) >= 4 or short in ("no", "of", "for", "or", "and", "the", "not", "by"))


def _family(word: str) -> str:
    """An unlisted compound, such as "fibroleiomyosarcoma", still names a cancer."""
    if word.startswith(("non", "pre", "pseudo", "anti")):
        return ""
    return next((name for name in _FAMILY_NAMES if name in word and not word.endswith("tous")), "")
