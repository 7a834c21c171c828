"""Documents that hold one report each, as files or inside a message."""

from dac_core.errors import InputError
from dac_core.reports import limits
from dac_core.reports.files import USUAL_CODE_PAGE
from dac_core.reports.formats.extract import Extract
from dac_core.reports.formats.markup import html_text, without_markup
from dac_core.reports.formats.rtf import RTF_START, rtf_text
from dac_core.reports.formats.scans import IMAGE_STARTS, picture_text
from dac_core.reports.formats.text_clues import several_reports
from dac_core.reports.formats.word import docx_text
from dac_core.reports.text import decode

DOCUMENT_STARTS = {b"%PDF-": "pdf", RTF_START.encode(): "rtf", b"PK\3\4": "docx"} | dict.fromkeys(IMAGE_STARTS, "image")


def document_text(kind: str, data: bytes, code_page: str) -> Extract:
    extract = _text_of(kind, data, code_page)
    doubt = several_reports(extract.text)
    return Extract.join([extract, Extract.lacking(doubt)]) if doubt else extract


def _text_of(kind: str, data: bytes, code_page: str) -> Extract:
    if kind == "pdf":
        from dac_core.reports.formats.pdf import pdf_text

        return pdf_text(data)
    if kind in ("docx", "image"):
        return docx_text(data) if kind == "docx" else picture_text(data)
    if kind == "txt" and len(data) > 4 * limits.REPORT_CHARACTERS + 4:
        raise InputError(limits.REPORT_TOO_LONG)
    text = decode(data, code_page)
    return rtf_text(text) if kind == "rtf" else html_text(text) if kind == "html" else Extract(text)


def attachment_text(data: bytes, content_type: str, code_page: str = USUAL_CODE_PAGE) -> Extract:
    """The text of a document that travels inside a message, or else what is wrong with it."""
    kind = next((kind for start, kind in DOCUMENT_STARTS.items() if data.lstrip().startswith(start)), None)
    stated = content_type.lower()
    try:
        if kind:
            return document_text(kind, data, code_page)
        if "html" in stated:
            return html_text(decode(data, code_page))
        if "xml" not in stated and ("plain" in stated or stated.startswith(("text", "tx", "ft"))):
            return without_markup(decode(data, code_page))
    except InputError as error:
        return Extract.lacking(f"an attachment can't be read: {error}")
    return Extract.lacking(f"an attachment ({content_type.strip('/') or 'of no stated type'}) can't be read")
