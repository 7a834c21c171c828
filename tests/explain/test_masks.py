from math import comb

import numpy as np
import pytest
from lime.lime_text import LimeTextExplainer
from scipy.stats import chi2, chi2_contingency, chisquare
from sklearn.metrics.pairwise import cosine_distances

from dac_core.explain.masks import Masks, draw_masks


def draw(words, samples, seed=0):
    return draw_masks(words, samples, np.random.default_rng(seed))


@pytest.mark.parametrize(("words", "samples"), [(1, 2), (63, 65), (64, 512), (130, 4097)])
def test_sums_on_packed_bits_equal_matrix_products(words, samples):
    random = np.random.default_rng(0)
    keeps = random.random((samples, words)) < 0.6
    masks = Masks.from_array(keeps)
    np.testing.assert_array_equal(masks.to_array(), keeps)
    matrix = np.pad(keeps, ((0, len(masks) - samples), (0, 0))).astype(float)
    of_words, of_samples = random.standard_normal((5, words)), random.standard_normal((5, len(masks)))
    for part in [slice(None), *masks.parts]:
        np.testing.assert_allclose(masks.sum_over_words(of_words, part), of_words @ matrix[part].T, atol=1e-10)
        expected = of_samples[:, part] @ matrix[part]
        np.testing.assert_allclose(masks.sum_over_samples(of_samples[:, part], part), expected, atol=1e-10)
    positions = random.permutation(words)[:70]
    chosen, columns = masks.of_words(positions), matrix[:, positions]
    np.testing.assert_array_equal(chosen.kept, columns.sum(axis=1))
    np.testing.assert_allclose(chosen.sum_over_words(of_words[:1, :70]), of_words[:1, :70] @ columns.T, atol=1e-10)
    np.testing.assert_allclose(chosen.sum_over_samples(of_samples[:1]), of_samples[:1] @ columns, atol=1e-10)


@pytest.mark.parametrize(("words", "samples", "shuffled"), [(1, 2, False), (90, 30_000, False), (63, 700, True)])
def test_the_gram_matrix_from_runs_equals_the_plain_one(words, samples, shuffled):
    masks = draw(words, samples)
    if shuffled:
        masks = Masks.from_array(np.random.default_rng(0).permutation(masks.to_array()))
    positions = np.arange(words)[::-2]
    keeps = masks.to_array()[:, positions]
    np.testing.assert_allclose(masks.gram(positions), keeps.T @ (masks.weights[:samples, None] * keeps))


@pytest.mark.parametrize("words", [1, 7, 64, 200])
def test_only_the_first_sample_is_unmasked_and_weights_are_limes(words):
    masks = draw(words, 1001)
    keeps = masks.to_array()
    assert keeps.shape == (1001, words)
    assert np.flatnonzero(keeps.all(axis=1)).tolist() == [0]
    np.testing.assert_array_equal(masks.kept[:1001], keeps.sum(axis=1))
    distances = 100 * cosine_distances(keeps, keeps[:1]).ravel()
    np.testing.assert_allclose(masks.weights[:1001], LimeTextExplainer().base.kernel_fn(distances))


def test_every_mask_is_as_likely_as_under_lime():
    words, limes = 5, []

    def record(texts):
        limes.extend([word == "k" for word in text.split()] for text in texts)
        return np.zeros((len(texts), 2))

    explainer = LimeTextExplainer(bow=False, random_state=0, feature_selection="none")
    explainer.explain_instance("k " * words, record, num_samples=6000)

    def tally(keeps):
        return np.bincount(np.asarray(keeps)[1:] @ 2 ** np.arange(words))

    ours = tally(draw(words, 200_000).to_array())
    assert chi2_contingency([ours, tally(limes)]).pvalue > 0.001
    chances = np.array([1 / words / comb(words, mask.bit_count()) for mask in range(2**words - 1)])
    assert chisquare(ours, chances * ours.sum()).pvalue > 0.001


def test_no_word_or_pair_of_words_is_preferred_in_a_long_text():
    words = 150
    keeps = draw(words, 30_000).to_array()[1:].astype(float)
    assert chisquare(np.bincount(keeps.sum(axis=1).astype(int), minlength=words)).pvalue > 0.001
    shares = keeps.mean(axis=1)
    deviations, variances = keeps - shares[:, None], shares * (1 - shares)
    assert chi2.sf(np.sum(deviations.sum(axis=0) ** 2) / variances.sum(), words) > 0.001
    together = deviations.T @ deviations + variances.sum() / (words - 1)
    assert np.abs(together[np.triu_indices(words, 1)]).max() < 5 * np.sqrt(np.sum(variances**2))


def test_parts_and_seeds_draw_different_masks():
    keeps = np.vstack([draw(300, 9000, seed).to_array() for seed in (0, 1)])
    middling = keeps[np.abs(keeps.mean(axis=1) - 0.5) < 0.45]
    assert len(np.unique(np.packbits(middling, axis=1), axis=0)) == len(middling)
