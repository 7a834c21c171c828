"""A report as the words that a model reads, and the passages that they form."""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Sequence

from dac_core.diagnosis.layout import CONCLUDING
from dac_core.diagnosis.results import Diagnosis, Finding
from dac_core.models.tokens import Vocabulary
from dac_core.reasons.causes.term_words import NO_TYPE
from dac_core.reports.names import CodeNames

_SENTENCE_END = re.compile(r"[.;!?](?=\s)|\n\s*\n|\n(?=\s*[^a-z\s])")
# Scans often lose their punctuation.
_LONGEST_REACH = 15
_ADJECTIVES = 2


def best_named(findings: Sequence[Finding]) -> Finding:
    return max(findings, key=lambda each: (each.histology > NO_TYPE, each.section in CONCLUDING, bool(each.site)))


def quoted(finding: Finding) -> str:
    return f"“{' '.join(finding.term.lower().split())}”"


class Passages:
    """A position is a word's number, and a span a pair of character offsets."""

    def __init__(self, text: str, diagnosis: Diagnosis, vocabulary: Vocabulary, names: CodeNames) -> None:
        self.text, self.diagnosis, self.names = text, diagnosis, names
        # The cancers that are named more exactly than "carcinoma", and not denied.
        self.typed = [
            each
            for each in diagnosis.findings
            if each.histology > NO_TYPE and each.behavior in ("2", "3") and each.status != "negated"
        ]
        self.words = vocabulary.split(text)
        self._starts, self._ends = vocabulary.spans(text).T.tolist()
        self._breaks = [0, *(found.end() for found in _SENTENCE_END.finditer(text)), len(text) + 1]

    def between(self, start: int, end: int) -> range:
        return range(bisect_right(self._ends, start), bisect_left(self._starts, end))

    def span(self, first: int, last: int) -> tuple[int, int]:
        return self._starts[first], self._ends[last]

    def written(self, span: tuple[int, int]) -> str:
        return " ".join(self.text[slice(*span)].split())

    def named(self, finding: Finding) -> str:
        """The term, with its site."""
        return quoted(finding) + (f" ({self.names.label('site', finding.site)})" if finding.site else "")

    def sentence(self, start: int, end: int) -> range:
        """Around a span."""
        breaks, inner = self._breaks, self.between(start, end)
        whole = self.between(breaks[bisect_right(breaks, start) - 1], breaks[bisect_left(breaks, end)])
        return range(max(whole.start, inner.start - _LONGEST_REACH), min(whole.stop, inner.stop + _LONGEST_REACH))

    def phrase(self, finding: Finding) -> range:
        """The term, with the words just before it in its sentence."""
        term = self.between(finding.start, finding.end)
        return range(max(self.sentence(finding.start, finding.end).start, term.start - _ADJECTIVES), term.stop)

    def passage(self, finding: Finding) -> list[int]:
        """The term's sentence, and the heading of its specimen."""
        positions = list(self.sentence(finding.start, finding.end))
        if finding.specimen is not None:
            specimen = self.diagnosis.specimens[finding.specimen]
            positions += self.between(specimen.start, specimen.start + len(specimen.heading))
        return positions
