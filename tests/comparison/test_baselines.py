import numpy as np
import pandas as pd
import pytest
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.preprocessing import normalize
from sklearn.svm import LinearSVC

from dac_core.errors import InputError
from dac_core.models.linear import baselines, svm, terms
from dac_core.models.linear.baselines import train_baseline
from dac_core.models.protocol import score_texts
from dac_core.models.tokens import split_words

TASKS = ["site", "laterality"]


def terms_of(fitted):
    words = ("", *fitted.vocabulary.words)
    return [" ".join(words[part] for part in divmod(number, len(words))).strip() for number in fitted.numbers]


@pytest.mark.parametrize("name", ["svm", "linear"])
def test_it_learns_many_classes_and_two_and_passes_over_missing_labels(name, reports, make_reports):
    reports.loc[::3, "laterality"] = ""
    new = make_reports(seed=2).set_axis(range(500, 620))
    scores = score_texts(train_baseline(reports, make_reports(seed=1), name=name, tasks=TASKS), new["text"])
    pd.testing.assert_frame_equal(scores.predicted, new[TASKS])
    assert ((scores.confidence > 0.5) & (scores.confidence < 1) & (scores.margin < 0)).all(axis=None)


def test_the_svm_keeps_the_terms_that_most_reports_contain_not_the_most_repeated(monkeypatch):
    monkeypatch.setattr(baselines, "PAPER_TERMS", 3)
    texts = ["the grade of two", "the grade two", "grade two " + "spam " * 50, "the other"]
    train = pd.DataFrame({"text": texts, "grade": ["2", "2", "2", "1"]})
    fitted = train_baseline(train, train[:0], name="svm", tasks=["grade"]).terms
    assert set(terms_of(fitted)) == {"grade", "two", "grade two"}


def test_the_linear_model_keeps_every_term_of_two_reports_and_none_from_tuning():
    train = pd.DataFrame({"text": ["no tumor seen", "no tumor here", "benign"], "grade": ["1", "2", "1"]})
    tuning = pd.DataFrame({"text": ["benign cyst", "benign cyst"], "grade": ["1", "9"]})
    fitted = train_baseline(train, tuning, name="linear", tasks=["grade"]).terms
    assert set(terms_of(fitted)) == {"no", "tumor", "no tumor"}


def test_confidence_falls_to_the_accuracy_on_the_tuning_reports(reports, make_reports):
    tuning = make_reports(400, seed=1)
    tuning.loc[::4, "laterality"] = tuning["laterality"].map({"1": "2", "2": "1"})
    baseline = train_baseline(reports, tuning, name="linear", tasks=["laterality"])
    scores = score_texts(baseline, make_reports(seed=2)["text"])
    assert scores.confidence["laterality"].mean() == pytest.approx(0.75, abs=0.03)


def test_a_lone_class_no_tuning_reports_and_blank_texts_give_answers(reports):
    reports["behavior"] = "3"
    baseline = train_baseline(reports, reports[:0], name="linear", tasks=["site", "behavior"])
    scores = score_texts(baseline, pd.Series(["", "lung"]))
    assert scores.predicted["behavior"].tolist() == ["3", "3"]
    assert scores.predicted.at[1, "site"] == "C34"
    assert np.isfinite(scores.confidence).all(axis=None)
    assert len(score_texts(baseline, pd.Series([], dtype=str))) == 0


@pytest.mark.parametrize(("change", "message"), [({"site": ""}, "label for site"), ({"text": "?!"}, "no words")])
def test_reports_without_labels_or_words_are_refused(reports, change, message):
    with pytest.raises(InputError, match=message):
        train_baseline(reports.assign(**change), reports, name="svm", tasks=["site"])


def test_terms_counted_in_parts_are_those_of_scikit_learn(reports, monkeypatch):
    monkeypatch.setattr(terms, "REPORTS_AT_ONCE", 7)
    fitted = terms.Terms.fit(reports["text"], most=10_000, fewest_reports=2, sublinear=False)
    counter = CountVectorizer(tokenizer=split_words, token_pattern=None, ngram_range=(1, 2), min_df=2)
    columns = pd.Index(counter.fit(reports["text"]).get_feature_names_out()).get_indexer(terms_of(fitted))
    assert sorted(columns) == list(range(len(counter.vocabulary_)))
    new = [*reports["text"], "the unheard-of left lung, left lung", ""]
    assert (fitted.count(new).toarray() == counter.transform(new).toarray()[:, columns]).all()


@pytest.mark.parametrize("penalty", ["l2", "l1"])
def test_the_svms_are_those_of_scikit_learn_on_the_scaled_rows(reports, monkeypatch, penalty):
    monkeypatch.setattr(svm, "_TOLERANCE", 1e-4)
    counts = terms.Terms.fit(reports["text"], most=60, fewest_reports=2, sublinear=True).count([*reports["text"], ""])
    random, rows = np.random.default_rng(0), np.arange(10, 121)
    labels, scales = np.resize(np.arange(20), len(rows)), random.uniform(0.5, 2, 60).astype(np.float32)
    scaled = normalize(counts.toarray() * scales)
    expected = LinearSVC(C=4, penalty=penalty, dual=False, tol=1e-6, max_iter=10_000).fit(scaled[rows], labels)
    if penalty == "l2":
        fitted = svm.fit_dense(counts, rows, labels, scales, cost=4, seed=0)
    else:
        fitted = svm.fit_sparse(counts, rows, labels, scales, ranking=random.permutation(60), cost=4, seed=0)
    assert np.abs(fitted.scores(counts) - expected.decision_function(scaled)).mean() < {"l2": 1e-3, "l1": 0.05}[penalty]


def test_a_sparse_fit_that_has_to_leave_terms_out_keeps_the_telling_ones(reports, make_reports, monkeypatch):
    monkeypatch.setattr(svm, "_MOST_SPARSE_COUNTS", 400)
    baseline = train_baseline(reports, reports[:0], name="linear", tasks=["site"])
    new = make_reports(seed=2)
    codes = baseline.heads["site"].svms[-1].scores(baseline.terms.count(new["text"])).argmax(axis=1)
    assert np.array(baseline.classes["site"])[codes].tolist() == new["site"].tolist()
