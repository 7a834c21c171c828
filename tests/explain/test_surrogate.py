import numpy as np
import pytest
from lime.lime_text import LimeTextExplainer
from sklearn.metrics import r2_score
from sklearn.metrics.pairwise import cosine_distances

from dac_core.explain.engines import explain_text
from dac_core.explain.exact import MaskedNetwork
from dac_core.explain.explanation import Target
from dac_core.explain.masks import draw_masks
from dac_core.explain.surrogate import fit_surrogates

TARGETS = [Target("site", "confidence"), Target("grade", "abstain")]


def sampled(classifier, text, samples, seed=0):
    ids = classifier.vocabulary.tokenize(text).ids
    masks = draw_masks(len(ids), samples, np.random.default_rng(seed))
    return masks, MaskedNetwork(classifier, ids, TARGETS)(masks)


@pytest.mark.parametrize(
    ("words", "samples", "top"),
    [(1, 50, 40), (4, 300, 40), (30, 999, 5), (150, 5000, 40), (150, 70, 40), (90, 900, 80)],
)
def test_weights_equal_limes_own_fit_on_the_same_samples(classifier, make_text, words, samples, top):
    masks, outputs = sampled(classifier, make_text(words), samples)
    keeps = masks.to_array().astype(float)
    distances = 100 * cosine_distances(keeps, keeps[:1]).ravel()
    for row, ours in enumerate(fit_surrogates(masks, outputs, top=top)):
        intercept, limes, score, _ = LimeTextExplainer().base.explain_instance_with_data(
            keeps, outputs[:, :samples].T, distances, row, top, feature_selection="highest_weights"
        )
        assert ours.positions.tolist() == [position for position, _ in limes]
        np.testing.assert_allclose(ours.weights, [weight for _, weight in limes], atol=1e-10)
        assert ours.intercept == pytest.approx(intercept)
        assert ours.score(masks, outputs[row]) == pytest.approx(score)


@pytest.mark.parametrize("words", [5, 120])
def test_standard_errors_equal_the_plain_sandwich(classifier, make_text, words):
    masks, outputs = sampled(classifier, make_text(words), 10_240)
    fit = fit_surrogates(masks, outputs, top=20)[0]
    keeps = masks.to_array()[:, fit.positions]
    centred = keeps - np.average(keeps, axis=0, weights=masks.weights)
    bread = np.linalg.inv(centred.T @ (masks.weights[:, None] * centred) + np.eye(keeps.shape[1]))
    pulls = (masks.weights * (outputs[0] - fit.intercept - keeps @ fit.weights))[:, None] * centred @ bread
    np.testing.assert_allclose(fit.std_errors, np.linalg.norm(pulls[1:], axis=0), rtol=0.06)


@pytest.mark.parametrize(("words", "top"), [(12, 40), (100, 40)])
def test_standard_errors_match_the_spread_over_seeds(classifier, make_text, words, top):
    runs = [
        explain_text(classifier, make_text(words), TARGETS[:1], samples=4000, top=top, seed=seed)[0].words
        for seed in range(60)
    ]
    always = sorted(set.intersection(*(set(run.start) for run in runs)))
    assert len(always) >= 8
    weights, errors = (
        np.array([run.set_index("start")[name][always] for run in runs]) for name in ("weight", "std_error")
    )
    assert 0.88 < np.sqrt(np.mean(weights.var(axis=0, ddof=1) / np.mean(errors**2, axis=0))) < 1.12


@pytest.mark.parametrize("samples", [100, 400, 1500, 6000])
def test_noise_is_rarely_marked_stable_however_few_the_samples(samples):
    random = np.random.default_rng(0)
    masks = draw_masks(200, samples, random)
    fits = fit_surrogates(masks, random.standard_normal((200, len(masks))), top=10)
    assert np.mean([fit.stable.any() for fit in fits]) < 0.09


def test_planted_words_are_stable_and_lead():
    random = np.random.default_rng(0)
    masks = draw_masks(200, 4096, random)
    keeps = masks.to_array()
    outputs = 0.2 * keeps[:, 150] - 0.1 * keeps[:, 7] + 0.1 * random.standard_normal(4096)
    [fit] = fit_surrogates(masks, outputs[None], top=10)
    assert fit.positions[fit.stable].tolist() == fit.positions[:2].tolist() == [150, 7]
    np.testing.assert_allclose(fit.weights[:2], [0.2, -0.1], atol=0.02)


def test_fit_is_measured_on_fresh_samples(classifier, make_text):
    text = make_text(100)
    fresh, outputs = sampled(classifier, text, 10_240, seed=5)
    for samples in (60, 20_000):
        [explanation] = explain_text(classifier, text, TARGETS[:1], samples=samples)
        fit = fit_surrogates(*sampled(classifier, text, samples), top=40)[0]
        predicted = fit.intercept + fresh.to_array()[:, fit.positions] @ fit.weights
        assert explanation.fit == pytest.approx(r2_score(outputs[0], predicted, sample_weight=fresh.weights), abs=0.08)
