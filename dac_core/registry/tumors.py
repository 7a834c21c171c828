"""A tumor: its status and its one set of codes, from what the model said of each report and what people decided."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property
from itertools import combinations
from typing import NamedTuple

from dac_core.registry.coding import Shown, completed
from dac_core.registry.log import (
    CODED,
    CONFLICT,
    NEEDS_RECORDS,
    SEVERAL_PRIMARIES,
    SKIPPED,
    WITHDRAWN,
    Conclusion,
    Entry,
    conclusion_of,
)
from dac_core.registry.primaries import Codes, most_specific, refines, relation, signs_of_two
from dac_core.registry.received import Received
from dac_core.reports import status as report_status
from dac_core.reports.codes import NOT_REPORTABLE
from dac_core.reports.label_sources import AUTOMATIC, REVIEWED

# A tumor's status is one of these, NOT_REPORTABLE, WITHDRAWN, or "open:" and what it waits for.
OPEN, SET_ASIDE = "open", "set aside"
FINISHED = (AUTOMATIC, REVIEWED)

# The lists. A tumor waits in one of the first four at most, and can be in the last besides.
QUEUE, WAITING, CONFLICTS, SCREENED_OUT, LABEL_DOUBTS = "queue", "waiting", "conflicts", "screened", "labels"

_LISTS = {NEEDS_RECORDS: WAITING, SEVERAL_PRIMARIES: WAITING, CONFLICT: CONFLICTS, OPEN: QUEUE, SET_ASIDE: SCREENED_OUT}
_TELLING_TASKS = ("site", "subsite", "histology", "behavior", "laterality")


class Moved(NamedTuple):
    """The current version of a report, and the name of the other tumor that has it."""

    report: Received
    tumor: str


@dataclass(frozen=True, eq=False)
class Tumor:
    """``reasons``, ``seen`` and ``shown`` give nothing of the model's for a blind tumor. The others may."""

    id: int
    name: str
    reports: Sequence[Received]  # every version of each, oldest first
    moved: Sequence[Moved] = ()  # where those of its reports went that a correction took elsewhere

    @property
    def patient_key(self) -> str:
        return next(filter(None, (report.patient_key for report in self.reports)), "")

    @cached_property
    def cited(self) -> list[Received]:
        """The current reports, or all if none is."""
        return [report for report in self.reports if report.current] or list(self.reports)

    def cell(self, name: str) -> str:
        """From the first report that has it."""
        return next(filter(None, (report.cell(name) for report in (*self.cited, *self.reports))), "")

    @cached_property
    def decisions(self) -> list[Entry]:
        """Those in force."""
        return [entry for report in self.reports for entry in report.history.in_force]

    @cached_property
    def decided(self) -> Conclusion | None:
        return conclusion_of(self.decisions)

    @cached_property
    def status(self) -> str:
        decided = self.decided
        if not decided and all(map(self._is_cancelled_or_no_cancer, self.reports)):
            return WITHDRAWN
        if self._why_open and not (decided and decided.status == CONFLICT):
            return OPEN
        if decided:
            settled = {CODED: REVIEWED, NOT_REPORTABLE: NOT_REPORTABLE, WITHDRAWN: WITHDRAWN}
            return settled.get(decided.status, f"{OPEN}: {decided.status}")
        return AUTOMATIC if any(report.codes for report in self.cited) else SET_ASIDE

    @cached_property
    def codes(self) -> Codes:
        """Nothing but another decision changes a person's codes: what casts doubt on them only opens the tumor.

        The model's codes count for the policy's tasks alone.
        """
        if self.status == AUTOMATIC:
            return {task: code for one in self.cited for task, code in one.codes.items() if task in one.required}
        return self.decided.codes if self.decided else {}

    @property
    def further(self) -> tuple[Codes, ...]:
        """The other primaries that a person found in its reports."""
        return self.decided.further if self.decided else ()

    @property
    def reasons(self) -> tuple[str, ...]:
        """Why it is open."""
        return self._why_open if self.status == OPEN and not self.is_blind else ()

    @cached_property
    def _why_open(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys([*self._losses(), *_doubts(self.reports, self.decided)]))

    def _losses(self) -> Iterator[str]:
        """A cancer leaves the record only on a lab's explicit word or a person's decision. This is the one check.

        Whatever the format, and whatever put a version out of date, it gives what a person has yet to see go.
        """
        relied_on = {row for report in self.reports for row in report.history.decided_on}
        if relied_on - {report.row for report in self.reports}:
            yield "a report that it was decided on is no longer part of it"
        here = {report.version_key: report for report in self.reports if report.current and report.version_key}
        elsewhere = {moved.report.version_key: moved for moved in self.moved}
        for report in (one for one in self.reports if not one.current and (one.row in relied_on or not one.decided)):
            correction = here.get(report.version_key)
            if not report.decided and self._needs_nobody(report, correction):
                continue
            if correction:
                yield f"report {report.name} was corrected"
            elif moved := elsewhere.get(report.version_key):
                patient = moved.report.cell("patient_id") or "not named"
                yield f"report {report.name} now belongs to tumor {moved.tumor} (patient {patient})"
            else:
                yield f"report {report.name} was {'withdrawn' if self._is_cancelled(report) else 'replaced'}"

    def _needs_nobody(self, outdated: Received, correction: Received | None) -> bool:
        if not outdated.codes:
            return self._is_cancelled_or_no_cancer(outdated) or self._still_has_cancer_of(outdated)
        if not (correction and outdated.patient_key):  # Without a patient, the same id may as well be another's report.
            return False
        return _telling(correction) == _telling(outdated) and _restates(correction, outdated)

    def _is_cancelled(self, report: Received) -> bool:
        """The lab has withdrawn it in so many words, and has sent no version since."""
        versions = [one for one in self.reports if report.version_key and one.version_key == report.version_key]
        statuses = {one.status for one in (report, *versions)}
        return report_status.WITHDRAWN in statuses and statuses.isdisjoint(report_status.CURRENT)

    def _is_cancelled_or_no_cancer(self, report: Received) -> bool:
        return not report.current and (report.set_aside or report.no_cancer or self._is_cancelled(report))

    def _has_moved(self, report: Received) -> bool:
        """To another patient or tumor by the lab's word. Whoever splits versions apart holds them to be two cancers."""
        return any(
            moved.report.version_key == report.version_key and moved.report.is_filed_apart_from(report)
            for moved in self.moved
        )

    def _still_has_cancer_of(self, report: Received) -> bool:
        """A current report is of the same primary, or waits for a person anyway."""
        current = (one for one in self.reports if one.current)
        return any((one.held and not one.decided) or _restates(one, report) for one in current)

    @cached_property
    def _blind_states(self) -> dict[int, str]:
        """Of each blind report that has no final blind decision yet."""
        blind = (report for report in self.reports if report.blind and report.current)
        decided = {report.row: conclusion_of(report.blind_history.in_force) for report in blind}
        states = {row: conclusion.status if conclusion else OPEN for row, conclusion in decided.items()}
        return {row: state for row, state in states.items() if state in (OPEN, NEEDS_RECORDS, CONFLICT)}

    @property
    def is_blind(self) -> bool:
        """All its reports are: the model's view of one would give away its view of the next."""
        return bool(self._blind_states)

    @property
    def waits_in(self) -> str:
        if OPEN in self._blind_states.values():
            return QUEUE
        return _LISTS.get(self.status.removeprefix(f"{OPEN}: "), "")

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
        passing, entries = (SKIPPED, NEEDS_RECORDS, SEVERAL_PRIMARIES), self.reports[-1].history.live
        return {entry.reviewer.casefold(): entry.id for entry in entries if entry.decision.action in passing}

    @cached_property
    def seen(self) -> list[Entry]:
        """The decisions that a reviewer is shown. A blind tumor is coded afresh, whatever was decided in plain view."""
        if not self.is_blind:
            return self.decisions
        blind = (report for report in self.reports if report.row in self._blind_states)
        acts = {entry.act for report in blind for entry in report.blind_history.in_force}
        return [entry for entry in self.decisions if entry.act in acts]

    @cached_property
    def shown(self) -> Shown:
        # Between rival codes the choice is the reviewer's, so that task is offered none.
        offer: Codes = {task: codes[0] for task, codes in candidates(self.reports).items() if len(codes) == 1}
        if not offer and self.status == SET_ASIDE:  # Whoever overrules that is helped by the model's guess.
            offer = self.cited[-1].guess
        gone = all(self._is_cancelled_or_no_cancer(report) or self._has_moved(report) for report in self.reports)
        return Shown(
            rows=tuple(report.row for report in self.reports),
            current=tuple(report.row for report in self.reports if report.current),
            report_id=self.cited[0].name,
            blind=self.is_blind,
            offer={} if self.is_blind or gone else completed({}, offer),
            required=tuple(dict.fromkeys(task for report in self.cited for task in report.required)),
            seen=tuple(entry.id for entry in self.seen),
            gone=gone,
        )


def candidates(reports: Sequence[Received]) -> dict[str, list[str]]:
    """For each task, the most specific codes that the reports and decisions give, a person's first.

    An unsure guess only fills a gap, or makes a code more specific.
    """
    unseen = [report for report in reports if report.current and not report.decided]
    decided = [report.decided.codes for report in reports if report.decided]
    sure = most_specific([*decided, *(report.codes for report in unseen)])
    guessed = most_specific(report.guess for report in unseen if report.held)
    for task, codes in guessed.items():
        better = [code for code in codes if all(refines(task, code, known) for known in sure.get(task, ()))]
        sure[task] = better or sure[task]
    return sure


def signs_between(one: Received, other: Received) -> list[str]:
    """Why SEER's rules may count two reports as two primaries."""
    codes = one.best_codes, other.best_codes
    if not all(codes):
        return []
    histologies = most_specific([one.stated, other.stated]).get("histology", ())
    signs = list(signs_of_two(*codes, (one.days, other.days)))
    return [*signs, "their texts state different histologies"] if len(histologies) > 1 else signs


def _restates(later: Received, outdated: Received) -> bool:
    """Whether a report is of the one cancer that another stated. What either leaves unsaid is no difference."""
    if (
        not later.best_codes
        or outdated.states_several
        or relation(later.best_codes, outdated.best_codes) == "different"
    ):
        return False
    years = {one.specimen_date[:4] for one in (later, outdated)} - {""}
    return all(len(rivals) <= 1 for rivals in (years, *most_specific([later.stated, outdated.stated]).values()))


def _telling(report: Received) -> Codes:
    """Its automatic codes that are exported, or that tell one primary from another."""
    return {task: code for task, code in report.codes.items() if task in (*report.required, *_TELLING_TASKS)}


def _are_said_to_be_one(one: Received, other: Received) -> bool:
    """By the ``tumor_id`` that both give, or by a person who merged them or decided them together."""
    by_a_person = other.row in one.history.placed_with or bool(one.history.acts & other.history.acts)
    return by_a_person or (bool(one.tumor_key) and one.tumor_key == other.tumor_key)


def _doubts(reports: Sequence[Received], decided: Conclusion | None) -> Iterator[str]:
    """What the current reports say against the tumor's codes, or against each other, that nobody has seen."""
    current = [report for report in reports if report.current]
    unseen = [report for report in current if not report.decided]
    yield from (report.held_reason for report in unseen if report.held)
    back = (report for report in current if report.decided and report.row not in report.history.decided_on)
    yield from (f"report {report.name} is current again" for report in back)
    for one, other in combinations(current, 2):
        if not _are_said_to_be_one(one, other):
            yield from (f"its reports may be of two primaries: {sign}" for sign in signs_between(one, other))
    known = dict(decided.codes) if decided else {}
    for report in (report for report in unseen if report.codes):
        if decided and decided.status != CODED:
            yield f"report {report.name} came after it was marked '{decided.status}'"
        elif known and not report.tumor_key and relation(known, report.codes) != "same":
            yield f"report {report.name} may be of another primary"
        for task, code in _telling(report).items():
            if task not in known:
                if not decided:
                    known[task] = code
            elif refines(task, code, known[task]) or (not decided and refines(task, known[task], code)):
                yield f"one report gives a more specific {task}"
            elif code != known[task] and not refines(task, known[task], code):
                yield f"its reports disagree on {task}"
