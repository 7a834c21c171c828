"""Clues in what a report says of its tumor: misread words, a metastasis, a hedge, or the lab's standard wording."""

import re
from collections.abc import Iterable, Iterator, Mapping
from itertools import pairwise

from dac_core.diagnosis.results import CONCLUDING, Finding
from dac_core.models.tokens import STOP_WORDS, split_words
from dac_core.reasons.causes import catalogue
from dac_core.reasons.causes.passages import Clue, Passages, best_named, diagnosis_words, organ_words, quoted, removal

_SPREAD = re.compile(r"(?:micro|macro)?metasta\w+|mets")
_ORIGIN = frozenset({"primary", "origin", "unknown"})
_NODE = frozenset({"lymph", "node", "nodes", "nodal", "sentinel", "lymphadenectomy"})
_NODE_REACH = 8  # words before a term, since a scan's line breaks cut its sentences short
_HEDGE = re.compile(
    r"\b(?:favou?r(?:s|ed|ing)?|(?:atypical cells\W+)?suspici\w+(?: for| of)?|suggesti\w+ of|possibl[ey]|probabl[ey]"
    r"|(?:most )?likely|versus|vs|(?:can ?not|not) (?:be )?(?:\w+ly )?(?:excluded?|ruled? out)"
    r"|differential(?: diagnosis)?(?: includes)?|equivocal|indeterminate|uncertain|inconclusive"
    r"|(?:not |non-?)diagnostic)\b",
    re.IGNORECASE,
)
_MOST_TRIED = 4
_DENIALS = frozenset({"no", "not", "non", "without", "negative", "free"})
_DENIAL_REACH = 3
_SIDES = {"1": "right", "2": "left"}
_IN_ANY_NAME = frozenset(
    {"carcinoma", "adenocarcinoma", "tumor", "malignant", "invasive", "cell", "type", "subtypes", "variant"}
)
_ENDING = re.compile(r"(?<=.{5})(?:ing|ous|ary|ic|ar|al|e|s|a)$")
_SHORT = 5


def misread_words(report: Passages, mends: Mapping[int, str]) -> Iterator[Clue]:
    """A slip counts in the name of a tumor, or in the passages that state one. A hyphen is no slip."""
    in_findings = {at for finding in report.typed if finding.counts for at in report.passage(finding)}
    telling = [
        at
        for at, word in mends.items()
        if word in diagnosis_words()
        and (at in in_findings or not in_findings or word.endswith(("oma", "emia")))
        and not (mends.get(at + 1) == "" and re.search(r"\w-\w", report.written(report.span(at, at + 1))))
    ]
    if not telling:
        return
    telling.sort(key=lambda at: (at not in in_findings, -len(mends[at])))
    spans = {mends[at]: report.span(at, at + (mends.get(at + 1) == "")) for at in reversed(telling)}
    shown = list(dict.fromkeys(mends[at] for at in telling))
    pairs = [f"“{report.written(spans[word])}” for “{word}”" for word in shown[:2]]
    said = f"The report has {' and '.join(pairs)}{', among others' if len(shown) > 2 else ''}."
    yield Clue(catalogue.DAMAGED_TEXT, said, spans[shown[0]], "Mending the misread words", mends, is_stated=True)


def spread(report: Passages) -> Iterator[Clue]:
    """A primary's report often lists positive nodes. They are a cause only if they decide the matter."""
    words = report.words
    present = [each for each in report.diagnosis.findings if each.counts and each.behavior in ("2", "3")]

    def marks_near(finding: Finding) -> set[int]:
        return {at for at in report.sentence(finding.start, finding.end) if _SPREAD.fullmatch(words[at])}

    def is_in_node(finding: Finding) -> bool:
        term = report.between(finding.start, finding.end)
        before = range(max(term.start - _NODE_REACH, 0), term.start) if marks_near(finding) else ()
        return any(words[at] in _NODE for at in (*report.passage(finding), *before))

    in_nodes = list(filter(is_in_node, present))
    elsewhere = [each for each in present if each not in in_nodes and marks_near(each)]
    in_place = [each for each in present if each in report.typed and each not in (*in_nodes, *elsewhere)]
    only_spread = any(tumor.metastatic for tumor in report.diagnosis.tumors[:1])
    for reason, findings in ((catalogue.METASTASIS, elsewhere), (catalogue.LYMPH_NODE, in_nodes)):
        if not findings:
            continue
        lead, is_node = best_named(findings), reason == catalogue.LYMPH_NODE
        is_only = not in_place and not (is_node and elsewhere)
        where = f"{'only ' if is_only else ''}{'in a lymph node' if is_node else 'as a metastasis'}"
        said = f"The report shows {quoted(lead)} {where}."
        span, passages = (lead.start, lead.end), {at for each in findings for at in report.passage(each)}
        marks = {at for each in (findings if is_node else present) for at in marks_near(each)}
        marks |= {at for at in passages if words[at] in _ORIGIN}
        if is_only:
            marks |= {
                at
                for at, word in enumerate(words)
                if word in (_NODE if is_node else _ORIGIN) or _SPREAD.fullmatch(word)
            }
        # Beside a primary, only a large effect makes a metastasis the cause.
        if marks:
            yield Clue(reason, said, span, "Removing the words that say so", removal(marks), is_only)
        if in_place:
            yield Clue(reason, said, span, "Removing those passages", removal(passages), is_only)
        if is_only and only_spread and any(each in report.typed for each in findings):
            yield Clue(reason, said, span)


def hedges(report: Passages) -> Iterator[Clue]:
    findings = [each for each in report.diagnosis.findings if each.status != "negated" and each.histology > "8001"]
    near = {at for each in findings for at in report.sentence(each.start, each.end)}
    plain_cues = [
        found.span() for found in _HEDGE.finditer(report.text) if near.intersection(report.between(*found.span()))
    ]
    hedged = [each for each in findings if each.status == "hedged" and each.cue]
    cues = [*(each.cue for each in hedged if each.cue), *plain_cues]
    if not cues:
        return
    lead = best_named(hedged) if hedged else None
    cue = lead.cue if lead and lead.cue else cues[0]
    said = f"The report says “{report.written(cue).lower()}”{f' of {quoted(lead)}' if lead else ''}."
    firm = [each for each in report.typed if each.status in ("affirmed", "metastatic")]
    is_stated = not firm or any(each.section in CONCLUDING or not each.counts for each in hedged)
    cue_words = {at for span in cues for at in report.between(*span)}
    edits = {frozenset(cue_words): "Removing the hedging words"}
    for kept in list(dict.fromkeys(each.histology for each in (*firm[:1], *hedged)))[:_MOST_TRIED]:
        spared = {at for each in findings if each.histology == kept for at in report.between(each.start, each.end)}
        others = {at for each in hedged if each.histology != kept for at in report.phrase(each)}
        edits.setdefault(frozenset((cue_words | others) - spared), "Removing the hedge and its alternative")
    if firm:
        spared = {at for each in firm for at in report.phrase(each)}
        sentences = {at for span in cues for at in report.sentence(*span)}
        edits.setdefault(frozenset(sentences - spared), "Removing the hedged passages")
    for positions, change in edits.items():
        yield Clue(catalogue.HEDGED, said, cue, change, removal(positions), is_stated)
    # "Consistent with" is how many firm diagnoses are worded.
    if plain_cues and lead in report.typed and not any(each.status == "affirmed" for each in firm):
        yield Clue(catalogue.HEDGED, f"{said} It gives no firm diagnosis.", cue)


def words_for_code(report: Passages, task: str, code: str) -> Iterator[Clue]:
    """Words anywhere in the report that point to one of the model's codes, which the reader didn't take from it."""
    main = report.diagnosis.tumors[0] if report.diagnosis.tumors else None
    own = [each for each in main.findings if each.histology == main.histology] if main else []
    if task == "histology" and not (main and code in (main.histology, *main.other_histologies)):
        in_own_term = {at for each in own for at in report.between(each.start, each.end)}
        found = sorted(_of_name(report, code, main.histology if main else "") - in_own_term)
    elif task in ("site", "subsite") and not (main and code[:3] in (main.site, *main.other_sites)):
        found = [at for at, word in enumerate(report.words) if code[:3] in organ_words().get(word, ())]
    elif task == "laterality" and not (main and code == main.laterality):
        found = [at for at, word in enumerate(report.words) if word == _SIDES.get(code)]
    else:
        return
    if shown := [at for at in found if _DENIALS.isdisjoint(report.words[max(at - _DENIAL_REACH, 0) : at])]:
        opening = f"Beside {report.named(best_named(own))}, the" if own else "The"
        said = f"{opening} text has “{report.words[shown[0]]}”, which points to {report.names.label(task, code)}."
        span, edit = report.span(shown[0], shown[0]), removal(found)
        yield Clue(catalogue.RIVAL_CODES, said, span, "Removing that", edit, is_stated=True, task=task, code=code)


def _of_name(report: Passages, histology: str, stated: str) -> set[int]:
    """Where the words stand that tell a histology's name from the stated one's, with any ending."""
    name, other = (split_words(report.names.name("histology", code)) for code in (histology, stated))
    telling = {word for word in name if len(word) > 3 and word not in (*other, *_IN_ANY_NAME, *STOP_WORDS)}
    # "Clear" and "small" tell something only of cells.
    of_cells = {word for word, following in pairwise(name) if following == "cell" and len(word) <= _SHORT}
    stems = tuple(_ENDING.sub("", word) for word in telling - of_cells if word not in organ_words())
    return {
        at
        for at, (word, following) in enumerate(pairwise([*report.words, ""]))
        if (word.startswith(stems) and word not in organ_words())
        or (word in of_cells & telling and following.startswith("cell"))
    }


def standard_wording(report: Passages, template: Iterable[int]) -> Iterator[Clue]:
    """``template`` has the positions of the wording that the lab's reports share."""
    findings = [each for each in report.typed if each.counts]
    positions = sorted(set(template).difference(at for each in findings for at in report.passage(each)))
    if positions and findings:
        said = f"{len(positions):,} of its {len(report.words):,} words are the lab's standard wording."
        span = report.span(positions[0], positions[0])
        yield Clue(catalogue.UNFAMILIAR_WORDING, said, span, "Removing them", removal(positions))
