"""The single words that bear on a diagnosis, from the reader's tables."""

from collections import defaultdict
from functools import cache

from dac_core.diagnosis.terms import organ_terms, tumor_terms
from dac_core.models.tokens import STOP_WORDS, split_words

NO_TYPE = "8011"  # Up to here, a histology says no more than "carcinoma".

_SIDES = ("left", "right", "bilateral")


@cache
def organ_words() -> dict[str, frozenset[str]]:
    """The sites that each word names by itself, as "renal" and "nephrectomy" do the kidney."""
    sites = defaultdict(set)
    for organ in organ_terms():
        if organ.kind != "part" and len(words := split_words(organ.text)) == 1:
            sites[words[0]].add(organ.subsite[:3])
    return {word: frozenset(named) for word, named in sites.items()}


@cache
def diagnosis_words() -> frozenset[str]:
    """Every word of a tumor's or an organ's name, and the sides."""
    terms = [*(term.text for term in tumor_terms()), *(organ.text for organ in organ_terms()), *_SIDES]
    return frozenset(word for word in split_words(" ".join(terms)) if len(word) > 3 and word not in STOP_WORDS)
