"""Clues that a report states more than one tumor, or names two types for one."""

import re
from collections.abc import Iterator, Sequence

from dac_core.diagnosis.families import covers, histologies_agree, lineage, sites_agree
from dac_core.diagnosis.results import CONCLUDING, Finding
from dac_core.diagnosis.terms import usual_sites
from dac_core.reasons.causes import catalogue
from dac_core.reasons.causes.passages import Clue, Passages, best_named, organ_words, quoted, removal

_ANOTHER = re.compile(r"second|separate|synchronous|another|additional(?:ly)?|incidental(?:ly)?")
_SEVERAL_PRIMARIES = re.compile(
    r"(?<!/)synchronous|(?:multiple|two|second|separate) (?:primar\w+|sites)", re.IGNORECASE
)
_MOST_TRIED = 5
_LAST_VAGUE = "8035"  # Up to here, a carcinoma is named only by its look or its grade.


def other_tumors(report: Passages) -> Iterator[Clue]:
    """Each kind of tumor is taken out in turn, whether or not the reader takes it for a primary of its own."""
    primaries = [tumor.findings for tumor in report.diagnosis.tumors if tumor.reportable == "yes"]
    primary_of = {finding: number for number, findings in enumerate(primaries) for finding in findings}
    stated = [each for each in report.typed if each.status in ("affirmed", "replaced", "history")]

    def differ(one: Finding, other: Finding) -> bool:
        are_two = one in primary_of and other in primary_of and primary_of[one] != primary_of[other]
        return are_two or _are_unlike(one, other)

    kinds: dict[tuple[str, str, str], list[Finding]] = {}
    for finding in sorted(stated, key=lambda each: (each.section not in CONCLUDING, not each.site)):
        kinds.setdefault((finding.histology, finding.site, finding.side), []).append(finding)
    tried: list[Finding] = []
    for lead, *_ in kinds.values():
        kept = [each for each in stated if each.status != "history" and differ(lead, each)]
        if not kept or lead in tried or len({each.histology for each in tried}) > _MOST_TRIED:
            continue
        other = best_named(kept)
        removed = [each for each in report.typed if each is lead or (not differ(lead, each) and differ(other, each))]
        tried += removed
        if lead in primary_of and other in primary_of and primary_of[lead] != primary_of[other]:
            yield from _as_two_tumors(report, removed, kept, is_stated=True)
        elif _are_apart(lead, other) or lead.status == "history" or not _are_akin(report, lead, other):
            is_firm = all(each.status != "history" and each.site for each in (lead, other)) and _are_apart(lead, other)
            yield from _as_two_tumors(report, removed, kept, is_stated=is_firm or _is_announced(report, lead))
        else:
            said, span = f"The text names both {quoted(lead)} and {quoted(other)}.", (lead.start, lead.end)
            edit = removal(at for each in removed for at in report.between(each.start, each.end))
            yield Clue(catalogue.RIVAL_CODES, said, span, f"Removing {quoted(lead)}", edit, task="histology")
    yield from _several_primaries(report)


def _are_apart(one: Finding, other: Finding) -> bool:
    """Whether they are placed in different organs, in each of which that type arises."""
    arise = all(each.site in {site[:3] for site in usual_sites(each.histology)} for each in (one, other))
    return arise and not sites_agree(one.site, other.site)


def _are_unlike(one: Finding, other: Finding) -> bool:
    """One type in two organs is more often one tumor that has grown into both."""
    if one.histology == other.histology or min(one.histology, other.histology) <= _LAST_VAGUE:
        return False
    if _are_apart(one, other):
        return True
    return one.behavior == other.behavior == "3" and not histologies_agree(
        one.histology, other.histology, one.site or other.site
    )


def _are_akin(report: Passages, one: Finding, other: Finding) -> bool:
    """Whether two types could well be two readings of one tumor, or its parts."""
    if histologies_agree(one.histology, other.histology, one.site or other.site):
        return True
    if _is_announced(report, one):
        return False
    if report.between(other.start, other.end).start in report.sentence(one.start, one.end):
        return True
    if lineage(one.histology) != "carcinoma":
        return lineage(one.histology) == lineage(other.histology)
    return covers("8140", one.histology) and covers("8140", other.histology) and one.specimen == other.specimen


def _is_announced(report: Passages, finding: Finding) -> bool:
    words = (report.words[at] for at in report.sentence(finding.start, finding.end))
    return finding.status != "history" and any(map(_ANOTHER.fullmatch, words))


def _as_two_tumors(
    report: Passages, removed: Sequence[Finding], kept: Sequence[Finding], *, is_stated: bool
) -> Iterator[Clue]:
    """One's passages and its organ go. Where it has an end of the report to itself, so does all of that."""
    lead = best_named(removed)
    verb = "recalls" if all(each.status == "history" for each in removed) else "states"
    said = f"The report {verb} {report.named(lead)} beside {report.named(best_named(kept))}."
    spared = {at for each in kept for at in report.between(each.start, each.end)}
    narrow = {at for each in removed for at in report.passage(each)}
    narrow |= _naming(report, {each.site for each in removed} - {each.site for each in kept})
    wide: set[int] = set()
    if removed[0].start > kept[-1].end:
        wide = set(range(report.sentence(kept[-1].start, kept[-1].end).stop, len(report.words)))
    elif removed[-1].end < kept[0].start:
        wide = set(range(min(report.passage(kept[0]))))
    for positions in dict.fromkeys([frozenset(narrow - spared), frozenset((narrow | wide) - spared)]):
        change, span = "Removing what it says of the first", (lead.start, lead.end)
        yield Clue(catalogue.SEVERAL_TUMORS, said, span, change, removal(positions), is_stated)


def _several_primaries(report: Passages) -> Iterator[Clue]:
    """Where the report itself speaks of several primaries: all of its organs go, but one."""
    markers = list(_SEVERAL_PRIMARIES.finditer(report.text))
    sites = list(dict.fromkeys(site for word in report.words for site in sorted(organ_words().get(word, ()))))
    for site in sites[:_MOST_TRIED] if markers and len(sites) > 1 else ():
        positions = {at for marker in markers for at in report.between(*marker.span())}
        edit = removal(positions | (_naming(report, set(sites)) - _naming(report, {site})))
        said, span = f"The report says “{markers[0][0].lower()}”, and names several organs.", markers[0].span()
        yield Clue(catalogue.SEVERAL_TUMORS, said, span, "Removing all but one organ", edit, is_stated=True)


def _naming(report: Passages, sites: set[str]) -> set[int]:
    return {at for at, word in enumerate(report.words) if not sites.isdisjoint(organ_words().get(word, ()))}
