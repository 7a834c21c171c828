"""Documents that hold one report each, as files or inside a message."""

from collections.abc import Callable

from dac_core.errors import InputError
from dac_core.reports import limits
from dac_core.reports.files import USUAL_CODE_PAGE
from dac_core.reports.formats.extract import Extract
from dac_core.reports.formats.markup import RTF_START, html_text, rtf_text, without_markup
from dac_core.reports.formats.scans import IMAGE_STARTS, picture_text
from dac_core.reports.formats.text_clues import several_reports
from dac_core.reports.formats.word import docx_text
from dac_core.reports.text import decode

DOCUMENT_STARTS = {b"%PDF-": "pdf", RTF_START.encode(): "rtf", b"PK\3\4": "docx"} | dict.fromkeys(IMAGE_STARTS, "image")
_OF_TEXT: dict[str, Callable[[str], Extract]] = {"rtf": rtf_text, "html": html_text, "value": without_markup}


def document_text(kind: str, data: bytes, code_page: str) -> Extract:
    if kind == "txt" and len(data) > 4 * limits.REPORT_CHARACTERS + 4:
        raise InputError(limits.REPORT_TOO_LONG)
    if kind == "pdf":
        from dac_core.reports.formats.pdf import pdf_text

        extract = pdf_text(data)
    elif kind in ("docx", "image"):
        extract = docx_text(data) if kind == "docx" else picture_text(data)
    else:
        extract = _OF_TEXT.get(kind, Extract)(decode(data, code_page))
    return extract.also_lacking(several_reports(extract.text))


def attachment_text(data: bytes, content_type: str, code_page: str = USUAL_CODE_PAGE) -> Extract:
    """The text of a document that travels inside a message, or else what is wrong with it."""
    stated = content_type.lower()
    is_text = "xml" not in stated and ("plain" in stated or stated.startswith(("text", "tx", "ft")))
    by_type = "html" if "html" in stated else "value" if is_text else ""
    kind = next((kind for start, kind in DOCUMENT_STARTS.items() if data.lstrip().startswith(start)), by_type)
    if not kind:
        return Extract.lacking(f"an attachment ({content_type.strip('/') or 'of no stated type'}) can't be read")
    try:
        return document_text(kind, data, code_page)
    except InputError as error:
        return Extract.lacking(f"an attachment can't be read: {error}")
