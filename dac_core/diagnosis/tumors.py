"""Which terms of a report speak of the same tumor, and the codes that they give it."""

from collections import Counter
from dataclasses import dataclass, field

from dac_core.diagnosis.assertion import assertion
from dac_core.diagnosis.families import covers, histologies_agree, is_listed, lineage, sites_agree
from dac_core.diagnosis.layout import Layout
from dac_core.diagnosis.mentions import Mention
from dac_core.diagnosis.places import NEARBY, Places, best_subsite, is_usual, site_scores
from dac_core.diagnosis.results import CONCLUDING, Verdict
from dac_core.diagnosis.terms import CODES, usual_sites
from dac_core.diagnosis.vocabulary import WORDS
from dac_core.reports.laterality import is_paired

_COMBINATIONS = {frozenset({"8500", "8520"}): "8522"}
_WHEN_INVASIVE = {"8077": "8070", "8081": "8070", "8148": "8140"}
_LEAST_EVIDENCE = 0.65
_MOST_TUMORS = 50
_TYPE_REACH = 12


@dataclass(slots=True)
class TermGroup:
    """The terms that speak of one tumor, and its codes."""

    mentions: list[Mention]
    lead: Mention
    """The term that names it best."""
    histology: str
    behavior: str
    other_histologies: list[str]
    metastatic: bool
    subsite: str
    other_sites: list[str]
    laterality: str
    verdict: Verdict = field(init=False)


def group_terms(mentions: list[Mention], layout: Layout, places: Places) -> list[TermGroup]:
    groups = _group_mentions(mentions, layout)
    return [_tumor(group, layout, places, is_only=len(groups) == 1 or group is groups[0]) for group in groups]


def _tumor(group: list[Mention], layout: Layout, places: Places, *, is_only: bool) -> TermGroup:
    mentions = sorted(group, key=lambda mention: mention.first)
    behavior = _behavior(mentions)
    specific = [mention for mention in mentions if mention.is_specific]
    named = [mention for mention in specific if mention.behavior == behavior] or specific or mentions
    histology, lead, others = _histology(named, group[0].subsite)
    if behavior == "3":
        histology = _WHEN_INVASIVE.get(histology, histology)
    if histology in ("8120", "8130") and _is_invasion_denied(mentions, layout):
        behavior = "2"
    metastatic = _is_only_metastatic(mentions)
    subsite, other_sites = _site(mentions, histology, places, metastatic=metastatic, is_only=is_only)
    laterality = _laterality(mentions, subsite, places) if subsite else ""
    return TermGroup(mentions, lead, histology, behavior, others, metastatic, subsite, other_sites, laterality)


def _behavior(mentions: list[Mention]) -> str:
    """Invasive before in situ; but a bare "the carcinoma" doesn't make an in situ one invasive."""
    concluded = [mention for mention in mentions if mention.section in CONCLUDING] or mentions
    if not any(mention.behavior == "2" for mention in concluded):
        return max(mention.behavior for mention in mentions)
    invasive = (mention for mention in mentions if mention.behavior == "3" and mention.section != "comment")
    for mention in (mention for mention in invasive if mention.is_specific or not mention.likely):
        is_diagnosed = mention.is_specific and mention.section in CONCLUDING
        if is_diagnosed or mention.spread or "invasive" in mention.phrase or "micro" in mention.name:
            return "3"
    return "2"


def _histology(named: list[Mention], site: str) -> tuple[str, Mention, list[str]]:
    """The most specific code of the diagnosis, its best term, and the other codes that the report gives grounds for."""
    named = [mention for mention in named if mention.is_subtyped or mention.histology != "8500"] or named
    concluded = [mention for mention in named if mention.section in CONCLUDING] or list(named)
    codes = {mention.histology for mention in concluded}
    refining = (mention for mention in named if mention.section in ("comment", "microscopic"))
    concluded += [mention for mention in refining if all(covers(code, mention.histology, site) for code in codes)]
    # A microcarcinoma beside a papillary carcinoma is a second focus, and doesn't name the tumor.
    concluded = [mention for mention in concluded if mention.histology != "8341"] or concluded
    votes = Counter(mention.histology for mention in concluded)
    finest = [code for code in votes if not any(covers(code, other, site) for other in votes)] or list(votes)
    votes.update(mention.histology for mention in named if not mention.spread and mention.histology in votes)
    best = max(finest, key=votes.__getitem__)
    lead = max((mention for mention in concluded if mention.histology == best), key=_firmness)
    histology = _COMBINATIONS.get(frozenset(finest), best)
    terms = (pattern.term for mention in concluded for pattern in mention.patterns if pattern.strength)
    matched = (term.histology for term in terms if site.startswith(term.where or ""))
    others = dict.fromkeys([*votes, *matched])
    return histology, lead, [code for code in others if code != histology and not covers(code, histology, site)]


def _is_invasion_denied(mentions: list[Mention], layout: Layout) -> bool:
    """A urothelial carcinoma is in situ if the report denies any invasion of the lamina propria."""
    if any(mention.spread or "invasive" in mention.phrase for mention in mentions):
        return False
    spelled = layout.words.spelled
    denied = "pta" in spelled
    for mark in layout.marks:
        if mark.kind == "doubt" and spelled[mark.first].startswith("inva"):
            if assertion(layout, mark.first, mark.end).status != "negated":
                return False
            first, end = layout.clause(mark.first, 4)
            denied |= WORDS["other invasion"].isdisjoint(spelled[first:end])
    return denied


def _is_only_metastatic(mentions: list[Mention]) -> bool:
    """A term that follows a metastasis, under the same heading or in a comment, still speaks of that metastasis."""
    spread_in: set[int | None] = set()
    is_stated = any(mention.spread == "stated" for mention in mentions)
    for mention in mentions:
        if mention.spread:
            # A bare "metastasis" says nothing of the terms after it.
            spread_in.update([mention.specimen] if mention.histology > "8005" else [])
        elif mention.histology > "8005":
            is_apart = mention.specimen is not None and mention.specimen not in spread_in
            is_primary = mention.section == "synoptic" or "invasive" in mention.phrase
            if not spread_in or is_apart or is_primary or (mention.subsite and not is_stated):
                return False
    return any(mention.spread for mention in mentions)


def _site(
    mentions: list[Mention], histology: str, places: Places, *, metastatic: bool, is_only: bool
) -> tuple[str, list[str]]:
    """The likeliest subsite, and the other sites that remain possible."""
    weights: dict[str, float] = {}
    for mention in mentions:
        for subsite, weight in mention.places.items():
            weights[subsite] = weights.get(subsite, 0) + weight * (1 if mention.section in CONCLUDING else 0.5)
    stated = {subsite[:3] for subsite in weights}
    for subsite, weight in places.in_report(histology).items():
        if subsite[:3] in stated or not metastatic:
            weights[subsite] = weights.get(subsite, 0) + weight * (1 if is_only else 0.5)
    scores = site_scores(weights, histology)
    is_in_marrow = histology in CODES["always in marrow"]
    if is_in_marrow or max(scores.values(), default=0) < _LEAST_EVIDENCE:
        usual = {site[:3] for site in usual_sites(histology)}
        if not is_in_marrow and (len(usual) != 1 or lineage(histology) in ("sarcoma", "blood")):
            return "", []
        scores |= dict.fromkeys(usual, 1 + max(scores.values(), default=0))
    site = max(scores, key=scores.__getitem__)
    named = {mention.subsite[:3] for mention in mentions}
    others = [other for other in scores if other != site and (other in named or scores[other] >= 0.2 * scores[site])]
    return best_subsite(weights, site, histology), others


def _laterality(mentions: list[Mention], subsite: str, places: Places) -> str:
    if is_paired(subsite) is False:
        return "0"
    site = subsite[:3]
    sides = Counter(mention.side for mention in mentions if not mention.spread and mention.subsite[:3] in (site, ""))
    del sides[""]
    if site == "C56" and ("4" in sides or len(sides) > 1):
        return "4"
    del sides["4"]
    return sides.most_common(1)[0][0] if sides else places.side_in_report(site)


def _group_mentions(mentions: list[Mention], layout: Layout) -> list[list[Mention]]:
    """The current terms, by tumor, each tumor's firmest first. Only a firm statement begins a second cancer."""
    groups: list[list[Mention]] = []
    for mention in sorted((mention for mention in mentions if mention.is_current), key=_firmness, reverse=True):
        homes = [group for group in groups if _is_same_tumor(group[0], mention)]
        if homes:
            alike = [group for group in homes if histologies_agree(group[0].histology, mention.histology)] or homes
            max(alike, key=lambda group: group[0].subsite[:3] == mention.subsite[:3]).append(mention)
        elif len(groups) < _MOST_TUMORS and (not groups or not groups[0][0].is_cancer or _is_firm(mention, layout)):
            groups.append([mention])
    return groups


def _firmness(mention: Mention) -> tuple[int, ...]:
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


def _is_placed(mention: Mention) -> bool:
    return bool(mention.subsite) and max(mention.places.values()) > NEARBY


def _is_same_tumor(lead: Mention, other: Mention) -> bool:
    if lead.is_cancer != other.is_cancer:
        return False
    agree = histologies_agree(lead.histology, other.histology, lead.subsite)
    kinds = {lineage(lead.histology), lineage(other.histology)} - {""}
    is_composite = lead.histology in CODES["composite"] or other.histology in CODES["composite"]
    if is_composite and kinds <= {"carcinoma", "sarcoma", "germ cell"}:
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
    return is_listed("system", lead.subsite[:3], other.subsite[:3]) and (agree or lead.specimen == other.specimen)


def _are_apart(lead: Mention, other: Mention, agree: bool) -> bool:
    """Whether two tumors of one organ are two primaries."""
    site = lead.subsite[:3]
    if lead.specimen == other.specimen or {lead.section, other.section} & {"synoptic", "addendum"}:
        return False
    if site in CODES["sides are two"] and {lead.side, other.side} == {"1", "2"}:
        return True
    parts = {part for part in (lead.subsite, other.subsite) if part[:3] == site and part[4] != "9"}
    if site in CODES["parts are two"] and len(parts) == 2:
        return True
    return not agree and site not in ("C50", "C56") and lead.behavior == other.behavior
