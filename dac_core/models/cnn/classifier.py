"""A trained model: a vocabulary, networks and each task's classes.

On disk its weights are safetensors, and the rest is JSON.
"""

import json
import shutil
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import safetensors.numpy
from safetensors import SafetensorError

from dac_core.errors import StudyError
from dac_core.kernels.pool import run_parallel
from dac_core.kernels.products import Floats, as_panels, multiply
from dac_core.models.cnn.frozen import BIG_BATCH, FrozenNetwork, FrozenTrunk, Groups, Head
from dac_core.models.protocol import Classes
from dac_core.models.tokens import TOKENIZER_VERSION, Batch, TokenIds, Vocabulary

_BATCH = 2048
_HEAD_BLOCK = 96

DESCRIPTION_FILE = "model.json"
WEIGHTS_FILE = "weights.safetensors"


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
        heads = [network.heads[task] for network in self.networks if task in network.heads]
        biases = [head.bias for head in heads]
        weights = [
            network.heads[task].weight
            if task in network.heads
            else np.zeros((len(biases[0]), network.trunk.feature_count), dtype=np.float32)
            for network in self.networks
        ]
        return Head(np.hstack(weights) / np.float32(len(biases)), np.mean(biases, axis=0), heads[0].groups)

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
            task: head.logits(multiply(features, self._head_panels[task])[:, : len(head.bias)])
            for task, head in self.heads.items()
        }


def _batches(reports: Sequence[TokenIds]) -> Iterator[Batch]:
    """At least one, so that no reports give empty arrays of the right width."""
    return (Batch.of(reports[first : first + _BATCH]) for first in range(0, max(len(reports), 1), _BATCH))


def save_classifier(classifier: Classifier, folder: Path) -> None:
    """Write the two files. The vocabulary holds words of the reports, so the folder is made for its owner alone."""
    description = {
        "tokenizer_version": classifier.vocabulary.tokenizer_version,
        "max_words": classifier.vocabulary.max_words,
        "stop_words": classifier.vocabulary.stop_words,
        "classes": dict(classifier.classes),
        "groups": {task: head.groups for task, head in classifier.heads.items() if head.groups},
        "networks": [_describe(network) for network in classifier.networks],
        "vocabulary": classifier.vocabulary.words,
    }
    arrays = {
        f"{number}.{name}": np.ascontiguousarray(array)
        for number, network in enumerate(classifier.networks)
        for name, array in _named_arrays(network).items()
    }
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    (folder / WEIGHTS_FILE).write_bytes(safetensors.numpy.save(arrays))
    (folder / DESCRIPTION_FILE).write_text(json.dumps(description), encoding="utf-8")


def load_classifier(folder: Path) -> Classifier:
    try:
        description = json.loads((folder / DESCRIPTION_FILE).read_text(encoding="utf-8"))
        version = description["tokenizer_version"]
        if version > TOKENIZER_VERSION:
            raise StudyError(f"The model in {folder} was made by a newer DAC Explorer. Upgrade to use it.")
        stop_words = tuple(description.get("stop_words", ()))
        vocabulary = Vocabulary(tuple(description["vocabulary"]), description["max_words"], stop_words, version)
        classes = {task: tuple(names) for task, names in description["classes"].items()}
        groups = {task: _checked_groups(description.get("groups", {}).get(task, ()), classes[task]) for task in classes}
        # Read, not mapped: Windows can't replace a mapped file.
        arrays = safetensors.numpy.load((folder / WEIGHTS_FILE).read_bytes())
        networks = tuple(
            _build(network, arrays, number, len(vocabulary), classes, groups)
            for number, network in enumerate(description["networks"])
        )
    except (OSError, ValueError, KeyError, TypeError, SafetensorError) as error:
        raise StudyError(
            f"The model in {folder} is missing or damaged. Restore it or train again. ({error})"
        ) from error
    return Classifier(vocabulary, networks, classes)


def _describe(network: FrozenNetwork) -> dict[str, Any]:
    return {
        "tasks": network.tasks,
        "embedding_width": network.trunk.embeddings.shape[1],
        "widths": network.trunk.widths,
        "filters": network.trunk.filters,
    }


def _named_arrays(network: FrozenNetwork) -> dict[str, Floats]:
    """Under the names that torch gives the parameters of a ``Network``."""
    arrays = {"trunk.embedding.weight": network.trunk.embeddings}
    for index, (weight, bias) in enumerate(zip(network.trunk.weights, network.trunk.biases, strict=True)):
        arrays |= {f"trunk.convolutions.{index}.weight": weight, f"trunk.convolutions.{index}.bias": bias}
    for index, head in enumerate(network.heads.values()):
        arrays |= {f"heads.{index}.weight": head.weight, f"heads.{index}.bias": head.bias}
    return arrays


def _checked_groups(listed: Sequence[Sequence[int]], classes: Sequence[str]) -> Groups:
    places = [place for members in listed for place in members]
    if not all(listed) or len(set(places) & set(range(len(classes)))) < len(places):
        raise ValueError("the groups don't fit the classes")
    return tuple(map(tuple, listed))


def _build(
    description: dict[str, Any],
    arrays: Mapping[str, Floats],
    number: int,
    token_count: int,
    classes: Classes,
    groups: Mapping[str, Groups],
) -> FrozenNetwork:
    def array(name: str, *shape: int) -> Floats:
        found = arrays[f"{number}.{name}"]
        if found.shape != shape or found.dtype != np.float32:  # The kernels check no index.
            raise ValueError(f"{name} doesn't fit {DESCRIPTION_FILE}")
        return found

    depth, widths, filters = description["embedding_width"], description["widths"], description["filters"]
    trunk = FrozenTrunk(
        array("trunk.embedding.weight", token_count, depth),
        [array(f"trunk.convolutions.{index}.weight", filters, depth, width) for index, width in enumerate(widths)],
        [array(f"trunk.convolutions.{index}.bias", filters) for index in range(len(widths))],
    )
    heads = {}
    for index, task in enumerate(description["tasks"]):
        outputs = len(classes[task]) + len(groups[task]) + 1
        weight = array(f"heads.{index}.weight", outputs, trunk.feature_count)
        heads[task] = Head(weight, array(f"heads.{index}.bias", outputs), groups[task])
    return FrozenNetwork(trunk, heads)
