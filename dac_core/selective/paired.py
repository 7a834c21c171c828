"""What one model gets right that another gets wrong, on the same reports."""

from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.special import bdtr

SIGNIFICANT = 0.05


class Changes(NamedTuple):
    reports: int
    fixed: int  # right now, and wrong with the other model
    broken: int
    p: float

    @property
    def sign(self) -> int:
        """1 for more fixed than chance explains, -1 for more broken, and else 0."""
        return int(np.sign(self.fixed - self.broken)) if self.p < SIGNIFICANT else 0


def changes(outcomes: pd.DataFrame) -> Changes:
    """McNemar's exact test, two-sided. A patient's reports are alike, so each patient counts once, by their balance.

    Each report has its ``patient_id``, and the flags ``correct`` for the one model and ``before`` for the other.
    """
    gains = outcomes["correct"].to_numpy(dtype=int) - outcomes["before"].to_numpy(dtype=int)
    balances = np.bincount(pd.factorize(outcomes["patient_id"])[0], gains)
    better, worse = int((balances > 0).sum()), int((balances < 0).sum())
    p = min(2 * float(bdtr(min(better, worse), better + worse, 0.5)), 1.0)
    fixed, broken = int((gains > 0).sum()), int((gains < 0).sum())
    # A few patients with many reports can turn the reports' balance against the patients'.
    return Changes(len(gains), fixed, broken, p if (better - worse) * (fixed - broken) > 0 else 1.0)


def changes_by(outcomes: pd.DataFrame, column: str) -> pd.DataFrame:
    """``Changes`` in each group, worst first. ``p_holm`` allows for the number of groups in which anything changed."""
    rows = {group: changes(some) for group, some in outcomes.groupby(column)}
    table = pd.DataFrame(list(rows.values()), index=list(rows), columns=Changes._fields).sort_values("p", kind="stable")
    tested = table["p"][table["fixed"] + table["broken"] > 0]
    holm = (tested * np.arange(len(tested), 0, -1)).cummax().clip(upper=1)
    table = table.assign(net=table["fixed"] - table["broken"], p_holm=holm.reindex(table.index, fill_value=1.0))
    return table.sort_values(["net", "broken"], ascending=[True, False], kind="stable")
