"""Reasons that a person names, by the words that stand for them."""

import re
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from dac_core.errors import InputError
from dac_core.reasons.causes.catalogue import UNEXPLAINED
from dac_core.reasons.keywords import parse_keywords

ANY_ENDING = "*"
MOST_CONCEPTS = 20

_LONGEST_NAME = 40
_MOST_WORDS = 200


@dataclass(frozen=True)
class Concept:
    """Part of the stored format: fields may be added only with a default."""

    name: str
    words: tuple[str, ...] = ()  # lower case; "metast*" stands for any ending
    several_organs: bool = False  # it also takes the reports whose reason is several tumors
    shorter_than: int = 0  # in words: such a report belongs here if no tested cause claims it

    def positions(self, words: Sequence[str], spell: Callable[[str], str] = str) -> list[int]:
        """Where its words stand among those of a report."""
        stems = tuple(spell(word.removesuffix(ANY_ENDING)) for word in self.words if word.endswith(ANY_ENDING))
        whole = {spell(word) for word in self.words if not word.endswith(ANY_ENDING)}
        return [at for at, word in enumerate(words) if word in whole or word.startswith(stems)]


def parse_words(text: str) -> tuple[str, ...]:
    """Like a keyword list, but a word is whole unless a star ends it."""
    words = []
    for piece in re.split(r"[\s,;]+|(?<=\*)", text):
        found = parse_keywords(piece)
        words += [*found[:-1], found[-1] + ANY_ENDING] if found and piece.endswith(ANY_ENDING) else found
    return tuple(dict.fromkeys(words))


def check_concepts(concepts: Sequence[Concept]) -> None:
    if len(concepts) > MOST_CONCEPTS:
        raise InputError(f"There can be at most {MOST_CONCEPTS} reasons.")
    names = Counter(concept.name.casefold() for concept in concepts)
    for concept in concepts:
        name = concept.name
        if not 0 < len(name) <= _LONGEST_NAME:
            raise InputError(f"Each reason needs a name of up to {_LONGEST_NAME} characters.")
        if name.casefold() == UNEXPLAINED:
            raise InputError(f"The name {name} is kept for reports without a reason. Choose another.")
        if names[name.casefold()] > 1:
            raise InputError(f"Two reasons are named {name}. Rename one, or put their words in one row.")
        if not (concept.words or concept.several_organs or concept.shorter_than > 0):
            raise InputError(f"The reason {name} needs at least one word.")
        if len(concept.words) > _MOST_WORDS:
            raise InputError(f"The reason {name} has more than {_MOST_WORDS} words.")
