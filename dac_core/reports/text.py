"""From bytes to text."""

import io
import re
import unicodedata
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from itertools import filterfalse
from typing import IO

from dac_core.errors import InputError
from dac_core.reports import limits
from dac_core.reports.files import File

FENCE = re.compile(r"\s*(?:```|~~~)\w*\s*$")
"""The line above and below text that was copied from Markdown."""

_UNICODE = ("ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32")
_NOT_TEXT = "the file is not text in a usual encoding, or it mixes two encodings; save it as UTF-8"


def encoding_of(data: bytes, code_page: str = "cp1252") -> str:
    """Unicode, or else the code page. Free to choose, chardet takes English with one accent for something exotic."""
    import chardet

    choices = (*_UNICODE, code_page)
    found = chardet.detect(data, max_bytes=len(data) + 1, include_encodings=choices, no_match_encoding=code_page)
    return found["encoding"] or "utf-8"


def decode(data: bytes, code_page: str = "cp1252", errors: str = "strict") -> str:
    try:
        return data.decode(encoding_of(data, code_page), errors)
    except ValueError as error:
        raise InputError(_NOT_TEXT) from error


@contextmanager
def open_text(file: File, code_page: str = "cp1252") -> Iterator[IO[str]]:
    """A file of any size as text, with every kind of line ending as a line feed."""
    with file.open() as stream:
        # In a large export, the first accent can lie far down.
        blocks = filterfalse(bytes.isascii, iter(partial(stream.read, limits.MEGABYTE), b""))
        encoding = encoding_of(next(blocks, file.head()) + stream.read(4), code_page)
    with file.open() as stream:
        try:
            yield io.TextIOWrapper(stream, encoding=encoding)
        except UnicodeError as error:
            raise InputError(_NOT_TEXT) from error


def peek(head: bytes) -> str:
    """The start of a file, well enough to tell its format: the marks of every format are ASCII."""
    start = head.replace(b"\0", b"").decode("ascii", "ignore").lstrip()
    first, _, rest = start.partition("\n")
    return rest.lstrip() if FENCE.match(first) else start


def tidy(text: str) -> str:
    """The same text, whichever system saved it."""
    if "\r" in text:
        text = text.replace("\r\n", "\n").replace("\r", "\n")
    if not text.isascii():
        text = unicodedata.normalize("NFC", encodable(text)).replace("\ufeff", "").replace("\xa0", " ")
    return text.replace("\0", "").strip().removesuffix("\x1a").strip()


def encodable(text: str) -> str:
    """JSON escapes and file names can hold half a surrogate pair, which no file can store."""
    return text if text.isascii() else text.encode("utf-8", "replace").decode()
