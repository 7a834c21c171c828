"""From files to a record for each report, with its text, labels and id settled."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from dac_core.errors import InputError
from dac_core.reports import limits
from dac_core.reports.account import Account
from dac_core.reports.columns import ID_BY_FILE_NAME, ID_BY_POSITION
from dac_core.reports.files import File, NoPathologyError, Upload, list_files
from dac_core.reports.formats.choose import FileReader
from dac_core.reports.formats.table import TOO_MANY_CELLS, Record
from dac_core.reports.label_join import LabelJoin
from dac_core.reports.labels import normalise_record
from dac_core.reports.options import ReadOptions
from dac_core.reports.status import ADDENDUM, SPARE_STATUS, VERIFIED, WITHDRAWN, is_only_addendum, resulting_status
from dac_core.reports.text import tidy

Sources = Sequence[Path | Upload]


def label_join(sources: Sources, options: ReadOptions, account: Account) -> LabelJoin:
    reader = FileReader(sources, options, account, need_text=False)

    def rows() -> Iterator[Record]:
        for file in list_files(sources, account):
            try:
                for record in reader.records(file):
                    if record.get("unreadable") == TOO_MANY_CELLS:
                        account.skipped["label row|with more cells than the header"] += 1
                        continue
                    normalise_record(record, options.own_tasks, account)
                    yield record
            except InputError as error:
                raise InputError(f"Can't read the labels in {file.name}: {str(error).rstrip('.')}.") from error

    join = LabelJoin(rows(), on=options.on, own_tasks=options.own_tasks)
    account.columns.pop("text", None)
    account.join = join.counts
    return join


def report_records(
    sources: Sources, labels: Sources, options: ReadOptions, join: LabelJoin | None, account: Account
) -> Iterator[Record]:
    reader = FileReader(sources, replace(options, has_labels=bool(labels)), account)
    records = _records(_files_besides(sources, labels, account), reader, account)
    reports: Iterable[Record] = (cleaned(record, options, account) for record in records)
    if join:
        reports = list(reports)
        join.attach(reports)
    # After the join, so that a made-up id can never match a row of labels.
    return _count_duplicates(with_ids(reports, account), account)


def check_any_text(account: Account) -> None:
    if not account.files:
        raise InputError("There are no files to read in that folder or archive.")
    if not account.reports:
        raise InputError(f"The files hold no pathology report. {' '.join(account.lines()[1:])}")
    if account.unreadable.total() == account.reports:
        reasons = [reason for reason, _ in account.unreadable.most_common()]
        more = f" {len(reasons) - 3:,} more could not be read either." if len(reasons) > 3 else ""
        raise InputError(f"No report could be read: {'. '.join(reasons[:3])}.{more}")


def _files_besides(sources: Sources, labels: Sources, account: Account) -> Iterator[File]:
    """A folder of reports often holds their labels too."""
    passed_over = {path.resolve() for path in labels if isinstance(path, Path) and path not in sources}
    for file in list_files(sources, account):
        if not (passed_over and file.path and file.path.resolve() in passed_over):
            yield file


def _records(files: Iterator[File], reader: FileReader, account: Account) -> Iterator[Record]:
    """Every file's records. A bad file among several gives a record with the reason."""
    failure: Record | None = None
    for file in files:
        if failure:
            yield failure
        account.files += 1
        given, failure = 0, None
        try:
            for record in reader.records(file):
                given += 1
                yield record
            if not given:
                raise InputError("the file holds no reports")
        except NoPathologyError:
            continue
        except InputError as error:
            where = f"{file.name}, from report {given + 1:,} on" if given else file.name
            failure = {"report_id": file.stem, ID_BY_FILE_NAME: "yes", "unreadable": f"{where}: {error}"}
    if failure and account.files == 1:
        raise InputError(f"Can't read {failure['unreadable']}.")
    if failure:
        yield failure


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
                _without_versions(report)
        yield report


def _without_versions(report: Record) -> None:
    """A position says nothing of which report this is a version of."""
    report[ID_BY_POSITION] = "yes"
    if report.pop("version_status", "") == VERIFIED or report.get("version_parts") == ADDENDUM:
        report["unreadable"] = report["unreadable"] or "this only adds to a report, and has no id to find it by"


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
