"""Exporting a record for each tumor, and making an earlier export again."""

import io
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from dac_core.errors import InputError
from dac_core.files import replacing
from dac_core.registry.export import is_finished, to_export, tumor_columns
from dac_core.registry.naaccr import Record, write_naaccr
from dac_core.reports.export import to_csv_bytes, to_xlsx_bytes
from dac_core.store.entering import reading_register, writing_register
from dac_core.store.exports import Export
from dac_core.store.manifest import now
from dac_core.store.study import StudyFolder

XML, CSV, XLSX = ENDINGS = (".xml", ".csv", ".xlsx")


@dataclass(frozen=True, eq=False)
class ExportFiles:
    """NAACCR XML holds finished tumors only, so those that are ``recalled`` go in a table beside it."""

    data: bytes
    records: int
    recalled: pd.DataFrame  # last exported as finished, and since withdrawn, reopened or found not reportable
    notes: Sequence[str]


@dataclass(frozen=True, eq=False)
class PlannedExport:
    export: Export
    records: Mapping[str, Record]
    changed: Mapping[str, Record]  # those of them that differ from what was last exported
    unfinished: int  # of all the study's tumors


def plan_export(study: StudyFolder, ending: str, *, only_changed: bool = False) -> PlannedExport:
    """What an export would hold now."""
    _check(ending)
    with reading_register(study) as register:
        last = register.exports.last_exported(max(register.exports.all(), default=0))
        current = list(register.tumors.records())
    records = to_export(current, last, only_changed=only_changed, only_finished=ending == XML)
    changed = {key: record for key, record in records.items() if record != last.get(key)}
    unfinished = sum(not is_finished(record) for record in current)
    recalled = sum(ending == XML and not is_finished(record) for record in records.values())
    export = Export(now(), ending, only_changed, len(records) - recalled, recalled)
    return PlannedExport(export, records, changed, unfinished)


def log_export(study: StudyFolder, planned: PlannedExport) -> int:
    """From here on, ``only_changed`` leaves out what this export held. Gives its number."""
    with writing_register(study) as register:
        return register.exports.add(planned.export, planned.changed)


def exports_of(study: StudyFolder) -> dict[int, Export]:
    with reading_register(study) as register:
        return register.exports.all()


def exported_records(study: StudyFolder, number: int) -> Mapping[str, Record]:
    """What an export held, whatever has happened since."""
    with reading_register(study) as register:
        exports = register.exports.all()
        if number not in exports:
            known = (
                f"Its exports are numbered 1 to {len(exports)}." if exports else "Nothing has been exported from it."
            )
            raise InputError(f"The study has no export {number}. {known}")
        before, after, export = (
            register.exports.last_exported(number - 1),
            register.exports.last_exported(number),
            exports[number],
        )
    return to_export(after.values(), before, only_changed=export.only_changed, only_finished=export.ending == XML)


def export_files(records: Mapping[str, Record], tasks: Sequence[str], ending: str) -> ExportFiles:
    _check(ending)
    if ending != XML:
        table = records_table(list(records.values()), tasks)
        return ExportFiles((to_csv_bytes if ending == CSV else to_xlsx_bytes)(table), len(table), table[:0], ())
    finished, stream = [record for record in records.values() if is_finished(record)], io.BytesIO()
    notes = write_naaccr(finished, stream)
    recalled = records_table([record for record in records.values() if not is_finished(record)], tasks)
    return ExportFiles(stream.getvalue(), len(finished), recalled, notes)


def write_export(files: ExportFiles, out: Path) -> None:
    """The list of recalled tumors goes first: the XML must never be there without it, or beside an older one."""
    if out.suffix.lower() == XML and (len(files.recalled) or recalled_file(out).exists()):
        with replacing(recalled_file(out)) as draft:
            draft.write_bytes(to_csv_bytes(files.recalled))
    with replacing(out) as draft:
        draft.write_bytes(files.data)


def recalled_file(out: Path) -> Path:
    return out.with_name(f"{out.stem}.withdrawn.csv")


def records_table(records: Sequence[Record], tasks: Sequence[str]) -> pd.DataFrame:
    return pd.DataFrame(records, columns=tumor_columns(tasks), dtype=str).fillna("")


def _check(ending: str) -> None:
    if ending not in ENDINGS:
        raise InputError(f"An export's name must end in {', '.join(ENDINGS[:-1])} or {ENDINGS[-1]}.")
