from dataclasses import replace
from functools import cache

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import expit

from dac_core.models.tokens import UNKNOWN, Vocabulary
from dac_core.reasons.confirmation import FALSE_DISCOVERY_RATE, masked, masking_effects
from dac_core.reasons.discovery import doubt_log_odds, halves
from dac_core.store.study import StudyFolder
from dac_core.triage.outcomes import triage
from dac_core.triage.policy import Policy
from dac_core.views.keywords import discovery_summary, surest_terms
from dac_core.workflows.keywords import discover_words
from data_samples.generator import causes

INNOCENT = [*causes.HARMLESS_WORDS, *(word for words in causes.COMPANION_WORDS.values() for word in words)]


@pytest.fixture(scope="module")
def study(explained_study):
    return StudyFolder(explained_study)


@pytest.fixture(scope="module")
def top_words(study):
    return cache(study.explanations("training").top_words)


@pytest.fixture(scope="module")
def own(study):
    return triage(study.explorable(), Policy.own(study.tasks))


@pytest.fixture(scope="module", params=["margin", "confidence"])
def triaged(request, own):
    if request.param == "margin":
        return own
    threshold = own.scored.scores.confidence["site"].quantile(own.unsure["site"].mean())
    return triage(own.scored, Policy("sliders", ("site",), "confidence", {"site": threshold}))


def test_discovery_finds_the_three_planted_causes_untold(study, own, top_words):
    found = discover_words(study, "training", own, top_words, task="site")
    top = " ".join(found.confirmed("for")[:10]).split()
    for markers in causes.MARKER_WORDS.values():
        assert set(markers) & set(top)
    assert set(INNOCENT).isdisjoint(" ".join(found.terms["term"][found.terms["confirmed"]]).split())
    assert set(found.confirmed("against")) & set(causes.ORGAN_WORDS)
    assert surest_terms(found, "for")[0] in discovery_summary(found)


def test_harmless_and_companion_words_fail_the_test_that_markers_pass(study, triaged, top_words):
    markers = ["metastatic", "lymph node"]
    found = discover_words(study, "training", triaged, top_words, task="site", terms=[*INNOCENT, *markers])
    innocent = found.terms[found.terms["term"].isin(INNOCENT)]
    assert innocent["tested"].all()
    assert innocent["confirmed"].mean() <= FALSE_DISCOVERY_RATE
    assert set(markers) <= set(found.confirmed("for"))


def test_an_effect_is_what_the_network_says_of_the_edited_reports(study, own, top_words):
    members = (own.item_outcomes("site") == "abstained") & (own.scored.true_sites == "C34")
    texts = study.texts("training", halves(own.scored, members, np.ones(len(members), dtype=bool))[1].tolist())
    edited = texts.str.replace(r"(?i)\bmetastatic\b", "qqqq", regex=True)
    edited = edited[edited != texts]
    logits = study.classifier.logits(study.classifier.vocabulary.encode(edited.tolist()).ids)["site"]
    after = logits[:, -1] - logits[:, :-1].max(axis=1)
    terms = discover_words(study, "training", own, top_words, task="site", site="C34", terms=["metastatic"]).terms
    row = terms.set_index("direction").loc["for"]
    assert row["effect"] == pytest.approx((own.scored.scores.margin["site"][edited.index] - after).mean(), abs=1e-4)
    assert (row["patients"], row["changed"]) == (len(edited), (after <= 0).sum())


def test_words_that_mislead_are_found_in_retained_errors(study, own, top_words):
    # With every breast report relabelled as lung, it is "breast" that leads the model astray.
    relabelled = replace(own.scored, reports=own.scored.reports.replace({"site": {"C50": "C34"}}))
    found = discover_words(study, "training", triage(relabelled, own.policy), top_words, task="site", subject="wrong")
    assert "breast" in found.confirmed("misleads")
    assert set(INNOCENT).isdisjoint(found.confirmed("misleads"))


def test_a_view_with_nothing_to_explain_gives_empty_results(study, own, top_words):
    never_abstaining = triage(own.scored, Policy("sliders", ("site",), thresholds={"site": 1e9}))
    assert discover_words(study, "training", never_abstaining, top_words, task="site", site="C99").terms.empty


def test_a_patient_counts_once_and_keeps_to_one_half_whatever_the_view(own):
    patients, everyone = own.scored.reports["patient_id"], np.ones(len(own.scored), dtype=bool)
    proposing, confirming = halves(own.scored, pd.Series(everyone, index=patients.index), everyone)
    assert not patients.is_unique
    assert sorted(patients[proposing.append(confirming)]) == sorted(patients.unique())
    assert set(patients[halves(own.scored, own.unsure["site"], everyone)[0]]) <= set(patients[proposing])


@pytest.mark.parametrize("score", ["confidence", "combined"])
def test_doubt_is_the_policys_own_score_as_log_odds(study, own, score):
    rows = own.unsure.index[:50]
    logits = study.classifier.logits(study.classifier.vocabulary.encode(study.texts("training", rows.tolist())).ids)
    doubt = doubt_log_odds(logits["site"].astype(float), score)
    assert expit(-doubt) == pytest.approx(own.scored.scores.values(score)["site"][rows].to_numpy(), abs=1e-5)


@given(st.lists(st.integers(0, 3), max_size=12), st.lists(st.integers(1, 3), min_size=1, max_size=3))
def test_masking_hides_every_occurrence_and_nothing_else(report, term):
    starts = [start for start in range(len(report)) if report[start : start + len(term)] == term]
    hidden = {start + offset for start in starts for offset in range(len(term))}
    expected = [UNKNOWN if place in hidden else token for place, token in enumerate(report)]
    assert masked(np.array(report, dtype=np.int32), np.array(term)).tolist() == expected


def test_a_phrase_counts_only_where_its_words_stand_together():
    def known_words(rows, reports):
        return np.array([np.count_nonzero(report) for report in reports], float), np.zeros(len(rows), dtype=bool)

    texts = pd.Series(["lymph node, lymph node", "node lymph", "lymph zz node", "", "lymph"])
    table = masking_effects(["lymph node", "lymph", "zz"], texts, Vocabulary(("lymph", "node")), known_words)
    assert table["containing"].tolist() == [1, 4, 0]
    assert table["effect"].tolist()[:2] == [4, 1.25]
