"""The layout of a report: its clauses, sections and specimens, found with or without their line breaks."""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Iterator
from functools import cached_property
from operator import attrgetter
from typing import NamedTuple

from dac_core.diagnosis.lexicon import PLACES, SIDES, Lexicon
from dac_core.diagnosis.matching import Mark
from dac_core.diagnosis.results import CONCLUDING, UNLABELLED
from dac_core.diagnosis.vocabulary import WORDS
from dac_core.diagnosis.words import BOX, CLOSE, COLON, COMMA, DASH, END, LINE, OPEN, SEMICOLON, STOP

_MAY_END, _BEGINS = END | LINE | SEMICOLON | BOX, LINE | STOP | COLON
_DANGLING, _JOINING, _WRAPPING = (WORDS[kind] for kind in ("dangling", "joining", "wrapping"))
_TICK = re.compile(r"[\[(_] ?[xX] ?[\])_]|[☑☒■✓✔✗●]")
_IN_HEADINGS = PLACES | {"procedure"}
_LONGEST_HEADING = 25
_LABEL = re.compile(r"[a-z]|\d\d?|[ivx]{1,4}|[a-z]\d")
FIRST = attrgetter("first")
_ASIDES = ("comment", "microscopic")
OTHER_HEADING = "other"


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
        self.words = lexicon.splitter.split(text)
        self.size = len(self.words.spelled)
        self.has_cases = not (text.islower() or text.isupper())
        self.marks = self.words.find(lexicon.phrases)
        self._mark_starts = [mark.first for mark in self.marks]
        self.breaks = set(filter(self._ends_clause, self.words.after(_MAY_END)))
        """The words that begin a clause, and the end of the text."""
        headings = [mark for mark in self.words.find(lexicon.headings) if _is_heading(self, mark)]
        self.breaks.update(at for heading in headings for at in (heading.first, heading.end))
        self._breaks = sorted(self.breaks)
        of_specimens = list(_specimen_headings(self, headings))
        self.sections = self._sections([*headings, *of_specimens])
        self.concluding = [section for section in self.sections if section.kind in CONCLUDING]
        self.has_diagnosis = any(part.kind == "diagnosis" and part.body < part.end for part in self.sections)
        concluded = [head for head in of_specimens if self.section_of(head.body - 1).kind in CONCLUDING]
        self.specimens = self._run_to_the_next(concluded)

    @cached_property
    def has_ticked_box(self) -> bool:
        return _TICK.search(self.words.text) is not None

    @cached_property
    def is_staged(self) -> bool:
        return any(mark.kind == "staging" and self.section_of(mark.first).kind != "history" for mark in self.marks)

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

    def section_of(self, at: int) -> Span:
        return self.sections[bisect_right(self.sections, at, key=FIRST) - 1]

    def specimen_of(self, at: int) -> int | None:
        index = bisect_right(self.specimens, at, key=FIRST) - 1
        return index if index >= 0 and at < self.specimens[index].end else None

    @cached_property
    def parts(self) -> list[Span]:
        """The specimens, with those that only a label shows, because the reader doesn't know their organ."""
        heads = [head for head in self.specimens if head.body < head.end or self.words.gaps[head.body] & COLON]
        kept: list[Span] = []
        for head in sorted([*heads, *self._labelled_parts()], key=lambda head: (head.first, -head.body)):
            if kept and self._is_within_heading(head, kept[-1]):
                kept[-1] = kept[-1]._replace(body=max(head.body, kept[-1].body))
            else:
                kept.append(head)
        return self._run_to_the_next(kept)

    def part_of(self, at: int) -> Span | None:
        index = bisect_right(self.parts, at, key=FIRST) - 1
        return self.parts[index] if index >= 0 and at < self.parts[index].end else None

    def words_on_specimen(self, at: int) -> tuple[int, int]:
        """A word's own part of the report; or all of it, if it has no other parts or the word is in a comment."""
        part = self.part_of(at)
        return (part.first, part.end) if part and len(self.parts) > 1 else (0, self.size)

    def _ends_clause(self, at: int) -> bool:
        """A line may end in mid-sentence, and some exports turn each line's end into a full stop."""
        gap = self.words.gaps[at]
        if not 0 < at < self.size or gap & (SEMICOLON | BOX | DASH) or (gap & LINE and gap & STOP):
            return True
        last, word = self.words.spelled[at - 1], self.words.spelled[at]
        if len(last) == 1 and (mark := self.mark_over(at)) and mark.first < at:
            return False  # "H. pylori"
        if last in _DANGLING and not gap & COLON:
            return self._ends_with_dangling_word(at)
        if gap & COMMA or word in _JOINING or (word == "cell" and last in _WRAPPING):
            return False
        return bool(gap & END) or not self.is_lower_case(at)

    def _ends_with_dangling_word(self, at: int) -> bool:
        """A word such as "for" ends no clause; but "no" may be an answer, and "A" a label."""
        last = self.words.spelled[at - 1]
        before = self.words.gaps[at - 1]
        if last == "a" or (last == "no" and before & (COLON | DASH | CLOSE | BOX) and not before & STOP):
            return True
        begins_sentence = not self.is_lower_case(at) and self.is_lower_case(at + 1)
        return last in ("no", "invasive", "metastatic") and begins_sentence

    def _sections(self, headings: list[Mark | Span]) -> list[Span]:
        starts = [(UNLABELLED, 0, 0)]
        concluded = False
        for heading in sorted(headings, key=FIRST):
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
        return bool(before in CONCLUDING - {"addendum"} and is_marked and self.words.gaps[heading.body] & COLON)

    def _is_within_heading(self, head: Span, before: Span) -> bool:
        """So in "Colon, biopsy: 1. Polyp" and "Uterus, hysterectomy: Cervix: ...", which each begin one part."""
        is_like = head.kind == before.kind or (head.kind, before.kind) == ("procedure", "place")
        return head.first < before.body or head.first == before.first or (head.first == before.body and not is_like)

    def _labelled_parts(self) -> Iterator[Span]:
        """Headings such as "B.", "Part 2:" or "Left side:", and others that may be a specimen's."""
        spelled, gaps = self.words.spelled, self.words.gaps
        named = {at + 1 for at in self.lexicon.before_a_label.places_in(self.words.keys)}
        starts = sorted(named.union(self.words.after(_MAY_END), self.breaks))
        spans = ((section.body, min(section.end, self.size - 1)) for section in self.concluding)
        for at in (at for first, end in spans for at in starts[bisect_left(starts, first) : bisect_left(starts, end)]):
            is_set_off = at in named or (gaps[at] & _MAY_END and gaps[at + 1] & (STOP | CLOSE | COLON))
            is_short = _LABEL.fullmatch(spelled[at]) and not self.mark_over(at) and len(spelled[at + 1]) > 1
            first = at + bool(is_set_off and is_short)
            stop = self.clause(first, _LONGEST_HEADING)[1]
            body = next((end for end in range(first + 1, stop + 1) if gaps[end] & COLON), first)
            words = set(spelled[first:body] if at in self.breaks else ())
            is_heading = words and not words & (WORDS["item"] | WORDS["of a tumor"])
            if first > at or (is_heading and words & WORDS["specimen"]):
                yield Span("label", at, body, body)
            elif is_heading:
                yield Span(OTHER_HEADING, at, at, at)

    def _run_to_the_next(self, headings: list[Span]) -> list[Span]:
        """A specimen runs to the next, or to the next section that isn't its own synoptic report."""
        firsts = [heading.first for heading in headings]
        ends = sorted({*firsts, *(part.first for part in self.sections if part.kind != "synoptic"), self.size})
        return [head._replace(end=ends[bisect_left(ends, max(head.body, head.first + 1))]) for head in headings]


def _specimen_headings(layout: Layout, headings: list[Mark]) -> Iterator[Span]:
    """Clauses such as "B. Left breast, core biopsy:", which name a place and say nothing about it."""
    parts = [Mark(0, 0), *headings]
    done = 0
    for part, end in zip(parts, [*(heading.first for heading in headings), layout.size], strict=True):
        for place in layout.marks_in(part.end, end) if part.kind not in ("gross", "frozen") else ():
            if place.kind in _IN_HEADINGS and place.first >= done:
                heading, done = _heading_around(layout, place, done)
                if heading:
                    yield heading


def _is_heading(layout: Layout, mark: Mark) -> bool:
    words = layout.words
    before, after = words.gaps[mark.first], words.gaps[mark.end]
    previous = words.spelled[mark.first - 1] if mark.first else ""
    begins = before & _BEGINS
    is_mid_sentence = not begins or (previous == "an" and mark.first not in layout.breaks)
    if is_mid_sentence and previous in WORDS["before no heading"]:
        return False
    if mark.kind in ("microscopic", "frozen", "gross") and before & (COMMA | OPEN) and not begins:
        return False  # "Blood, flow cytometry:"
    is_announced = not after & _BEGINS and WORDS["announcing"] & {*words.spelled[mark.end : mark.end + 2]}
    if mark.kind == "addendum" and is_announced:
        return False
    if words.spelled[mark.end : mark.end + 1] == ["s"]:
        after = words.gaps[mark.end + 1]
    if after & COLON:
        if words.spelled[mark.first : mark.end] in (["site"], ["tissue"], ["source"]):
            return bool(begins)  # Not "Soft tissue:".
        return bool(begins) or not layout.is_lower_case(mark.first) or mark.end - mark.first > 1
    if layout.is_lower_case(mark.first) or previous == "see" or words.spelled[mark.end - 1] in WORDS["needs a colon"]:
        return False
    if begins and after & (LINE | STOP | DASH | CLOSE):
        return True
    # With its line breaks lost, a heading shows by its capitals or by its words.
    shouts = words.written(mark.first, mark.end).isupper() and layout.has_cases
    if mark.kind == "addendum":
        return bool(begins) or shouts
    if after & COMMA:
        return False
    return mark.end - mark.first > 1 and (shouts or bool(begins)) and not layout.is_lower_case(mark.end)


def _heading_around(layout: Layout, place: Mark, floor: int) -> tuple[Span | None, int]:
    """The heading in which a place stands, if it stands in one, and where to look for the next."""
    gaps, spelled = layout.words.gaps, layout.words.spelled
    start, stop = layout.clause(place.first, _LONGEST_HEADING)
    first, end = place.first, place.end
    while first > max(start, floor) and not gaps[first] & COLON:
        first -= 1
    while end < stop and not gaps[end] & COLON:
        end += 1
    marks = layout.marks_in(first, end)
    operated = [mark.end for mark in marks if mark.kind in ("procedure", "operation")]
    if not (operated and gaps[end] & COLON) and not WORDS["item"].isdisjoint(spelled[first:end]):
        return None, end
    if not gaps[end] & COLON or (operated and gaps[operated[-1]] & DASH):
        body = _end_of_places(layout, first, marks, operated)
    else:
        body = first if any(mark.kind.endswith("negation") for mark in marks) else end
    if body <= place.first or not (gaps[body] & COLON or any(mark.kind in PLACES for mark in marks)):
        return None, end
    is_named = first > 1 and spelled[first - 2] in WORDS["before a label"]
    is_labelled = first and (is_named or gaps[first - 1] & _BEGINS) and _LABEL.fullmatch(spelled[first - 1])
    return Span("procedure" if operated else "place", first - bool(is_labelled), body, body), end


def _end_of_places(layout: Layout, first: int, marks: list[Mark], operated: list[int]) -> int:
    """Without a colon, a heading ends with its procedure, or is a run of places set off by punctuation."""
    if operated:
        if any(mark.kind in ("history", "list negation", "negation") for mark in marks if mark.first < operated[-1]):
            return first
        nouns, spelled = layout.lexicon.nouns, layout.words.spelled
        names_tumor = any(word.endswith("oma") and word in nouns for word in spelled[first : operated[0]])
        return first if names_tumor else operated[-1]
    end = first + bool(_LABEL.fullmatch(layout.words.spelled[first]))
    for mark in marks:
        if mark.first > end or not (mark.kind in PLACES or mark.kind in SIDES or mark.kind == "part"):
            break
        end = mark.end
    return end if layout.words.gaps[end] & (COMMA | DASH | _MAY_END) else first
