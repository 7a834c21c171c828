"""The one reader of reports, for uploads, training and prediction."""

import copy
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from dac_core.errors import InputError
from dac_core.reports.account import Account
from dac_core.reports.chunks import ALWAYS, as_table, in_chunks, joined, with_status_named, with_versions_resolved
from dac_core.reports.columns import RECOGNISED_TASKS, ColumnChoices
from dac_core.reports.files import Source, Upload, as_sources, list_files
from dac_core.reports.formats.choose import open_if_table
from dac_core.reports.identity import column
from dac_core.reports.records import check_any_text, label_join, report_records
from dac_core.reports.request import Request, make_request
from dac_core.reports.status import FINAL, READ_BY_OCR, SPARE_STATUS

__all__ = ["Account", "Read", "Source", "Upload", "iter_reports", "read_reports", "table_headers"]


@dataclass(frozen=True, eq=False)
class Read:
    """Reports in the order of their source, the label columns among them, and the account of the read.

    Every column of `reports` is text, with "" for missing. `unreadable` says why a report has no text, or
    what its text lacks. `status` is final, preliminary, superseded or withdrawn.
    """

    reports: pd.DataFrame
    tasks: tuple[str, ...]
    account: Account


def read_reports(
    source: Source,
    *,
    columns: ColumnChoices | None = None,
    tasks: str | Sequence[str] | None = None,
    labels: Source | None = None,
    on: str | Sequence[str] | None = None,
) -> Read:
    """Read pathology reports from tables, documents, HL7, NAACCR XML or FHIR.

    Args:
        source: A file, folder or zip, an `Upload`, or a sequence of those.
        columns: Our name of a column mapped to your header, where it isn't recognised: `{"text": "Befund"}`.
            Several headers for "text" are joined; for another name, each file's first match is taken.
        tasks: The label columns to use. By default, the recognised ones that have any label.
        labels: A table or NAACCR XML file that holds the labels.
        on: The keys that join `labels` to the reports. By default the first that both have of report_id,
            accession, patient_id with tumor_id, and patient_id.

    Raises:
        InputError: No report at all can be read, or a column that was named isn't there.
    """
    reads = list(_read(source, make_request(columns=columns, tasks=tasks, on=on), labels))
    return Read(with_status_named(joined([read.reports for read in reads])), reads[-1].tasks, reads[-1].account)


def iter_reports(
    source: Source,
    *,
    columns: ColumnChoices | None = None,
    tasks: str | Sequence[str] | None = None,
    labels: Source | None = None,
    on: str | Sequence[str] | None = None,
) -> Iterator[Read]:
    """Like `read_reports`, a few thousand reports at a time.

    The columns, tasks and account of each `Read` cover all that was read so far, which is at least one report ahead of
    what was yielded. The last account is that of the whole.
    """
    for read in _read(source, make_request(columns=columns, tasks=tasks, on=on), labels):
        yield Read(with_status_named(read.reports), read.tasks, read.account)


def table_headers(source: Source) -> list[str]:
    """The headers of the tables in a source, recognised or not. Other formats and damaged files give none."""
    headers: dict[str, None] = {}
    for file in list_files(as_sources(source), Account()):
        try:
            if opened := open_if_table(file, {}):
                with opened as table:
                    headers |= dict.fromkeys(table.headers)
        except InputError:
            continue
    return list(headers)


def _read(source: Source, request: Request, labels: Source | None) -> Iterator[Read]:
    sources = as_sources(source)
    label_sources = [] if labels is None else as_sources(labels)
    if request.on and not label_sources:
        raise InputError("Keys to join by were given, but no file of labels.")
    account = Account()
    labelled: set[str] = set()
    for table in with_versions_resolved(_tables(sources, label_sources, request, account)):
        _account_for(table, account)
        labelled.update(task for task in RECOGNISED_TASKS if task in table and (table[task] != "").any())
        found = tuple(task for task in RECOGNISED_TASKS if task in labelled)
        yield Read(table, found if request.tasks is None else request.tasks, copy.deepcopy(account))


def _tables(
    sources: Sequence[Path | Upload], labels: Sequence[Path | Upload], request: Request, account: Account
) -> Iterator[pd.DataFrame]:
    join = label_join(labels, request, account) if labels else None
    seen = dict.fromkeys([*ALWAYS, *(sorted(join.brings) if join else ())])
    for chunk, is_last in in_chunks(report_records(sources, labels, request, join, account)):
        if is_last:
            check_any_text(account)
        for report in chunk:
            seen.update(report)
        if is_last or account.files == 1:
            request.check_found(seen, account)
        if join and is_last:
            join.check_joined()
        yield as_table(chunk, seen)


def _account_for(table: pd.DataFrame, account: Account) -> None:
    status, missing = table[SPARE_STATUS], table["unreadable"]
    account.not_current.update(status[status != FINAL])
    account.partly_read.update(missing[(missing != "") & (table["text"] != "")])
    account.read_by_ocr += int((column(table, READ_BY_OCR) != "").sum())
