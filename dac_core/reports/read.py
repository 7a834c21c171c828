"""From files to report tables, a few thousand rows at a time. A row has only what its own file said of its status."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import pandas as pd

from dac_core.errors import InputError
from dac_core.reports import columns, limits
from dac_core.reports.account import Account
from dac_core.reports.columns import ISSUER_COLUMNS, KEY_COLUMNS, METADATA_COLUMNS, RECOGNISED_TASKS
from dac_core.reports.files import Source, Upload, as_sources, list_files
from dac_core.reports.formats.choose import FileReader
from dac_core.reports.formats.table import TOO_MANY_CELLS, Record
from dac_core.reports.label_join import LabelJoin
from dac_core.reports.labels import normalise_record
from dac_core.reports.options import ReadOptions
from dac_core.reports.status import ADDENDUM, SPARE_STATUS, VERIFIED, WITHDRAWN, is_only_addendum, resulting_status
from dac_core.reports.text import encodable, tidy

__all__ = ["Account", "Read", "Source", "Upload", "as_table", "read_tables"]

_ALWAYS = ("report_id", "text", "unreadable", SPARE_STATUS)
_FIRST = (*_ALWAYS, *KEY_COLUMNS[1:], *METADATA_COLUMNS, *RECOGNISED_TASKS, *ISSUER_COLUMNS)
_NOTHING_TO_ADD_TO = "this only adds to a report, and has no id to find it by"
_CHUNK_REPORTS = 4_000
_CHUNK_CHARACTERS = 30_000_000

Sources = Sequence[Path | Upload]


@dataclass(frozen=True, eq=False)
class Read:
    """Reports in the order of their source, the label columns among them, and the account of the read.

    Every column of `reports` is text, with "" for missing. `unreadable` says why a report has no text, or
    what its text lacks. `status` is final, preliminary, superseded or withdrawn.
    """

    reports: pd.DataFrame
    tasks: tuple[str, ...]
    account: Account


def read_tables(
    source: Source, options: ReadOptions, labels: Source | None, account: Account
) -> Iterator[pd.DataFrame]:
    """Each table has the columns of those before it."""
    sources, label_sources = as_sources(source), [] if labels is None else as_sources(labels)
    if options.on and not label_sources:
        raise InputError("Keys to join by were given, but no file of labels.")
    records = _records(sources, label_sources, options, account)
    reports: Iterable[Record] = (cleaned(record, options, account) for record in records)
    join, seen = None, dict.fromkeys(_ALWAYS)
    if label_sources:
        join = LabelJoin(_label_rows(label_sources, options, account), on=options.on, own_tasks=options.own_tasks)
        account.join, reports = join.counts, list(reports)
        join.attach(reports)
        seen |= dict.fromkeys(sorted(join.brings))
    # Ids come after the join, so that a made-up one can never match a row of labels.
    for chunk, is_last in _in_chunks(_count_duplicates(with_ids(reports, account), account)):
        if is_last:
            _check_any_text(account)
        for report in chunk:
            seen.update(report)
        if is_last or account.files == 1:
            options.check_found(seen, account)
        if join and is_last:
            join.check_joined()
        yield as_table(chunk, seen)


def as_table(reports: list[Record], names: Iterable[str]) -> pd.DataFrame:
    ordered = sorted([*_ALWAYS, *names], key=lambda name: _FIRST.index(name) if name in _FIRST else len(_FIRST))
    return pd.DataFrame({name: _as_column([one.get(name, "") for one in reports]) for name in dict.fromkeys(ordered)})


def _as_column(cells: list[str]) -> "pd.Series[str]":
    try:
        return pd.Series(cells, dtype=str)
    except UnicodeEncodeError:
        return pd.Series(map(encodable, cells), dtype=str)


def _in_chunks(reports: Iterable[Record]) -> Iterator[tuple[list[Record], bool]]:
    """Lists of reports, and whether each is the last. None is given until some report has text."""
    chunk: list[Record] = []
    characters = 0
    any_text = False
    for report in reports:
        if any_text and (len(chunk) >= _CHUNK_REPORTS or characters >= _CHUNK_CHARACTERS):
            yield chunk, False
            chunk, characters = [], 0
        chunk.append(report)
        characters += len(report["text"])
        any_text = any_text or characters > 0
    yield chunk, True


def _label_rows(sources: Sources, options: ReadOptions, account: Account) -> Iterator[Record]:
    reader = FileReader(sources, options, account)
    for file in list_files(sources, account):
        try:
            for record in reader.label_rows(file):
                if record.get("unreadable") == TOO_MANY_CELLS:
                    account.skipped["label row|with more cells than the header"] += 1
                else:
                    normalise_record(record, options.own_tasks, account)
                    yield record
        except InputError as error:
            raise InputError(f"Can't read the labels in {file.name}: {str(error).rstrip('.')}.") from error
    account.columns.pop("text", None)


def _check_any_text(account: Account) -> None:
    if not account.files:
        raise InputError("There are no files to read in that folder or archive.")
    if not account.reports:
        raise InputError(f"The files hold no pathology report. {' '.join(account.lines()[1:])}")
    if account.unreadable.total() == account.reports:
        reasons = [reason for reason, _ in account.unreadable.most_common()]
        more = f" {len(reasons) - 3:,} more could not be read either." if len(reasons) > 3 else ""
        raise InputError(f"No report could be read: {'. '.join(reasons[:3])}.{more}")


def _records(sources: Sources, labels: Sources, options: ReadOptions, account: Account) -> Iterator[Record]:
    """Every file's records. A bad file among several gives a record with the reason."""
    reader = FileReader(sources, replace(options, has_labels=bool(labels)), account)
    # A folder of reports often holds their labels too.
    passed_over = {path.resolve() for path in labels if isinstance(path, Path) and path not in sources}
    failures: list[Record] = []  # which waits until a further file shows that it is one of several
    for file in list_files(sources, account):
        if passed_over and file.path and file.path.resolve() in passed_over:
            continue
        yield from failures
        account.files += 1
        given, failures = 0, []
        try:
            for record in reader.reports(file):
                given += 1
                yield record
        except InputError as error:
            where = f"{file.name}, from report {given + 1:,} on" if given else file.name
            failures = [{"report_id": file.stem, columns.ID_BY_FILE_NAME: "yes", "unreadable": f"{where}: {error}"}]
    if failures and account.files == 1:
        raise InputError(f"Can't read {failures[0]['unreadable']}.")
    yield from failures


def cleaned(record: Record, options: ReadOptions, account: Account) -> Record:
    account.reports += 1
    text = record.get("text", "")
    if len(text) > limits.REPORT_CHARACTERS:
        record.update(text="", unreadable=limits.REPORT_TOO_LONG)
    else:
        record.update(text=tidy(text), unreadable=record.get("unreadable", ""))
    # A notice that a report is withdrawn, or now final, needs no text.
    if not record["text"] and record.get("version_status") not in (WITHDRAWN, VERIFIED):
        record["unreadable"] = record["unreadable"] or "the text is empty"
        account.unreadable[record["unreadable"]] += 1
    if record.get("version_status") and "version_text_start" not in record and is_only_addendum(record["text"]):
        record["version_parts"] = ADDENDUM
    normalise_record(record, options.own_tasks, account)
    return record


def with_ids(reports: Iterable[Record], account: Account) -> Iterator[Record]:
    for position, report in enumerate(reports, start=1):
        report[SPARE_STATUS] = resulting_status(report.get("version_status", ""))
        if not report.get("report_id"):
            report["report_id"] = report.get("accession") or str(position)
            account.note("A report without an id goes by its accession number, or else by its position.")
            if not report.get("accession"):
                report[columns.ID_BY_POSITION] = "yes"
                # A position says nothing of which report this is a version of.
                if report.pop("version_status", "") == VERIFIED or report.get("version_parts") == ADDENDUM:
                    report["unreadable"] = report["unreadable"] or _NOTHING_TO_ADD_TO
        yield report


def _count_duplicates(reports: Iterable[Record], account: Account) -> Iterator[Record]:
    ids: set[tuple[str, str]] = set()
    texts: set[int] = set()
    for report in reports:
        # The versions of a report are counted by their status.
        if "version_status" not in report:
            key = report["report_id"], report.get("report_issuer") or report.get("registry", "")
            account.duplicate_ids += key in ids
            ids.add(key)
        if report["text"]:
            account.duplicate_texts += hash(report["text"]) in texts
            texts.add(hash(report["text"]))
        yield report
