"""A worksheet as an Excel file. Every cell is written as text, so that nothing in a report runs as a formula."""

import io
import textwrap
from collections.abc import Mapping, Sequence
from functools import partial
from itertools import zip_longest
from typing import Any, NamedTuple

import xlsxwriter

from dac_core.registry.coding import Codebook, Shown
from dac_core.registry.log import SKIPPED, WITHDRAWN, WITHOUT_CODES, once_each
from dac_core.registry.tumors import Tumor
from dac_core.registry.worksheets import ACCEPT, CORRECT, DECISION, ITEM, NOTE, REPORT, REVIEWER, Worksheet
from dac_core.views.review import entry_text

# An Excel row is at most 409 points high, so a long report runs on in the next column.
_LINE_CHARACTERS, _LINES_PER_CELL, _LINE_POINTS = 100, 29, 14
_MOST_TEXT_CELLS, _CELL_CHARACTERS = 50, 30_000

_INSTRUCTIONS = (
    "Fill in the shaded cells of the Review sheet, save the file, and send it back.",
    "A row is one tumor, with all its reports.",
    f"{ACCEPT}: the offered codes are right.",
    f"{CORRECT}: type the codes that differ. A blank field takes the offered code, if that fits the site.",
    "A blind tumor has no suggestions. Type its codes, and leave the decision blank or put correct.",
    f"Or choose {', '.join(WITHOUT_CODES)} or {SKIPPED}.",
    "To change an answer, change its row and send the file again. A row that you blank goes back to the queue.",
    "Type codes as you usually do: C50.9 or C509, 8500/3, 1 or right. The Codes sheet lists them.",
    f"You may sort and delete whole rows. Leave the headers and the columns '{ITEM}' and '{REPORT}' as they are.",
    "This file holds patient text.",
)


class WorksheetItem(NamedTuple):
    tumor: Tumor
    texts: Mapping[int, str]  # by row id
    suggestions: Mapping[str, Sequence[tuple[str, float]]]


def worksheet_bytes(codebook: Codebook, sheet: Worksheet, items: Sequence[WorksheetItem]) -> bytes:
    stream = io.BytesIO()
    # in_memory keeps patient text out of temporary files.
    with xlsxwriter.Workbook(stream, {"in_memory": True}) as book:
        _write_tumors(book, codebook, sheet, items)
        tasks = dict.fromkeys(task for shown in sheet.shown for task in shown.required)
        required = f"These fields must have a code: {', '.join(tasks)}."
        _write_list(book.add_worksheet("How to fill it in"), [[line] for line in (*_INSTRUCTIONS, required)], 120)
        _write_list(book.add_worksheet("Codes"), _code_lists(codebook), 50)
    return stream.getvalue()


def _write_tumors(book: Any, codebook: Codebook, sheet: Worksheet, items: Sequence[WorksheetItem]) -> None:
    texts = [_text_cells(item) for item in items]
    page = book.add_worksheet("Review")
    read = book.add_format({"text_wrap": True, "valign": "top", "font_size": 10, "num_format": "@", "bottom": 1})
    fill = book.add_format({"text_wrap": True, "valign": "top", "num_format": "@", "bg_color": "#FFF8E1", "border": 1})
    head = book.add_format({"text_wrap": True, "bold": True, "bottom": 1})
    parts = [f"Text, part {part + 1}" for part in range(max(map(len, texts)))]
    columns = [
        *((header, 11, read) for header in (ITEM, REPORT, "Patient and tumor")),
        *((header, 10, fill) for header in (DECISION, *codebook.tasks, NOTE, REVIEWER)),
        ("Why held, and suggestions", 55, read),
        *((header, 90, read) for header in parts),
    ]
    for column, (header, width, _) in enumerate(columns):
        page.set_column(column, column, width)
        page.write_string(0, column, header, head)
    for place, (shown, item, text) in enumerate(zip(sheet.shown, items, texts, strict=True)):
        keys = [sheet.item_name(place), shown.report_id, f"{item.tumor.cell('patient_id')}\n{item.tumor.name}".strip()]
        cells = [*keys, *[""] * (len(codebook.tasks) + 2), sheet.reviewer, _model_view(codebook, shown, item), *text]
        for column, (cell, (_, _, style)) in enumerate(zip(cells, columns, strict=False)):
            page.write_string(place + 1, column, cell, style)
        page.set_row(place + 1, _LINES_PER_CELL * _LINE_POINTS)
    choices = {"validate": "list", "source": [ACCEPT, CORRECT, *WITHOUT_CODES, SKIPPED], "error_type": "warning"}
    page.data_validation(1, 3, len(sheet.rows), 3, choices)
    page.autofilter(0, 0, len(sheet.rows), len(columns) - 1)
    page.ignore_errors({"number_stored_as_text": "A1:XFD1048576"})
    page.freeze_panes(1, 2)


def _model_view(codebook: Codebook, shown: Shown, item: WorksheetItem) -> str:
    seen = [entry for report in item.tumor.reports for entry in report.history.entries if entry.id in shown.seen]
    lines = [f"Earlier decision: {entry_text(entry, codebook.names)}" for entry in once_each(seen)]
    if shown.blind:
        return "\n".join(["Blind: code this tumor from its text alone.", *lines])
    if item.tumor.reasons:
        lines.append(f"{'Reopened' if seen else 'Held'} because: {'; '.join(item.tumor.reasons)}")
    if shown.gone:
        return "\n".join([*lines, f"Put '{WITHDRAWN}' to take it off the record, or type all its codes to keep it."])
    offer = shown.offer
    label = partial(codebook.names.label, behavior=offer.get("behavior", ""))
    for task in codebook.tasks:
        lines.append(f"{task}: {f'offered {label(task, offer[task])}' if task in offer else 'none offered'}")
        lines += (f"  {label(task, code)} ({share:.0%})" for code, share in item.suggestions.get(task, ()))
    return "\n".join(lines)


def _text_cells(item: WorksheetItem) -> list[str]:
    """Each report starts a cell, under a heading unless it is the tumor's only one."""
    reports = item.tumor.reports
    if len(reports) == 1 and reports[0].current:
        return _cells(item.texts[reports[0].row])
    states = [(one, one.status.upper()) for one in reports]
    states += [(moved.report, f"CORRECTED, NOW OF TUMOR {moved.tumor}") for moved in item.tumor.moved]
    headed = (f"REPORT {one.name} ({state})\n{item.texts[one.row]}" for one, state in states)
    return [cell for text in headed for cell in _cells(text)] or ["This report has been taken back."]


def _cells(text: str) -> list[str]:
    lines = [line for paragraph in text.splitlines() for line in textwrap.wrap(paragraph, _LINE_CHARACTERS) or [""]]
    if len(lines) > _MOST_TEXT_CELLS * _LINES_PER_CELL:
        return [text[start : start + _CELL_CHARACTERS] for start in range(0, len(text), _CELL_CHARACTERS)]
    return ["\n".join(lines[start : start + _LINES_PER_CELL]) for start in range(0, len(lines), _LINES_PER_CELL)]


def _code_lists(codebook: Codebook) -> list[list[str]]:
    lists = ([codebook.names.label(task, code) for code in codebook.choices(task)] for task in codebook.tasks)
    return [[f"Codes for {task}" for task in codebook.tasks], *map(list, zip_longest(*lists, fillvalue=""))]


def _write_list(page: Any, rows: list[list[str]], width: int) -> None:
    page.set_column(0, len(rows[0]) - 1, width)
    for place, cells in enumerate(rows):
        for column, cell in enumerate(cells):
            page.write_string(place, column, cell)
