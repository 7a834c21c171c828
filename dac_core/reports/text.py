"""From bytes to text."""

import io
import re
import unicodedata
from collections.abc import Iterator
from contextlib import contextmanager
from typing import IO

from dac_core.errors import InputError
from dac_core.reports import limits
from dac_core.reports.files import File

# Left to choose among all code pages, a detector takes English with one accent in it for something exotic.
_ENCODINGS = ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252"]
# Page breaks, end marks, HL7 framing and stray control characters would make a short text look like binary data.
CONTROLS = bytes([*range(1, 9), 0x0B, 0x0C, *range(0x0E, 0x20)])
_MARKS_AS_SPACES = bytes.maketrans(CONTROLS, b" " * len(CONTROLS))
FENCE = re.compile(r"\s*(?:```|~~~)\w*\s*$")
"""The line above and below text that was copied from Markdown."""
_NOT_TEXT = "the file is not text in a usual encoding, or it mixes two encodings; save it as UTF-8"


def encoding_of(sample: bytes) -> str:
    if sample.isascii() and b"\0" not in sample:
        return "utf-8"
    import chardet

    encoding = chardet.detect(
        sample if b"\0" in sample else sample.translate(_MARKS_AS_SPACES),
        include_encodings=_ENCODINGS,
        max_bytes=len(sample) + 1,
    )["encoding"]
    if encoding is None:
        raise InputError(_NOT_TEXT)
    return encoding


def decode(data: bytes, stated: str = "") -> str:
    try:
        return data.decode(stated or encoding_of(data))
    except (UnicodeError, LookupError) as error:
        raise InputError(_NOT_TEXT) from error


def decode_line(data: bytes, stated: str) -> str:
    """A file that was saved again as UTF-8 still states its old encoding, and nothing else is valid UTF-8 by chance."""
    try:
        return data.decode()
    except UnicodeError:
        return data.decode(stated, "replace")


def is_wide(head: bytes) -> bool:
    """Whether a file is in UTF-16 or UTF-32."""
    return b"\0" in head[:8]


def peek(head: bytes) -> str:
    """The start of a file, well enough to tell its format: the marks of every format are ASCII."""
    start = head.replace(b"\0", b"").decode("ascii", "ignore").lstrip()
    first, _, rest = start.partition("\n")
    return rest.lstrip() if FENCE.match(first) else start


@contextmanager
def open_text(file: File) -> Iterator[IO[str]]:
    """A file of any size as text, with every kind of line ending as a line feed."""
    encoding = encoding_of(_telling_sample(file))
    with file.open() as stream:
        try:
            yield io.TextIOWrapper(stream, encoding=encoding)
        except UnicodeError as error:
            raise InputError(_NOT_TEXT) from error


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


def _telling_sample(file: File) -> bytes:
    """The first block that isn't plain ASCII: in a large export, the first accent can lie far down."""
    sample = b""
    with file.open() as stream:
        while block := stream.read(limits.MEGABYTE // 10):
            sample = block
            if not block.isascii() or b"\0" in block:
                return block + stream.read(4000)
    return sample
