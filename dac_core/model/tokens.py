"""The one tokenizer that training, explanation and highlighting share."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

# Stored with each model. Any change to how text becomes words needs a new version beside this one.
TOKENIZER_VERSION = 1
UNKNOWN = 0

# Letters and digits. A decimal stays whole, so that "2.5 cm" doesn't read like "grade 2".
_WORD = re.compile(r"[^\W_]+(?:(?<=\d)\.\d+)?")

TokenIds = NDArray[np.int32]


def word_spans(text: str) -> NDArray[np.int32]:
    """The start and end of every word, shape (words, 2): ``text[start:end]`` is the word as written."""
    return np.array([match.span() for match in _WORD.finditer(text)], dtype=np.int32).reshape(-1, 2)


def split_words(text: str) -> list[str]:
    """Every word of the text, in lower case."""
    return [word.lower() for word in _WORD.findall(text)]


@dataclass(frozen=True)
class Tokens:
    """The words of one text that a model reads."""

    ids: TokenIds  # (read,)
    spans: NDArray[np.int32]  # (read, 2)
    unread_from: int | None  # where the first word past the limit starts


@dataclass(frozen=True)
class Vocabulary:
    """The words that a model knows, and how many words of a report it reads. Word ``i`` has the id ``i + 1``."""

    words: tuple[str, ...]
    max_words: int = 1500

    @classmethod
    def fit(cls, texts: Iterable[str], *, max_words: int = 1500, min_reports: int = 2) -> "Vocabulary":
        """Keep the words that stand in at least ``min_reports`` texts, commonest first."""
        reports_with: Counter[str] = Counter()
        for text in texts:
            reports_with.update(set(split_words(text)[:max_words]))
        kept = [word for word, count in reports_with.items() if count >= min_reports]
        return cls(tuple(sorted(kept, key=lambda word: (-reports_with[word], word))), max_words)

    def __len__(self) -> int:
        return len(self.words) + 1

    @cached_property
    def _ids(self) -> dict[str, int]:
        return {word: index for index, word in enumerate(self.words, start=1)}

    def ids(self, words: Sequence[str]) -> TokenIds:
        """The ids of the lower-case words that fall within the limit."""
        lookup = self._ids.get
        return np.array([lookup(word, UNKNOWN) for word in words[: self.max_words]], dtype=np.int32)

    def tokenize(self, text: str) -> Tokens:
        spans = word_spans(text)
        unread_from = int(spans[self.max_words, 0]) if len(spans) > self.max_words else None
        return Tokens(self.ids(split_words(text)), spans[: self.max_words], unread_from)
