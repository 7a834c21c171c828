"""From bytes to text."""

import io
import re
import unicodedata
from collections.abc import Iterator
from contextlib import contextmanager
from typing import IO

from dac_core.errors import InputError
from dac_core.reports.files import USUAL_CODE_PAGE, File

FENCE = re.compile(r"\s*(?:```|~~~)\w*\s*$")
"""The line above and below text that was copied from Markdown."""

_TERMINAL_CODE = re.compile(r"\x1b\[[\d;?]*[A-Za-z]")  # such as a colour, whose "31m" would join the next word
_UNICODE = ("ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32")
_NOT_TEXT = "the file is not text in the expected encoding; save it as UTF-8, or name its encoding with --encoding"


def encoding_of(data: bytes, code_page: str = USUAL_CODE_PAGE) -> str:
    """Unicode, or else the code page. Free to choose, chardet takes English with one accent for something exotic."""
    import chardet

    choices = (*_UNICODE, code_page)
    try:
        found = chardet.detect(data, max_bytes=len(data) + 1, include_encodings=choices, no_match_encoding=code_page)
    except ValueError as error:
        raise InputError(f"'{code_page}' is not the name of an encoding, such as windows-1250 or iso-8859-2") from error
    return found["encoding"] or "utf-8"


def decode(data: bytes, code_page: str = USUAL_CODE_PAGE, errors: str = "strict") -> str:
    try:
        return data.decode(encoding_of(data, code_page), errors)
    except UnicodeError as error:
        raise InputError(_NOT_TEXT) from error


@contextmanager
def open_text(file: File) -> Iterator[IO[str]]:
    """A file of any size as text, with every kind of line ending as a line feed."""
    encoding = encoding_of(file.sample, file.code_page)
    with file.open() as stream:
        try:
            yield io.TextIOWrapper(stream, encoding=encoding)
        except UnicodeError as error:
            raise InputError(_NOT_TEXT) from error


def code_page_characters(file: File) -> str:
    """Some of the characters that depend on the file's code page, for a person to judge it by; none in Unicode."""
    if file.sample.isascii() or encoding_of(file.sample, file.code_page).lower().startswith("utf"):
        return ""
    return "".join(dict.fromkeys(re.findall(r"[^\0-\x7f\s]", file.sample.decode(file.code_page, "replace"))))


def peek(head: bytes) -> str:
    """The start of a file, well enough to tell its format: the marks of every format are ASCII."""
    start = head.replace(b"\0", b"").decode("ascii", "ignore").lstrip()
    first, _, rest = start.partition("\n")
    return rest.lstrip() if FENCE.match(first) else start


def tidy(text: str) -> str:
    """The same text, whichever system saved it."""
    if "\r" in text:
        text = text.replace("\r\n", "\n").replace("\r", "\n")
    if "\x1b" in text:
        text = _TERMINAL_CODE.sub("", text)
    if not text.isascii():
        text = unicodedata.normalize("NFC", encodable(text)).replace("\ufeff", "").replace("\xa0", " ")
    return text.replace("\0", "").strip().removesuffix("\x1a").strip()


def encodable(text: str) -> str:
    """JSON escapes and file names can hold half a surrogate pair, which no file can store."""
    return text if text.isascii() else text.encode("utf-8", "replace").decode()
