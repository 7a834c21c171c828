"""Where a tumor lies: the evidence for its organ and side, near a term and in the report as a whole."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from functools import cache, cached_property
from math import log1p

from dac_core.diagnosis.families import lineage
from dac_core.diagnosis.layout import PLACES, SIDES, Layout
from dac_core.diagnosis.lexicon import Mark
from dac_core.diagnosis.mentions import Mention
from dac_core.diagnosis.terms import Region, is_possible, organ_terms, usual_sites
from dac_core.diagnosis.words import COLON, COMMA

# The weight of an organ, by how the text ties it to a term.
ORIGIN, ATTACHED, HEADING, NEARBY = 8.0, 4.0, 3.0, 1.0
_USUAL = 2.5
_REACH = 20
_SKIN_TUMORS = ("8070", "8071", "8081", "8076", "8075", "8051")
_LEADS_TO_ORGAN = frozenset(
    {"of", "the", "in", "from", "a", "an", "right", "left", "arising", "primary", "patient", "known"}
)


class Places:
    def __init__(self, layout: Layout) -> None:
        self._layout = layout
        self._of_specimen: dict[tuple[int, str], dict[str, float]] = {}
        self._of_report: dict[str, dict[str, float]] = {}

    def near(self, mention: Mention, histology: str) -> tuple[dict[str, float], dict[str, float]]:
        """The subsites that the text gives as a tumor's origin, and those in which it was found."""
        layout = self._layout
        first, end = layout.clause(mention.first, _REACH)[0], layout.clause(mention.phrase_end - 1, _REACH)[1]
        tissue = _tissue(histology)
        origin: dict[str, float] = {}
        marks = layout.marks_in(first, end)
        found = self._weigh(marks, tissue, NEARBY)
        for mark in marks:
            if mark.kind in ("name", "adjective") and (weight := self._tie(mention, mark, end)):
                origin[mark.value] = max(weight, origin.get(mark.value, 0))
        if (specimen := layout.specimen_of(mention.first)) is not None:
            if (specimen, tissue) not in self._of_specimen:
                heading = layout.specimens[specimen]
                weights = self._weigh(layout.marks_in(heading.first, heading.body), tissue, HEADING)
                self._of_specimen[specimen, tissue] = weights
            found |= self._of_specimen[specimen, tissue]
        return origin, found

    def in_report(self, histology: str) -> dict[str, float]:
        """Weak evidence from every organ that the report names, for when a term has none by it."""
        tissue = _tissue(histology)
        if tissue not in self._of_report:
            named: Counter[str] = Counter()
            for section in self._layout.sections:
                marks = self._layout.marks_in(section.first, section.end)
                weight = 3 if section.kind == "specimen" else 1
                for mark, subsite in self._subsites(marks, tissue):
                    named[subsite] += weight * (3 if mark.kind == "operation" or self._is_tumor_site(mark) else 1)
            by_site: Counter[str] = Counter()
            for subsite, times in named.items():
                by_site[subsite[:3]] += times
            most = max(by_site.values(), default=1)
            self._of_report[tissue] = {subsite: times / most * min(log1p(most), 3) for subsite, times in named.items()}
        return self._of_report[tissue]

    def side_near(self, mention: Mention) -> str:
        layout = self._layout
        spans = [layout.clause(mention.first, _REACH)]
        if (specimen := layout.specimen_of(mention.first)) is not None:
            spans.insert(0, layout.specimens[specimen][1:3])
        for first, end in spans:
            if sides := {SIDES[mark.kind] for mark in layout.marks_in(first, end) if mark.kind in SIDES}:
                return sides.pop() if len(sides) == 1 else ""
            if sides := {_side_in(layout, mark) for mark in layout.marks_in(first, end) if mark.kind == "name"} - {""}:
                return sides.pop() if len(sides) == 1 else ""
        return ""

    def side_in_report(self, site: str) -> str:
        """The side that the report gives an organ at least twice as often as the other."""
        sides = self._sides_by_site.get(site) or self._sides_by_site.get("", Counter())
        return next((side for side, other in ("12", "21") if sides[side] and sides[side] >= 2 * sides[other]), "")

    @cached_property
    def _sides_by_site(self) -> dict[str, Counter[str]]:
        sides: dict[str, Counter[str]] = defaultdict(Counter)
        marks = self._layout.marks
        for at, mark in enumerate(marks):
            if mark.kind in ("right", "left"):
                sides[""][SIDES[mark.kind]] += 1
                for organ in marks[max(at - 1, 0) : at + 3]:
                    if organ.kind in ("name", "adjective", "operation") and abs(organ.first - mark.first) <= 3:
                        sides[organ.value[:3]][SIDES[mark.kind]] += 1
            elif mark.kind == "name" and (side := _side_in(self._layout, mark)):
                sides[mark.value[:3]][side] += 1
        return dict(sides)

    def _tie(self, mention: Mention, organ: Mark, end: int) -> float:
        spelled, gaps = self._layout.words.spelled, self._layout.words.gaps
        if organ.first >= mention.first:
            after, before = (
                spelled[organ.end : min(organ.end + 2, end)],
                spelled[max(organ.first - 4, mention.end) : organ.first],
            )
            if {"primary", "origin"} & {*after, *before} or (
                before[-1:] == ["from"] and "metastatic" in mention.phrase
            ):
                return ORIGIN
        if mention.phrase_first <= organ.end <= mention.phrase_end and not gaps[organ.end] & (COMMA | COLON):
            return ATTACHED
        if mention.phrase_first <= organ.first < mention.phrase_end:
            return ATTACHED
        between = spelled[mention.end : organ.first]
        leads = {"of", "from", "arising"} & {*between} and _LEADS_TO_ORGAN.issuperset(
            spelled[mention.phrase_end : organ.first]
        )
        return ATTACHED if leads else 0

    def _is_tumor_site(self, organ: Mark) -> bool:
        before = self._layout.words.spelled[max(organ.first - 4, 0) : organ.first]
        return "site" in before or "location" in before

    def _weigh(self, marks: list[Mark], tissue: str, weight: float) -> dict[str, float]:
        """The first organ of a heading is the likeliest."""
        weights: dict[str, float] = {}
        for _, subsite in self._subsites(marks, tissue):
            is_first = not weights or subsite[:3] == next(iter(weights))[:3]
            weights.setdefault(subsite, weight if is_first else 0.6 * weight)
        return weights

    def _subsites(self, marks: list[Mark], tissue: str) -> Iterable[tuple[Mark, str]]:
        organs = {mark.value[:3] for mark in marks if mark.kind in ("name", "adjective", "operation")}
        if len(marks) < _REACH or not tissue:
            tissue = next((name for site, name in _TISSUES.items() if site in organs), tissue)
        for mark in marks:
            if mark.kind == "part":
                yield from (
                    (mark, subsite)
                    for subsite in mark.value
                    if subsite[:3] in organs or (not organs and subsite[:3] == "C71")
                )
            elif mark.kind == "region":
                if subsite := _in_region(mark.value, tissue, organs):
                    yield mark, subsite
            elif mark.kind in PLACES and not self._qualifies_something_else(mark):
                yield mark, mark.value

    def _qualifies_something_else(self, organ: Mark) -> bool:
        following = self._layout.words.spelled[organ.end : organ.end + 1]
        return following in (["margin"], ["lymphnode"], ["invasion"], ["vein"], ["artery"], ["type"], ["metaplasia"])


_TISSUES = {"C44": "skin", "C77": "lymph_node", "C49": "soft_tissue"}


def _tissue(histology: str) -> str:
    """The tissue in which a tumor of "the forearm" lies, if nothing else says."""
    if usual_sites(histology)[:1] == ("C44",) or histology in _SKIN_TUMORS:
        return "skin"
    return {"sarcoma": "soft_tissue", "blood": "lymph_node"}.get(lineage(histology), "")


def _in_region(region: Region, tissue: str, organs: set[str]) -> str:
    subsite: str = getattr(region, tissue or "other")
    return subsite if not organs or subsite[:3] in organs else ""


def _side_in(layout: Layout, organ: Mark) -> str:
    return {"rul": "1", "rml": "1", "rll": "1", "lul": "2", "lll": "2"}.get(layout.words.spelled[organ.first], "")


def site_scores(weights: Mapping[str, float], histology: str) -> dict[str, float]:
    """The evidence for each site at which this histology can arise, with more for those at which it usually does."""
    scores: dict[str, float] = {}
    for subsite, weight in weights.items():
        if factor := _fit(subsite[:3], histology):
            scores[subsite[:3]] = scores.get(subsite[:3], 0) + weight * factor
    return scores


def best_subsite(weights: Mapping[str, float], site: str, histology: str) -> str:
    """The best named part of a site; failing that, the part in which this histology arises, or "not stated"."""
    unstated = _unstated_parts()[site]
    parts = {subsite: weight for subsite, weight in weights.items() if subsite[:3] == site and subsite != unstated}
    usual = [subsite for subsite in usual_sites(histology) if subsite[:3] == site]
    if len(usual) == 1 and "." in usual[0] and (not parts or site in ("C22", "C42")):
        return usual[0]
    return max(parts, key=parts.__getitem__, default=unstated)


@cache
def _fit(site: str, histology: str) -> float:
    if not is_possible(site, histology):
        return 0
    if any(usual.startswith(site) for usual in usual_sites(histology)):
        return _USUAL if histology > "8011" else 1
    return 0.2 if site in ("C76", "C77", "C49", "C41", "C48") else 1


@cache
def _unstated_parts() -> dict[str, str]:
    sites = {organ.subsite[:3] for organ in organ_terms()} | {"C76"}
    return {site: f"{site}.9" for site in sites} | {
        "C21": "C21.0",
        "C22": "C22.0",
        "C30": "C30.0",
        "C38": "C38.3",
        "C14": "C14.0",
        "C42": "C42.1",
        "C48": "C48.2",
        "C76": "C76.7",
    }
