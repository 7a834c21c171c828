import shutil
from functools import cache

import pandas as pd
import pytest

import dac_core
from dac_core.models.tokens import Vocabulary
from dac_core.reasons.abstentions import driving_words
from dac_core.reasons.keyword_groups import tally
from dac_core.reasons.keywords import Search, parse_keywords, parse_search
from dac_core.reports.read import Upload
from dac_core.store.study import StudyFolder
from dac_core.store.word_index import containing
from dac_core.triage.outcomes import triage
from dac_core.triage.policy import Policy
from dac_core.views.keywords import evidence_chart, evidence_summary
from dac_core.workflows.batches import add_batch
from dac_core.workflows.explain import explain_reports
from dac_core.workflows.keywords import keyword_groups


@pytest.fixture(scope="module")
def study(explained_study):
    return StudyFolder(explained_study)


@pytest.fixture(scope="module")
def top_words(study):
    return cache(study.explanations().top_words)


@pytest.fixture(scope="module")
def own(study):
    return triage(study.explorable(), Policy.own(study.tasks))


def test_the_keyword_table_counts_what_the_explanations_hold(study, top_words, own):
    groups = keyword_groups(own, top_words, own.unsure.index, task="site", site="C50", cap=12)
    table = groups.table(["metast", "breast"], containing(study, "training", ["metast", "breast"]))
    rows, positive = groups.abstained.rows, 0
    for row in rows:
        words = study.explanations().get(row, "site", "abstain").words
        positive += (words["weight"][words["word"].str.lower().str.startswith("metast")].head(1) > 0).sum()
    assert own.unsure["site"][rows].all()
    assert table["abstained_reports"][0] == 12
    assert table["abstained_containing"][0] == study.texts("training", rows.tolist()).str.contains("(?i)metast").sum()
    assert table["abstained_positive"][0] == positive > 0


def test_each_bar_has_as_many_reports_as_it_counts(study, top_words, own):
    groups = keyword_groups(own, top_words, own.unsure.index, task="site")
    row = groups.table(["lymph"], containing(study, "training", ["lymph"])).iloc[0]
    for name in ("correct", "abstained"):
        sides = [len(getattr(groups, name).leaning(Search("lymph", False), positive=side)) for side in (True, False)]
        assert sides == [row[f"{name}_positive"], row[f"{name}_highlighted"] - row[f"{name}_positive"]]
    for word, *counts in groups.abstained.tally.nlargest(3, "against")[["word", "for", "against"]].to_numpy():
        assert [len(groups.abstained.leaning(Search(word, True), positive=side)) for side in (True, False)] == counts


def test_the_least_confident_reports_can_stand_in_for_abstentions(top_words, own):
    never = triage(own.scored, Policy("sliders", ("site",), thresholds={"site": 1e9}))
    groups = keyword_groups(never, top_words, own.unsure.index, task="site", site="C50", least_confident=True)
    confidence = own.scored.scores.confidence["site"]
    assert groups.testable
    assert confidence[groups.abstained.rows].max() <= confidence[groups.correct.rows].min()
    assert groups.abstained.all_words["weight"].equals(-top_words("site", "confidence")["weight"])


def test_python_gets_the_table_of_the_page_and_needs_no_stored_explanations(
    study, top_words, own, tmp_path, monkeypatch
):
    monkeypatch.setattr("dac_core.workflows.keywords.BULK_SAMPLES", 2000)
    asked = {"task": "site", "site": "c61", "keywords": ["Metast", "lymph"]}
    groups = keyword_groups(own, top_words, own.unsure.index, task="site", site="C61")
    table = dac_core.open_study(study.path).keyword_table(**asked)
    assert table.equals(groups.table(["metast", "lymph"], containing(study, "training", ["metast", "lymph"])))
    bare = shutil.copytree(study.path, tmp_path / "bare", ignore=shutil.ignore_patterns("explanations"))
    assert dac_core.open_study(bare).keyword_table(**asked).equals(table)
    assert not (bare / "explanations").exists()
    with pytest.raises(dac_core.DacError, match="C61"):
        dac_core.open_study(bare).keyword_table(site="prostate")


def test_the_comparison_with_occurrence_shows_the_tables_p_values(study, top_words, own):
    groups = keyword_groups(own, top_words, own.unsure.index, task="site")
    table = groups.table(["lymph", "zzz"], containing(study, "training", ["lymph", "zzz"]))
    plotted = evidence_chart(table).layer[1].data["zeros"]
    assert (-plotted).tolist() == [*table["occurrence_log10_p"], *table["pickup_log10_p"]]
    assert evidence_summary(table).startswith("For 1 of 2 keywords")


def test_a_word_is_tallied_once_a_report_and_not_from_the_tail():
    rows = [(0, "node", 0.5), (0, "node", -0.2), (0, "the", 0.01), (1, "node", -0.02), (1, "the", 0.001)]
    words = pd.DataFrame(rows, columns=["row", "word", "weight"]).astype({"word": "category"})
    assert tally(words)[["word", "for", "against"]].to_numpy().tolist() == [["node", 1, 1]]


def test_under_a_confidence_policy_doubt_is_the_loss_of_confidence(top_words, own):
    triaged = triage(own.scored, Policy("sliders", ("site",), "confidence", {"site": 0.9}))
    words = driving_words(top_words, triaged, "site", "abstained")
    assert words["weight"].equals(-top_words("site", "confidence")["weight"])


@pytest.mark.parametrize(
    ("typed", "found"),
    [("nod", ["Nodes", "node"]), ('"node"', ["node"]), ("“lymph node” x", ["lymph-node"]), ('"node lymph', [])],
)
def test_a_search_is_marked_where_it_stands(typed, found):
    text = "Nodes: one lymph-node"
    spans = [span for search in parse_search(typed) for span in search.spans(text, Vocabulary(()))]
    assert [text[start:end] for start, end in spans] == found


def test_a_keyword_is_counted_however_the_report_spells_it(study_copy):
    accented = "Léft bréast, éxcision: invasivé ductal carcinoma of the bréast, with clear margins."
    upload = Upload("a.csv", f'text\n"{accented}"\n'.encode())
    batch = add_batch(StudyFolder(study_copy), dac_core.read_reports(upload), title="Accents").name
    study = StudyFolder(study_copy)
    texts, best = study.texts(batch, study.reports(batch).index.tolist()), study.scored(batch).scores.predicted
    study.explanations(batch).add(explain_reports(study.classifier, texts, best, 500))
    [keyword] = parse_keywords("BRÉAST", study.classifier.vocabulary)
    assert containing(study, batch, [keyword])[keyword].all()
    assert (study.explanations(batch).top_words("site", "class")["word"] == keyword).sum() == 2


def test_where_the_model_hardly_abstains_the_least_confident_stand_in_with_a_warning(explained_study):
    study = dac_core.open_study(explained_study)
    asked = {"task": "behavior", "site": "C61", "keywords": "gleason"}
    with pytest.warns(UserWarning, match="least confident stand in"):
        table = study.keyword_table(**asked)
    assert table["abstained_reports"].item() >= 10
    assert table.equals(study.keyword_table(**asked, least_confident=True))
