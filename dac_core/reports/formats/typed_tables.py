"""Tables whose cells have types: Excel workbooks and Parquet files."""

import re
import warnings
import zipfile
from collections.abc import Iterator
from contextlib import closing, contextmanager
from itertools import chain, islice
from typing import Any

from dac_core.errors import InputError
from dac_core.reports import limits
from dac_core.reports.account import Account, quoted
from dac_core.reports.columns import ColumnChoices
from dac_core.reports.files import Expansion, File, parsing
from dac_core.reports.formats.table import HEADER_SEARCH_ROWS, Row, Table, cell_text, locate_header, under_header


@contextmanager
def open_workbook(file: File, choices: ColumnChoices, account: Account) -> Iterator[Table]:
    """The sheet that looks most like a table of reports, followed by any sheets with the same header."""
    import openpyxl

    with file.open_for_seeking() as stream:
        with parsing("an Excel workbook"), warnings.catch_warnings():
            # openpyxl warns of styles and extensions that it drops, which are no part of the data.
            warnings.simplefilter("ignore")
            Expansion(file.size).add(zipfile.ZipFile(stream))
            book = openpyxl.load_workbook(stream, read_only=True, data_only=True, keep_links=False)
        with closing(book):
            first, *more = _choose_sheets(book.worksheets, choices, account)
            table = under_header(_rows(first), choices, account)
            further = (under_header(_rows(sheet), choices, account).rows for sheet in more)
            yield Table(table.headers, chain(table.rows, chain.from_iterable(further)))


def _choose_sheets(sheets: list[Any], choices: ColumnChoices, account: Account) -> list[Any]:
    found = []
    for sheet in sheets:
        rows = list(islice(_rows(sheet), HEADER_SEARCH_ROWS))
        (known, regularity), at = locate_header(rows, choices)
        if known >= 0:
            found.append(((sheet.sheet_state == "visible", known, known or regularity), rows[at], sheet))
    if not found:
        raise InputError("the workbook is empty")
    rank, header, _ = max(found, key=lambda one: one[0])
    chosen = [sheet for its_rank, its_header, sheet in found if its_header == header and its_rank[0] == rank[0]]
    if len(found) > 1:
        left = [sheet.title for *_, sheet in found if sheet not in chosen]
        rest = f" Not read, as hidden or with other headers: {quoted(left)}." if left else ""
        account.note(f"Sheets read: {quoted(sheet.title for sheet in chosen)}.{rest}")
    return chosen


def _rows(sheet: Any) -> Iterator[Row]:
    # Some programs declare a wrong size for the sheet, and openpyxl would stop at it.
    sheet.reset_dimensions()
    with parsing("an Excel workbook"):
        for cells in sheet.iter_rows():
            yield [_cell(cell) for cell in cells]


def _cell(cell: Any) -> str:
    if isinstance(cell.value, str):
        return re.sub(r"_x(00[01][0-9A-F])_", lambda escape: chr(int(escape[1], 16)), cell.value).strip()
    text = cell_text(cell.value)
    # A number shown as 00012345 is an identifier, and what is shown is what was meant.
    return text.zfill(len(cell.number_format)) if text.isdigit() and set(cell.number_format) == {"0"} else text


@contextmanager
def open_parquet(file: File, choices: ColumnChoices, account: Account) -> Iterator[Table]:
    import pyarrow.parquet

    with file.open_for_seeking() as stream:
        with parsing("Parquet"):
            # Unbuffered, a whole row group is read at once, and one group can be the whole file.
            parquet = pyarrow.parquet.ParquetFile(stream, buffer_size=limits.MEGABYTE, pre_buffer=False)
        groups = map(parquet.metadata.row_group, range(parquet.num_row_groups))
        limits.check_size(sum(group.total_byte_size for group in groups), limits.FILE_BYTES)
        yield Table(parquet.schema_arrow.names, _parquet_rows(parquet))


def _parquet_rows(parquet: Any) -> Iterator[Row]:
    with parsing("Parquet"):
        for batch in parquet.iter_batches(batch_size=1000, use_threads=False):
            for values in zip(*(column.to_pylist() for column in batch.columns), strict=True):
                yield [cell_text(value) for value in values]
