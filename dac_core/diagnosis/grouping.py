"""Which terms of a report speak of the same tumor, and which of another primary."""

from dac_core.diagnosis.families import histologies_agree, lineage, sites_agree
from dac_core.diagnosis.layout import CONCLUDING, Layout
from dac_core.diagnosis.mentions import Mention
from dac_core.diagnosis.places import NEARBY
from dac_core.diagnosis.sites import is_usual
from dac_core.diagnosis.terms import codes_in

# SEER counts as two primaries a tumor on each side of these, and a tumor in each of two parts of those.
_SIDES_ARE_TWO = frozenset({"C34", "C44", "C50", "C62", "C64"})
_PARTS_ARE_TWO = frozenset({"C18", "C44"})
# Tumors whose parts are named one by one.
_COMPOSITE = frozenset({"8575", "8950", "8951", "8980", "9085"})
# Organs between which one tumor readily grows.
_SYSTEMS = [codes_in(sites) for sites in ("C00-C15 C30-C33 C44 C73", "C15-C26 C48", "C18-C21 C48 C51-C58", "C64-C68")]
_MOST_TUMORS = 50
_TYPE_REACH = 12


def group_mentions(mentions: list[Mention], layout: Layout) -> list[list[Mention]]:
    """The current terms, by tumor, each tumor's firmest first. Only a firm statement begins a second cancer."""
    groups: list[list[Mention]] = []
    for mention in sorted((mention for mention in mentions if mention.is_current), key=firmness, reverse=True):
        homes = [group for group in groups if _is_same_tumor(group[0], mention)]
        if homes:
            max(homes, key=lambda group: _likeness(group[0], mention)).append(mention)
        elif len(groups) < _MOST_TUMORS and (not groups or not groups[0][0].is_cancer or _is_firm(mention, layout)):
            groups.append([mention])
    return groups


def firmness(mention: Mention) -> tuple[int, ...]:
    return (
        mention.is_cancer,
        mention.histology > "8005",
        mention.section in CONCLUDING,
        not mention.spread,
        mention.is_specific,
        mention.behavior == "3",
        mention.status == "affirmed",
        mention.section in ("diagnosis", "addendum"),
        _is_placed(mention) and is_usual(mention.subsite, mention.histology),
        -mention.first,
    )


def _is_firm(mention: Mention, layout: Layout) -> bool:
    """Far down a synoptic report, a term is likelier a printed option or a remark than a diagnosis."""
    if mention.section == "synoptic" and not _is_placed(mention):
        return mention.is_specific and mention.first - layout.section_of(mention.first).body <= _TYPE_REACH
    return mention.section in CONCLUDING and mention.is_specific


def _likeness(lead: Mention, other: Mention) -> tuple[bool, bool]:
    return histologies_agree(lead.histology, other.histology), lead.subsite[:3] == other.subsite[:3]


def _is_placed(mention: Mention) -> bool:
    return bool(mention.subsite) and max(mention.places.values()) > NEARBY


def _is_same_tumor(lead: Mention, other: Mention) -> bool:
    if lead.is_cancer != other.is_cancer:
        return False
    agree = histologies_agree(lead.histology, other.histology, lead.subsite)
    kinds = {lineage(lead.histology), lineage(other.histology)} - {""}
    if not _COMPOSITE.isdisjoint((lead.histology, other.histology)) and kinds <= {"carcinoma", "sarcoma", "germ cell"}:
        return True
    if len(kinds) > 1 and not agree:
        return False
    if kinds & {"blood", "sarcoma", "glioma"} or other.spread or not other.is_specific or not _is_placed(lead):
        return True
    if not _is_placed(other) or not is_usual(other.subsite, other.histology):
        # With no organ of its own, it is a part of the first; but one operation often removes bladder and prostate.
        return agree or not (lead.subsite[:3] == "C61" and is_usual("C65", other.histology))
    if agree and not is_usual(lead.subsite, lead.histology):
        return True
    if sites_agree(lead.subsite, other.subsite):
        return not _are_apart(lead, other, agree)
    is_near = any(lead.subsite[:3] in sites and other.subsite[:3] in sites for sites in _SYSTEMS)
    return is_near and (agree or lead.specimen == other.specimen)


def _are_apart(lead: Mention, other: Mention, agree: bool) -> bool:
    """Whether two tumors of one organ are two primaries."""
    site = lead.subsite[:3]
    if lead.specimen == other.specimen or {lead.section, other.section} & {"synoptic", "addendum"}:
        return False
    if site in _SIDES_ARE_TWO and {lead.side, other.side} == {"1", "2"}:
        return True
    parts = {lead.subsite, other.subsite}
    if site in _PARTS_ARE_TWO and len(parts) == 2 and all(part[:3] == site and part[4] != "9" for part in parts):
        return True
    return not agree and site != "C50" and lead.behavior == other.behavior
