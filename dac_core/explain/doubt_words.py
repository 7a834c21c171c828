"""The search for a few words whose masking makes the model answer. A diagnosis: it changes nothing."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Literal

import pandas as pd

from dac_core.explain.explanation import Explanation

MOST_WORDS = 10
MOST_CANDIDATES = 30

# Of some sets of words, the one whose masking leaves the model surest, and whether the model then answers.
BestSet = Callable[[Sequence[list[str]]], tuple[list[str], bool]]


@dataclass(frozen=True)
class DoubtWords:
    """``words`` is empty unless the outcome is "found". No one of them can be left unmasked."""

    outcome: Literal["found", "not found", "already answered", "held by a rule"]
    tasks: tuple[str, ...]
    words: tuple[str, ...] = ()
    places: int = 0  # where the words stand in the text
    candidates: int = 0
    rule: str = ""


def blamed_words(explanations: Sequence[Explanation], spell: Callable[[str], str]) -> list[str]:
    """From explanations of abstention and of confidence: the words that cast doubt, the most blamed first."""
    blames = []
    for found in explanations:
        weights = pd.Series(found.columns["weight"], index=list(map(spell, found.columns["word"])))
        blame = weights if found.output == "abstain" else -weights
        blames.append(blame[blame > 0].groupby(level=0).sum() / weights.abs().max())
    return list(pd.concat(blames).sort_values(ascending=False, kind="stable").index.unique())


def fewest_words(candidates: Sequence[str], best_set: BestSet) -> list[str]:
    """Add the best candidate until the model answers, then drop the words that it can do without."""
    words: list[str] = []
    answered = False
    while not answered and len(words) < min(MOST_WORDS, len(candidates)):
        words, answered = best_set([[*words, word] for word in candidates if word not in words])
    if not answered:
        return []
    while len(words) > 1:
        fewer, answered = best_set([[word for word in words if word != spared] for spared in words])
        if not answered:
            break
        words = fewer
    return words
