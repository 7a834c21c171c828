"""Tables for spreadsheets, in which no cell runs as a formula."""

import io
import re
from typing import IO, Any

import pandas as pd

from dac_core.errors import InputError
from dac_core.reports.limits import EXCEL_CELL_CHARACTERS

# Apostrophes that are already there get one more, so that reading back can always take one off.
_NEEDS_GUARD = re.compile(r"'*(?:\s*[=+\-@＝＋－＠]|[\t\r])")  # noqa: RUF001 - some spreadsheets run the wide forms too
_NUMBER = re.compile(r"[+-]?(?:\d+\.?\d*|\.\d+)(?:[eE][+-]?\d+)?", re.ASCII)
_EXCEL_ROWS = 1_048_575


def to_csv_bytes(frame: pd.DataFrame) -> bytes:
    """CSV in UTF-8, with the byte order mark that Excel needs to see that, unless it is plain ASCII."""
    stream = io.StringIO(newline="")
    write_csv(frame, stream)
    text = stream.getvalue()
    return text.encode("ascii" if text.isascii() else "utf-8-sig")


def write_csv(frame: pd.DataFrame, stream: IO[str] | IO[bytes], header: bool = True) -> None:
    """Write without the index. Text that looks like a formula gets a leading apostrophe."""
    guarded = frame.rename(columns=_guard)
    for at, dtype in enumerate(frame.dtypes):
        if not pd.api.types.is_numeric_dtype(dtype):
            guarded.isetitem(at, frame.iloc[:, at].astype(object).map(_guard).to_numpy())
    guarded.to_csv(stream, header=header, index=False, lineterminator="\n")


def to_xlsx_bytes(frame: pd.DataFrame) -> bytes:
    """A workbook of one sheet, where text is typed as text and numbers as numbers."""
    import xlsxwriter

    if len(frame) > _EXCEL_ROWS:
        raise InputError(f"An Excel sheet holds {_EXCEL_ROWS:,} rows, and this table has more. Save it as CSV.")
    stream = io.BytesIO()
    # in_memory keeps patient text out of temporary files.
    with xlsxwriter.Workbook(stream, {"in_memory": True}) as book:
        sheet = book.add_worksheet()
        sheet.freeze_panes(1, 0)
        for row, values in enumerate([tuple(frame.columns), *frame.astype(object).itertuples(index=False, name=None)]):
            for column, value in enumerate(values):
                _write_cell(sheet, row, column, value)
    return stream.getvalue()


def unguard(cell: str) -> str:
    """A CSV cell as it was before write_csv guarded it."""
    return cell[1:] if cell.startswith("'") and _NEEDS_GUARD.match(cell) else cell


def _guard(cell: Any) -> Any:
    if not isinstance(cell, str):
        return cell
    # The csv module quotes a line feed but not a lone carriage return, which would start a new row.
    cell = cell.replace("\r\n", "\n").replace("\r", "\n")
    return f"'{cell}" if _NEEDS_GUARD.match(cell) and not _NUMBER.fullmatch(cell) else cell


def _write_cell(sheet: Any, row: int, column: int, value: Any) -> None:
    if pd.api.types.is_scalar(value) and (pd.isna(value) or value == ""):
        return
    if pd.api.types.is_bool(value):
        sheet.write_boolean(row, column, bool(value))
    elif pd.api.types.is_number(value) and abs(value) != float("inf"):  # type: ignore[arg-type]
        sheet.write_number(row, column, value)
    elif len(str(value)) > EXCEL_CELL_CHARACTERS:
        raise InputError(
            f"An Excel cell holds {EXCEL_CELL_CHARACTERS:,} characters, and row {row:,} has more. Save it as CSV."
        )
    else:
        sheet.write_string(row, column, str(value))
