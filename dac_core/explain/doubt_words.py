"""Masking words of a text, and the search for a few whose masking makes the model answer. It changes no result."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import chain, count
from typing import Literal

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from dac_core.explain.explanation import Explanation
from dac_core.models.tokens import UNKNOWN, Tokens, Vocabulary

MOST_WORDS = 10
MOST_CANDIDATES = 30

# Of some sets of words, the one whose masking leaves the model surest, and whether the model then answers.
BestSet = Callable[[Sequence[list[str]]], tuple[list[str], bool]]


@dataclass(frozen=True)
class MaskableText:
    """To mask a word, given in lower case, is to make it unknown to the model wherever the model reads it."""

    vocabulary: Vocabulary
    text: str

    @cached_property
    def _tokens(self) -> Tokens:
        return self.vocabulary.tokenize(self.text)

    @cached_property
    def _read_words(self) -> list[str]:
        words = self.vocabulary.split(self.text)[: self.vocabulary.max_words]
        return [word for word in words if word not in self.vocabulary.stop_words]

    @cached_property
    def words(self) -> list[str]:
        """The distinct words that the model reads and knows, in order of appearance."""
        known = self._tokens.ids != UNKNOWN
        return list(dict.fromkeys(word for word, is_known in zip(self._read_words, known, strict=True) if is_known))

    @cached_property
    def _stand_in(self) -> str:
        """One word that the model doesn't know, and that can't run into its neighbours."""
        spellings = chain(["masked"], (f"masked{number}" for number in count(1)))
        return f"[{next(word for word in spellings if self.vocabulary.ids([word])[0] == UNKNOWN)}]"

    def spans_of(self, words: Collection[str]) -> NDArray[np.int32]:
        """Every place where the model reads one of the words, shape (places, 2)."""
        return self._tokens.spans.compress([word in words for word in self._read_words], axis=0)

    def masked(self, words: Collection[str]) -> str:
        """The text with these words unknown to the model, and every other word in its position."""
        cuts = [0, *self.spans_of(words).ravel().tolist(), len(self.text)]
        return self._stand_in.join(self.text[start:end] for start, end in zip(cuts[::2], cuts[1::2], strict=True))

    def on_original(self, explanation: Explanation, words: Collection[str]) -> Explanation:
        """An explanation of ``masked(words)``, placed on the original text and without the masked words."""
        starts = self.vocabulary.tokenize(self.masked(words)).spans[:, 0]
        spans = self._tokens.spans[np.searchsorted(starts, explanation.columns["start"])]
        kept = ~np.isin(spans[:, 0], self.spans_of(words)[:, 0])
        columns = {**explanation.columns, "start": spans[:, 0], "end": spans[:, 1]}
        kept_columns = {name: cells[kept] for name, cells in columns.items()}
        return replace(explanation, unread_from=self._tokens.unread_from, columns=kept_columns)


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
