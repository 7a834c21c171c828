"""Files that hold one report each: plain text, PDF, Word and RTF."""

import io
import threading
import zipfile
from collections.abc import Iterator
from contextlib import closing
from typing import Any

from dac_core.errors import InputError
from dac_core.reports import limits
from dac_core.reports.account import Account
from dac_core.reports.damage import reading
from dac_core.reports.files import Expansion
from dac_core.reports.text import decode

# PDFium must never run in two threads at once, and the dashboard gives each visitor a thread.
_PDFIUM = threading.Lock()
_WORD = "{http://schemas.openxmlformats.org/wordprocessingml/2006/main}"
_WORD_FALLBACK = "{http://schemas.openxmlformats.org/markup-compatibility/2006}Fallback"
_WORD_MARKS = {"tab": "\t", "br": "\n", "cr": "\n", "noBreakHyphen": "-", "p": "\n"}


def plain_text(data: bytes, account: Account) -> str:
    if len(data) > 4 * limits.REPORT_CHARACTERS + 4:
        raise InputError(limits.REPORT_TOO_LONG)
    return decode(data)


def pdf_text(data: bytes, account: Account) -> str:
    import pypdfium2

    pages: list[str] = []
    with _PDFIUM, reading("a PDF that opens without a password"), closing(pypdfium2.PdfDocument(data)) as document:
        length = 0
        for page in document:
            with closing(page), closing(page.get_textpage()) as layer:
                # PDFium marks a hyphen at the end of a line with a control character.
                pages.append(layer.get_text_bounded().replace("\x02", "-").strip())
            length += len(pages[-1])
            if length > limits.REPORT_CHARACTERS:
                break
    if not any(pages):
        raise InputError("the PDF is a scan without a text layer; run OCR on it first")
    if blank := pages.count(""):
        account.skipped["PDF page|without a text layer (blank or scanned)"] += blank
    return "\n\n".join(filter(None, pages))


def docx_text(data: bytes, account: Account) -> str:
    """The body in reading order, with its tables and form fields. Page headers, which name the patient, stay out."""
    import docx

    with reading("a Word document"):
        Expansion(len(data)).add(zipfile.ZipFile(io.BytesIO(data)))
        return "".join(_word_pieces(docx.Document(io.BytesIO(data)).element.body))


def rtf_text(data: bytes, account: Account) -> str:
    from striprtf.striprtf import rtf_to_text

    with reading("RTF"):
        return str(rtf_to_text(decode(data), errors="replace"))


def attachment_text(data: bytes, content_type: str, account: Account) -> str:
    """The text of a document that travels inside a message."""
    if data.startswith(b"%PDF-"):
        return pdf_text(data, account)
    if data.startswith(b"{\\rtf"):
        return rtf_text(data, account)
    if "wordprocessingml" in content_type:
        return docx_text(data, account)
    if "html" in content_type.lower():
        return html_text(decode(data))
    if content_type.lower().startswith("text/plain"):
        return decode(data)
    raise InputError(f"the attachment is {content_type or 'of no stated type'}, which can't be read")


def html_text(markup: str) -> str:
    import lxml.html

    with reading("HTML"):
        root = lxml.html.fromstring(markup.encode(), parser=lxml.html.HTMLParser(encoding="utf-8"))
    for element in root.iter("script", "style"):
        element.text = ""
    for element in root.iter("p", "div", "br", "li", "tr", "td", "th", "h1", "h2", "h3", "h4", "pre"):
        element.tail = (" " if element.tag in ("td", "th") else "\n") + (element.tail or "")
    return "\n".join(filter(None, (" ".join(line.split()) for line in root.text_content().splitlines())))


def _word_pieces(element: Any) -> Iterator[str]:
    """python-docx's own paragraph text leaves out content controls and tracked insertions, which templates use."""
    for child in element:
        name = str(child.tag).removeprefix(_WORD)
        if name == "t":
            yield child.text or ""
        elif name not in ("del", "moveFrom", "pPr", _WORD_FALLBACK):
            yield from _word_pieces(child)
            yield _WORD_MARKS.get(name, "")
