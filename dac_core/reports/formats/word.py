"""The text that a Word document shows."""

import io
import zipfile
from collections.abc import Iterator
from functools import cached_property
from typing import Any

from dac_core.reports.files import Expansion, parsing
from dac_core.reports.formats.extract import Extract
from dac_core.reports.formats.scans import could_be_a_scan, picture_text

_WORD = "{http://schemas.openxmlformats.org/wordprocessingml/2006/main}"
_FALLBACK = "{http://schemas.openxmlformats.org/markup-compatibility/2006}Fallback"
_EMBEDDED = "{http://schemas.openxmlformats.org/officeDocument/2006/relationships}embed"
_MARKS = {"tab": "\t", "br": "\n", "cr": "\n", "noBreakHyphen": "-", "p": "\n"}
_NOT_SHOWN = ("del", "moveFrom", "pPr", "rPr", _FALLBACK)
_UNSEEN = tuple(f"{_WORD}{name}" for name in ("strike", "dstrike", "vanish"))
_NOTES = ("word/footnotes.xml", "word/endnotes.xml", "word/comments.xml")
_EMUS_A_POINT = 12_700


def docx_text(data: bytes) -> Extract:
    """The body with its tables and form fields, then the notes. Page headers, which name the patient, stay out."""
    import docx
    from docx.oxml.parser import parse_xml

    with parsing("a Word document"):
        archive = zipfile.ZipFile(io.BytesIO(data))
        Expansion(len(data)).add(archive)
        document = docx.Document(io.BytesIO(data))
        parts = [
            document.element.body,
            *(parse_xml(archive.read(name)) for name in _NOTES if name in archive.namelist()),
        ]
        body = _Body(document)
        return Extract.join((piece for part in parts for piece in body.pieces(part)), "")


class _Body:
    def __init__(self, document: Any) -> None:
        self._document = document

    def pieces(self, element: Any, paragraph_style: str = "") -> Iterator[Extract]:
        """python-docx's own paragraph text leaves out content controls and tracked insertions, which templates use."""
        for child in element:
            name = str(child.tag).removeprefix(_WORD)
            if name == "t":
                yield Extract(child.text or "")
            elif name in ("altChunk", "object"):
                yield Extract.lacking("the Word document embeds another, which was not read")
            elif name in _NOT_SHOWN or self._is_unseen(name, child, paragraph_style):
                continue
            else:
                yield from self.pieces(child, _style(child, "p") if name == "p" else paragraph_style)
                if name == "drawing":
                    yield from self._scans(child)
                elif name in _MARKS:
                    yield Extract(_MARKS[name])

    def _is_unseen(self, name: str, element: Any, paragraph_style: str) -> bool:
        """Whether this is a deleted row, or text that is struck out or hidden by its own format or by a style."""
        if name == "tr":
            return element.find(f"{_WORD}trPr/{_WORD}del") is not None
        if name != "r" or not (paragraph_style or element.find(f"{_WORD}rPr") is not None):
            return False
        effects = self._style_effects(paragraph_style) | self._style_effects(_style(element, "r")) | _effects(element)
        return any(effects.values())

    def _style_effects(self, style_id: str) -> dict[str, bool]:
        effects: dict[str, bool] = {}
        seen = {""}
        while style_id not in seen and (style := self._styles.get(style_id)) is not None:
            seen.add(style_id)
            effects, style_id = _effects(style) | effects, _value(style.find(f"{_WORD}basedOn"))
        return effects

    @cached_property
    def _styles(self) -> dict[str, Any]:
        return {style.get(f"{_WORD}styleId"): style for style in self._document.styles.element.iter(f"{_WORD}style")}

    def _scans(self, drawing: Any) -> Iterator[Extract]:
        size, picture = drawing.find(".//{*}extent"), drawing.find(".//{*}blip")
        if size is None or picture is None:
            return
        if could_be_a_scan(int(size.get("cx")) * int(size.get("cy")) / _EMUS_A_POINT**2):
            part = self._document.part.related_parts.get(picture.get(_EMBEDDED))
            yield picture_text(part.blob if part else b"", "a picture in the Word document")


def _effects(element: Any) -> dict[str, bool]:
    properties = element.find(f"{_WORD}rPr")
    found = () if properties is None else properties.iterchildren(*_UNSEEN)
    return {effect.tag: _value(effect) not in ("0", "false", "off") for effect in found}


def _style(element: Any, kind: str) -> str:
    return _value(element.find(f"{_WORD}{kind}Pr/{_WORD}{kind}Style"))


def _value(element: Any) -> str:
    return "" if element is None else str(element.get(f"{_WORD}val", ""))
