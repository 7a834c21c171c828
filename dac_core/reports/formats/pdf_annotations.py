"""What was typed into a PDF's form fields or onto its pages, which is no part of its text layer."""

import ctypes
from collections.abc import Iterator
from typing import Any

from dac_core.reports.formats.extract import Extract
from dac_core.reports.formats.page_layout import Placed, in_reading_order

_LINE_HEIGHT = 14


def with_annotations(page: Any, layer: Any, what: str) -> Extract:
    """A page's text, with each field's value in its place, and so under the right heading."""
    from pypdfium2 import raw

    typed: list[Placed] = []
    missing: list[str] = []
    for index in range(raw.FPDFPage_GetAnnotCount(page)):
        annotation = raw.FPDFPage_GetAnnot(page, index)
        try:
            content, box = _content(annotation, page.formenv, what), raw.FS_RECTF()
            raw.FPDFAnnot_GetRect(annotation, box)
        finally:
            raw.FPDFPage_CloseAnnot(annotation)
        missing += content.missing
        if content.text.strip():
            top = max(box.top, box.bottom)
            typed.append(Placed(box.left, -top, -max(min(box.top, box.bottom), top - _LINE_HEIGHT), content.text))
    text = in_reading_order([*_lines(layer), *typed]) if typed else layer.get_text_bounded()
    return Extract(text, tuple(missing))


def _content(annotation: Any, form: Any, what: str) -> Extract:
    from pypdfium2 import raw

    kind = raw.FPDFAnnot_GetSubtype(annotation)
    if raw.FPDFAnnot_GetFlags(annotation) & raw.FPDF_ANNOT_FLAG_HIDDEN:
        return Extract()
    if kind == raw.FPDF_ANNOT_STRIKEOUT:
        return Extract.lacking(f"{what} has words struck out, which the text doesn't show")
    if kind in (raw.FPDF_ANNOT_FREETEXT, raw.FPDF_ANNOT_TEXT):
        return Extract(_string(raw.FPDFAnnot_GetStringValue, annotation, b"Contents"))
    if kind != raw.FPDF_ANNOT_WIDGET:
        return Extract()
    field = raw.FPDFAnnot_GetFormFieldType(form, annotation) if form else -1
    if field in (raw.FPDF_FORMFIELD_CHECKBOX, raw.FPDF_FORMFIELD_RADIOBUTTON):
        return Extract.lacking(f"{what} has tick boxes, and the text doesn't show which are ticked")
    if field < 0:
        # Merging PDFs can leave the fields without their form.
        return Extract(_string(raw.FPDFAnnot_GetStringValue, annotation, b"V"))
    return Extract(_string(raw.FPDFAnnot_GetFormFieldValue, form, annotation))


def _string(getter: Any, *arguments: Any) -> str:
    """PDFium first tells the size of a string, and then fills a buffer with it."""
    size = getter(*arguments, None, 0)
    buffer = ctypes.create_string_buffer(size)
    getter(*arguments, ctypes.cast(buffer, ctypes.POINTER(ctypes.c_ushort)), size)
    return buffer.raw.decode("utf-16-le", "replace").rstrip("\0")


def _lines(layer: Any) -> Iterator[Placed]:
    from pypdfium2 import raw

    start = 0
    characters = "".join(chr(raw.FPDFText_GetUnicode(layer, index)) for index in range(layer.count_chars()))
    for line in characters.split("\n"):
        if line.strip():
            left, bottom, _, top = layer.get_charbox(start + len(line) - len(line.lstrip()), loose=True)
            yield Placed(left, -top, -bottom, line.strip())
        start += len(line) + 1
