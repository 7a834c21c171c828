"""From labelled reports and a goal to a policy with a guarantee, or to the reason that there is none."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from dac_core.errors import InputError
from dac_core.reports.coding_rules import Rules
from dac_core.selective.ranking import Ranking
from dac_core.selective.rates import Rate
from dac_core.selective.scores import SCORE_TITLES, ScoreName, all_of, sureness
from dac_core.selective.sequence import (
    Ladder,
    Sample,
    accuracy_at_coverage,
    best_accuracy,
    check_shares,
    forecast_threshold,
    loosest_passing,
    more_patients_needed,
    p_values,
)
from dac_core.triage.outcomes import Triage, triage
from dac_core.triage.patients import draw_one_a_patient
from dac_core.triage.policy import Policy, Scope
from dac_core.triage.scored import ScoredReports
from dac_core.triage.shortlists import shortlist_floors

UNIT = "one randomly drawn report of each patient"

# A site that tuning expects this often in calibration is in scope before calibration is read.
_COMMON_SITE = 8
_LEAST_SENSIBLE = 0.8
_LIKELY = 0.5


@dataclass(frozen=True)
class Goal:
    """With this ``confidence``, at least ``accuracy`` of the automatically coded reports have all ``tasks`` right."""

    tasks: tuple[str, ...]
    accuracy: float = 0.95
    confidence: float = 0.95
    score: ScoreName | None = None  # None: the one that best ranks the tuning reports' errors
    registry: str | None = None
    without_sites: tuple[str, ...] = ()  # their reports are held, as are those of these labs
    without_labs: tuple[str, ...] = ()
    coverage: float | None = None  # if given, the share to code, at the best accuracy from ``accuracy`` up

    def __post_init__(self) -> None:
        if not self.tasks:
            raise InputError("Choose at least one data item to certify.")
        check_shares(accuracy=self.accuracy, confidence=self.confidence)
        if self.coverage is not None:
            check_shares(coverage=self.coverage)
        if self.score not in (None, *SCORE_TITLES):
            raise InputError(f"There is no score named {self.score!r}. Choose from: {', '.join(SCORE_TITLES)}.")

    @property
    def promises_little(self) -> bool:
        """So low that it is more likely a slip than a choice."""
        return min(self.accuracy, self.confidence) < _LEAST_SENSIBLE


def usual_accuracy(coverage: float | None) -> float:
    """For a goal that names none. A goal of coverage takes the best on offer, unless that promises little."""
    return Goal.accuracy if coverage is None else _LEAST_SENSIBLE


@dataclass(frozen=True)
class CalibrationResult:
    """What the certified policy does with the drawn calibration reports."""

    patients: int
    coded: int
    wrong: int
    uncounted: int  # right ones among the coded that the test left out: see ``_admit_sites``
    p_value: float
    rows: tuple[int, ...]  # of the drawn reports
    unit: str = UNIT

    @property
    def coverage(self) -> Rate:
        return Rate(self.coded, self.patients)

    @property
    def accuracy(self) -> Rate:
        return Rate(self.coded - self.wrong, self.coded)


@dataclass(frozen=True)
class Certificate:
    goal: Goal
    score: ScoreName
    threshold: float
    scope: Scope
    evidence: CalibrationResult
    rules: Rules = ()  # the coding rules that it was certified under

    def policy(self, name: str) -> Policy:
        return Policy(name, self.goal.tasks, self.score, {}, self.threshold, self.scope, certified=True)

    def in_force(self, name: str, calibration: ScoredReports) -> Policy:
        """The policy as it stands today, given the reports that certified it."""
        triaged = triage(calibration, self.policy(name))
        floors = shortlist_floors(triaged, list(self.evidence.rows), self.goal.accuracy)
        return replace(triaged.policy, void=self.why_void(self._tested(triaged)), shortlist_floors=floors)

    def retest(self, calibration: ScoredReports) -> CalibrationResult:
        """The same test of the same threshold, on what today's reader and rules make of the same reports."""
        return self._tested(triage(calibration, self.policy("")))

    def _tested(self, triaged: Triage) -> CalibrationResult:
        rows, calibration = list(self.evidence.rows), triaged.scored
        coded = triaged.auto_coded.loc[rows]
        count, wrong = int(coded.sum()), int((coded & ~all_of(calibration.correct, self.goal.tasks).loc[rows]).sum())
        p_value = float(p_values(wrong, max(count - self.evidence.uncounted, wrong), self.goal.accuracy))
        return replace(self.evidence, coded=count, wrong=wrong, p_value=p_value)

    def why_void(self, retested: CalibrationResult) -> str:
        """Empty while the guarantee holds."""
        if retested.p_value <= 1 - self.goal.confidence:
            return ""
        return (
            "The diagnosis reader, its terms or the rules have changed since the policy was certified, and its test "
            f"now fails: {retested.wrong:,} of the {retested.coded:,} calibration reports that it would code are "
            f"wrong, which doesn't show {self.goal.accuracy * 100:.10g}% accuracy. It codes nothing until you "
            "certify again, or undo the change."
        )


@dataclass(frozen=True)
class Shortfall:
    """The goal is out of reach on this many calibration ``patients``."""

    goal: Goal
    patients: int
    best_accuracy: float | None  # a target that does certify
    more_patients: int | None  # None: no number of labels is likely to help
    most_coded: float | None = None  # for a goal of coverage: the share that no rule holds


@dataclass(frozen=True)
class Forecast:
    """What certifying a goal would give, as far as the tuning reports tell. Shares are of those reports."""

    goal: Goal
    chance: float  # that it can be certified
    coded: float  # if it can
    most_coded: float  # by any threshold, since rules hold the rest
    policy: Policy  # not certified

    @property
    def is_likely(self) -> bool:
        return self.chance >= _LIKELY


def certify(
    tuning: ScoredReports, calibration: ScoredReports, goal: Goal, *, usable: pd.Index | None = None, seed: int = 0
) -> Certificate | Shortfall:
    """The loosest threshold that ``calibration`` certifies. Every choice is made on ``tuning``.

    Give all of each patient's reports: the rules need them. One a patient is drawn here, from the ``usable`` rows if
    they are given. The guarantee is void if the model or any choice has seen the calibration patients, and covers
    only reports that are drawn like theirs.
    """
    guide, drawn = _drawn(tuning, goal, seed, "tuning"), _drawn(calibration, goal, seed, "calibration", usable)
    if not guide["open"].any():
        return Shortfall(goal, len(drawn), None, None)
    score, ladder = _ladder(guide, goal)
    sites, uncounted = _admit_sites(drawn, _common_sites(guide, len(drawn)) if goal.registry is None else set())
    sample = _sample(drawn, score, drawn["open"] & ~uncounted)
    if goal.coverage is not None:
        found = accuracy_at_coverage(_sample(drawn, score, drawn["open"]), sample, goal.coverage, goal.confidence)
        if found is None or found[1] < goal.accuracy:
            return Shortfall(goal, len(drawn), found and found[1], None, float(drawn["open"].mean()))
        threshold, goal = found[0], replace(goal, accuracy=found[1], coverage=None)
    else:
        tally = sample.tally(ladder.thresholds)
        place = loosest_passing(ladder, tally, goal.accuracy, goal.confidence)
        if place is None:
            best = best_accuracy(ladder, tally, goal.accuracy, goal.confidence)
            more = more_patients_needed(ladder, tally, goal.accuracy, goal.confidence, like_tuning=not goal.registry)
            return Shortfall(goal, len(drawn), best, more)
        threshold = float(ladder.thresholds[place])
    coded, tested = drawn["open"] & (drawn[score] >= threshold), sample.tally(np.array([threshold]))
    evidence = CalibrationResult(
        patients=len(drawn),
        coded=int(coded.sum()),
        wrong=int(tested.wrong[0]),
        uncounted=int((coded & uncounted).sum()),
        p_value=float(tested.p_values(goal.accuracy)[0]),
        rows=tuple(sorted(drawn.index.tolist())),
    )
    scope = Scope(sites, goal.registry, goal.without_labs)
    return Certificate(goal, score, sureness(score, threshold), scope, evidence, calibration.rules)


def forecast(tuning: ScoredReports, goal: Goal, patients: int, *, seed: int = 0) -> Forecast:
    """For that many calibration ``patients``, none of whom is read. So looking spends no try."""
    guide, unlimited = _drawn(tuning, goal, seed, "tuning"), _without_threshold(tuning, goal)
    if not guide["open"].any():
        return Forecast(goal, 0, 0, 0, replace(unlimited, joint_threshold=np.inf))
    score, ladder = _ladder(guide, goal)
    chance, threshold = forecast_threshold(ladder, goal.accuracy, goal.confidence, patients)
    policy = replace(unlimited, score=score, joint_threshold=sureness(score, threshold))
    coded, most = (float(triage(tuning, one).auto_coded.mean()) for one in (policy, unlimited))
    return Forecast(goal, chance, coded, most, policy)


def given_labels(scored: ScoredReports, tasks: tuple[str, ...]) -> pd.Series:
    """The reports with all of these labels, none of them made by the model or on a sample that it selected."""
    given = pd.DataFrame({task: scored.column(f"{task}_source").isin(("", "given")) for task in tasks})
    return all_of(scored.labelled, tasks) & all_of(given, tasks)


def _drawn(scored: ScoredReports, goal: Goal, seed: int, half: str, usable: pd.Index | None = None) -> pd.DataFrame:
    """A row a patient, in random order: each score's sureness, the site, and whether it is wrong and open to coding."""
    tasks, labelled = goal.tasks, given_labels(scored, goal.tasks)
    rows = draw_one_a_patient(scored, labelled if usable is None else labelled & labelled.index.isin(usable), seed=seed)
    if rows.empty:
        raise InputError(f"No {half} report has a given label for {' and for '.join(tasks)}, so nothing can be tested.")
    is_open = triage(scored, _without_threshold(scored, goal)).auto_coded
    table = pd.DataFrame({score: sureness(score, scored.scores.joint(score, tasks)) for score in SCORE_TITLES})
    return table.assign(site=scored.predicted_sites, wrong=~all_of(scored.correct, tasks), open=is_open).loc[rows]


def _without_threshold(scored: ScoredReports, goal: Goal) -> Policy:
    sites = tuple(sorted(set(scored.predicted_sites.unique()) - set(goal.without_sites)))
    return Policy("forecast", goal.tasks, "confidence", joint_threshold=0, scope=Scope(sites, None, goal.without_labs))


def _ladder(guide: pd.DataFrame, goal: Goal) -> tuple[ScoreName, Ladder]:
    score = goal.score or min(SCORE_TITLES, key=lambda name: _area(guide, name))
    return score, Ladder.of(_sample(guide, score, guide["open"]))


def _sample(drawn: pd.DataFrame, score: ScoreName, counted: pd.Series) -> Sample:
    return Sample.of(drawn[score][counted].to_numpy(dtype=np.float64), drawn["wrong"][counted].to_numpy(), len(drawn))


def _area(guide: pd.DataFrame, score: ScoreName) -> float:
    sample = _sample(guide, score, guide["open"])
    return Ranking.of(sample.sure, sample.wrong).area


def _common_sites(guide: pd.DataFrame, patients: int) -> set[str]:
    counts = guide["site"][guide["open"]].value_counts()
    return set(counts.index[counts * min(patients / len(guide), 1) >= _COMMON_SITE])


def _admit_sites(drawn: pd.DataFrame, common: set[str]) -> tuple[tuple[str, ...], pd.Series]:
    """The scope's sites, and the reports that the test must leave out.

    A rare site is in scope only because calibration happens to hold it, so the sample shows more of it than new
    reports will. The report that admits it therefore counts when wrong, and never when right.
    """
    sites = drawn["site"][drawn["open"]]
    admitting = drawn.index.isin(sites.index[~sites.duplicated() & ~sites.isin(common)])
    return tuple(sorted(common | set(sites))), ~drawn["wrong"] & admitting
