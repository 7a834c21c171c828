from dataclasses import replace

import numpy as np
import pytest
import torch

from dac_core.models.cnn.classifier import Classifier
from dac_core.models.cnn.network import Network, Trunk
from dac_core.models.tokens import Vocabulary

WORDS = tuple(f"w{index}" for index in range(60))
CLASSES = {"site": tuple("abcdefg"), "grade": ("1", "2")}


def _classifier(
    tasks_of_networks=(("site", "grade"),),
    *,
    widths=(3, 4, 5),
    filters=7,
    bias=0.0,
    max_words=1500,
    classes=CLASSES,
    groups=None,
):
    """A small random model. The lower ``bias``, the more rarely its filters fire, as in a trained one."""
    torch.manual_seed(0)
    networks, groups = [], groups or {}
    for tasks in tasks_of_networks:
        trunk = Trunk(vocabulary_size=len(WORDS) + 1, embedding_width=8, widths=widths, filters=filters)
        network = (
            Network(trunk, {task: len(classes[task]) + len(groups.get(task, ())) for task in tasks})
            .eval()
            .requires_grad_(False)
        )
        for convolution in trunk.convolutions:
            convolution.bias += bias
        for head in network.heads:
            head.weight *= 4
        frozen = network.frozen()
        heads = {task: replace(head, groups=groups.get(task, ())) for task, head in frozen.heads.items()}
        networks.append(replace(frozen, heads=heads))
    return Classifier(Vocabulary(WORDS, max_words), tuple(networks), classes)


def _text(words, seed=0):
    """Random words, of which a few are unknown to the model."""
    return " ".join(f"w{index}" for index in np.random.default_rng(seed).integers(len(WORDS) + 5, size=words))


@pytest.fixture(scope="session")
def make_classifier():
    return _classifier


@pytest.fixture(scope="session")
def make_text():
    return _text


@pytest.fixture(scope="session")
def classifier():
    return _classifier(bias=-0.5)
