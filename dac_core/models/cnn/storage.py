"""A classifier on disk: its weights as safetensors, and the rest as JSON."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import safetensors.numpy
from safetensors import SafetensorError

from dac_core.errors import StudyError
from dac_core.kernels.products import Floats
from dac_core.models.cnn.classifier import Classifier
from dac_core.models.cnn.frozen import FrozenNetwork, FrozenTrunk, Head
from dac_core.models.protocol import Classes
from dac_core.models.tokens import TOKENIZER_VERSION, Vocabulary

DESCRIPTION_FILE = "model.json"
WEIGHTS_FILE = "weights.safetensors"


def save_classifier(classifier: Classifier, folder: Path) -> None:
    """Write the two files. The vocabulary holds words of the reports, so the folder is made for its owner alone."""
    description = {
        "tokenizer_version": classifier.vocabulary.tokenizer_version,
        "max_words": classifier.vocabulary.max_words,
        "stop_words": classifier.vocabulary.stop_words,
        "classes": dict(classifier.classes),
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
        # Read, not mapped: Windows can't replace a mapped file.
        arrays = safetensors.numpy.load((folder / WEIGHTS_FILE).read_bytes())
        networks = tuple(
            _build(network, arrays, number, len(vocabulary), classes)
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


def _build(
    description: dict[str, Any], arrays: Mapping[str, Floats], number: int, token_count: int, classes: Classes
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
        outputs = len(classes[task]) + 1
        weight = array(f"heads.{index}.weight", outputs, trunk.feature_count)
        heads[task] = Head(weight, array(f"heads.{index}.bias", outputs))
    return FrozenNetwork(trunk, heads)
