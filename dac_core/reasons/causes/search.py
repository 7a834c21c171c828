"""Gathering all the clues of a report."""

from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Sequence

from dac_core.diagnosis.reader import read_diagnosis
from dac_core.diagnosis.terms import TumorTerm
from dac_core.diagnosis.vocabulary import is_real_word
from dac_core.models.tokens import Vocabulary
from dac_core.reasons.causes import catalogue, clues
from dac_core.reasons.causes.misreading import Mender
from dac_core.reasons.causes.other_tumors import other_tumors
from dac_core.reasons.causes.passages import NO_TYPE, Clue, Passages, best_named, quoted, removal
from dac_core.reasons.concepts import Concept
from dac_core.reports.names import CodeNames

CLUES_VERSION = 2
"""Part of the name under which trials are cached. Raise it with any change to the clues or their controls."""

LAB_SAMPLE = 40  # of a lab's reports, which are enough to tell its standard wording

_BADLY_DAMAGED = 0.03  # the share of words that can be mended
_RUN = 3  # words
_FEWEST_SHARING, _LEAST_SHARE = 4, 0.3  # of a lab's reports

Run = tuple[str, ...]


def standard_runs(reports: Sequence[Sequence[str]]) -> set[Run]:
    """The wording that one lab's reports share, from the words of some of them."""
    counts = Counter(run for words in reports for run in set(_runs(words)))
    return {run for run, count in counts.items() if count >= max(_FEWEST_SHARING, _LEAST_SHARE * len(reports))}


def _runs(words: Sequence[str]) -> Iterator[Run]:
    return zip(*(words[step:] for step in range(_RUN)), strict=False)


class ClueFinder:
    def __init__(self, vocabulary: Vocabulary, names: CodeNames, terms: tuple[TumorTerm, ...] = ()) -> None:
        self._vocabulary, self._names, self._terms = vocabulary, names, terms
        self._mender = Mender(vocabulary)

    def find(
        self, text: str, standard: Collection[Run] = (), codes: Iterable[tuple[str, str]] = ()
    ) -> tuple[list[str], list[Clue]]:
        """The report's words, and its clues. ``codes`` are those that the model weighs, each after its task."""
        report = Passages(text, read_diagnosis(text, terms=self._terms), self._vocabulary, self._names)
        mends = self._mender.mends(report.words)
        starts = [at for at, run in enumerate(_runs(report.words)) if run in standard]
        return report.words, [
            *clues.misread_words(report, mends),
            *other_tumors(report),
            *clues.spread(report),
            *clues.hedges(report),
            *(clue for task, code in codes for clue in clues.words_for_code(report, task, code)),
            *clues.standard_wording(report, (at + step for at in starts for step in range(_RUN))),
            *self._unreadable_diagnosis(report, mends),
            *_missing_diagnosis(report),
        ]

    def _unreadable_diagnosis(self, report: Passages, mends: dict[int, str]) -> Iterator[Clue]:
        if any(each.counts for each in report.typed) or not (misread := next(clues.misread_words(report, mends), None)):
            return
        mended = " ".join(filter(None, (mends.get(at, word) for at, word in enumerate(report.words))))
        found = read_diagnosis(mended, terms=self._terms).findings
        is_regained = not report.typed and any(
            each.counts and each.histology > NO_TYPE and each.behavior == "3" for each in found
        )
        if is_regained or len(mends) > _BADLY_DAMAGED * len(report.words):
            said = f"No type of tumor can be read. {misread.finding}"
            yield Clue(catalogue.DAMAGED_TEXT, said, misread.span)


def _missing_diagnosis(report: Passages) -> Iterator[Clue]:
    """It is missing only if no part of the text has it, whatever the reader took that part for."""
    diagnosis = report.diagnosis
    if report.typed and not any(tumor.histology > NO_TYPE for tumor in diagnosis.tumors[:1]):
        lead = best_named(report.typed)
        said = f"The text names {quoted(lead)}, but not as a plain diagnosis of this specimen."
        yield Clue(catalogue.UNCLEAR, said, (lead.start, lead.end))
    unread = (word for word in report.words if word.endswith(("oma", "emia")) and not is_real_word(word))
    if not any(each.histology > NO_TYPE for each in diagnosis.findings) and not any(unread):
        yield Clue(catalogue.NOT_STATED, "No type of tumor was found anywhere in the report.")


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
