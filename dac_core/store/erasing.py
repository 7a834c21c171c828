"""Making reports that have left the register leave every file of the study.

The register changes first, in one transaction. The files follow, and what a kill leaves goes at the next intake.
"""

import json
import shutil
from collections.abc import Collection, Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace

import pandas as pd
from sqlalchemy import Connection, Table, func, select, text

from dac_core.files import sha256, write_table
from dac_core.registry.received import Received
from dac_core.reports.identity import IDENTITY_COLUMNS
from dac_core.store.batches import files_of_batch, predictions_file, reports_file
from dac_core.store.database import rows_among
from dac_core.store.entering import reading_register
from dac_core.store.intakes import IntakeStore
from dac_core.store.manifest import BatchRecord, write_manifest
from dac_core.store.models import TRAINING, model_folder
from dac_core.store.study import StudyFolder
from dac_core.store.tables import as_json, exported, intakes, review_log, review_worksheets

# Tumors whose withdrawal an export of changes has told, and of which neither the patient nor the report is on record.
_TOLD_AND_GONE = """
    SELECT tumor_key FROM exported AS told JOIN exports ON exports.id = told.export
    WHERE json_extract(told.record, '$.review_status') = 'withdrawn'
    AND json_extract(exports.record, '$.only_changed')
    AND told.id IN (SELECT max(id) FROM exported GROUP BY tumor_key)
    AND NOT EXISTS (SELECT 1 FROM received WHERE report_id = json_extract(told.record, '$.report_ids'))
    AND NOT EXISTS (
        SELECT 1 FROM received WHERE patient_key >= json_extract(told.record, '$.patient_id') || char(31)
        AND patient_key < json_extract(told.record, '$.patient_id') || char(32)
    )
"""


def erase_from_logs(connection: Connection, number: int, gone: Collection[Received]) -> None:
    """The logs keep that an intake came, and what was decided. They lose whatever may name a patient."""
    rows, names = {one.row for one in gone}, {one.name for one in gone}
    intake = replace(IntakeStore(connection).all()[number], title=f"Intake {number}", bad_files={}, skipped_names={})
    intake = replace(intake, unfinished_files=(), skipped=(), assumed=())
    with _unlocked(connection, intakes, review_log, review_worksheets):
        connection.execute(intakes.update().filter_by(id=number).values(record=as_json(intake)))
        without_note = review_log.update().values(record=func.json_remove(review_log.c.record, "$.note"))
        for (entry,) in rows_among(connection, select(review_log.c.id), review_log.c.row, rows):
            connection.execute(without_note.filter_by(id=entry))
        for name, record in connection.execute(select(*review_worksheets.c["id", "record"])).all():
            sheet = json.loads(record)
            if named := [one for one in sheet["shown"] if one["report_id"] in names and rows & set(one["rows"])]:
                for shown in named:
                    shown["report_id"] = ""
                connection.execute(review_worksheets.update().filter_by(id=name).values(record=json.dumps(sheet)))


def erase_unregistered(study: StudyFolder) -> None:
    """Erase the reports that were taken back, and those of an intake that was killed."""
    with study.changing() as manifest:
        with reading_register(study) as register:
            entered, any_taken_back = register.intakes.batches(), bool(register.intakes.taken_back())
            left = {
                batch: register.reports.rows_in(batch.row_ids)
                for batch in manifest.batches
                if (batch.by_intake or batch.name in entered) and register.reports.count_in(batch.row_ids) < batch.rows
            }
        if (any_taken_back and _forget_told_withdrawals(study)) or left:
            study.database.compact()
        models = [model.name for model in manifest.models]
        reduced = {batch: _reduced(study, batch, rows, models) for batch, rows in left.items()}
        batches = [reduced.get(batch, batch) for batch in manifest.batches]
        removed = (*manifest.removed_batches, *(batch for batch in batches if not batch.rows))
        if reduced:
            kept = tuple(batch for batch in batches if batch.rows)
            write_manifest(study.path, manifest.model_copy(update={"batches": kept, "removed_batches": removed}))
        for path in [path for batch in removed for path in files_of_batch(study.path, batch.name)]:
            with suppress(OSError):  # Windows keeps a file that is open. It goes the next time.
                shutil.rmtree(path) if path.is_dir() else path.unlink()


def _reduced(study: StudyFolder, batch: BatchRecord, rows: list[int], models: list[str]) -> BatchRecord:
    """Keep only these rows. Explanations and caches are made again, and the account may quote what is gone."""
    for file in filter(lambda file: file.exists(), (model_folder(study.path, model) / TRAINING for model in models)):
        learnt = pd.read_parquet(file)
        if (is_gone := (learnt["batch"] == batch.name) & ~learnt["row"].isin(rows)).any():
            learnt.loc[is_gone, learnt.columns.intersection(list(IDENTITY_COLUMNS))] = ""
            write_table(file, learnt)
    reports = reports_file(study.path, batch.name)
    tables = [*(predictions_file(study.path, model, batch.name) for model in models), reports]
    for path in sorted(files_of_batch(study.path, batch.name), key=reports.__eq__) if rows else ():
        if path in tables:
            write_table(path, pd.read_parquet(path, filters=[("row", "in", rows)]))
        else:
            shutil.rmtree(path) if path.is_dir() else path.unlink()
    changes = {"rows": len(rows), "removed_rows": len(batch.row_ids) - len(rows), "account": ()}
    return batch.model_copy(update=changes | ({"sha256": sha256(reports)} if rows else {"title": batch.name}))


def _forget_told_withdrawals(study: StudyFolder) -> bool:
    """Until a registry has been told that a tumor is withdrawn, the log of exports must know whose it was."""
    with study.database.writing() as connection:
        if not connection.scalar(text(_TOLD_AND_GONE)):
            return False
        with _unlocked(connection, exported):
            connection.execute(text(f"DELETE FROM exported WHERE tumor_key IN ({_TOLD_AND_GONE})"))
    return True


@contextmanager
def _unlocked(connection: Connection, *tables: Table) -> Iterator[None]:
    """Without the triggers that keep logs append-only, within a transaction."""
    found = connection.execute(text("SELECT tbl_name, name, sql FROM sqlite_master WHERE type = 'trigger'")).all()
    triggers = {name: sql for table, name, sql in found if table in (one.name for one in tables)}
    for name in triggers:
        connection.exec_driver_sql(f"DROP TRIGGER {name}")
    yield
    for sql in triggers.values():
        connection.exec_driver_sql(sql)
