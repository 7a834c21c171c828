"""A tumor's one set of codes, from what the model said of each report and what people decided."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from dac_core.registry.primaries import Codes, relation
from dac_core.registry.specificity import most_specific, refines
from dac_core.reports.codes import NOT_REPORTABLE
from dac_core.reports.label_sources import AUTOMATIC, REVIEWED

# What a person's decision can come to, besides NOT_REPORTABLE.
CODED, SEVERAL_PRIMARIES, NEEDS_RECORDS, CONFLICT = "coded", "several primaries", "needs records", "conflict"

# A tumor's status is one of these, AUTOMATIC, REVIEWED, NOT_REPORTABLE, or "open:" and what it waits for.
OPEN, SET_ASIDE, WITHDRAWN = "open", "set aside", "withdrawn"
FINISHED = (AUTOMATIC, REVIEWED)


@dataclass(frozen=True)
class Outcome:
    """What one or more decisions say together."""

    status: str
    codes: Codes = field(default_factory=dict)
    further: tuple[Codes, ...] = ()  # of other primaries that the same reports state

    @classmethod
    def together(cls, outcomes: Sequence["Outcome"]) -> "Outcome":
        first, stated = outcomes[0], dict.fromkeys(pair for outcome in outcomes for pair in outcome.codes.items())
        codes = dict(stated.keys())
        if len(codes) < len(stated) or any(
            (one.status, one.further) != (first.status, first.further) for one in outcomes
        ):
            return cls(CONFLICT)
        return cls(first.status, codes, first.further)


@dataclass(frozen=True)
class Report:
    """One version of a report, as the rules for tumors see it. Keys are blank where the report doesn't tell."""

    row: int
    name: str = ""
    patient_key: str = ""
    version_key: str = ""  # shared with its corrections
    tumor_key: str = ""
    current: bool = True  # neither superseded nor withdrawn
    codes: Codes = field(default_factory=dict)  # automatic ones; without them or ``set_aside``, it is held
    guess: Codes = field(default_factory=dict)  # the model's best, however unsure
    set_aside: bool = False  # as not reportable, and not by a person
    held_reason: str = ""
    decided: Outcome | None = None
    decided_on: frozenset[int] = frozenset()  # the current reports that those who decided had before them
    placed_with: frozenset[int] = frozenset()  # the reports that a person's split or merge made one tumor of

    @property
    def held(self) -> bool:
        return not self.codes and not self.set_aside


@dataclass(frozen=True)
class Standing:
    """Where a tumor stands. While it is open, ``codes`` are those of a person's last decision, if any."""

    status: str
    codes: Codes = field(default_factory=dict)
    reasons: tuple[str, ...] = ()  # why it is open


def decided_of(reports: Sequence[Report]) -> Outcome | None:
    decisions = [report.decided for report in reports if report.decided]
    return Outcome.together(decisions) if decisions else None


def standing_of(reports: Sequence[Report]) -> Standing:
    """Nothing but another decision changes a person's codes: what casts doubt on them only opens the tumor again."""
    decided = decided_of(reports)
    if not decided and not any(report.current for report in reports):
        return Standing(WITHDRAWN)
    reasons = tuple(dict.fromkeys([*_changes(reports), *_doubts(reports, decided)]))
    if reasons and not (decided and decided.status == CONFLICT):
        return Standing(OPEN, decided.codes if decided else {}, reasons)
    if decided:
        statuses = {CODED: REVIEWED, NOT_REPORTABLE: NOT_REPORTABLE}
        return Standing(statuses.get(decided.status, f"{OPEN}: {decided.status}"), decided.codes)
    codes = {task: code for report in reports if report.current for task, code in report.codes.items()}
    return Standing(AUTOMATIC, codes) if codes else Standing(SET_ASIDE)


def candidates(reports: Sequence[Report]) -> dict[str, list[str]]:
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


def offer(reports: Sequence[Report]) -> dict[str, str]:
    """The codes to put before a reviewer. Between rivals the choice is the reviewer's, so that task has none."""
    return {task: codes[0] for task, codes in candidates(reports).items() if len(codes) == 1}


def _changes(reports: Sequence[Report]) -> Iterator[str]:
    """What has happened to the reports that the tumor's codes rest on."""
    relied_on = {row for report in reports for row in report.decided_on}
    if relied_on - {report.row for report in reports}:
        yield "a report that it was decided on is no longer part of it"
    corrections = {report.version_key: report for report in reports if report.current}
    for report in reports:
        if report.current or not (report.row in relied_on or (report.codes and not report.decided)):
            continue
        correction = corrections.get(report.version_key) if report.version_key else None
        if correction is None:
            yield f"report {report.name} was withdrawn"
        # Without a patient, the same id may as well be another's report.
        elif report.decided or correction.codes != report.codes or not report.patient_key:
            yield f"report {report.name} was corrected"


def _doubts(reports: Sequence[Report], decided: Outcome | None) -> Iterator[str]:
    """What the reports that nobody has decided say against the tumor's codes, or against each other."""
    unseen = [report for report in reports if report.current and not report.decided]
    yield from (report.held_reason for report in unseen if report.held)
    known = dict(decided.codes) if decided else {}
    for report in (report for report in unseen if report.codes):
        if decided and decided.status != CODED:
            yield f"report {report.name} came after it was marked '{decided.status}'"
        elif known and not report.tumor_key and relation(known, report.codes) != "same":
            yield f"report {report.name} may be of another primary"
        for task, code in report.codes.items():
            if task not in known:
                if not decided:
                    known[task] = code
            elif refines(task, code, known[task]) or (not decided and refines(task, known[task], code)):
                yield f"one report gives a more specific {task}"
            elif code != known[task] and not refines(task, known[task], code):
                yield f"its reports disagree on {task}"
