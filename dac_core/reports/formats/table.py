"""What every kind of table shares: finding the header, and turning rows into records."""

import datetime
import decimal
import math
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, islice

from dac_core.errors import InputError
from dac_core.reports import columns, limits
from dac_core.reports.account import Account, quoted
from dac_core.reports.columns import ColumnChoices, ColumnRoles, as_headers, header_key, is_addendum, recognise
from dac_core.reports.files import CUT_SHORT
from dac_core.reports.text import FENCE

Record = dict[str, str]
Row = list[str]

HEADER_SEARCH_ROWS = 50
TOO_MANY_CELLS = "the row has more cells than the header; text that holds the separator needs quotes"
_LONGEST_HEADER = 100
_ROW_COUNT = re.compile(r"\(\d+ rows?( affected)?\)")


class CutRow(Row):
    """A file's last row, if it has fewer cells than the one above it, and no line end."""


@dataclass(frozen=True)
class Table:
    headers: list[str]
    rows: Iterator[Row]
    others: Iterable["Table"] = ()
    """A workbook's further sheets of reports, with other headers."""


def header_score(row: Row, choices: ColumnChoices) -> int:
    """How many cells of a row are headers that we or the user know."""
    chosen = {header_key(header) for choice in choices.values() for header in as_headers(choice)}
    keys = [header_key(cell) for cell in row if 0 < len(cell) <= _LONGEST_HEADER]
    # Alone on its row, "Pathology report" is a title.
    alone = sum(map(bool, row)) == 1
    return sum(key in chosen or (recognise(key) is not None and (not alone or "text" in key)) for key in keys)


def locate_header(rows: Sequence[Row], choices: ColumnChoices) -> tuple[tuple[int, int], int]:
    """How much the likeliest of a table's first rows looks like its header, and its position.

    A title is narrower than the table, so the header is among the first rows of the table's width.
    """
    widths = [sum(map(bool, row)) for row in rows]
    if not any(widths):
        return (-1, 0), 0
    usual, repeats = Counter(width for width in widths if width).most_common(1)[0]
    first_wide = next(at for at, width in enumerate(widths) if width >= usual)
    scores = [header_score(row, choices) for row in rows]
    # A few known words further down are values, such as "report" in a column of document types.
    candidates = [at for at, score in enumerate(scores) if score and (at <= first_wide or 2 * score > widths[at])]
    best = max(candidates, key=lambda at: (scores[at], widths[at] >= usual), default=first_wide)
    return (scores[best], repeats * (usual - 1)), best


def under_header(rows: Iterator[Row], choices: ColumnChoices, account: Account) -> Table:
    """The table in a sheet of rows, less any title, empty rows and repeats of the header."""
    rows = _without_wrapping(rows, account)
    first = list(islice(rows, HEADER_SEARCH_ROWS))
    (score, _), at = locate_header(first, choices)
    if score < 0:
        raise InputError("the file is empty")
    if titles := sum(any(row) for row in first[:at]):
        account.skipped["row|above the header"] += titles
    return Table(_distinct(first[at]), _body(chain(first[at + 1 :], rows), first[at], account))


def records(table: Table, roles: ColumnRoles, account: Account, added: Sequence[str] = ()) -> Iterator[Record]:
    """``added`` are the other columns that will be joined to the text."""
    _account_for(table.headers, roles, added, account)
    width = len(table.headers)
    positions = {**roles.other, **roles.named}
    id_type = columns.patient_id_type(table.headers[positions["patient_id"]]) if "patient_id" in positions else ""
    registry = positions.get("registry")
    if (
        id_type == columns.REGISTRY_NUMBER
        and registry is not None
        and "registry" in header_key(table.headers[registry])
    ):
        positions.setdefault("patient_issuer", registry)
    for row, goes_on in _with_breaks(table.rows, width):
        is_cut = isinstance(row, CutRow)
        row += [""] * (width - len(row))
        # A column without a header matters only where it holds something.
        record = {name: row[at] for name, at in positions.items() if row[at] or name != _unnamed(at)}
        record["text"] = "\n\n".join(row[at] for at in roles.text if row[at])
        if id_type:
            record["patient_id_type"] = id_type
        # Beside a text, a reason is kept, and the "no" or "0" of a user's own column is none.
        if record["text"] and " " not in record.get("unreadable", " "):
            record["unreadable"] = ""
        if goes_on:
            record["unreadable"] = "the row seems to go on in the next; text that holds a line break needs quotes"
        elif is_cut:
            record["unreadable"] = f"the file {CUT_SHORT} in the middle of this row"
        elif len(record["text"]) == limits.EXCEL_CELL_CHARACTERS:
            record["unreadable"] = "the text is as long as an Excel cell can be, so its end is probably cut off"
        if any(row[width:]):
            # The cells have slid sideways, so none but the first can be trusted.
            record = {name: row[at] if at == 0 else "" for name, at in positions.items()}
            record["unreadable"] = TOO_MANY_CELLS
        yield record


def cell_text(value: object) -> str:
    """A typed cell as a person would write it: 8500, not 8500.0."""
    match value:
        case str():
            return value.strip()
        case None:
            return ""
        case float() | decimal.Decimal() if not math.isfinite(value):
            return "" if math.isnan(value) else str(value)
        case float() | decimal.Decimal() if value == int(value):
            return str(int(value))
        case datetime.datetime():
            return value.isoformat(" ").removesuffix(" 00:00:00")
        case bytes():
            return value.decode("utf-8", "replace").strip()
        case list():
            return "\n".join(map(cell_text, value))
    return str(value)


def _with_breaks(rows: Iterator[Row], width: int) -> Iterator[tuple[Row, bool]]:
    """Each row, and whether the next looks like the rest of it: too short, and with words in place of an id."""
    row = next(rows, None)
    while row is not None:
        try:
            following = next(rows, None)
        except InputError:
            yield row, False
            raise
        yield row, following is not None and len(following) < width and " " in following[0] and " " not in row[0]
        row = following


def _without_wrapping(rows: Iterable[Row], account: Account) -> Iterator[Row]:
    for row in rows:
        if row and not any(row[1:]) and (FENCE.match(row[0]) or _ROW_COUNT.fullmatch(row[0])):
            account.skipped["Markdown fence or row count"] += 1
        else:
            yield row


def _body(rows: Iterable[Row], header: Row, account: Account) -> Iterator[Row]:
    for row in rows:
        if not any(row):
            account.skipped["empty row"] += 1
        elif row == header:
            account.skipped["repeat|of the header"] += 1
        else:
            yield row


def _unnamed(position: int) -> str:
    return f"column {position + 1}"


def _distinct(cells: Row) -> list[str]:
    headers: dict[str, None] = {}
    for at, cell in enumerate(cells):
        header = name = " ".join(cell.split()) or _unnamed(at)
        copy = 1
        while header in headers:
            copy += 1
            header = f"{name} ({copy})"
        headers[header] = None
    return list(headers)


def _account_for(headers: list[str], roles: ColumnRoles, added: Sequence[str], account: Account) -> None:
    for header in (*(headers[at] for at in roles.text), *added):
        account.took("text", header)
    for name, at in roles.named.items():
        account.took(name, headers[at])
    others = [name for name, at in roles.other.items() if name not in (_unnamed(at), "unreadable", *added)]
    account.other_columns += [name for name in others if name not in account.other_columns]
    if roles.text and (sections := [name for name in others if recognise(name) == "text" or is_addendum(name)]):
        account.note(f"Not taken as text: {quoted(sections)}. To add them, choose the text columns yourself.")
    for name in others:
        if (role := recognise(name.removesuffix(" (2)"))) in roles.named:
            account.note(f"'{name}' could also be the {role}; '{headers[roles.named[role]]}' was taken.")
