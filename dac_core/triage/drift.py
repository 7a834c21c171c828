"""Whether new reports look like the calibration reports. No labels are needed."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.special import kolmogorov

from dac_core.triage.checks import in_scope
from dac_core.triage.holds import Outcome
from dac_core.triage.outcomes import triage
from dac_core.triage.patients import draw_one_a_patient, patient_numbers
from dac_core.triage.policy import Policy
from dac_core.triage.scored import ScoredReports

FEWEST_PATIENTS = 20
FALSE_ALARM_RATE = 0.01  # of all checks together
# On enough reports any two sources differ significantly, so a shift must also be of some size.
SMALLEST_SHIFT = 0.1
_SHUFFLES = 4000

Signal = Literal["score", "unknown words", "length", "class mix"]


@dataclass(frozen=True)
class Check:
    """One comparison. ``shift`` is the share of reports that would have to change for the two sides to match."""

    signal: Signal
    task: str  # of a class mix, else ""
    reference: pd.Series
    new: pd.Series
    shift: float
    p_value: float
    alarm: bool


@dataclass(frozen=True)
class Drift:
    patients: int  # compared: one report each, readable and within the policy's scope
    outside_scope: int  # of the held reports
    calibrating: int  # reports of the reference's own patients, which are not compared with themselves
    checks: tuple[Check, ...]  # none when there are too few patients to tell

    @property
    def alarms(self) -> list[Check]:
        return [check for check in self.checks if check.alarm]


def measure_drift(reference: ScoredReports, new: ScoredReports, policy: Policy) -> Drift:
    """Compare the scores, unknown words, lengths and predicted classes of the reports that the policy speaks for."""
    held = triage(new, policy).outcome == Outcome.HELD
    outside = int((held & new.usable & ~in_scope(new, policy.scope)).sum())
    if new.screen and not new.screen.model_screens_too:
        new = new.take(~new.screened_out)  # These are never coded, and calibration had none like them.
    own = _of_reference(new, reference)
    before = draw_one_a_patient(reference, in_scope(reference, policy.scope))
    after = draw_one_a_patient(new, in_scope(new, policy.scope) & ~own)
    if min(len(before), len(after)) < FEWEST_PATIENTS:
        return Drift(len(after), outside, int(own.sum()), ())
    old_values, new_values = _signals(reference, before, policy), _signals(new, after, policy)
    checks = []
    for (signal, task), old in old_values.items():
        compare: Callable[[pd.Series, pd.Series], tuple[float, float]] = _compare_classes if task else _compare_numbers
        shift, p_value = compare(old, new_values[signal, task])
        alarm = p_value <= FALSE_ALARM_RATE / len(old_values) and shift >= SMALLEST_SHIFT
        checks.append(Check(signal, task, old, new_values[signal, task], shift, p_value, alarm))
    return Drift(len(after), outside, int(own.sum()), tuple(checks))


def _of_reference(new: ScoredReports, reference: ScoredReports) -> NDArray[np.bool_]:
    """The reports that the reference has too, known by their length and margins, and their patients' others."""

    def marks(scored: ScoredReports) -> pd.Series:
        traits: list[pd.Series | pd.DataFrame] = [scored.reports["word_count"], scored.scores.values("margin").round(4)]
        return pd.util.hash_pandas_object(pd.concat(traits, axis=1), index=False)

    patients = patient_numbers(new)
    return np.isin(patients, patients[marks(new).isin(marks(reference)) & new.usable])


def _signals(scored: ScoredReports, rows: pd.Index, policy: Policy) -> dict[tuple[Signal, str], pd.Series]:
    signals: dict[tuple[Signal, str], pd.Series] = {
        ("score", ""): scored.scores.joint(policy.score, policy.tasks),
        ("unknown words", ""): scored.reports["unknown_share"],
        ("length", ""): scored.reports["word_count"],
    }
    for task in policy.tasks:
        signals["class mix", task] = scored.scores.predicted[task]
    places = scored.reports.index.get_indexer(rows)
    return {name: values.iloc[places] for name, values in signals.items()}


def _compare_numbers(old: pd.Series, new: pd.Series) -> tuple[float, float]:
    """The Kolmogorov-Smirnov distance and its large-sample p-value. ``scipy.stats`` would slow every prediction."""
    both = np.concatenate([old, new])
    old_share, new_share = (np.searchsorted(np.sort(side), both, side="right") / len(side) for side in (old, new))
    distance = float(np.abs(old_share - new_share).max())
    return distance, float(kolmogorov(distance * np.sqrt(len(old) * len(new) / len(both))))


def _compare_classes(old: pd.Series, new: pd.Series) -> tuple[float, float]:
    """The total variation distance, and its p-value from shuffling reports between the sides: most classes are rare."""
    codes = pd.factorize(pd.concat([old, new]), sort=True)[0]
    totals = np.bincount(codes)

    def distance(old_counts: NDArray[np.int64]) -> NDArray[np.float64]:
        return np.asarray(np.abs(old_counts / len(old) - (totals - old_counts) / len(new)).sum(axis=-1) / 2)

    observed = float(distance(np.bincount(codes[: len(old)], minlength=len(totals))))
    shuffled = distance(np.random.default_rng(0).multivariate_hypergeometric(totals, len(old), size=_SHUFFLES))
    return observed, float((1 + np.count_nonzero(shuffled >= observed - 1e-12)) / (1 + _SHUFFLES))
