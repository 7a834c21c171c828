import shutil
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from dac_core.errors import InputError
from dac_core.explain import similarity
from dac_core.explain.doubt_words import MOST_WORDS, find_freeing_words
from dac_core.explain.explanation import Target
from dac_core.explain.what_if import Case
from dac_core.models.tokens import UNKNOWN, split_words
from dac_core.reports.limits import REPORT_CHARACTERS
from dac_core.selective.policy import Policy, Scope, decide
from dac_core.store.manifest import TRAINING_BATCH
from dac_core.store.study import StudyFolder
from dac_core.views.decisions import comparison_table
from dac_core.views.highlights import highlighted_text
from dac_core.views.what_if import comparison_frame, freeing_sentence, neighbour_sentence, neighbour_table
from dac_core.workflows.explain import explain_again
from dac_core.workflows.predict import score_new


@pytest.fixture(scope="module")
def study(trained_study):
    return StudyFolder(trained_study)


def stored_case(study, decisions, row):
    return Case(study, decisions, row, study.texts(TRAINING_BATCH, [row]).iloc[0])


def pasted_case(study, text, policy=None):
    scored = score_new(study, [pd.DataFrame({"report_id": ["pasted"], "text": [text]}, dtype=str)])
    return Case(study, decide(scored, policy or Policy.own(study.tasks)), 0, text)


def cases(study, policy, task, outcome, count=1):
    decisions = decide(study.explorable(), policy)
    rows = decisions.unsure.index[decisions.outcomes(task) == outcome][:count]
    assert len(rows) == count
    return [stored_case(study, decisions, row) for row in rows]


@pytest.fixture(scope="module")
def abstained(study):
    return cases(study, Policy.own(study.tasks), "site", "abstained")[0]


@given(st.lists(st.sampled_from(["Lung", "lung", "2.5", "cm", "1", ".", " ", "\n", "-", "İ", "masked"])), st.data())
def test_masked_words_become_unknown_and_all_keep_their_positions(study, abstained, pieces, data):
    case, vocabulary = replace(abstained, text="".join(pieces)), study.classifier.vocabulary
    words = split_words(case.text)
    chosen = data.draw(st.sets(st.sampled_from(words))) if words else set()
    expected = np.where([word in chosen for word in words], UNKNOWN, vocabulary.ids(words))
    assert vocabulary.tokenize(case.masked_text(chosen)).ids.tolist() == expected.tolist()


def test_the_stand_in_is_unknown_even_to_a_model_that_knows_the_word_masked(trained_study, abstained):
    study = StudyFolder(trained_study)
    vocabulary = replace(study.classifier.vocabulary, words=("masked", "masked1", "lung"))
    study._classifier = replace(study.classifier, vocabulary=vocabulary)
    case = replace(abstained, study=study, text="Lung, masked")
    assert vocabulary.tokenize(case.masked_text(["lung"])).ids.tolist() == [UNKNOWN, 1]


def test_the_masked_explanation_lies_on_the_original_text(abstained):
    words = abstained.maskable_words[:3]
    found = abstained.explain_masked(words, Target("site", "abstain"), samples=1000)
    assert len(found.words) > 20
    assert [abstained.text[start:end] for start, end in found.words[["start", "end"]].to_numpy()] == list(
        found.words["word"]
    )
    spans = abstained.spans_of(words).tolist()
    assert highlighted_text(abstained.text, found, masked=spans).count("<del") == len(spans) >= 3


def test_the_same_text_gets_the_stored_decision(study, abstained):
    after, row = abstained.decide(abstained.text), abstained.row
    assert after.held_reason[row] == abstained.decisions.held_reason[row] != ""
    assert "<b>" not in comparison_table(abstained.decisions, after, row, study.names)


def test_an_emptied_text_is_held_and_an_enormous_one_refused(study, abstained):
    after = abstained.decide(" ")
    assert after.held_reason[abstained.row] == "the report has no text"
    assert comparison_table(abstained.decisions, after, abstained.row, study.names).count("<b>–</b>") > 1
    table = comparison_frame({"Before": abstained.decisions, "After": after}, abstained.row).set_index("text")
    assert table["held_reason"].str.startswith("abstained").to_dict() == {"Before": True, "After": False}
    with pytest.raises(InputError, match="limit"):
        abstained.decide("a" * (REPORT_CHARACTERS + 1))


def test_an_edit_is_judged_beside_the_other_reports_of_its_tumor(study):
    scored = study.explorable()
    rows = scored.predicted_sites[decide(scored, Policy.own(["site"])).auto_coded].drop_duplicates().index[:2]
    texts = study.texts(TRAINING_BATCH, list(rows)).tolist()
    pair = pd.DataFrame({"report_id": ["a", "b"], "patient_id": "p", "tumor_id": "1", "text": texts}, dtype=str)
    policy = Policy("saved", ("site",), scope=Scope(study.model.classes["site"]))
    case = Case(study, decide(score_new(study, [pair]), policy), 1, texts[1])
    assert "disagree on site" in case.decide(texts[1] + " Signed.").held_reason[1]
    assert case.decide(texts[0]).auto_coded[1]


@pytest.mark.parametrize(
    "policy",
    [
        Policy.own(["site"]),
        Policy("moved", ("site",), "confidence", {"site": 0.8}),
        Policy("joint", ("site", "histology"), "combined", joint_threshold=0.3),
    ],
    ids=lambda policy: policy.name,
)
def test_found_words_make_the_network_answer_and_none_can_be_spared(study, policy):
    found = [(case, find_freeing_words(case, "site")) for case in cases(study, policy, "site", "abstained", 3)]
    found = [(case, freeing.words) for case, freeing in found if freeing.outcome == "found"]
    assert found
    for case, words in found:
        assert 1 <= len(words) <= MOST_WORDS
        assert pasted_case(study, case.masked_text(words), policy).decisions.auto_coded[0]
        for spared in words:
            fewer = case.masked_text(set(words) - {spared})
            assert not pasted_case(study, fewer, policy).decisions.auto_coded[0]


def test_the_search_says_when_it_finds_nothing(study):
    (case,) = cases(study, Policy("moved", ("site",), thresholds={"site": -1000}), "site", "abstained")
    freeing = find_freeing_words(case, "site")
    assert (freeing.outcome, freeing.words) == ("not found", ())
    assert freeing_sentence(case, freeing).startswith("None found")


def test_an_answered_or_rule_held_task_is_not_searched(study):
    (answered,) = cases(study, Policy.own(["site"]), "site", "correct")
    assert find_freeing_words(answered, "site").outcome == "already answered"
    (held,) = cases(study, Policy("saved", ("site",), scope=Scope(())), "site", "held by a rule")
    assert "outside the policy's scope" in freeing_sentence(held, find_freeing_words(held, "site"))


def test_a_what_if_writes_nothing(study, abstained):
    def files():
        return {path: path.stat().st_mtime_ns for path in study.path.rglob("*")}

    before, margins = files(), study.explorable().scores.margin.copy()
    abstained.decide(abstained.masked_text(find_freeing_words(abstained, "site").words))
    assert files() == before
    assert study.explorable().scores.margin.equals(margins)


@pytest.mark.parametrize("fitted_on", [300, 100_000])
def test_a_training_report_is_its_own_nearest_and_only_training_reports_are_found(study_copy, monkeypatch, fitted_on):
    monkeypatch.setattr(similarity, "_FITTED_ON", fitted_on)
    monkeypatch.setattr(similarity, "_REPORTS_AT_ONCE", 500)
    study = StudyFolder(study_copy)
    index, reports = similarity.training_index(study), study.reports()
    assert index.rows.tolist() == reports.index[reports["role"] == "train"].tolist()
    for row, text in study.texts(TRAINING_BATCH, index.rows[[0, 700, -1]].tolist()).items():
        found = index.nearest(study, text)
        assert found.reports.index[0] == row
        assert found.similarities[0] == pytest.approx(1, abs=1e-4)
        assert found.reports["site"].equals(reports["site"].loc[found.reports.index])


def test_the_index_is_kept_and_rebuilt_when_damaged(study_copy, abstained):
    study, stages = StudyFolder(study_copy), []
    first = similarity.training_index(study).nearest(study, abstained.text)
    again = similarity.training_index(study, lambda *step: stages.append(step)).nearest(study, abstained.text)
    assert stages == []
    similarity.cache_file(study).write_bytes(b"half a file")
    rebuilt = similarity.training_index(study).nearest(study, abstained.text)
    assert first.reports.equals(again.reports)
    assert first.reports.equals(rebuilt.reports)
    assert neighbour_table(first, study.names)["Site"].str.fullmatch(r"C\d\d \w.*").all()
    agreeing = (first.reports["site"] == abstained.decisions.scored.scores.predicted.at[abstained.row, "site"]).sum()
    assert f": {agreeing} with" in neighbour_sentence(first, abstained.decisions, abstained.row, "site", study.names)


def test_the_rerun_with_most_samples_counts(explained_study, tmp_path):
    study = StudyFolder(shutil.copytree(explained_study, tmp_path / "study"))
    store = study.explanations()
    explained = store.samples_by_row().sort_index()
    row = explained.index[0]
    for samples in (9000, 3000):
        explain_again(study, TRAINING_BATCH, row, Target("site", "abstain"), samples=samples)
    counted = store.get(row, "site", "abstain")
    assert (counted.samples, store.get(row, "site", "class").samples) == (9000, 2000)
    words = store.top_words("site", "abstain")
    assert words["weight"][words["row"] == row].tolist() == counted.words["weight"].tolist()
    assert store.samples_by_row().sort_index().equals(explained)
