"""Whether a registry must report what a text states, by SEER's rules. Doubt is ``unsure``, never ``no``."""

from collections.abc import Iterator
from typing import NamedTuple

from dac_core.diagnosis.families import covers
from dac_core.diagnosis.layout import CONCLUDING, Layout
from dac_core.diagnosis.lexicon import WORD_CLASSES, Mark
from dac_core.diagnosis.mentions import Mention
from dac_core.diagnosis.results import Reportable
from dac_core.diagnosis.signs import OBSERVING, benign_statement, doubtful_signs
from dac_core.diagnosis.terms import codes_in
from dac_core.diagnosis.tumors import TermGroup

_CENTRAL_NERVOUS_SYSTEM = ("C70", "C71", "C72", "C75.1", "C75.2", "C75.3")
_ANOGENITAL = frozenset({"C21", "C51", "C52", "C60", "C63"})
_UNDER_THE_SKIN = frozenset({"C00", "C21", "C30", "C50"})
_SQUAMOUS, _BASAL = frozenset(codes_in("8050-8084")), frozenset(codes_in("8090-8110"))
# Tumors of uncertain behavior that are reportable in some years, or that often prove to be cancers.
_DOUBTFUL = frozenset(
    codes_in("8000 8140 8335 8348-8349 8370 8590 8631 8815 8850 8897 8935 9020 9080 9104 9222 9590-9993")
)
_LONGEST_HISTORY = 60


class Verdict(NamedTuple):
    reportable: Reportable
    why: str


def judge_tumor(tumor: TermGroup, layout: Layout) -> Verdict:
    if tumor.behavior in "01":
        reportable, remark = _judge_benign(tumor)
    elif exemption := None if tumor.metastatic else _skin_exemption(tumor) or _in_situ_exemption(tumor):
        reportable, remark = exemption
    elif all(mention.status == "hedged" for mention in tumor.mentions) and _is_mere_suspicion(tumor.lead, layout):
        reportable, remark = "unsure", ", but only as a suspicion"
    else:
        reportable, remark = "yes", ""
    return Verdict(reportable, f"The report states {_quoted(tumor.lead, layout)}{remark}.")


def _judge_benign(tumor: TermGroup) -> Verdict:
    if tumor.subsite.startswith(_CENTRAL_NERVOUS_SYSTEM):
        return Verdict("yes", " of the brain or near it, where benign tumors are reportable too")
    if tumor.behavior == "1" and tumor.histology in _DOUBTFUL:
        return Verdict("unsure", ", which may or may not be reportable")
    unplaced_schwannoma = tumor.histology == "9560" and tumor.subsite[:3] in ("", "C41")
    if unplaced_schwannoma or any(site.startswith(_CENTRAL_NERVOUS_SYSTEM) for site in tumor.other_sites):
        return Verdict("unsure", ", which is reportable only within the skull or the spine")
    return Verdict("no", ", which is not a cancer")


def _skin_exemption(tumor: TermGroup) -> Verdict | None:
    if tumor.lead.name == "keratoacanthoma":
        return Verdict("no", ", which is not reportable")
    is_in_skin = any(subsite[:3] == "C44" for subsite in tumor.lead.places) and tumor.subsite[:3] in _UNDER_THE_SKIN
    if not (tumor.subsite[:3] == "C44" or (is_in_skin and tumor.lead.is_specific)) or tumor.histology > "8110":
        return None
    if tumor.histology in _BASAL:
        is_sure = _ANOGENITAL.isdisjoint(tumor.other_sites)
    else:
        is_sure = tumor.histology in _SQUAMOUS and not tumor.other_sites and not is_in_skin
    if is_sure and not any(mention.spread for mention in tumor.mentions):
        return Verdict("no", " of the skin, which is not reportable")
    return Verdict("unsure", ", which is not reportable if it arose in the skin")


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
    for tumor, verdict in zip(tumors, verdicts, strict=True):
        if verdict.reportable == "yes":
            if _is_plainly_stated(tumor, layout) or not benign_statement(mentions, layout, CONCLUDING):
                return verdict
            return Verdict(
                "unsure", f"The report names {_quoted(tumor.lead, layout)}, but its diagnosis reads as benign."
            )
    doubts = (verdict.why for verdict in verdicts if verdict.reportable == "unsure")
    if doubt := next(doubts, "") or next(_doubts(tumors, mentions, layout), ""):
        return Verdict("unsure", doubt)
    if verdicts:
        return verdicts[0]
    if statement := benign_statement(mentions, layout, OBSERVING):
        return Verdict("no", f"The report states no cancer: it says {_quoted(statement, layout)}.")
    return Verdict("unsure", "No diagnosis, benign or malignant, was recognized in the report.")


def _is_plainly_stated(tumor: TermGroup, layout: Layout) -> bool:
    """In the diagnosis itself; and with more than a stray "malignancy", which benign reports are full of."""
    spelled = layout.words.spelled
    return any(
        mention.histology > "8005" or mention.likely or "positive" in spelled[max(mention.first - 3, 0) : mention.first]
        for mention in tumor.mentions
        if mention.section in CONCLUDING
    )


def _doubts(tumors: list[TermGroup], mentions: list[Mention], layout: Layout) -> Iterator[str]:
    """Reasons not to set aside a report that states no reportable tumor."""
    exempt = {mention for tumor in tumors for mention in tumor.mentions if _is_exempt_too(mention, tumor)}
    last_denied = {mention.histology: mention.first for mention in mentions if mention.status == "negated"}
    concludes = bool(tumors or benign_statement(mentions, layout, OBSERVING))
    for mention in mentions:
        if not mention.is_cancer or mention in exempt:
            continue
        if mention.status == "replaced":
            yield f"An addendum takes back the diagnosis of {_quoted(mention, layout)}."
        elif mention.is_current:
            yield f"The report also names {_quoted(mention, layout)}."
        elif mention.status == "hedged" and last_denied.get(mention.histology, -1) < mention.first:
            yield f"The report leaves {_quoted(mention, layout)} open."
        elif mention.status == "history" and (not concludes or _may_be_current(mention, layout)):
            yield f"The report seems to name {_quoted(mention, layout)} only as history."
    for sign in doubtful_signs(mentions, layout):
        yield f"The report says {_quoted(sign, layout)}, which leaves a cancer open."


def _is_exempt_too(mention: Mention, tumor: TermGroup) -> bool:
    """Whether a term is one more name for a tumor that isn't reportable, and not another cancer beside it."""
    if mention.subsite[:3] not in (tumor.subsite[:3], ""):
        return False
    if tumor.subsite[:3] == "C44" or mention.name == "keratoacanthoma":
        return mention.histology in _SQUAMOUS | _BASAL or covers(mention.histology, tumor.histology)
    return mention.behavior == "2"


def _may_be_current(mention: Mention, layout: Layout) -> bool:
    """A "known" cancer may be in this specimen, and a long history may have swallowed the diagnosis after it."""
    if mention.section == "history":
        return not mention.cue and mention.first - layout.section_of(mention.first).body > _LONGEST_HISTORY
    return (
        mention.section in CONCLUDING and mention.cue is not None and layout.words.spelled[mention.cue.first] == "known"
    )


def _quoted(phrase: Mention | Mark, layout: Layout) -> str:
    return f'"{" ".join(layout.words.written(phrase.first, phrase.end).split())[:200]}"'
