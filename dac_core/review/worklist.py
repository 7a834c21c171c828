"""A queue with its reports: what may be shown of each, which are still open, and what a decision must satisfy."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property

import pandas as pd

from dac_core.errors import InputError
from dac_core.models.scoring import suggestions
from dac_core.reports.codes import NOT_REPORTABLE
from dac_core.review import log
from dac_core.review.coding import Codebook
from dac_core.review.log import UNTOUCHED, Decision, Entry, Histories
from dac_core.review.queues import Item, Queue, disputed_labels, related_groups
from dac_core.selective.policy import Decisions


@dataclass(frozen=True, eq=False)
class Worklist:
    """The methods that give the model's output give none for a blind report."""

    queue: Queue
    items: Mapping[int, Item]  # by row id, in the queue's order
    disagreements: Mapping[int, Item]
    decisions: Decisions  # of the queue's policy, on all reports of the batch
    score_table: pd.DataFrame
    codebook: Codebook

    @property
    def reports(self) -> pd.DataFrame:
        return self.decisions.scored.reports

    @property
    def tasks(self) -> tuple[str, ...]:
        return self.codebook.tasks

    @property
    def required_tasks(self) -> tuple[str, ...]:
        return self.decisions.policy.tasks

    @cached_property
    def groups(self) -> pd.Series:
        return related_groups(self.reports)

    @cached_property
    def _disputed(self) -> pd.DataFrame:
        return disputed_labels(self.decisions)

    def with_related(self, rows: Iterable[int]) -> list[int]:
        """These rows, and the other reports of their tumors."""
        found: list[int] = self.groups.index[self.groups.isin(self.groups.loc[list(rows)])].tolist()
        return found

    def cell(self, row: int, column: str) -> str:
        return str(self.reports.at[row, column]) if column in self.reports else ""

    def report_id(self, row: int) -> str:
        return self.cell(row, "report_id")

    def find(self, report_id: str, rows: Iterable[int], *, after: int | None = None) -> int | None:
        """Ids can repeat, so the search goes on from the row ``after``, and round to the start."""
        ids = self.reports["report_id"].loc[list(rows)]
        found: list[int] = ids.index[ids.str.casefold() == report_id.casefold()].tolist()
        if after in found:
            return found[(found.index(after) + 1) % len(found)]
        return found[0] if found else None

    def is_blind(self, row: int) -> bool:
        return row in self.items and self.items[row].blind

    def held_reason(self, row: int) -> str:
        return "" if self.is_blind(row) or row not in self.items else self.items[row].reason

    def suggestions(self, row: int) -> dict[str, list[tuple[str, float]]]:
        """Each task's best codes with their confidences. A guess that would mean nothing is left out."""
        if self.is_blind(row):
            return {}
        answerable = self.decisions.scored.answerable
        return {task: suggestions(self.score_table, row, task) for task in self.tasks if answerable.at[row, task]}

    def proposal(self, row: int) -> dict[str, str]:
        return {task: ranked[0][0] for task, ranked in self.suggestions(row).items()}

    def doubted_tasks(self, row: int) -> list[str]:
        return [task for task in self.suggestions(row) if self.decisions.unsure.at[row, task]]

    def disputed_tasks(self, row: int) -> list[str]:
        return [task for task in self.tasks if row in self.disagreements and self._disputed.at[row, task]]

    def given_codes(self, row: int) -> dict[str, str]:
        return {task: code for task in self.tasks if (code := self.cell(row, task))}

    def standing(self, row: int, histories: Histories) -> tuple[Entry, ...]:
        """The decisions that close an item. A blind one is coded afresh, whatever an earlier queue decided."""
        standing = histories.get(row, UNTOUCHED).standing
        if standing and self.is_blind(row) and all(entry.queue != self.queue.id for entry in standing):
            return ()
        return standing

    def still_open(self, rows: Iterable[int], histories: Histories) -> list[int]:
        return [row for row in rows if not self.standing(row, histories)]

    def conflicts(self, histories: Histories) -> list[int]:
        return self._rows_with((log.CONFLICT,), histories)

    def set_aside(self, histories: Histories) -> list[int]:
        return self._rows_with((log.NEEDS_RECORDS, log.SEVERAL_PRIMARIES), histories)

    def _rows_with(self, statuses: tuple[str, ...], histories: Histories) -> list[int]:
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
        codes = self.codebook.read(typed) if action == log.CODED else {}
        if action != log.CODED or NOT_REPORTABLE in codes.values():
            return Decision(NOT_REPORTABLE if codes else action, blind=blind)
        if missing := [task for task in self.required_tasks if task not in codes]:
            raise InputError(f"A code is missing for: {', '.join(missing)}.")
        if not blind:
            action = log.ACCEPTED if codes == self.proposal(row) else log.CORRECTED
        return Decision(action, codes, blind=blind)
