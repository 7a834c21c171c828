"""The words for a subsite, from the diagnosis reader's tables."""

from collections import defaultdict
from functools import cache

from dac_core.diagnosis.terms import organ_terms, regions


def organ_words(subsite: str, kind: str) -> list[str]:
    """Its terms of one kind: name, adjective, procedure or part; or region, such as "forearm" for skin."""
    return _words().get((subsite, kind), [])


@cache
def _words() -> dict[tuple[str, str], list[str]]:
    words: dict[tuple[str, str], list[str]] = defaultdict(list)
    for term in organ_terms():
        words[term.subsite, term.kind].append(term.text)
    for region in regions():
        for subsite in (region.skin, region.soft_tissue, region.lymph_node):
            words[subsite, "region"].append(region.text)
    return words
