"""Mending words that OCR has misread, into words that a model knows well. A real word is never mended."""

from collections.abc import Sequence
from functools import lru_cache

from rapidfuzz.distance import OSA
from rapidfuzz.process import extractOne

from dac_core.diagnosis.vocabulary import is_real_word
from dac_core.models.tokens import STOP_WORDS, Vocabulary
from dac_core.reasons.causes.passages import diagnosis_words

_COMMON_WORDS = 2500
_SHORTEST_WITH_A_DIGIT, _SHORTEST = 4, 6  # A short run of letters may well be an abbreviation.
_SHORTEST_REJOINED = 5
_SHORTEST_KNOWN = 8  # Training has a short word that looks like a slip because it is a word, and a long one by chance.
_LETTERS_A_SLIP = 5
_LOOK_ALIKES = str.maketrans("l1j0ce35$84", "iiioooossba")


class Mender:
    def __init__(self, vocabulary: Vocabulary) -> None:
        self._known = frozenset(vocabulary.words)
        common = vocabulary.words[:_COMMON_WORDS]
        self._sound = diagnosis_words().union(common, vocabulary.stop_words)
        targets = [*common, *(word for word in vocabulary.words[_COMMON_WORDS:] if word in diagnosis_words())]
        self._by_look: dict[str, str] = {}
        for word in targets:  # The commonest come first, and win ties.
            if len(word) >= _SHORTEST_WITH_A_DIGIT and word.isalpha():
                self._by_look.setdefault(_look(word), word)
        self._looks = list(self._by_look)
        self._terms = diagnosis_words() & self._known
        self._terms_with_gaps = {
            (term[:at], term[at + 1 :]): term for term in sorted(self._terms) for at in range(1, len(term) - 1)
        }
        self._mend = lru_cache(maxsize=100_000)(self._nearest)

    def mends(self, words: Sequence[str]) -> dict[int, str]:
        """By position, the right word for each misread one. The second part of a word that fell apart becomes ""."""
        mends: dict[int, str] = {}
        for at, word in enumerate(words):
            if at in mends:
                continue
            if at + 1 < len(words) and (whole := self._rejoined(word, words[at + 1])):
                mends |= {at: whole, at + 1: ""}
            elif word not in self._sound and (mended := self._mend(word)):
                mends[at] = mended
        return mends

    def _rejoined(self, first: str, second: str) -> str:
        """The term of which these are the parts, with at most the letter between them lost."""
        whole = first + second if first + second in self._terms else self._terms_with_gaps.get((first, second), "")
        if not whole or len(first + second) < _SHORTEST_REJOINED or second == "s":
            return ""
        are_words = [len(part) > 2 and (part in self._sound or is_real_word(part)) for part in (first, second)]
        is_phrase = first in STOP_WORDS or second in STOP_WORDS or min(len(first), len(second)) == 1
        return "" if all(are_words) or (any(are_words) and (is_phrase or whole != first + second)) else whole

    def _nearest(self, word: str) -> str:
        shortest = (_SHORTEST_KNOWN if word in self._known else _SHORTEST) if word.isalpha() else _SHORTEST_WITH_A_DIGIT
        if len(word) < shortest or 2 * sum(map(str.isdigit, word)) > len(word) or is_real_word(word):
            return ""
        # The names of tumors are all listed, so another word that ends as they do bears a slip more.
        slips = min((len(word) - 1) // _LETTERS_A_SLIP + word.endswith("oma"), 1 if word in self._known else 3)
        for look in dict.fromkeys([_look(word), word.translate(_LOOK_ALIKES)]):  # "cl" may be a "d", or two letters.
            if found := extractOne(look, self._looks, scorer=OSA.distance, score_cutoff=slips):
                return "" if _is_another_word(word, self._by_look[found[0]]) else self._by_look[found[0]]
        return ""


def _look(word: str) -> str:
    """The same for words that differ only in letters that OCR takes for one another."""
    return word.replace("rn", "m").replace("cl", "d").replace("vv", "w").translate(_LOOK_ALIKES)


def _is_another_word(one: str, other: str) -> bool:
    """As "ureteric" is beside "ureter", "atypical" beside "typical", and "porous" beside "serous"."""
    has_ending = one[:-2] == other[: len(one) - 2] and one.endswith(("al", "ic", "ed", "um", "ae", "ar", "es", "id"))
    has_prefix = one in (f"{prefix}{other}" for prefix in ("a", "un", "in", "non"))
    is_derived = one.endswith(("ly", "ing")) and len(one) > len(other)
    is_far = len(one) < _SHORTEST_KNOWN and _look(one) != _look(other) and OSA.distance(one, other) > 1
    return has_ending or has_prefix or is_derived or one.startswith(other) or (is_far and not one.endswith("oma"))
