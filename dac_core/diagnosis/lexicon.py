"""The term tables, arranged for quick look-up in a text."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from itertools import compress, count
from typing import Any, NamedTuple

from dac_core.diagnosis.spelling import Speller, plain
from dac_core.diagnosis.terms import TumorTerm, organ_terms, regions, table, tumor_terms
from dac_core.diagnosis.words import COLON, COMMA, COMPOUNDS, SEMICOLON, Words, split_words

WORD_CLASSES = {row["kind"]: frozenset(map(plain, row["words"].split())) for row in table("word_classes")}

BEHAVIOR_WORDS = frozenset({"invasive", "insitu", "noninvasive", "malignant", "benign"})
_UNNEEDED = frozenset({"cell", "type", "variant", "of", "the", "a", "an", "and", "arising", "nos", "primary"})
_CONNECTORS = frozenset({"with", "without", "in", "ex", "and", "showing"})
_HEAD = re.compile(
    r".*(oma|tosis|emia|plasia|plasm)|tumor|cancer|carcinoid|disease|disorder|syndrome|lesion|nevus|polyp|fibrosis"
)
# A term is also found under these other nouns, unless that makes it another term.
_OTHER_HEADS = {
    "carcinoma": ("adenocarcinoma", "cancer", "ca"),
    "adenocarcinoma": ("carcinoma", "adenoca"),
    "tumor": ("neoplasm",),
    "neoplasm": ("tumor", "neoplasia"),
    "neoplasia": ("neoplasm",),
}


class Mark(NamedTuple):
    """A listed phrase in a text, from word ``first`` up to word ``end``."""

    first: int
    end: int
    kind: str
    value: Any


class Phrases:
    """Finds listed phrases in a text: the longest at each place, and never two that overlap."""

    def __init__(self, entries: Iterable[tuple[Sequence[str], str, Any]]) -> None:
        self._trie: dict[str, Any] = {}
        for words, kind, value in entries:
            node = self._trie
            for word in words:
                node = node.setdefault(word, {})
            node.setdefault("", (kind, value))

    def find(self, words: Words) -> list[Mark]:
        spelled, gaps, marks, done = [*words.spelled, "_"], words.gaps, [], 0
        for first in compress(count(), map(self._trie.__contains__, spelled)):
            if first < done:
                continue
            node, end, found = self._trie[spelled[first]], first + 1, None
            while True:
                if "" in node:
                    found, done = node[""], end
                node = node.get(spelled[end])
                if node is None or gaps[end] & (COLON | COMMA | SEMICOLON):
                    break
                end += 1
            if found:
                marks.append(Mark(first, done, *found))
        return marks


class Pattern(NamedTuple):
    """A tumor term as the words that must stand by its noun, in any order, and those that must follow ("with ...")."""

    term: TumorTerm
    beside: frozenset[str]
    after: frozenset[str]
    rank: tuple[int, ...]


@dataclass(slots=True)
class Head:
    """A noun such as "carcinoma", with the terms that are built on it, the most telling first."""

    patterns: list[Pattern] = field(default_factory=list)
    modifiers: frozenset[str] = frozenset()
    stands_alone: bool = False


class Lexicon:
    def __init__(self, own_terms: Sequence[TumorTerm] = ()) -> None:
        terms = [*own_terms, *tumor_terms()]
        phrases, headings = list(_phrases()), list(_listed("headings", "section", "phrases"))
        cancer_words = _vocabulary(term.text for term in terms)
        other_words = _vocabulary(text for text, _, _ in [*phrases, *headings])
        self.spellings = other_words | cancer_words
        known = {*self.spellings, *COMPOUNDS}.union(*WORD_CLASSES.values())
        guiding = (text for text, kind, _ in [*phrases, *headings] if kind in _MENDED_KINDS)
        self.speller = Speller(known, [*cancer_words, *_vocabulary(guiding)])
        self.phrases = Phrases((self._spell(text), kind, value) for text, kind, value in phrases)
        self.headings = Phrases((self._spell(text), kind, value) for text, kind, value in headings)
        self.heads = self._heads(terms)

    def _spell(self, text: str) -> list[str]:
        return split_words(text, self.speller).spelled

    def _heads(self, terms: Sequence[TumorTerm]) -> dict[str, Head]:
        heads: dict[str, Head] = defaultdict(Head)
        for term in terms:
            noun, beside, after = _parts(self._spell(term.text))
            telling = len(beside - BEHAVIOR_WORDS)
            heads[noun].patterns.append(Pattern(term, beside, after, (telling, len(after), 1, len(beside))))
            if telling and term.histology not in ("8000", "8010"):
                for other in _OTHER_HEADS.get(noun, ()):
                    heads[other].patterns.append(Pattern(term, beside, after, (telling, len(after), 0, len(beside))))
        for head in heads.values():
            head.patterns.sort(key=lambda pattern: (pattern.rank, bool(pattern.term.where)), reverse=True)
            head.modifiers = frozenset().union(*(pattern.beside for pattern in head.patterns))
            head.stands_alone = any(not pattern.beside and not pattern.after for pattern in head.patterns)
        return dict(heads)


@lru_cache(maxsize=4)
def lexicon(own_terms: tuple[TumorTerm, ...] = ()) -> Lexicon:
    return Lexicon(own_terms)


_MENDED_KINDS = ("name", "list negation", "denial", "diagnosis", "addendum", "history")


def _phrases() -> Iterator[tuple[str, str, Any]]:
    """Where two tables list a phrase, the first has it."""
    yield from _listed("cues", "kind", "phrases")
    organs = sorted(organ_terms(), key=lambda organ: organ.kind == "part")
    parts = defaultdict(list)
    for organ in organs:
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
    return {plain(word): word for word in sorted(set(re.findall(r"[^\W_]+", " ".join(texts).lower())), reverse=True)}


def _parts(words: list[str]) -> tuple[str, frozenset[str], frozenset[str]]:
    """A term's noun, the words beside it, and the words from a "with" or "in" on."""
    nouns = [at for at, word in enumerate(words) if _HEAD.fullmatch(word)]
    cut = next((at for at, word in enumerate(words) if word in _CONNECTORS and nouns and at > nouns[0]), len(words))
    own = words.index("of") if "of" in words and nouns and words.index("of") > nouns[0] else cut
    named = [at for at, word in enumerate(words[:cut]) if not re.fullmatch(r"\d+|grade\d|insitu", word)] or [0]
    noun = max((at for at in nouns if at < min(cut, own)), default=named[-1])
    beside = frozenset(words[:noun] + words[noun + 1 : cut]) - _UNNEEDED
    return words[noun], beside, frozenset(words[cut:]) - _UNNEEDED
