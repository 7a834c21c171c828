"""A classifier on disk: its weights as safetensors, and the rest as JSON."""

import json
from pathlib import Path
from typing import Any

import safetensors.torch
from safetensors import SafetensorError
from torch import nn

from dac_core.errors import StudyError
from dac_core.models.cnn.classifier import Classifier
from dac_core.models.cnn.network import Network, Trunk
from dac_core.models.tokens import TOKENIZER_VERSION, Vocabulary

DESCRIPTION_FILE = "model.json"
WEIGHTS_FILE = "weights.safetensors"


def save_classifier(classifier: Classifier, folder: Path) -> None:
    """Write the two files. The vocabulary holds words of the reports, so the folder is made for its owner alone."""
    description = {
        "tokenizer_version": TOKENIZER_VERSION,
        "max_words": classifier.vocabulary.max_words,
        "stop_words": classifier.vocabulary.stop_words,
        "classes": dict(classifier.classes),
        "networks": [_describe(network) for network in classifier.networks],
        "vocabulary": classifier.vocabulary.words,
    }
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    (folder / WEIGHTS_FILE).write_bytes(safetensors.torch.save(nn.ModuleList(classifier.networks).state_dict()))
    (folder / DESCRIPTION_FILE).write_text(json.dumps(description), encoding="utf-8")


def load_classifier(folder: Path) -> Classifier:
    try:
        description = json.loads((folder / DESCRIPTION_FILE).read_text(encoding="utf-8"))
        if description["tokenizer_version"] != TOKENIZER_VERSION:
            raise StudyError(f"The model in {folder} was made by a newer DAC Explorer. Upgrade to use it.")
        stop_words = tuple(description.get("stop_words", ()))
        vocabulary = Vocabulary(tuple(description["vocabulary"]), description["max_words"], stop_words)
        classes = {task: tuple(names) for task, names in description["classes"].items()}
        networks = tuple(_build(network, len(vocabulary), classes) for network in description["networks"])
        # Read, not mapped: Windows can't replace a mapped file.
        nn.ModuleList(networks).eval().load_state_dict(safetensors.torch.load((folder / WEIGHTS_FILE).read_bytes()))
    except (OSError, ValueError, KeyError, TypeError, RuntimeError, SafetensorError) as error:
        raise StudyError(
            f"The model in {folder} is missing or damaged. Restore it or train again. ({error})"
        ) from error
    return Classifier(vocabulary, networks, classes)


def _describe(network: Network) -> dict[str, Any]:
    return {
        "tasks": network.tasks,
        "embedding_width": network.trunk.embedding.embedding_dim,
        "widths": network.trunk.widths,
        "filters": network.trunk.filters,
        "dropout": network.dropout.p,
    }


def _build(description: dict[str, Any], vocabulary_size: int, classes: dict[str, tuple[str, ...]]) -> Network:
    trunk = Trunk(
        vocabulary_size=vocabulary_size,
        embedding_width=description["embedding_width"],
        widths=description["widths"],
        filters=description["filters"],
    )
    return Network(trunk, {task: len(classes[task]) for task in description["tasks"]}, dropout=description["dropout"])
