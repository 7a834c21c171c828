"""Several networks that each favour one task, trained side by side and then folded into plain ones."""

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import asdict, replace
from typing import Any

import numpy as np
import pandas as pd
import torch
from scipy import sparse
from torch import Tensor, nn
from torch.nn import functional

from dac_core.kernels.pool import run_parallel
from dac_core.models.cnn.examples import Examples, Lessons
from dac_core.models.cnn.frozen import FrozenNetwork
from dac_core.models.cnn.learner import Learner, Steps, run_epoch
from dac_core.models.cnn.network import Network
from dac_core.models.cnn.settings import Settings

# The weight of a task in the loss of another's specialist, where the two tell of each other.
_HELPS = {
    ("site", "subsite"): 0.4,
    ("site", "histology"): 0.1,
    ("subsite", "site"): 0.3,
    ("histology", "site"): 0.1,
    ("histology", "behavior"): 0.1,
    ("behavior", "histology"): 1.0,
    ("laterality", "grade"): 0.6,  # Laterality is easy, and grade gains from a second opinion.
    # Grade's specialist meets no lessons, so it is the one to learn how a registry itself codes these.
    ("grade", "laterality"): 0.2,
    ("grade", "site"): 0.1,
}
_OTHER_TASKS = 0.02
_TAUGHT_IN_FULL = {"site", "subsite", "histology", "behavior"}  # Other specialists save time with fewer lessons.

_PIECE_LENGTHS = (4, 5)
_FEWEST_WORDS_A_PIECE = 3

_VARIANCE_FLOOR = 0.01
_FIRST_FLOOR = -1.0
_NEVER_SPARSE = {"subsite", "histology"}  # With their many classes, sparseness would cost accuracy.
_RISING_SHARE = 0.3  # of training, in which the features' floor rises. A filter below it gets no gradient.


def spelling_pieces(words: Sequence[str]) -> sparse.csr_array:
    """Shape (token ids, pieces): the runs of letters that words share. A row has length 1, or is empty."""
    each = [[], *map(_pieces_of, words)]
    counts = Counter(piece for pieces in each for piece in pieces)
    shared = (piece for piece, count in counts.items() if count >= _FEWEST_WORDS_A_PIECE)
    columns = {piece: column for column, piece in enumerate(shared)}
    rows = [[columns[piece] for piece in pieces if piece in columns] for pieces in each]
    sizes = np.array([len(row) for row in rows])
    weights = np.repeat(np.maximum(sizes, 1) ** -0.5, sizes).astype(np.float32)
    indices = np.array([column for row in rows for column in row], dtype=np.int64)
    return sparse.csr_array((weights, indices, np.cumsum([0, *sizes])), shape=(len(rows), max(len(columns), 1)))


def _pieces_of(word: str) -> list[str]:
    """Words with digits have none, because 8140 and 8141 are not alike."""
    marked = f" {word} " if word.isalpha() else ""
    runs = (marked[start : start + length] for length in _PIECE_LENGTHS for start in range(len(marked) - length + 1))
    return list(dict.fromkeys(runs))


class SpelledEmbedding(nn.Embedding):
    """A word's own vector, plus those of its pieces, so that a misread word shares what is learnt of the right one."""

    def __init__(self, start: Tensor, pieces: sparse.csr_array) -> None:
        super().__init__(len(start), start.shape[1], _weight=start)
        self._pieces = pieces
        self.piece_vectors = nn.Parameter(start.new_zeros(pieces.shape[1], start.shape[1]))

    def forward(self, ids: Tensor) -> Tensor:
        if ids.ndim > 1:
            tokens, places = ids.unique(return_inverse=True)
            return functional.embedding(places, self(tokens))
        shared: Tensor = _SparseProduct.apply(self._pieces[ids.cpu().numpy()], self.piece_vectors)
        return super().forward(ids) + shared

    @torch.no_grad()
    def as_table(self) -> nn.Embedding:
        table = self(torch.arange(self.num_embeddings, device=self.weight.device))
        return nn.Embedding(self.num_embeddings, self.embedding_dim, _weight=table)


class _SparseProduct(torch.autograd.Function):
    """A fixed sparse matrix times vectors. SciPy's takes a quarter of the time of ``embedding_bag``."""

    @staticmethod
    def forward(ctx: Any, matrix: sparse.csr_array, vectors: Tensor) -> Tensor:
        ctx.matrix = matrix
        return torch.from_numpy(matrix @ vectors.detach().cpu().numpy()).to(vectors.device)

    @staticmethod
    def backward(ctx: Any, upstream: Tensor) -> tuple[None, Tensor]:
        return None, torch.from_numpy(ctx.matrix.T @ upstream.cpu().numpy()).to(upstream.device)


class Specialist(Network):
    """A network in training, with spelled embeddings and standardized features. Both fold away.

    Features are cut off at a floor, which folds into the ReLU. Most filters are then silent on a report, and an
    explanation passes them over.
    """

    mean: Tensor
    variance: Tensor

    def __init__(self, start: Network, pieces: sparse.csr_array, floor: float) -> None:
        # A floor silences many features already, so fewer are dropped at random.
        super().__init__(start.trunk, {}, dropout=start.dropout.p * (2 / 3 if floor > _FIRST_FLOOR else 1))
        self._floor = self._last_floor = floor
        self._gain = 1 + 0.7 * (floor - _FIRST_FLOOR)  # restores the spread that the floor takes away
        self.tasks, self.heads = start.tasks, start.heads
        self._spelled = self.trunk.embedding = SpelledEmbedding(start.trunk.embedding.weight.detach(), pieces)
        device = self._spelled.weight.device
        self.register_buffer("mean", torch.zeros(self.trunk.feature_count, device=device))
        self.register_buffer("variance", torch.ones(self.trunk.feature_count, device=device))
        # Its own, because threads would draw from torch's shared one in any order.
        self._random = torch.Generator(device).manual_seed(int(torch.randint(2**62, ())))

    def advance(self, share_done: float) -> None:
        self._floor = _FIRST_FLOOR + (self._last_floor - _FIRST_FLOOR) * min(share_done / _RISING_SHARE, 1)

    def classify(self, features: Tensor) -> dict[str, Tensor]:
        from_batch, kept = self.training and len(features) > 1, 1 - self.dropout.p
        features = functional.batch_norm(features, self.mean, self.variance, training=from_batch, eps=_VARIANCE_FLOOR)
        features = (features.clamp(min=self._floor) - max(self._floor, 0)) * self._gain
        if self.training:
            draws = torch.rand(features.shape, generator=self._random, device=features.device)
            features = features * (draws < kept) / kept
        return {task: head(features) for task, head in zip(self.tasks, self.heads, strict=True)}

    @torch.no_grad()
    def folded(self) -> FrozenNetwork:
        """The plain network with the same logits. This one is spent afterwards."""
        spread = (self.variance + _VARIANCE_FLOOR).sqrt()
        cut = (self.mean + self._floor * spread).relu()
        for convolution, part in zip(self.trunk.convolutions, cut.split(self.trunk.filters), strict=True):
            convolution.get_parameter("bias").sub_(part)
        for head in self.heads:
            weight, bias = head.parameters()
            weight.mul_(self._gain / spread)
            bias.add_(weight @ (cut - self.mean - max(self._floor, 0) * spread))
        self.trunk.embedding = self._spelled.as_table()
        return self.frozen()


def specialties(tasks: Sequence[str], networks: int) -> list[Sequence[str]]:
    """Each network's tasks, dealt out in turn until every network has one and every task has a network."""
    return [tasks[index % len(tasks) :: networks] for index in range(networks)]


def feature_floors(tasks: Sequence[str], settings: Settings) -> list[float]:
    """Each network's. The first specialists of some tasks keep the low one."""
    floors = [settings.feature_floor] * settings.specialists
    for task in _NEVER_SPARSE.intersection(tasks):
        floors[tasks.index(task) % len(floors)] = _FIRST_FLOOR
    return floors


def _emphasis(task: str, favoured: Sequence[str]) -> float:
    return 1.0 if task in favoured else max(_HELPS.get((own, task), _OTHER_TASKS) for own in favoured)


def fit_specialists(
    specialists: Sequence[Specialist],
    examples: Examples,
    lessons: Lessons | None,
    tuning: Examples,
    settings: Settings,
    seed: int,
    progress: Steps,
) -> tuple[tuple[FrozenNetwork, ...], pd.DataFrame]:
    """Plain networks, and the history of each task's first specialist."""
    tasks = specialists[0].tasks
    favoured = specialties(tasks, len(specialists))
    learners = [
        Learner(
            network,
            examples,
            settings if _TAUGHT_IN_FULL.intersection(own) else replace(settings, lessons=settings.lessons // 4 + 1),
            seed * len(specialists) + index,
            emphasis={task: _emphasis(task, own) for task in tasks},
            lessons=lessons if lessons and not lessons.examples.labels.keys().isdisjoint(own) else None,
        )
        for index, (network, own) in enumerate(zip(specialists, favoured, strict=True))
    ]
    rows = []
    for epoch in range(1, settings.epochs + 1):
        losses = run_epoch(learners, epoch, {}, progress)
        for specialist in specialists:
            specialist.forbid_abstention()
        performances = run_parallel(lambda learner: learner.measure(tuning), learners[: len(tasks)])
        for index, task in enumerate(tasks):
            first = index % len(learners)
            fared = {"alpha": math.nan, "loss": losses[first][task], **asdict(performances[first][task])}
            rows.append({"epoch": epoch, "task": task, **fared})
    return tuple(specialist.folded() for specialist in specialists), pd.DataFrame(rows)
