"""CSV, TSV and their kin."""

import csv
import io
import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from functools import partial
from itertools import chain, islice, tee

from dac_core.errors import InputError
from dac_core.reports import limits
from dac_core.reports.account import Account, count
from dac_core.reports.columns import KEY_COLUMNS, ColumnChoices, is_whole_text, lay_out
from dac_core.reports.export import unguard
from dac_core.reports.files import File
from dac_core.reports.formats.stray_quotes import look_like_rows
from dac_core.reports.formats.table import HEADER_SEARCH_ROWS, CutRow, Row, Table, locate_header, under_header
from dac_core.reports.text import open_text

_SEPARATORS = ",\t;|^~"
_SAMPLE_CHARACTERS = 100_000
# How exports for Excel keep leading zeros.
_TEXT_FORMULA = re.compile(r'="([^"]*)"')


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


def holds_table(start: str, choices: ColumnChoices) -> bool:
    """Whether a .txt file is a table of reports, as Excel saves one, and not a single report."""
    _, header = _separator_and_header(start, choices)
    layout = lay_out(header, choices)
    if len(header) < 2 or not layout.text:
        return False
    whole = bool(layout.named) and is_whole_text(header[layout.text[0]])
    return whole or "text" in choices or any(key in layout.named for key in KEY_COLUMNS)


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
        are_rows = len(written) > 1 and look_like_rows(written, separator, width)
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
