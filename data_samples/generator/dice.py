"""Seeded random choices, and the small template language that varies the wording."""

import re
from collections.abc import Mapping
from random import Random
from typing import TypeVar

Option = TypeVar("Option")

_INNERMOST_CHOICE = re.compile(r"\[([^\[\]]*)\]")


class Dice(Random):
    def chance(self, probability: float) -> bool:
        return self.random() < probability

    def weighted(self, weights: Mapping[Option, float]) -> Option:
        return self.choices(list(weights), list(weights.values()))[0]

    def phrase(self, template: str, **fields: object) -> str:
        """Pick one wording from each `[this|that]`, which may nest, then fill each `{field}`."""
        while "[" in template:
            template = _INNERMOST_CHOICE.sub(lambda choice: self.choice(choice[1].split("|")), template)
        return template.format(**fields)
