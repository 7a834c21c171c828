"""Starting embeddings from a word2vec or GloVe file."""

import gzip
import zlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from io import BufferedIOBase
from itertools import chain, takewhile
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from dac_core.errors import InputError

WIDEST = 2048

_LONGEST_LINE = 64 * WIDEST

# A word, and its vector as text or as raw floats. Most are never needed, so they are parsed late.
_Entries = Iterator[tuple[bytes, bytes]]


@dataclass(frozen=True)
class WordVectors:
    ids: NDArray[np.intp]  # token ids
    values: NDArray[np.float32]  # (ids, width), with a root mean square of 1


def read_word_vectors(path: Path, words: Sequence[str]) -> WordVectors:
    """The vectors that the file has for a vocabulary's words. A word in lower case wins over its other spellings.

    The file is text, or word2vec's binary form if it is named ``.bin``. Either may be packed as ``.gz``.
    """
    name, ids = path.name.lower(), {word: index for index, word in enumerate(words, start=1)}
    binary = name.removesuffix(".gz").endswith(".bin")
    found: dict[int, NDArray[np.float32]] = {}
    try:
        with gzip.open(path) if name.endswith(".gz") else path.open("rb") as file:
            for spelling, vector in _binary_entries(file) if binary else _text_entries(file):
                word = spelling.decode("utf-8", "replace")
                token = ids.get(word.lower())
                if token and (word in ids or token not in found):
                    found[token] = _parse(vector, binary=binary)
    except (OSError, EOFError, zlib.error) as error:
        raise InputError(
            f"Can't read the embeddings file {path}: {getattr(error, 'strerror', None) or error}."
        ) from error
    except ValueError as error:
        raise InputError(
            f"{path.name} is not a whole word2vec or GloVe file. Each line needs a word and then the same count of "
            f"numbers, at most {WIDEST:,}, with spaces between. A binary word2vec file needs a name that ends in .bin."
        ) from error
    if not found:
        raise InputError(f"{path.name} has a vector for no word of the training reports.")
    values = np.array(list(found.values()))
    size = np.sqrt(np.square(values, dtype=np.float64).mean())
    return WordVectors(np.array(list(found)), (values / (size or 1)).astype(np.float32))


def _parse(vector: bytes, *, binary: bool) -> NDArray[np.float32]:
    values = np.frombuffer(vector, dtype="<f4") if binary else np.array(vector.split(), dtype=np.float32)
    _require(bool(np.isfinite(values).all()))
    return values


def _require(holds: bool) -> None:
    if not holds:
        raise ValueError("malformed word vectors")


def _text_entries(file: BufferedIOBase) -> _Entries:
    """word2vec's first line gives the counts of words and of numbers. GloVe has no such line."""
    lines = (line for line in iter(lambda: file.readline(_LONGEST_LINE), b"") if line.strip())
    first = next(lines, b"").removeprefix(b"\xef\xbb\xbf")
    fields = first.split()
    has_header = len(fields) == 2 and all(field.isdigit() for field in fields)
    width = int(fields[1]) if has_header else len(fields) - 1
    _require(1 <= width <= WIDEST)
    count = 0
    for line in lines if has_header else chain([first], lines):
        # From the right, because a few of GloVe's words have a space in them.
        word, *numbers = line.rsplit(None, width)
        _require(len(numbers) == width)
        if count == 0:
            _parse(b" ".join(numbers), binary=False)
        count += 1
        yield word, line[len(word) :]
    _require(not has_header or count == int(fields[0]))


def _binary_entries(file: BufferedIOBase) -> _Entries:
    count, width = map(int, file.readline(_LONGEST_LINE).split())
    _require(1 <= width <= WIDEST)
    for _ in range(count):
        word = b"".join(takewhile(b" ".__ne__, iter(lambda: file.read(1), b"")))
        vector = file.read(4 * width)
        _require(len(vector) == 4 * width)
        yield word.lstrip(b"\n"), vector
    _require(not file.read(2).strip())
