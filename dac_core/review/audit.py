"""How accurate the automatic codes are, from the blind audit alone."""

from collections import Counter
from dataclasses import dataclass

from dac_core.reports.codes import NOT_REPORTABLE
from dac_core.review.log import CONFLICT, NEEDS_RECORDS, UNTOUCHED, Histories, History, Outcome
from dac_core.review.queues import AUDIT
from dac_core.review.worklist import Worklist
from dac_core.selective.rates import Rate


@dataclass(frozen=True)
class Audit:
    right: int = 0
    wrong: int = 0
    unresolved: int = 0  # seen, but skipped, waiting for records or in conflict
    not_reached: int = 0

    @property
    def size(self) -> int:
        return self.right + self.wrong + self.unresolved + self.not_reached

    @property
    def accuracy(self) -> Rate:
        return Rate(self.right, self.right + self.wrong)

    @property
    def interval(self) -> tuple[float, float]:
        """Exact at 95%, however the unresolved reports turn out: people skip the hard ones."""
        seen = self.size - self.not_reached
        return Rate(self.right, seen).interval[0], Rate(self.right + self.unresolved, seen).interval[1]


def audit_of(worklist: Worklist, histories: Histories) -> Audit:
    rows = [item.row for item in worklist.items.values() if item.kind == AUDIT]
    return Audit(**Counter(_verdict(worklist, row, histories.get(row, UNTOUCHED)) for row in rows))


def _verdict(worklist: Worklist, row: int, history: History) -> str:
    """Entries from other queues may have been made with the model's codes in view."""
    if all(entry.queue != worklist.queue.id for entry in history.entries):
        return "not_reached"
    standing = [entry for entry in history.standing if entry.queue == worklist.queue.id]
    outcome = Outcome.of(standing) if standing else None
    if outcome is None or outcome.status in (NEEDS_RECORDS, CONFLICT):
        return "unresolved"
    tasks = worklist.required_tasks
    truth = dict.fromkeys(tasks, NOT_REPORTABLE) if outcome.status == NOT_REPORTABLE else outcome.codes
    predicted = worklist.decisions.scored.scores.predicted
    return "right" if all(predicted.at[row, task] == truth.get(task) for task in tasks) else "wrong"
