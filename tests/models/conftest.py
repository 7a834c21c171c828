import numpy as np
import pytest
import torch

from dac_core.models.cnn.classifier import Classifier
from dac_core.models.cnn.network import Network, Trunk
from dac_core.models.tokens import Vocabulary

VOCABULARY = Vocabulary(tuple(f"w{number}" for number in range(59)), max_words=5000)
CLASSES = {"site": tuple(f"C{number}" for number in range(20)), "côté": ("1", "2")}


@pytest.fixture
def make_trunk():
    """Sizes that fill no vector and no block evenly."""

    def make(seed=0, widths=(3, 4, 5), filters=21):
        torch.manual_seed(seed)
        return Trunk(vocabulary_size=len(VOCABULARY), embedding_width=11, widths=widths, filters=filters)

    return make


@pytest.fixture
def classifier(make_trunk):
    """Two unlike networks, of which the second knows one task only."""
    networks = Network(make_trunk(), {"site": 20, "côté": 2}), Network(make_trunk(1, (2,), 5), {"côté": 2})
    return Classifier(VOCABULARY, tuple(network.frozen() for network in networks), CLASSES)


@pytest.fixture
def make_reports():
    def make(lengths):
        random = np.random.default_rng(0)
        return [random.integers(len(VOCABULARY), size=length, dtype=np.int32) for length in lengths]

    return make
