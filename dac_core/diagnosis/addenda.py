"""What an addendum does to the diagnosis before it."""

from dac_core.diagnosis.assertion import is_in_prose, is_plural
from dac_core.diagnosis.families import histologies_agree, sites_agree
from dac_core.diagnosis.layout import Layout, Span
from dac_core.diagnosis.mentions import Mention
from dac_core.diagnosis.results import CONCLUDING
from dac_core.diagnosis.vocabulary import WORDS
from dac_core.diagnosis.words import COLON


def apply_addenda(mentions: list[Mention], layout: Layout) -> bool:
    """Mark the terms that an addendum overturns as replaced, and say whether it changes the diagnosis."""
    addenda = [section for section in layout.sections if section.kind == "addendum"]
    if not addenda:
        return False
    spelled = layout.words.spelled
    amending = [part for part in addenda if not WORDS["amending"].isdisjoint(spelled[part.first : part.end])]
    amends = bool(amending)
    cancers = [mention for mention in mentions if mention.is_cancer and mention.is_current]
    earlier = [mention for mention in cancers if mention.section != "addendum"]
    named = [mention for mention in cancers if mention.section == "addendum"]
    added = [mention for mention in named if _diagnoses(mention, layout)]
    if not earlier:
        return bool(named) and _had_a_diagnosis(layout)
    if not named:
        later = [part for part in addenda if part.first > earlier[0].first]
        overturned = earlier if _is_called_benign(mentions, later, layout, amending) else []
    elif not added:
        return False
    else:
        overturned = _with_other_behavior(earlier, added, amends) or _of_other_kind(earlier, added, amends)
    for mention in overturned:
        mention.status = "replaced"
    return bool(overturned)


def _diagnoses(mention: Mention, layout: Layout) -> bool:
    """Whether an addendum gives a term as a specimen's diagnosis, and doesn't just name it in passing."""
    spelled, gaps = layout.words.spelled, layout.words.gaps
    start = mention.phrase_first
    before = spelled[layout.sentence_start(mention.first, 20) : start]
    is_stated = len(before) <= 2 or any(gap & COLON for gap in gaps[start - 2 : start + 1])
    if not WORDS["amending"].isdisjoint(before):
        return True
    is_concluded = mention.likely or not WORDS["concluding"].isdisjoint(before[-5:])
    return (is_stated or is_concluded) and not is_in_prose(mention, layout) and not is_plural(mention, layout)


def _had_a_diagnosis(layout: Layout) -> bool:
    """Not so if the addendum is the whole report, or gives a specimen's first diagnosis: "Prostate: to follow"."""
    for specimen in layout.specimens:
        if any(mark.kind == "pending" for mark in layout.marks_in(specimen.body, specimen.body + 3)):
            return False
    before = (layout.section_of(specimen.first) for specimen in layout.specimens)
    return layout.has_diagnosis or any(part.kind != "addendum" for part in before)


def _with_other_behavior(earlier: list[Mention], added: list[Mention], amends: bool) -> list[Mention]:
    invasive = [mention for mention in earlier if mention.behavior == "3"]
    if not invasive:
        return earlier if any(mention.behavior == "3" and "invasive" in mention.phrase for mention in added) else []
    return invasive if amends and all(mention.behavior == "2" for mention in added) else []


def _of_other_kind(earlier: list[Mention], added: list[Mention], amends: bool) -> list[Mention]:
    """The earlier terms, if the addendum names none of their kinds. One that says it amends means its last term."""
    added = [mention for mention in added if mention.is_specific]
    if amends:
        restated = [mention for mention in added if mention.specimen is not None]
        restated = restated if len({mention.specimen for mention in restated}) > 1 else []
        added = restated or [mention for mention in added if mention.behavior == "3"][-1:] or added[-1:]
    concluded = [mention for mention in earlier if mention.section in CONCLUDING] or earlier
    before = {(mention.histology, mention.subsite) for mention in concluded if mention.is_specific or not amends}
    if any(histology > "8011" for histology, _ in before):
        before = {(histology, site) for histology, site in before if histology > "8011"}
    after = {mention.histology for mention in added}
    if not before or not after or any(histologies_agree(old, new, site) for old, site in before for new in after):
        return []
    sites = {mention.subsite for mention in added}
    if amends or "" in sites:
        return earlier
    return [each for each in earlier if not each.subsite or any(sites_agree(each.subsite, site) for site in sites)]


def _is_called_benign(mentions: list[Mention], addenda: list[Span], layout: Layout, amending: list[Span]) -> bool:
    sections = set(addenda)
    said = [mention for mention in mentions if layout.section_of(mention.first) in sections]
    amends = not sections.isdisjoint(amending)
    denies = any(mention.is_cancer and mention.status == "negated" and not mention.spread for mention in said)
    names_benign = any(mention.is_current for mention in said)
    if denies or names_benign:
        return amends or (denies and names_benign)
    spelled = layout.words.spelled
    benign = (mark.first for part in addenda for mark in layout.marks_in(part.first, part.end) if mark.kind == "benign")
    return any(WORDS["amending"].intersection(spelled[max(first - 6, 0) : first]) for first in benign)
