"""Whether a registry must report what a text states, by SEER's rules. Doubt is ``unsure``, never ``no``."""

import re
from collections.abc import Iterator
from itertools import islice
from typing import NamedTuple

from dac_core.diagnosis.assertion import is_in_prose
from dac_core.diagnosis.benign import (
    OBSERVING,
    benign_statement,
    has_another_script,
    names_the_neuraxis,
    parts_without_finding,
    words_left_over,
)
from dac_core.diagnosis.families import covers
from dac_core.diagnosis.layout import CONCLUDING, OTHER_HEADING, Layout, Span
from dac_core.diagnosis.lexicon import PLACES, Mark
from dac_core.diagnosis.mentions import Mention
from dac_core.diagnosis.results import Reportable
from dac_core.diagnosis.terms import codes_in
from dac_core.diagnosis.tumors import TermGroup
from dac_core.diagnosis.vocabulary import WORD_CLASSES

_CENTRAL_NERVOUS_SYSTEM = ("C70", "C71", "C72", "C75.1", "C75.2", "C75.3")
_ANOGENITAL = frozenset({"C21", "C51", "C52", "C60", "C63"})
_UNDER_THE_SKIN = frozenset({"C00", "C21", "C30", "C50"})
_SQUAMOUS, _BASAL = frozenset(codes_in("8050-8084")), frozenset(codes_in("8090-8110"))
# Tumors of uncertain behavior that neither ICD-O-3 nor ICD-O-3.2 makes reportable. Any other may have changed.
_SURELY_BORDERLINE = frozenset(codes_in("8040 8121 8130 8442 8472 8474 8821-8822 8824 9200 9210 9749 9765"))
_NOW_MALIGNANT = frozenset(codes_in("8150-8158 8580-8585 8680-8700 8936"))
_TUMORS_OF_THE_BRAIN = frozenset(codes_in("8271-8272 8726 8728 9161 9350-9362 9380-9489 9492-9539 9582"))
# A mature teratoma and a mucinous adenoma are surely benign only here.
_BENIGN_ONLY_IN = {"9080": ("C56",), "8470": ("C22", "C25", "C56"), "8480": ("C56",)}
_BESIDE_THE_SPINE = ("C41", "C47", "C49", "C53", "C76")  # "Cervical" reads as the cervix.
# These may mean a high-grade lesion, or be an old name of a cancer.
_AMBIGUOUS = ("intraepithelial neoplasia", "squamous intraepithelial lesion", "leiomyoblastoma")
# With a basal cell carcinoma, these say "skin" too.
_IMPLYING_SKIN = frozenset({"punch", "eyelid", "canthus"})
_SPINAL_LEVEL = re.compile(r"c[1-7]|t([1-9]|1[0-2])|l[1-5]|s[1-5]|lumbar|thoracic|cervical")
_LONGEST_HISTORY, _OPENING, _MOST_WORDS = 60, 12, 3000


class Verdict(NamedTuple):
    reportable: Reportable
    why: str


def judge_tumor(tumor: TermGroup, layout: Layout) -> Verdict:
    if tumor.behavior in "01":
        reportable, remark = _judge_benign(tumor.lead, tumor.subsite, tumor.other_sites, layout)
    elif tumor.histology in ("8340", "8343") and _is_now_called_niftp(tumor, layout):
        reportable, remark = "unsure", ", which is no longer counted as a cancer if it doesn't invade"
    elif exemption := None if tumor.metastatic else _skin_exemption(tumor, layout) or _in_situ_exemption(tumor):
        reportable, remark = exemption
    elif all(mention.status == "hedged" for mention in tumor.mentions) and _is_mere_suspicion(tumor.lead, layout):
        reportable, remark = "unsure", ", but only as a suspicion"
    else:
        reportable, remark = "yes", ""
    return Verdict(reportable, f"The report states {_quoted(tumor.lead, layout)}{remark}.")


def _judge_benign(term: Mention, subsite: str, other_sites: list[str], layout: Layout) -> Verdict:
    if subsite.startswith(_CENTRAL_NERVOUS_SYSTEM):
        return Verdict("yes", " of the brain or near it, where benign tumors are reportable too")
    is_borderline = term.behavior == "1" and term.histology not in _SURELY_BORDERLINE
    is_ambiguous = term.name in _AMBIGUOUS and subsite[:3] != "C53"
    is_elsewhere = not subsite.startswith(_BENIGN_ONLY_IN.get(term.histology, ""))
    if is_borderline or is_ambiguous or is_elsewhere or term.histology in _NOW_MALIGNANT:
        return Verdict("unsure", ", which may or may not be reportable")
    if (
        term.histology in _TUMORS_OF_THE_BRAIN
        or any(site.startswith(_CENTRAL_NERVOUS_SYSTEM) for site in other_sites)
        or _is_near_the_brain_or_spine(term, layout)
    ):
        return Verdict("unsure", ", which is reportable only within the skull or the spine")
    return Verdict("no", ", which is not a cancer")


def _is_near_the_brain_or_spine(term: Mention, layout: Layout) -> bool:
    """Or perhaps so: a tumor of a nerve, or at a level such as "L4", with no other organ named."""
    spelled, (first, end) = layout.words.spelled, _words_on_specimen(term, layout)
    places = [str(mark.value) for mark in layout.marks_in(first, end) if mark.kind in PLACES]
    parts = (mark.value for mark in layout.marks_in(first, end) if mark.kind == "part")
    if not places and any(subsite.startswith("C71") for subsites in parts for subsite in subsites):
        return True  # "Left frontal:"
    has_level = any(map(_SPINAL_LEVEL.fullmatch, spelled[first : term.first])) and term.histology > "8110"
    if has_level and all(place.startswith(_BESIDE_THE_SPINE) for place in places):
        return True
    is_of_a_nerve = "9540" <= term.histology <= "9571" and all(place.startswith(("C41", "C47")) for place in places)
    return is_of_a_nerve or names_the_neuraxis(layout)


def _is_now_called_niftp(tumor: TermGroup, layout: Layout) -> bool:
    """The noninvasive encapsulated follicular variant of papillary carcinoma has been renamed, and recoded."""
    named = [mention for mention in tumor.mentions if mention.is_specific and mention.section in CONCLUDING]
    return bool(named) and all(
        mention.behavior == "2" or "niftp" in layout.words.spelled[slice(*layout.clause(mention.first, 20))]
        for mention in named
    )


def _skin_exemption(tumor: TermGroup, layout: Layout) -> Verdict | None:
    if tumor.lead.name == "keratoacanthoma" and tumor.subsite[:3] not in _ANOGENITAL:
        return Verdict("no", ", which is not reportable")
    is_in_skin = any(subsite[:3] == "C44" for subsite in tumor.lead.places) and tumor.subsite[:3] in _UNDER_THE_SKIN
    if not (tumor.subsite[:3] == "C44" or (is_in_skin and tumor.lead.is_specific)) or tumor.histology > "8110":
        return None
    if tumor.histology in _BASAL:
        is_sure = _ANOGENITAL.isdisjoint(tumor.other_sites)
    else:
        is_sure = tumor.histology in _SQUAMOUS and not tumor.other_sites and not is_in_skin
    if is_sure and _is_skin_stated(tumor.lead, layout) and not any(mention.spread for mention in tumor.mentions):
        return Verdict("no", " of the skin, which is not reportable")
    return Verdict("unsure", ", which is not reportable if it arose in the skin")


def _is_skin_stated(term: Mention, layout: Layout) -> bool:
    """A cheek or an ear has a lining as well as a skin, so the specimen's own words must say which."""
    first, end = _words_on_specimen(term, layout)
    words = set(layout.words.spelled[first:end])
    organs = {mark.value[:3] for mark in layout.marks_in(first, end) if mark.kind == "name"} - {"C44", "C49", "C77"}
    says_skin = bool(words & WORD_CLASSES["skin"] or (term.histology in _BASAL and words & _IMPLYING_SKIN))
    may_be_lining = term.histology not in _BASAL and bool(organs or words & WORD_CLASSES["not skin"])
    return says_skin and not may_be_lining and WORD_CLASSES["anogenital"].isdisjoint(words)


def _words_on_specimen(term: Mention, layout: Layout) -> tuple[int, int]:
    """The term's own part of the report; or all of it, if it has no other parts or the term is in a comment."""
    part = layout.part_of(term.first)
    return (part.first, part.end) if part and len(layout.parts) > 1 else (0, layout.size)


def _in_situ_exemption(tumor: TermGroup) -> Verdict | None:
    if tumor.behavior != "2":
        return None
    site, histology = tumor.subsite[:3], tumor.histology
    if site == "C53" and _ANOGENITAL.isdisjoint(tumor.other_sites):
        return Verdict("no", " of the cervix, where in situ tumors are not reportable")
    if histology == "8148" and site in ("C18", "C19", "C20", "C61"):
        return Verdict("no", ", which is not reportable in the colon, rectum or prostate")
    is_dysplasia = histology in ("8144", "8148") and not (site and "intraepithelial" in tumor.lead.name)
    if is_dysplasia or (histology == "8077" and site not in _ANOGENITAL):
        return Verdict("unsure", ", which is reportable only at some sites and in some years")
    return None


def _is_mere_suspicion(mention: Mention, layout: Layout) -> bool:
    """SEER takes "suspicious for" as a diagnosis, but not from cytology; and "atypical" shows that none was made."""
    spelled = layout.words.spelled
    suspects = mention.cue is not None and spelled[mention.cue.first].startswith(("suspic", "suspect"))
    return suspects and not WORD_CLASSES["cytology"].union({"atypical", "asap"}).isdisjoint(spelled)


def judge_report(tumors: list[TermGroup], verdicts: list[Verdict], mentions: list[Mention], layout: Layout) -> Verdict:
    stated = [(tumor, verdict) for tumor, verdict in zip(tumors, verdicts, strict=True) if verdict.reportable == "yes"]
    for tumor, verdict in stated:
        if any(_is_diagnosed(mention, layout) for mention in tumor.mentions):
            return verdict
    if stated:
        tumor, verdict = stated[0]
        names = f"The report names {_quoted(tumor.lead, layout)}"
        if all(is_in_prose(mention, layout) for mention in tumor.mentions):
            return Verdict("unsure", f"{names}, but perhaps only in a remark.")
        if _reads_as_benign(mentions, layout):
            return Verdict("unsure", f"{names}, but its diagnosis reads as benign.")
        return verdict
    if unsure := [verdict for verdict in verdicts if verdict.reportable == "unsure"]:
        return unsure[0]
    return _judge_without_cancer(tumors, verdicts, mentions, layout)


def _judge_without_cancer(
    tumors: list[TermGroup], verdicts: list[Verdict], mentions: list[Mention], layout: Layout
) -> Verdict:
    if layout.size > _MOST_WORDS:
        return Verdict("unsure", f"No cancer was recognized, but no report over {_MOST_WORDS:,} words is set aside.")
    if doubt := next(_doubts_about_terms(tumors, mentions, layout), ""):
        return Verdict("unsure", doubt)
    if verdicts:
        verdict = verdicts[0]
    elif statement := _first_benign_statement(mentions, layout):
        verdict = Verdict("no", f"The report states no cancer: it says {_quoted(statement, layout)}.")
    else:
        return Verdict("unsure", "No diagnosis, benign or malignant, was recognized in the report.")
    if left_over := [_quoted(mark, layout) for mark in islice(words_left_over(mentions, layout), 20)]:
        some = ", ".join(list(dict.fromkeys(left_over))[:3])
        return Verdict("unsure", f"No cancer was recognized, but the reader can't tell that this is harmless: {some}.")
    if has_another_script(layout.words.text):
        return Verdict("unsure", "Part of the report is in a script that the reader can't read.")
    if part := next(parts_without_finding(mentions, layout), None):
        return Verdict("unsure", f"No diagnosis, benign or malignant, was recognized in {_quoted(part, layout)}.")
    return verdict


def _is_diagnosed(mention: Mention, layout: Layout) -> bool:
    """In the diagnosis itself; and with more than a stray "malignancy", which benign reports are full of."""
    spelled = layout.words.spelled
    before = spelled[max(mention.first - 3, 0) : mention.first]
    is_firm = mention.histology > "8005" or mention.likely or "positive" in before
    if not is_firm or mention.section not in CONCLUDING or is_in_prose(mention, layout):
        return False
    # In a full sentence, the verb must say that the tumor is there.
    sentence = spelled[layout.sentence_start(mention.first, 20) : mention.phrase_first]
    is_concluded = (
        mention.likely or not WORD_CLASSES["concluding verb"].isdisjoint(sentence[-5:]) or "there" in sentence
    )
    return is_concluded or WORD_CLASSES["verb"].isdisjoint(sentence[:-1])


def _reads_as_benign(mentions: list[Mention], layout: Layout) -> bool:
    """Whether a specimen's diagnosis, or the report's, opens with a benign finding."""
    spans = [part for part in layout.parts if part.kind != OTHER_HEADING]
    spans += [section for section in layout.sections if section.kind in CONCLUDING]
    return any(benign_statement(mentions, layout, span.body, min(span.end, span.body + _OPENING)) for span in spans)


def _first_benign_statement(mentions: list[Mention], layout: Layout) -> Mark | None:
    spans = [*layout.parts, *(section for section in layout.sections if section.kind in OBSERVING)]
    return next(filter(None, (benign_statement(mentions, layout, span.body, span.end) for span in spans)), None)


def _doubts_about_terms(tumors: list[TermGroup], mentions: list[Mention], layout: Layout) -> Iterator[str]:
    """Reasons not to set aside a report that states no reportable tumor. Each term answers for itself."""
    tumor_of = {mention: tumor for tumor in tumors for mention in tumor.mentions}
    last_denied = {mention.histology: mention.first for mention in mentions if mention.status == "negated"}
    with_cancer = {layout.part_of(mention.first) for mention in tumor_of if mention.is_cancer}
    for mention in mentions:
        quoted = _quoted(mention, layout)
        if not mention.is_cancer:
            verdict = _judge_benign(mention, mention.subsite, [], layout)
            if mention.is_current and verdict.reportable != "no":
                yield f"The report states {quoted}{verdict.why}."
        elif mention.status == "replaced":
            yield f"An addendum takes back the diagnosis of {quoted}."
        elif mention.is_current:
            if mention not in tumor_of or not _is_exempt_too(mention, tumor_of[mention], layout):
                yield f"The report also names {quoted}."
        elif mention.status == "hedged" and last_denied.get(mention.histology, -1) < mention.first:
            yield f"The report leaves {quoted} open."
        elif mention.status == "history" and _may_be_current(mention, layout):
            yield f"The report seems to name {quoted} only as history."
        elif mention.status == "negated" and _is_denied_only_there(mention, layout, with_cancer):
            yield f"The report denies {quoted} only in one place, as if it were present in another."


def _is_exempt_too(mention: Mention, tumor: TermGroup, layout: Layout) -> bool:
    """Whether a term is one more name for a tumor that isn't reportable, and not another cancer beside it."""
    site = tumor.subsite[:3]
    if mention.subsite[:3] not in (site, ""):
        return False
    if mention.name == "keratoacanthoma":
        return True
    if site == "C44":
        is_alike = mention.histology in _SQUAMOUS | _BASAL or covers(mention.histology, tumor.histology)
        return is_alike and _is_skin_stated(mention, layout)
    marks = layout.marks_in(*_words_on_specimen(mention, layout))
    is_placed = any(mark.kind in PLACES and str(mark.value).startswith(site) for mark in marks)
    return mention.behavior == "2" and (is_placed or mention.name.startswith(("CIN", "PIN", "HGPIN", "high grade PIN")))


def _may_be_current(mention: Mention, layout: Layout) -> bool:
    """A "known" cancer may be in this specimen, and a history may have swallowed the diagnosis after it."""
    spelled, section = layout.words.spelled, layout.section_of(mention.first)
    if mention.section == "history":
        is_closed = any(part.kind == "diagnosis" and part.first > section.first for part in layout.sections)
        is_closed |= bool(layout.parts) and layout.parts[0].first > section.first
        is_late = layout.clause(mention.first, _LONGEST_HISTORY)[0] > section.body
        return not mention.cue and (mention.first - section.body > _LONGEST_HISTORY or (is_late and not is_closed))
    first, end = layout.clause(mention.first, 8)
    opens_report = mention.cue is not None and mention.cue.first == 0 and spelled[0] != "known"
    return mention.section in CONCLUDING and not opens_report and WORD_CLASSES["past"].isdisjoint(spelled[first:end])


def _is_denied_only_there(mention: Mention, layout: Layout, with_cancer: set[Span | None]) -> bool:
    """So in "margins free of carcinoma", "nipple not involved by carcinoma" and "no other carcinoma"."""
    spelled = layout.words.spelled
    first, end = layout.clause(mention.first, 12)
    end = mention.cue.end if mention.cue and mention.cue.kind != "denial" and mention.cue.first >= mention.end else end
    part = layout.part_of(mention.first)
    first = max(first, part.body) if part and part.body <= mention.first else first
    if part in with_cancer or (with_cancer and not part):
        return False  # It speaks of a cancer that isn't reportable.
    if mention.histology <= "8005" or "residual" in mention.phrase or mention.behavior != "3":
        return False
    subject = first, min(mention.cue.first if mention.cue else first, mention.phrase_first)
    organs = (mark for mark in layout.marks_in(*subject) if mark.kind == "name" or spelled[mark.end - 1] == "vein")
    # Nodes and marrow are examined for a cancer that is on record already.
    is_of_an_organ = any(not str(organ.value).startswith(("C77", "C42")) for organ in organs)
    if is_of_an_organ and not benign_statement([], layout, *subject):
        return True
    return not WORD_CLASSES["presupposing"].isdisjoint(spelled[first:end])


def _quoted(phrase: Mention | Mark | Span, layout: Layout) -> str:
    return f'"{" ".join(layout.words.written(phrase.first, phrase.end).split())[:200]}"'
