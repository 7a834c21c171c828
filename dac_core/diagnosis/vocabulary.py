"""Which words are real, and which of them are harmless: words that can't be, or hide, the name of a cancer."""

import re
from collections import defaultdict
from functools import cache
from typing import Literal

from dac_core.diagnosis.spelling import plain
from dac_core.diagnosis.terms import organ_terms, other_terms, regions, table, tumor_terms

WordKind = Literal["finding", "descriptive", "plain", ""]

WORD_CLASSES = {row["kind"]: frozenset(map(plain, row["words"].split())) for row in table("word_classes")}

_BENIGN_ENDING = re.compile(r"(?!linitis).{3,}(itis|iasis|ectasia|ectasis|cele|pathy)")
_PROCEDURE_ENDING = re.compile(r".{3,}(ectomy|otomy|ostomy|oscopy|plasty|centesis|rrhaphy|pexy)")
_PREFIX = re.compile(
    r"non|peri|para|sub|intra|inter|supra|infra|retro|pre|post|endo|extra|juxta|trans|mid|micro|hemi|multi|fibro"
    r"|antero|postero|supero|infero"
)
# Levels, blocks, sizes and case numbers; but not the code of a cancer, a stage or a malignant category of biopsy.
_NUMBER = re.compile(
    r"(?!m?[89]\d{3}[236]$|(c\d[\dab]|d0\d|d3[23]|d4\d)(\.\d+)?$|b[45]|n[1-3]|m1)([a-z]?\d[\d.:x]*[a-z]{0,2}|[a-z]+\d{4,}\w*)"
)


def is_real_word(written: str) -> bool:
    """Whether this is a word of pathology or of everyday English as it stands, and so no slip for another."""
    return plain(written) in _kinds() or plain(written) in _tumor_words() or _has_medical_ending(plain(written))


def is_listed(word: str) -> bool:
    """Whether a word, in its plain spelling, is in the table of real words."""
    return word in _kinds()


def kind_of(word: str) -> WordKind:
    """A ``finding`` is benign, a ``plain`` word diagnoses nothing, and a ``descriptive`` one fits cancers too.

    Every other word, real or not, has the kind "": it could be a diagnosis.
    """
    kinds = _kinds()
    if word in kinds:
        return kinds[word]
    if _BENIGN_ENDING.fullmatch(word):
        return "finding"
    if len(word) == 1 or _NUMBER.fullmatch(word) or _PROCEDURE_ENDING.fullmatch(word):
        return "plain" if word.isascii() else ""
    prefix = _PREFIX.match(word)
    stems = [word.removesuffix("ly"), word.removesuffix("ally"), word[prefix.end() :] if prefix else ""]
    stems.append(re.sub(r"(?<=^..)\d+[a-z]?$|(?<=^...)\d+$", "", word))  # A stain, such as CD20.
    kind: WordKind = next((kinds[stem] for stem in stems if len(stem) > 1 and kinds.get(stem)), "")
    return "plain" if kind == "finding" else kind


def words_in(text: str) -> list[str]:
    return re.findall(r"[^\W_]+", text.lower())


def _has_medical_ending(word: str) -> bool:
    return bool(_BENIGN_ENDING.fullmatch(word) or _PROCEDURE_ENDING.fullmatch(word))


@cache
def _kinds() -> dict[str, WordKind]:
    listed: dict[str, list[str]] = defaultdict(list)
    for row in table("words"):
        listed[row["kind"]] += map(plain, row["words"].split())
    places = [organ.text for organ in organ_terms() if organ.subsite != "C80.9"] + [part.text for part in regions()]
    kinds: dict[str, WordKind] = dict.fromkeys(listed["real"], "")
    kinds |= dict.fromkeys([*map(plain, words_in(" ".join(places))), *listed["plain"]], "plain")
    kinds |= dict.fromkeys(listed["descriptive"], "descriptive")
    return kinds | dict.fromkeys(listed["finding"], "finding")


@cache
def _tumor_words() -> frozenset[str]:
    terms = [*(term.text for term in tumor_terms()), *other_terms("benign"), *other_terms("doubt")]
    return frozenset(map(plain, words_in(" ".join(terms)))).union(*WORD_CLASSES.values())
