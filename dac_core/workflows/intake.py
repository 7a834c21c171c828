"""Taking in a night's reports, and taking an intake back.

A batch is stored first, and counts once the database has its intake. So a kill at any point leaves at most a batch that
nothing refers to, which the next intake clears away.
"""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

import pandas as pd
from filelock import FileLock

from dac_core.errors import InputError
from dac_core.files import OWNER_ONLY_FILE
from dac_core.progress import Progress, silent
from dac_core.registry.arrivals import DIGEST, Arrivals, arrivals, digests
from dac_core.registry.log import reviewer_name
from dac_core.registry.nights import Intake, TakenBack
from dac_core.registry.received import USUAL_AUDIT_SHARE, resting_on
from dac_core.reports.columns import ColumnChoices
from dac_core.reports.identity import column
from dac_core.reports.inbox import Inbox, read_inbox
from dac_core.reports.options import read_options
from dac_core.reports.read import Read
from dac_core.store.entering import (
    check_audit_share,
    coded_reports,
    enter,
    new_queue,
    reading_register,
    record_versions,
    stored_table,
    with_outcomes,
    writing_register,
)
from dac_core.store.manifest import now
from dac_core.store.study import StudyFolder
from dac_core.workflows.batches import remove_batches, score_batch, store_batch
from dac_core.workflows.monitoring import drift_of_batch


def take_in_files(
    study: StudyFolder,
    paths: Sequence[Path],
    *,
    columns: ColumnChoices | None = None,
    audit_share: float = USUAL_AUDIT_SHARE,
    scheduler: str | None = None,
    progress: Progress = silent,
) -> tuple[int, Intake]:
    """Code what is new or changed in some files and folders, and give the intake with its number."""
    check_audit_share(audit_share)
    options = read_options(columns=columns)
    with _alone(study) as study:
        with reading_register(study) as register:
            known = register.intakes.files()
        inbox = read_inbox(paths, options, known=known, besides=study.path)
        return _take_in(study, inbox, "", audit_share, scheduler, progress)


def take_in(
    study: StudyFolder, read: Read, *, title: str, audit_share: float = USUAL_AUDIT_SHARE, progress: Progress = silent
) -> tuple[int, Intake]:
    """The same for reports that have been read already."""
    check_audit_share(audit_share)
    with _alone(study) as study:
        return _take_in(study, Inbox(read.reports, read.account), title, audit_share, None, progress)


def take_back(study: StudyFolder, number: int, *, by: str, reason: str = "") -> TakenBack:
    """Remove an intake's reports, but for those that another has brought too. The log keeps their decisions."""
    name = reviewer_name(by)
    with _alone(study) as study:
        certified_on = _batches_of_policies(study)
        with writing_register(study) as register:
            intake = register.intakes.all().get(number)
            if intake is None:
                raise InputError(f"The study has no intake {number}.")
            if number in register.intakes.taken_back():
                raise InputError(f"Intake {number} has been taken back already.")
            if intake.batch in certified_on:
                raise InputError(
                    f"The policy {certified_on[intake.batch]!r} was certified on the reports of intake {number}."
                )
            rows = register.reports.rows_of_intake(number)
            families, tumors = register.reports.families(rows), set(register.reports.tumors(rows).values())
            gone = register.reports.remove_intake(number)
            others = register.reports.possible_versions((one.name, one.cell("accession")) for one in gone)
            register.reports.update(resting_on(gone, others.values()))
            families |= register.reports.families(record_versions(study, register, gone))
            register.tumors.regather(families, emptied=tumors)
            taken_back = TakenBack(now(), name, reason.strip(), len(gone))
            register.intakes.take_back(number, taken_back)
        _clear_away(study)
    return taken_back


@contextmanager
def _alone(study: StudyFolder) -> Iterator[StudyFolder]:
    """A second intake waits, and then finds the study as the first has left it."""
    with study.changing():  # It says so if the study is gone or read-only.
        pass
    with FileLock(study.path / ".intake.lock", mode=OWNER_ONLY_FILE):
        _clear_away(study)
        yield StudyFolder(study.path)


def _clear_away(study: StudyFolder) -> None:
    """The batches of intakes that were killed, or whose reports have all been taken back."""
    with study.changing() as manifest:
        with writing_register(study) as register:
            entered, emptied = register.intakes.batches(), register.intakes.batches_taken_back()
            unused = [
                batch
                for batch in manifest.batches
                if (batch.name in emptied or (batch.by_intake and batch.name not in entered))
                and not register.reports.any_among(range(batch.first_row, batch.first_row + batch.rows))
            ]
        remove_batches(study, unused)


def _batches_of_policies(study: StudyFolder) -> dict[str, str]:
    models = (StudyFolder(study.path, model.name) for model in study.manifest.models)
    return {batch: saved.name for model in models for saved in model.policies.all_saved() for batch in saved.batches}


def _take_in(
    study: StudyFolder, inbox: Inbox, title: str, audit_share: float, scheduler: str | None, progress: Progress
) -> tuple[int, Intake]:
    arrived, repeated_rows, number = _arrivals(study, inbox.reports)
    intake = Intake(
        now(),
        title or f"Intake {number}, {now().astimezone():%Y-%m-%d}",
        model=study.model.name,
        policy=study.policies.find().name,
        new=arrived.new,
        repeated=len(inbox.reports) - arrived.new - arrived.replaced - arrived.unreadable,
        replaced=arrived.replaced,
        unreadable=arrived.unreadable + len(inbox.bad_files),
        bad_files=inbox.bad_files,
        unfinished_files=tuple(inbox.unfinished_files),
        in_unchanged_files=inbox.in_unchanged_files,
        skipped=tuple(inbox.account.skipped_lines()),
    )
    reports = []
    if len(arrived.reports):
        scores = score_batch(study, arrived.reports, scheduler=scheduler, progress=progress)
        batch = store_batch(study, arrived.reports, scores, title=intake.title, account=inbox.account, by_intake=True)
        study = StudyFolder(study.path, study.model.name)
        study.diagnoses.read_ahead(batch.name, progress)
        queue = new_queue(study, batch.name, audit_share=audit_share)
        reports = coded_reports(study, queue)
        intake = replace(intake, batch=batch.name, policy=queue.policy, drift=drift_of_batch(study, batch.name))
    intake = with_outcomes(intake, reports)
    with writing_register(study) as register:
        number = register.intakes.add(intake, inbox.stamps)
        register.reports.add_repeats(repeated_rows, number)
        if reports:
            register.reviews.add_queue(queue)
            enter(study, register, reports, number)
    return number, intake


def _arrivals(study: StudyFolder, read: pd.DataFrame) -> tuple[Arrivals, list[int], int]:
    """What is to be stored, the stored rows that came again, and the intake's number."""
    with reading_register(study) as register:
        number = register.intakes.next_number()
        if read.empty:
            return Arrivals(read), [], number
        read = read.assign(**{DIGEST: digests(read)})
        known = register.reports.rows_by_digest(set(read[DIGEST]))
        fresh = read[~read[DIGEST].isin(list(known)) & ~read[DIGEST].duplicated()]
        if fresh.empty:
            return Arrivals(fresh), list(known.values()), number
        related = register.reports.possible_versions(zip(fresh["report_id"], column(fresh, "accession"), strict=True))
        return arrivals(stored_table(study, related.values()), fresh), list(known.values()), number
