"""The text that HTML and RTF show, as documents or in what should be plain text, such as a cell or an observation."""

import html
import re
from collections.abc import Iterator

from dac_core.errors import InputError
from dac_core.reports.files import CUT_SHORT, parsing
from dac_core.reports.formats.extract import Extract
from dac_core.reports.formats.scans import could_be_a_scan
from dac_core.reports.formats.table import Record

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

RTF_START = "{\\rtf"

_BRACE = re.compile(r"\\[\\{}]|[{}]")
_TOKEN = re.compile(r"\\([a-z]+)(-?\d+)? ?|\\'..|\\.|[{}]|[^\\{}]+", re.DOTALL)
_UNSEEN_WORDS = {"deleted", "strike", "striked", "v"}
_ANY_UNSEEN = re.compile(rf"\\(?:{'|'.join(_UNSEEN_WORDS)})(?![a-z])")
_PRINTING_WORDS = {"u", "emdash", "endash", "bullet", "lquote", "rquote", "ldblquote", "rdblquote"}
_PICTURE_SIZE = re.compile(r"\\picwgoal(\d+)\s*\\pichgoal(\d+)")
_ASIDE = re.compile(r"\\(footnote|annotation|objdata)\b")
_TWIPS_A_POINT = 20


def with_plain_text(record: Record) -> Record:
    """A cell may hold RTF or HTML. A document's text is what it shows, so a tag in that stays."""
    if text := record.get("text"):
        extract = without_markup(text)
        record["text"] = extract.text
        if extract.missing:
            record["unreadable"] = "; ".join(filter(None, (record.get("unreadable"), *extract.missing)))
    return record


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


def rtf_text(source: str) -> Extract:
    """A report that was put together from sections can be several documents, with plain text between them."""
    pieces, position = [], 0
    while (start := source.find(RTF_START, position)) >= 0:
        pieces.append(Extract(source[position:start].strip()))
        end = _end_of_group(source, start)
        position = end or len(source)
        pieces.append(_rtf_document(source[start:position]).also_lacking("" if end else f"the RTF {CUT_SHORT}"))
    return Extract.join([*pieces, Extract(source[position:].strip("}\0 \r\n"))])


def _end_of_group(source: str, start: int) -> int | None:
    depth = 0
    for brace in _BRACE.finditer(source, start):
        depth += (brace[0] == "{") - (brace[0] == "}")
        if not depth:
            return brace.end()
    return None


def _rtf_document(source: str) -> Extract:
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
        elif word in _UNSEEN_WORDS:
            unseen = unseen - {word} if token[2] == "0" else unseen | {word}
        elif word == "plain":
            unseen = frozenset()
        elif unseen and token[0] != "\\*" and (not word or word in _PRINTING_WORDS):
            continue
        yield token[0]
