"""A trained model: a vocabulary, one or more networks, and the classes of each task."""

import shutil
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from dac_core.kernels.pool import run_parallel
from dac_core.kernels.products import Floats, as_panels, multiply
from dac_core.models.cnn.batches import Batch
from dac_core.models.cnn.frozen import BIG_BATCH, FrozenNetwork, FrozenTrunk, Head
from dac_core.models.tokens import TokenIds, Vocabulary

_BATCH = 2048
_HEAD_BLOCK = 96


@dataclass(frozen=True, eq=False)
class Classifier:
    """A task's logits are the mean over the networks that have a head for it.

    That covers one multitask network, a network for each task, and averages of several.
    """

    vocabulary: Vocabulary
    networks: tuple[FrozenNetwork, ...]
    classes: Mapping[str, tuple[str, ...]]

    @property
    def tasks(self) -> tuple[str, ...]:
        return tuple(self.classes)

    @property
    def trunks(self) -> tuple[FrozenTrunk, ...]:
        return tuple(network.trunk for network in self.networks)

    @cached_property
    def heads(self) -> dict[str, Head]:
        """Each task's head on the features of all trunks, trunk after trunk."""
        return {task: self._merged_head(task) for task in self.tasks}

    def _merged_head(self, task: str) -> Head:
        outputs = len(self.classes[task]) + 1
        weights, biases = [], []
        for network in self.networks:
            if task in network.heads:
                weights.append(network.heads[task].weight)
                biases.append(network.heads[task].bias)
            else:
                weights.append(np.zeros((outputs, network.trunk.feature_count), dtype=np.float32))
        return Head(np.hstack(weights) / np.float32(len(biases)), np.mean(biases, axis=0))

    @cached_property
    def _head_panels(self) -> dict[str, Floats]:
        return {task: as_panels(head.weight) for task, head in self.heads.items()}

    def __reduce__(self) -> tuple[type["Classifier"], tuple[object, ...]]:
        """A copy for another process leaves what is derived behind."""
        return Classifier, (self.vocabulary, self.networks, self.classes)

    def features(self, reports: Sequence[TokenIds]) -> Floats:
        """Pooled features of all trunks, shape (reports, features)."""
        return np.vstack([self._features(batch) for batch in _batches(reports)])

    def logits(self, reports: Sequence[TokenIds]) -> dict[str, Floats]:
        """For each task, shape (reports, classes + 1). On a CPU, a report gets the same bits in any batch."""
        parts: list[dict[str, Floats]] = []
        for batch in _batches(reports):
            blocks = np.split(self._features(batch), range(_HEAD_BLOCK, len(batch), _HEAD_BLOCK))
            parts += run_parallel(self._apply_heads, blocks)
        return {task: np.vstack([part[task] for part in parts]) for task in self.tasks}

    def text_logits(self, texts: Sequence[str]) -> dict[str, Floats]:
        return self.logits(self.vocabulary.encode(texts).ids)

    def _features(self, batch: Batch) -> Floats:
        # The kernels check no index.
        if len(batch.ids) and not 0 <= batch.ids.min() <= batch.ids.max() < len(self.vocabulary):
            raise IndexError("A token id lies outside the model's vocabulary.")
        # Torch takes seconds to import, so it is asked about a GPU only where NVIDIA's driver is installed.
        if len(batch) >= BIG_BATCH and shutil.which("nvidia-smi"):
            from dac_core.models.cnn.network import best_device, device_features

            if (device := best_device()).type != "cpu":
                return np.hstack([device_features(trunk, batch, device) for trunk in self.trunks])
        return np.hstack([trunk.features(batch) for trunk in self.trunks])

    def _apply_heads(self, features: Floats) -> dict[str, Floats]:
        return {
            task: multiply(features, self._head_panels[task])[:, : len(head.bias)] + head.bias
            for task, head in self.heads.items()
        }


def _batches(reports: Sequence[TokenIds]) -> Iterator[Batch]:
    """At least one, so that no reports give empty arrays of the right width."""
    return (Batch.of(reports[first : first + _BATCH]) for first in range(0, max(len(reports), 1), _BATCH))
