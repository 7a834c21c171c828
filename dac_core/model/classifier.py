"""A trained model: a vocabulary, one or more networks, and the classes of each task."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import torch
from numpy.typing import NDArray

from dac_core.model.network import Network, Trunk
from dac_core.model.tokens import TokenIds, Vocabulary

ABSTAIN = "abstain"

Floats = NDArray[np.float32]


@dataclass(frozen=True)
class Head:
    """A task's logits as a linear function of all trunks' features, trunk after trunk. Abstain comes last."""

    weight: Floats  # (classes + 1, features)
    bias: Floats  # (classes + 1,)


@dataclass(frozen=True, eq=False)
class Classifier:
    """A task's logits are the mean over the networks that have a head for it.

    That covers one multitask network, a network for each task, and averages of several.
    """

    vocabulary: Vocabulary
    networks: tuple[Network, ...]
    classes: Mapping[str, tuple[str, ...]]

    @property
    def tasks(self) -> tuple[str, ...]:
        return tuple(self.classes)

    @property
    def trunks(self) -> tuple[Trunk, ...]:
        return tuple(network.trunk for network in self.networks)

    @cached_property
    def heads(self) -> dict[str, Head]:
        return {task: self._merged_head(task) for task in self.tasks}

    def _merged_head(self, task: str) -> Head:
        outputs = len(self.classes[task]) + 1
        weights, biases = [], []
        for network in self.networks:
            if task in network.tasks:
                state = network.heads[network.tasks.index(task)].state_dict()
                weights.append(state["weight"].cpu().numpy())
                biases.append(state["bias"].cpu().numpy())
            else:
                weights.append(np.zeros((outputs, network.trunk.feature_count), dtype=np.float32))
        return Head(np.hstack(weights) / np.float32(len(biases)), np.mean(biases, axis=0))

    def features(self, reports: Sequence[TokenIds]) -> Floats:
        """Pooled features of all trunks, shape (reports, features)."""
        lengths = torch.tensor([len(ids) for ids in reports])
        padded = torch.nn.utils.rnn.pad_sequence([torch.from_numpy(ids).long() for ids in reports], batch_first=True)
        with torch.no_grad():
            return np.hstack([trunk(padded, lengths).numpy() for trunk in self.trunks])

    def logits(self, reports: Sequence[TokenIds]) -> dict[str, Floats]:
        """For each task, shape (reports, classes + 1)."""
        features = self.features(reports)
        return {task: features @ head.weight.T + head.bias for task, head in self.heads.items()}
