import numpy as np
import pytest
import torch

from dac_core.explain.exact import MaskedNetwork
from dac_core.explain.explanation import Target
from dac_core.explain.masks import draw_masks
from dac_core.explain.reference import plain_network
from dac_core.models.cnn.network import Network
from dac_core.models.tokens import UNKNOWN

TARGETS = [Target("site", "c"), Target("grade", "abstain"), Target("site", "confidence"), Target("grade", "2")]


def network_outputs(classifier, ids, keeps, targets):
    """The targets straight from the torch modules, sharing no code with either engine."""
    masked, lengths = torch.from_numpy(np.where(keeps, ids, UNKNOWN)).long(), torch.full((len(keeps),), len(ids))
    by_network = [
        Network.from_frozen(network).requires_grad_(False)(masked, lengths) for network in classifier.networks
    ]
    rows = []
    for target in targets:
        logits = torch.stack([found[target.task] for found in by_network if target.task in found]).mean(dim=0).double()
        if target.output == "confidence":
            rows.append(logits[:, :-1].softmax(dim=1)[:, logits[0, :-1].argmax()])
        else:
            rows.append(logits.softmax(dim=1)[:, [*classifier.classes[target.task], "abstain"].index(target.output)])
    return torch.stack(rows).numpy()


def assert_equals_network(classifier, text, samples, targets=TARGETS, form=MaskedNetwork):
    ids = classifier.vocabulary.tokenize(text).ids
    masks = draw_masks(len(ids), samples, np.random.default_rng(0))
    expected = network_outputs(classifier, ids, masks.to_array(), targets)
    np.testing.assert_allclose(form(classifier, ids, targets)(masks)[:, :samples], expected, atol=2e-6, rtol=2e-5)


@pytest.mark.parametrize("words", [1, 2, 3, 4, 5, 6, 64, 131])
@pytest.mark.parametrize("bias", [0.5, -0.7])
def test_probabilities_equal_the_networks(make_classifier, make_text, words, bias):
    assert_equals_network(make_classifier(bias=bias), make_text(words), samples=601)


@pytest.mark.parametrize("samples", [2, 63, 64, 65, 512, 4097])
def test_any_sample_count_works(classifier, make_text, samples):
    assert_equals_network(classifier, make_text(30), samples)


def test_a_report_of_4500_words_is_read_to_its_end(make_classifier, make_text):
    assert_equals_network(make_classifier(max_words=5000), "w99 " * 4400 + make_text(100), samples=70)


def test_many_filters_and_other_widths(make_classifier, make_text):
    assert_equals_network(make_classifier(widths=(1, 2, 7), filters=67, bias=-0.5), make_text(40), samples=200)


def test_a_report_on_which_no_filter_fires(make_classifier, make_text):
    assert_equals_network(make_classifier(bias=-50), make_text(20), samples=100)


@pytest.mark.parametrize("form", [MaskedNetwork, plain_network])
@pytest.mark.parametrize("targets", [TARGETS, TARGETS[:1], TARGETS[1:2]])
def test_a_task_may_use_only_some_of_several_trunks(make_classifier, make_text, targets, form):
    classifier = make_classifier([("site",), ("grade",), ("grade", "site")], bias=-0.5)
    assert_equals_network(classifier, make_text(25), samples=200, targets=targets, form=form)
