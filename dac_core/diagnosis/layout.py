"""The layout of a report: its sections, and the specimens that its diagnosis speaks of."""

from bisect import bisect_left, bisect_right

from dac_core.diagnosis.clauses import Clauses
from dac_core.diagnosis.headings import Span, section_headings, specimen_headings
from dac_core.diagnosis.lexicon import Lexicon, Mark
from dac_core.diagnosis.words import (
    COLON,
    DASH,
    SEMICOLON,
)

UNLABELLED = "unlabelled"
CONCLUDING = frozenset({"diagnosis", "synoptic", "addendum", UNLABELLED})
"""The sections in which a pathologist says what was found."""


class Layout(Clauses):
    """A text with everything that can be told without reading its tumor terms."""

    def __init__(self, text: str, lexicon: Lexicon) -> None:
        super().__init__(text, lexicon)
        headings = section_headings(self)
        self._break_before(at for heading in headings for at in (heading.first, heading.end))
        of_specimens = list(specimen_headings(self, headings))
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
