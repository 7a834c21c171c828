"""Opening a study's register of reports and tumors, and entering a batch in it."""

import secrets
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace

import pandas as pd

from dac_core.errors import InputError
from dac_core.registry.arrivals import DIGEST, digests, version_states, with_spare_status, with_times_sent
from dac_core.registry.nights import NO_LAB, Intake
from dac_core.registry.received import USUAL_AUDIT_SHARE, Queue, Received, received_reports
from dac_core.reports.status import WITHDRAWN
from dac_core.store.manifest import TRAINING_BATCH, now
from dac_core.store.register import Register
from dac_core.store.study import StudyFolder
from dac_core.triage.outcomes import triage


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
