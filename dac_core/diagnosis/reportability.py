"""Whether a registry must report what a text states, by SEER's rules. Doubt is ``unsure``, never ``no``."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from dac_core.diagnosis.assertion import assertion
from dac_core.diagnosis.families import covers
from dac_core.diagnosis.layout import CONCLUDING, Layout
from dac_core.diagnosis.lexicon import Mark
from dac_core.diagnosis.mentions import Mention
from dac_core.diagnosis.results import Reportable
from dac_core.diagnosis.terms import codes_in
from dac_core.diagnosis.tumors import Group

_CENTRAL_NERVOUS_SYSTEM = ("C70", "C71", "C72", "C75.1", "C75.2", "C75.3")
_COMMON_SKIN_CANCERS = frozenset(codes_in("8050-8084 8090-8110"))
_UNSPECIFIC_SKIN_CANCERS = frozenset(codes_in("8000-8005 8010-8046"))
# Tumors of uncertain behavior that are reportable in some years, or that often prove to be cancers.
_DOUBTFUL = frozenset(
    codes_in("8000 8140 8335 8348 8349 8370 8590 8631 8815 8850 8897 8935 9020 9080 9222 9740 9741 9970 9971")
)
_CYTOLOGY = frozenset(
    {
        "cytology",
        "cytologic",
        "fna",
        "fnac",
        "aspiration",
        "smear",
        "brushing",
        "washing",
        "fluid",
        "urine",
        "lavage",
        "bethesda",
    }
)
_BENIGN_ENDING = re.compile(r".{3,}(itis|osis|iasis|pathy|ectasia|cele)")
_NOT_A_FINDING = frozenset(
    {"diagnosis", "prognosis", "mitosis", "necrosis", "anastomosis", "apoptosis", "lymphadenopathy"}
)
_OBSERVING = CONCLUDING | {"comment", "microscopic", "frozen"}


class Verdict(NamedTuple):
    reportable: Reportable
    why: str


def judge_tumor(group: Group, layout: Layout) -> Verdict:
    name, site, histology = _quoted(group.lead, layout), group.subsite, group.histology
    if group.behavior in "01":
        if site.startswith(_CENTRAL_NERVOUS_SYSTEM):
            return Verdict("yes", f"The report states {name} in the brain or near it, where benign tumors count too.")
        if group.behavior == "1" and histology in _DOUBTFUL:
            return Verdict("unsure", f"The report states {name}, which may or may not be reportable.")
        if histology == "9560" and not site:
            return Verdict("unsure", f"The report states {name}, which is reportable only in the skull or spine.")
        return Verdict("no", f"The report states {name}, which is not a cancer.")
    if not group.is_metastatic and (exempt := _exemption(group, name)):
        return exempt
    if all(mention.status == "hedged" for mention in group.mentions) and _is_mere_suspicion(group.lead, layout):
        return Verdict("unsure", f"The report only suspects {name}, which SEER doesn't count without a firmer word.")
    return Verdict("yes", f"The report states {name}.")


def _exemption(group: Group, name: str) -> Verdict | None:
    site, histology = group.subsite[:3], group.histology
    sites = {site, *group.other_sites}
    if site == "C44" and histology in _COMMON_SKIN_CANCERS | _UNSPECIFIC_SKIN_CANCERS:
        is_basal = histology >= "8090" and sites.isdisjoint({"C51", "C52", "C60", "C63"})
        if not is_basal and (
            len(sites) > 1 or histology in _UNSPECIFIC_SKIN_CANCERS or any(mention.spread for mention in group.mentions)
        ):
            return Verdict("unsure", f"The report states {name}, which is not reportable if it arose in the skin.")
        return Verdict("no", f"The report states {name} of the skin, which is not reportable.")
    if group.lead.name == "keratoacanthoma":
        return Verdict("no", f"The report states {name}, which is not reportable.")
    if group.behavior != "2":
        return None
    if site == "C53" and sites.isdisjoint({"C51", "C52", "C21"}):
        return Verdict("no", f"The report states {name} of the cervix, where in situ tumors are not reportable.")
    if histology == "8148" and site in ("C61", "C18", "C19", "C20"):
        return Verdict("no", f"The report states {name}, which is not reportable in the prostate, colon or rectum.")
    if (histology in ("8148", "8144") and "intraepithelial" not in group.lead.name) or (
        histology == "8077" and site not in ("C51", "C52", "C21")
    ):
        return Verdict("unsure", f"The report states {name}, which is reportable only at some sites and in some years.")
    return None


def _is_mere_suspicion(mention: Mention, layout: Layout) -> bool:
    """SEER takes "suspicious for" as a diagnosis, but not from cytology; and "atypical" shows that none was made."""
    spelled = layout.words.spelled
    if not mention.cue or not spelled[mention.cue.first].startswith(("suspic", "suspect")):
        return False
    return "atypical" in spelled or "asap" in spelled or not _CYTOLOGY.isdisjoint(spelled)


def judge_report(groups: list[Group], verdicts: list[Verdict], mentions: list[Mention], layout: Layout) -> Verdict:
    for group, verdict in zip(groups, verdicts, strict=True):
        if verdict.reportable == "yes":
            if any(mention.section in CONCLUDING for mention in group.mentions) or not _benign_statement(
                mentions, layout, CONCLUDING
            ):
                return verdict
            return Verdict("unsure", f"The report names {_quoted(group.lead, layout)}, but not in its diagnosis.")
    doubts = (verdict.why for verdict in verdicts if verdict.reportable == "unsure")
    if doubt := next(doubts, "") or next(_doubts(groups, mentions, layout), ""):
        return Verdict("unsure", doubt)
    if verdicts:
        return verdicts[0]
    if statement := _benign_statement(mentions, layout, _OBSERVING):
        return Verdict("no", f"The report states no cancer: it says {statement}.")
    return Verdict("unsure", "No diagnosis, benign or malignant, was recognized in the report.")


def _doubts(groups: list[Group], mentions: list[Mention], layout: Layout) -> Iterator[str]:
    """Reasons not to set aside a report that states no reportable tumor."""
    grouped = {id(mention) for group in groups for mention in group.mentions}
    last_denied = {mention.histology: mention.first for mention in mentions if mention.status == "negated"}
    concludes = any(section.kind == "diagnosis" for section in layout.sections) or layout.specimens
    for mention in mentions:
        name = _quoted(mention, layout)
        if not mention.is_cancer or (id(mention) in grouped and _is_exempt_too(mention, groups)):
            continue
        if mention.status == "replaced":
            yield f"An addendum takes back the diagnosis of {name}."
        elif mention.status == "hedged" and last_denied.get(mention.histology, -1) < mention.first:
            yield f"The report leaves {name} open."
        elif mention.is_current:
            yield f"The report also names {name}."
        elif mention.status == "history" and not concludes and not _benign_statement(mentions, layout, CONCLUDING):
            yield f"The report has {name} in its history, and no diagnosis was recognized."
    yield from (
        f"The report says {_quoted(sign, layout)}, which may mean a cancer."
        for sign in _signs(groups, mentions, layout)
    )


def _is_exempt_too(mention: Mention, groups: list[Group]) -> bool:
    """Whether a term is one more name for a tumor that isn't reportable, and not another cancer beside it."""
    group = next(group for group in groups if any(member is mention for member in group.mentions))
    if group.subsite[:3] == "C44":
        return mention.histology in _COMMON_SKIN_CANCERS or covers(mention.histology, group.histology)
    return mention.behavior == "2" and mention.subsite[:3] in (group.subsite[:3], "")


def _signs(groups: list[Group], mentions: list[Mention], layout: Layout) -> Iterator[Mark]:
    """Words that no tumor term accounts for, and that a benign report wouldn't affirm."""
    spelled = layout.words.spelled
    taken = {at for mention in mentions for at in range(mention.phrase_first, mention.phrase_end)}
    has_tumor = bool(groups)
    has_skin_cancer = any(group.behavior == "3" for group in groups)
    vague = [
        Mark(at, at + 1, "tumor", None)
        for at, word in enumerate(spelled)
        if word in ("tumor", "neoplasm")
        and not has_tumor
        and not ((mark := layout.mark_over(at)) and mark.end - mark.first > 1)
    ]
    for sign in [*layout.marks, *vague]:
        if sign.kind not in ("doubt", "staging", "pending", "tumor") or sign.first in taken or sign.end - 1 in taken:
            continue
        section = layout.section_of(sign.first).kind
        if section not in _OBSERVING or (
            has_skin_cancer and (sign.kind == "staging" or spelled[sign.first].startswith("inva"))
        ):
            continue
        if has_tumor and spelled[sign.first] == "neoplastic":
            continue
        specimen = layout.specimen_of(sign.first)
        if specimen is not None and sign.first < layout.specimens[specimen].body:
            continue
        if "benign" in spelled[max(sign.first - 3, 0) : sign.first]:
            continue
        if assertion(layout, sign.first, sign.end).status in ("affirmed", "hedged"):
            yield sign


def _benign_statement(mentions: list[Mention], layout: Layout, sections: frozenset[str]) -> str:
    """The first words in these sections that deny a cancer or name something harmless; "" if there are none."""
    spelled = layout.words.spelled
    for mention in mentions:
        if mention.section in sections and mention.status == "negated":
            cue = mention.cue or mention
            return _quoted(Mark(min(cue.first, mention.first), max(cue.end, mention.end), "", None), layout)
        if mention.section in sections and mention.is_current and not mention.is_cancer:
            return _quoted(mention, layout)
    for section in layout.sections:
        if section.kind not in sections:
            continue
        for mark in layout.marks_in(section.body, section.end):
            if mark.kind == "benign":
                return _quoted(mark, layout)
        for at in range(section.body, section.end):
            if _BENIGN_ENDING.fullmatch(spelled[at]) and spelled[at] not in _NOT_A_FINDING:
                return _quoted(Mark(at, at + 1, "", None), layout)
            if (
                spelled[at] in ("tumor", "neoplasm", "atypia")
                and (said := assertion(layout, at, at + 1)).status == "negated"
            ):
                return _quoted(Mark(min(at, said.cue.first if said.cue else at), at + 1, "", None), layout)
    return ""


def _quoted(phrase: Mention | Mark, layout: Layout) -> str:
    return f'"{" ".join(layout.words.written(phrase.first, phrase.end).split())}"'
