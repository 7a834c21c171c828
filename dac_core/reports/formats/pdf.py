"""The text of a PDF: its text layer, its form fields, and its scanned pages."""

import ctypes
import threading
from collections.abc import Iterator
from contextlib import closing
from typing import Any

from pypdfium2 import PdfDocument, PdfMatrix, raw

from dac_core.reports import limits
from dac_core.reports.files import CUT_SHORT, parsing
from dac_core.reports.formats import scans
from dac_core.reports.formats.extract import Extract, PlacedText, in_reading_order

Box = tuple[float, float, float, float]  # left, bottom, right, top

# PDFium must never run in two threads at once, and the dashboard gives each visitor a thread.
_PDFIUM = threading.Lock()
_MARGIN = 0.12  # of the page's height, where a fax machine prints its header
_BODY_CHARACTERS = 200
_LETTERS_AS_CURVES = 30
_LINE_HEIGHT = 14


def pdf_text(data: bytes) -> Extract:
    parts: list[Extract] = []
    with _PDFIUM, parsing("a PDF that opens without a password"), closing(PdfDocument(data)) as document:
        form = document.get_formtype()
        if form == raw.FORMTYPE_XFA_FULL:
            parts.append(Extract.lacking("the PDF is an XFA form, whose fields can't be read; print it to a PDF"))
        elif form:
            document.init_forms()
        if document.count_attachments():
            parts.append(Extract.lacking("the PDF has an attached file, which was not read"))
        length = 0
        for number, page in enumerate(document, start=1):
            with closing(page), closing(page.get_textpage()) as layer:
                parts.append(_page_text(page, layer, f"page {number} of the PDF"))
            length += len(parts[-1].text)
            if length > limits.REPORT_CHARACTERS:
                break
    if b"%%EOF" not in data.rstrip(b"\0")[-2048:]:
        parts.append(Extract.lacking(f"the PDF {CUT_SHORT}"))
    return Extract.join(parts, "\n\n")


def _page_text(page: Any, layer: Any, what: str) -> Extract:
    written = _with_annotations(page, layer, what)
    # PDFium gives a control character in place of a hyphen and the end of its line.
    written = Extract(written.text.replace("\x02", "-\n").replace("\ufffe", "-\n").strip(), written.missing)
    scanned = _scanned_area(page, layer, has_text=bool(written.text))
    if scanned is None:
        return written
    if not scans.has_ocr():
        return written.also_lacking(f"{what} is a scan without a text layer; {scans.HOW_TO_INSTALL}")
    return Extract.join([written, _scan_text(page, layer, scanned, written.text, what)])


def _scanned_area(page: Any, layer: Any, *, has_text: bool) -> Box | None:
    """Where the page shows something that may be text, and that its text layer doesn't have."""
    whole: Box = page.get_bbox()
    images = list(_images(page.raw, raw.FPDFPage_CountObjects, raw.FPDFPage_GetObject))
    if not has_text:
        return whole if images or raw.FPDFPage_CountObjects(page) >= _LETTERS_AS_CURVES else None
    if not scans.could_be_a_scan(sum(map(_area, images)), _area(whole)):
        return None
    # A logo would stretch the area over the page's own text. A scan in strips has no large piece.
    images = [box for box in images if scans.could_be_a_scan(_area(box), _area(whole))] or images
    lefts, bottoms, rights, tops = zip(*images, strict=True)
    area = (min(lefts), min(bottoms), max(rights), max(tops))
    return None if len(_body_text(layer, area, whole)) >= _BODY_CHARACTERS or _has_ocr_layer(page) else area


def _scan_text(page: Any, layer: Any, area: Box, written: str, what: str) -> Extract:
    """The lines that OCR finds beyond the text layer."""
    whole = page.get_bbox()
    image = page.render(scale=scans.LONGEST_SIDE / max(page.get_size())).to_pil()
    found = scans.scan_text(image, what)
    known = "".join(written.lower().split())
    if lines := [line for line in found.text.splitlines() if "".join(line.lower().split()) not in known]:
        return Extract("\n".join(lines), found.missing, by_ocr=True)
    is_illustration = _area(area) < _area(whole) / 2 and len(written) >= _BODY_CHARACTERS
    is_background = bool(_body_text(layer, area, whole)) and len(written) >= _BODY_CHARACTERS
    return Extract(missing=() if is_illustration or is_background else (f"OCR found no text in the scan on {what}",))


def _images(parent: Any, count: Any, child: Any, depth: int = 0) -> Iterator[Box]:
    """By PDFium's own calls: a wrapper for each of a page's objects would take longer than reading its text."""
    for index in range(count(parent)):
        item = child(parent, index)
        kind = raw.FPDFPageObj_GetType(item)
        if kind == raw.FPDF_PAGEOBJ_IMAGE:
            yield _placement(item).on_rect(0, 0, 1, 1)
        elif kind == raw.FPDF_PAGEOBJ_FORM and depth < limits.PDF_DEPTH:
            inner = _images(item, raw.FPDFFormObj_CountObjects, raw.FPDFFormObj_GetObject, depth + 1)
            yield from (_placement(item).on_rect(*box) for box in inner)


def _placement(item: Any) -> Any:
    matrix = raw.FS_MATRIX()
    raw.FPDFPageObj_GetMatrix(item, matrix)
    return PdfMatrix.from_raw(matrix)


def _body_text(layer: Any, area: Box, whole: Box) -> str:
    margin = _MARGIN * (whole[3] - whole[1])
    bottom, top = max(area[1], whole[1] + margin), min(area[3], whole[3] - margin)
    return str(layer.get_text_bounded(area[0], bottom, area[2], top)).strip()


def _has_ocr_layer(page: Any) -> bool:
    """A scanner lays the words that it has read over the image, in invisible ink."""
    texts = page.get_objects(filter=[raw.FPDF_PAGEOBJ_TEXT])
    return any(raw.FPDFTextObj_GetTextRenderMode(text) == raw.FPDF_TEXTRENDERMODE_INVISIBLE for text in texts)


def _area(box: Box) -> float:
    return (box[2] - box[0]) * (box[3] - box[1])


def _with_annotations(page: Any, layer: Any, what: str) -> Extract:
    """A page's text, with each field's value in its place, and so under the right heading."""
    typed: list[PlacedText] = []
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
            typed.append(PlacedText(box.left, -top, -max(min(box.top, box.bottom), top - _LINE_HEIGHT), content.text))
    text = in_reading_order([*_lines(layer), *typed]) if typed else layer.get_text_bounded()
    return Extract(text, tuple(missing))


def _content(annotation: Any, form: Any, what: str) -> Extract:
    kind = raw.FPDFAnnot_GetSubtype(annotation)
    if raw.FPDFAnnot_GetFlags(annotation) & raw.FPDF_ANNOT_FLAG_HIDDEN:
        return Extract()
    if kind == raw.FPDF_ANNOT_STRIKEOUT:
        return Extract.lacking(f"{what} has words struck out, which the text doesn't show")
    if kind == raw.FPDF_ANNOT_FILEATTACHMENT:
        return Extract.lacking(f"{what} has an attached file, which was not read")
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


def _lines(layer: Any) -> Iterator[PlacedText]:
    start = 0
    characters = "".join(chr(raw.FPDFText_GetUnicode(layer, index)) for index in range(layer.count_chars()))
    for line in characters.split("\n"):
        if line.strip():
            left, bottom, _, top = layer.get_charbox(start + len(line) - len(line.lstrip()), loose=True)
            yield PlacedText(left, -top, -bottom, line.strip())
        start += len(line) + 1
