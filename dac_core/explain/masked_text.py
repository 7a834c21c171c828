"""A text with some of its words made unknown to the model."""

from collections.abc import Collection
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import chain, count

import numpy as np
from numpy.typing import NDArray

from dac_core.explain.explanation import Explanation
from dac_core.models.tokens import UNKNOWN, Tokens, Vocabulary


@dataclass(frozen=True)
class MaskableText:
    """Words are given in lower case, and are masked wherever the model reads them."""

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
