import numpy as np
import pandas as pd
import pytest

from dac_core.errors import InputError
from dac_core.models import linear
from dac_core.models.linear import train_baseline
from dac_core.models.protocol import score_texts

TASKS = ["site", "laterality"]


@pytest.mark.parametrize("name", ["svm", "linear"])
def test_it_learns_many_classes_and_two_and_passes_over_missing_labels(name, reports, make_reports):
    reports.loc[::3, "laterality"] = ""
    new = make_reports(seed=2).set_axis(range(500, 620))
    scores = score_texts(train_baseline(name, reports, make_reports(seed=1), TASKS), new["text"])
    pd.testing.assert_frame_equal(scores.predicted, new[TASKS])
    assert ((scores.confidence > 0.5) & (scores.confidence < 1) & (scores.margin < 0)).all(axis=None)


def test_the_svm_keeps_the_terms_that_most_reports_contain_not_the_most_repeated(monkeypatch):
    monkeypatch.setitem(linear.MOST_TERMS, "svm", 3)
    texts = ["the grade of two", "the grade two", "grade two " + "spam " * 50, "the other"]
    train = pd.DataFrame({"text": texts, "grade": ["2", "2", "2", "1"]})
    fitted = train_baseline("svm", train, train[:0], ["grade"]).counter
    assert set(fitted.vocabulary_) == {"grade", "two", "grade two"}


def test_the_linear_model_keeps_every_term_of_two_reports_and_none_from_tuning():
    train = pd.DataFrame({"text": ["no tumor seen", "no tumor here", "benign"], "grade": ["1", "2", "1"]})
    tuning = pd.DataFrame({"text": ["benign cyst", "benign cyst"], "grade": ["1", "9"]})
    fitted = train_baseline("linear", train, tuning, ["grade"]).counter
    assert set(fitted.vocabulary_) == {"no", "tumor", "no tumor"}


def test_confidence_falls_to_the_accuracy_on_the_tuning_reports(reports, make_reports):
    tuning = make_reports(400, seed=1)
    tuning.loc[::4, "laterality"] = tuning["laterality"].map({"1": "2", "2": "1"})
    baseline = train_baseline("linear", reports, tuning, ["laterality"])
    scores = score_texts(baseline, make_reports(seed=2)["text"])
    assert scores.confidence["laterality"].mean() == pytest.approx(0.75, abs=0.03)


def test_a_lone_class_no_tuning_reports_and_blank_texts_give_answers(reports):
    reports["behavior"] = "3"
    baseline = train_baseline("linear", reports, reports[:0], ["site", "behavior"])
    scores = score_texts(baseline, pd.Series(["", "lung"]))
    assert scores.predicted["behavior"].tolist() == ["3", "3"]
    assert scores.predicted.at[1, "site"] == "C34"
    assert np.isfinite(scores.confidence).all(axis=None)


def test_reports_without_words_are_refused(reports):
    with pytest.raises(InputError, match="no words"):
        train_baseline("svm", reports.assign(text="?!"), reports, ["site"])


def test_an_archive_past_the_limits_keeps_the_telling_terms(reports, make_reports, monkeypatch):
    monkeypatch.setattr(linear, "MOST_COUNTS", 400)
    monkeypatch.setattr(linear, "_REPORTS_AT_ONCE", 50)
    baseline, new = train_baseline("linear", reports, reports[:0], ["site"]), make_reports(seed=2)
    kept = baseline.heads["site"][0][0].scales > 0
    assert 0 < baseline.counter.transform(reports["text"])[:, kept].nnz <= 400
    assert score_texts(baseline, new["text"]).predicted["site"].tolist() == new["site"].tolist()
