"""Giving each tumor term its status, its site and its code."""

from collections.abc import Iterator

from dac_core.diagnosis.assertion import assertion, is_general_remark
from dac_core.diagnosis.families import lineage, sites_agree
from dac_core.diagnosis.layout import Layout
from dac_core.diagnosis.lexicon import Pattern
from dac_core.diagnosis.mentions import Mention
from dac_core.diagnosis.places import HEADING, NEARBY, ORIGIN, Places, best_subsite, is_usual, site_scores
from dac_core.diagnosis.terms import CODES, TumorTerm
from dac_core.diagnosis.vocabulary import WORDS
from dac_core.diagnosis.words import COLON

_HEADING_REACH = 15
_FEWEST_OPTIONS = 4
_LATE_NUMBERS = frozenset(map(str, range(7, 40)))


def code_mentions(mentions: list[Mention], layout: Layout, places: Places) -> None:
    remark_end = -1
    for previous, mention in zip([None, *mentions], mentions, strict=False):
        mention.section = layout.section_of(mention.first).kind
        mention.specimen = layout.specimen_of(mention.first)
        is_specific = mention.patterns[0].term.histology > "8011"
        said = assertion(layout, mention.phrase_first, mention.phrase_end, is_specific=is_specific)
        mention.status, mention.cue, mention.likely = said
        if mention.status == "affirmed" and (mention.phrase_first <= remark_end or is_general_remark(mention, layout)):
            mention.status = "hedged"
            remark_end = min(mention.phrase_end + 2, layout.clause(mention.first, 30)[1] - 1)  # The list may go on.
        if _is_called_metastatic(mention, previous, layout):
            mention.spread = "stated"
        _place_and_code(mention, layout, places)
        if mention.status != "negated" and (mention.section == "history" or _names_specimen(mention, layout)):
            mention.status = "history"
        elif mention.status == "affirmed" and mention.spread:
            mention.status = "metastatic"
    for option in _options_of_forms(mentions, layout):
        option.status = "hedged"


def _place_and_code(mention: Mention, layout: Layout, places: Places) -> None:
    origin, found = places.near(mention, mention.patterns[0].term.histology)
    term = _term_at(mention.patterns, origin or ({} if mention.spread else found), places)
    mention.is_subtyped = any(pattern.strength and pattern.term is term for pattern in mention.patterns)
    mention.name, mention.histology, mention.behavior = term.text, term.histology, _behavior(term, mention.phrase)
    if not mention.spread and mention.behavior == "3" and _has_spread(mention, origin, found, layout):
        mention.spread = "implied"
    if any(subsite.startswith(CODES["mouth and throat"]) for subsite in found) and term.histology[:3] == "807":
        # A resection of the mouth often takes some skin with it.
        found = {subsite: weight for subsite, weight in found.items() if subsite[:3] != "C44"}
    if mention.spread:
        found, origin = {}, {subsite: weight for subsite, weight in origin.items() if subsite[:3] != "C77"}
    mention.places = found | {subsite: weight + found.get(subsite, 0) for subsite, weight in origin.items()}
    if len(term.where) == 1 and len(mention.patterns) == 1:
        mention.places.setdefault(best_subsite({}, term.where[0][:3], term.histology), HEADING)
    if scores := site_scores(mention.places, term.histology):
        mention.subsite = best_subsite(mention.places, max(scores, key=scores.__getitem__), term.histology)
    mention.side = places.side_near(mention)


def _term_at(patterns: list[Pattern], near: dict[str, float], places: Places) -> TumorTerm:
    """The best term that holds at this site: "papillary carcinoma" is 8260 in the thyroid, and 8130 in the bladder."""
    anywhere = next((pattern for pattern in patterns if not pattern.term.where), None)
    if anywhere is patterns[0]:
        return anywhere.term
    weights = _outside_nodes(near) or _outside_nodes(places.in_report("8010"))
    likely = [subsite for subsite, weight in weights.items() if weight >= 0.6 * max(weights.values())]
    holding = (each for each in patterns if any(subsite.startswith(each.term.where or "") for subsite in likely))
    here = next(holding, anywhere)
    # A term that only one organ has, such as "clear cell renal cell carcinoma", holds wherever it is found.
    if here and patterns[0].strength <= max(1, here.strength):
        return here.term
    # Outside the endometrium, "atypical hyperplasia" is no in situ cancer.
    return patterns[0].term._replace(behavior="0") if patterns[0].term.histology == "8380" else patterns[0].term


def _outside_nodes(weights: dict[str, float]) -> dict[str, float]:
    return {subsite: weight for subsite, weight in weights.items() if subsite[:3] not in ("C76", "C77")}


def _behavior(term: TumorTerm, phrase: frozenset[str]) -> str:
    """ICD-O lets the words of a report change the behavior that a term is listed with."""
    if term.behavior == "3":
        is_confined = ("insitu" in phrase or "noninvasive" in phrase) and "invasive" not in phrase
        return "2" if is_confined and lineage(term.histology) in ("carcinoma", "melanoma", "") else "3"
    if term.behavior in "01" and "malignant" in phrase and "malignant" not in term.text.lower():
        return "3"
    return "1" if term.behavior == "0" and "borderline" in phrase else term.behavior


def _is_called_metastatic(mention: Mention, previous: Mention | None, layout: Layout) -> bool:
    spelled = layout.words.spelled
    start, stop = layout.clause(mention.first, 12)[0], layout.clause(mention.phrase_end - 1, 6)[1]
    # "Metastatic carcinoma, consistent with ductal carcinoma" names one metastasis twice.
    if previous and previous.spread == "stated" and mention.likely and previous.first >= start:
        return True
    first = max(start, min(mention.phrase_first, mention.first - 3), previous.phrase_end if previous else 0)
    if not WORDS["spread"].isdisjoint(spelled[first : min(stop, mention.phrase_end + 1)]):
        return True
    if previous and previous.first >= start and previous.name == "metastasis" and previous.is_current:
        return spelled[previous.end] in ("of", "from")
    hedges = (mark for mark in layout.marks_in(mention.phrase_end, stop) if mark.kind == "likely")
    return any(not WORDS["spread"].isdisjoint(spelled[hedge.end : hedge.end + 2]) for hedge in hedges)


def _has_spread(mention: Mention, origin: dict[str, float], found: dict[str, float], layout: Layout) -> bool:
    """Whether the specimen is not where the tumor arose, though the report never says "metastatic"."""
    specimen = [subsite for subsite, weight in found.items() if weight > NEARBY]
    may_spread = lineage(mention.histology) in ("carcinoma", "neuroendocrine", "melanoma")
    if mention.specimen is None or mention.section == "synoptic" or not specimen or not may_spread:
        return False
    if any(sites_agree(source, subsite) for source in origin for subsite in specimen):
        return False
    if "invasive" in mention.phrase or mention.first - layout.specimens[mention.specimen].body > _HEADING_REACH:
        return False
    is_native = mention.is_specific and any(is_usual(subsite, mention.histology) for subsite in specimen)
    is_reached = all(subsite.startswith(CODES["reached by spread"]) for subsite in specimen)
    return ORIGIN in origin.values() or (is_reached and not is_native)


def _names_specimen(mention: Mention, layout: Layout) -> bool:
    """Whether the term only says why tissue was taken: "Skin, melanoma scar, re-excision: ..."."""
    if mention.section == "specimen":
        is_label = mention.first - layout.section_of(mention.first).body <= _HEADING_REACH
        return is_label and layout.has_diagnosis
    if mention.specimen is None:
        return False
    specimen = layout.specimens[mention.specimen]
    says_more = specimen.kind == "procedure" and layout.words.gaps[specimen.body] & COLON
    return bool(says_more) and specimen.first < mention.first and mention.phrase_end < specimen.body < specimen.end


def _options_of_forms(mentions: list[Mention], layout: Layout) -> Iterator[Mention]:
    """Many kinds of tumor in a row are the choices printed on a form, and none of them is a diagnosis."""
    spelled = layout.words.spelled
    runs: list[list[Mention]] = []
    for mention in mentions:
        if mention.status == "affirmed":
            last = runs[-1][-1] if runs else None
            is_next = last and mention.phrase_first - last.phrase_end <= 6 and mention.specimen == last.specimen
            if last and is_next and "focus" not in spelled[last.end : mention.first]:
                runs[-1].append(mention)
            else:
                runs.append([mention])
    for run in (run for run in runs if len(run) > 2):
        kinds = {mention.histology for mention in run if mention.behavior == "3" and mention.is_specific}
        # A mixed germ cell tumor does list its parts, but no diagnosis lists its findings far beyond number 5.
        late_numbers = sum(spelled[mention.phrase_first - 1] in _LATE_NUMBERS for mention in run)
        if sum(lineage(kind) != "germ cell" for kind in kinds) >= _FEWEST_OPTIONS or late_numbers > 2:
            yield from run
