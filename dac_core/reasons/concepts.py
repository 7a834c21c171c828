"""Reasons that a person names, by the words that stand for them."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from dac_core.errors import InputError
from dac_core.reasons.keywords import parse_keywords

UNEXPLAINED = "Unexplained"
ANY_ENDING = "*"
MOST_CONCEPTS = 20

_LONGEST_NAME = 40
_MOST_WORDS = 200


@dataclass(frozen=True)
class Concept:
    """Part of the stored format: fields may be added only with a default."""

    name: str
    words: tuple[str, ...] = ()  # lower case; "metast*" stands for any ending
    several_organs: bool = False  # organs' names count too, where an explanation rests on two different ones
    shorter_than: int = 0  # in words: such a report belongs here if no concept's words claim it

    def matches(self, spellings: pd.Index) -> NDArray[np.bool_]:
        stems = tuple(word.removesuffix(ANY_ENDING) for word in self.words if word.endswith(ANY_ENDING))
        return np.array([word in self.words or word.startswith(stems) for word in spellings], dtype=bool)


def parse_words(text: str) -> tuple[str, ...]:
    """Like a keyword list, but a word is whole unless a star ends it."""
    words = []
    for piece in re.split(r"[\s,;]+|(?<=\*)", text):
        found = parse_keywords(piece)
        words += [*found[:-1], found[-1] + ANY_ENDING] if found and piece.endswith(ANY_ENDING) else found
    return tuple(dict.fromkeys(words))


DEFAULT_CONCEPTS = (
    Concept("Metastasis", parse_words("metast* mets primary origin unknown")),
    Concept("Lymph-node specimen", parse_words("lymph node nodes nodal sentinel lymphadenectomy")),
    Concept("Several sites", parse_words("synchronous multiple sites"), several_organs=True),
    Concept(
        "Hedged diagnosis",
        parse_words(
            "favor* favour* suspici* suggest* possibl* probabl* likely cannot excluded versus vs differential "
            "equivocal indeterminate uncertain consistent compatible"
        ),
    ),
    Concept("Too little text", parse_words("scant insufficient inadequate"), shorter_than=50),
)


def check_concepts(concepts: Sequence[Concept]) -> None:
    if len(concepts) > MOST_CONCEPTS:
        raise InputError(f"There can be at most {MOST_CONCEPTS} reasons.")
    names = Counter(concept.name.casefold() for concept in concepts)
    for concept in concepts:
        name = concept.name
        if not 0 < len(name) <= _LONGEST_NAME:
            raise InputError(f"Each reason needs a name of up to {_LONGEST_NAME} characters.")
        if name.casefold() == UNEXPLAINED.casefold() or name.startswith("“"):
            raise InputError(f"The name {name} is kept for the groups that are found. Choose another.")
        if names[name.casefold()] > 1:
            raise InputError(f"Two reasons are named {name}. Rename one, or put their words in one row.")
        if not (concept.words or concept.several_organs or concept.shorter_than > 0):
            raise InputError(f"The reason {name} needs at least one word.")
        if len(concept.words) > _MOST_WORDS:
            raise InputError(f"The reason {name} has more than {_MOST_WORDS} words.")
