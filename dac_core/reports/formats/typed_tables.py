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
from dac_core.reports.account import Account
from dac_core.reports.columns import ColumnChoices, column_roles, is_whole_text
from dac_core.reports.files import Expansion, File, parsing
from dac_core.reports.formats.table import HEADER_SEARCH_ROWS, Row, Table, cell_text, locate_header, under_header


@contextmanager
def open_workbook(file: File, choices: ColumnChoices, account: Account) -> Iterator[Table]:
    """The sheet that looks most like a table of reports, and any others that hold reports."""
    import openpyxl

    with file.open_for_seeking() as stream:
        with parsing("an Excel workbook"), warnings.catch_warnings():
            # openpyxl warns of styles and extensions that it drops, which are no part of the data.
            warnings.simplefilter("ignore")
            Expansion(file.size).add(zipfile.ZipFile(stream))
            book = openpyxl.load_workbook(stream, read_only=True, data_only=True, keep_links=False)
        with closing(book):
            first, *others = _tables(book, choices, account)
            yield Table(first.headers, first.rows, others)


def _tables(book: Any, choices: ColumnChoices, account: Account) -> list[Table]:
    """The sheets to read, of which those with one header are one table. The likeliest table comes first."""
    found = []
    for sheet in book.worksheets:
        rows = list(islice(_rows(sheet), HEADER_SEARCH_ROWS))
        (known, regularity), at = locate_header(rows, choices)
        if known >= 0:
            found.append(((sheet.sheet_state == "visible", known, known or regularity), rows[at], sheet))
    if not found:
        raise InputError("the workbook is empty")
    best_rank, best_header, _ = max(found, key=lambda one: one[0])
    tables: dict[tuple[str, ...], list[Table]] = {tuple(best_header): []}
    for rank, header, sheet in found:
        if rank[0] == best_rank[0] and (header == best_header or _has_reports(header, choices)):
            tables.setdefault(tuple(header), []).append(under_header(_rows(sheet), choices, account))
        else:
            account.skip("sheet|as hidden or without reports", sheet.title)
    return [Table(same[0].headers, chain(*(sheet.rows for sheet in same))) for same in tables.values()]


def _has_reports(header: Row, choices: ColumnChoices) -> bool:
    """A sheet of labels may have a column of diagnoses, but those are no reports."""
    roles = column_roles(header, choices)
    if roles.has_labels:
        return any("text" in choices or is_whole_text(header[at]) for at in roles.text)
    return bool(roles.text and roles.named)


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
            yield from map(list, zip(*(map(cell_text, column.to_pylist()) for column in batch.columns), strict=True))
