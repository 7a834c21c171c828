"""What an addendum does to the diagnosis before it."""

from dac_core.diagnosis.families import histologies_agree, sites_agree
from dac_core.diagnosis.layout import CONCLUDING, Layout, Span
from dac_core.diagnosis.lexicon import WORD_CLASSES
from dac_core.diagnosis.mentions import Mention


def apply_addenda(mentions: list[Mention], layout: Layout) -> bool:
    """Mark the terms that an addendum overturns as replaced, and say whether it changes the diagnosis."""
    addenda = [section for section in layout.sections if section.kind == "addendum"]
    if not addenda:
        return False
    spelled = layout.words.spelled
    amends = any(not WORD_CLASSES["amending"].isdisjoint(spelled[part.first : part.end]) for part in addenda)
    cancers = [mention for mention in mentions if mention.is_cancer and mention.is_current]
    earlier = [mention for mention in cancers if mention.section != "addendum"]
    added = [mention for mention in cancers if mention.section == "addendum"]
    if not earlier:
        return bool(added) and _had_a_diagnosis(layout)
    if not added:
        overturned = earlier if _is_called_benign(mentions, addenda, layout, amends=amends) else []
    else:
        overturned = _with_other_behavior(earlier, added, amends=amends) or _of_other_kind(
            earlier, added, amends=amends
        )
    for mention in overturned:
        mention.status = "replaced"
    return bool(overturned)


def _had_a_diagnosis(layout: Layout) -> bool:
    """Not so if the addendum is the whole report, or gives a specimen's first diagnosis: "Prostate: to follow"."""
    for specimen in layout.specimens:
        if any(mark.kind == "pending" for mark in layout.marks_in(specimen.body, specimen.body + 3)):
            return False
    before = (layout.section_of(specimen.first) for specimen in layout.specimens)
    return layout.has_diagnosis or any(part.kind != "addendum" for part in before)


def _with_other_behavior(earlier: list[Mention], added: list[Mention], *, amends: bool) -> list[Mention]:
    invasive = [mention for mention in earlier if mention.behavior == "3"]
    if not invasive:
        return earlier if any(mention.behavior == "3" and "invasive" in mention.phrase for mention in added) else []
    return invasive if amends and all(mention.behavior == "2" for mention in added) else []


def _of_other_kind(earlier: list[Mention], added: list[Mention], *, amends: bool) -> list[Mention]:
    """The earlier terms, if the addendum names none of their kinds. One that says it amends means its last term."""
    added = [mention for mention in added if mention.is_specific]
    if amends:
        added = [mention for mention in added if mention.behavior == "3"][-1:] or added[-1:]
    concluded = [mention for mention in earlier if mention.section in CONCLUDING] or earlier
    before = {(mention.histology, mention.subsite) for mention in concluded if mention.is_specific or not amends}
    if any(histology > "8011" for histology, _ in before):
        before = {(histology, site) for histology, site in before if histology > "8011"}
    after = {mention.histology for mention in added}
    if not before or not after or any(histologies_agree(old, new, site) for old, site in before for new in after):
        return []
    sites = {mention.subsite for mention in added}
    return [
        mention
        for mention in earlier
        if amends or "" in sites or not mention.subsite or any(sites_agree(mention.subsite, site) for site in sites)
    ]


def _is_called_benign(mentions: list[Mention], addenda: list[Span], layout: Layout, *, amends: bool) -> bool:
    said = [mention for mention in mentions if mention.section == "addendum"]
    denies = any(mention.is_cancer and mention.status == "negated" and not mention.spread for mention in said)
    names_benign = any(mention.is_current for mention in said)
    if denies or names_benign:
        return amends or (denies and names_benign)
    spelled = layout.words.spelled
    return any(
        mark.kind == "benign" and not WORD_CLASSES["amending"].isdisjoint(spelled[max(mark.first - 6, 0) : mark.first])
        for section in addenda
        for mark in layout.marks_in(section.first, section.end)
    )
