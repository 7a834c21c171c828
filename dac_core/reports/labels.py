"""Put a record's labels into our spelling."""

import re
from collections.abc import Iterable
from functools import cache, lru_cache

from dac_core.errors import InputError
from dac_core.reports.account import NOT_UNDERSTOOD, Account
from dac_core.reports.codes import NOT_REPORTABLE, is_placeholder, normalise_split, normalise_year, read_label
from dac_core.reports.columns import KEY_COLUMNS, RECOGNISED_TASKS, RESERVED_CLASSES, SPECIMEN_DATE, TUMOR_TASKS
from dac_core.reports.dates import iso_date
from dac_core.reports.formats.table import Record
from dac_core.reports.identity import looks_like_ssn
from dac_core.reports.names import CodeNames

_STUDY_COLUMNS = {"row", "role"}  # a study adds its own

_NOT_TOPOGRAPHY = "ICD-O-3 has no such site, though ICD-10 may"
_NOT_A_PRIMARY = "a registry codes the primary, with behavior 3"
_MADE_A_DATE = "Excel has turned a code such as 8500/3 into a date; format the column as text and enter it again"
# March of the year 8500, as Excel shows or saves it.
_AS_A_DATE = re.compile(
    r"[89]\d{3}[-/.]0?\d([-/.]0?1)?([ T]0?0:00.*)?|(\d\d?[-/.]){1,2}[89]\d{3}( .*)?|\d\d?[-/.]\d\d?[-/.]\d\d"
    r"|(\d\d?[- ])?(jan|feb|mar|jun|sep)[a-z]*[- ]\d{2,4}|2[2-9]\d{5}",
    re.IGNORECASE,
)


def normalise_record(record: Record, own_tasks: Iterable[str], account: Account) -> None:
    """Respell labels, dates and split in place, and fill in what one code implies of another."""
    implied: list[tuple[str, str, str]] = []
    for task in (*RECOGNISED_TASKS, *own_tasks):
        if not (written := record.get(task)):
            continue
        record[task], further, refusal = _codes_in(task, written)
        if refusal:
            account.refuse("behavior" if refusal == _NOT_A_PRIMARY else task, written, refusal)
        implied += [(other, code, record.get(f"{task}_source", "")) for other, code in further]
    if NOT_REPORTABLE in record.values():
        implied += _not_reportable_throughout(record)
    for task, code, source in implied:
        if not record.get(task):
            record[task] = code
            if source:
                record[f"{task}_source"] = source
        elif record[task] != code:
            account.conflicts[task] += 1
    _check_keys(record, account)
    for name in _STUDY_COLUMNS.intersection(record):
        record[f"{name} (as given)"] = record.pop(name)
    for column, normalise in (("year", normalise_year), (SPECIMEN_DATE, iso_date), ("split", normalise_split)):
        if written := record.get(column):
            value = normalise(written)
            record[column] = value or ""
            if value is None:
                account.refuse(column, written)


@lru_cache(maxsize=20_000)
def _codes_in(task: str, written: str) -> tuple[str, tuple[tuple[str, str], ...], str]:
    """A cell's code for its task, its codes for other tasks, and why any was refused."""
    stated = read_label(task, written)
    if stated is None:
        return "", (), _MADE_A_DATE if task == "histology" and _AS_A_DATE.fullmatch(written) else NOT_UNDERSTOOD
    codes, refusal = dict(stated), ""
    if "site" in codes and codes.get("subsite", codes["site"]) not in _topography():
        codes, refusal = {}, _NOT_TOPOGRAPHY
    elif codes.get("behavior") in ("6", "9"):
        del codes["behavior"]
        refusal = _NOT_A_PRIMARY
    code = codes.pop(task, "")
    if code.casefold() in RESERVED_CLASSES:
        raise InputError(f"The task '{task}' has a class '{written}', a name that the model keeps for itself.")
    return code, tuple(codes.items()), refusal


@cache
def _topography() -> frozenset[str]:
    return frozenset([NOT_REPORTABLE, *(code for task, code in CodeNames.load().names if task in ("site", "subsite"))])


def _check_keys(record: Record, account: Account) -> None:
    for key in KEY_COLUMNS[1:]:
        if record.get(key) and is_placeholder(record[key]):
            record[key] = ""
            account.note(f"A {key} such as 'N/A' or 'unknown' was taken as missing.")
    if looks_like_ssn(record.get("patient_id", "")):
        account.note("Some patient ids look like social security numbers. If they are, choose another column.")


def _not_reportable_throughout(record: Record) -> list[tuple[str, str, str]]:
    """Registries write it in one column and leave the rest blank, which would keep the report out of every test."""
    stated = [task for task in TUMOR_TASKS if record.get(task)]
    if not stated or any(record[task] != NOT_REPORTABLE for task in stated):
        return []
    source = record.get(f"{stated[0]}_source", "")
    return [(task, NOT_REPORTABLE, source) for task in TUMOR_TASKS if task in record]
