"""How accurate the automatic codes are, from the blind audit alone."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple

from dac_core.registry.log import CODED, CONFLICT, NEEDS_RECORDS, conclusion_of
from dac_core.registry.primaries import site_of
from dac_core.registry.received import Received
from dac_core.reports.codes import NOT_REPORTABLE
from dac_core.reports.coding_rules import Rules, counts_as
from dac_core.selective.rates import Rate, running_interval


class Audited(NamedTuple):
    """What one audit measures. Another model, policy or coding rule has another accuracy, and starts afresh."""

    model: str
    policy: str
    tasks: tuple[str, ...]  # none for the reports that were set aside
    rules: Rules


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
        """Valid at 95% at every look, however the unresolved reports turn out: people skip the hard ones."""
        seen = self.size - self.not_reached
        return running_interval(self.right, seen)[0], running_interval(self.right + self.unresolved, seen)[1]


def audits_of(drawn: Iterable[Received]) -> dict[Audited, Audit]:
    """Latest first. Of a patient who was drawn on several nights, only the first report counts."""
    verdicts: dict[Audited, dict[object, str]] = {}
    for report in sorted(drawn, key=lambda report: (report.queue.created, report.row)):
        if report.current or report.blind_history.entries:
            queue = report.queue
            audited = Audited(queue.model, queue.policy, () if report.set_aside else report.required, queue.rules)
            verdicts[audited] = verdicts.pop(audited, {})
            verdicts[audited].setdefault(report.patient_key or report.row, _verdict(report))
    return {audited: Audit(**Counter(verdicts[audited].values())) for audited in reversed(verdicts)}


def _verdict(report: Received) -> str:
    history = report.blind_history
    if not history.entries:
        return "not_reached"
    decided = conclusion_of(history.in_force)
    if decided is None or decided.status in (NEEDS_RECORDS, CONFLICT):
        return "unresolved"
    if report.set_aside:
        return "right" if decided.status == NOT_REPORTABLE else "wrong"
    site, rules = site_of(decided.codes), report.queue.rules
    given = {task: counts_as(rules, site, task).get(code, code) for task, code in decided.codes.items()}
    agrees = all(report.codes.get(task) == given.get(task) for task in report.required)
    return "right" if agrees and decided.status == CODED and not decided.further else "wrong"
