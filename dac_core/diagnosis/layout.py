"""The layout of a report: its clauses, its sections, and the headings that name its specimens."""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Iterator
from itertools import compress, count
from typing import NamedTuple

from dac_core.diagnosis.lexicon import WORD_CLASSES, Lexicon, Mark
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

UNLABELLED = "unlabelled"
CONCLUDING = frozenset({"diagnosis", "synoptic", "addendum", UNLABELLED})
"""The sections in which a pathologist says what was found."""

PLACES = frozenset({"name", "adjective", "operation", "region"})
SIDES = {"right": "1", "left": "2", "both": "4"}

_IN_HEADINGS = PLACES | {"procedure"}
_ALWAYS_ENDS = SEMICOLON | UNTICKED | TICKED
_MAY_END = STOP | LINE | QUESTION | _ALWAYS_ENDS
_DANGLING, _JOINING, _WRAPPING = (WORD_CLASSES[kind] for kind in ("dangling", "joining", "wrapping"))
_LONGEST_HEADING = 25
_LABEL = re.compile(r"[a-z]|\d\d?|[ivx]{1,4}|[a-z]\d")
# These also begin ordinary sentences and the items of a synoptic report.
_NEED_COLON = frozenset({"tissue", "site", "source", "clinical", "result", "procedure", "operation", "reference"})


class Span(NamedTuple):
    """A section or a specimen, in words. Its heading runs from ``first`` up to ``body``."""

    kind: str
    first: int
    body: int
    end: int


class Layout:
    """A text with everything that can be told without reading its tumor terms."""

    def __init__(self, text: str, lexicon: Lexicon) -> None:
        self.lexicon = lexicon
        self.words = split_words(text, lexicon.speller)
        self.size = len(self.words.spelled)
        self.has_cases = not (text.islower() or text.isupper())
        self.marks = lexicon.phrases.find(self.words)
        self._mark_starts = [mark.first for mark in self.marks]
        punctuated = compress(count(), map(_MAY_END.__and__, self.words.gaps))
        self._breaks = list(filter(self._ends_clause, punctuated))
        headings = [mark for mark in lexicon.headings.find(self.words) if self._is_heading(mark)]
        self._breaks = sorted({*self._breaks, *(at for mark in headings for at in (mark.first, mark.end))})
        self.breaks = frozenset(self._breaks)
        specimen_headings = list(self._specimen_headings(headings))
        self.sections = self._sections(headings, specimen_headings)
        self.has_diagnosis = any(
            section.kind == "diagnosis" and section.body < section.end for section in self.sections
        )
        self._section_starts = [section.first for section in self.sections]
        self.specimens = self._specimens(specimen_headings)
        self._specimen_starts = [specimen.first for specimen in self.specimens]

    def clause(self, at: int, reach: int) -> tuple[int, int]:
        """The first word of the clause around a word, and the word after its last, at most ``reach`` words away."""
        following = bisect_right(self._breaks, at)
        first, end = self._breaks[following - 1], self._breaks[following]
        return first if at - first < reach else at - reach, end if end - at < reach else at + reach

    def marks_in(self, first: int, end: int) -> list[Mark]:
        return self.marks[bisect_left(self._mark_starts, first) : bisect_left(self._mark_starts, end)]

    def mark_over(self, at: int) -> Mark | None:
        index = bisect_right(self._mark_starts, at) - 1
        return self.marks[index] if index >= 0 and self.marks[index].end > at else None

    def section_of(self, at: int) -> Span:
        return self.sections[bisect_right(self._section_starts, at) - 1]

    def specimen_of(self, at: int) -> int | None:
        index = bisect_right(self._specimen_starts, at) - 1
        return index if index >= 0 and at < self.specimens[index].end else None

    def is_lower_case(self, at: int) -> bool:
        """Whether a word begins in lower case, in a text that has capitals elsewhere."""
        return self.has_cases and at < self.size and self.words.text[self.words.starts[at]].islower()

    def _ends_clause(self, at: int) -> bool:
        """A line may end in mid-sentence, and some exports turn each line's end into a full stop."""
        spelled, gap = self.words.spelled, self.words.gaps[at]
        if not 0 < at < self.size or gap & (_ALWAYS_ENDS | DASH) or (gap & LINE and gap & STOP):
            return True
        last = spelled[at - 1]
        if last in _DANGLING and not gap & COLON:
            return self._ends_with_dangling_word(at)
        if gap & COMMA or spelled[at] in _JOINING or (spelled[at] == "cell" and last in _WRAPPING):
            return False
        return bool(gap & (STOP | QUESTION | PARAGRAPH)) or not self.is_lower_case(at)

    def _ends_with_dangling_word(self, at: int) -> bool:
        """A word such as "for" ends no clause; but "no" may be an answer, and "A" a label."""
        last = self.words.spelled[at - 1]
        if last == "a" or (last == "no" and self.words.gaps[at - 1] & (COLON | DASH | CLOSE | TICKED)):
            return True
        begins_sentence = not self.is_lower_case(at) and self.is_lower_case(at + 1)
        return last in ("no", "invasive", "metastatic") and begins_sentence

    def _is_heading(self, mark: Mark) -> bool:
        words = self.words
        before, after = words.gaps[mark.first], words.gaps[mark.end]
        previous = words.spelled[mark.first - 1] if mark.first else ""
        begins = before & (LINE | STOP | COLON)
        if previous in ("see", "per", "the", "and", "of", "differential", "in", "for", "with") and not begins:
            return False
        if words.spelled[mark.end : mark.end + 1] == ["s"]:
            after = words.gaps[mark.end + 1]
        if after & COLON:
            return bool(begins) or not self.is_lower_case(mark.first) or mark.end - mark.first > 1
        if self.is_lower_case(mark.first) or previous == "see" or words.spelled[mark.end - 1] in _NEED_COLON:
            return False
        if begins and after & (LINE | STOP | DASH | CLOSE):
            return True
        # With its line breaks lost, a heading shows by its capitals or by its words.
        shouts = words.written(mark.first, mark.end).isupper() and self.has_cases
        if mark.kind == "addendum":
            return bool(begins) or shouts
        return mark.end - mark.first > 1 and (shouts or bool(begins)) and not self.is_lower_case(mark.end)

    def _specimen_headings(self, headings: list[Mark]) -> Iterator[Span]:
        """Clauses such as "B. Left breast, core biopsy:", which name a place and say nothing about it."""
        parts = [Mark(0, 0), *headings]
        done = 0
        for part, end in zip(parts, [*(heading.first for heading in headings), self.size], strict=True):
            for place in self.marks_in(part.end, end) if part.kind not in ("gross", "frozen") else ():
                if place.kind in _IN_HEADINGS and place.first >= done:
                    heading, done = self._heading_around(place, done)
                    if heading:
                        yield heading

    def _heading_around(self, place: Mark, floor: int) -> tuple[Span | None, int]:
        """The heading in which a place stands, if it stands in one, and where to look for the next."""
        gaps, spelled = self.words.gaps, self.words.spelled
        start, stop = self.clause(place.first, _LONGEST_HEADING)
        first, end = place.first, place.end
        while first > max(start, floor) and not gaps[first] & COLON:
            first -= 1
        while end < stop and not gaps[end] & COLON:
            end += 1
        marks = self.marks_in(first, end)
        operated = [mark.end for mark in marks if mark.kind in ("procedure", "operation")]
        if not (operated and gaps[end] & COLON) and not WORD_CLASSES["item"].isdisjoint(spelled[first:end]):
            return None, end
        if not gaps[end] & COLON or (operated and gaps[operated[-1]] & DASH):
            body = self._end_of_places(first, marks, operated)
        else:
            body = first if any(mark.kind.endswith("negation") for mark in marks) else end
        if body <= place.first or not (gaps[body] & COLON or any(mark.kind in PLACES for mark in marks)):
            return None, end
        is_labelled = first > 0 and gaps[first - 1] & (LINE | STOP | COLON) and _LABEL.fullmatch(spelled[first - 1])
        return Span("procedure" if operated else "place", first - bool(is_labelled), body, body), end

    def _end_of_places(self, first: int, marks: list[Mark], operated: list[int]) -> int:
        """Without a colon, a heading ends with its procedure, or is a run of places set off by punctuation."""
        if any(
            mark.kind in ("history", "list negation", "negation") and mark.first < max(operated, default=0)
            for mark in marks
        ):
            return first
        if operated:
            nouns, spelled = self.lexicon.nouns, self.words.spelled
            names_tumor = any(word.endswith("oma") and word in nouns for word in spelled[first : operated[0]])
            return first if names_tumor else operated[-1]
        end = first + bool(_LABEL.fullmatch(self.words.spelled[first]))
        for mark in marks:
            if mark.first > end or not (mark.kind in PLACES or mark.kind in SIDES or mark.kind == "part"):
                break
            end = mark.end
        return end if self.words.gaps[end] & (COMMA | DASH | _MAY_END) else first

    def _sections(self, headings: list[Mark], specimen_headings: list[Span]) -> list[Span]:
        starts = [(UNLABELLED, 0, 0)]
        concluded = False
        for heading in sorted([*headings, *specimen_headings], key=lambda heading: heading.first):
            current, _, body = starts[-1]
            if isinstance(heading, Span):
                if current in ("specimen", "history") and self._opens_diagnosis(heading, current, body):
                    starts.append((UNLABELLED, heading.first, heading.first))
            elif current == "addendum" and concluded and heading.kind in ("diagnosis", "comment", "microscopic"):
                continue
            elif heading.kind != "specimen" or current not in ("diagnosis", "synoptic", "addendum"):
                concluded |= heading.kind == "diagnosis"
                starts.append((heading.kind, heading.first, heading.end))
        ends = [*(first for _, first, _ in starts[1:]), self.size]
        return [Span(*start, end) for start, end in zip(starts, ends, strict=True) if end > start[1]]

    def _opens_diagnosis(self, heading: Span, section: str, body: int) -> bool:
        """A diagnosis with no heading of its own may follow the history, or the word "Specimen"."""
        after = self.words.gaps[heading.body]
        if section == "history" and heading.first <= body:
            return False
        if heading.kind == "procedure":
            return bool(after & (COLON | DASH | SEMICOLON))
        return bool(after & COLON) and section == "history"

    def _specimens(self, headings: list[Span]) -> list[Span]:
        """A specimen runs to the next, or to the next section that isn't its own synoptic report."""
        kept = [heading for heading in headings if self.section_of(heading.body - 1).kind in CONCLUDING]
        firsts = [heading.first for heading in kept] + [part.first for part in self.sections if part.kind != "synoptic"]
        ends = sorted({*firsts, self.size})
        return [heading._replace(end=ends[bisect_left(ends, heading.body)]) for heading in kept]
