"""Working through the standing queue, at the desk or on worksheets. One that is out stays good whatever comes since."""

import hashlib
import secrets
from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from functools import lru_cache, partial
from heapq import nlargest
from itertools import chain
from operator import itemgetter

import pandas as pd

from dac_core.errors import InputError
from dac_core.explain.explanation import Explanation
from dac_core.models.scoring import SUGGESTIONS, suggestions
from dac_core.registry import export, log
from dac_core.registry.audit import Audit, Audited, audits_of
from dac_core.registry.coding import Codebook, Shown
from dac_core.registry.log import Decision, Entry, NewEntry, reviewer_name
from dac_core.registry.primaries import Codes
from dac_core.registry.received import Queue, Received
from dac_core.registry.tumors import QUEUE, Tumor
from dac_core.registry.worksheets import (
    MOST_TUMORS,
    ImportSummary,
    Return,
    Worksheet,
    acts_to_log,
    read_rows,
    sort_rows,
)
from dac_core.reports.codes import NOT_REPORTABLE
from dac_core.reports.files import Upload
from dac_core.reports.identity import column
from dac_core.reports.label_sources import REVIEWED
from dac_core.reports.status import FINAL, SPARE_STATUS
from dac_core.store.entering import reading_register, study_of, texts_of, writing_register
from dac_core.store.manifest import now
from dac_core.store.register import Register
from dac_core.store.study import StudyFolder
from dac_core.triage.outcomes import Triage, triage
from dac_core.triage.shortlists import shortlists
from dac_core.views.outcomes import stated_codes
from dac_core.views.worksheet import WorksheetItem, worksheet_bytes

Suggestions = dict[str, list[tuple[str, float]]]


class TumorChangedError(InputError):
    """What the reviewer has in view is no longer one tumor."""


class Review:
    """A study's queue, opened for work. Safe to share between threads.

    The methods that give the model's output give none for a blind tumor.
    """

    def __init__(self, study: StudyFolder) -> None:
        self.study = study
        self.codebook = Codebook(study.names, study.model.classes)
        self.study_of = lru_cache(maxsize=16)(lambda queue: study_of(study, queue))
        self._triaged = lru_cache(maxsize=64)(self._triage)
        self.reading, self.writing = partial(reading_register, study), partial(writing_register, study)

    def tumors(self, ids: Sequence[int]) -> list[Tumor]:
        with self.reading() as register:
            return register.tumors.load(ids)

    def tumor_of(self, row: int) -> Tumor | None:
        """None if the report's intake was taken back."""
        with self.reading() as register:
            return next(iter(register.tumors.of_rows([row])), None)

    def others_of_patient(self, tumor: Tumor) -> list[Tumor]:
        with self.reading() as register:
            family = [report.row for report in register.reports.of_families([tumor.reports[0].row])]
            return [other for other in register.tumors.of_rows(family) if other.id != tumor.id]

    def find(self, typed: str) -> list[Tumor]:
        """Any tumor, queued or not, by the id of a report, an accession, a patient or the tumor."""
        with self.reading() as register:
            return register.tumors.load((register.reports.search(typed) or register.tumors.named(typed))[:100])

    def listed(self, name: str) -> list[int]:
        with self.reading() as register:
            return register.tumors.listed(name)

    def counts(self, column: str = "waits_in") -> Counter[str]:
        """The tumors in each list, or with each "status"."""
        with self.reading() as register:
            return register.tumors.counts(column)

    def audits(self) -> dict[Audited, Audit]:
        with self.reading() as register:
            return audits_of(register.reports.load("audited", [True]).get(True, []))

    def texts(self, reports: Sequence[Received]) -> pd.Series:
        return texts_of(self.study, reports)

    def suggestions(self, tumor: Tumor, most: int = 3) -> Suggestions:
        """Each task's best codes in any of its reports, with their confidences, but for guesses that mean nothing."""
        best: dict[str, dict[str, float]] = {}
        for report in () if tumor.is_blind else tumor.cited:
            table = self.study_of(report.queue).score_table(report.queue.batch)
            for task in report.guess:
                known = best.setdefault(task, {})
                known |= {code: max(share, known.get(code, 0)) for code, share in suggestions(table, report.row, task)}
        return {task: nlargest(most, shares.items(), key=itemgetter(1)) for task, shares in best.items()}

    def shortlists(self, tumor: Tumor) -> Suggestions:
        """For a tumor whose reports are all held, the few codes among which each task's right one is likely to lie."""
        triaged = [self.triaged(tumor, report) for report in tumor.cited]
        if tumor.seen or not all(report.held and report.current for report in tumor.cited):
            return {}
        ranked, lists = self.suggestions(tumor, SUGGESTIONS), {}
        for task in self.codebook.tasks:
            each = [shortlists(one, task)[0] if one else [] for one in triaged]
            if all(each):
                shares = dict(ranked.get(task, ()))
                lists[task] = [(code, shares.get(code, 0)) for code in dict.fromkeys(chain.from_iterable(each))]
        return lists

    def triaged(self, tumor: Tumor, report: Received) -> Triage | None:
        """By the model and the policy that coded a report, of it alone."""
        return None if tumor.is_blind or not report.guess else self._triaged(report.queue, report.row)

    def _triage(self, queue: Queue, row: int) -> Triage:
        study = self.study_of(queue)
        return triage(study.scored(queue.batch).take([row]), study.policies.find(queue.policy))

    def stated_codes(self, tumor: Tumor) -> dict[str, str]:
        """What the text of its latest report states."""
        triaged = self.triaged(tumor, report := tumor.cited[-1])
        return stated_codes(triaged.scored, report.row) if triaged else {}

    def explanation(self, tumor: Tumor, report: Received, task: str, *, of_doubt: bool) -> Explanation | None:
        """Only a stored one: a reviewer never waits for it."""
        if tumor.is_blind or task not in report.guess:
            return None
        study = self.study_of(report.queue)
        kind = study.policies.find(report.queue.policy).doubt_output(task) if of_doubt else "class"
        return study.explanations(report.queue.batch).get(report.row, task, kind)

    def take_next(self, reviewer: str, name: str, *, from_others: bool = False) -> Tumor | None:
        """Claim a list's next tumor that nobody else has in hand. One that the reviewer had open comes first."""
        reviewer = log.reviewer_name(reviewer).casefold()
        with self.writing() as register:
            claims = [] if from_others else register.reviews.claims()
            own = [one for holder, row in claims if holder == reviewer for one in register.tumors.of_rows([row])]
            tumor = next((one for one in own if one.waits_in == name), None)
            if tumor is None:
                taken = () if from_others else register.in_hand(besides=reviewer)
                number = register.tumors.next_in(name, reviewer, besides=taken)
                tumor = register.tumors.load([number])[0] if number else None
            if tumor:
                register.reviews.claim(reviewer, tumor.reports[0].row)
        return tumor

    def claim(self, tumor: Tumor, reviewer: str) -> list[str]:
        """Keep a tumor from being dealt to others, until it is decided. Gives those who have it in hand already."""
        reviewer, rows = log.reviewer_name(reviewer).casefold(), set(tumor.shown.rows)
        with self.writing() as register:
            register.reviews.claim(reviewer, tumor.reports[0].row)
            holders = {holder for holder, row in register.reviews.claims() if row in rows} - {reviewer}
            return sorted(holders) + ["a worksheet"] * bool(rows.intersection(register.reviews.rows_out()))

    def record(
        self,
        shown: Shown,
        reviewer: str,
        action: str,
        typed: Mapping[str, str] | None = None,
        *,
        note: str = "",
        earlier: Sequence[Codes] = (),
        confirmed: bool = False,
        act: str = "",
    ) -> Decision | None:
        """Decide a tumor as it was shown. On disk when this returns. None if the ``act`` was in the log already."""
        decision = shown.decision(self.codebook, action, typed or {}, earlier, confirmed=confirmed)
        with self.writing() as register:
            if any(entry.act == act for entry in register.reviews.entries(shown.rows)):
                return None
            _check_together(register, shown.rows)
            register.log(shown.entries(reviewer, replace(decision, note=note.strip(), act=act)))
            register.reviews.release(log.reviewer_name(reviewer).casefold(), shown.rows)
        return decision

    def split(self, shown: Shown, rows: Collection[int], reviewer: str) -> None:
        """Make a tumor of their own of some reports."""
        parts = [tuple(row for row in shown.rows if (row in rows) == leaves) for leaves in (False, True)]
        if not all(parts):
            raise InputError("Choose some of the reports to split off, but not all.")
        with self.writing() as register:
            _check_together(register, shown.rows)
            register.log([entry for part in parts for entry in _placing(log.SPLIT, part, reviewer)])

    def merge(self, shown: Shown, other: Shown, reviewer: str) -> None:
        if set(shown.rows) & set(other.rows):
            raise InputError("These are one tumor already.")
        rows = tuple(sorted(shown.rows + other.rows))
        with self.writing() as register:
            for one in (shown, other):
                _check_together(register, one.rows)
            register.log(_placing(log.MERGED, rows, reviewer))

    def undo(self, reviewer: str) -> Entry | None:
        """Take back the reviewer's last decision, split or merge, and give one of its entries."""
        name = log.reviewer_name(reviewer)
        with self.writing() as register:
            entries = register.reviews.last_act_at_desk(name)
            undoing = ((one.row, Decision(log.UNDO, blind=one.decision.blind, undoes=one.id)) for one in entries)
            register.log([NewEntry(row, name, decision) for row, decision in undoing])
        return entries[-1] if entries else None

    def entry_ids(self) -> list[int]:
        """Newest first."""
        with self.reading() as register:
            return register.reviews.entry_ids()

    def log_table(self, ids: Sequence[int] | None = None) -> pd.DataFrame:
        ids = self.entry_ids() if ids is None else ids
        with self.reading() as register:
            entries = register.reviews.entries_by_id(ids)
            rows = {entry.row for entry in entries}
            report_ids = {row: report.name for row, report in register.reports.by_row(rows).items()}
            histories = log.histories_of(register.reviews.entries(rows)).values()
        if others := rows - set(report_ids):  # The log also has decisions on labels of the study's own reports.
            own = self.study.reports(only=["report_id"])
            report_ids |= dict(column(own[own.index.isin(others)], "report_id"))
        in_force = {entry.id for history in histories for entry in history.in_force}
        return export.log_table(entries, in_force, report_ids, self.study.tasks)

    def report_table(self, *statuses: str, text: bool = False) -> pd.DataFrame:
        """A row for each current report, of all tumors or of those with some statuses."""
        with self.reading() as register:
            tumors = register.tumors.load(register.tumors.with_status(*statuses))
        table = export.report_table(tumors, self.study.tasks)
        current = [one for tumor in tumors for one in tumor.reports if one.current]
        return table.assign(text=self.texts(current)) if text else table


def reviewed_reports(study: StudyFolder) -> pd.DataFrame:
    """The final reports whose tumors a person has coded, with their texts and their ``row``: labels to learn from."""
    table = Review(study).report_table(REVIEWED, NOT_REPORTABLE, text=True)
    usable = (table[SPARE_STATUS] == FINAL) & (table["unreadable"] == "") & (table[list(study.tasks)] != "").any(axis=1)
    return table[usable].reset_index(names="row")


def _placing(action: str, rows: tuple[int, ...], reviewer: str) -> list[NewEntry]:
    return [NewEntry(row, log.reviewer_name(reviewer), Decision(action, rows=rows)) for row in rows]


def _check_together(register: Register, rows: Collection[int]) -> None:
    tumors = register.reports.tumors(rows)
    if len(tumors) < len(rows) or len(set(tumors.values())) > 1:
        raise TumorChangedError("Meanwhile this tumor was split, or one of its reports was taken back.")


def worksheets_of(review: Review) -> list[tuple[Worksheet, list[Return]]]:
    """Newest first, each with the times that it came back."""
    with review.reading() as register:
        return register.reviews.worksheets()


def issue_worksheet(review: Review, reviewer: str, *, size: int) -> Worksheet:
    """The queue's next ``size`` tumors that nobody has in hand."""
    if not 1 <= size <= MOST_TUMORS:
        raise InputError(f"A worksheet holds from 1 to {MOST_TUMORS:,} tumors.")
    name = reviewer_name(reviewer)
    with review.writing() as register:
        taken = register.in_hand()
        free = [number for number in register.tumors.listed(QUEUE) if number not in taken]
        if not free:
            raise InputError("Every open tumor is already with a reviewer or out on a worksheet.")
        shown = tuple(tumor.shown for tumor in register.tumors.load(free[:size]))
        rows, last_entry = tuple(one.rows[0] for one in shown), max(register.reviews.entry_ids(), default=0)
        sheet = Worksheet(f"W{secrets.token_hex(4).upper()}", name, rows, now(), shown, last_entry)
        register.reviews.add_worksheet(sheet)
    return sheet


def worksheet_file(review: Review, sheet: Worksheet) -> bytes:
    """Each tumor with the reports that it had when the worksheet was made."""
    with review.reading() as register:
        reports = register.reports.by_row([row for shown in sheet.shown for row in shown.rows])
        homes = {report.row: tumor for tumor in register.tumors.of_rows(sheet.rows) for report in tumor.reports}
    found = review.texts([*reports.values(), *(moved.report for tumor in homes.values() for moved in tumor.moved)])
    texts = dict(zip(found.index, found, strict=True))
    tumors = [
        replace(homes.get(one.rows[0], Tumor(0, "", [])), reports=[reports[row] for row in one.rows if row in reports])
        for one in sheet.shown
    ]
    items = [WorksheetItem(one, texts, review.suggestions(one)) for one in tumors]
    return worksheet_bytes(review.codebook, sheet, items)


def take_back(review: Review, sheet: Worksheet) -> None:
    """Free the tumors of a worksheet that won't be filled in. It can still be imported if it turns up."""
    with review.writing() as register:
        register.reviews.add_return(sheet)


def import_worksheet(review: Review, upload: Upload) -> ImportSummary:
    """Record a file's rows in one transaction."""
    filled, digest = read_rows(upload, review.codebook.tasks), hashlib.sha256(upload.data).hexdigest()
    summary = ImportSummary()
    with review.writing() as register:
        issued = register.reviews.worksheets()
        if any(back.file_sha256 == digest for _, returns in issued for back in returns):
            raise InputError(f"{upload.name} has been imported before, and has not changed since.")
        rows = sort_rows(filled, (sheet for sheet, _ in issued), summary)
        if not rows:
            raise InputError(f"{upload.name} was not issued by this study. Open the study that it came from.")
        for sheet in (sheet for sheet, _ in issued if sheet.id in rows):
            tumors = register.tumors.of_rows([row for shown in sheet.shown for row in shown.rows])
            by_row = {report.row: tumor for tumor in tumors for report in tumor.reports}
            register.log(*acts_to_log(review.codebook, sheet, rows[sheet.id], by_row, summary))
            register.reviews.add_return(sheet, digest)
    return summary
