from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from dac_core.models.scoring import SUGGESTIONS, score_column
from dac_core.triage.outcomes import triage
from dac_core.triage.policy import Policy
from dac_core.triage.shortlists import shortlist_floors, shortlists

POLICY = Policy("saved", ("histology",), "confidence", joint_threshold=0.8, certified=True)


@pytest.fixture
def reports(make_scored):
    """A model that is overconfident, and far worse on the reports that it holds than on the others."""

    def draw(random, count):
        shares = -np.sort(-random.dirichlet([0.12] * 8, count), axis=1)
        flatter = np.where(shares[:, :1] < 0.8, shares**0.7, shares**2)
        truth = (random.random((count, 1)) > (flatter / flatter.sum(axis=1, keepdims=True)).cumsum(axis=1)).sum(axis=1)
        ranked = {}
        for rank in range(SUGGESTIONS):
            ranked[score_column("histology", f"class{rank + 1}")] = str(rank)
            ranked[score_column("histology", f"confidence{rank + 1}")] = shares[:, rank]
        scored = make_scored(
            {"histology": ["0"] * count}, confidence={"histology": shares[:, 0]}, histology=truth.astype(str)
        )
        return replace(scored, ranked=pd.DataFrame(ranked))

    return draw


def test_a_list_holds_the_right_code_of_held_reports_as_often_as_promised(reports):
    random = np.random.default_rng(0)
    covered = []
    for _ in range(40):
        floors = shortlist_floors(triage(reports(random, 400), POLICY), list(range(400)), 0.9)
        new = reports(random, 400)
        triaged = triage(new, replace(POLICY, shortlist_floors=floors))
        lists, held = shortlists(triaged, "histology"), ~triaged.auto_coded.to_numpy()
        assert [bool(codes) for codes in lists] == held.tolist()
        covered.append(
            np.mean([true in codes for true, codes in zip(new.labels["histology"], lists, strict=True) if codes])
        )
    error = np.std(covered) / np.sqrt(len(covered))
    assert 0.9 - 2 * error <= np.mean(covered) <= 0.905 + 2 * error < 0.92


def test_there_is_no_list_without_a_guarantee(reports):
    random = np.random.default_rng(1)
    scored = reports(random, 300)
    assert shortlist_floors(triage(scored, POLICY), list(range(15)), 0.95) == {}
    unknown = replace(scored, reports=scored.reports.assign(histology="9999"))
    assert shortlist_floors(triage(unknown, POLICY), list(range(300)), 0.95) == {}
    for unproven in ({"certified": False}, {"void": "It fails."}):
        policy = replace(POLICY, shortlist_floors={"histology": 0.1}, **unproven)
        assert not any(shortlists(triage(scored, policy), "histology"))
