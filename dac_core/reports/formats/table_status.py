"""A table's own column of report statuses, as a lab's system exports it."""

import re
from collections.abc import Iterator, Sequence
from functools import lru_cache
from itertools import chain, islice

import pandas as pd

from dac_core.reports.account import Account
from dac_core.reports.columns import header_key
from dac_core.reports.dates import is_day_first
from dac_core.reports.formats.table import Record
from dac_core.reports.status import (
    ADDENDUM,
    APPENDED,
    FINAL,
    PRELIMINARY,
    SPARE_STATUS,
    STATUS,
    WITHDRAWN,
    has_main_heading,
    stated_status,
    version_time,
)

_SAMPLE_ROWS = 1_000
_TELLING_HEADER = re.compile(r"(report|result|document|note|obr25)(result)?status(code)?|obr25")
_TIME_HEADER = re.compile(
    r"(report(ed)?|result(ed)?|status|issued?|signed|sign(ed)?out|verified|note|(last)?(updated|modified))"
    r"(date|time|datetime|dttm|at|on)|issued|lastupdated|date(reported|issued|signed)|obr22"
)
_YEAR_LAST = re.compile(r"(\d\d?)[-/.](\d\d?)[-/.]\d{4}")
# Under a bare "status", these may as well be of the registry's own work.
_WORKING_WORDS = {
    word: stated
    for stated, words in {
        FINAL: "signed signedout verified complete completed finalized finalised",
        PRELIMINARY: "draft pending inprocess inprogress unsigned unverified",
        WITHDRAWN: "void voided deleted",
    }.items()
    for word in words.split()
}


def with_versions(rows: Iterator[Record], headers: Sequence[str], account: Account) -> Iterator[Record]:
    """``headers`` are those that nothing else has taken. A column of other values stays the user's own."""
    candidates = [header for header in headers if _is_telling(header) or header_key(header) == STATUS]
    sample = list(islice(rows, _SAMPLE_ROWS if candidates else 0))
    candidates.sort(key=_is_telling, reverse=True)
    header = next((one for one in candidates if _holds_statuses(one, {row[one] for row in sample} - {""})), None)
    time_header = next((one for one in headers if _TIME_HEADER.fullmatch(header_key(one))), None)
    day_first = is_day_first(row[time_header] for row in sample) if time_header else None
    if header:
        account.took(STATUS, header)
    # A table that was saved from a read has all that its versions stated.
    is_saved_read = "version_status" in headers
    for row in chain(sample, rows):
        if header and not (is_saved_read and row["version_status"]):
            _state_version(row, header, account)
            if time_header and row[time_header]:
                row["version_time"] = _time(row[time_header], day_first)
                if not row["version_time"]:
                    account.note(f"To order versions by '{time_header}', write all of it like 2024-03-01 14:30.")
        for name in (SPARE_STATUS, STATUS) if header == STATUS else (SPARE_STATUS,):
            if name in row:
                row[f"{name} (as given)"] = row.pop(name)
        yield row


def _is_telling(header: str) -> bool:
    return bool(_TELLING_HEADER.fullmatch(header_key(header)))


def _holds_statuses(header: str, values: set[str]) -> bool:
    if _is_telling(header):
        return not values or any(map(_stated, values))
    # A and D without an F are more likely to be alive and dead, and M and F to be sexes.
    known = [stated_status(value) for value in values if len(value) > 1 or ("F" in values and "M" not in values)]
    kinds = set(known) - {None}
    # One odd value must not turn a column's cancelled reports into final ones.
    return {FINAL} < kinds or (bool(kinds) and None not in known and len(known) == len(values))


def _stated(written: str) -> str | None:
    return _WORKING_WORDS.get(header_key(written)) or stated_status(written) if written else FINAL


def _state_version(row: Record, header: str, account: Account) -> None:
    stated = _stated(row[header])
    if stated is None:
        account.refuse(STATUS, row[header])
        account.note("A report whose status is not understood is held as preliminary.")
    row["version_status"] = stated or PRELIMINARY
    if stated == APPENDED and row[header].lower().startswith(ADDENDUM) and not has_main_heading(row.get("text", "")):
        row["version_parts"] = ADDENDUM


@lru_cache(maxsize=10_000)
def _time(written: str, day_first: bool | None) -> str:
    if iso := version_time(written):
        return iso
    is_year_last = bool(_YEAR_LAST.match(written))
    if (is_year_last and day_first is None) or not re.search(r"\b\d{4}\b", written):
        return ""
    time = pd.to_datetime(written, dayfirst=bool(is_year_last and day_first), format="mixed", errors="coerce")
    return "" if pd.isna(time) else version_time(time.isoformat())
