"""From a table's rows to reports, by what its further columns say: more text, dates, statuses and line numbers."""

import math
import re
from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache
from itertools import chain, islice, pairwise

import pandas as pd

from dac_core.errors import InputError
from dac_core.reports import columns, status
from dac_core.reports.account import Account, count, quoted
from dac_core.reports.codes import is_placeholder
from dac_core.reports.columns import KEY_COLUMNS, RECOGNISED_TASKS, SPECIMEN_DATE, column_roles, header_key, is_addendum
from dac_core.reports.dates import is_day_first, iso_date
from dac_core.reports.formats.extract import Extract
from dac_core.reports.formats.markup import with_plain_text, without_markup
from dac_core.reports.formats.table import Record, Table, records
from dac_core.reports.formats.text_clues import names_a_tumor
from dac_core.reports.options import ReadOptions
from dac_core.reports.status import ADDENDUM, FINAL, PRELIMINARY, SPARE_STATUS, STATUS, WITHDRAWN

_FLAGS = ("y", "n", "yes", "no", "true", "false", "0", "1")

_SAMPLE_ROWS = 1_000
_DATE_NOTES = {
    True: "A specimen date such as 01/02/2024 was read as 1 February: the column's other dates put the day first.",
    False: "A specimen date such as 01/02/2024 was read as 2 January: the column's other dates put the day second.",
    None: "A specimen date such as 01/02/2024 may be in January or February, so only its year was kept. "
    "To keep the day, write it as 2024-02-01.",
}
_TELLING_HEADER = re.compile(r"(report|result|document|note|obr25)(result)?status(code)?|obr25")
_TIME_HEADER = re.compile(
    r"(report(ed)?|result(ed)?|status|issued?|signed|sign(ed)?out|verified|note|(last)?(updated|modified))"
    r"(date|time|datetime|dttm|at|on)|issued|lastupdated|date(reported|issued|signed)|obr22"
)
_YEAR_LAST = re.compile(r"(\d\d?)[-/.](\d\d?)[-/.]\d{4}")
# Under a bare "status", these may as well be of the registry's own work.
_WORKING_WORDS = (
    dict.fromkeys(("signed", "signedout", "verified", "complete", "completed", "finalized", "finalised"), FINAL)
    | dict.fromkeys(("draft", "pending", "inprocess", "inprogress", "unsigned", "unverified"), PRELIMINARY)
    | dict.fromkeys(("void", "voided", "deleted"), WITHDRAWN)
)

_LINE_HEADER = re.compile(
    r"(text|note|report|result|comment|narrative|ord|order|obx)?"
    r"((line|part|chunk|segment|page)(no|num|number|nbr|nr|id|seq|index|idx|count)?|setid|seq(uence|no|num|nbr)?)"
)
_WHOLE_NUMBER = re.compile(r"(\d{1,9})(?:[.,]0*)?")
_OF_ONE_REPORT = (*KEY_COLUMNS, "registry", "version_status", "version_time", "version_sent", "version_parts")


def table_reports(table: Table, options: ReadOptions, account: Account) -> Iterator[Record]:
    roles, chosen = column_roles(table.headers, options.columns), options.columns.get("text")
    listed, free = quoted(table.headers, most=20), list(roles.other)
    if chosen and len(roles.text) < len(chosen):
        raise InputError(f"the text should be in {quoted(chosen)}, but the columns are {listed}")
    if not roles.text:
        advice = "choose the text column, or give it the header 'text'"
        raise InputError(f"no column was recognised as the report's text among {listed}; {advice}")
    added = [] if chosen else list(filter(columns.adds_to_text, free))
    rows = records(table, roles, account, added)
    if SPECIMEN_DATE in roles.named:
        rows = _with_dates(rows, account)
    rows = _with_versions(rows, free, account)
    for header in _matching(_LINE_HEADER, free)[:1]:
        rows = _joined_lines(rows, header, account)
    left_out = [one for one in free if one not in (*added, "unreadable") and (is_addendum(one) or not chosen)]
    # In a table with labels, a diagnosis or comment is the registrar's answer, and stays out with no doubt.
    is_labelled = options.has_labels or options.own_tasks or roles.has_labels
    return _with_further_text(map(with_plain_text, rows), added, [] if is_labelled else left_out)


def _matching(pattern: str | re.Pattern[str], headers: Sequence[str]) -> list[str]:
    return [header for header in headers if re.fullmatch(pattern, header_key(header))]


def _with_further_text(rows: Iterable[Record], added: Sequence[str], doubted: Sequence[str]) -> Iterator[Record]:
    """What may be part of the report is read, or the report is held."""
    for row in rows:
        parts = [Extract(row.get("text", ""), tuple(filter(None, [row.get("unreadable")])))]
        for header in added:
            if (cell := _prose(row.get(header, ""))) != Extract() and not cell.repeats(parts[0]):
                # Without its heading, the cell would count as more of the text's last section.
                heading = "ADDENDUM" if is_addendum(header) else header.upper()
                parts.append(cell._replace(text=cell.text and f"{heading}:\n{cell.text}"))
        if len(parts) > 1 and not (parts[0].text or row.get("version_status")):
            parts.append(Extract.lacking("the row adds to a report whose own text is empty"))
        if unread := [header for header in doubted if _may_be_part(header, row.get(header, ""), parts[0].text)]:
            parts.append(Extract.lacking(f"the column {quoted(unread)} may be part of it; choose the text columns"))
        yield row | Extract.join(parts, "\n\n").as_columns() if len(parts) > 1 else row


def _prose(cell: str) -> Extract:
    return Extract() if is_placeholder(cell) or cell.casefold() in _FLAGS else without_markup(cell)


def _may_be_part(header: str, cell: str, text: str) -> bool:
    if is_addendum(header) or columns.is_diagnosis_or_comment(header):
        cell = _prose(cell).text
    # A clinical history names tumors too, and one word, or a few in lower case, are a category.
    elif columns.recognise(header) or cell.count(" ") < (5 if cell.islower() else 1) or not names_a_tumor(cell):
        return False
    return " ".join(cell.casefold().split()).rstrip(".") not in " ".join(text.casefold().split())


def _with_dates(rows: Iterator[Record], account: Account) -> Iterator[Record]:
    """Whether 01/02/2024 is in January or February is told by the column's other dates, or not at all."""
    sample = list(islice(rows, _SAMPLE_ROWS))
    day_first = is_day_first(row[SPECIMEN_DATE] for row in sample)
    for row in chain(sample, rows):
        written = row[SPECIMEN_DATE]
        if iso_date(written, day_first=True) != iso_date(written, day_first=False):
            account.assumptions[_DATE_NOTES[day_first]] = None
            row[SPECIMEN_DATE] = iso_date(written, day_first) or written
        yield row


def _with_versions(rows: Iterator[Record], headers: Sequence[str], account: Account) -> Iterator[Record]:
    """By a lab's own column of statuses. A column of other values stays the user's own."""
    candidates = _matching(_TELLING_HEADER, headers) + _matching(STATUS, headers)
    sample = list(islice(rows, _SAMPLE_ROWS if candidates else 0))
    header = next((one for one in candidates if _holds_statuses(one, {row[one] for row in sample} - {""})), None)
    time_header = next(iter(_matching(_TIME_HEADER, headers)), None)
    day_first = is_day_first(row[time_header] for row in sample) if time_header else None
    if header:
        account.took(STATUS, header)
    # A table that was saved from a read has all that its versions stated.
    is_saved_read = "version_status" in headers
    for row in chain(sample, rows):
        if header and not (is_saved_read and row["version_status"]):
            row["version_status"] = _stated(written := row[header]) or PRELIMINARY
            if not _stated(written):
                account.refuse(STATUS, written)
                account.note("A report whose status is not understood is held as preliminary.")
            elif written.lower().startswith(ADDENDUM) and not status.has_main_heading(row.get("text", "")):
                row["version_parts"] = ADDENDUM
            if time_header and row[time_header]:
                row["version_time"] = _time(row[time_header], day_first)
                if not row["version_time"]:
                    account.note(f"To order versions by '{time_header}', write all of it like 2024-03-01 14:30.")
        for name in (SPARE_STATUS, STATUS) if header == STATUS else (SPARE_STATUS,):
            if name in row:
                row[f"{name} (as given)"] = row.pop(name)
        yield row


def _holds_statuses(header: str, values: set[str]) -> bool:
    if header_key(header) != STATUS:
        return not values or any(map(_stated, values))
    # A and D without an F are more likely to be alive and dead, and M and F to be sexes.
    known = [status.stated_status(value) for value in values if len(value) > 1 or ("F" in values and "M" not in values)]
    kinds = set(known) - {None}
    # One odd value must not turn a column's cancelled reports into final ones.
    return {FINAL} < kinds or (bool(kinds) and None not in known and len(known) == len(values))


@lru_cache(maxsize=100)
def _stated(written: str) -> str | None:
    return _WORKING_WORDS.get(header_key(written)) or status.stated_status(written) if written else FINAL


@lru_cache(maxsize=10_000)
def _time(written: str, day_first: bool | None) -> str:
    if iso := status.version_time(written):
        return iso
    is_year_last = bool(_YEAR_LAST.match(written))
    if (is_year_last and day_first is None) or not re.search(r"\b\d{4}\b", written):
        return ""
    time = pd.to_datetime(written, dayfirst=bool(is_year_last and day_first), format="mixed", errors="coerce")
    return "" if pd.isna(time) else status.version_time(time.isoformat())


def _joined_lines(rows: Iterable[Record], header: str, account: Account) -> Iterator[Record]:
    """Where each line has a row: a record for each report, at the place of its first row. Rows come in any order."""
    rows = list(rows)
    if "line" in header_key(header):
        _hold_lines_without_id(rows, header)
    by_report: dict[object, list[Record]] = {}
    for position, row in enumerate(rows):
        by_report.setdefault(tuple(map(row.get, _OF_ONE_REPORT)) if _has_id(row) else position, []).append(row)
    reports = by_report.values()
    if len(reports) == len(rows) or all(_line_number(row[header]) is None for row in rows):
        yield from rows
        return
    account.note(f"Joined {count(sum(map(len, reports)), 'row')} into {count(len(reports), 'report')} by '{header}'.")
    numbers = [sorted({at for row in lines if (at := _line_number(row[header])) is not None}) for lines in reports]
    step = math.gcd(*(number for some in numbers for number in some)) or 1
    # Where one count runs through the whole table, only the first report starts at 1.
    restarts = len({number for some in numbers for number in some}) < sum(map(len, numbers)) or len(reports) == 1
    for lines, found in zip(reports, numbers, strict=True):
        expected = [0, *found] if restarts else found
        gap = next((before + step for before, after in pairwise(expected) if after - before > step), None)
        yield _as_one_report(lines, header, gap, account)


def _line_number(cell: str) -> int | None:
    """A spreadsheet may have made 2 into 2.0."""
    found = _WHOLE_NUMBER.fullmatch(cell)
    return int(found[1]) if found else None


def _has_id(row: Record) -> bool:
    return bool(row.get("report_id") or row.get("accession"))


def _hold_lines_without_id(rows: list[Record], header: str) -> None:
    """Unless the numbers only count the table's rows, a line 2 is a piece of a report, and so is the row above it."""
    numbered = [(_line_number(row[header]) or 0, row) for row in rows if not _has_id(row)]
    patients = {row.get("patient_id", "") for _, row in numbered}
    if len({number for number, _ in numbered}) == len(numbered) and (len(patients) > 1 or "" in patients):
        return
    for (before, above), (number, row) in pairwise(numbered):
        if before and number == before + 1:
            above["unreadable"] = row["unreadable"] = "this is one line of a report; choose the column of its report_id"


def _as_one_report(lines: list[Record], header: str, gap: int | None, account: Account) -> Record:
    texts = list(dict.fromkeys((_line_number(row[header]), row["text"]) for row in lines))
    texts.sort(key=lambda line: line[0] or 0)
    report = dict.fromkeys((name for row in lines for name in row), "")
    report |= {name: value for row in reversed(lines) for name, value in row.items() if value}
    for task in report.keys() & RECOGNISED_TASKS:
        if len({row[task] for row in lines} - {""}) > 1:
            account.refuse(task, report[task], "the rows of one report disagree")
            report[task] = ""
    for name in filter(columns.adds_to_text, report):
        report[name] = "\n".join(dict.fromkeys(row[name] for row in lines if row.get(name)))
    if len(texts) > 1 and any(number is None for number, _ in texts):
        report["unreadable"] = "a row of the report has no line number"
    elif gap is not None:
        report["unreadable"] = f"line {gap} of the report is missing"
    elif len(dict(texts)) < len(texts):
        report["unreadable"] = "two rows of the report have the same line number and different text"
    return report | {header: "", "text": "\n".join(text for _, text in texts)}
