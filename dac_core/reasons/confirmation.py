"""Does masking a term move a score more than masking control words does?

A fixed network reacts a little, and always the same way, to nearly any word. A test against zero, or against the mean
of the controls, would therefore confirm any word once there are enough reports. The null hypothesis here is that a
term's mean effect lies within the *range* of its controls' mean effects.
"""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy.special import stdtr, stdtrit

FALSE_DISCOVERY_RATE = 0.05
FEWEST_PATIENTS = 3
CONTROLS = 30
CONTROL_QUANTILE = 0.95

_FEWEST_CONTROLS = 10
_CONTROLS_A_DOUBLING = 15


def match_controls(wanted: pd.Series, available: pd.Series) -> dict[int, pd.Index]:
    """For each wanted term, the available terms nearest in frequency. Both give frequencies, by a term's number.

    The available terms are first thinned at random, so that terms of like frequency share their controls.
    """
    shuffled = np.log2(available[available >= FEWEST_PATIENTS].sample(frac=1, random_state=0))
    thinned = shuffled.groupby(np.floor(shuffled)).head(_CONTROLS_A_DOUBLING)
    offered = thinned if len(thinned) >= CONTROLS else shuffled
    return {
        term: (offered - np.log2(frequency)).abs().nsmallest(CONTROLS).index
        for term, frequency in zip(wanted.index, wanted, strict=True)
    }


def control_range(mean_effects: ArrayLike) -> float:
    """How far, either way, nearly all of the controls move the score. NaN if they are too few to tell."""
    sizes = np.abs(mean_effects)
    return float(np.quantile(sizes, CONTROL_QUANTILE)) if len(sizes) >= _FEWEST_CONTROLS else np.nan


def effect_table(effects: Sequence[ArrayLike], ranges: Sequence[float]) -> pd.DataFrame:
    """A row a term, from its effect in each patient and its ``control_range``: a one-sided t-test and a 95% interval.

    The p-value is NaN where there are too few patients or controls.
    """
    samples = [np.asarray(sample, dtype=float) for sample in effects]
    patients = np.array([len(sample) for sample in samples], dtype=int)
    mean = np.array([sample.mean() if len(sample) else np.nan for sample in samples])
    spread = np.array([sample.std(ddof=1) if len(sample) >= FEWEST_PATIENTS else np.nan for sample in samples])
    error = spread / np.sqrt(patients)
    reach = stdtrit(patients - 1, 0.975) * error
    with np.errstate(divide="ignore", invalid="ignore"):
        excess = mean - np.asarray(ranges, dtype=float)
        # Equal effects, as in copies of one report, say nothing of the spread among patients.
        p = np.where((error == 0) & ~np.isnan(excess), 1.0, stdtr(patients - 1, -excess / error))
    columns = {"patients": patients, "effect": mean, "low": mean - reach, "high": mean + reach}
    return pd.DataFrame({**columns, "control_range": np.asarray(ranges, dtype=float), "p": p})


def with_verdicts(table: pd.DataFrame) -> pd.DataFrame:
    """Add Benjamini-Hochberg q-values over all tested rows, and rank the confirmed first, by effect."""
    from scipy.stats import false_discovery_control  # slow to import, and pages open without it

    tested = table["p"].notna().to_numpy()
    q = np.full(len(table), np.nan)
    if tested.any():
        q[tested] = false_discovery_control(table["p"].to_numpy()[tested])
    judged = table.assign(q=q, tested=tested, confirmed=q <= FALSE_DISCOVERY_RATE)
    return judged.sort_values(["confirmed", "tested", "effect"], ascending=False, ignore_index=True)
