"""Dates as labs write them, in ISO 8601. A part that isn't sure is left off, never guessed."""

import datetime
import re
from collections.abc import Iterable
from functools import lru_cache
from itertools import takewhile

from dateutil import parser

from dac_core.reports.codes import is_placeholder

# As ISO, HL7 and NAACCR write it, with or without a time. NAACCR fills an unknown month or day with 9s or spaces.
_YEAR_FIRST = re.compile(
    r"(\d{4})(?:[-/.](\d\d?)(?:[-/.](\d\d?)(?:[T\s,].*|Z|[+-]\d\d:\d\d)?)?|(\d\d)(?:(\d\d)[-+:.\dTZ\s]*)?|[.,]0+)?"
)
_YEAR_LAST = re.compile(r"(\d\d?)([-/. ]+)(\d\d?)\2(\d\d|\d{4})\b")
_EXCEL_DAYS = re.compile(r"([2-6]\d{4})(?:[.,]\d+)?")
_EXCEL_EPOCH = datetime.date(1899, 12, 30)
_FIRST_YEAR = 1901  # databases write 1 January 1900 for no date
# What the parser takes from these was not written.
_DEFAULTS = (datetime.datetime(1904, 1, 1), datetime.datetime(1908, 3, 3))


@lru_cache(maxsize=20_000)
def iso_date(written: str, day_first: bool | None = None) -> str | None:
    """YYYY-MM-DD, YYYY-MM or YYYY; "" for a blank, and None for what is no date.

    Without ``day_first``, 01/02/2024 gives only its year.
    """
    if is_placeholder(written):
        return ""
    try:
        readings = _readings(written.strip(), day_first)
    except (ValueError, OverflowError):
        return None
    parts = [same[0] for same in takewhile(lambda same: len(set(same)) == 1, zip(*readings, strict=True))]
    if not parts or not _FIRST_YEAR <= parts[0] <= datetime.date.today().year + 1:
        return None
    return "-".join(f"{part:02}" for part in parts)


def is_day_first(dates: Iterable[str]) -> bool | None:
    """The order of day and month in a column. None where no date tells, or where its dates disagree."""
    found = [parts for parts in map(_YEAR_LAST.match, dates) if parts]
    day_first, month_first = (any(12 < int(parts[at]) <= 31 for parts in found) for at in (1, 3))
    return day_first if day_first != month_first else None


def _readings(written: str, day_first: bool | None) -> list[tuple[int, ...]]:
    """Each year, month and day that this may mean."""
    if found := _YEAR_FIRST.fullmatch(written):
        parts = tuple(takewhile(lambda part: part not in (0, 99), map(int, filter(None, found.groups()))))
        datetime.date(*(*parts, 1, 1, 1)[:3])  # refuses 30 February
        return [parts]
    if days := _EXCEL_DAYS.fullmatch(written):
        return [(_EXCEL_EPOCH + datetime.timedelta(int(days[1]))).timetuple()[:3]]
    if written.isdigit():
        return []
    orders = [(False, False)]
    if numbers := _YEAR_LAST.match(written):
        written = "/".join(numbers.group(1, 3, 4))
        orders = [(first, False) for first in ((True, False) if day_first is None else (day_first,))]
        if numbers[2] == "-" and len(numbers[4]) == 2:
            orders.append((False, True))  # 24-01-02 may start with its year
    return [
        parser.parse(written, default=default, ignoretz=True, dayfirst=day, yearfirst=year).timetuple()[:3]
        for day, year in orders
        for default in _DEFAULTS
    ]
