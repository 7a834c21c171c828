"""Several networks that each favour one task, trained side by side and then folded into plain ones.

Once they have learnt their classes, ``finish`` fits each one's say in a task, and the abstain outputs.
"""

import math
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import asdict, replace
from typing import Any

import numpy as np
import pandas as pd
import torch
from scipy import sparse
from torch import Tensor, nn
from torch.nn import functional

from dac_core.kernels.pool import run_parallel
from dac_core.models.cnn.abstention import MISSING, TuningRates, losses_from_odds
from dac_core.models.cnn.classifier import Classifier
from dac_core.models.cnn.examples import Examples, Lessons
from dac_core.models.cnn.frozen import FrozenNetwork, Head
from dac_core.models.cnn.learner import Learner, Steps, run_epoch
from dac_core.models.cnn.network import Network
from dac_core.models.cnn.settings import Settings
from dac_core.models.protocol import NEVER
from dac_core.models.tokens import UNKNOWN

# The weight of a task in the loss of another's specialist, where the two tell of each other.
_HELPS = {
    ("site", "histology"): 0.1,
    ("subsite", "site"): 0.3,
    ("histology", "site"): 0.1,
    ("histology", "behavior"): 0.1,
    ("behavior", "histology"): 1.0,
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
_RISING_SHARE = 0.3  # of training, in which the features' floor rises. A filter below it gets no gradient.

_OWN_SHARE = 0.5  # of a task's logits, which its specialists supply until the tuning reports say otherwise
# An explanation's cost grows with classes times networks, and the networks with the least say add next to nothing.
_MANY_CLASSES, _NETWORKS_FOR_MANY = 100, 3
_MOST_REPORTS = 4000  # that teach the abstain output
_MOST_LESSONS = 1000
_MASKED_SHARES = (0.0, 0.3, 0.6)
_DOUBT_RIDGE, _ABSTENTION_RIDGE = 0.01, 0.1
_ROUNDS = 60
_LEAST_DOUBT = 1e-4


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
    """Each network's. Histology's first specialist keeps the low one, since sparseness costs it accuracy."""
    floors = [settings.feature_floor] * settings.specialists
    if "histology" in tasks:
        floors[tasks.index("histology") % len(floors)] = _FIRST_FLOOR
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


def finish(
    draft: Classifier, examples: Examples, lessons: Lessons | None, tuning: Examples, settings: Settings, seed: int
) -> tuple[tuple[FrozenNetwork, ...], dict[str, TuningRates]]:
    """The draft's networks, which all have every task, with new heads; and how each task then fares."""
    held_out = torch.from_numpy(draft.features(tuning.reports))
    shown, shown_labels = _masked_copies(draft, examples, lessons, seed) if settings.abstain else (held_out, {})
    heads: list[dict[str, Head]] = [{} for _ in draft.networks]
    performances = {}
    for task, labels in tuning.labels.items():
        chosen, weight, bias = _joined_head(draft, task, held_out, labels)
        columns = torch.arange(held_out.shape[1]).view(len(heads), -1)[chosen].flatten()
        weight[-1], bias[-1] = weight[:-1].mean(dim=0), bias[:-1].mean() - NEVER
        if settings.abstain:
            weight[-1], bias[-1] = fit_abstention(
                shown[:, columns], shown_labels[task], weight[:-1], bias[:-1], settings.initial_alpha
            )
            bias[-1] -= own_threshold(functional.linear(held_out[:, columns], weight, bias), labels, settings)
        performances[task] = TuningRates.measure(functional.linear(held_out[:, columns], weight, bias), labels)
        # A classifier takes the mean of its networks' heads.
        for index, part in zip(chosen, weight.chunk(len(chosen), dim=1), strict=True):
            heads[index][task] = Head((part * len(chosen)).numpy(), bias.numpy())
    return tuple(FrozenNetwork(trunk, own) for trunk, own in zip(draft.trunks, heads, strict=True)), performances


def _masked_copies(
    draft: Classifier, examples: Examples, lessons: Lessons | None, seed: int
) -> tuple[Tensor, dict[str, Tensor]]:
    """Features and labels. The networks are sure of their training reports, so masking has to supply the hard cases."""
    random = np.random.default_rng(seed)
    rows = random.permutation(len(examples))[:_MOST_REPORTS]
    reports = [examples.reports[row] for row in rows]
    reports += lessons.examples.reports[:_MOST_LESSONS] if lessons else []
    features = draft.features(
        [np.where(random.random(len(ids)) < share, UNKNOWN, ids) for share in _MASKED_SHARES for ids in reports]
    )
    labels = {
        task: functional.pad(real[rows], (0, len(reports) - len(rows)), value=MISSING).repeat(len(_MASKED_SHARES))
        for task, real in examples.labels.items()
    }
    return torch.from_numpy(features), labels


@torch.no_grad()
def _joined_head(draft: Classifier, task: str, held_out: Tensor, labels: Tensor) -> tuple[list[int], Tensor, Tensor]:
    """The networks that get a say in the task, and one head on their features."""
    weights = [torch.from_numpy(network.heads[task].weight) for network in draft.networks]
    biases = torch.stack([torch.from_numpy(network.heads[task].bias) for network in draft.networks])
    parts = zip(held_out.chunk(len(weights), dim=1), weights, biases, strict=True)
    real = torch.stack([functional.linear(*part)[:, :-1] for part in parts], dim=2)
    own = torch.tensor([task in tasks for tasks in specialties(draft.tasks, len(weights))])
    usual = _OWN_SHARE * own / own.sum() + (1 - _OWN_SHARE) / len(weights)
    chosen, shares = list(range(len(weights))), fit_shares(real, labels, usual)
    if real.shape[1] > _MANY_CLASSES:
        chosen = sorted(shares.argsort(descending=True, stable=True)[:_NETWORKS_FOR_MANY].tolist())
        shares = fit_shares(real[:, :, chosen], labels, usual[chosen] / usual[chosen].sum())
    weight = torch.hstack([share * weights[index] for share, index in zip(shares, chosen, strict=True)])
    return chosen, weight, shares @ biases[chosen]


def fit_shares(real: Tensor, labels: Tensor, usual: Tensor) -> Tensor:
    """The positive factors on logits (reports, classes, networks) whose sum has the least log loss.

    They stay near ``usual`` where labels are few. Their total is free, so it is also the inverse temperature.
    """
    real, labels = real[labels >= 0], labels[labels >= 0]
    apart, together = torch.zeros(len(usual), requires_grad=True), torch.zeros((), requires_grad=True)

    def cost() -> Tensor:
        loss = functional.cross_entropy(real @ (usual * (apart + together).exp()), labels, reduction="sum")
        return loss + apart.square().sum() / 2 + 2 * together.square()

    _minimize(cost, [apart, together])
    return usual * (apart + together).detach().exp()


def _minimize(cost: Callable[[], Tensor], variables: list[Tensor]) -> None:
    optimizer = torch.optim.LBFGS(variables, max_iter=_ROUNDS, line_search_fn="strong_wolfe")

    def cost_with_gradient() -> Tensor:
        optimizer.zero_grad()
        value = cost()
        value.backward()
        return value

    optimizer.step(cost_with_gradient)


def fit_abstention(
    features: Tensor, labels: Tensor, weight: Tensor, bias: Tensor, alpha: float
) -> tuple[Tensor, Tensor]:
    """The weights and bias of an abstain logit beside these classes' logits, trained with the abstention loss.

    Errors are too few to fix so many weights. So they start from, and stay near, a logistic fit to the model's doubt.
    """
    real = functional.linear(features, weight, bias)
    doubt = (1 - real.softmax(dim=1).amax(dim=1)).clamp(min=_LEAST_DOUBT)
    # Both fits add to the mean class, which cancels whatever all the logits have in common.
    offset = real.mean(dim=1) - real.logsumexp(dim=1)
    mean, spread = features.mean(dim=0), features.std(dim=0).clamp(min=0.01)
    standard = (features - mean) / spread
    slopes, intercept = torch.zeros(len(mean), requires_grad=True), (doubt.logit() - offset).mean().requires_grad_()

    def doubt_cost() -> Tensor:
        loss = functional.binary_cross_entropy_with_logits(standard @ slopes + intercept + offset, doubt)
        return loss + _DOUBT_RIDGE * doubt.mean() * slopes.square().sum()

    _minimize(doubt_cost, [slopes, intercept])
    start, labelled = slopes.detach().clone(), labels != MISSING
    cross_entropy = functional.cross_entropy(real, labels, ignore_index=MISSING, reduction="none")[labelled]

    def abstention_cost() -> Tensor:
        losses = losses_from_odds((standard @ slopes + intercept + offset)[labelled], cross_entropy, alpha)
        return losses.sum() / max(len(losses), 1) + _ABSTENTION_RIDGE * (slopes - start).square().sum()

    _minimize(abstention_cost, [slopes, intercept])
    added = slopes.detach() / spread
    return weight.mean(dim=0) + added, bias.mean() + intercept.detach() - added @ mean


def own_threshold(logits: Tensor, labels: Tensor, settings: Settings) -> float:
    """The margin that retains the most tuning reports at the target accuracy, or as few as the cap allows.

    It is zero without labels, and where zero already retains every report.
    """
    logits, labels = logits[labels != MISSING], labels[labels != MISSING]
    if not len(labels):
        return 0.0
    best, predicted = logits[:, :-1].max(dim=1)
    margins, order = (logits[:, -1] - best).double().sort()
    counts = torch.arange(1, len(labels) + 1, dtype=torch.float64)
    # A threshold can't part reports with equal margins.
    allowed = (len(labels) - counts <= settings.max_abstention * len(labels)) & (
        margins.diff(append=margins[-1:] + 1) > 1e-4
    )
    on_target = allowed & ((predicted == labels)[order].cumsum(dim=0) / counts >= settings.target_accuracy)
    last = int(on_target.nonzero().max() if on_target.any() else allowed.nonzero().min())
    return max(float(margins[-1]) + 0.01, 0.0) if last == len(labels) - 1 else float(margins[last : last + 2].mean())
