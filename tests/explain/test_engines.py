from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest
from lime.lime_text import LimeTextExplainer
from scipy.special import softmax

from dac_core.errors import InputError
from dac_core.explain.engines import explain_text
from dac_core.explain.explanation import Target
from dac_core.kernels.pool import run_parallel

TARGETS = [
    Target(task, output)
    for task, first in [("site", "c"), ("grade", "1")]
    for output in (first, "abstain", "confidence")
]
CLASSES = "abcdefg"
COLUMNS = ["start", "end", "word", "weight", "std_error", "stable"]


def site_logits(classifier, texts):
    return classifier.logits([classifier.vocabulary.tokenize(text).ids for text in texts])["site"]


def assert_same(left, right):
    assert (left.task, left.output, left.probability, left.fit) == (
        right.task,
        right.output,
        right.probability,
        right.fit,
    )
    pd.testing.assert_frame_equal(left.words, right.words, rtol=1e-10, atol=0)


@pytest.mark.parametrize("engine", ["exact", "lime"])
@pytest.mark.parametrize("words", [0, 1, 2, 3, 4, 5, 50])
def test_reports_of_any_length_are_explained(classifier, make_text, words, engine):
    text = make_text(words)
    found = explain_text(classifier, text, TARGETS[:3], samples=301, seed=3, engine=engine)
    [logits] = site_logits(classifier, [text])
    expected = [softmax(logits)[2], softmax(logits)[-1], softmax(logits[:-1]).max()]
    assert [explanation.probability for explanation in found] == pytest.approx(expected, abs=1e-6)
    for explanation in found:
        assert (explanation.samples, explanation.seed, explanation.engine) == (301, 3, engine)
        assert list(explanation.words) == COLUMNS
        assert len(explanation.words) == min(words, 40)
        assert np.isfinite(explanation.words[["weight", "std_error"]]).all(axis=None)
        assert (np.diff(explanation.words.weight.abs()) <= 1e-12).all()
        assert np.isnan(explanation.fit) or words > 0


@pytest.mark.parametrize("engine", ["exact", "lime"])
@pytest.mark.parametrize("words", [0, 30])
def test_classes_that_count_as_one_code_are_explained_as_their_sum(classifier, make_text, words, engine):
    text = make_text(words)
    [logits] = site_logits(classifier, [text])
    best = CLASSES[logits[:-1].argmax()]
    others = [name for name in CLASSES if name != best]
    counts_as = dict.fromkeys(others, "new")
    targets = [Target("site", output, counts_as) for output in ("new", "confidence")]
    targets += [Target("site", name) for name in others]
    merged, confidence, *members = explain_text(classifier, text, targets, samples=500, engine=engine)
    assert merged.probability == pytest.approx(sum(member.probability for member in members))
    share = softmax(logits[:-1]).max()
    assert confidence.probability == pytest.approx(max(share, 1 - share), abs=1e-6)
    # With every word kept, the fit is linear in its output.
    weights = [found.words.set_index("start")["weight"].sort_index() for found in (merged, *members)]
    np.testing.assert_allclose(weights[0], sum(weights[1:]), atol=1e-7)


def test_words_are_as_written_and_text_past_the_limit_is_unread(make_classifier):
    text = "<b>W1</b>, é 2.5\n w7; w8 w9"
    [explanation] = explain_text(make_classifier(max_words=6), text, TARGETS[:1], samples=200)
    words = explanation.words.sort_values("start")
    assert words.word.tolist() == ["b", "W1", "b", "é", "2.5", "w7"]
    assert [text[start:end] for start, end in zip(words.start, words.end, strict=True)] == words.word.tolist()
    assert text[explanation.unread_from :] == "w8 w9"


def test_a_long_report_with_fewer_samples_than_words_has_nothing_stable(make_classifier, make_text):
    [explanation] = explain_text(make_classifier(max_words=4500), make_text(4500), TARGETS[:1], samples=1000)
    assert len(explanation.words) == 40
    assert explanation.unread_from is None
    assert np.isfinite(explanation.words.std_error).all()
    assert not explanation.words.stable.any()


def test_a_constant_output_has_zero_weights_and_no_fit(classifier):
    for explanation in explain_text(classifier, "none of these words is known " * 9, TARGETS, samples=700):
        assert (explanation.words[["weight", "std_error"]] == 0).all(axis=None)
        assert not explanation.words.stable.any()
        assert np.isnan(explanation.fit)


def test_the_lime_engine_gives_what_the_package_gives_on_the_text(classifier, make_text):
    text = make_text(20)
    explainer = LimeTextExplainer(bow=False, feature_selection="highest_weights", random_state=4)
    limes = explainer.explain_instance(
        text, lambda texts: softmax(site_logits(classifier, texts), axis=1), labels=[2], num_features=5, num_samples=400
    ).as_list(2)
    [ours] = explain_text(classifier, text, TARGETS[:1], samples=400, top=5, seed=4, engine="lime")
    assert ours.words.word.tolist() == [word for word, _ in limes]
    np.testing.assert_allclose(ours.words.weight, [weight for _, weight in limes], atol=1e-6)


def test_the_engines_agree_within_their_standard_errors(classifier, make_text):
    exact, lime = (
        explain_text(classifier, make_text(20), TARGETS[:1], samples=4000, engine=engine)[0].words.set_index("start")
        for engine in ("exact", "lime")
    )
    assert ((exact.weight - lime.weight).abs() < 4 * (exact.std_error**2 + lime.std_error**2) ** 0.5).all()


def test_a_target_does_not_depend_on_the_others(make_classifier, make_text):
    classifier = make_classifier([("site",), ("site", "grade")], bias=-0.5)
    together = explain_text(classifier, make_text(90), TARGETS, samples=5000)
    for target, expected in zip(TARGETS, together, strict=True):
        assert_same(explain_text(classifier, make_text(90), [target], samples=5000)[0], expected)


def test_five_threads_at_once_and_one_core_give_the_same_results(make_classifier, make_text):
    classifier = make_classifier(bias=-0.5)

    def explain(seed):
        return explain_text(classifier, make_text(60 + seed, seed), TARGETS, samples=9000, seed=seed)

    with ThreadPoolExecutor(5) as users:
        at_once = list(users.map(explain, range(5)))
    for seed, (threaded, on_one_core) in enumerate(zip(at_once, run_parallel(explain, range(5)), strict=True)):
        for alone, *others in zip(explain(seed), threaded, on_one_core, strict=True):
            for other in others:
                assert_same(alone, other)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"samples": 1}, "samples must be a whole number from 2 to 1,000,000"),
        ({"samples": 10**9}, "samples must"),
        ({"samples": 100.5}, "samples must"),
        ({"top": 0}, "top must be a whole number of at least 1"),
        ({"top": True}, "top must"),
        ({"seed": -1}, "seed must"),
        ({"seed": None}, "seed must"),
        ({"engine": "shap"}, "exact or lime"),
        ({"text": None}, "must be a string"),
        ({"targets": [Target("stage", "abstain")]}, "Its tasks are site, grade"),
        ({"targets": [Target("grade", "9")]}, "no output '9'"),
        ({"targets": [Target("grade", "1", {"1": "2"})]}, "no output '1'"),
    ],
)
def test_a_wrong_option_gets_a_plain_message(classifier, options, message):
    with pytest.raises(InputError, match=message):
        explain_text(classifier, **{"text": "w1 w2", "targets": TARGETS, **options})
