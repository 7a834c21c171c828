"""A worksheet as an Excel file. Every cell is written as text, so that nothing in a report runs as a formula."""

import io
import textwrap
from itertools import zip_longest
from typing import Any

import xlsxwriter

from dac_core.review.coding import code_choices
from dac_core.review.log import SKIPPED, WITHOUT_CODES
from dac_core.review.review import Review
from dac_core.review.worksheets import Worksheet

ITEM, REPORT, DECISION, NOTE, REVIEWER = "Worksheet item", "Report id", "Your decision", "Your note", "Your name"
ACCEPT, CORRECT = "accept", "correct"

# An Excel row is at most 409 points high, so a long report runs on in the next column.
_LINE_CHARACTERS, _LINES_PER_CELL, _LINE_POINTS = 100, 29, 14
_MOST_TEXT_CELLS, _CELL_CHARACTERS = 50, 30_000

_INSTRUCTIONS = (
    "Fill in the shaded cells of the Review sheet, save the file, and send it back.",
    f"{ACCEPT}: the first suggestion for each field is right.",
    f"{CORRECT}: type the codes that differ. A field that you leave blank takes the first suggestion.",
    "A blind report has no suggestions. Type its codes, and leave the decision blank or put correct.",
    f"Or choose {', '.join(WITHOUT_CODES)} or {SKIPPED}.",
    "Type codes as you usually do: C50.9 or C509, 8500/3, 1 or right. The Codes sheet lists them.",
    f"You may sort and delete whole rows. Leave the headers and the columns '{ITEM}' and '{REPORT}' as they are.",
    "This file holds patient text.",
)


def worksheet_bytes(review: Review, sheet: Worksheet) -> bytes:
    stream = io.BytesIO()
    # in_memory keeps patient text out of temporary files.
    with xlsxwriter.Workbook(stream, {"in_memory": True}) as book:
        _write_reports(book, review, sheet)
        required = f"These fields must have a code: {', '.join(review.policy.tasks)}."
        _write_list(book.add_worksheet("How to fill it in"), [[line] for line in (*_INSTRUCTIONS, required)], 120)
        _write_list(book.add_worksheet("Codes"), _code_lists(review), 50)
    return stream.getvalue()


def _write_reports(book: Any, review: Review, sheet: Worksheet) -> None:
    page = book.add_worksheet("Review")
    read = book.add_format({"text_wrap": True, "valign": "top", "font_size": 10, "num_format": "@", "bottom": 1})
    fill = book.add_format({"text_wrap": True, "valign": "top", "num_format": "@", "bg_color": "#FFF8E1", "border": 1})
    head = book.add_format({"text_wrap": True, "bold": True, "bottom": 1})
    texts = _texts(review, sheet)
    parts = [f"Text, part {part + 1}" for part in range(max(map(len, texts)))]
    columns = [
        *((header, 11, read) for header in (ITEM, REPORT, "Patient and tumor")),
        *((header, 10, fill) for header in (DECISION, *review.study.tasks, NOTE, REVIEWER)),
        ("Why held, and suggestions", 55, read),
        *((header, 90, read) for header in parts),
    ]
    for column, (header, width, _) in enumerate(columns):
        page.set_column(column, column, width)
        page.write_string(0, column, header, head)
    for place, (row, text) in enumerate(zip(sheet.rows, texts, strict=True)):
        keys = [sheet.item_name(place), review.key(row), _patient(review, row)]
        cells = [*keys, *[""] * (len(review.study.tasks) + 2), sheet.reviewer, _model_view(review, row), *text]
        for column, (cell, (_, _, style)) in enumerate(zip(cells, columns, strict=False)):
            page.write_string(place + 1, column, cell, style)
        page.set_row(place + 1, _LINES_PER_CELL * _LINE_POINTS)
    choices = {"validate": "list", "source": [ACCEPT, CORRECT, *WITHOUT_CODES, SKIPPED], "error_type": "warning"}
    page.data_validation(1, 3, len(sheet.rows), 3, choices)
    page.autofilter(0, 0, len(sheet.rows), len(columns) - 1)
    page.ignore_errors({"number_stored_as_text": "A1:XFD1048576"})
    page.freeze_panes(1, 2)


def _patient(review: Review, row: int) -> str:
    return "\n".join(filter(None, (review.key(row, "patient_id"), review.key(row, "tumor_id"))))


def _model_view(review: Review, row: int) -> str:
    if review.is_blind(row):
        return "Blind: code this report from its text alone."
    lines, behavior = [f"Held because: {review.held_reason(row)}"], review.proposal(row).get("behavior", "")
    for task, ranked in review.suggestions(row).items():
        named = (f"  {review.study.names.label(task, code, behavior)} ({share:.0%})" for code, share in ranked)
        lines += [f"{task}:", *named]
    return "\n".join(lines)


def _texts(review: Review, sheet: Worksheet) -> list[list[str]]:
    """Each report's cells of text, followed by those reports of its tumor that have no row of their own."""
    related = review.of_same_tumors(sheet.rows)
    texts, own = review.study.texts(review.queue.batch, related), set(sheet.rows)
    others: dict[int, list[str]] = {}
    for row in related:
        if row not in own:
            heading = f"ANOTHER REPORT OF THIS PATIENT, NOT TO BE CODED HERE: {review.key(row)}"
            others.setdefault(review.tumors[row], []).append(f"{heading}\n{texts[row]}")
    return [
        [cell for text in (texts[row], *others.get(review.tumors[row], ())) for cell in _cells(text)]
        for row in sheet.rows
    ]


def _cells(text: str) -> list[str]:
    lines = [line for paragraph in text.splitlines() for line in textwrap.wrap(paragraph, _LINE_CHARACTERS) or [""]]
    if len(lines) > _MOST_TEXT_CELLS * _LINES_PER_CELL:
        return [text[start : start + _CELL_CHARACTERS] for start in range(0, len(text), _CELL_CHARACTERS)]
    return ["\n".join(lines[start : start + _LINES_PER_CELL]) for start in range(0, len(lines), _LINES_PER_CELL)]


def _code_lists(review: Review) -> list[list[str]]:
    study = review.study
    lists = ([study.names.label(task, code) for code in code_choices(study, task)] for task in study.tasks)
    return [[f"Codes for {task}" for task in study.tasks], *map(list, zip_longest(*lists, fillvalue=""))]


def _write_list(page: Any, rows: list[list[str]], width: int) -> None:
    page.set_column(0, len(rows[0]) - 1, width)
    for place, cells in enumerate(rows):
        for column, cell in enumerate(cells):
            page.write_string(place, column, cell)
