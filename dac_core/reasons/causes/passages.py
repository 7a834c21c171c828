"""What clues are made of: the words that bear on a diagnosis, a report's passages, and edits of them."""

import re
from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache

from dac_core.diagnosis.results import CONCLUDING, Diagnosis, Finding
from dac_core.diagnosis.terms import organ_terms, tumor_terms
from dac_core.models.tokens import STOP_WORDS, Vocabulary, split_words
from dac_core.reports.names import CodeNames

NO_TYPE = "8011"  # Up to here, a histology says no more than "carcinoma".

_SENTENCE_END = re.compile(r"[.;!?](?=\s)|\n\s*\n|\n(?=\s*[^a-z\s])")
# Scans often lose their punctuation.
_LONGEST_REACH = 15
_ADJECTIVES = 2


@dataclass(frozen=True)
class Clue:
    """Without an edit it is an observation, which no test could add to."""

    reason: str
    finding: str  # a sentence on what the report says
    span: tuple[int, int] = (0, 0)  # of the passage that shows it
    change: str = ""  # the edit in words, as the subject of a sentence
    edit: Mapping[int, str] = field(default_factory=dict)  # by position, the new word, or "" to remove it
    is_stated: bool = False  # the report says so outright, and a modest effect is proof enough
    task: str = ""  # if it bears on one alone
    code: str = ""  # of that task, to which it points


def removal(positions: Iterable[int]) -> dict[int, str]:
    return dict.fromkeys(positions, "")


@cache
def organ_words() -> dict[str, frozenset[str]]:
    """The sites that each word names by itself, as "renal" and "nephrectomy" do the kidney."""
    sites = defaultdict(set)
    for organ in organ_terms():
        if organ.kind != "part" and len(words := split_words(organ.text)) == 1:
            sites[words[0]].add(organ.subsite[:3])
    return {word: frozenset(named) for word, named in sites.items()}


@cache
def diagnosis_words() -> frozenset[str]:
    """Every word of a tumor's or an organ's name, and the sides."""
    terms = [*(term.text for term in tumor_terms()), *(organ.text for organ in organ_terms()), "left right bilateral"]
    return frozenset(word for word in split_words(" ".join(terms)) if len(word) > 3 and word not in STOP_WORDS)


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
