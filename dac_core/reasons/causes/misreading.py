"""Mending words that OCR has misread, into words that a model knows well."""

from collections.abc import Sequence
from functools import lru_cache

from rapidfuzz.distance import OSA
from rapidfuzz.process import extractOne

from dac_core.models.tokens import STOP_WORDS, Vocabulary
from dac_core.reasons.causes.term_words import diagnosis_words

_COMMON_WORDS = 2500
_SHORTEST = 4
_SHORTEST_REJOINED = 5
_MOST_SLIPS = 4
_MOST_ADDED = 2  # letters; with more, it is a word of its own, as "alveolectomy" beside "colectomy"
_LOOK_ALIKES = str.maketrans("l1j0ce35$84", "iiioooossba")


class Mender:
    def __init__(self, vocabulary: Vocabulary) -> None:
        self._known = frozenset(vocabulary.words)
        common = vocabulary.words[:_COMMON_WORDS]
        self._sound = diagnosis_words().union(common, vocabulary.stop_words)
        targets = [*common, *(word for word in vocabulary.words[_COMMON_WORDS:] if word in diagnosis_words())]
        self._by_look: dict[str, str] = {}
        for word in targets:  # The commonest come first, and win ties.
            if len(word) >= _SHORTEST and word.isalpha():
                self._by_look.setdefault(_look(word), word)
        self._looks = list(self._by_look)
        self._terms = diagnosis_words() & self._known
        self._term_looks = [look for look, word in self._by_look.items() if word in self._terms]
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
        are_words = [part in self._sound and len(part) > 2 for part in (first, second)]
        is_phrase = any(are_words) and (first in STOP_WORDS or second in STOP_WORDS or first == "a")
        if all(are_words) or is_phrase or len(first + second) < _SHORTEST_REJOINED or second == "s":
            return ""
        if first + second in self._terms:
            return first + second
        return "" if any(are_words) else self._terms_with_gaps.get((first, second), "")

    def _nearest(self, word: str) -> str:
        if len(word) < _SHORTEST or 2 * sum(map(str.isdigit, word)) > len(word):
            return ""
        look = _look(word)
        if look in self._by_look:
            return self._by_look[look]
        # Terms are long and unlike each other, and so bear more slips. A word that training has bears fewer.
        tries = [(self._looks, (len(word) - 1) // 4), (self._term_looks, len(word) // 3 * (len(word) > 5))]
        for looks, slips in [(self._term_looks, int(len(word) > 7))] if word in self._known else tries:
            if slips and (found := extractOne(look, looks, scorer=OSA.distance, score_cutoff=min(slips, _MOST_SLIPS))):
                nearest = self._by_look[found[0]]
                is_another = _differ_in_ending(word, nearest) or len(word) - len(nearest) > _MOST_ADDED
                return "" if is_another else nearest
        return ""


def _look(word: str) -> str:
    """The same for words that differ only in letters that OCR takes for one another."""
    return word.replace("rn", "m").replace("cl", "d").replace("vv", "w").translate(_LOOK_ALIKES)


def _differ_in_ending(one: str, other: str) -> bool:
    """As "ureteric" and "ureter" do: two words, and no slip."""
    return one.startswith(other) or (one[:-2] == other[: len(one) - 2] and one.endswith(("al", "ic", "ed", "um", "ae")))
