"""The layout of a report: the headings of its sections and specimens, found with or without their line breaks."""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Iterator
from functools import cached_property
from itertools import compress, count
from typing import NamedTuple

from dac_core.diagnosis.clauses import MAY_END, Clauses
from dac_core.diagnosis.lexicon import PLACES, SIDES, Lexicon, Mark
from dac_core.diagnosis.vocabulary import WORD_CLASSES
from dac_core.diagnosis.words import CLOSE, COLON, COMMA, DASH, LINE, OPEN, SEMICOLON, STOP, places_of

_IN_HEADINGS = PLACES | {"procedure"}
_LONGEST_HEADING = 25
_LABEL = re.compile(r"[a-z]|\d\d?|[ivx]{1,4}|[a-z]\d")
# These also begin ordinary sentences and the items of a synoptic report.
_NEED_COLON = frozenset({"tissue", "site", "source", "clinical", "result", "procedure", "operation", "reference"})
_BEFORE_NO_HEADING = frozenset(
    {"see", "review", "per", "the", "an", "as", "by", "and", "of", "differential", "in", "for", "with"}
)
_ANNOUNCING = frozenset({"will", "follow", "pending", "may", "shall"})
_BEFORE_A_LABEL = frozenset({"part", "specimen", "jar", "container"})
_ASIDES = ("comment", "microscopic")
_OF_A_TUMOR = frozenset({"type", "subtype", "pattern", "grade", "depth", "thickness", "differentiation"})
UNLABELLED, OTHER_HEADING = "unlabelled", "other"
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
    if previous in _BEFORE_NO_HEADING and (not begins or (previous == "an" and mark.first not in clauses.breaks)):
        return False
    if mark.kind in ("microscopic", "frozen", "gross") and before & (COMMA | OPEN) and not begins:
        return False  # "Blood, flow cytometry:"
    is_announced = not after & (COLON | LINE | STOP) and not _ANNOUNCING.isdisjoint(
        words.spelled[mark.end : mark.end + 2]
    )
    if mark.kind == "addendum" and is_announced:
        return False
    if words.spelled[mark.end : mark.end + 1] == ["s"]:
        after = words.gaps[mark.end + 1]
    if after & COLON:
        if words.spelled[mark.first : mark.end] in (["site"], ["tissue"], ["source"]):
            return bool(begins)  # Not "Soft tissue:".
        return bool(begins) or not clauses.is_lower_case(mark.first) or mark.end - mark.first > 1
    if clauses.is_lower_case(mark.first) or previous == "see" or words.spelled[mark.end - 1] in _NEED_COLON:
        return False
    if begins and after & (LINE | STOP | DASH | CLOSE):
        return True
    # With its line breaks lost, a heading shows by its capitals or by its words.
    shouts = words.written(mark.first, mark.end).isupper() and clauses.has_cases
    if mark.kind == "addendum":
        return bool(begins) or shouts
    if after & COMMA:
        return False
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
    is_set_off = gaps[first - 1] & (LINE | STOP | COLON) or (first > 1 and spelled[first - 2] in _BEFORE_A_LABEL)
    is_labelled = first > 0 and is_set_off and _LABEL.fullmatch(spelled[first - 1])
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
        self.specimens = self._run_to_the_next(
            [heading for heading in of_specimens if self.section_of(heading.body - 1).kind in CONCLUDING]
        )
        self._specimen_starts = [specimen.first for specimen in self.specimens]

    def section_of(self, at: int) -> Span:
        return self.sections[bisect_right(self._section_starts, at) - 1]

    def specimen_of(self, at: int) -> int | None:
        index = bisect_right(self._specimen_starts, at) - 1
        return index if index >= 0 and at < self.specimens[index].end else None

    @cached_property
    def parts(self) -> list[Span]:
        """The specimens, with those that only a label shows, because the reader doesn't know their organ."""
        heads = [*filter(self._heads_a_part, self.specimens), *self._labelled_parts()]
        kept: list[Span] = []
        for head in sorted(heads, key=lambda head: (head.first, -head.body)):
            if kept and self._is_within_heading(head, kept[-1]):
                kept[-1] = kept[-1]._replace(body=max(head.body, kept[-1].body))
            else:
                kept.append(head)
        return self._run_to_the_next(kept)

    def part_of(self, at: int) -> Span | None:
        index = bisect_right(self.parts, at, key=lambda part: part.first) - 1
        return self.parts[index] if index >= 0 and at < self.parts[index].end else None

    def _sections(self, headings: list[Mark | Span]) -> list[Span]:
        starts = [(UNLABELLED, 0, 0)]
        concluded = False
        for heading in sorted(headings, key=lambda heading: heading.first):
            current, _, body = starts[-1]
            if isinstance(heading, Span):
                if current in ("specimen", "history") and self._opens_diagnosis(heading, current, body):
                    starts.append((UNLABELLED, heading.first, heading.first))
                elif current in _ASIDES and self._resumes_diagnosis(heading, starts[-4:]):
                    starts.append(("diagnosis" if concluded else UNLABELLED, heading.first, heading.first))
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

    def _resumes_diagnosis(self, heading: Span, starts: list[tuple[str, int, int]]) -> bool:
        """A comment on one specimen ends where the next specimen's diagnosis begins."""
        before = next((kind for kind, _, _ in reversed(starts) if kind not in _ASIDES), "")
        is_marked = heading.kind == "procedure" or _LABEL.fullmatch(self.words.spelled[heading.first])
        return before in ("diagnosis", "synoptic", UNLABELLED) and bool(
            is_marked and self.words.gaps[heading.body] & COLON
        )

    def _is_within_heading(self, head: Span, before: Span) -> bool:
        """So in "Colon, biopsy: 1. Polyp" and "Uterus, hysterectomy: Cervix: ...", which each begin one part."""
        is_like = head.kind == before.kind or (head.kind, before.kind) == ("procedure", "place")
        return head.first < before.body or head.first == before.first or (head.first == before.body and not is_like)

    def _heads_a_part(self, specimen: Span) -> bool:
        return specimen.body < specimen.end or bool(self.words.gaps[specimen.body] & COLON)

    def _labelled_parts(self) -> Iterator[Span]:
        """Headings such as "B.", "Part 2:" or "Left side:", and others that may be a specimen's."""
        spelled, gaps = self.words.spelled, self.words.gaps
        named = {at + 1 for at in places_of(_BEFORE_A_LABEL, spelled)}
        for at in {*compress(count(), map(MAY_END.__and__, gaps)), *named, *self.breaks} - {self.size - 1, self.size}:
            section = self.section_of(at)
            if section.kind not in CONCLUDING or at < section.body:
                continue
            is_set_off = at in named or (gaps[at] & MAY_END and gaps[at + 1] & (STOP | CLOSE | COLON))
            is_short = _LABEL.fullmatch(spelled[at]) and not self.mark_over(at) and len(spelled[at + 1]) > 1
            first = at + bool(is_set_off and is_short)
            stop = self.clause(first, _LONGEST_HEADING)[1]
            body = next((end for end in range(first + 1, stop + 1) if gaps[end] & COLON), first)
            words = set(spelled[first:body] if at in self.breaks else ())
            is_heading = words and not words & (WORD_CLASSES["item"] | _OF_A_TUMOR)
            if first > at or (is_heading and words & WORD_CLASSES["specimen"]):
                yield Span("label", at, body, body)
            elif is_heading:
                yield Span(OTHER_HEADING, at, at, at)

    def _run_to_the_next(self, headings: list[Span]) -> list[Span]:
        """A specimen runs to the next, or to the next section that isn't its own synoptic report."""
        firsts = [heading.first for heading in headings]
        ends = sorted({*firsts, *(part.first for part in self.sections if part.kind != "synoptic"), self.size})
        return [
            heading._replace(end=ends[bisect_left(ends, max(heading.body, heading.first + 1))]) for heading in headings
        ]
