"""The layout of a report: the headings of its sections and specimens, found with or without their line breaks."""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Iterator
from typing import NamedTuple

from dac_core.diagnosis.clauses import MAY_END, Clauses
from dac_core.diagnosis.lexicon import PLACES, SIDES, WORD_CLASSES, Lexicon, Mark
from dac_core.diagnosis.words import CLOSE, COLON, COMMA, DASH, LINE, SEMICOLON, STOP

_IN_HEADINGS = PLACES | {"procedure"}
_LONGEST_HEADING = 25
_LABEL = re.compile(r"[a-z]|\d\d?|[ivx]{1,4}|[a-z]\d")
# These also begin ordinary sentences and the items of a synoptic report.
_NEED_COLON = frozenset({"tissue", "site", "source", "clinical", "result", "procedure", "operation", "reference"})
UNLABELLED = "unlabelled"
CONCLUDING = frozenset({"diagnosis", "synoptic", "addendum", UNLABELLED})
"""The sections in which a pathologist says what was found."""


class Span(NamedTuple):
    """A section or a specimen, in words. Its heading runs from ``first`` up to ``body``."""

    kind: str
    first: int
    body: int
    end: int


def _section_headings(clauses: Clauses) -> list[Mark]:
    return [mark for mark in clauses.lexicon.headings.find(clauses.words) if _is_heading(clauses, mark)]


def _specimen_headings(clauses: Clauses, headings: list[Mark]) -> Iterator[Span]:
    """Clauses such as "B. Left breast, core biopsy:", which name a place and say nothing about it."""
    parts = [Mark(0, 0), *headings]
    done = 0
    for part, end in zip(parts, [*(heading.first for heading in headings), clauses.size], strict=True):
        for place in clauses.marks_in(part.end, end) if part.kind not in ("gross", "frozen") else ():
            if place.kind in _IN_HEADINGS and place.first >= done:
                heading, done = _heading_around(clauses, place, done)
                if heading:
                    yield heading


def _is_heading(clauses: Clauses, mark: Mark) -> bool:
    words = clauses.words
    before, after = words.gaps[mark.first], words.gaps[mark.end]
    previous = words.spelled[mark.first - 1] if mark.first else ""
    begins = before & (LINE | STOP | COLON)
    if previous in ("see", "per", "the", "and", "of", "differential", "in", "for", "with") and not begins:
        return False
    if words.spelled[mark.end : mark.end + 1] == ["s"]:
        after = words.gaps[mark.end + 1]
    if after & COLON:
        return bool(begins) or not clauses.is_lower_case(mark.first) or mark.end - mark.first > 1
    if clauses.is_lower_case(mark.first) or previous == "see" or words.spelled[mark.end - 1] in _NEED_COLON:
        return False
    if begins and after & (LINE | STOP | DASH | CLOSE):
        return True
    # With its line breaks lost, a heading shows by its capitals or by its words.
    shouts = words.written(mark.first, mark.end).isupper() and clauses.has_cases
    if mark.kind == "addendum":
        return bool(begins) or shouts
    return mark.end - mark.first > 1 and (shouts or bool(begins)) and not clauses.is_lower_case(mark.end)


def _heading_around(clauses: Clauses, place: Mark, floor: int) -> tuple[Span | None, int]:
    """The heading in which a place stands, if it stands in one, and where to look for the next."""
    gaps, spelled = clauses.words.gaps, clauses.words.spelled
    start, stop = clauses.clause(place.first, _LONGEST_HEADING)
    first, end = place.first, place.end
    while first > max(start, floor) and not gaps[first] & COLON:
        first -= 1
    while end < stop and not gaps[end] & COLON:
        end += 1
    marks = clauses.marks_in(first, end)
    operated = [mark.end for mark in marks if mark.kind in ("procedure", "operation")]
    if not (operated and gaps[end] & COLON) and not WORD_CLASSES["item"].isdisjoint(spelled[first:end]):
        return None, end
    if not gaps[end] & COLON or (operated and gaps[operated[-1]] & DASH):
        body = _end_of_places(clauses, first, marks, operated)
    else:
        body = first if any(mark.kind.endswith("negation") for mark in marks) else end
    if body <= place.first or not (gaps[body] & COLON or any(mark.kind in PLACES for mark in marks)):
        return None, end
    is_labelled = first > 0 and gaps[first - 1] & (LINE | STOP | COLON) and _LABEL.fullmatch(spelled[first - 1])
    return Span("procedure" if operated else "place", first - bool(is_labelled), body, body), end


def _end_of_places(clauses: Clauses, first: int, marks: list[Mark], operated: list[int]) -> int:
    """Without a colon, a heading ends with its procedure, or is a run of places set off by punctuation."""
    if any(
        mark.kind in ("history", "list negation", "negation") and mark.first < max(operated, default=0)
        for mark in marks
    ):
        return first
    if operated:
        nouns, spelled = clauses.lexicon.nouns, clauses.words.spelled
        names_tumor = any(word.endswith("oma") and word in nouns for word in spelled[first : operated[0]])
        return first if names_tumor else operated[-1]
    end = first + bool(_LABEL.fullmatch(clauses.words.spelled[first]))
    for mark in marks:
        if mark.first > end or not (mark.kind in PLACES or mark.kind in SIDES or mark.kind == "part"):
            break
        end = mark.end
    return end if clauses.words.gaps[end] & (COMMA | DASH | MAY_END) else first


class Layout(Clauses):
    """A text with everything that can be told without reading its tumor terms."""

    def __init__(self, text: str, lexicon: Lexicon) -> None:
        super().__init__(text, lexicon)
        headings = _section_headings(self)
        self._break_before(at for heading in headings for at in (heading.first, heading.end))
        of_specimens = list(_specimen_headings(self, headings))
        self.sections = self._sections([*headings, *of_specimens])
        self._section_starts = [section.first for section in self.sections]
        self.has_diagnosis = any(part.kind == "diagnosis" and part.body < part.end for part in self.sections)
        self.specimens = self._specimens(of_specimens)
        self._specimen_starts = [specimen.first for specimen in self.specimens]

    def section_of(self, at: int) -> Span:
        return self.sections[bisect_right(self._section_starts, at) - 1]

    def specimen_of(self, at: int) -> int | None:
        index = bisect_right(self._specimen_starts, at) - 1
        return index if index >= 0 and at < self.specimens[index].end else None

    def _sections(self, headings: list[Mark | Span]) -> list[Span]:
        starts = [(UNLABELLED, 0, 0)]
        concluded = False
        for heading in sorted(headings, key=lambda heading: heading.first):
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
