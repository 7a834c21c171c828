"""Labelled reports as numbers."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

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


def steps_of_epoch(reports: int, batch_size: int) -> int:
    return max(math.ceil(reports / batch_size), min(_MIN_STEPS, math.ceil(reports / _MIN_BATCH)))


@dataclass(frozen=True)
class Examples:
    reports: Sequence[TokenIds]
    labels: Mapping[str, Tensor]  # for each task: a class's index, MISSING or UNSEEN
    picked_rows: NDArray[np.intp] | None = None  # where these reports are some of a larger set

    @cached_property
    def rows(self) -> NDArray[np.intp]:
        """Each report's place in the set that was encoded."""
        return np.arange(len(self)) if self.picked_rows is None else self.picked_rows

    @classmethod
    def encode(cls, frame: pd.DataFrame, vocabulary: Vocabulary, classes: Mapping[str, Sequence[str]]) -> "Examples":
        labels = {}
        for task, names in classes.items():
            indices = {"": MISSING} | {name: index for index, name in enumerate(names)}
            labels[task] = torch.tensor(
                [indices.get(label, UNSEEN) for label in frame[task].tolist()], dtype=torch.long
            )
        return cls(vocabulary.encode(frame["text"]).ids, labels)

    def __len__(self) -> int:
        return len(self.reports)

    def labelled_for(self, tasks: Sequence[str]) -> "Examples":
        """The reports that have all these labels, with those labels alone."""
        rows = torch.stack([self.labels[task] != MISSING for task in tasks]).all(dim=0).nonzero()[:, 0]
        labels = {task: self.labels[task][rows] for task in tasks}
        return Examples([self.reports[row] for row in rows.tolist()], labels, self.rows[rows.numpy()])

    def class_weights(self, task: str) -> Tensor:
        """A weight for each report, inverse to its class's prevalence. Their mean over the labelled reports is 1."""
        labelled = self.labels[task] != MISSING
        _, classes, counts = self.labels[task][labelled].unique(return_inverse=True, return_counts=True)
        return torch.zeros(len(self)).masked_scatter(labelled, len(classes) / (len(counts) * counts[classes]))

    def draw(
        self, rows: NDArray[np.intp], settings: Settings, random: np.random.Generator
    ) -> tuple[Batch, dict[str, Tensor]]:
        """These reports, with some passages left out and some words made unknown, and their labels."""
        batch = Batch.of([self.reports[row] for row in rows])
        if settings.passage_dropout:
            batch = _without_passages(batch, settings.passage_dropout, random)
        batch = with_unknown_words(batch, settings.word_dropout, random)
        picked = torch.from_numpy(rows)
        return batch, {task: labels[picked] for task, labels in self.labels.items()}


def with_unknown_words(batch: Batch, share: float, random: np.random.Generator) -> Batch:
    unknown = random.random(len(batch.ids), dtype=np.float32) < share
    return Batch(np.where(unknown, np.int32(UNKNOWN), batch.ids), batch.starts)


def _without_passages(batch: Batch, share: float, random: np.random.Generator) -> Batch:
    kept = np.repeat(random.random(len(batch.ids) // _PASSAGE_WORDS + 2) >= share, _PASSAGE_WORDS)
    places = np.flatnonzero(kept[random.integers(_PASSAGE_WORDS) :][: len(batch.ids)])
    return Batch(batch.ids[places], np.searchsorted(places, batch.starts))
