"""A tumor's organ and side: the evidence near a term and in the whole report, and the choice among it."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping
from functools import cache, cached_property
from math import log1p

from dac_core.diagnosis.families import lineage
from dac_core.diagnosis.layout import Layout
from dac_core.diagnosis.lexicon import SIDES
from dac_core.diagnosis.matching import Mark
from dac_core.diagnosis.mentions import Mention
from dac_core.diagnosis.terms import CODES, is_possible, usual_sites
from dac_core.diagnosis.vocabulary import WORDS
from dac_core.diagnosis.words import COLON, COMMA

# The weight of an organ, by how the text ties it to a term.
ORIGIN, ATTACHED, HEADING, NEARBY = 8.0, 4.0, 3.0, 1.0

_REACH = 20
_ORGANS = frozenset({"name", "adjective", "operation"})
_PLACING = _ORGANS | {"part", "region", "staging"}
_TISSUES = {"C44": "skin", "C77": "lymph_node", "C49": "soft_tissue"}
# A heading may begin with the wider organ: "Skin, vulva", "Colon, rectum", "Uterus, cervix".
_NARROWED_BY = {"C44.9": {"C51", "C60", "C63"}, "C18.9": {"C19", "C20"}, "C55.9": {"C53"}}
_BLURRED = {subsite: f"{subsite[:3]}.9" for subsite in CODES["always named"]}
_GRADED_IN = {"gleason": "C61.9", "breslow": "C44.9", "nottingham": "C50.9", "fuhrman": "C64.9"}
_SIDE_OF_LOBE = {"rul": "1", "rml": "1", "rll": "1", "lul": "2", "lll": "2"}
# Named as the first, a tumor that is usual only in the second arose there: a meningioma "of the brain".
_MEANT = {"C38": "C37", "C55": "C54", "C64": "C65", "C71": "C70", "C72": "C70"}
_UNSTATED_PART = {"C14": "0", "C21": "0", "C22": "0", "C30": "0", "C38": "3", "C42": "1", "C48": "2", "C76": "7"}


class Places:
    def __init__(self, layout: Layout) -> None:
        self._layout = layout
        self._of_specimen: dict[tuple[int, str], dict[str, float]] = {}
        self._of_report: dict[str, dict[str, float]] = {}

    def near(self, mention: Mention, histology: str) -> tuple[dict[str, float], dict[str, float]]:
        """The subsites that the text gives as a tumor's origin, and those in which it was found."""
        layout, tissue = self._layout, _tissue(histology)
        first, end = layout.clause(mention.first, _REACH)[0], layout.clause(mention.phrase_end - 1, _REACH)[1]
        marks = [mark for mark in layout.marks_in(first, end) if mark.kind in _PLACING]
        nearby = self._weigh(marks, tissue, NEARBY) if marks else {}
        found = {_BLURRED.get(subsite, subsite): weight for subsite, weight in nearby.items()}
        origin = {
            mark.value: weight
            for mark in marks
            if mark.kind in ("name", "adjective") and (weight := self._tie(mention, mark, end))
        }
        if mention.specimen is not None:
            if (key := (mention.specimen, tissue)) not in self._of_specimen:
                heading = layout.specimens[mention.specimen]
                self._of_specimen[key] = self._weigh(layout.marks_in(heading.first, heading.body), tissue, HEADING)
            found |= self._of_specimen[key]
        return origin, found

    def in_report(self, histology: str) -> dict[str, float]:
        """Weak evidence from every organ that the report names. The most named weighs as much as a heading."""
        tissue = "" if histology in CODES["squamous of the skin"] else _tissue(histology)
        if tissue not in self._of_report:
            layout = self._layout
            named: dict[str, float] = defaultdict(float)
            by_site: dict[str, float] = defaultdict(float)
            for section in layout.sections:
                weight = 3 if section.kind == "specimen" else 1
                for mark, subsite in self._subsites(layout.marks_in(section.first, section.end), tissue):
                    if mark.kind in ("operation", "staging") or mark.first in self._tumor_site_words:
                        named[subsite] += 3 * weight
                    else:
                        named[_BLURRED.get(subsite, subsite)] += weight
            for subsite, total in named.items():
                by_site[subsite[:3]] += total
            most = max(by_site.values(), default=1)
            scale = min(log1p(most), HEADING) / most
            self._of_report[tissue] = {subsite: weight * scale for subsite, weight in named.items()}
        return self._of_report[tissue]

    def side_near(self, mention: Mention) -> str:
        layout = self._layout
        spans = [layout.clause(mention.first, _REACH)]
        if mention.specimen is not None:
            heading = layout.specimens[mention.specimen]
            spans.insert(0, (heading.first, heading.body))
        for first, end in spans:
            if sides := {self._side(mark) for mark in layout.marks_in(first, end)} - {""}:
                return sides.pop() if len(sides) == 1 else ""
        return ""

    def side_in_report(self, site: str) -> str:
        """The side that the report gives an organ at least twice as often as the other."""
        sides = self._sides_by_site.get(site) or self._sides_by_site.get("", Counter())
        return next((side for side in "12" if sides[side] and 3 * sides[side] >= 2 * sides.total()), "")

    @cached_property
    def _sides_by_site(self) -> dict[str, Counter[str]]:
        sides: dict[str, Counter[str]] = defaultdict(Counter)
        marks = self._layout.marks
        for at, mark in enumerate(marks):
            if (side := self._side(mark)) in ("1", "2"):
                sides[""][side] += 1
                for organ in marks[max(at - 1, 0) : at + 3]:
                    if organ.kind in _ORGANS and abs(organ.first - mark.first) <= 3:
                        sides[organ.value[:3]][side] += 1
        return dict(sides)

    def _side(self, mark: Mark) -> str:
        return SIDES.get(mark.kind) or _SIDE_OF_LOBE.get(self._layout.words.spelled[mark.first], "")

    def _tie(self, mention: Mention, organ: Mark, end: int) -> float:
        """How firmly an organ in the term's clause is given as the tumor's origin."""
        spelled, gaps = self._layout.words.spelled, self._layout.words.gaps
        if organ.first >= mention.end:
            before = spelled[max(organ.first - 4, mention.end) : organ.first]
            around = {*before, *spelled[organ.end : min(organ.end + 2, end)]}
            if "primary" in around or "origin" in around or ("from" in before and mention.spread):
                return ORIGIN
            is_led_to = WORDS["leads to an organ"].issuperset(spelled[mention.phrase_end : organ.first])
            if is_led_to and not {"of", "from", "arising"}.isdisjoint(spelled[mention.end : organ.first]):
                return ATTACHED
        stands_before = organ.end == mention.phrase_first and not gaps[organ.end] & (COMMA | COLON)
        is_within = mention.phrase_first <= organ.first < mention.phrase_end
        return ATTACHED if (stands_before or is_within) and spelled[organ.end : organ.end + 1] != ["type"] else 0

    @cached_property
    def _tumor_site_words(self) -> set[int]:
        """The words that follow "Tumor site:"."""
        return {mark.end + step for mark in self._layout.marks if mark.kind == "site item" for step in range(4)}

    def _weigh(self, marks: list[Mark], tissue: str, weight: float) -> dict[str, float]:
        """The first organ of a heading is the likeliest."""
        weights: dict[str, float] = {}
        for _, subsite in self._subsites(marks, tissue):
            is_first = not weights or subsite[:3] == next(iter(weights))[:3]
            weights.setdefault(subsite, weight if is_first else 0.6 * weight)
        return weights

    def _subsites(self, marks: list[Mark], tissue: str) -> Iterator[tuple[Mark, str]]:
        spelled = self._layout.words.spelled
        organs = {mark.value[:3] for mark in marks if mark.kind in _ORGANS}
        is_short = len(marks) < _REACH
        if is_short or not tissue:
            tissue = next((name for site, name in _TISSUES.items() if site in organs), tissue)
        for mark in marks:
            if mark.kind in _ORGANS:
                is_narrowed = is_short and mark.value in _NARROWED_BY and _is_narrowed(mark, marks, organs)
                if not is_narrowed and (mark.end == len(spelled) or spelled[mark.end] not in WORDS["not the organ"]):
                    yield mark, mark.value
            elif mark.kind == "part":
                yield from ((mark, part) for part in mark.value if part[:3] in (organs or {"C71"}))
            elif mark.kind == "region":
                subsite = getattr(mark.value, tissue or "other")
                # A squamous carcinoma "of the neck" or "of the groin" is likelier in a node than in the skin.
                is_node = not organs and spelled[mark.first] in WORDS["region of nodes"]
                if subsite[:3] in organs or not organs:
                    yield mark, mark.value.other if is_node and tissue == "skin" else subsite
            elif mark.kind == "staging" and spelled[mark.first] in _GRADED_IN:
                yield mark, _GRADED_IN[spelled[mark.first]]


def _is_narrowed(organ: Mark, marks: list[Mark], organs: set[str]) -> bool:
    """Not so if the wider organ was itself removed, as in "Uterus and cervix, hysterectomy"."""
    is_removed = any(mark.kind == "operation" and mark.value == organ.value != "C44.9" for mark in marks)
    return not is_removed and not organs.isdisjoint(_NARROWED_BY[organ.value])


@cache
def _tissue(histology: str) -> str:
    """The tissue in which a tumor of "the forearm" lies, if nothing else says."""
    if usual_sites(histology)[:1] == ("C44",) or histology in CODES["squamous of the skin"]:
        return "skin"
    return {"sarcoma": "soft_tissue", "blood": "lymph_node"}.get(lineage(histology), "")


@cache
def is_usual(site: str, histology: str) -> bool:
    return any(usual[:3] == site[:3] for usual in usual_sites(histology))


def site_scores(weights: Mapping[str, float], histology: str) -> dict[str, float]:
    """The evidence for each site at which this histology can arise, with more for those at which it usually does."""
    scores: dict[str, float] = {}
    for subsite, weight in weights.items():
        site, fit = _fit(subsite[:3], histology)
        if fit:
            scores[site] = scores.get(site, 0) + weight * fit
    return scores


def best_subsite(weights: Mapping[str, float], site: str, histology: str) -> str:
    """The best named part of a site; failing that, the part in which this histology arises, or "not stated"."""
    unstated = f"{site}.{_UNSTATED_PART.get(site, '9')}"
    parts = {subsite: weight for subsite, weight in weights.items() if subsite[:3] == site and subsite != unstated}
    if (own := _own_part(site, histology)) and (not parts or site in ("C22", "C42", "C54")):
        return own
    return max(parts, key=parts.__getitem__, default=unstated)


@cache
def _own_part(site: str, histology: str) -> str:
    usual = [subsite for subsite in usual_sites(histology) if subsite[:3] == site]
    return usual[0] if len(usual) == 1 and "." in usual[0] else ""


@cache
def _fit(site: str, histology: str) -> tuple[str, float]:
    if site in _MEANT and is_usual(_MEANT[site], histology) and not is_usual(site, histology):
        site = _MEANT[site]
    if not is_possible(site, histology):
        return site, 0
    if is_usual(site, histology) and histology > "8011":
        # A serous carcinoma is the peritoneum's only if no ovary has it.
        return site, 1 if site == "C48" and lineage(histology) == "carcinoma" else 2.5
    if site in CODES["bystanders"]:
        return site, 0.2
    is_widespread = histology <= "8011" or histology in CODES["widespread"]
    return site, 1 if is_widespread or lineage(histology) in ("sarcoma", "blood") else 0.4
