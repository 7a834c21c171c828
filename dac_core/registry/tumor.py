"""A tumor in the queue: its list, what a reviewer may be shown of it, and what a decision must satisfy."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property

from dac_core.errors import InputError
from dac_core.registry import log
from dac_core.registry.coding import Codebook
from dac_core.registry.log import Decision, Entry, NewEntry, outcome_of
from dac_core.registry.primaries import Codes
from dac_core.registry.received import Received
from dac_core.registry.tumors import (
    CODED,
    CONFLICT,
    NEEDS_RECORDS,
    OPEN,
    SET_ASIDE,
    SEVERAL_PRIMARIES,
    Standing,
    decided_of,
    offer,
    standing_of,
)
from dac_core.reports.codes import NOT_REPORTABLE

# The lists. A tumor waits in one of the first four at most, and can be in the last besides.
QUEUE, WAITING, CONFLICTS, SCREENED_OUT, LABEL_DOUBTS = "queue", "waiting", "conflicts", "screened", "labels"

_LISTS = {NEEDS_RECORDS: WAITING, SEVERAL_PRIMARIES: WAITING, CONFLICT: CONFLICTS, OPEN: QUEUE, SET_ASIDE: SCREENED_OUT}


@dataclass(frozen=True)
class Shown:
    """What a reviewer has in view of a tumor, and so all that a decision speaks for: a later report is still open.

    Part of the stored format, since worksheets keep it: fields may be added only with a default.
    """

    rows: tuple[int, ...]
    current: tuple[int, ...]
    report_id: str
    blind: bool
    offer: Codes
    required: tuple[str, ...]
    seen: tuple[int, ...] = ()  # the entries that a decision overrules; others' that are made meanwhile stand beside it

    def decision(
        self, codebook: Codebook, action: str, typed: Mapping[str, str], earlier: Sequence[Codes] = ()
    ) -> Decision:
        """``action`` is ``CODED``, ``SKIPPED`` or one of ``WITHOUT_CODES``. Only the first reads the codes.

        ``earlier`` are the primaries that were coded before this one, where the reports state several.
        """
        if action not in (CODED, log.SKIPPED, *log.WITHOUT_CODES):
            raise InputError(f"There is no decision called {action!r}.")
        codes = codebook.read(typed) if action == CODED else {}
        if action != CODED or NOT_REPORTABLE in codes.values():
            action, replaces = NOT_REPORTABLE if codes else action, () if action == log.SKIPPED else self.seen
            return Decision(action, blind=self.blind, rows=self.current, replaces=replaces)
        if missing := [task for task in self.required if task not in codes]:
            raise InputError(f"A code is missing for: {', '.join(missing)}.")
        if codes in earlier:
            raise InputError("Two primaries can't have the same codes.")
        if not self.blind:
            action = log.ACCEPTED if codes == self.offer and not earlier else log.CORRECTED
        first, *further = [*earlier, codes]
        return Decision(action, first, blind=self.blind, rows=self.current, replaces=self.seen, further=tuple(further))

    def entries(self, reviewer: str, decision: Decision) -> list[NewEntry]:
        return [NewEntry(row, log.reviewer_name(reviewer), decision) for row in self.rows]


@dataclass(frozen=True, eq=False)
class Tumor:
    """``reasons``, ``seen`` and ``shown`` give nothing of the model's for a blind tumor. The others may."""

    id: int
    name: str
    reports: Sequence[Received]  # oldest first

    @cached_property
    def standing(self) -> Standing:
        return standing_of(self.reports)

    @property
    def patient_key(self) -> str:
        return next(filter(None, (report.patient_key for report in self.reports)), "")

    @cached_property
    def cited(self) -> list[Received]:
        """The current reports, or all if none is."""
        return [report for report in self.reports if report.current] or list(self.reports)

    @cached_property
    def _blind_states(self) -> dict[int, str]:
        """Of each blind report that has no final blind decision yet."""
        outcomes = {
            one.row: outcome_of(one.blind_history.standing) for one in self.reports if one.blind and one.current
        }
        states = {row: outcome.status if outcome else OPEN for row, outcome in outcomes.items()}
        return {row: state for row, state in states.items() if state in (OPEN, NEEDS_RECORDS, CONFLICT)}

    @property
    def is_blind(self) -> bool:
        """All its reports are: the model's view of one would give away its view of the next."""
        return bool(self._blind_states)

    @property
    def waits_in(self) -> str:
        if OPEN in self._blind_states.values():
            return QUEUE
        return _LISTS.get(self.standing.status.removeprefix(f"{OPEN}: "), "")

    @property
    def waits_since(self) -> datetime:
        unseen = [one for one in self.cited if one.row in self._blind_states or (one.held and not one.decided)]
        return min((one.queue.created for one in unseen), default=max(one.queue.created for one in self.reports))

    @property
    def label_doubt(self) -> float:
        """How sure the model is that a given label is wrong, until someone has looked."""
        doubts = (doubt for report in self.cited if not report.decided for doubt in report.label_doubts.values())
        return 0 if self.is_blind else max(doubts, default=0)

    @property
    def skips(self) -> dict[str, int]:
        """The entry with which each reviewer last passed it over, since its latest report came."""
        passing = (log.SKIPPED, NEEDS_RECORDS, SEVERAL_PRIMARIES)
        return {
            one.reviewer.casefold(): one.id for one in self.reports[-1].history.live if one.decision.action in passing
        }

    @property
    def reasons(self) -> tuple[str, ...]:
        return () if self.is_blind else self.standing.reasons

    @cached_property
    def seen(self) -> list[Entry]:
        """The decisions that stand. A blind tumor is coded afresh, whatever was decided with the codes in view."""
        entries = [entry for report in self.reports for entry in report.history.standing]
        if not self.is_blind:
            return entries
        blind = (report for report in self.reports if report.row in self._blind_states)
        acts = {entry.act for report in blind for entry in report.blind_history.standing}
        return [entry for entry in entries if entry.act in acts]

    @property
    def further(self) -> tuple[Codes, ...]:
        decided = decided_of(self.reports)
        return decided.further if decided else ()

    @cached_property
    def shown(self) -> Shown:
        # A report that is set aside has no codes, but whoever overrules that is helped by the model's guess.
        offered = offer(self.reports) or (self.cited[-1].guess if self.standing.status == SET_ASIDE else {})
        return Shown(
            rows=tuple(report.row for report in self.reports),
            current=tuple(report.row for report in self.reports if report.current),
            report_id=self.cited[0].name,
            blind=self.is_blind,
            offer={} if self.is_blind else offered,
            required=tuple(dict.fromkeys(task for report in self.cited for task in report.required)),
            seen=tuple(entry.id for entry in self.seen),
        )

    def cell(self, name: str) -> str:
        """From the first report that has it."""
        return next(filter(None, (report.cell(name) for report in (*self.cited, *self.reports))), "")


def once_each(entries: Sequence[Entry]) -> list[Entry]:
    """One entry for each decision, of those that it has for the tumor's reports."""
    return list({entry.act: entry for entry in entries}.values())
