"""CSV, TSV and their kin."""

import csv
import io
import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from itertools import chain, islice, pairwise, tee

from dac_core.errors import InputError
from dac_core.reports import limits
from dac_core.reports.account import Account, count
from dac_core.reports.columns import KEY_COLUMNS, ColumnChoices, column_roles, find_header, is_whole_text
from dac_core.reports.export import unguard
from dac_core.reports.files import File
from dac_core.reports.formats.table import HEADER_SEARCH_ROWS, CutRow, Row, Table, locate_header, under_header
from dac_core.reports.text import open_text

_SEPARATORS = ",\t;|^~"
_SAMPLE_CHARACTERS = 100_000
# How exports for Excel keep leading zeros.
_TEXT_FORMULA = re.compile(r'="([^"]*)"')
_LONGEST_ID = 40
_RANDOM_ID = re.compile(r"(?=\D*\d)[\w-]{6,64}")  # as hashes and UUIDs are


@contextmanager
def open_table(file: File, choices: ColumnChoices, account: Account) -> Iterator[Table]:
    with open_text(file) as stream:
        sample = stream.read(_SAMPLE_CHARACTERS) + stream.readline(limits.CELL_CHARACTERS)
        separator, header = _separator_and_header(sample, choices)
        if len(header) == 1:
            # With one column there is nothing to separate, and a comma is part of the text.
            separator = "\x1f"
        lines = chain(io.StringIO(sample), iter(partial(stream.readline, 2 * limits.CELL_CHARACTERS), ""))
        table = under_header(_checked_rows(lines, separator, len(header), account), choices, account)
        yield Table(table.headers, _noting_short_rows(table, sum(map(bool, header)), file.name, account))


def named_cells(file: File, headers: Sequence[str], *, needed: Sequence[str]) -> list[list[str]]:
    """The rows of a small table that a user keeps by hand, such as names of codes, in the order of ``headers``."""
    with open_table(file, {header: header for header in headers}, Account()) as table:
        if any(find_header(header, table.headers) is None for header in needed):
            raise InputError(f"it needs the columns {' and '.join(needed)}")
        positions, rows = [find_header(header, table.headers) for header in headers], list(table.rows)
    if long := next((row for row in rows if any(row[len(table.headers) :])), None):
        raise InputError(f"the row '{','.join(long)}' has too many cells; put quotes around a cell with a comma")
    return [[row[at] if at is not None and at < len(row) else "" for at in positions] for row in rows]


def holds_table(start: str, choices: ColumnChoices) -> bool:
    """Whether a .txt file is a table of reports, as Excel saves one, and not a single report."""
    _, header = _separator_and_header(start, choices)
    roles = column_roles(header, choices)
    if len(header) < 2 or not roles.text:
        return False
    whole = bool(roles.named) and is_whole_text(header[roles.text[0]])
    return whole or "text" in choices or any(key in roles.named for key in KEY_COLUMNS)


def _separator_and_header(sample: str, choices: ColumnChoices) -> tuple[str, Row]:
    """The separator under which a header shows best. Counting marks can't tell: prose is full of commas."""
    csv.field_size_limit(max(csv.field_size_limit(), limits.CELL_CHARACTERS))
    readings = []
    for separator in (mark for mark in _SEPARATORS if mark == "," or mark in sample):
        reader = csv.reader(io.StringIO(sample, newline=None), delimiter=separator, skipinitialspace=True)
        try:
            rows = [[cell.strip() for cell in row] for row in islice(reader, HEADER_SEARCH_ROWS)] or [[]]
        except csv.Error as error:
            raise InputError(f"a cell is over the limit of {limits.CELL_CHARACTERS:,} characters") from error
        (known, regularity), at = locate_header(rows, choices)
        readings.append(((known, len(rows[at]) > 1, regularity), separator, rows[at]))
    return max(readings, key=lambda reading: reading[0])[1:]


def _checked_rows(lines: Iterable[str], separator: str, width: int, account: Account) -> Iterator[Row]:
    to_parse, as_written = tee(lines)
    # Without strict, a quote that is never closed swallows the rows below it in silence.
    reader = csv.reader(to_parse, delimiter=separator, skipinitialspace=True, strict=True)
    is_regular = False
    while True:
        line = reader.line_num + 1
        row = _next_row(reader, line)
        written = list(islice(as_written, reader.line_num + 1 - line))
        if not written:
            return
        are_rows = len(written) > 1 and _look_like_rows(written, separator, width)
        if row is not None and not are_rows:
            cells = [_cell(cell) for cell in row]
            yield CutRow(cells) if is_regular and len(row) < width and not written[-1].endswith("\n") else cells
            is_regular = len(row) == width
        elif separator != "," and (are_rows or _is_whole_row(written, separator, width)):
            # Databases write tables with other separators without any quoting, so a quote there is only text.
            account.note("Some cells start with a quotation mark that doesn't enclose them, and were read as written.")
            yield from ([_cell(cell) for cell in text.split(separator)] for text in written)
        else:
            raise InputError(
                f"the row at line {line:,} has a quotation mark that isn't closed where its cell ends; "
                'inside a quoted cell, write " as ""'
            )


def _next_row(reader: Iterator[Row], line: int) -> Row | None:
    """None for a row with a quotation mark out of place."""
    try:
        return next(reader, [])
    except csv.Error as error:
        if "field limit" in str(error):
            raise InputError(
                f"the row at line {line:,} has a cell over the limit of {limits.CELL_CHARACTERS:,} characters"
            ) from error
        return None


def _is_whole_row(written: list[str], separator: str, width: int) -> bool:
    """A last line with a lone quotation mark may be all that is left of a longer cell."""
    is_closed = written[0].endswith("\n") or written[0].count('"') > 1
    return len(written) == 1 and is_closed and written[0].count(separator) == width - 1


def _noting_short_rows(table: Table, width: int, name: str, account: Account) -> Iterator[Row]:
    short = 0
    for row in table.rows:
        short += len(row) < width and not isinstance(row, CutRow)
        yield row
    if short:
        account.note(
            f"{name} has {count(short, 'row')} with fewer cells than the header, read as blank from there on. "
            "A line break in a cell without quotes does this."
        )


def _cell(cell: str) -> str:
    cell = cell.strip().strip("\x1a")
    if not cell.startswith(("'", "=")):
        return cell
    formula = _TEXT_FORMULA.fullmatch(cell)
    return formula[1] if formula else unguard(cell).strip()


def _look_like_rows(lines: list[str], separator: str, width: int) -> bool:
    """Tell rows that a stray quotation mark has run together from one quoted cell of several lines.

    Each such line has all the table's cells, and an id of one pattern at its start or its end.
    """
    if width < 2 or not all(line.count(separator) >= width - 1 for line in lines if line.strip()):
        return False
    rows = [line.strip("\n").split(separator) for line in lines if line.strip()]
    return len(rows) > 1 and any(all(_alike(one[at], other[at]) for one, other in pairwise(rows)) for at in (0, -1))


def _alike(first: str, second: str) -> bool:
    if len(first) == len(second) and _RANDOM_ID.fullmatch(first) and _RANDOM_ID.fullmatch(second):
        return True
    patterns = {re.sub(r"\d+", "9", re.sub(r"[^\W\d]+", "a", cell)) for cell in (first, second)}
    is_short = len(first) <= _LONGEST_ID and abs(len(first) - len(second)) <= 1
    return is_short and len(patterns) == 1 and "9" in patterns.pop()
