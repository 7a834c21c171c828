"""The term tables, arranged for quick look-up in a text."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache
from typing import Any, NamedTuple

from dac_core.diagnosis.matching import KeySet, Phrases, keys_of
from dac_core.diagnosis.spelling import Speller, plain
from dac_core.diagnosis.terms import TumorTerm, organ_terms, regions, table, tumor_terms
from dac_core.diagnosis.vocabulary import WORDS, listed_words, words_in
from dac_core.diagnosis.words import Splitter

PLACES = frozenset({"name", "adjective", "operation", "region"})
"""The kinds of phrase that tell a part of the body."""
SIDES = {"right": "1", "left": "2", "both": "4"}

_NOUN = re.compile(
    r".*(oma|osis|emia|penia|pathy|plasia|plasm)|tumor|cancer|carcinoid|disease|disorder|syndrome|lesion|nevus"
    r"|polyp|cyst|ipmn"
)
# A term is also found under these other nouns, unless that makes it another term.
_OTHER_NOUNS = {row["noun"]: row["others"].split() for row in table("other_nouns")}
# Besides tumor terms, slips are mended only in the words of these kinds of phrase.
_MENDED_KINDS = ("name", "list negation", "denial", "diagnosis", "addendum", "history")


class Pattern(NamedTuple):
    """A tumor term as the words that must stand by its noun, in any order, and those that must follow ("with ...")."""

    term: TumorTerm
    beside: frozenset[str]
    after: frozenset[str]
    strength: int
    """How many of its words name a kind of tumor, and not just a grade or a behavior."""
    is_own: bool
    """Whether it was listed under this noun, or under a like one."""

    @property
    def rank(self) -> tuple[int, ...]:
        lesser = len(self.beside - WORDS["behavior"])
        is_specific = self.term.histology > "8011"
        return is_specific, self.strength, len(self.after), lesser, self.is_own, len(self.beside), bool(self.term.where)


class Noun:
    """A word such as "carcinoma", with the terms that are built on it."""

    def __init__(self, patterns: list[Pattern]) -> None:
        self.patterns = sorted(patterns, key=lambda pattern: pattern.rank, reverse=True)
        self.modifiers: frozenset[str] = frozenset().union(*(pattern.beside for pattern in patterns))
        self.followers: frozenset[str] = frozenset().union(*(pattern.after for pattern in patterns))
        self.stands_alone = any(not pattern.beside and not pattern.after for pattern in patterns)


@lru_cache(maxsize=20_000)
def patterns_within(noun: Noun, modifiers: frozenset[str], followers: frozenset[str] = frozenset()) -> list[Pattern]:
    """The noun's terms that need no other words beside it and after it than these, the most telling first."""
    return [pattern for pattern in noun.patterns if pattern.beside <= modifiers and pattern.after <= followers]


class Lexicon:
    def __init__(self, own_terms: Sequence[TumorTerm] = ()) -> None:
        replaced = {term.text.lower() for term in own_terms if not term.where}
        terms = [*own_terms, *(term for term in tumor_terms() if term.text.lower() not in replaced)]
        phrases, headings = list(listed_phrases()), list(_listed("headings", "section", "phrases"))
        tumor_words = _vocabulary(term.text for term in terms)
        self.spellings = _vocabulary(text for text, _, _ in [*phrases, *headings]) | tumor_words
        guiding = _vocabulary(text for text, kind, _ in [*phrases, *headings] if kind in _MENDED_KINDS)
        known = set(self.spellings).union(*WORDS.values())
        self.splitter = Splitter(Speller(known, [*tumor_words, *guiding], listed_words()))
        self.phrases, self.headings = self._phrases(phrases), self._phrases(headings)
        self.nouns = self._nouns(terms)
        self.noun_keys, self.before_a_label = KeySet(keys_of(self.nouns)), KeySet(keys_of(WORDS["before a label"]))
        self.abbreviations = {plain(word) for term in terms for word in term.text.split() if word.isupper()}

    def _phrases(self, listed: list[tuple[str, str, Any]]) -> Phrases:
        return Phrases(self.splitter.spell_each([entry[0] for entry in listed]), [entry[1:] for entry in listed])

    def _nouns(self, terms: Sequence[TumorTerm]) -> dict[str, Noun]:
        patterns = defaultdict(list)
        for term, words in zip(terms, self.splitter.spell_each([term.text for term in terms]), strict=True):
            noun, beside, after = _parts(words)
            strength = len(beside - WORDS["behavior"] - WORDS["lesser"])
            patterns[noun].append(Pattern(term, beside, after, strength, True))
            for other in _OTHER_NOUNS.get(noun, ()) if beside - WORDS["behavior"] else ():
                if term.histology > ("8139" if other == "adenocarcinoma" else "8011"):
                    patterns[other].append(Pattern(term, beside, after, strength, False))
        return {noun: Noun(its_patterns) for noun, its_patterns in patterns.items()}


@lru_cache(maxsize=4)
def lexicon(own_terms: tuple[TumorTerm, ...] = ()) -> Lexicon:
    return Lexicon(own_terms)


def listed_phrases() -> Iterator[tuple[str, str, Any]]:
    """Where two tables list a phrase, the first has it."""
    yield from _listed("cues", "kind", "phrases")
    parts = defaultdict(list)
    for organ in organ_terms():
        if organ.kind == "part":
            parts[organ.text].append(organ.subsite)
        else:
            yield organ.text, "operation" if organ.kind == "procedure" else organ.kind, organ.subsite
    yield from ((region.text, "region", region) for region in regions())
    yield from ((text, "part", subsites) for text, subsites in parts.items())
    yield from _listed("other_terms", "kind", "terms")


def _listed(name: str, kind: str, phrases: str) -> Iterator[tuple[str, str, None]]:
    return ((text, row[kind], None) for row in table(name) for text in row[phrases].split(";"))


def _vocabulary(texts: Iterable[str]) -> dict[str, str]:
    """Each word of the texts, by its plain spelling."""
    return {plain(word): word for word in sorted(set(words_in(" ".join(texts))), reverse=True)}


def _parts(words: list[str]) -> tuple[str, frozenset[str], frozenset[str]]:
    """A term's noun, the words beside it, and the words from a "with" or "in" on."""
    nouns = [at for at, word in enumerate(words) if _NOUN.fullmatch(word)]
    later = range(nouns[0] + 1, len(words)) if nouns else ()
    cut = next((at for at in later if words[at] in WORDS["connector"]), len(words))
    own_end = next((at for at in later if words[at] == "of"), cut)
    named = [at for at, word in enumerate(words[:cut]) if not re.fullmatch(r"\d+|grade\d|insitu", word)] or [0]
    noun = max((at for at in nouns if at < min(cut, own_end)), default=named[-1])
    beside = frozenset(words[:noun] + words[noun + 1 : cut]) - WORDS["unneeded"]
    return words[noun], beside, frozenset(words[cut:]) - WORDS["unneeded"]
