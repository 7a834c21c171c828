"""A table's columns beside the report's text: what may be part of the report is read, or the report is held."""

from collections.abc import Iterable, Iterator, Sequence

from dac_core.reports.account import quoted
from dac_core.reports.codes import is_placeholder
from dac_core.reports.columns import adds_to_text, is_addendum, is_diagnosis_or_comment, recognise
from dac_core.reports.formats.extract import Extract
from dac_core.reports.formats.markup import without_markup
from dac_core.reports.formats.table import Record
from dac_core.reports.formats.text_clues import names_a_tumor

_FLAGS = ("y", "n", "yes", "no", "true", "false", "0", "1")


def with_further_columns(
    rows: Iterable[Record], headers: Sequence[str], *, is_chosen: bool, is_labelled: bool
) -> Iterator[Record]:
    """``headers`` are those that nothing has taken, and ``is_chosen`` says that the user named the text's columns.

    In a table with labels, a diagnosis or comment is the registrar's answer, and stays out with no doubt.
    """
    added = [] if is_chosen else [header for header in headers if adds_to_text(header)]
    left_out = [header for header in headers if header not in added and header != "unreadable"]
    doubted = [] if is_labelled else [header for header in left_out if is_addendum(header) or not is_chosen]
    for row in rows:
        parts = [Extract(row.get("text", ""), tuple(filter(None, [row.get("unreadable")])))]
        for header in added:
            if (cell := _prose(row.get(header, ""))) != Extract() and not cell.repeats(parts[0]):
                # Without its heading, the cell would count as more of the text's last section.
                heading = "ADDENDUM" if is_addendum(header) else header.upper()
                parts.append(cell._replace(text=cell.text and f"{heading}:\n{cell.text}"))
        if len(parts) > 1 and not (parts[0].text or row.get("version_status")):
            parts.append(Extract.lacking("the row adds to a report whose own text is empty"))
        if unread := [header for header in doubted if _may_be_part(header, row.get(header, ""), parts[0].text)]:
            parts.append(Extract.lacking(f"the column {quoted(unread)} may be part of it; choose the text columns"))
        yield row | Extract.join(parts, "\n\n").as_columns() if len(parts) > 1 else row


def _prose(cell: str) -> Extract:
    return Extract() if is_placeholder(cell) or cell.casefold() in _FLAGS else without_markup(cell)


def _may_be_part(header: str, cell: str, text: str) -> bool:
    if is_addendum(header) or is_diagnosis_or_comment(header):
        cell = _prose(cell).text
    # A clinical history names tumors too, and a word or two in lower case is a category.
    elif recognise(header) or " " not in cell or cell.islower() or not names_a_tumor(cell):
        return False
    return " ".join(cell.casefold().split()).rstrip(".") not in " ".join(text.casefold().split())
