"""The text that RTF shows."""

import re
from collections.abc import Iterator

from dac_core.reports.files import CUT_SHORT, parsing
from dac_core.reports.formats.extract import Extract
from dac_core.reports.formats.scans import could_be_a_scan

RTF_START = "{\\rtf"

_BRACE = re.compile(r"\\[\\{}]|[{}]")
_TOKEN = re.compile(r"\\([a-z]+)(-?\d+)? ?|\\'..|\\.|[{}]|[^\\{}]+", re.DOTALL)
_UNSEEN = {"deleted", "strike", "striked", "v"}
_ANY_UNSEEN = re.compile(rf"\\(?:{'|'.join(_UNSEEN)})(?![a-z])")
_PRINTING_WORDS = {"u", "emdash", "endash", "bullet", "lquote", "rquote", "ldblquote", "rdblquote"}
_PICTURE_SIZE = re.compile(r"\\picwgoal(\d+)\s*\\pichgoal(\d+)")
_ASIDE = re.compile(r"\\(footnote|annotation|objdata)\b")
_TWIPS_A_POINT = 20


def rtf_text(source: str) -> Extract:
    """A report that was put together from sections can be several documents, with plain text between them."""
    return Extract.join(_pieces(source))


def _pieces(source: str) -> Iterator[Extract]:
    position = 0
    while (start := source.find(RTF_START, position)) >= 0:
        yield Extract(source[position:start].strip())
        end = _end_of_group(source, start)
        position = end or len(source)
        yield _document(source[start:position])
        if not end:
            yield Extract.lacking(f"the RTF {CUT_SHORT}")
    yield Extract(source[position:].strip("}\0 \r\n"))


def _end_of_group(source: str, start: int) -> int | None:
    depth = 0
    for brace in _BRACE.finditer(source, start):
        depth += (brace[0] == "{") - (brace[0] == "}")
        if not depth:
            return brace.end()
    return None


def _document(source: str) -> Extract:
    from striprtf.striprtf import rtf_to_text

    areas = (int(width) * int(height) / _TWIPS_A_POINT**2 for width, height in _PICTURE_SIZE.findall(source))
    unread = {
        "the RTF has a large picture, which may be a scan": any(map(could_be_a_scan, areas)),
        "the RTF has a text box, which was not read": "\\shptxt" in source or "\\dptxbxtext" in source,
        "the RTF has a footnote, comment or embedded file, which was not read": _ASIDE.search(source),
    }
    with parsing("RTF"):
        text = rtf_to_text("".join(_seen(source)) if _ANY_UNSEEN.search(source) else source, errors="replace")
    return Extract(str(text).strip(), tuple(reason for reason, found in unread.items() if found))


def _seen(source: str) -> Iterator[str]:
    """The source less its deleted, struck and hidden text, which the library would read as if it stood."""
    unseen: frozenset[str] = frozenset()
    outer: list[frozenset[str]] = []
    for token in _TOKEN.finditer(source):
        word = token[1]
        if token[0] == "{":
            outer.append(unseen)
        elif token[0] == "}":
            unseen = outer.pop() if outer else unseen
        elif word in _UNSEEN:
            unseen = unseen - {word} if token[2] == "0" else unseen | {word}
        elif word == "plain":
            unseen = frozenset()
        elif unseen and token[0] != "\\*" and (not word or word in _PRINTING_WORDS):
            continue
        yield token[0]
