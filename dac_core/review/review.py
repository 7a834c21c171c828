"""A queue opened for work: what may be shown of each report, and recording what is decided."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cached_property

import pandas as pd

from dac_core.errors import InputError, StudyError
from dac_core.explain.explanation import Explanation
from dac_core.models.scoring import suggestions
from dac_core.reports.codes import NOT_REPORTABLE
from dac_core.review import log
from dac_core.review.coding import check_complete, read_codes
from dac_core.review.log import UNTOUCHED, Decision, Entry, Histories, Log
from dac_core.review.queues import DISAGREEMENT_LIST, MAIN_LIST, Queue, read_items
from dac_core.review.sampling import disputed_labels, tumor_numbers
from dac_core.selective.policy import Decisions, decide
from dac_core.selective.scores import ScoredReports
from dac_core.store.plain_sqlite import writing
from dac_core.store.review_tables import SCHEMA
from dac_core.store.study import StudyFolder


class Review:
    """Safe to share between threads. The methods that give the model's output give none for a blind report."""

    def __init__(self, study: StudyFolder, queue: Queue) -> None:
        self.study = study if study.model.name == queue.model else StudyFolder(study.path, queue.model)
        if self.study.model.sha256 != queue.model_sha256:
            raise StudyError("The model that made this queue is no longer in the study.")
        self.queue = queue
        self.policy = self.study.policies.find(queue.policy)
        self.items = read_items(study, queue, MAIN_LIST)
        self.disagreements = read_items(study, queue, DISAGREEMENT_LIST)
        self.log = Log(study.path, queue.batch)

    @cached_property
    def scored(self) -> ScoredReports:
        return self.study.explorable(self.queue.batch)

    @cached_property
    def decisions(self) -> Decisions:
        return decide(self.scored, self.policy)

    @cached_property
    def _disputed(self) -> pd.DataFrame:
        return disputed_labels(self.decisions)

    @cached_property
    def tumors(self) -> pd.Series:
        return tumor_numbers(self.scored)

    def of_same_tumors(self, rows: Sequence[int]) -> list[int]:
        """These rows, and the other reports of their tumors."""
        found: list[int] = self.tumors.index[self.tumors.isin(self.tumors.loc[list(rows)])].tolist()
        return found

    def key(self, row: int, name: str = "report_id") -> str:
        return str(self.scored.reports.at[row, name]) if name in self.scored.reports else ""

    def is_blind(self, row: int) -> bool:
        return row in self.items and self.items[row].blind

    def held_reason(self, row: int) -> str:
        return "" if self.is_blind(row) or row not in self.items else self.items[row].reason

    def suggestions(self, row: int) -> dict[str, list[tuple[str, float]]]:
        """Each task's best codes with their confidences. A guess that would mean nothing is left out."""
        if self.is_blind(row):
            return {}
        table, answerable = self.study.score_table(self.queue.batch), self.scored.answerable
        return {task: suggestions(table, row, task) for task in self.study.tasks if answerable.at[row, task]}

    def proposal(self, row: int) -> dict[str, str]:
        return {task: ranked[0][0] for task, ranked in self.suggestions(row).items()}

    def doubted_tasks(self, row: int) -> list[str]:
        return [task for task in self.suggestions(row) if self.decisions.unsure.at[row, task]]

    def disputed_tasks(self, row: int) -> list[str]:
        return [task for task in self.study.tasks if row in self.disagreements and self._disputed.at[row, task]]

    def given_codes(self, row: int) -> dict[str, str]:
        return {task: code for task in self.study.tasks if (code := self.key(row, task))}

    def explanation(self, row: int, task: str, kind: str) -> Explanation | None:
        """Only a stored one: a reviewer never waits for it."""
        if task not in self.suggestions(row):
            return None
        return self.study.explanations(self.queue.batch).get(row, task, kind)

    def standing(self, row: int, histories: Histories) -> tuple[Entry, ...]:
        """The decisions that close an item. A blind one is coded afresh, whatever an earlier queue decided."""
        standing = histories.get(row, UNTOUCHED).standing
        if standing and self.is_blind(row) and all(entry.queue != self.queue.id for entry in standing):
            return ()
        return standing

    def conflicts(self, histories: Histories) -> list[int]:
        return self._rows_with((log.CONFLICT,), histories)

    def set_aside(self, histories: Histories) -> list[int]:
        return self._rows_with((log.NEEDS_RECORDS, log.SEVERAL_PRIMARIES), histories)

    def _rows_with(self, statuses: Sequence[str], histories: Histories) -> list[int]:
        return [
            row
            for row, history in histories.items()
            if history.outcome and history.outcome.status in statuses and self.standing(row, histories)
        ]

    def checked(self, row: int, action: str, typed: Mapping[str, str]) -> Decision:
        """``action`` is ``CODED``, ``SKIPPED`` or one of ``WITHOUT_CODES``. Only the first reads the codes."""
        if action not in (log.CODED, log.SKIPPED, *log.WITHOUT_CODES):
            raise InputError(f"There is no decision called {action!r}.")
        blind = self.is_blind(row)
        codes = read_codes(self.study, typed) if action == log.CODED else {}
        if action != log.CODED or NOT_REPORTABLE in codes.values():
            return Decision(NOT_REPORTABLE if codes else action, blind=blind)
        check_complete(codes, self.policy.tasks)
        if not blind:
            action = log.ACCEPTED if codes == self.proposal(row) else log.CORRECTED
        return Decision(action, codes, blind=blind)

    def record(
        self,
        row: int,
        reviewer: str,
        action: str,
        typed: Mapping[str, str] | None = None,
        *,
        note: str = "",
        replaces: Sequence[int] = (),
    ) -> Decision:
        """On disk when this returns. Entries that are not named in ``replaces`` stand beside the new one."""
        overruled = () if action == log.SKIPPED else tuple(replaces)
        decision = replace(self.checked(row, action, typed or {}), note=note.strip(), replaces=overruled)
        with writing(self.study.path, SCHEMA) as database:
            log.append(database, self.queue, row, reviewer, decision)
        return decision

    def last_entry(self, reviewer: str, histories: Histories) -> Entry | None:
        """The one that ``undo`` would take back."""
        own = (
            entry
            for history in histories.values()
            for entry in history.live
            if entry.queue == self.queue.id and not entry.decision.worksheet
        )
        latest_first = sorted(own, key=lambda entry: entry.id, reverse=True)
        return next((entry for entry in latest_first if log.same_reviewer(entry.reviewer, reviewer)), None)

    def undo(self, reviewer: str) -> Entry | None:
        with writing(self.study.path, SCHEMA) as database:
            if entry := self.last_entry(reviewer, self.log.histories()):
                undo = Decision(log.UNDO, blind=entry.decision.blind, undoes=entry.id)
                log.append(database, self.queue, entry.row, reviewer, undo)
        return entry
