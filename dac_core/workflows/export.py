"""Exporting a record for each tumor, and making an earlier export again.

Only an export of changes moves the mark from which the next one starts, and no export takes the place of its file.
"""

import hashlib
import io
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path

import pandas as pd

from dac_core.errors import InputError
from dac_core.files import replacing, sha256
from dac_core.registry.export import is_finished, to_export, tumor_columns
from dac_core.registry.naaccr import ABSTRACT, MODIFIED, Record, write_naaccr
from dac_core.reports.export import to_csv_bytes, to_xlsx_bytes
from dac_core.store.entering import reading_register, writing_register
from dac_core.store.manifest import now
from dac_core.store.register import LoggedExport, WrittenFile
from dac_core.store.study import StudyFolder

XML, CSV, XLSX = ENDINGS = (".xml", ".csv", ".xlsx")


@dataclass(frozen=True, eq=False)
class Export:
    """What an export holds. NAACCR XML has finished tumors only, so those that are ``recalled`` go in a table."""

    entry: LoggedExport
    records: Mapping[str, Record]
    tasks: Sequence[str]
    to_keep: Mapping[str, Record] = field(default_factory=dict)  # in the log
    unfinished: int = 0  # of all the study's tumors
    sent_before: int = 0  # of its finished tumors

    def __post_init__(self) -> None:
        if self.entry.ending not in ENDINGS:
            raise InputError(f"An export's name must end in {', '.join(ENDINGS[:-1])} or {ENDINGS[-1]}.")

    @property
    def table(self) -> pd.DataFrame:
        return self._table(list(self.records.values()))

    @property
    def recalled(self) -> bytes:
        """As CSV, the tumors that were last exported as finished and no longer are."""
        return to_csv_bytes(self._table([record for record in self.records.values() if not is_finished(record)]))

    @property
    def data(self) -> bytes:
        return self._written[0]

    @property
    def notes(self) -> list[str]:
        mixed = self.entry.ending == XML and self.entry.record_type == ABSTRACT and self.sent_before
        note = f"The file has new tumors, so its record type is A. Changes to tumors sent before: {self.sent_before:,}."
        return [*self._written[1], note] if mixed else self._written[1]

    @cached_property
    def _written(self) -> tuple[bytes, list[str]]:
        if self.entry.ending != XML:
            return (to_csv_bytes if self.entry.ending == CSV else to_xlsx_bytes)(self.table), []
        stream = io.BytesIO()
        notes = write_naaccr(list(filter(is_finished, self.records.values())), stream, self.entry.record_type)
        return stream.getvalue(), notes

    def _table(self, records: list[Record]) -> pd.DataFrame:
        return pd.DataFrame(records, columns=tumor_columns(self.tasks), dtype=str).fillna("")


def plan_export(study: StudyFolder, ending: str, *, only_changed: bool = False) -> Export:
    """What an export would hold now."""
    with reading_register(study) as register:
        earlier = register.exports.all()
        marks = {number for number, export in earlier.items() if export.moves_mark}
        exported = register.exports.last_said(earlier)
        marked = register.exports.last_said(marks) if only_changed else None
        sent = register.exports.ever_finished(marks) if only_changed and ending == XML else set()
        current = list(register.tumors.records())
    records = to_export(current, exported, marked, only_finished=ending == XML)
    in_file = {key for key, record in records.items() if ending != XML or is_finished(record)}
    record_type = MODIFIED if in_file and in_file <= sent else ABSTRACT
    recalled = len(records) - len(in_file)
    return Export(
        LoggedExport(now(), ending, only_changed, len(in_file), recalled, only_changed, record_type),
        records,
        study.tasks,
        to_keep={key: record for key, record in records.items() if only_changed or record != exported.get(key)},
        unfinished=sum(not is_finished(record) for record in current),
        sent_before=len(in_file & sent),
    )


def export_again(study: StudyFolder, number: int, ending: str = "") -> Export:
    """What an export held, whatever has happened since. It may be given another ``ending``."""
    with reading_register(study) as register:
        exports = register.exports.all()
        if number not in exports:
            known = f"Its exports are numbered 1 to {len(exports)}." if exports else "It has never been exported."
            raise InputError(f"The study has no export {number}. {known}")
        entry, said = exports[number], register.exports.last_said
        if entry.only_changed:
            records = said([number])
        else:
            before, after = said(range(number)), said(range(number + 1))
            records = to_export(after.values(), before, None, only_finished=entry.ending == XML)
    ending = ending or entry.ending
    in_file = sum(ending != XML or is_finished(record) for record in records.values())
    return Export(replace(entry, ending=ending, records=in_file, recalled=len(records) - in_file), records, study.tasks)


def exports_of(study: StudyFolder) -> dict[int, LoggedExport]:
    with reading_register(study) as register:
        return register.exports.all()


def file_in_the_way(study: StudyFolder, export: Export, out: Path) -> Path | None:
    """A file that holds changes, and that writing the export would replace.

    An export of changes spares any file that the log doesn't know: a restore from a backup may have lost its entry.
    """
    logged = [file for entry in exports_of(study).values() for file in entry.files]
    for path, (data, _) in _files(export, out).items():
        if not (path.is_file() and path.stat().st_size) or (export.entry.only_changed and path.read_bytes() == data):
            continue
        digest, there = sha256(path), [file for file in logged if file.path == str(path.resolve())]
        same = [file for file in there if file.sha256 == digest][-1:] or [one for one in logged if one.sha256 == digest]
        if any(file.holds_changes for file in same or there[-1:]) or (export.entry.only_changed and not same):
            return path
    return None


def write_export(export: Export, out: Path) -> None:
    for path, (data, _) in _files(export, out).items():
        with replacing(path) as draft:
            draft.write_bytes(data)


def log_export(study: StudyFolder, export: Export, out: Path | None = None) -> int:
    """Gives its number. It has been written to ``out``, or else is to be downloaded."""
    changes = export.entry.only_changed
    files = tuple(
        WrittenFile(str(path.resolve()) if out else "", hashlib.sha256(data).hexdigest(), changes and any_rows)
        for path, (data, any_rows) in _files(export, out or Path("download")).items()
    )
    with writing_register(study) as register:
        return register.exports.add(replace(export.entry, files=files), export.to_keep)


def recalled_file(out: Path) -> Path:
    return out.with_name(f"{out.stem}.withdrawn.csv")


def _files(export: Export, out: Path) -> dict[Path, tuple[bytes, bool]]:
    """Each one's content, and whether it has any tumor.

    The list of recalled tumors goes first: the XML must never be there without it, or beside an older one.
    """
    entry, files = export.entry, {}
    if entry.ending == XML and (entry.recalled or recalled_file(out).exists()):
        files[recalled_file(out)] = export.recalled, entry.recalled > 0
    return files | {out: (export.data, entry.records > 0)}
