"""The one reader of reports, for uploads, training and prediction: files' rows, with their versions settled."""

import copy
from collections.abc import Iterator, Sequence
from typing import Any

import pandas as pd

from dac_core.registry.versions import settle_versions
from dac_core.reports.columns import RECOGNISED_TASKS, ColumnChoices
from dac_core.reports.identity import column
from dac_core.reports.options import ReadOptions, read_options
from dac_core.reports.read import Account, Read, Source, read_tables
from dac_core.reports.status import FINAL, READ_BY_OCR, SPARE_STATUS, with_status_named


def read_reports(
    source: Source,
    *,
    columns: ColumnChoices | None = None,
    tasks: str | Sequence[str] | None = None,
    labels: Source | None = None,
    on: str | Sequence[str] | None = None,
    encoding: str | None = None,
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
        encoding: That of text files that aren't Unicode and state none, such as "windows-1250". By default
            Windows-1252 is assumed, and the account says so.

    Raises:
        InputError: No report at all can be read, or a column that was named isn't there.
    """
    reads = list(_read(source, read_options(columns=columns, tasks=tasks, on=on, encoding=encoding), labels))
    return Read(with_status_named(_joined([read.reports for read in reads])), reads[-1].tasks, reads[-1].account)


def iter_reports(source: Source, *, labels: Source | None = None, **options: Any) -> Iterator[Read]:
    """Like `read_reports`, a few thousand reports at a time.

    The columns, tasks and account of each `Read` cover all that was read so far, which is at least one report ahead of
    what was yielded. The last account is that of the whole.
    """
    for read in _read(source, read_options(**options), labels):
        yield Read(with_status_named(read.reports), read.tasks, read.account)


def _read(source: Source, options: ReadOptions, labels: Source | None) -> Iterator[Read]:
    account = Account()
    labelled: set[str] = set()
    for table in _with_versions_settled(read_tables(source, options, labels, account)):
        status, missing = table[SPARE_STATUS], table["unreadable"]
        account.not_current.update(status[status != FINAL])
        account.partly_read.update(missing[(missing != "") & (table["text"] != "")])
        account.read_by_ocr += int((column(table, READ_BY_OCR) != "").sum())
        labelled.update(task for task in RECOGNISED_TASKS if task in table and (table[task] != "").any())
        found = tuple(task for task in RECOGNISED_TASKS if task in labelled)
        yield Read(table, found if options.tasks is None else options.tasks, copy.deepcopy(account))


def _with_versions_settled(tables: Iterator[pd.DataFrame]) -> Iterator[pd.DataFrame]:
    """The last message may correct the first, so from the first report that has versions on, the tables wait."""
    for table in tables:
        if "version_status" not in table:
            yield table
            continue
        waiting = [table, *tables]
        sizes = [len(one) for one in waiting]
        settled, _ = settle_versions(_joined(waiting))
        del waiting, table
        for size in sizes:
            yield settled.iloc[:size].reset_index(drop=True)
            settled = settled.iloc[size:]


def _joined(tables: list[pd.DataFrame]) -> pd.DataFrame:
    """Each table has the columns of those before it."""
    return pd.concat(tables, ignore_index=True)[list(tables[-1].columns)].fillna("")
