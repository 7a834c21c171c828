"""Opening a study's register of reports and tumors, and entering a batch in it."""

import secrets
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

import pandas as pd

from dac_core.errors import InputError
from dac_core.registry.arrivals import DIGEST, as_versions, digests, version_states, with_other_versions
from dac_core.registry.nights import NO_LAB, Intake
from dac_core.registry.received import USUAL_AUDIT_SHARE, Item, Queue, Received, choose_items, received_reports
from dac_core.reports.status import CURRENT, SPARE_STATUS, status_of
from dac_core.store.manifest import TRAINING_BATCH, now
from dac_core.store.register import Register
from dac_core.store.study import StudyFolder
from dac_core.triage.outcomes import triage


@contextmanager
def reading_register(study: StudyFolder, *, held_out: bool = False) -> Iterator[Register]:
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
        register.reviews.add_queue(queue)
        if batch not in register.intakes.batches():
            if study.batch(batch).by_intake:
                raise InputError("The intake of these reports has not finished. If it was stopped, run it again.")
            enter_batch(study, register, queue, reports)
            return
        before = register.reports.by_row([report.row for report in reports])
        kept = ("status", "current", "version_key")
        register.reports.update(
            replace(report, **{name: getattr(before[report.row], name) for name in kept})
            for report in reports
            if report.row in before
        )
        register.regather(before)


def new_queue(study: StudyFolder, batch: str, *, audit_share: float, seed: int | None = None) -> Queue:
    """Without a ``seed``, each has a new draw for the audit."""
    check_audit_share(audit_share)
    model, seed = study.model, secrets.randbits(32) if seed is None else seed
    policy = study.policies.find().name
    return Queue(secrets.token_hex(8), batch, model.name, model.sha256, policy, audit_share, seed, now())


def check_audit_share(share: float) -> None:
    if not 0 <= share <= 1:
        raise InputError("The share to audit must lie between 0 and 100%.")


def coded_reports(study: StudyFolder, queue: Queue, items: Mapping[int, Item] | None = None) -> list[Received]:
    """A batch as the queue's model and policy code it. This reads the database, so it goes before a transaction."""
    study = study_of(study, queue)
    triaged = triage(study.explorable(queue.batch), study.policies.find(queue.policy))
    reports = triaged.scored.reports
    if DIGEST not in reports:
        reports = reports.assign(text=study.texts(queue.batch, reports.index.tolist()))
        reports = as_versions(reports.assign(**{DIGEST: digests(reports)}), study.batch(queue.batch).created)
    if items is None:
        items = choose_items(triaged, audit_share=queue.audit_share, seed=queue.seed)
    return list(received_reports(triaged, reports.assign(**{SPARE_STATUS: status_of(reports)}), queue, items))


def study_of(study: StudyFolder, queue: Queue) -> StudyFolder:
    """As the model that coded the queue's batch sees it. The batch may have come since the study was opened."""
    knows_batch = any(batch.name == queue.batch for batch in study.manifest.batches)
    return study if knows_batch and study.model.name == queue.model else StudyFolder(study.path, queue.model)


def enter(study: StudyFolder, register: Register, reports: Sequence[Received], intake: int) -> None:
    register.reports.add(reports, intake)
    register.regather([report.row for report in reports] + settle_versions(study, register, reports))


def settle_versions(study: StudyFolder, register: Register, changed: Sequence[Received]) -> list[int]:
    """Give the other versions of reports that have come or gone their statuses, and say which rows those are."""
    related = register.reports.possible_versions(*ids_of(report.cells for report in changed))
    cells = _cells(related.values())
    rows = cells.index[with_other_versions(cells)].union([row for row, one in related.items() if one.version_key])
    if rows.empty:
        return []
    states = version_states(stored_table(study, [related[row] for row in rows]))
    register.reports.update(
        replace(related[row], status=status, current=status in CURRENT, version_key=key)
        for row, status, key in states.itertuples()
    )
    for versions in states.groupby("version_key").groups.values():
        register.reports.join_families(versions.tolist())
    return [int(row) for row in rows]


def earlier_versions(study: StudyFolder, register: Register, reports: pd.DataFrame) -> pd.DataFrame:
    """The stored reports of which these may be versions, by row id."""
    versioned = reports[reports["version_status"] != ""].filter(["report_id", "accession"])
    return stored_table(study, register.reports.possible_versions(*ids_of(versioned.to_dict("records"))).values())


def stored_table(study: StudyFolder, reports: Collection[Received]) -> pd.DataFrame:
    return _cells(reports).assign(text=texts_of(study, reports)).sort_index()


def texts_of(study: StudyFolder, reports: Iterable[Received]) -> pd.Series:
    """By row id."""
    batches: dict[str, list[int]] = {}
    for report in reports:
        batches.setdefault(report.queue.batch, []).append(report.row)
    texts = [study.texts(batch, rows) for batch, rows in batches.items()]
    return pd.concat(texts) if texts else pd.Series([], dtype=str)


def with_outcomes(intake: Intake, reports: Sequence[Received]) -> Intake:
    current = [report for report in reports if report.current]
    return replace(
        intake,
        automatic=sum(bool(report.codes) for report in current),
        held=sum(report.held for report in current),
        set_aside=sum(report.set_aside for report in current),
        labs=dict(Counter(report.cell("registry") or NO_LAB for report in reports)),
    )


def _cells(reports: Collection[Received]) -> pd.DataFrame:
    rows = [{**report.cells, DIGEST: report.digest} for report in reports]
    table = pd.DataFrame(rows, index=pd.Index([report.row for report in reports], dtype=int), dtype=str).fillna("")
    return table if rows else table.assign(**{DIGEST: ""})


def ids_of(rows: Iterable[Mapping[Any, str]]) -> tuple[list[str], list[str]]:
    ids = [(row.get("report_id", ""), row.get("accession", "")) for row in rows]
    return [report_id for report_id, _ in ids], [accession for _, accession in ids]


def enter_batch(study: StudyFolder, register: Register, queue: Queue, reports: Sequence[Received]) -> None:
    """One that no intake brought counts as an intake of its own."""
    title = study_of(study, queue).batch(queue.batch).title
    intake = Intake(queue.created, title, queue.batch, queue.model, queue.policy, new=len(reports))
    number = register.intakes.add(with_outcomes(intake, reports), {})
    enter(study, register, reports, number)
