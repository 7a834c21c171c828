"""Reading a diagnosis, from the text to its findings, its tumors and whether it is reportable."""

from os import PathLike

from dac_core.diagnosis.addenda import apply_addenda
from dac_core.diagnosis.coding import code_mentions
from dac_core.diagnosis.layout import Layout
from dac_core.diagnosis.lexicon import lexicon
from dac_core.diagnosis.mentions import Mention, find_mentions
from dac_core.diagnosis.places import Places
from dac_core.diagnosis.reportability import judge_report, judge_tumor
from dac_core.diagnosis.results import Diagnosis, Finding, Section, Specimen, StatedTumor
from dac_core.diagnosis.spelling import plain
from dac_core.diagnosis.terms import TumorTerm
from dac_core.diagnosis.tumors import TermGroup, group_terms
from dac_core.errors import InputError

Terms = str | PathLike[str] | tuple[TumorTerm, ...] | None

_SIDE_NAMES = {"1": "right", "2": "left", "4": "bilateral", "": ""}


class Reading:
    """What a report states, by the places of its words. A summary needs no more than this."""

    def __init__(self, text: str, terms: tuple[TumorTerm, ...]) -> None:
        if not isinstance(text, str):
            raise InputError(f"A report's text must be a string, not {type(text).__name__}.")
        self.layout = layout = Layout(text, lexicon(terms))
        self.mentions, places = find_mentions(layout), Places(layout)
        code_mentions(self.mentions, layout, places)
        self.amended = apply_addenda(self.mentions, layout)
        tumors = group_terms(self.mentions, layout, places)
        for tumor in tumors:
            tumor.verdict = judge_tumor(tumor, layout)
        self.verdict = judge_report(tumors, self.mentions, layout)
        self.tumors = [tumor for tumor in tumors if tumor.lead.is_cancer or tumor.verdict.reportable != "no"]
        self.tumors.sort(key=lambda tumor: ("yes", "unsure", "no").index(tumor.verdict.reportable))


def read_diagnosis(text: str, *, terms: Terms = None) -> Diagnosis:
    """Read what a pathology report states, as a registrar would. It needs no study and no model.

    ``terms`` is a registry's own CSV file of further tumor terms, with the columns ``term`` and ``code``.
    """
    reading = Reading(text, _own_terms(terms))
    layout, words = reading.layout, reading.layout.words
    findings = {mention.first: _finding(mention, layout) for mention in reading.mentions}
    return Diagnosis(
        *reading.verdict,
        findings=tuple(findings.values()),
        tumors=tuple(_tumor(tumor, findings) for tumor in reading.tumors),
        sections=tuple(Section(part.kind, *words.offsets(part.first, part.end)) for part in layout.sections),
        specimens=tuple(
            Specimen(words.written(part.first, part.body), *words.offsets(part.first, part.end))
            for part in layout.specimens
        ),
        amended=reading.amended,
    )


def _own_terms(terms: Terms) -> tuple[TumorTerm, ...]:
    if terms is None or isinstance(terms, tuple):
        return terms or ()
    # The file readers bring pandas with them, which most callers never need.
    from dac_core.diagnosis.term_file import read_terms

    return read_terms(terms)


def _tumor(tumor: TermGroup, findings: dict[int, Finding]) -> StatedTumor:
    return StatedTumor(
        name=tumor.lead.name,
        subsite=tumor.subsite,
        histology=tumor.histology,
        behavior=tumor.behavior,
        laterality=tumor.laterality,
        reportable=tumor.verdict.reportable,
        metastatic=tumor.metastatic,
        findings=tuple(findings[mention.first] for mention in tumor.mentions),
        other_sites=tuple(tumor.other_sites),
        other_histologies=tuple(tumor.other_histologies),
    )


def _finding(mention: Mention, layout: Layout) -> Finding:
    words, cue = layout.words, mention.cue
    return Finding(
        term=words.written(mention.first, mention.end),
        start=words.starts[mention.first],
        end=words.ends[mention.end - 1],
        name=mention.name,
        histology=mention.histology,
        behavior=mention.behavior,
        subsite=mention.subsite,
        side=_SIDE_NAMES[mention.side],
        status=mention.status,
        counts=mention.is_current,
        cue=words.offsets(cue.first, cue.end) if cue else None,
        section=mention.section,
        specimen=mention.specimen,
        mended=_mended(mention, layout),
    )


def _mended(mention: Mention, layout: Layout) -> str:
    words, spellings = layout.words, layout.lexicon.spellings
    pairs = [(words.written(at, at + 1).lower(), words.spelled[at]) for at in range(mention.first, mention.end)]
    slips = {written for written, word in pairs if word in spellings and written.isalnum() and plain(written) != word}
    return " ".join(spellings[word] if written in slips else written for written, word in pairs) if slips else ""
