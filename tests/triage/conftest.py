import numpy as np
import pandas as pd
import pytest

from dac_core.selective.scores import Scores
from dac_core.triage.scored import ScoredReports


def _scored(predicted, *, confidence=None, margin=None, untrained=None, **columns):
    """Scored reports from lists. What isn't given is sure, readable and unlabelled."""
    codes = pd.DataFrame(predicted, dtype=str)

    def per_task(given, default):
        return pd.DataFrame({task: (given or {}).get(task, default) for task in codes}, index=codes.index)

    reports = pd.DataFrame({"unusable": False, "word_count": 100, "unknown_share": 0.0} | columns, index=codes.index)
    scores = Scores(codes, per_task(confidence, 0.99), per_task(margin, -3.0))
    return ScoredReports(reports, scores, per_task(untrained, False))


@pytest.fixture(scope="session")
def make_scored():
    return _scored


@pytest.fixture
def simulate():
    """Reports whose confidence is uniform, and which are wrong with the chance ``risk(confidence)``.

    ``copies(wrong)`` gives each patient that many like reports.
    """

    def reports(random, patients, risk, copies=None):
        confidence = random.random(patients)
        wrong = random.random(patients) < risk(confidence)
        ids = np.repeat(np.arange(patients), copies(wrong) if copies else 1)
        return _scored(
            {"site": ["C50"] * len(ids)},
            confidence={"site": confidence[ids]},
            site=np.where(wrong[ids], "C34", "C50"),
            patient_id=ids.astype(str),
        )

    return reports
