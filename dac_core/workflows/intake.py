"""Taking in a night's reports, taking an intake back, and the log of both.

A batch is stored first, and counts once the database has its reports. So a kill at any point leaves at most a batch
that nothing refers to, which the next intake clears away.
"""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from datetime import datetime
from pathlib import Path

import pandas as pd
from filelock import FileLock

from dac_core.errors import InputError
from dac_core.files import OWNER_ONLY_FILE
from dac_core.progress import Progress, silent
from dac_core.registry.arrivals import (
    DIGEST,
    Arrivals,
    after_removal,
    arrivals,
    deliveries_of,
    digests,
    with_times_sent,
)
from dac_core.registry.log import reviewer_name
from dac_core.registry.nights import Intake, TakenBack
from dac_core.registry.received import USUAL_AUDIT_SHARE, Received
from dac_core.registry.tumors import QUEUE
from dac_core.reports.columns import ColumnChoices
from dac_core.reports.identity import column
from dac_core.reports.inbox import Inbox, read_inbox
from dac_core.reports.options import read_options
from dac_core.reports.read import Read
from dac_core.store import entering
from dac_core.store.entering import erase_from_logs, erase_unregistered, reading_register, writing_register
from dac_core.store.manifest import now
from dac_core.store.register import Register
from dac_core.store.study import StudyFolder
from dac_core.triage.policy import OWN_POLICY
from dac_core.views.guarantee import drift_warning
from dac_core.workflows.batches import store_batch
from dac_core.workflows.evaluate import drift_from_calibration


@dataclass(frozen=True)
class IntakeLog:
    intakes: dict[int, Intake]  # by number, oldest first
    taken_back: dict[int, TakenBack]
    backlog: dict[datetime, int]  # the tumors in the queue, by when they joined it
    removable: dict[int, int]  # for each intake, the reports that taking it back would remove

    @property
    def standing(self) -> dict[int, Intake]:
        return {number: intake for number, intake in self.intakes.items() if number not in self.taken_back}


def intake_log(study: StudyFolder) -> IntakeLog:
    with reading_register(study) as register:
        return IntakeLog(
            register.intakes.all(),
            register.intakes.taken_back(),
            register.tumors.waiting_since(QUEUE),
            register.intakes.removable(),
        )


def take_in_files(
    study: StudyFolder,
    paths: Sequence[Path],
    *,
    columns: ColumnChoices | None = None,
    encoding: str | None = None,
    audit_share: float = USUAL_AUDIT_SHARE,
    scheduler: str | None = None,
    progress: Progress = silent,
) -> tuple[int, Intake]:
    """Code what is new or changed in some files and folders, and give the intake with its number."""
    entering.check_audit_share(audit_share)
    options = read_options(columns=columns, encoding=encoding)
    with _alone(study) as study:
        with reading_register(study) as register:
            known = register.intakes.files()
        inbox = read_inbox(paths, options, usual_columns=study.manifest.columns, known=known, besides=study.path)
        return _take_in(study, inbox, "", audit_share, scheduler, progress)


def take_in(
    study: StudyFolder, read: Read, *, title: str, audit_share: float = USUAL_AUDIT_SHARE, progress: Progress = silent
) -> tuple[int, Intake]:
    """The same for reports that have been read already."""
    entering.check_audit_share(audit_share)
    with _alone(study) as study:
        return _take_in(study, Inbox(read.reports, read.account), title, audit_share, None, progress)


def take_back(study: StudyFolder, number: int, *, by: str, reason: str = "") -> TakenBack:
    """Erase an intake's reports, but for those that another has brought too. The log keeps their decisions."""
    name = reviewer_name(by)
    with _alone(study) as study:
        with reading_register(study) as register:
            if number not in register.intakes.all():
                raise InputError(f"The study has no intake {number}.")
            if number in register.intakes.taken_back():
                raise InputError(f"Intake {number} has been taken back already.")
            brought = register.reports.of_digests(register.intakes.delivered_by(number))
            deliveries = register.intakes.deliveries({one.digest for one in brought})
            staying = set(deliveries["digest"][deliveries["stands"] & (deliveries["intake"] != number)])
            gone = [one for one in brought if one.digest not in staying]
            anew, stale = _versions_left(study, register, brought, gone, number)
        _check_not_certified_on(study, [*gone, *stale], number)
        coded = []
        if len(anew):
            study, batch = store_batch(study, anew, f"Left by intake {number}", by_intake=True)
            coded = entering.coded_reports(study, entering.new_queue(study, batch.name, audit_share=0))
        taken_back = TakenBack(now(), name, reason.strip(), len({one.digest for one in gone}))
        with writing_register(study) as register:
            register.intakes.take_back(number, taken_back)
            entering.enter(study, register, coded, entering.ids_of(brought))
            entering.remove(study, register, [*gone, *stale])
            erase_from_logs(register, number, gone)
        erase_unregistered(study)
    return taken_back


def drift_of_batch(study: StudyFolder, batch: str) -> str:
    """The warning under the active policy, if there is one."""
    policy = study.policies.find()
    return drift_warning(drift_from_calibration(study, policy, study.scored(batch)), policy)


@contextmanager
def _alone(study: StudyFolder) -> Iterator[StudyFolder]:
    """A second intake waits, and then finds the study as the first has left it."""
    with study.changing():  # It says so if the study is gone or read-only.
        pass
    with FileLock(study.path / ".intake.lock", mode=OWNER_ONLY_FILE):
        erase_unregistered(study)
        yield study.reopen()


def _take_in(
    study: StudyFolder, inbox: Inbox, title: str, audit_share: float, scheduler: str | None, progress: Progress
) -> tuple[int, Intake]:
    read, account = inbox.reports.assign(**{DIGEST: digests(inbox.reports)}), inbox.account
    with reading_register(study) as register:
        number = register.intakes.next_number()
        arrived, deliveries, ids, barred = _sort_out(study, register, read)
    if barred:
        account.skipped["report|of an intake that was taken back"] = barred
    intake = Intake(
        now(),
        title or f"Intake {number}, {now().astimezone():%Y-%m-%d}",
        model=study.model.name,
        policy=saved.name if (saved := study.policies.saved()) else OWN_POLICY,
        new=arrived.new,
        repeated=len(read) - barred - arrived.new - arrived.replaced - arrived.unreadable,
        replaced=arrived.replaced,
        unreadable=arrived.unreadable + len(inbox.bad_files),
        bad_files=inbox.bad_files,
        unfinished_files=tuple(inbox.unfinished_files),
        in_unchanged_files=inbox.in_unchanged_files,
        skipped=tuple(account.skipped_lines()),
        skipped_names=account.skipped_names,
        assumed=tuple(account.assumed_lines()),
    )
    coded = []
    if len(arrived.reports):
        study, batch = store_batch(
            study,
            arrived.reports,
            intake.title,
            account.lines(),
            by_intake=True,
            scheduler=scheduler,
            progress=progress,
        )
        queue = entering.new_queue(study, batch.name, audit_share=audit_share)
        coded = entering.coded_reports(study, queue)
        intake = replace(intake, batch=batch.name, policy=queue.policy, drift=drift_of_batch(study, batch.name))
    intake = entering.with_outcomes(intake, coded)
    with writing_register(study) as register:
        number = register.intakes.add(intake, inbox.stamps, deliveries)
        entering.enter(study, register, coded, ids)
    return number, intake


def _sort_out(
    study: StudyFolder, register: Register, read: pd.DataFrame
) -> tuple[Arrivals, pd.DataFrame, list[tuple[str, str]], int]:
    """What is to be stored, what was delivered, the ids whose versions may change, and how many reports stay out."""
    tonight, earlier = deliveries_of(read), register.intakes.deliveries(set(read[DIGEST]))
    standing = earlier[earlier["stands"]]
    is_known = tonight["digest"].isin(standing["digest"])
    # What was taken back stays out when its file grows or is copied. In a file of another name it is meant to come.
    is_barred = (tonight["file"] != "") & tonight["file"].isin(earlier["file"][~earlier["stands"]])
    is_news = ~is_barred & ~(tonight["digest"] + tonight["sent"]).isin(standing["digest"] + standing["sent"])
    news, tonight, barred = read[is_news], tonight[~is_barred], int((is_barred & ~is_known).sum())
    ids = list(zip(column(news, "report_id"), column(news, "accession"), strict=True))
    if news.empty:
        return Arrivals(news), tonight, ids, barred
    stored = entering.stored_table(study, register.reports.possible_versions(ids).values())
    sent = pd.concat([register.intakes.standing_deliveries(set(stored[DIGEST])), tonight])
    fresh = read[~is_barred & ~is_known].drop_duplicates(DIGEST)
    return arrivals(with_times_sent(stored, sent), with_times_sent(fresh, sent)), tonight, ids, barred


def _versions_left(
    study: StudyFolder, register: Register, brought: Sequence[Received], gone: Sequence[Received], number: int
) -> tuple[pd.DataFrame, list[Received]]:
    """What must be stored anew of other intakes' versions of these reports, and which of them hold words that go."""
    keys, gone_rows = {one.version_key for one in brought} - {""}, {one.row for one in gone}
    related = register.reports.possible_versions(entering.ids_of(brought))
    left = [one for one in related.values() if one.version_key in keys and one.row not in gone_rows]
    if not left:
        return pd.DataFrame(), []
    sent = register.intakes.standing_deliveries({one.digest for one in left})
    anew, stale = after_removal(with_times_sent(entering.stored_table(study, left), sent[sent["intake"] != number]))
    return anew, [related[row] for row in stale]


def _check_not_certified_on(study: StudyFolder, reports: Sequence[Received], number: int) -> None:
    batches = {one.queue.batch for one in reports}
    for model in study.each_model():
        for saved in model.policies.all_saved():
            if batches.intersection(saved.batches):
                raise InputError(f"The policy {saved.name!r} was certified on the reports of intake {number}.")
