"""Labelled reports as numbers."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
import torch
from numpy.typing import NDArray
from torch import Tensor

from dac_core.errors import InputError
from dac_core.models.cnn.abstention import MISSING, UNSEEN
from dac_core.models.cnn.batches import Batch
from dac_core.models.cnn.settings import Settings
from dac_core.models.tokens import UNKNOWN, TokenIds, Vocabulary

_MIN_STEPS = 30  # in an epoch, so that a small corpus still learns
_MIN_BATCH = 4
_PASSAGE_WORDS = 20


def find_classes(train: pd.DataFrame, tasks: Sequence[str]) -> dict[str, tuple[str, ...]]:
    """Each task's sorted labels."""
    if not tasks:
        raise InputError("There is no task to train. The reports need a column of labels, such as site.")
    classes = {task: tuple(sorted(set(train[task].unique()) - {""})) if task in train else () for task in tasks}
    if unlabelled := [task for task in tasks if not classes[task]]:
        raise InputError(f"No training report has a label for {', '.join(unlabelled)}.")
    return classes


@dataclass(frozen=True)
class Examples:
    reports: Sequence[TokenIds]
    labels: Mapping[str, Tensor]  # for each task: a class's index, MISSING or UNSEEN

    @classmethod
    def encode(cls, frame: pd.DataFrame, vocabulary: Vocabulary, classes: Mapping[str, Sequence[str]]) -> "Examples":
        labels = {}
        for task, names in classes.items():
            indices = {"": MISSING} | {name: index for index, name in enumerate(names)}
            labels[task] = torch.tensor([indices.get(label, UNSEEN) for label in frame[task]], dtype=torch.long)
        return cls(vocabulary.encode(frame["text"]).ids, labels)

    def __len__(self) -> int:
        return len(self.reports)

    def labelled_for(self, tasks: Sequence[str]) -> "Examples":
        """The reports that have all these labels, with those labels alone."""
        rows = torch.stack([self.labels[task] != MISSING for task in tasks]).all(dim=0).nonzero()[:, 0]
        return Examples([self.reports[row] for row in rows.tolist()], {task: self.labels[task][rows] for task in tasks})

    def class_weights(self, task: str) -> Tensor:
        """A weight for each report, inverse to its class's prevalence. Their mean over the labelled reports is 1."""
        labelled = self.labels[task] != MISSING
        _, classes, counts = self.labels[task][labelled].unique(return_inverse=True, return_counts=True)
        return torch.zeros(len(self)).masked_scatter(labelled, len(classes) / (len(counts) * counts[classes]))

    def steps(self, batch_size: int) -> int:
        """How many batches make an epoch."""
        return max(math.ceil(len(self) / batch_size), min(_MIN_STEPS, math.ceil(len(self) / _MIN_BATCH)))

    def draw(
        self, rows: NDArray[np.intp], settings: Settings, random: np.random.Generator
    ) -> tuple[Batch, dict[str, Tensor]]:
        """These reports, with some passages left out and some words made unknown, and their labels."""
        reports = [self.reports[row] for row in rows]
        if settings.passage_dropout:
            reports = [_without_passages(ids, settings.passage_dropout, random) for ids in reports]
        batch = Batch.of(reports)
        batch.ids[random.random(len(batch.ids), dtype=np.float32) < settings.word_dropout] = UNKNOWN
        picked = torch.from_numpy(rows)
        return batch, {task: labels[picked] for task, labels in self.labels.items()}


def _without_passages(ids: TokenIds, share: float, random: np.random.Generator) -> TokenIds:
    kept = np.repeat(random.random(len(ids) // _PASSAGE_WORDS + 2) >= share, _PASSAGE_WORDS)
    return ids[kept[random.integers(_PASSAGE_WORDS) :][: len(ids)]]
