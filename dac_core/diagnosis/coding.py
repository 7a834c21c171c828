"""Giving each tumor term its status, its site and its code."""

from dac_core.diagnosis.assertion import assertion
from dac_core.diagnosis.families import lineage
from dac_core.diagnosis.layout import Layout
from dac_core.diagnosis.lexicon import Pattern
from dac_core.diagnosis.mentions import Mention
from dac_core.diagnosis.places import HEADING, NEARBY, Places, best_subsite, site_scores
from dac_core.diagnosis.terms import TumorTerm, usual_sites
from dac_core.diagnosis.words import COLON

_SPREAD_WORDS = frozenset({"metastatic", "metastasis", "micrometastasis", "macrometastasis", "carcinomatosis"})
# A carcinoma or a melanoma found here has come from elsewhere, unless it is of a kind that arises here.
_REACHED_BY_SPREAD = frozenset({"C22", "C38", "C40", "C41", "C42", "C48", "C49", "C70", "C71", "C72", "C77"})


def code_mention(mention: Mention, layout: Layout, places: Places) -> None:
    mention.section = layout.section_of(mention.first).kind
    _choose_term(mention, layout, places)
    mention.status, mention.cue, mention.likely = assertion(
        layout, mention.phrase_first, mention.phrase_end, is_specific=mention.histology > "8011"
    )
    if mention.status == "negated":
        return
    if mention.section == "history" or _names_specimen(mention, layout):
        mention.status = "history"
    elif mention.status == "affirmed" and mention.spread:
        mention.status = "metastatic"
    mention.side = places.side_near(mention)


def _choose_term(mention: Mention, layout: Layout, places: Places) -> None:
    histology = mention.patterns[0].term.histology
    origin, found = places.near(mention, histology)
    _note_spread(mention, layout)
    term = _term_at(mention.patterns, origin or ({} if mention.spread else found), places)
    mention.name, mention.histology, mention.behavior = term.text, term.histology, _behavior(term, mention.phrase)
    if mention.behavior == "3" and _has_spread_to(found, term.histology) and not origin.keys() & found.keys():
        mention.spread = True
    if mention.spread:
        found = {}
        origin = {subsite: weight for subsite, weight in origin.items() if subsite[:3] != "C77"}
    mention.places = found | {subsite: weight + found.get(subsite, 0) for subsite, weight in origin.items()}
    if term.where and len(term.where) == 1 and len(mention.patterns) == 1:
        mention.places.setdefault(best_subsite({}, term.where[0][:3], term.histology), HEADING)
    if scores := site_scores(mention.places, term.histology):
        mention.subsite = best_subsite(mention.places, max(scores, key=scores.__getitem__), term.histology)


def _term_at(patterns: list[Pattern], near: dict[str, float], places: Places) -> TumorTerm:
    """The best term that holds at this site: "papillary carcinoma" is 8260 in the thyroid, and 8130 in the bladder."""
    if not patterns[0].term.where and not any(pattern.term.where for pattern in patterns[1:3]):
        return patterns[0].term
    weights = {subsite: weight for subsite, weight in near.items() if subsite[:3] != "C77"}
    weights = weights or {
        subsite: weight for subsite, weight in places.in_report("8010").items() if subsite[:3] != "C77"
    }
    most = max(weights.values(), default=0)
    likely = [subsite for subsite, weight in weights.items() if weight >= 0.6 * most]
    for pattern in patterns:
        where = pattern.term.where
        if not where or any(subsite.startswith(where) for subsite in likely):
            return pattern.term
        # A term that only one organ has, such as "clear cell renal cell carcinoma", holds wherever it is found.
        if len(pattern.beside) > 1 and not any(
            other.beside == pattern.beside for other in patterns if other != pattern
        ):
            return pattern.term
    return patterns[0].term if patterns[0].term.histology != "8380" else patterns[0].term._replace(behavior="0")


def _behavior(term: TumorTerm, phrase: frozenset[str]) -> str:
    """ICD-O lets the words of a report change the behavior that a term is listed with."""
    if (
        term.behavior == "3"
        and phrase & {"insitu", "noninvasive"}
        and "invasive" not in phrase
        and term.histology < "9100"
    ):
        return "2"
    if term.behavior in "01" and "malignant" in phrase and "malignant" not in term.text.lower():
        return "3"
    return "1" if term.behavior == "0" and "borderline" in phrase else term.behavior


def _note_spread(mention: Mention, layout: Layout) -> None:
    spelled = layout.words.spelled
    start, stop = layout.clause(mention.first, 4)[0], layout.clause(mention.phrase_end - 1, 3)[1]
    first = max(start, min(mention.phrase_first, mention.first - 3))
    mention.spread = not _SPREAD_WORDS.isdisjoint(spelled[first : min(stop, mention.phrase_end + 1)])


def _has_spread_to(found: dict[str, float], histology: str) -> bool:
    if lineage(histology) not in ("carcinoma", "melanoma") or max(found.values(), default=0) <= NEARBY:
        return False
    usual = {site[:3] for site in usual_sites(histology)} if histology > "8011" else set()
    return all(site[:3] in _REACHED_BY_SPREAD and site[:3] not in usual for site in found)


def _names_specimen(mention: Mention, layout: Layout) -> bool:
    """Whether the term only says why tissue was taken: "Skin, melanoma scar, re-excision: ..."."""
    index = layout.specimen_of(mention.first)
    if index is None:
        return False
    specimen = layout.specimens[index]
    says_more = (
        specimen.kind == "procedure" and layout.words.gaps[specimen.body] & COLON and specimen.body < specimen.end
    )
    return bool(says_more) and mention.phrase_end < specimen.body and mention.first > specimen.first
