"""The Python interface, as docs/interface.md promises it."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest

import dac_core
from dac_core.locations import EXAMPLE_REPORTS

BREAST = (EXAMPLE_REPORTS / "breast.txt").read_text(encoding="utf-8")
METASTASIS = (EXAMPLE_REPORTS / "metastasis.txt").read_text(encoding="utf-8")
RECIPE = "Preheat the oven, slice the onions, fry them in butter until golden, then stir in flour, milk and nutmeg."


@pytest.fixture(scope="module")
def study(trained_study):
    return dac_core.open_study(str(trained_study))


def test_the_public_names_are_these():
    assert dac_core.__all__ == [
        "DacError",
        "KeywordCounts",
        "abstention_loss",
        "certify_scores",
        "explain_model",
        "keyword_tests",
        "open_study",
        "read_diagnosis",
        "read_reports",
        "train",
    ]
    assert all(callable(getattr(dac_core, name)) for name in dac_core.__all__)


def test_a_clear_report_is_coded_and_a_metastasis_is_held(study):
    table = study.predict([BREAST, METASTASIS])
    per_task = [
        f"{task}{suffix}"
        for task in study.tasks
        for suffix in ("", "_confidence", "_abstained", "_suggested", "_shortlist")
    ]
    assert list(table.columns) == [
        "report_id",
        *per_task,
        "auto_coded",
        "held_reason",
        "policy",
        "reportable",
        "status",
        "model",
    ]
    assert table.loc[0, ["site", "histology", "held_reason", "policy"]].tolist() == ["C50", "8500", "", "model"]
    assert table["auto_coded"].tolist() == [True, False]
    assert table.loc[1, "held_reason"].startswith("abstained on site")


def test_the_table_follows_from_the_probabilities(study, demo_read):
    texts = demo_read.reports["text"].head(300)
    table, probabilities = study.predict(texts), study.predict_proba(texts, task="histology")
    real = probabilities.drop(columns="abstain")
    np.testing.assert_allclose(probabilities.sum(axis=1), 1)
    assert table["histology_suggested"].tolist() == real.idxmax(axis=1).tolist()
    assert table["histology"].equals(table["histology_suggested"].mask(table["histology_abstained"], ""))
    np.testing.assert_allclose(table["histology_confidence"], real.max(axis=1) / real.sum(axis=1), rtol=1e-6)
    unsure = probabilities.idxmax(axis=1) == "abstain"
    no_rule = table["held_reason"].str.fullmatch(r"(abstained on [a-z, ]+)?")
    assert table["histology_abstained"][no_rule].equals(unsure[no_rule])
    assert table["histology_abstained"][unsure].all()
    assert 0 < unsure[no_rule].sum() < no_rule.sum() > 200


def test_a_prediction_does_not_depend_on_its_batch(study, demo_read):
    among_many = study.predict([*demo_read.reports["text"].head(500), BREAST]).tail(1).reset_index(drop=True)
    alone = study.predict(BREAST)
    pd.testing.assert_frame_equal(among_many.drop(columns="report_id"), alone.drop(columns="report_id"), atol=1e-5)


@pytest.mark.parametrize(
    ("text", "reason"),
    [("", "no text"), (None, "no text"), (" \n--", "no text"), ("carcinoma", "too little"), (RECIPE, "does not read")],
)
def test_what_is_not_a_report_is_held_with_the_reason(study, text, reason):
    row = study.predict([text]).iloc[0]
    assert reason in row["held_reason"]
    assert not row["auto_coded"]
    assert all(row[f"{task}_abstained"] for task in study.tasks)


def test_no_texts_give_an_empty_table(study):
    assert list(study.predict([]).columns) == list(study.predict(BREAST).columns)
    assert study.predict([]).empty
    assert study.predict_proba([]).empty


def test_a_table_of_reports_keeps_its_keys(study, demo_read):
    reports = demo_read.reports.iloc[[9, 3, 3]]
    keys = ["report_id", "patient_id", "tumor_id", "accession"]
    assert study.predict(reports)[keys].to_numpy().tolist() == reports[keys].to_numpy().tolist()


def test_the_largest_output_is_explained_by_default(study):
    breast, metastasis = (study.explain(text, samples=5000) for text in (BREAST, METASTASIS))
    assert (breast.output, metastasis.output) == ("C50", "abstain")
    assert breast.probability == pytest.approx(study.predict_proba(BREAST).at[0, "C50"], abs=1e-5)
    assert list(breast.words.columns) == ["start", "end", "word", "weight", "std_error", "stable"]
    assert all(BREAST[start:end] == word for start, end, word in breast.words[["start", "end", "word"]].to_numpy())
    assert "breast" in breast.words.query("weight > 0")["word"].head(5).str.lower().tolist()


@pytest.mark.parametrize("words", [0, 1, 2, 3, 4, 5, 4500])
def test_reports_of_any_length_are_explained(study, words):
    explanation = study.explain("ductal " * words, samples=500)
    assert len(explanation.words) == min(words, 40)
    assert explanation.unread_from == (len("ductal ") * 1500 if words > 1500 else None)
    assert np.isfinite(explanation.words["weight"]).all()


def test_five_explanations_at_once_equal_five_in_turn(trained_study):
    fresh = dac_core.open_study(trained_study)

    def weights(task):
        return fresh.explain(BREAST, task=task, samples=3000).words.set_index("start")["weight"].sort_index()

    with ThreadPoolExecutor(5) as pool:
        together = list(pool.map(weights, fresh.tasks[:5]))
    for task, result in zip(fresh.tasks, together, strict=False):
        pd.testing.assert_series_equal(result, weights(task), atol=1e-6)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda study: study.predict_proba(BREAST, task="stage"), "no task 'stage'"),
        (lambda study: study.predict(BREAST, policy="strict"), "no policy named 'strict'"),
        (lambda study: study.predict([b"bytes"]), "must be a string"),
        (lambda study: study.predict(pd.DataFrame({"body": ["x"]})), "no column named text"),
        (lambda study: study.predict({"a": BREAST}), "not dict"),
        (lambda study: study.explain([BREAST]), "one text"),
        (lambda study: study.explain(BREAST, output="C99"), "C99"),
        (lambda study: study.explain(BREAST, samples=0), "samples"),
    ],
)
def test_a_mistake_is_named(study, call, message):
    with pytest.raises(dac_core.DacError, match=message):
        call(study)
