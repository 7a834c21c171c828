import numpy as np
import pandas as pd
import pytest

from dac_core.errors import InputError
from dac_core.models.linear import baselines
from dac_core.models.linear.baselines import train_baseline

TASKS = ["site", "laterality"]


def terms_of(baseline):
    return set(baseline.vectorizer[0].get_feature_names_out())


@pytest.mark.parametrize("name", ["svm", "linear"])
def test_it_learns_many_classes_and_two_and_passes_over_missing_labels(name, reports, make_reports):
    reports.loc[::3, "laterality"] = ""
    new = make_reports(seed=2).set_axis(range(500, 620))
    scores = train_baseline(reports, make_reports(seed=1), name=name, tasks=TASKS).score(new["text"])
    pd.testing.assert_frame_equal(scores.predicted, new[TASKS])
    assert ((scores.confidence > 0.5) & (scores.confidence < 1)).all(axis=None)


def test_the_svm_keeps_the_terms_that_most_reports_contain_not_the_most_repeated(monkeypatch):
    monkeypatch.setattr(baselines, "PAPER_TERMS", 3)
    texts = ["the grade of two", "the grade two", "grade two " + "spam " * 50, "the other"]
    train = pd.DataFrame({"text": texts, "grade": ["2", "2", "2", "1"]})
    assert terms_of(train_baseline(train, train[:0], name="svm", tasks=["grade"])) == {"grade", "two", "grade two"}


def test_the_linear_model_keeps_every_term_of_two_reports_and_none_from_tuning():
    train = pd.DataFrame({"text": ["no tumor seen", "no tumor here", "benign"], "grade": ["1", "2", "1"]})
    tuning = pd.DataFrame({"text": ["benign cyst", "benign cyst"], "grade": ["1", "9"]})
    assert terms_of(train_baseline(train, tuning, name="linear", tasks=["grade"])) == {"no", "tumor", "no tumor"}


def test_confidence_falls_to_the_accuracy_on_the_tuning_reports(reports, make_reports):
    tuning = make_reports(400, seed=1)
    tuning.loc[::4, "laterality"] = tuning["laterality"].map({"1": "2", "2": "1"})
    scores = train_baseline(reports, tuning, name="linear", tasks=["laterality"]).score(make_reports(seed=2)["text"])
    assert scores.confidence["laterality"].mean() == pytest.approx(0.75, abs=0.03)


def test_a_lone_class_no_tuning_reports_and_blank_texts_give_answers(reports):
    reports["behavior"] = "3"
    baseline = train_baseline(reports, reports[:0], name="linear", tasks=["site", "behavior"])
    scores = baseline.score(pd.Series(["", "lung"]))
    assert scores.predicted["behavior"].tolist() == ["3", "3"]
    assert scores.predicted.at[1, "site"] == "C34"
    assert np.isfinite(scores.confidence).all(axis=None)
    assert len(baseline.score(pd.Series([], dtype=str))) == 0


@pytest.mark.parametrize(("change", "message"), [({"site": ""}, "label for site"), ({"text": "?!"}, "no words")])
def test_reports_without_labels_or_words_are_refused(reports, change, message):
    with pytest.raises(InputError, match=message):
        train_baseline(reports.assign(**change), reports, name="svm", tasks=["site"])
