"""Reading a diagnosis, from the text to its findings, its tumors and whether it is reportable."""

from collections.abc import Iterable
from os import PathLike

from dac_core.diagnosis.addenda import apply_addenda
from dac_core.diagnosis.coding import code_mentions
from dac_core.diagnosis.layout import Layout
from dac_core.diagnosis.lexicon import lexicon
from dac_core.diagnosis.mentions import Mention, find_mentions
from dac_core.diagnosis.places import Places
from dac_core.diagnosis.reportability import judge_report, judge_tumor
from dac_core.diagnosis.results import Diagnosis, Finding, Section, Specimen, StatedTumor, Summary
from dac_core.diagnosis.spelling import plain
from dac_core.diagnosis.terms import TumorTerm
from dac_core.diagnosis.tumors import TermGroup, group_terms
from dac_core.diagnosis.vocabulary import WORDS
from dac_core.diagnosis.words import count_words
from dac_core.errors import InputError

Terms = str | PathLike[str] | tuple[TumorTerm, ...] | None

_LANGUAGE_SAMPLE = 1000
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


def summary_rows(texts: Iterable[str], terms: tuple[TumorTerm, ...]) -> list[Summary]:
    """Apart from the table that they go into, so that a worker process needn't import pandas."""
    return [_summary(Reading(text, terms)) for text in texts]


def _summary(reading: Reading) -> Summary:
    main = next(iter(reading.tumors), None)
    cancers = {mention.status for mention in reading.mentions if mention.is_cancer}
    sample = set(reading.layout.words.text[:_LANGUAGE_SAMPLE].lower().split())
    return Summary(
        *reading.verdict,
        stated_term=main.lead.name if main else "",
        stated_site=main.subsite[:3] if main else "",
        stated_subsite=main.subsite if main else "",
        stated_histology=main.histology if main else "",
        stated_behavior=main.behavior if main else "",
        stated_laterality=main.laterality if main else "",
        stated_sites=" ".join([main.subsite[:3], *main.other_sites]).strip() if main else "",
        stated_histologies=" ".join([main.histology, *main.other_histologies]) if main else "",
        other_tumors="; ".join(_described(tumor) for tumor in reading.tumors[1:] if tumor.verdict.reportable == "yes"),
        only_metastasis=bool(main and main.metastatic),
        only_history="history" in cancers and cancers <= {"history", "negated"} and not main,
        amended=reading.amended,
        addendum_word=_addendum_word(reading),
        english=len(sample & WORDS["english"]) >= len(sample & WORDS["foreign"]),
    )


def _described(tumor: TermGroup) -> str:
    side = {"1": "right", "2": "left"}.get(tumor.laterality, "")
    codes = ", ".join(filter(None, (f"{tumor.histology}/{tumor.behavior}", tumor.subsite, side)))
    return f"{tumor.lead.name} ({codes})"


def _addendum_word(reading: Reading) -> int:
    words = reading.layout.words
    starts = [words.starts[section.first] + 1 for section in reading.layout.sections if section.kind == "addendum"]
    ends = [words.ends[mention.end - 1] for mention in reading.mentions if mention.section == "addendum"]
    return count_words(words.text[: max(starts + ends)]) if starts else 0
