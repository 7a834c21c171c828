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
        count = len(classifier.classes[target.task])
        for group, members in enumerate(classifier.heads[target.task].groups):
            logits[:, members] = logits[:, [count + group]] + logits[:, members].log_softmax(dim=1)
        logits = logits[:, [*range(count), -1]]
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


MANY = {"site": tuple(f"c{place}" for place in range(230)), "grade": ("1", "2")}
# The last group is larger than a tile of the engine, and so are the outputs outside the groups.
GROUPS = {"site": ((3,), (1, 5, 229), tuple(range(110, 220)))}


@pytest.fixture(scope="module")
def grouped(make_classifier):
    return make_classifier([("site",), ("grade", "site")], bias=-0.5, classes=MANY, groups=GROUPS)


@pytest.mark.parametrize("form", [MaskedNetwork, plain_network])
@pytest.mark.parametrize("outputs", [["c0"], ["c229"], ["abstain"], ["c3", "c5", "c1", "c219", "c228", "confidence"]])
def test_classes_in_groups_and_outside_them_equal_the_networks(grouped, make_text, form, outputs):
    targets = [*(Target("site", output) for output in outputs), Target("grade", "2")]
    assert_equals_network(grouped, make_text(40), samples=200, targets=targets, form=form)


def test_a_code_sums_members_from_several_groups_and_no_target_depends_on_another(grouped, make_text):
    ids, masks = grouped.vocabulary.tokenize(make_text(30)).ids, draw_masks(30, 100, np.random.default_rng(0))
    apart = [Target("site", name) for name in ("c0", "c5", "c150")]
    each = np.vstack([MaskedNetwork(grouped, ids, [target])(masks) for target in apart])
    together = MaskedNetwork(grouped, ids, [Target("site", "c0", {"c5": "c0", "c150": "c0"}), *apart])(masks)
    np.testing.assert_array_equal(together[1:], each)
    np.testing.assert_allclose(together[0], each.sum(axis=0))
