"""Whether a registry must report what a text states, by SEER's rules. Doubt is ``unsure``, never ``no``."""

import re
from bisect import bisect_left
from collections.abc import Iterator
from itertools import islice

from dac_core.diagnosis.assertion import is_in_prose
from dac_core.diagnosis.benign import BenignReading, names_the_neuraxis
from dac_core.diagnosis.families import covers
from dac_core.diagnosis.layout import FIRST, Layout, Span
from dac_core.diagnosis.lexicon import PLACES
from dac_core.diagnosis.matching import Mark
from dac_core.diagnosis.mentions import Mention
from dac_core.diagnosis.results import CONCLUDING, Verdict
from dac_core.diagnosis.terms import CODES
from dac_core.diagnosis.tumors import TermGroup
from dac_core.diagnosis.vocabulary import WORDS, letter_of
from dac_core.diagnosis.words import COLON, END, LINE, PAUSE, STOP

# A mature teratoma and a mucinous adenoma are surely benign only here.
_BENIGN_ONLY_IN = {"9080": ("C56",), "8470": ("C22", "C25", "C56"), "8480": ("C56",)}
# These may mean a high-grade lesion, or be an old name of a cancer.
_AMBIGUOUS = ("intraepithelial neoplasia", "squamous intraepithelial lesion", "leiomyoblastoma")
_NEGATIVE = {"negation", "list negation", "denial", "answer"}
_SPINAL_LEVEL = re.compile(r"c[1-7]|t([1-9]|1[0-2])|l[1-5]|s[1-5]|lumbar|thoracic|cervical")
# Chinese, Japanese and Korean aren't split into words, so the reader would pass over them.
_OTHER_SCRIPT = re.compile("[\u3040-\ud7ff]")
_LEADING_UP = WORDS["evidence"] | WORDS["before a diagnosis"]
_TERSE_LETTERS = "AFTSICKYDJQPLBMU"  # findings, tissues, samples, sizes and what describes them: see word_kinds.csv
_LONGEST_HISTORY, _OPENING, _MOST_WORDS = 60, 12, 3000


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
    if subsite.startswith(CODES["central nervous system"]):
        return Verdict("yes", " of the brain or near it, where benign tumors are reportable too")
    is_borderline = term.behavior == "1" and term.histology not in CODES["surely borderline"]
    is_ambiguous = term.name in _AMBIGUOUS and subsite[:3] != "C53"
    is_elsewhere = not subsite.startswith(_BENIGN_ONLY_IN.get(term.histology, ""))
    if is_borderline or is_ambiguous or is_elsewhere or term.histology in CODES["now malignant"]:
        return Verdict("unsure", ", which may or may not be reportable")
    may_be_within = any(site.startswith(CODES["central nervous system"]) for site in other_sites)
    if may_be_within or term.histology in CODES["tumors of the brain"] or _is_near_the_brain_or_spine(term, layout):
        return Verdict("unsure", ", which is reportable only within the skull or the spine")
    return Verdict("no", ", which is not a cancer")


def _is_near_the_brain_or_spine(term: Mention, layout: Layout) -> bool:
    """Or perhaps so: a tumor of a nerve, or at a level such as "L4", with no other organ named."""
    spelled, (first, end) = layout.words.spelled, layout.words_on_specimen(term.first)
    places = [str(mark.value) for mark in layout.marks_in(first, end) if mark.kind in PLACES]
    parts = (mark.value for mark in layout.marks_in(first, end) if mark.kind == "part")
    if not places and any(subsite.startswith("C71") for subsites in parts for subsite in subsites):
        return True  # "Left frontal:"
    has_level = any(map(_SPINAL_LEVEL.fullmatch, spelled[first : term.first])) and term.histology > "8110"
    if has_level and all(place.startswith(CODES["beside the spine"]) for place in places):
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
    site = tumor.subsite[:3]
    if tumor.lead.name == "keratoacanthoma" and site not in CODES["anogenital"]:
        return Verdict("no", ", which is not reportable")
    is_in_skin = site in CODES["under the skin"] and any(subsite[:3] == "C44" for subsite in tumor.lead.places)
    if not (site == "C44" or (is_in_skin and tumor.lead.is_specific)) or tumor.histology > "8110":
        return None
    if tumor.histology in CODES["basal"]:
        is_sure = set(tumor.other_sites).isdisjoint(CODES["anogenital"])
    else:
        is_sure = tumor.histology in CODES["squamous"] and not tumor.other_sites and not is_in_skin
    if is_sure and _is_skin_stated(tumor.lead, layout) and not any(mention.spread for mention in tumor.mentions):
        return Verdict("no", " of the skin, which is not reportable")
    return Verdict("unsure", ", which is not reportable if it arose in the skin")


def _is_skin_stated(term: Mention, layout: Layout) -> bool:
    """A cheek or an ear has a lining as well as a skin, so the specimen's own words must say which."""
    first, end = layout.words_on_specimen(term.first)
    words = set(layout.words.spelled[first:end])
    organs = {mark.value[:3] for mark in layout.marks_in(first, end) if mark.kind == "name"} - {"C44", "C49", "C77"}
    if term.histology in CODES["basal"]:
        return bool(words & (WORDS["skin"] | WORDS["skin if basal"])) and not words & WORDS["anogenital"]
    return bool(words & WORDS["skin"]) and not organs and not words & (WORDS["not skin"] | WORDS["anogenital"])


def _in_situ_exemption(tumor: TermGroup) -> Verdict | None:
    if tumor.behavior != "2":
        return None
    site, histology = tumor.subsite[:3], tumor.histology
    if site == "C53" and set(tumor.other_sites).isdisjoint(CODES["anogenital"]):
        return Verdict("no", " of the cervix, where in situ tumors are not reportable")
    if histology == "8148" and site in ("C18", "C19", "C20", "C61"):
        return Verdict("no", ", which is not reportable in the colon, rectum or prostate")
    is_dysplasia = histology in ("8144", "8148") and not (site and "intraepithelial" in tumor.lead.name)
    if is_dysplasia or (histology == "8077" and site not in CODES["anogenital"]):
        return Verdict("unsure", ", which is reportable only at some sites and in some years")
    return None


def _is_mere_suspicion(mention: Mention, layout: Layout) -> bool:
    """SEER takes "suspicious for" as a diagnosis, but not from cytology; and "atypical" shows that none was made."""
    spelled = layout.words.spelled
    suspects = mention.cue is not None and spelled[mention.cue.first].startswith(("suspic", "suspect"))
    return suspects and not WORDS["cytology"].union({"atypical", "asap"}).isdisjoint(spelled)


def judge_report(tumors: list[TermGroup], mentions: list[Mention], layout: Layout) -> Verdict:
    stated = [tumor for tumor in tumors if tumor.verdict.reportable == "yes"]
    for tumor in stated:
        if any(_is_diagnosed(mention, mentions, layout) for mention in tumor.mentions):
            return tumor.verdict
    if stated:
        names = f"The report names {_quoted(stated[0].lead, layout)}"
        if all(is_in_prose(mention, layout) for mention in stated[0].mentions):
            return Verdict("unsure", f"{names}, but perhaps only in a remark.")
        if any(_opens_benign(span, mentions, layout) for span in [*layout.specimens, *layout.concluding]):
            return Verdict("unsure", f"{names}, but its diagnosis reads as benign.")
        return stated[0].verdict
    if unsure := [tumor.verdict for tumor in tumors if tumor.verdict.reportable == "unsure"]:
        return unsure[0]
    if doubt := next(_doubts(tumors, mentions, layout), ""):
        return Verdict("unsure", doubt)
    reading = BenignReading(mentions, layout)
    left_over = list(islice(reading.left_over(), 3))
    if some := ", ".join(dict.fromkeys(_quoted(mark, layout) for mark in left_over if mark.kind != "specimen")):
        return Verdict("unsure", f"No cancer was recognized, but the reader can't tell that this is harmless: {some}.")
    if left_over or not reading.evidence:
        where = _quoted(left_over[0], layout) if left_over else "the report"
        return Verdict("unsure", f"No diagnosis, benign or malignant, was recognized in {where}.")
    says = f"The report states no cancer: it says {_quoted(reading.evidence[0], layout)}."
    return tumors[0].verdict if tumors else Verdict("no", says)


def _is_diagnosed(mention: Mention, mentions: list[Mention], layout: Layout) -> bool:
    """In the diagnosis itself; and with more than a stray "malignancy", which benign reports are full of."""
    before = layout.words.spelled[max(mention.first - 3, 0) : mention.first]
    is_firm = mention.histology > "8005" or mention.likely or "positive" in before
    if not is_firm or mention.section not in CONCLUDING or is_in_prose(mention, layout):
        return False
    if mention.section == "synoptic" or _is_worded_as_a_diagnosis(mention, layout):
        return True
    # Beside a benign or negative result, a sentence about a cancer is likelier to describe the test.
    own = [] if mention.specimen is None else [layout.specimens[mention.specimen]]
    if not own or not layout.words.gaps[own[0].body] & (PAUSE | END | LINE):  # A procedure in a sentence is no heading.
        own += layout.concluding[:_OPENING]
    return layout.is_staged or not any(_opens_benign(span, mentions, layout) for span in own)


def _opens_benign(span: Span, mentions: list[Mention], layout: Layout) -> bool:
    """Whether a specimen or a section begins with a benign finding or a negative result, before it names a cancer."""
    first, end, spelled, gaps = span.body, min(span.end, span.body + _OPENING), layout.words.spelled, layout.words.gaps
    for term in mentions[bisect_left(mentions, first, key=FIRST) : bisect_left(mentions, end, key=FIRST)]:
        if term.first < end and (term.status == "negated" or not term.is_cancer):
            return True
        end = min(end, layout.clause(term.first, _OPENING)[1]) if term.is_current else end
    marks = layout.marks_in(first, end)
    if any(mark.kind == "benign" for mark in marks) or {"A", "F", "T"} & set(map(letter_of, spelled[first:end])):
        return True
    # A bare "no" or "negative" is the result of a test, but only one item in the report of a resection.
    answers = {mark.kind for mark in marks if mark.first == first or gaps[mark.first] & COLON}
    answers |= {"negation"} & {mark.kind for mark in marks if not gaps[mark.end] & STOP}  # Not "Copy no. 2".
    results = {spelled[at] for at in range(first, end) if at == first or gaps[at] & COLON}
    is_resection = any(section.kind in ("gross", "synoptic") for section in layout.sections)
    return bool(answers & _NEGATIVE or results & WORDS["normal result"]) and not layout.is_staged and not is_resection


def _is_worded_as_a_diagnosis(mention: Mention, layout: Layout) -> bool:
    """So in "with adenocarcinoma invading fat", but not in "myeloma FISH" or "prone to carcinoma"."""
    spelled, gaps, first, end = layout.words.spelled, layout.words.gaps, mention.phrase_first, mention.phrase_end
    following, clause = "".join(spelled[end : end + 1]), set(spelled[slice(*layout.clause(first, 15))])
    # A full sentence must say that the tumor is there.
    is_about = clause & {"is", "are"} and not clause & WORDS["finding it"] and spelled[first - 1] != "is"
    if is_about or clause & WORDS["generalizing"] or (gaps[end] & COLON and following in WORDS["all clear"]):
        return False
    if following != "in" and not {"this", "these", "such"}.isdisjoint(spelled[end + 1 : end + 2]):
        return False  # "Melanoma with this variant"
    begins = first in layout.breaks or gaps[first] & PAUSE or spelled[first - 1] in WORDS["before a diagnosis"]
    is_terse = (begins or "invasive" in mention.phrase) and _is_led_up_to_tersely(first, layout)
    ends = end in layout.breaks or gaps[end] & PAUSE or following in WORDS["after a diagnosis"]
    return bool((is_terse or mention.likely) and (ends or following.endswith("ing")))


def _is_led_up_to_tersely(first: int, layout: Layout) -> bool:
    """So in "two small foci of" and "levels show", but not in "aids in the diagnosis of". No list has every verb."""
    spelled, gaps = layout.words.spelled, layout.words.gaps
    for at in range(first - 1, layout.clause(first, _OPENING)[0] - 1, -1):
        word = spelled[at]
        if gaps[at + 1] & PAUSE or word in WORDS["stating"]:
            break
        if not (word in _LEADING_UP or layout.mark_over(at) or letter_of(word)[0] in _TERSE_LETTERS):
            return False
    return True


def _doubts(tumors: list[TermGroup], mentions: list[Mention], layout: Layout) -> Iterator[str]:
    """Reasons not to set aside a report that states no reportable tumor. Each term answers for itself."""
    if layout.size > _MOST_WORDS:
        yield f"No cancer was recognized, but no report over {_MOST_WORDS:,} words is set aside."
    tumor_of = {mention: tumor for tumor in tumors for mention in tumor.mentions}
    spelled = layout.words.spelled
    denied = {mention.histology: mention.first for mention in mentions if mention.status == "negated"}
    for mention in mentions:
        quoted = _quoted(mention, layout)
        if not mention.is_cancer:
            verdict = _judge_benign(mention, mention.subsite, [], layout)
            if mention.status not in ("negated", "history") and verdict.reportable != "no":
                yield f"The report names {quoted}{verdict.why}."
        elif mention.status == "replaced":
            yield f"An addendum takes back the diagnosis of {quoted}."
        elif mention.is_current:
            if mention not in tumor_of or not _is_exempt_too(mention, tumor_of[mention], layout):
                yield f"The report also names {quoted}."
        elif mention.status == "hedged":
            # A comment may name its differential diagnosis, and go on to deny it.
            is_weighed = mention.section == "comment" and mention.cue and spelled[mention.cue.first] == "differential"
            if not is_weighed or denied.get(mention.histology, -1) < mention.first:
                yield f"The report leaves {quoted} open."
        elif mention.status == "history" and _may_be_current(mention, layout):
            yield f"The report seems to name {quoted} only as history."
    if _OTHER_SCRIPT.search(layout.words.text):
        yield "Part of the report is in a script that the reader can't read."


def _is_exempt_too(mention: Mention, tumor: TermGroup, layout: Layout) -> bool:
    """Whether a term is one more name for a tumor that isn't reportable, and not another cancer beside it."""
    site = tumor.subsite[:3]
    if mention.subsite[:3] not in (site, ""):
        return False
    if mention.name == "keratoacanthoma":
        return True
    if site == "C44":
        is_of_skin = mention.histology in CODES["squamous"] + CODES["basal"]
        return (is_of_skin or covers(mention.histology, tumor.histology)) and _is_skin_stated(mention, layout)
    marks = layout.marks_in(*layout.words_on_specimen(mention.first))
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
    return mention.section in CONCLUDING and not opens_report and WORDS["past"].isdisjoint(spelled[first:end])


def _quoted(phrase: Mention | Mark, layout: Layout) -> str:
    return f'"{" ".join(layout.words.written(phrase.first, phrase.end).split())[:200]}"'
