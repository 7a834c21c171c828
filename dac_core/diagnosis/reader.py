"""Reading a diagnosis, from the text to its findings, its tumors and whether it is reportable."""

from os import PathLike

from dac_core.diagnosis.addenda import apply_addenda
from dac_core.diagnosis.coding import code_mentions
from dac_core.diagnosis.layout import Layout
from dac_core.diagnosis.lexicon import lexicon
from dac_core.diagnosis.mentions import Mention, find_mentions
from dac_core.diagnosis.places import Places
from dac_core.diagnosis.reportability import judge_report, judge_tumor
from dac_core.diagnosis.results import Diagnosis, Finding, Reportable, Section, Specimen, StatedTumor
from dac_core.diagnosis.spelling import plain
from dac_core.diagnosis.terms import TumorTerm
from dac_core.diagnosis.tumors import TermGroup, group_terms
from dac_core.errors import InputError

Terms = str | PathLike[str] | tuple[TumorTerm, ...] | None

_SIDE_NAMES = {"1": "right", "2": "left", "4": "bilateral", "": ""}


def read_diagnosis(text: str, *, terms: Terms = None) -> Diagnosis:
    """Read what a pathology report states, as a registrar would. It needs no study and no model.

    ``terms`` is a registry's own CSV file of further tumor terms, with the columns ``term`` and ``code``.
    """
    if not isinstance(text, str):
        raise InputError(f"A report's text must be a string, not {type(text).__name__}.")
    layout = Layout(text, lexicon(_own_terms(terms)))
    places = Places(layout)
    mentions = find_mentions(layout)
    code_mentions(mentions, layout, places)
    amended = apply_addenda(mentions, layout)
    stated = group_terms(mentions, layout, places)
    verdicts = [judge_tumor(tumor, layout) for tumor in stated]
    findings = {mention.first: _finding(mention, layout) for mention in mentions}
    tumors = [
        _tumor(tumor, verdict.reportable, findings)
        for tumor, verdict in zip(stated, verdicts, strict=True)
        if tumor.lead.is_cancer or verdict.reportable != "no"
    ]
    words = layout.words
    return Diagnosis(
        *judge_report(stated, verdicts, mentions, layout),
        findings=tuple(findings.values()),
        tumors=tuple(sorted(tumors, key=lambda tumor: ("yes", "unsure", "no").index(tumor.reportable))),
        sections=tuple(
            Section(part.kind, words.starts[part.first], words.ends[part.end - 1]) for part in layout.sections
        ),
        specimens=tuple(
            Specimen(words.written(part.first, part.body), words.starts[part.first], words.ends[part.end - 1])
            for part in layout.specimens
        ),
        amended=amended,
    )


def _own_terms(terms: Terms) -> tuple[TumorTerm, ...]:
    if terms is None or isinstance(terms, tuple):
        return terms or ()
    # The file readers bring pandas with them, which most callers never need.
    from dac_core.diagnosis.term_file import read_terms

    return read_terms(terms)


def _tumor(tumor: TermGroup, reportable: Reportable, findings: dict[int, Finding]) -> StatedTumor:
    return StatedTumor(
        name=tumor.lead.name,
        subsite=tumor.subsite,
        histology=tumor.histology,
        behavior=tumor.behavior,
        laterality=tumor.laterality,
        reportable=reportable,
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
        cue=(words.starts[cue.first], words.ends[cue.end - 1]) if cue else None,
        section=mention.section,
        specimen=mention.specimen,
        mended=_mended(mention, layout),
    )


def _mended(mention: Mention, layout: Layout) -> str:
    words, spellings = layout.words, layout.lexicon.spellings
    if words.written(mention.first, mention.end).lower().split() == words.spelled[mention.first : mention.end]:
        return ""
    pairs = [(words.written(at, at + 1).lower(), words.spelled[at]) for at in range(mention.first, mention.end)]
    slips = {written for written, word in pairs if word in spellings and written.isalnum() and plain(written) != word}
    return " ".join(spellings[word] if written in slips else written for written, word in pairs) if slips else ""
