"""A report's status, and whether it may be coded automatically, trained on or measured on."""

import datetime
import re
from functools import lru_cache

import pandas as pd

from dac_core.reports.identity import column

FINAL, PRELIMINARY, SUPERSEDED, WITHDRAWN = STATUSES = ("final", "preliminary", "superseded", "withdrawn")
CURRENT = (FINAL, PRELIMINARY)

STATUS = "status"
SPARE_STATUS = "report_status"
"""The name of the status column in a table where ``status`` is the user's own."""
READ_BY_OCR = "read_by_ocr"
STATUS_COLUMNS = (STATUS, SPARE_STATUS, "unreadable", "version_doubt", READ_BY_OCR)
"""What a table must keep for the functions here."""

# What a version can say of itself besides. Each of these is final too.
CORRECTED, APPENDED, VERIFIED = "corrected", "appended", "verified"
ADDENDUM = "addendum"
"""The ``version_parts`` of a version that is nothing but an addendum."""
DIAGNOSIS_PART = "/diagnosis"  # after an order's code in ``version_parts``, if the version has that section
EXCERPT = "excerpt"  # starts the ``version_results`` of a message whose own numbering shows that it leaves some out

STATUS_WORDS = (
    {FINAL: FINAL, SUPERSEDED: SUPERSEDED}
    | dict.fromkeys(("preliminary", "prelim", "partial", "registered", "modified"), PRELIMINARY)
    | dict.fromkeys(("corrected", "correction", "amended"), CORRECTED)
    | dict.fromkeys(("appended", "addendum", "addended"), APPENDED)
    | dict.fromkeys(("withdrawn", "cancelled", "canceled", "entered in error", "retracted"), WITHDRAWN)
)
"""FHIR's DiagnosticReport.status, and the words that labs' exports use for the same."""

STATUS_LETTERS = {"F": FINAL, "C": CORRECTED} | dict.fromkeys("OISAPRMN", PRELIMINARY) | dict.fromkeys("XDW", WITHDRAWN)
"""HL7's table 0123, for OBR-25. Some labs put an observation's D or W there."""

_ADDENDUM_HEADING = re.compile(r"\W*addend", re.IGNORECASE)
_MAIN_HEADING = re.compile(r"^[^\w\n]*(final diagnosis|gross description)[ \t]*(:|$)", re.IGNORECASE | re.MULTILINE)


def status_of(reports: pd.DataFrame) -> "pd.Series[str]":
    """One of ``STATUSES`` for each report: final where the table states none."""
    # A study gives each of its tasks a source column.
    plain = column(reports, "" if f"{STATUS}_source" in reports else STATUS)
    spare = column(reports, SPARE_STATUS)
    stated = spare.where(spare != "", plain)
    return stated.where(stated.isin(STATUSES), FINAL)


def is_final_and_whole(reports: pd.DataFrame) -> "pd.Series[bool]":
    """Final, current, wholly read, and with no doubt about its versions."""
    is_whole = (column(reports, "unreadable") == "") & (column(reports, "version_doubt") == "")
    return (status_of(reports) == FINAL) & is_whole


def labels_count(reports: pd.DataFrame, has_text: "pd.Series[bool]") -> "pd.Series[bool]":
    """Whether a report may train, calibrate or measure a model.

    One without any text teaches nothing, and stays among those that the model is measured on as a report it can't code.
    """
    return is_final_and_whole(reports) | (~has_text & (status_of(reports) == FINAL))


@lru_cache(maxsize=100)
def stated_status(written: str) -> str | None:
    """What a status word or HL7 letter says of a version, or None if it is neither."""
    plain = re.sub(r"[-_\s]+", " ", written.strip(" .").lower()).removesuffix(" report").removesuffix(" result")
    return STATUS_WORDS.get(plain) or STATUS_LETTERS.get(plain.upper())


def with_status_named(table: pd.DataFrame) -> pd.DataFrame:
    return table if STATUS in table else table.rename(columns={SPARE_STATUS: STATUS})


def resulting_status(stated: str) -> str:
    """A version's status when no other version is known. One that isn't understood is not taken as final."""
    return FINAL if stated in ("", CORRECTED, APPENDED, VERIFIED) else stated if stated in STATUSES else PRELIMINARY


def filled_lines(text: str) -> list[str]:
    """Those that ``version_results`` counts."""
    return [line for line in text.split("\n") if line.strip()]


def has_main_heading(text: str) -> bool:
    return bool(_MAIN_HEADING.search(text))


def is_only_addendum(text: str) -> bool:
    """Some labs print the addendum above the whole report, so its heading alone doesn't tell."""
    return bool(_ADDENDUM_HEADING.match(text)) and not has_main_heading(text)


def version_time(written: str) -> str:
    """An ISO 8601 time in UTC, so that times sort as text; blank if it is no such time."""
    if not written:
        return ""
    try:
        time = datetime.datetime.fromisoformat(written)
        if time.tzinfo:
            time = time.astimezone(datetime.UTC).replace(tzinfo=None)
    except (ValueError, OverflowError):
        return ""
    return time.isoformat()
