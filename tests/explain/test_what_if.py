import shutil
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from dac_core.errors import InputError
from dac_core.explain.doubt_words import MOST_WORDS, MaskableText
from dac_core.explain.explanation import Target
from dac_core.models.tokens import UNKNOWN, Vocabulary
from dac_core.reasons.abstentions import groups_at
from dac_core.reports.limits import REPORT_CHARACTERS
from dac_core.store.manifest import TRAINING_BATCH
from dac_core.store.study import StudyFolder
from dac_core.triage.outcomes import triage
from dac_core.triage.policy import Policy, Scope
from dac_core.views.highlights import highlighted_text
from dac_core.views.outcomes import comparison_table, doubt_words_sentence, similar_sentence, similar_table
from dac_core.workflows import what_if
from dac_core.workflows.explain import explain_again
from dac_core.workflows.predict import score_new
from dac_core.workflows.what_if import (
    DecidedReport,
    codes_side_by_side,
    decide_edited,
    explain_masked,
    find_doubt_words,
)


@pytest.fixture(scope="module")
def study(trained_study):
    return StudyFolder(trained_study)


def stored_case(study, triaged, row):
    return DecidedReport(study, triaged, row, study.texts(TRAINING_BATCH, [row]).iloc[0])


def pasted_case(study, text, policy=None):
    scored = score_new(study, [pd.DataFrame({"report_id": ["pasted"], "text": [text]}, dtype=str)])
    return DecidedReport(study, triage(scored, policy or Policy.own(study.tasks)), 0, text)


def cases(study, policy, task, outcome, count=1):
    triaged = triage(study.explorable(), policy)
    rows = triaged.unsure.index[groups_at(triaged, task, "all") == outcome][:count]
    assert len(rows) == count
    return [stored_case(study, triaged, row) for row in rows]


@pytest.fixture(scope="module")
def abstained(study):
    return cases(study, Policy.own(study.tasks), "site", "abstained")[0]


@given(st.lists(st.sampled_from(["Lung", "lung", "2.5", "cm", "1", ".", " ", "\n", "-", "İ", "masked"])), st.data())
def test_masked_words_become_unknown_and_all_keep_their_positions(study, abstained, pieces, data):
    case, vocabulary = replace(abstained, text="".join(pieces)), study.classifier.vocabulary
    words = vocabulary.split(case.text)
    chosen = data.draw(st.sets(st.sampled_from(words))) if words else set()
    expected = np.where([word in chosen for word in words], UNKNOWN, vocabulary.ids(words))
    assert vocabulary.tokenize(case.maskable.masked(chosen)).ids.tolist() == expected.tolist()


def test_the_stand_in_is_unknown_even_to_a_model_that_knows_the_word_masked():
    vocabulary = Vocabulary(("masked", "masked1", "lung"))
    assert vocabulary.tokenize(MaskableText(vocabulary, "Lung, masked").masked(["lung"])).ids.tolist() == [UNKNOWN, 1]


def test_the_masked_explanation_lies_on_the_original_text(abstained):
    words = abstained.maskable.words[:3]
    found = explain_masked(abstained, words, Target("site", "abstain"), samples=1000)
    assert len(found.words) > 20
    assert [abstained.text[start:end] for start, end in found.words[["start", "end"]].to_numpy()] == list(
        found.words["word"]
    )
    spans = abstained.maskable.spans_of(words).tolist()
    assert highlighted_text(abstained.text, found, masked=spans).count("<del") == len(spans) >= 3


def test_the_same_text_gets_the_stored_decision(study, abstained):
    after, row = decide_edited(abstained, abstained.text), abstained.row
    assert after.held_reason[row] == abstained.triaged.held_reason[row] != ""
    assert "<b>" not in comparison_table(abstained.triaged, after, row, study.names)


def test_an_emptied_text_is_held_and_an_enormous_one_refused(study, abstained):
    after = decide_edited(abstained, " ")
    assert after.held_reason[abstained.row] == "the report has no text"
    assert comparison_table(abstained.triaged, after, abstained.row, study.names).count("<b>–</b>") > 1
    table = codes_side_by_side({"Before": abstained.triaged, "After": after}, abstained.row).set_index("text")
    assert table["held_reason"].str.startswith("abstained").to_dict() == {"Before": True, "After": False}
    with pytest.raises(InputError, match="limit"):
        decide_edited(abstained, "a" * (REPORT_CHARACTERS + 1))


def test_an_edit_is_judged_beside_the_other_reports_of_its_tumor(study):
    scored = study.explorable()
    rows = scored.predicted_sites[triage(scored, Policy.own(["site"])).auto_coded].drop_duplicates().index[:2]
    texts = study.texts(TRAINING_BATCH, list(rows)).tolist()
    pair = pd.DataFrame({"report_id": ["a", "b"], "patient_id": "p", "tumor_id": "1", "text": texts}, dtype=str)
    policy = Policy("saved", ("site",), scope=Scope(study.model.classes["site"]))
    case = DecidedReport(study, triage(score_new(study, [pair]), policy), 1, texts[1])
    assert "disagree on site" in decide_edited(case, texts[1] + " Signed.").held_reason[1]
    assert decide_edited(case, texts[0]).auto_coded[1]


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
    def answers(text):
        return pasted_case(study, text, policy).triaged.answering.loc[0, list(policy.tasks)].all()

    found = [(case, find_doubt_words(case, "site")) for case in cases(study, policy, "site", "abstained", 3)]
    found = [(case, search.words) for case, search in found if search.outcome == "found"]
    assert found
    for case, words in found:
        assert 1 <= len(words) <= MOST_WORDS
        assert answers(case.maskable.masked(words))
        for spared in words:
            fewer = case.maskable.masked(set(words) - {spared})
            assert not answers(fewer)


def test_the_search_says_when_it_finds_nothing(study):
    (case,) = cases(study, Policy("moved", ("site",), thresholds={"site": -1000}), "site", "abstained")
    search = find_doubt_words(case, "site")
    assert (search.outcome, search.words) == ("not found", ())
    assert doubt_words_sentence(search).startswith("None found")


def test_an_answered_or_rule_held_task_is_not_searched(study):
    (answered,) = cases(study, Policy.own(["site"]), "site", "correct")
    assert find_doubt_words(answered, "site").outcome == "already answered"
    (held,) = cases(study, Policy("saved", ("site",), scope=Scope(())), "site", "held by a rule")
    assert "outside the policy's scope" in doubt_words_sentence(find_doubt_words(held, "site"))


def test_a_what_if_writes_nothing(study, abstained):
    def files():
        return {path: path.stat().st_mtime_ns for path in study.path.rglob("*")}

    before, margins = files(), study.explorable().scores.margin.copy()
    decide_edited(abstained, abstained.maskable.masked(find_doubt_words(abstained, "site").words))
    assert files() == before
    assert study.explorable().scores.margin.equals(margins)


@pytest.mark.parametrize("fitted_on", [300, 100_000])
def test_a_training_report_is_its_own_nearest_and_only_training_reports_are_found(study_copy, monkeypatch, fitted_on):
    monkeypatch.setattr(what_if, "_FITTED_ON", fitted_on)
    monkeypatch.setattr(what_if, "_REPORTS_AT_ONCE", 500)
    study = StudyFolder(study_copy)
    index, reports = what_if.training_index(study), study.reports()
    assert index.rows.tolist() == reports.index[reports["role"] == "train"].tolist()
    for row, text in study.texts(TRAINING_BATCH, index.rows[[0, 700, -1]].tolist()).items():
        found = what_if.similar_reports(study, index, text)
        assert found.index[0] == row
        assert found["similarity"].iloc[0] == pytest.approx(1, abs=1e-4)
        assert found["site"].equals(reports["site"].loc[found.index])


def test_the_index_is_kept_and_rebuilt_when_damaged(study_copy, abstained):
    study, stages = StudyFolder(study_copy), []

    def nearest(*progress):
        return what_if.similar_reports(study, what_if.training_index(study, *progress), abstained.text)

    first = nearest()
    assert first.equals(nearest(lambda *step: stages.append(step)))
    assert stages == []
    next((study_copy / "cache").glob("similarity-*")).write_bytes(b"half a file")
    assert first.equals(nearest())
    assert similar_table(first, study.names)["Site"].str.fullmatch(r"C\d\d \w.*").all()
    predicted = abstained.triaged.scored.scores.predicted
    agreeing = (first["site"] == predicted.at[abstained.row, "site"]).sum()
    assert f": {agreeing} with" in similar_sentence(first, predicted, abstained.row, "site", study.names)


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
