"""A worksheet as an Excel file. Every cell is written as text, so that nothing in a report runs as a formula."""

import io
import textwrap
from itertools import zip_longest
from typing import Any

import pandas as pd
import xlsxwriter

from dac_core.review.log import SKIPPED, WITHOUT_CODES
from dac_core.review.worklist import Worklist
from dac_core.review.worksheets import ACCEPT, CORRECT, DECISION, ITEM, NOTE, REPORT, REVIEWER, Worksheet

# An Excel row is at most 409 points high, so a long report runs on in the next column.
_LINE_CHARACTERS, _LINES_PER_CELL, _LINE_POINTS = 100, 29, 14
_MOST_TEXT_CELLS, _CELL_CHARACTERS = 50, 30_000

_INSTRUCTIONS = (
    "Fill in the shaded cells of the Review sheet, save the file, and send it back.",
    f"{ACCEPT}: the first suggestion for each field is right.",
    f"{CORRECT}: type the codes that differ. A field that you leave blank takes the first suggestion.",
    "A blind report has no suggestions. Type its codes, and leave the decision blank or put correct.",
    f"Or choose {', '.join(WITHOUT_CODES)} or {SKIPPED}.",
    "To change an answer, change its row and send the file again. A row that you blank goes back to the queue.",
    "Type codes as you usually do: C50.9 or C509, 8500/3, 1 or right. The Codes sheet lists them.",
    f"You may sort and delete whole rows. Leave the headers and the columns '{ITEM}' and '{REPORT}' as they are.",
    "This file holds patient text.",
)


def worksheet_bytes(worklist: Worklist, sheet: Worksheet, texts: pd.Series) -> bytes:
    """``texts`` are those of the sheet's reports and their related ones, by row id."""
    stream = io.BytesIO()
    # in_memory keeps patient text out of temporary files.
    with xlsxwriter.Workbook(stream, {"in_memory": True}) as book:
        _write_reports(book, worklist, sheet, _text_cells(worklist, sheet, texts))
        required = f"These fields must have a code: {', '.join(worklist.required_tasks)}."
        _write_list(book.add_worksheet("How to fill it in"), [[line] for line in (*_INSTRUCTIONS, required)], 120)
        _write_list(book.add_worksheet("Codes"), _code_lists(worklist), 50)
    return stream.getvalue()


def _write_reports(book: Any, worklist: Worklist, sheet: Worksheet, texts: list[list[str]]) -> None:
    page = book.add_worksheet("Review")
    read = book.add_format({"text_wrap": True, "valign": "top", "font_size": 10, "num_format": "@", "bottom": 1})
    fill = book.add_format({"text_wrap": True, "valign": "top", "num_format": "@", "bg_color": "#FFF8E1", "border": 1})
    head = book.add_format({"text_wrap": True, "bold": True, "bottom": 1})
    parts = [f"Text, part {part + 1}" for part in range(max(map(len, texts)))]
    columns = [
        *((header, 11, read) for header in (ITEM, REPORT, "Patient and tumor")),
        *((header, 10, fill) for header in (DECISION, *worklist.tasks, NOTE, REVIEWER)),
        ("Why held, and suggestions", 55, read),
        *((header, 90, read) for header in parts),
    ]
    for column, (header, width, _) in enumerate(columns):
        page.set_column(column, column, width)
        page.write_string(0, column, header, head)
    for place, (row, text) in enumerate(zip(sheet.rows, texts, strict=True)):
        keys = [sheet.item_name(place), worklist.report_id(row), _patient(worklist, row)]
        cells = [*keys, *[""] * (len(worklist.tasks) + 2), sheet.reviewer, _model_view(worklist, row), *text]
        for column, (cell, (_, _, style)) in enumerate(zip(cells, columns, strict=False)):
            page.write_string(place + 1, column, cell, style)
        page.set_row(place + 1, _LINES_PER_CELL * _LINE_POINTS)
    choices = {"validate": "list", "source": [ACCEPT, CORRECT, *WITHOUT_CODES, SKIPPED], "error_type": "warning"}
    page.data_validation(1, 3, len(sheet.rows), 3, choices)
    page.autofilter(0, 0, len(sheet.rows), len(columns) - 1)
    page.ignore_errors({"number_stored_as_text": "A1:XFD1048576"})
    page.freeze_panes(1, 2)


def _patient(worklist: Worklist, row: int) -> str:
    return "\n".join(filter(None, (worklist.cell(row, "patient_id"), worklist.cell(row, "tumor_id"))))


def _model_view(worklist: Worklist, row: int) -> str:
    if worklist.is_blind(row):
        return "Blind: code this report from its text alone."
    lines, behavior = [f"Held because: {worklist.held_reason(row)}"], worklist.proposal(row).get("behavior", "")
    for task, ranked in worklist.suggestions(row).items():
        named = (f"  {worklist.codebook.names.label(task, code, behavior)} ({share:.0%})" for code, share in ranked)
        lines += [f"{task}:", *named]
    return "\n".join(lines)


def _text_cells(worklist: Worklist, sheet: Worksheet, texts: pd.Series) -> list[list[str]]:
    """Each report's cells of text, followed by those reports of its tumor that have no row of their own."""
    own = set(sheet.rows)
    others: dict[int, list[str]] = {}
    for row in texts.index:
        if row not in own:
            heading = f"ANOTHER REPORT OF THIS PATIENT, NOT TO BE CODED HERE: {worklist.report_id(row)}"
            others.setdefault(worklist.groups[row], []).append(f"{heading}\n{texts[row]}")
    return [
        [cell for text in (texts[row], *others.get(worklist.groups[row], ())) for cell in _cells(text)]
        for row in sheet.rows
    ]


def _cells(text: str) -> list[str]:
    lines = [line for paragraph in text.splitlines() for line in textwrap.wrap(paragraph, _LINE_CHARACTERS) or [""]]
    if len(lines) > _MOST_TEXT_CELLS * _LINES_PER_CELL:
        return [text[start : start + _CELL_CHARACTERS] for start in range(0, len(text), _CELL_CHARACTERS)]
    return ["\n".join(lines[start : start + _LINES_PER_CELL]) for start in range(0, len(lines), _LINES_PER_CELL)]


def _code_lists(worklist: Worklist) -> list[list[str]]:
    codebook = worklist.codebook
    lists = ([codebook.names.label(task, code) for code in codebook.choices(task)] for task in codebook.tasks)
    return [[f"Codes for {task}" for task in codebook.tasks], *map(list, zip_longest(*lists, fillvalue=""))]


def _write_list(page: Any, rows: list[list[str]], width: int) -> None:
    page.set_column(0, len(rows[0]) - 1, width)
    for place, cells in enumerate(rows):
        for column, cell in enumerate(cells):
            page.write_string(place, column, cell)
