"""The words that the reader knows, and the kind of each, as a letter in the grammar of benign diagnoses."""

import re
from functools import cache, lru_cache

from dac_core.diagnosis.spelling import plain
from dac_core.diagnosis.terms import organ_terms, other_terms, regions, table, tumor_terms

WORDS = {row["kind"]: frozenset(map(plain, row["words"].split())) for row in table("word_classes")}
LETTERS = {kind: row["letter"] for row in table("word_kinds") for kind in row["kinds"].split(";")}

_BENIGN_ENDING = re.compile(r"(?!linitis).{3,}(itis|iasis|ectasia|ectasis|cele|pathy)")
_PROCEDURE_ENDING = re.compile(r".{3,}(ectomy|otomy|ostomy|oscopy|plasty|centesis|rrhaphy|pexy)")
# A prefix, an adverb's ending, or the number of a stain such as CD20.
_AFFIX = re.compile(
    r"^(non|peri|para|sub|intra|inter|supra|infra|retro|pre|post|endo|extra|juxta|trans|mid|micro|hemi|multi|fibro"
    r"|membrano|antero|postero|supero|infero)|(?<=ic)ally$|ly$|(?<=^..)\d+[a-z]?$|(?<=^...)\d+$"
)
# Levels, blocks, sizes and case numbers; but not the code of a cancer, a stage or a malignant category of biopsy.
_NUMBER = re.compile(
    r"(?!m?[89]\d{3}[236]$|(c\d[\dab]|d0\d|d3[23]|d4\d)(\.\d+)?$|b[45]|n[1-3]|m1)([a-z]?\d[\d.:x]*[a-z]{0,2}|[a-z]+\d{4,}\w*)"
)
_SIZE = re.compile(r"[\d.x]+[cm]m")


@lru_cache(maxsize=20_000)
def letter_of(word: str) -> str:
    """For a word that is in no listed phrase. Its ending, or the word that it is built on, may tell its kind."""
    if _BENIGN_ENDING.fullmatch(word):
        return "F"
    if _PROCEDURE_ENDING.fullmatch(word):
        return "B"
    if _NUMBER.fullmatch(word):
        return "MU" if _SIZE.fullmatch(word) else "M"
    if word in listed_words() or re.fullmatch("[a-z]", word):
        return listed_words().get(word, "H")
    stem = listed_words().get(_AFFIX.sub("", word), "?")
    return stem if stem == "D" or (stem == "Q" and word.endswith("ly")) else "J" if stem in "FHJPQ" else "?"


def is_real_word(written: str) -> bool:
    """Whether this is a word of pathology or of everyday English as it stands, and so no slip for another."""
    return (word := plain(written)) in listed_words() or word in _term_words() or letter_of(word) in "FB"


def words_in(text: str) -> list[str]:
    return re.findall(r"[^\W_]+", text.lower())


@cache
def listed_words() -> dict[str, str]:
    """The letter of each real word, by its plain spelling. None of them is taken for a slip."""
    places = [organ.text for organ in organ_terms() if organ.subsite != "C80.9"] + [part.text for part in regions()]
    listed = ((word, LETTERS[row["kind"]]) for row in table("words") for word in row["words"].split())
    return dict.fromkeys(map(plain, words_in(" ".join(places))), "H") | {plain(word): kind for word, kind in listed}


@cache
def _term_words() -> frozenset[str]:
    terms = [*(term.text for term in tumor_terms()), *other_terms("benign"), *other_terms("doubt")]
    return frozenset(map(plain, words_in(" ".join(terms)))).union(*WORDS.values())
