"""What an addendum does to the diagnosis before it."""

from dac_core.diagnosis.assertion import assertion
from dac_core.diagnosis.families import histologies_agree, sites_agree
from dac_core.diagnosis.layout import Layout
from dac_core.diagnosis.mentions import Mention


def apply_addenda(mentions: list[Mention], layout: Layout) -> bool:
    """Mark the terms that an addendum overturns as replaced, and say whether it changes the diagnosis."""
    addenda = [section for section in layout.sections if section.kind == "addendum"]
    if not addenda:
        return False
    cancers = [mention for mention in mentions if mention.is_cancer and mention.status != "history"]
    earlier = [mention for mention in cancers if mention.section != "addendum" and mention.is_current]
    added = [mention for mention in cancers if mention.section == "addendum" and mention.is_current]
    amends = any(
        mark.kind == "amendment"
        or layout.words.spelled[mark.first] in ("amended", "revised", "changed", "corrected", "reclassified")
        for section in addenda
        for mark in layout.marks_in(section.first, section.end)
    )
    if not earlier:
        return bool(added) and any(section.kind == "diagnosis" for section in layout.sections)
    if added:
        overturned = _contradicted(earlier, added, amends)
    else:
        denied = any(mention.section == "addendum" and mention.status == "negated" for mention in cancers)
        overturned = earlier if _is_called_benign(mentions, layout, amends, denied) else []
    for mention in overturned:
        mention.status = "replaced"
    return bool(overturned)


def _contradicted(earlier: list[Mention], added: list[Mention], amends: bool) -> list[Mention]:
    """The earlier terms, if the addendum names a cancer that is new to the report, or says that it amends."""
    before = {(mention.histology, mention.behavior, mention.subsite[:3]) for mention in earlier}
    last = added[-1]
    if amends and last.histology > "8011":
        after = {(last.histology, last.behavior, last.subsite[:3])}
    else:
        after = {
            (mention.histology, mention.behavior, mention.subsite[:3])
            for mention in added
            if mention.histology > "8011"
        }
    specific = {code for code in before if code[0] > "8011"} or before
    invades = {behavior for _, behavior, _ in before} == {"2"} and any(
        mention.behavior == "3" and "invasive" in mention.phrase for mention in added
    )
    no_longer_invades = (
        amends and {mention.behavior for mention in added} == {"2"} and any(code[1] == "3" for code in before)
    )
    if invades or no_longer_invades:
        return [mention for mention in earlier if mention.behavior == ("2" if invades else "3")]
    if not after or any(histologies_agree(old[0], new[0], old[2]) for old in specific for new in after):
        return []
    sites = {site for _, _, site in after}
    return [
        mention
        for mention in earlier
        if amends or "" in sites or not mention.subsite or any(sites_agree(mention.subsite, site) for site in sites)
    ]


def _is_called_benign(mentions: list[Mention], layout: Layout, amends: bool, denied: bool) -> bool:
    benign_tumor = any(
        mention.section == "addendum" and mention.is_current and not mention.is_cancer for mention in mentions
    )
    benign_sign = any(
        mark.kind == "benign" and assertion(layout, mark.first, mark.end).status != "negated"
        for section in layout.sections
        if section.kind == "addendum"
        for mark in layout.marks_in(section.first, section.end)
    )
    return (amends and (denied or benign_tumor or benign_sign)) or (denied and benign_tumor)
