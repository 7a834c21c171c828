"""One report a patient: a patient's reports are alike, and a binomial test needs independent ones."""

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from dac_core.reports.identity import key_numbers, patient_keys
from dac_core.triage.scored import ScoredReports


def patient_numbers(scored: ScoredReports) -> NDArray[np.intp]:
    """A number from 0 for each patient. A report without a patient id stands for a patient of its own."""
    return key_numbers(patient_keys(scored.reports))


def draw_one_a_patient(scored: ScoredReports, among: pd.Series | None = None, *, seed: int = 0) -> pd.Index:
    """The row of one random report of each patient, out of those flagged in ``among``, in random order.

    A report's lot is a hash of its row id, so asking again, or with more reports, is no new draw.
    """
    rows = scored.reports.index
    lots = pd.util.hash_array(pd.util.hash_array(rows.to_numpy(dtype=np.int64)) + np.uint64(seed % 2**64))
    order = np.argsort(lots)
    if among is not None:
        order = order[among.to_numpy()[order]]
    drawn = rows[order[~pd.Index(patient_numbers(scored)[order]).duplicated()]]
    # The least of several lots tends to be small, which would put patients with many reports first.
    return drawn[np.argsort(pd.util.hash_array(lots[rows.get_indexer(drawn)]))]
