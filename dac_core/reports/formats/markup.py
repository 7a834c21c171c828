"""HTML, and markup in what should be plain text: RTF, tags and escaped line breaks in a cell or an observation."""

import html
import re

from dac_core.errors import InputError
from dac_core.reports.files import parsing
from dac_core.reports.formats.extract import Extract
from dac_core.reports.formats.rtf import RTF_START, rtf_text

# In "positive\negative" the backslash is a slip for a slash.
_ESCAPED_BREAK = re.compile(r"\\(?:(?:r\\)?n(?!(?:eg|egative|o|ot|one|ormal|odes?)\b)|\.br\\|X0[AD]\\(?:\\X0A\\)?)")
_ENTITY = re.compile(r"&(?:amp|lt|gt|quot|apos|nbsp|#\d{1,6}|#x[\da-fA-F]{1,5});")
_EXCEL_RETURN = "_x000D_"
_OTHER_BACKSLASH = re.compile(r"\\[a-mo-qsu-zA-Z]")
_BLOCKS = ("p", "div", "br", "hr", "li", "tr", "h1", "h2", "h3", "h4", "h5", "h6", "pre", "dt", "dd", "section")
_LARGEST_LOGO = 100_000  # characters of a picture that lies in the page itself
_CELLS = ("td", "th")
_UNSEEN = ("head", "script", "style", "del", "s", "strike")
_UNSEEN_STYLE = re.compile(r"display\s*:\s*none|visibility\s*:\s*hidden|line-through", re.IGNORECASE)
_CLASS = re.compile(r"\s*(?:<!--\s*)?\w*\.([\w-]+)\s*")
_TELLING_TAG = re.compile(
    rf"<(?:br\s*/?|p|html|/(?:{'|'.join((*_BLOCKS, *_CELLS, *_UNSEEN))}|html|body|span|font|b|i|u|em|strong))>",
    re.IGNORECASE,
)
# A parser would take "<less than 1 mm" for a tag, and drop it.
_LESS_THAN = re.compile(r"<(?![!?]|/?[a-z][\w:-]*\s*(?:/?>|(?:[\w:-]+\s+)?[\w:-]+\s*=|hidden|nowrap))", re.IGNORECASE)


def without_markup(text: str) -> Extract:
    try:
        if "\\" in text:
            if RTF_START in text:
                return rtf_text(text)
            text = _with_real_breaks(text)
        if "<" in text and _TELLING_TAG.search(text):
            return html_text(text)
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


def html_text(markup: str) -> Extract:
    """Without what is struck out or hidden."""
    import lxml.html

    with parsing("HTML"):
        source = _LESS_THAN.sub("&lt;", markup).encode(errors="replace")
        root = lxml.html.document_fromstring(source, parser=lxml.html.HTMLParser(encoding="utf-8", huge_tree=True))
        classes = _unseen_classes("".join(style.text or "" for style in root.iter("style")))
        for element in list(root.iterdescendants("*")):
            is_styled_away = _UNSEEN_STYLE.search(element.get("style", "")) or not classes.isdisjoint(element.classes)
            if element.tag in _UNSEEN or "hidden" in element.attrib or is_styled_away:
                element.drop_tree()
            elif element.tag == "input" and element.type == "text":
                element.text = f" {element.value or ''} "
        for element in root.iter(*_BLOCKS, *_CELLS):
            gap = " " if element.tag in _CELLS else "\n"
            element.text, element.tail = gap + (element.text or ""), gap + (element.tail or "")
    text = "\n".join(filter(None, (" ".join(line.split()) for line in root.text_content().splitlines())))
    embeds = root.xpath(f"//iframe | //frame | //embed | //object | //img[string-length(@src) > {_LARGEST_LOGO}]")
    return Extract(text, ("the HTML embeds a document or a large picture, which was not read",) if embeds else ())


def _unseen_classes(sheet: str) -> set[str]:
    """Those that a plain rule strikes out or hides. A rule that holds only in print, say, is not plain."""
    rules = (rule.partition("{") for rule in sheet.partition("@media")[0].split("}"))
    selectors = (one for named, _, style in rules if _UNSEEN_STYLE.search(style) for one in named.split(","))
    return {found[1] for found in map(_CLASS.fullmatch, selectors) if found}
