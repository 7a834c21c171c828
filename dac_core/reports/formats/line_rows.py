"""Tables that give each line of a report a row, with its number."""

import math
import re
from collections.abc import Iterable, Iterator
from itertools import pairwise

from dac_core.reports.account import Account, count
from dac_core.reports.columns import KEY_COLUMNS, RECOGNISED_TASKS, adds_to_text, header_key
from dac_core.reports.formats.table import Record

_LINE_HEADER = re.compile(
    r"(text|note|report|result|comment|narrative|ord|order|obx)?"
    r"((line|part|chunk|segment|page)(no|num|number|nbr|nr|id|seq|index|idx|count)?|setid|seq(uence|no|num|nbr)?)"
)
_WHOLE_NUMBER = re.compile(r"(\d{1,9})(?:[.,]0*)?")
_OF_ONE_REPORT = (*KEY_COLUMNS, "registry", "version_status", "version_time", "version_sent", "version_parts")


def line_header(headers: Iterable[str]) -> str | None:
    return next((header for header in headers if _LINE_HEADER.fullmatch(header_key(header))), None)


def joined_lines(rows: Iterable[Record], header: str, account: Account) -> Iterator[Record]:
    """A record for each report, at the place of its first row. The rows may come in any order."""
    rows = list(rows)
    if "line" in header_key(header):
        _hold_lines_without_id(rows, header)
    reports = _rows_by_report(rows)
    if len(reports) == len(rows) or all(_number(row[header]) is None for row in rows):
        yield from rows
        return
    account.note(f"Joined {count(sum(map(len, reports)), 'row')} into {count(len(reports), 'report')} by '{header}'.")
    numbers = [sorted({at for row in lines if (at := _number(row[header])) is not None}) for lines in reports]
    step = math.gcd(*(number for some in numbers for number in some)) or 1
    # Where one count runs through the whole table, only the first report starts at 1.
    restarts = len({number for some in numbers for number in some}) < sum(map(len, numbers)) or len(reports) == 1
    for lines, found in zip(reports, numbers, strict=True):
        expected = [0, *found] if restarts else found
        gap = next((before + step for before, after in pairwise(expected) if after - before > step), None)
        yield _joined(lines, header, gap, account)


def _number(cell: str) -> int | None:
    """A spreadsheet may have made 2 into 2.0."""
    found = _WHOLE_NUMBER.fullmatch(cell)
    return int(found[1]) if found else None


def _has_id(row: Record) -> bool:
    return bool(row.get("report_id") or row.get("accession"))


def _hold_lines_without_id(rows: list[Record], header: str) -> None:
    """Unless the numbers only count the table's rows, a line 2 is a piece of a report, and so is the row above it."""
    numbered = [(_number(row[header]) or 0, row) for row in rows if not _has_id(row)]
    patients = {row.get("patient_id", "") for _, row in numbered}
    if len({number for number, _ in numbered}) == len(numbered) and (len(patients) > 1 or "" in patients):
        return
    for (before, above), (number, row) in pairwise(numbered):
        if before and number == before + 1:
            above["unreadable"] = row["unreadable"] = "this is one line of a report; choose the column of its report_id"


def _rows_by_report(rows: Iterable[Record]) -> list[list[Record]]:
    reports: dict[object, list[Record]] = {}
    for position, row in enumerate(rows):
        reports.setdefault(tuple(map(row.get, _OF_ONE_REPORT)) if _has_id(row) else position, []).append(row)
    return list(reports.values())


def _joined(lines: list[Record], header: str, gap: int | None, account: Account) -> Record:
    texts = list(dict.fromkeys((_number(row[header]), row["text"]) for row in lines))
    texts.sort(key=lambda line: line[0] or 0)
    report = dict.fromkeys((name for row in lines for name in row), "")
    report |= {name: value for row in reversed(lines) for name, value in row.items() if value}
    for task in report.keys() & RECOGNISED_TASKS:
        if len({row[task] for row in lines} - {""}) > 1:
            account.refuse(task, report[task], "the rows of one report disagree")
            report[task] = ""
    for name in filter(adds_to_text, report):
        report[name] = "\n".join(dict.fromkeys(row[name] for row in lines if row.get(name)))
    if len(texts) > 1 and any(number is None for number, _ in texts):
        report["unreadable"] = "a row of the report has no line number"
    elif gap is not None:
        report["unreadable"] = f"line {gap} of the report is missing"
    elif len(dict(texts)) < len(texts):
        report["unreadable"] = "two rows of the report have the same line number and different text"
    return report | {header: "", "text": "\n".join(text for _, text in texts)}
