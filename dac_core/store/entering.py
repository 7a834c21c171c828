"""Entering reports in a study's register, and making those that have left it leave every file of the study.

To erase, the register changes first, in one transaction. The files follow; what a kill leaves goes at the next intake.
"""

import json
import secrets
import shutil
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace

import pandas as pd
from sqlalchemy import Connection, Table, func, select, text

from dac_core.errors import InputError
from dac_core.files import sha256, write_table
from dac_core.registry.arrivals import DIGEST, digests, version_states, with_spare_status, with_times_sent
from dac_core.registry.nights import NO_LAB, Intake
from dac_core.registry.received import USUAL_AUDIT_SHARE, Queue, Received, received_reports
from dac_core.reports.identity import IDENTITY_COLUMNS
from dac_core.reports.status import WITHDRAWN
from dac_core.store.batches import files_of_batch, predictions_file, reports_file
from dac_core.store.database import as_json, exported, intakes, review_log, review_worksheets, rows_among
from dac_core.store.manifest import TRAINING_BATCH, BatchRecord, now, write_manifest
from dac_core.store.register import Register
from dac_core.store.study import TRAINING, StudyFolder, model_folder
from dac_core.triage.outcomes import triage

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


@contextmanager
def reading_register(study: StudyFolder) -> Iterator[Register]:
    with study.database.reading() as connection:
        yield Register(connection)


@contextmanager
def writing_register(study: StudyFolder) -> Iterator[Register]:
    """One transaction. Other writers wait, so what the block reads stays true until it ends."""
    with study.database.writing() as connection:
        yield Register(connection)


def queue_batch(
    study: StudyFolder, batch: str, *, audit_share: float = USUAL_AUDIT_SHARE, seed: int | None = None
) -> None:
    """Put a stored batch in the queue under the active policy. If it is there already, its decisions carry over."""
    if batch == TRAINING_BATCH:
        raise InputError("The reports that the study was made from have their codes already, and can't be queued.")
    queue = new_queue(study, study.batch(batch).name, audit_share=audit_share, seed=seed)
    reports = coded_reports(study, queue)
    with writing_register(study) as register:
        before = register.reports.by_row([report.row for report in reports])
        if not before:
            if study.batch(batch).by_intake:
                raise InputError("The intake of these reports has not finished. If it was stopped, run it again.")
            enter_batch(study, register, queue, reports)
            return
        register.reviews.add_queue(queue)
        register.reports.update(
            replace(report, status=before[report.row].status, version_key=before[report.row].version_key)
            for report in reports
            if report.row in before
        )
        register.regather(before)


def new_queue(study: StudyFolder, batch: str, *, audit_share: float, seed: int | None = None) -> Queue:
    """Without a ``seed``, each has a new draw for the audit."""
    check_audit_share(audit_share)
    model, seed = study.model, secrets.randbits(32) if seed is None else seed
    policy = study.policies.find().name
    return Queue(secrets.token_hex(8), batch, model.name, model.sha256, policy, audit_share, seed, now(), study.rules)


def check_audit_share(share: float) -> None:
    if not 0 <= share <= 1:
        raise InputError("The share to audit must lie between 0 and 100%.")


def coded_reports(study: StudyFolder, queue: Queue) -> list[Received]:
    """A batch as the queue's model and policy code it. This reads the database, so it goes before a transaction."""
    study = study_of(study, queue)
    triaged = triage(study.explorable(queue.batch), study.policies.find(queue.policy))
    reports = triaged.scored.reports
    known = reports[DIGEST] if DIGEST in reports else digests(study.reports_with_text(queue.batch).loc[reports.index])
    return list(received_reports(triaged, known, queue))


def study_of(study: StudyFolder, queue: Queue) -> StudyFolder:
    """As the model that coded the queue's batch sees it. The batch may have come since the study was opened."""
    knows_batch = any(batch.name == queue.batch for batch in study.manifest.batches)
    return study if knows_batch and study.model.name == queue.model else study.reopen(queue.model)


def enter(study: StudyFolder, register: Register, reports: Sequence[Received], ids: Iterable[tuple[str, str]]) -> None:
    """Add a batch's reports, if there are any. ``ids`` are those that have come, anew or again."""
    if reports and reports[0].queue.id not in register.reviews.queues:
        register.reviews.add_queue(reports[0].queue)
    register.reports.add(reports)
    register.regather([one.row for one in reports] + _record_versions(study, register, [*ids, *ids_of(reports)]))


def remove(study: StudyFolder, register: Register, reports: Sequence[Received]) -> None:
    rows = [one.row for one in reports]
    families, tumors = register.reports.families(rows), set(register.reports.tumors(rows).values())
    register.reports.remove(rows)
    families |= register.reports.families(_record_versions(study, register, ids_of(reports)))
    register.tumors.regather(families, emptied=tumors)


def ids_of(reports: Iterable[Received]) -> list[tuple[str, str]]:
    return [(one.name, one.cell("accession")) for one in reports]


def _record_versions(study: StudyFolder, register: Register, ids: Iterable[tuple[str, str]]) -> list[int]:
    """Give the versions of reports that have come or gone their statuses, and say which rows those are."""
    related = register.reports.possible_versions(ids)
    shared = Counter(key for one in related.values() for key in {one.name, one.cell("accession")} - {""})
    versions = [
        one for one in related.values() if one.version_key or shared[one.name] > 1 or shared[one.cell("accession")] > 1
    ]
    if not versions:
        return []
    sent = register.intakes.standing_deliveries({one.digest for one in versions})
    states = version_states(with_times_sent(stored_table(study, versions), sent))
    register.reports.update(
        replace(related[row], status=status, version_key=key) for row, status, key in states.itertuples()
    )
    for rows in states.groupby("version_key").groups.values():
        register.reports.join_families(rows.tolist())
    return [one.row for one in versions]


def stored_table(study: StudyFolder, reports: Collection[Received]) -> pd.DataFrame:
    """Their rows as they were stored, by row id."""
    digest = pd.Series({one.row: one.digest for one in reports}, dtype=str).sort_index()
    tables = [
        with_spare_status(study.reports_with_text(batch, [("row", "in", rows)]))
        for batch, rows in _by_batch(reports).items()
    ]
    table = pd.concat(tables).fillna("").sort_index() if tables else pd.DataFrame({"text": digest})
    return table.assign(**{DIGEST: digest})


def texts_of(study: StudyFolder, reports: Iterable[Received]) -> pd.Series:
    """By row id."""
    texts = [study.texts(batch, rows) for batch, rows in _by_batch(reports).items()]
    return pd.concat(texts) if texts else pd.Series([], dtype=str)


def with_outcomes(intake: Intake, reports: Sequence[Received]) -> Intake:
    """The reports that it brought come first. Any others are earlier ones, which it has stored anew."""
    reports, recoded = reports[: intake.brought], len(reports) - intake.brought
    current = [report for report in reports if report.current]
    return replace(
        intake,
        automatic=sum(bool(report.codes) for report in current),
        held=sum(report.held for report in current),
        set_aside=sum(report.set_aside for report in current),
        withdrawn=sum(report.status == WITHDRAWN for report in reports),
        recoded=recoded,
        labs=dict(Counter(report.cell("registry") or NO_LAB for report in reports)),
    )


def _by_batch(reports: Iterable[Received]) -> dict[str, list[int]]:
    batches: dict[str, list[int]] = {}
    for report in reports:
        batches.setdefault(report.queue.batch, []).append(report.row)
    return batches


def enter_batch(study: StudyFolder, register: Register, queue: Queue, reports: Sequence[Received]) -> None:
    """One that no intake brought counts as an intake of its own."""
    title = study_of(study, queue).batch(queue.batch).title
    intake = Intake(queue.created, title, queue.batch, queue.model, queue.policy, new=len(reports))
    deliveries = pd.DataFrame({"digest": [one.digest for one in reports], "sent": "", "file": ""})
    register.intakes.add(with_outcomes(intake, reports), {}, deliveries)
    enter(study, register, reports, ())


def erase_from_logs(register: Register, number: int, gone: Collection[Received]) -> None:
    """The logs keep that an intake came, and what was decided. They lose whatever may name a patient."""
    connection, rows, names = register.connection, {one.row for one in gone}, {one.name for one in gone}
    intake = replace(register.intakes.all()[number], title=f"Intake {number}", bad_files={}, skipped_names={})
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
