"""A network that has finished learning: NumPy arrays alone, so that using it needs no torch."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from dac_core.kernels.products import Floats
from dac_core.models.cnn.pooling import KeptTables, pool, split_into_tiles
from dac_core.models.tokens import Batch

# From this many reports on, the tables are worth their memory, and a GPU its start.
BIG_BATCH = 256

Groups = tuple[tuple[int, ...], ...]  # each group's classes, by their places


class FrozenTrunk:
    """Embeddings and a convolution of each width. Safe to call from several threads."""

    def __init__(self, embeddings: Floats, weights: Sequence[Floats], biases: Sequence[Floats]) -> None:
        self.embeddings = embeddings  # (token ids, embedding width)
        self.weights = tuple(weights)  # each (filters, embedding width, width)
        self.biases = tuple(biases)  # each (filters,)
        self.widths, self.filters = tuple(weight.shape[2] for weight in weights), len(biases[0])
        self.feature_count = len(biases) * self.filters
        self.tiles = split_into_tiles(weights, biases)
        self._tables: KeptTables | None = None

    def __reduce__(self) -> tuple[type["FrozenTrunk"], tuple[object, ...]]:
        """A copy for another process leaves the large tables behind."""
        return FrozenTrunk, (self.embeddings, self.weights, self.biases)

    def features(self, batch: Batch) -> Floats:
        if len(batch) >= BIG_BATCH and self._tables is None:
            self._tables = KeptTables(self.tiles, self.embeddings)
        if self._tables is not None and (features := self._tables.features(batch)) is not None:
            return features
        tokens, renumbered = batch.distinct()
        embeddings = self.embeddings[tokens]
        return pool(self.tiles, lambda index: self.tiles[index].table(embeddings), renumbered)[0]


@dataclass(frozen=True)
class Head:
    """A task's outputs as a linear function of features: one for each class, one for each group, and last abstain.

    A group's output competes with those of the classes outside all groups, and its members share what it wins by their
    own outputs. So the probability of a class needs no output of another group's members.
    """

    weight: Floats  # (outputs, features)
    bias: Floats  # (outputs,)
    groups: Groups = ()

    @property
    def class_count(self) -> int:
        return len(self.bias) - len(self.groups) - 1

    def logits(self, products: Floats) -> Floats:
        """From features times ``weight.T`` to (reports, classes + 1), with abstain last."""
        outputs = products + self.bias
        for place, members in enumerate(self.groups, start=self.class_count):
            total = np.logaddexp.reduce(outputs[:, members], axis=1, dtype=np.float64)
            outputs[:, members] += (outputs[:, place] - total)[:, None]
        return np.delete(outputs, slice(self.class_count, -1), axis=1)


@dataclass(frozen=True)
class FrozenNetwork:
    trunk: FrozenTrunk
    heads: Mapping[str, Head]

    @property
    def tasks(self) -> tuple[str, ...]:
        return tuple(self.heads)
