"""From labelled reports and a goal to a policy with a guarantee, or to the reason that there is none."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from dac_core.errors import InputError
from dac_core.selective.ranking import Ranking
from dac_core.selective.rates import Rate
from dac_core.selective.scores import SCORE_TITLES, ScoreName, all_of, sureness
from dac_core.selective.sequence import (
    Ladder,
    Sample,
    best_accuracy,
    check_shares,
    loosest_passing,
    more_patients_needed,
    p_values,
)
from dac_core.triage.outcomes import triage
from dac_core.triage.patients import draw_one_a_patient
from dac_core.triage.policy import Policy, Scope
from dac_core.triage.scored import ScoredReports

UNIT = "one randomly drawn report of each patient"

# A site that tuning expects this often in calibration is in scope before calibration is read.
_COMMON_SITE = 8
_LEAST_SENSIBLE = 0.8


@dataclass(frozen=True)
class Goal:
    """With this ``confidence``, at least ``accuracy`` of the automatically coded reports have all ``tasks`` right."""

    tasks: tuple[str, ...]
    accuracy: float = 0.95
    confidence: float = 0.95
    score: ScoreName | None = None  # None: the one that best ranks the tuning reports' errors
    registry: str | None = None

    def __post_init__(self) -> None:
        if not self.tasks:
            raise InputError("Choose at least one data item to certify.")
        check_shares(accuracy=self.accuracy, confidence=self.confidence)
        if self.score not in (None, *SCORE_TITLES):
            raise InputError(f"There is no score named {self.score!r}. Choose from: {', '.join(SCORE_TITLES)}.")

    @property
    def promises_little(self) -> bool:
        """So low that it is more likely a slip than a choice."""
        return min(self.accuracy, self.confidence) < _LEAST_SENSIBLE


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

    def policy(self, name: str) -> Policy:
        return Policy(name, self.goal.tasks, self.score, {}, self.threshold, self.scope, certified=True)

    def retest(self, calibration: ScoredReports) -> CalibrationResult:
        """The same test of the same threshold, on what today's reader and rules make of the same reports."""
        rows = list(self.evidence.rows)
        coded = triage(calibration, self.policy("")).auto_coded.loc[rows]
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
    more_patients: int | None  # None: the model errs too often for more labels to help


def certify(tuning: ScoredReports, calibration: ScoredReports, goal: Goal, *, seed: int = 0) -> Certificate | Shortfall:
    """The loosest threshold that ``calibration`` certifies. Every choice is made on ``tuning``.

    Give all of each patient's reports: the rules need them, and one a patient is drawn here. The guarantee is void if
    the model or any choice has seen the calibration patients, and covers only reports that are drawn like theirs.
    """
    guide = _drawn(tuning, goal.tasks, seed, "tuning")
    drawn = _drawn(calibration, goal.tasks, seed, "calibration")
    if not guide["open"].any():
        return Shortfall(goal, len(drawn), None, None)
    score = goal.score or min(SCORE_TITLES, key=lambda name: _area(guide, name))
    ladder = Ladder.of(_sample(guide, score, guide["open"]))
    sites, uncounted = _admit_sites(drawn, _common_sites(guide, len(drawn)) if goal.registry is None else set())
    tally = _sample(drawn, score, drawn["open"] & ~uncounted).tally(ladder.thresholds)
    place = loosest_passing(ladder, tally, goal.accuracy, goal.confidence)
    if place is None:
        best = best_accuracy(ladder, tally, goal.accuracy, goal.confidence)
        more = more_patients_needed(ladder, tally, goal.accuracy, goal.confidence, like_tuning=goal.registry is None)
        return Shortfall(goal, len(drawn), best, more)
    threshold = float(ladder.thresholds[place])
    coded = drawn["open"] & (drawn[score] >= threshold)
    evidence = CalibrationResult(
        patients=len(drawn),
        coded=int(coded.sum()),
        wrong=int(tally.wrong[place]),
        uncounted=int((coded & uncounted).sum()),
        p_value=float(tally.p_values(goal.accuracy)[place]),
        rows=tuple(sorted(drawn.index.tolist())),
    )
    return Certificate(goal, score, sureness(score, threshold), Scope(sites, goal.registry), evidence)


def given_labels(scored: ScoredReports, tasks: tuple[str, ...]) -> pd.Series:
    """The reports with all of these labels, none of them made by the model or on a sample that it selected."""
    given = pd.DataFrame({task: scored.column(f"{task}_source").isin(("", "given")) for task in tasks})
    return all_of(scored.labelled, tasks) & all_of(given, tasks)


def _drawn(scored: ScoredReports, tasks: tuple[str, ...], seed: int, half: str) -> pd.DataFrame:
    """A row a patient, in random order: each score's sureness, the site, and whether it is wrong and open to coding."""
    rows = draw_one_a_patient(scored, given_labels(scored, tasks), seed=seed)
    if rows.empty:
        raise InputError(f"No {half} report has a given label for {' and for '.join(tasks)}, so nothing can be tested.")
    any_site = Scope(tuple(scored.predicted_sites.unique()))
    no_threshold = Policy("", tasks, "confidence", joint_threshold=0, scope=any_site)
    table = pd.DataFrame({score: sureness(score, scored.scores.joint(score, tasks)) for score in SCORE_TITLES})
    return table.assign(
        site=scored.predicted_sites, wrong=~all_of(scored.correct, tasks), open=triage(scored, no_threshold).auto_coded
    ).loc[rows]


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
