"""A text as words, with the listed phrases among them and the places where its clauses end."""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Iterable
from functools import cached_property
from itertools import compress, count

from dac_core.diagnosis.lexicon import Lexicon, Mark
from dac_core.diagnosis.vocabulary import WORD_CLASSES
from dac_core.diagnosis.words import (
    CLOSE,
    COLON,
    COMMA,
    DASH,
    LINE,
    PARAGRAPH,
    QUESTION,
    SEMICOLON,
    STOP,
    TICKED,
    UNTICKED,
    split_words,
)

_ALWAYS_ENDS = SEMICOLON | UNTICKED | TICKED
MAY_END = STOP | LINE | QUESTION | _ALWAYS_ENDS

_DANGLING, _JOINING, _WRAPPING = (WORD_CLASSES[kind] for kind in ("dangling", "joining", "wrapping"))
_TICK = re.compile(r"[\[(_] ?[xX] ?[\])_]|[☑☒■✓✔✗●]")


class Clauses:
    def __init__(self, text: str, lexicon: Lexicon) -> None:
        self.lexicon = lexicon
        self.words = split_words(text, lexicon.speller)
        self.size = len(self.words.spelled)
        self.has_cases = not (text.islower() or text.isupper())
        self.marks = lexicon.phrases.find(self.words)
        self._mark_starts = [mark.first for mark in self.marks]
        self.breaks: set[int] = set()
        """The words that begin a clause, and the end of the text."""
        self._break_before(filter(self._ends_clause, compress(count(), map(MAY_END.__and__, self.words.gaps))))

    @cached_property
    def has_ticked_box(self) -> bool:
        return _TICK.search(self.words.text) is not None

    def clause(self, at: int, reach: int) -> tuple[int, int]:
        """The first word of the clause around a word, and the word after its last, at most ``reach`` words away."""
        following = bisect_right(self._breaks, at)
        first, end = self._breaks[following - 1], self._breaks[following]
        return first if at - first < reach else at - reach, end if end - at < reach else at + reach

    def sentence_start(self, at: int, reach: int) -> int:
        """Like a clause's start, but it looks past a full stop that only stands for the end of a line."""
        first = self.clause(at, reach)[0]
        while 0 < first > at - reach and self.words.gaps[first] & STOP and self.is_lower_case(first):
            first = max(self.clause(first - 1, reach)[0], at - reach)
        return first

    def marks_in(self, first: int, end: int) -> list[Mark]:
        return self.marks[bisect_left(self._mark_starts, first) : bisect_left(self._mark_starts, end)]

    def mark_over(self, at: int) -> Mark | None:
        index = bisect_right(self._mark_starts, at) - 1
        return self.marks[index] if index >= 0 and self.marks[index].end > at else None

    def is_lower_case(self, at: int) -> bool:
        """Whether a word begins in lower case, in a text that has capitals elsewhere."""
        return self.has_cases and at < self.size and self.words.text[self.words.starts[at]].islower()

    def _break_before(self, words: Iterable[int]) -> None:
        self.breaks.update(words)
        self._breaks = sorted(self.breaks)

    def _ends_clause(self, at: int) -> bool:
        """A line may end in mid-sentence, and some exports turn each line's end into a full stop."""
        spelled, gap = self.words.spelled, self.words.gaps[at]
        if not 0 < at < self.size or gap & (_ALWAYS_ENDS | DASH) or (gap & LINE and gap & STOP):
            return True
        last = spelled[at - 1]
        if len(last) == 1 and (mark := self.mark_over(at)) and mark.first < at:
            return False  # "H. pylori"
        if last in _DANGLING and not gap & COLON:
            return self._ends_with_dangling_word(at)
        if gap & COMMA or spelled[at] in _JOINING or (spelled[at] == "cell" and last in _WRAPPING):
            return False
        return bool(gap & (STOP | QUESTION | PARAGRAPH)) or not self.is_lower_case(at)

    def _ends_with_dangling_word(self, at: int) -> bool:
        """A word such as "for" ends no clause; but "no" may be an answer, and "A" a label."""
        last = self.words.spelled[at - 1]
        before = self.words.gaps[at - 1]
        if last == "a" or (last == "no" and before & (COLON | DASH | CLOSE | TICKED) and not before & STOP):
            return True
        begins_sentence = not self.is_lower_case(at) and self.is_lower_case(at + 1)
        return last in ("no", "invasive", "metastatic") and begins_sentence
