"""The one tokenizer that training, explanation and highlighting share."""

import math
import re
import unicodedata
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import chain, islice
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from dac_core.kernels.pool import WORKERS, run_parallel
from dac_core.models.word_table import WordIndex

# Stored with each model, which keeps its results for good: any change to how text becomes words is a new version.
# Version 1 reads the text as written, and version 2 respells it first.
TOKENIZER_VERSION = 2
UNKNOWN = 0

# Letters and digits. A decimal stays whole, so that "2.5 cm" doesn't read like "grade 2".
_WORD = re.compile(r"[^\W_]+(?:(?<=\d)\.\d+)?")

_TEXTS_A_JOB = 64

# The usual lists won't do: they hold "no", "without", "well", "two", and parts of "grade I" and "HER-2".
_FUNCTION_WORDS = (
    "also an and are as at be been being but by for from had has have he his is it its of on onto or our she so "
    "such that the their them then there these they this those to upon was we were when where which while who will "
    "with would you your"
)
STOP_WORDS = tuple(_FUNCTION_WORDS.split())

TokenIds = NDArray[np.int32]

# Given the letters before and after a hyphen at a line's end, whether they are one word.
IsOneWord = Callable[[str, str], bool]

_PDFIUM_BREAK = "\x02"  # PDFium writes this or U+FFFE for a hyphen and the line break after it.
_LINE_END = r"[ \t]*(?:\r\n?|\n)[ \t]*"

_SOFT_HYPHEN_AT_LINE_END = re.compile(f"\xad(?={_LINE_END})")
_BREAK = re.compile(rf"-{_LINE_END}(?=([^\W\d_][^\W_]*))")
_LAST_WORD = re.compile(r"[^\W_]*\Z")
_LONGEST_WORD = 40
_PLAIN_BYTES = bytes(code for code in range(128) if chr(code) != _PDFIUM_BREAK)
_FEW_CHARACTERS = 16

_PLAIN_FORMS = {
    **dict.fromkeys("\xad\u200c\u200d\u2060\ufeff", ""),  # invisible, and no end of a word
    **dict.fromkeys(f"{_PDFIUM_BREAK}\ufffe\u200b", "-\n"),
    **dict.fromkeys("\u2010\u2011", "-"),
}


@dataclass(frozen=True)
class Tokens:
    """The words of one text that a model reads."""

    ids: TokenIds  # (read,)
    spans: NDArray[np.int32]  # (read, 2)
    unread_from: int | None  # where the first word past the limit starts


class Encoded(NamedTuple):
    """Many texts as a model reads them."""

    ids: list[TokenIds]
    word_counts: NDArray[np.int64]  # of all words, also those past the limit


@dataclass(frozen=True)
class Batch:
    """Reports laid end to end, without padding: report ``i`` is ``ids[starts[i] : starts[i + 1]]``."""

    ids: TokenIds
    starts: NDArray[np.int64]

    @classmethod
    def of(cls, reports: Sequence[TokenIds]) -> "Batch":
        ids = np.concatenate([np.empty(0, dtype=np.int32), *reports], dtype=np.int32)
        return cls(ids, np.cumsum([0, *map(len, reports)], dtype=np.int64))

    def __len__(self) -> int:
        return len(self.starts) - 1

    def distinct(self) -> tuple[NDArray[np.intp], "Batch"]:
        """The ids that occur, and this batch with each id replaced by its place among them."""
        occurs = np.bincount(self.ids) > 0
        places = np.cumsum(occurs, dtype=np.int32) - np.int32(1)
        return np.flatnonzero(occurs), Batch(places[self.ids], self.starts)

    def followed_by(self, other: "Batch") -> "Batch":
        return Batch(
            np.concatenate([self.ids, other.ids]), np.concatenate([self.starts, other.starts[1:] + len(self.ids)])
        )


@dataclass(frozen=True)
class Vocabulary:
    """The words that a model knows, and how many words of a report it reads. Word ``i`` has the id ``i + 1``.

    Stop words count toward the limit and are then passed over, so that their neighbours meet.
    """

    words: tuple[str, ...]
    max_words: int = 1500
    stop_words: tuple[str, ...] = ()
    tokenizer_version: int = TOKENIZER_VERSION

    @classmethod
    def fit(
        cls,
        texts: Iterable[str],
        *,
        max_words: int = 1500,
        min_reports: int = 2,
        max_size: int | None = None,
        stop_words: tuple[str, ...] = (),
    ) -> "Vocabulary":
        """Keep the words that stand in at least ``min_reports`` texts, commonest first, up to ``max_size`` of them."""
        reports_with: Counter[str] = Counter()
        for text in texts:
            reports_with.update(set(split_words(text)[:max_words]))
        kept = [word for word, count in reports_with.items() if count >= min_reports and word not in stop_words]
        return cls(tuple(sorted(kept, key=lambda word: (-reports_with[word], word))[:max_size]), max_words, stop_words)

    def with_words(self, words: Iterable[str]) -> "Vocabulary":
        """The new ones come last."""
        return replace(self, words=(*self.words, *(word for word in words if word not in self._ids)))

    def __len__(self) -> int:
        return len(self.words) + 1

    @cached_property
    def _ids(self) -> dict[str, int]:
        """Stop words come after the last real id."""
        return {word: index for index, word in enumerate(self.words + self.stop_words, start=1)}

    @cached_property
    def is_wordy(self) -> NDArray[np.bool_]:
        """For each id, whether it is neither a number nor a word of one or two letters."""
        return np.array([True, *(len(word) > 2 and not word[0].isdigit() for word in self.words)])

    def split(self, text: str) -> list[str]:
        """Every word of the text as this model spells it, in lower case."""
        return _split(self._respell(text))

    def spell(self, word: str) -> str:
        """One word of a report, or one that was typed, as this model spells it."""
        return word.lower() if word.isascii() and word.isalnum() else "".join(self.split(word))

    def spans(self, text: str) -> NDArray[np.int32]:
        """The start and end of every word, shape (words, 2): ``text[start:end]`` is the word as written."""
        plain = self._respell(text)
        spans = np.array([match.span() for match in _WORD.finditer(plain)], dtype=np.int32).reshape(-1, 2)
        return spans if plain == text else origins(text, self._is_one_word)[spans]

    def _respell(self, text: str) -> str:
        return text if self.tokenizer_version == 1 else respell(text, self._is_one_word)

    def _is_one_word(self, before: str, after: str) -> bool:
        """At a line's end "carci-noma" is one word and "non-small" two: is the whole as common as its rarer part?"""
        whole, *parts = (self._ids.get(word, math.inf) for word in (before + after, before, after))
        all_unknown = bool(self.words) and min(parts) == math.inf
        return whole < max(parts) or all_unknown

    def ids(self, words: Sequence[str]) -> TokenIds:
        """The ids of the lower-case words that fall within the limit."""
        return self._without_stop_words(self._look_up(words))

    def _without_stop_words(self, ids: TokenIds) -> TokenIds:
        return ids[ids < len(self)] if self.stop_words else ids

    def _look_up(self, words: Sequence[str]) -> TokenIds:
        lookup = self._ids.get
        return np.array([lookup(word, UNKNOWN) for word in words[: self.max_words]], dtype=np.int32)

    def tokenize(self, text: str) -> Tokens:
        spans = self.spans(text)
        unread_from = int(spans[self.max_words, 0]) if len(spans) > self.max_words else None
        ids = self._look_up(self.split(text))
        read = ids < len(self)
        return Tokens(ids[read], spans[: self.max_words][read], unread_from)

    @cached_property
    def _index(self) -> WordIndex:
        return WordIndex.of(self.words + self.stop_words)

    def encode(self, texts: Iterable[str]) -> Encoded:
        """``ids(split(text))`` for each text, compiled and on all cores."""
        ids, counts = [], []
        index, remaining = self._index, map(self._respell, texts)
        while some := list(islice(remaining, 16 * WORKERS * _TEXTS_A_JOB)):
            jobs = [some[first : first + _TEXTS_A_JOB] for first in range(0, len(some), _TEXTS_A_JOB)]
            scanned = run_parallel(lambda job: index.scan(job, self.max_words), jobs)
            for text, found in zip(some, chain.from_iterable(scanned), strict=True):
                read, count = found or self._encode_plainly(text)
                ids.append(self._without_stop_words(read))
                counts.append(count)
        return Encoded(ids, np.array(counts, dtype=np.int64))

    def _encode_plainly(self, respelled: str) -> tuple[TokenIds, int]:
        words = _split(respelled)
        return self.ids(words), len(words)


def _split(text: str) -> list[str]:
    return [word.lower() for word in _WORD.findall(text)]


# For text that no model reads. A model's own reading is that of its vocabulary.
_ANY_WORDS = Vocabulary((), max_words=0)
split_words, word_spans = _ANY_WORDS.split, _ANY_WORDS.spans


def count_words(texts: Iterable[str]) -> NDArray[np.int64]:
    return _ANY_WORDS.encode(texts).word_counts


def distinct_words(texts: Iterable[str]) -> tuple[str, ...]:
    """Sorted. It is quick on texts that repeat a few thousand words."""
    return tuple(sorted(set(split_words(" ".join(set(chain.from_iterable(map(str.split, texts))))))))


class _PlainForms(dict[int, str]):
    """A table for ``str.translate`` that learns each character when it first meets it."""

    def __missing__(self, code: int) -> str:
        character = chr(code)
        bare = "".join(
            part for part in unicodedata.normalize("NFKD", character) if unicodedata.category(part)[0] != "M"
        )
        # A sign such as ™ or ½ is not spelt out, since that would join it to its neighbours.
        self[code] = bare if not bare or (bare.isalnum() and character.isalnum()) else character
        return self[code]


_plain_forms = _PlainForms(str.maketrans(_PLAIN_FORMS))


def respell(text: str, is_one_word: IsOneWord) -> str:
    """As it would be typed plainly: without ligatures, accents, soft hyphens, and words broken at a line's end."""
    plain = _plain_characters(_show_soft_hyphens(text))
    return _BREAK.sub(lambda found: "" if _joins(found, is_one_word) else found[0], plain)


def origins(text: str, is_one_word: IsOneWord) -> NDArray[np.int32]:
    """The place in ``text`` of each character of its respelling, and last the length of ``text``."""
    text = _show_soft_hyphens(text)
    places = np.repeat(np.arange(len(text) + 1, dtype=np.int32), [*(len(_plain_forms[ord(each)]) for each in text), 1])
    kept = np.ones(len(places), dtype=bool)
    for found in _BREAK.finditer(_plain_characters(text)):
        kept[found.start() : found.end()] = not _joins(found, is_one_word)
    return places[kept]


def _show_soft_hyphens(text: str) -> str:
    return _SOFT_HYPHEN_AT_LINE_END.sub("-", text) if "\xad" in text else text


def _plain_characters(text: str) -> str:
    """``text.translate(_plain_forms)``, which is slow, so the few odd characters of a usual text are sought out."""
    if text.isascii() and _PDFIUM_BREAK not in text:
        return text
    odd = set(text.encode(errors="surrogatepass").translate(None, _PLAIN_BYTES).decode(errors="surrogatepass"))
    if len(odd) > _FEW_CHARACTERS:
        return text.translate(_plain_forms)
    for character in odd:
        text = text.replace(character, _plain_forms[ord(character)])
    return text


def _joins(found: re.Match[str], is_one_word: IsOneWord) -> bool:
    before = _LAST_WORD.search(found.string, max(found.start() - _LONGEST_WORD, 0), found.start())
    return before is not None and before[0].isalpha() and is_one_word(before[0].lower(), found[1].lower())
