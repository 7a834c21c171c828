"""For a held report, the few codes among which the right one lies: split conformal prediction among held reports."""

import numpy as np
import pandas as pd

from dac_core.models.scoring import ranked_codes
from dac_core.triage.holds import Outcome
from dac_core.triage.outcomes import Triage


def shortlist_floors(calibration: Triage, rows: list[int], accuracy: float) -> dict[str, float]:
    """For each task, the confidence that the right code reaches in that share of the held reports among ``rows``.

    A task has none if they are too few to show it, or the right code is too often far down the model's list.
    """
    scored, floors = calibration.scored, {}
    for task in scored.tasks:
        counted = (_listed(calibration, task) & scored.labelled[task]).loc[rows]
        codes, confidences = ranked_codes(scored.ranked.reindex(counted.index[counted]), task)
        truth = scored.labels[task].loc[counted.index[counted]].to_numpy(dtype=object)
        of_truth = np.sort((confidences * (codes == truth[:, None])).sum(axis=1))
        rank = int(round((len(of_truth) + 1) * (1 - accuracy), 6))
        if rank and of_truth[rank - 1] > 0:
            floors[task] = float(of_truth[rank - 1])
    return floors


def shortlists(triaged: Triage, task: str) -> list[list[str]]:
    """For each report, the best code first. Empty unless a certified policy holds it."""
    rows = triaged.unsure.index
    floor = triaged.policy.shortlist_floors.get(task) if triaged.certified_tasks else None
    if floor is None:
        return [[] for _ in rows]
    codes, confidences = ranked_codes(triaged.scored.ranked.loc[rows], task)
    kept = confidences >= np.minimum(floor, confidences[:, :1])
    kept &= _listed(triaged, task).to_numpy()[:, None]
    return [list(best[flags]) for best, flags in zip(codes, kept, strict=True)]


def _listed(triaged: Triage, task: str) -> pd.Series:
    return (triaged.outcome == Outcome.HELD) & triaged.scored.answerable[task] & (triaged.scored.reportable != "no")
