from functools import cache

import pandas as pd
import pytest

from dac_core.reasons.abstentions import compare, doubt_words
from dac_core.reasons.highlights import tally
from dac_core.selective.policy import Policy, decide
from dac_core.store.study import StudyFolder
from dac_core.store.word_index import containing
from dac_core.views.keywords import evidence_chart, evidence_summary


@pytest.fixture(scope="module")
def study(explained_study):
    return StudyFolder(explained_study)


@pytest.fixture(scope="module")
def store(study):
    return study.explanations()


@pytest.fixture(scope="module")
def own(study, store):
    return decide(study.explorable(), Policy.own(study.tasks))


def test_the_keyword_table_counts_what_the_explanations_hold(study, store, own):
    comparison = compare(own, cache(store.top_words), own.unsure.index, task="site", site="C50", cap=12)
    table = comparison.keyword_table(["metast", "breast"], containing(study, "training", ["metast", "breast"]))
    rows, positive = comparison.abstained.rows, 0
    for row in rows:
        words = store.get(row, "site", "abstain").words
        positive += (words["weight"][words["word"].str.lower().str.startswith("metast")].head(1) > 0).sum()
    assert own.unsure["site"][rows].all()
    assert table["abstained_reports"][0] == 12
    assert table["abstained_containing"][0] == study.texts("training", rows.tolist()).str.contains("(?i)metast").sum()
    assert table["abstained_positive"][0] == positive > 0


def test_the_comparison_with_occurrence_shows_the_tables_p_values(study, store, own):
    comparison = compare(own, store.top_words, own.unsure.index, task="site")
    table = comparison.keyword_table(["lymph", "zzz"], containing(study, "training", ["lymph", "zzz"]))
    plotted = evidence_chart(table).layer[1].data["zeros"]
    assert (-plotted).tolist() == [*table["occurrence_log10_p"], *table["pickup_log10_p"]]
    assert evidence_summary(table).startswith("For 1 of 2 keywords")


def test_a_word_is_tallied_once_a_report_and_not_from_the_tail():
    rows = [(0, "node", 0.5), (0, "node", -0.2), (0, "the", 0.01), (1, "node", -0.02), (1, "the", 0.001)]
    words = pd.DataFrame(rows, columns=["row", "word", "weight"]).astype({"word": "category"})
    assert tally(words)[["word", "for", "against"]].to_numpy().tolist() == [["node", 1, 1]]


def test_under_a_confidence_policy_doubt_is_the_loss_of_confidence(store, own):
    decisions = decide(own.scored, Policy("sliders", ("site",), "confidence", {"site": 0.9}))
    assert doubt_words(store.top_words, decisions, "site")["weight"].equals(
        -store.top_words("site", "confidence")["weight"]
    )
