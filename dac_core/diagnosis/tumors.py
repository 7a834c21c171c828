"""From the terms of a report to its distinct primary tumors."""

from collections import Counter
from dataclasses import dataclass, field

from dac_core.diagnosis.families import covers, histologies_agree, lineage, sites_agree
from dac_core.diagnosis.layout import CONCLUDING
from dac_core.diagnosis.mentions import Mention
from dac_core.diagnosis.places import HEADING, Places, best_subsite, site_scores
from dac_core.diagnosis.terms import codes_in, usual_sites
from dac_core.reports.codes import is_paired

# SEER counts a tumor on each side of these as two primaries.
_TWO_SIDES_ARE_TWO = frozenset({"C50", "C64", "C34", "C62"})
_ALWAYS_IN_MARROW = frozenset(codes_in("9732-9733 9741-9742 9761 9800-9809 9840-9920 9931-9967 9975-9993"))
_COMBINATIONS = {frozenset({"8500", "8520"}): "8522"}
_MOST_TUMORS = 50


@dataclass(slots=True)
class Group:
    """The terms that speak of one tumor."""

    mentions: list[Mention]
    lead: Mention
    """The term that names it best."""
    histology: str = ""
    behavior: str = ""
    subsite: str = ""
    laterality: str = ""
    other_sites: list[str] = field(default_factory=list)

    @property
    def is_metastatic(self) -> bool:
        primary = [mention for mention in self.mentions if not mention.spread and mention.histology > "8005"]
        concluding = [mention for mention in self.mentions if mention.section in CONCLUDING]
        # "Metastatic carcinoma, consistent with ductal carcinoma" names one metastasis twice.
        found_in_place = any(
            mention.status == "affirmed" and (mention.section in CONCLUDING or not concluding or mention.subsite)
            for mention in primary
        )
        return any(mention.spread for mention in self.mentions) and not found_in_place


def group_tumors(mentions: list[Mention], places: Places) -> list[Group]:
    """A new tumor needs a firm statement in the diagnosis. Every other term joins the tumor that it fits."""
    current = [mention for mention in mentions if mention.is_current and mention.histology]
    groups: list[Group] = []
    for mention in sorted(current, key=_firmness, reverse=True):
        home = next((group for group in groups if _is_same_tumor(group.lead, mention)), None)
        if home:
            home.mentions.append(mention)
        elif len(groups) < _MOST_TUMORS and (not groups or not groups[0].lead.is_cancer or _is_firm(mention)):
            groups.append(Group([mention], mention))
    for group in groups:
        group.mentions.sort(key=lambda mention: mention.first)
        _name(group)
        _place(group, places, is_alone=group is groups[0] or not group.lead.subsite)
    return groups


def _is_firm(mention: Mention) -> bool:
    is_stated = mention.status == "affirmed" or (mention.status == "metastatic" and mention.histology > "8576")
    return is_stated and mention.section in CONCLUDING and mention.histology > "8011"


def _firmness(mention: Mention) -> tuple[bool | int, ...]:
    return (
        mention.is_cancer,
        mention.histology > "8005",
        mention.section in CONCLUDING,
        not mention.spread,
        mention.behavior == "3",
        mention.histology > "8011",
        mention.section in ("diagnosis", "addendum"),
        max(mention.places.values(), default=0) >= HEADING,
        -mention.first,
    )


def _is_same_tumor(lead: Mention, other: Mention) -> bool:
    if lead.is_cancer != other.is_cancer:
        return False
    kinds = {lineage(lead.histology), lineage(other.histology)} - {""}
    agree = histologies_agree(lead.histology, other.histology, lead.subsite)
    if len(kinds) > 1 and not agree:
        # A carcinosarcoma's parts are named one by one.
        return lead.histology in ("8950", "8951", "8980", "8575", "9085") or other.histology in ("8950", "8951", "8980")
    if kinds == {"blood"}:
        return True
    if other.spread or not _is_placed(lead) or not _is_placed(other):
        return True
    if sites_agree(lead.subsite, other.subsite):
        sides = {lead.side, other.side}
        return not (sides == {"1", "2"} and lead.subsite[:3] in _TWO_SIDES_ARE_TWO)
    # One cancer may invade the next organ. A second organ has its own only if that kind arises there.
    arises_there = any(other.subsite.startswith(site[:3]) for site in usual_sites(other.histology))
    if lead.histology == other.histology or other.histology <= "8011":
        return not (
            arises_there
            and other.status == "affirmed"
            and other.histology in ("8140", "8070")
            and _are_far(lead, other)
        )
    return not arises_there or (agree and not _are_far(lead, other))


def _are_far(lead: Mention, other: Mention) -> bool:
    """Whether two sites belong to different organ systems, so that one tumor is unlikely to have grown into both."""
    systems = ("C00-C14 C30-C32 C15 C44", "C15-C26 C48", "C33-C39", "C51-C58 C48 C18-C21", "C64-C68")
    return not any(lead.subsite[:3] in sites and other.subsite[:3] in sites for sites in map(codes_in, systems))


def _is_placed(mention: Mention) -> bool:
    return mention.places.get(mention.subsite, max(mention.places.values(), default=0)) >= 0.6 * HEADING and bool(
        mention.subsite
    )


def _name(group: Group) -> None:
    """The most specific of the codes that the firmest terms give, invasive before in situ."""
    mentions = group.mentions
    specific = [mention for mention in mentions if mention.histology > "8011"]
    invades = any(
        mention.behavior == "3"
        and (mention.histology > "8011" or mention.spread or "invasive" in mention.phrase or "micro" in mention.name)
        and mention.section in CONCLUDING
        for mention in mentions
    )
    in_situ = any(mention.behavior == "2" and mention.section in CONCLUDING for mention in mentions)
    group.behavior = "2" if in_situ and not invades else max(mention.behavior for mention in mentions)
    named = [mention for mention in specific if mention.behavior == group.behavior] or specific or mentions
    votes: Counter[str] = Counter()
    for mention in named:
        votes[mention.histology] += (3 if mention.section in CONCLUDING else 1) * (1 if mention.spread else 2)
    concluded = {mention.histology for mention in named if mention.section in CONCLUDING} or set(votes)
    site = group.lead.subsite
    finest = [code for code in votes if code in concluded and not any(covers(code, other, site) for other in concluded)]
    group.histology = max(finest or votes, key=votes.__getitem__)
    group.lead = max((mention for mention in named if mention.histology == group.histology), key=_firmness)
    group.histology = _COMBINATIONS.get(frozenset(finest), group.histology)


def _place(group: Group, places: Places, *, is_alone: bool) -> None:
    histology = group.histology
    weights: dict[str, float] = dict(places.in_report(histology)) if is_alone else {}
    if group.is_metastatic:
        stated = {subsite[:3] for mention in group.mentions for subsite in mention.places}
        weights = {subsite: weight for subsite, weight in weights.items() if subsite[:3] in stated}
    for mention in group.mentions:
        for subsite, weight in mention.places.items():
            weights[subsite] = weights.get(subsite, 0) + weight * (1 if mention.section in CONCLUDING else 0.5)
    scores = site_scores(weights, histology)
    usual = {site[:3] for site in usual_sites(histology)}
    if histology in _ALWAYS_IN_MARROW or (
        not scores and len(usual) == 1 and lineage(histology) not in ("sarcoma", "blood")
    ):
        scores = dict.fromkeys(usual, 1.0)
    if not scores:
        return
    site = max(scores, key=scores.__getitem__)
    if site == "C55" and "C54" in usual and lineage(histology) == "carcinoma" and histology != "8140":
        site = "C54"
    group.subsite = best_subsite(weights, site, histology)
    named = {mention.subsite[:3] for mention in group.mentions if mention.subsite}
    group.other_sites = [
        other
        for other, score in scores.items()
        if other != site and (other in named or score >= 0.2 * max(scores.values()))
    ]
    group.laterality = _laterality(group, places)


def _laterality(group: Group, places: Places) -> str:
    if is_paired(group.subsite) is False:
        return "0"
    here = [
        mention for mention in group.mentions if not mention.spread and mention.subsite[:3] in (group.subsite[:3], "")
    ]
    sides = Counter(mention.side for mention in here if mention.side)
    if group.subsite[:3] == "C56" and ("4" in sides or len(sides) > 1):
        return "4"
    del sides["4"]
    return sides.most_common(1)[0][0] if sides else places.side_in_report(group.subsite[:3])
