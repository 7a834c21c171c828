"""The one reader of reports, for uploads, training and prediction."""

import copy
import hashlib
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from dac_core.errors import InputError
from dac_core.reports import limits
from dac_core.reports.account import Account
from dac_core.reports.columns import KEY_COLUMNS, METADATA_COLUMNS, RECOGNISED_TASKS, ColumnChoices
from dac_core.reports.files import File, Source, Upload, as_sources, list_files
from dac_core.reports.formats.choose import open_if_table, read_file
from dac_core.reports.formats.table import TOO_MANY_CELLS, Record
from dac_core.reports.labels import LabelJoin, normalise_record
from dac_core.reports.request import Request, make_request
from dac_core.reports.text import encodable, tidy

__all__ = ["Account", "Read", "Source", "Upload", "iter_reports", "read_reports", "table_headers"]

_CHUNK_REPORTS = 4_000
_CHUNK_CHARACTERS = 30_000_000
_ALWAYS = ("report_id", "text", "unreadable")


@dataclass(frozen=True, eq=False)
class Read:
    """Reports in the order of their source, the label columns among them, and the account of the read.

    Every column of `reports` is text, with "" for missing. A report that couldn't be read has no text, and the
    reason in `unreadable`.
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
    chunks = list(iter_reports(source, columns=columns, tasks=tasks, labels=labels, on=on))
    last = chunks[-1]
    reports = pd.concat([chunk.reports for chunk in chunks], ignore_index=True)
    return Read(reports[list(last.reports.columns)].fillna(""), last.tasks, last.account)


def iter_reports(
    source: Source,
    *,
    columns: ColumnChoices | None = None,
    tasks: str | Sequence[str] | None = None,
    labels: Source | None = None,
    on: str | Sequence[str] | None = None,
) -> Iterator[Read]:
    """Like `read_reports`, a few thousand reports at a time.

    The columns, tasks and account of each `Read` cover all that was read so far, which is one report ahead of what
    was yielded. The last account is that of the whole.
    """
    request = make_request(columns=columns, tasks=tasks, on=on)
    sources = as_sources(source)
    label_sources = [] if labels is None else as_sources(labels)
    if request.on and not label_sources:
        raise InputError("Keys to join by were given, but no file of labels.")
    account = Account()
    join = _read_labels(label_sources, request, account) if label_sources else None
    records = _records(_files_besides(sources, label_sources, account), request, account)
    reports = _count_duplicates(_as_reports(records, request, join, account), account)
    seen = dict.fromkeys([*_ALWAYS, *(sorted(join.brings) if join else ())])
    labelled: set[str] = set()
    for chunk, is_last in _chunks(reports):
        if is_last:
            _check_any_text(account)
        seen.update((name, None) for report in chunk for name in report)
        if is_last or account.files == 1:
            request.check_found(seen, account)
        if join and is_last:
            join.check_joined()
        frame = _frame(chunk, seen)
        labelled.update(task for task in RECOGNISED_TASKS if task in seen and (frame[task] != "").any())
        found = tuple(task for task in RECOGNISED_TASKS if task in labelled)
        yield Read(frame, found if request.tasks is None else request.tasks, copy.deepcopy(account))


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


def _read_labels(sources: Sequence[Path | Upload], request: Request, account: Account) -> LabelJoin:
    def rows() -> Iterator[Record]:
        for file in list_files(sources, account):
            try:
                for record in read_file(file, request.columns, account, need_text=False):
                    if record.get("unreadable") == TOO_MANY_CELLS:
                        account.skipped["label row|with more cells than the header"] += 1
                        continue
                    normalise_record(record, request.own_tasks, account)
                    yield record
            except InputError as error:
                raise InputError(f"Can't read the labels in {file.name}: {str(error).rstrip('.')}.") from error

    join = LabelJoin(rows(), on=request.on, own_tasks=request.own_tasks)
    account.columns.pop("text", None)
    account.join = join.counts
    return join


def _files_besides(
    sources: Sequence[Path | Upload], labels: Sequence[Path | Upload], account: Account
) -> Iterator[File]:
    """A folder of reports often holds their labels too."""
    passed_over = {path.resolve() for path in labels if isinstance(path, Path) and path not in sources}
    for file in list_files(sources, account):
        if not (passed_over and file.path and file.path.resolve() in passed_over):
            yield file


def _records(files: Iterator[File], request: Request, account: Account) -> Iterator[Record]:
    """Every file's records. A bad file among several gives a record with the reason."""
    failure: Record | None = None
    for file in files:
        if failure:
            yield failure
        account.files += 1
        given, failure = 0, None
        try:
            for record in read_file(file, request.columns, account):
                given += 1
                yield record
            if not given:
                raise InputError("the file holds no reports")
        except InputError as error:
            where = f"{file.name}, from report {given + 1:,} on" if given else file.name
            failure = {"report_id": file.stem, "unreadable": f"{where}: {error}"}
    if failure and account.files == 1:
        raise InputError(f"Can't read {failure['unreadable']}.")
    if failure:
        yield failure


def _as_reports(
    records: Iterable[Record], request: Request, join: LabelJoin | None, account: Account
) -> Iterator[Record]:
    for record in records:
        account.reports += 1
        _settle_text(record)
        if record["unreadable"]:
            account.unreadable[record["unreadable"]] += 1
        normalise_record(record, request.own_tasks, account)
        if join:
            join.attach(record)
        # After the join, so that a made-up id can never match a row of labels.
        if not record.get("report_id"):
            record["report_id"] = record.get("accession") or str(account.reports)
            account.note("A report without an id goes by its accession number, or else by its position.")
        yield record


def _settle_text(record: Record) -> None:
    text = record.get("text", "")
    if len(text) > limits.REPORT_CHARACTERS:
        record.update(text="", unreadable=limits.REPORT_TOO_LONG)
    elif text := tidy(text):
        record.update(text=text, unreadable="")
    else:
        record.update(text="", unreadable=record.get("unreadable") or "the text is empty")


def _count_duplicates(reports: Iterable[Record], account: Account) -> Iterator[Record]:
    ids: set[str] = set()
    digests: set[bytes] = set()
    for report in reports:
        account.duplicate_ids += report["report_id"] in ids
        ids.add(report["report_id"])
        if report["text"]:
            digest = hashlib.sha1(report["text"].encode(), usedforsecurity=False).digest()
            account.duplicate_texts += digest in digests
            digests.add(digest)
        yield report


def _chunks(reports: Iterable[Record]) -> Iterator[tuple[list[Record], bool]]:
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


def _check_any_text(account: Account) -> None:
    if not account.reports:
        raise InputError("There are no files to read in that folder or archive.")
    if account.unreadable.total() == account.reports:
        reasons = [reason for reason, _ in account.unreadable.most_common()]
        more = f" {len(reasons) - 3:,} more could not be read either." if len(reasons) > 3 else ""
        raise InputError(f"No report could be read: {'. '.join(reasons[:3])}.{more}")


def _frame(reports: list[Record], names: Iterable[str]) -> pd.DataFrame:
    ours = (*_ALWAYS, *KEY_COLUMNS[1:], *METADATA_COLUMNS, *RECOGNISED_TASKS)
    ordered = sorted(names, key=lambda name: ours.index(name) if name in ours else len(ours))
    return pd.DataFrame({name: [encodable(report.get(name, "")) for report in reports] for name in ordered}, dtype=str)
