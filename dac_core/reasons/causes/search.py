"""Gathering all the clues of a report."""

from collections.abc import Iterator, Sequence

from dac_core.diagnosis.reader import read_diagnosis
from dac_core.diagnosis.terms import TumorTerm
from dac_core.models.tokens import Vocabulary
from dac_core.reasons.causes import catalogue, clues
from dac_core.reasons.causes.clue import Clue, removal
from dac_core.reasons.causes.misreading import Mender
from dac_core.reasons.causes.other_tumors import other_tumors
from dac_core.reasons.causes.passages import Passages
from dac_core.reasons.causes.templates import Template
from dac_core.reasons.causes.term_words import NO_TYPE
from dac_core.reasons.concepts import Concept
from dac_core.reports.names import CodeNames

CLUES_VERSION = 1
"""Part of the name under which trials are cached. Raise it with any change to the clues or their controls."""

_BADLY_DAMAGED = 0.05  # the share of words that can be mended
_ASIDES = ("frozen", "gross", "specimen", "comment", "history")


class ClueFinder:
    def __init__(self, vocabulary: Vocabulary, names: CodeNames, terms: tuple[TumorTerm, ...] = ()) -> None:
        self._vocabulary, self._names, self._terms = vocabulary, names, terms
        self._mender = Mender(vocabulary)

    def find(self, text: str, template: Template) -> tuple[list[str], list[Clue]]:
        """The report's words, and its clues."""
        report = Passages(text, read_diagnosis(text, terms=self._terms), self._vocabulary, self._names)
        mends = self._mender.mends(report.words)
        return report.words, [
            *clues.misread_words(report, mends),
            *other_tumors(report),
            *clues.spread(report),
            *clues.hedges(report),
            *clues.standard_wording(report, template.positions(report.words)),
            *self._missing_diagnosis(report, mends),
        ]

    def _missing_diagnosis(self, report: Passages, mends: dict[int, str]) -> Iterator[Clue]:
        present = [each for each in report.typed if each.counts]
        if present and all(each.section in _ASIDES for each in present):
            said = f"Only the {present[0].section} section names the tumor. No final diagnosis does."
            yield Clue(catalogue.NOT_STATED, said, (present[0].start, present[0].end))
        if present or not (misread := next(clues.misread_words(report, mends), None)):
            return
        mended = " ".join(filter(None, (mends.get(at, word) for at, word in enumerate(report.words))))
        found = read_diagnosis(mended, terms=self._terms).findings
        is_regained = not report.typed and any(
            each.counts and each.histology > NO_TYPE and each.behavior == "3" for each in found
        )
        if is_regained or len(mends) > _BADLY_DAMAGED * len(report.words):
            said = f"No type of tumor can be read. {misread.finding}"
            yield Clue(catalogue.DAMAGED_TEXT, said, misread.span)


def concept_clues(text: str, vocabulary: Vocabulary, concepts: Sequence[Concept]) -> tuple[list[str], list[Clue]]:
    """The report's words, and a clue for each named reason that has some of them."""
    words, found = vocabulary.split(text), []
    for concept in concepts:
        if positions := concept.positions(words, vocabulary.spell):
            start, end = vocabulary.spans(text)[positions[0]].tolist()
            quoted = [f"“{word}”" for word in dict.fromkeys(words[at] for at in positions)]
            said, change = f"The report has {', '.join(quoted[:3])}.", "Removing this reason's words"
            found.append(Clue(concept.name, said, (start, end), change, removal(positions), is_stated=True))
    return words, found
