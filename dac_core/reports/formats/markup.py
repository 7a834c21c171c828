"""RTF, HTML and escaped line breaks in what should be plain text: a cell, an item or an observation."""

import html
import re

from dac_core.errors import InputError
from dac_core.reports.formats.extract import Extract
from dac_core.reports.formats.html import has_tags, html_text
from dac_core.reports.formats.rtf import RTF_START, rtf_text

# In "positive\negative" the backslash is a slip for a slash.
_ESCAPED_BREAK = re.compile(r"\\(?:(?:r\\)?n(?!(?:eg|egative|o|ot|one|ormal|odes?)\b)|\.br\\|X0[AD]\\(?:\\X0A\\)?)")
_ENTITY = re.compile(r"&(?:amp|lt|gt|quot|apos|nbsp|#\d{1,6}|#x[\da-fA-F]{1,5});")
_EXCEL_RETURN = "_x000D_"
_OTHER_BACKSLASH = re.compile(r"\\[a-mo-qsu-zA-Z]")


def without_markup(text: str) -> Extract:
    try:
        if "\\" in text:
            if RTF_START in text:
                return rtf_text(text)
            text = _with_real_breaks(text)
        if "<" in text and has_tags(text):
            return Extract(html_text(text))
        if "_" in text:
            text = text.replace(_EXCEL_RETURN, "\r")
        return Extract(_ENTITY.sub(lambda entity: html.unescape(entity[0]), text) if "&" in text else text)
    except InputError as error:
        return Extract.lacking(str(error))


def _with_real_breaks(text: str) -> str:
    """Databases export a line break as a backslash and an n. Beside real breaks or a file's path, it is no break."""
    broken, breaks = _ESCAPED_BREAK.subn("\n", text)
    if breaks <= text.replace("\n\n", "").count("\n") or _OTHER_BACKSLASH.search(broken):
        return text
    return broken.replace("\\t", "\t")
