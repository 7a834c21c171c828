"""The multitask convolutional network in torch: its plain ``conv1d`` form, and a fast one that works from tables."""

import copy
from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn
from torch.nn import functional

from dac_core.kernels.pool import WORKERS, even_slices, kernel, run_parallel
from dac_core.kernels.products import Floats
from dac_core.models.cnn.frozen import FrozenNetwork, FrozenTrunk, Head
from dac_core.models.cnn.pooling import pool, split_into_tiles
from dac_core.models.protocol import NEVER
from dac_core.models.tokens import Batch, TokenIds

_GPU_BATCH = 64


class Trunk(nn.Module):
    """Embeddings, convolutions, ReLU and a maximum over positions.

    Windows lie wholly inside a report. A report shorter than a window gets one window, whose missing words add
    nothing, and a report without words has zero features.
    """

    def __init__(self, *, vocabulary_size: int, embedding_width: int, widths: Sequence[int], filters: int) -> None:
        super().__init__()
        self.widths = tuple(widths)
        self.filters, self.feature_count = filters, len(widths) * filters
        self.embedding = nn.Embedding(vocabulary_size, embedding_width)
        self.convolutions = nn.ModuleList(nn.Conv1d(embedding_width, filters, width) for width in widths)

    @classmethod
    def from_frozen(cls, frozen: FrozenTrunk) -> "Trunk":
        tokens, depth = frozen.embeddings.shape
        trunk = cls(vocabulary_size=tokens, embedding_width=depth, widths=frozen.widths, filters=frozen.filters)
        _fill(trunk.embedding, frozen.embeddings)
        for convolution, weight, bias in zip(trunk.convolutions, frozen.weights, frozen.biases, strict=True):
            _fill(convolution, weight, bias)
        return trunk

    def frozen(self) -> FrozenTrunk:
        embeddings, *arrays = _arrays(self)
        return FrozenTrunk(embeddings, arrays[::2], arrays[1::2])

    def forward(self, ids: Tensor, lengths: Tensor) -> Tensor:
        """Features (reports, widths × filters), width by width, of padded ``ids`` (reports, longest)."""
        ids = functional.pad(ids, (0, max(max(self.widths) - ids.shape[1], 0)))
        positions = torch.arange(ids.shape[1], device=ids.device)
        embedded = (self.embedding(ids) * (positions < lengths[:, None])[..., None]).transpose(1, 2)
        pooled = []
        for width, convolution in zip(self.widths, self.convolutions, strict=True):
            values = convolution(embedded)
            windows = torch.where(lengths > 0, (lengths - width + 1).clamp(min=1), 0)
            padding = positions[: values.shape[2]] >= windows[:, None]
            pooled.append(values.masked_fill(padding[:, None, :], 0.0).amax(dim=2).relu())
        return torch.cat(pooled, dim=1)


class Network(nn.Module):
    """One trunk, and for each task a linear head whose last output is abstain."""

    def __init__(self, trunk: Trunk, class_counts: Mapping[str, int], *, dropout: float = 0.5) -> None:
        super().__init__()
        self.trunk = trunk
        self.tasks = tuple(class_counts)
        self.dropout = nn.Dropout(dropout)
        # A list, because a task may be named anything, and a module may not.
        self.heads = nn.ModuleList(nn.Linear(trunk.feature_count, count + 1) for count in class_counts.values())

    @classmethod
    def from_frozen(cls, frozen: FrozenNetwork) -> "Network":
        network = cls(
            Trunk.from_frozen(frozen.trunk), {task: len(head.bias) - 1 for task, head in frozen.heads.items()}
        )
        for layer, head in zip(network.heads, frozen.heads.values(), strict=True):
            _fill(layer, head.weight, head.bias)
        return network.eval()

    def frozen(self) -> FrozenNetwork:
        heads = {
            task: Head(weight, bias) for task, (weight, bias) in zip(self.tasks, map(_arrays, self.heads), strict=True)
        }
        return FrozenNetwork(self.trunk.frozen(), heads)

    def copy_for(self, task: str) -> "Network":
        """An independent copy with this task's head alone."""
        single = copy.deepcopy(self)
        single.tasks, single.heads = (task,), nn.ModuleList([single.heads[self.tasks.index(task)]])
        return single

    @torch.no_grad()
    def forbid_abstention(self) -> None:
        """Hold abstain far below the mean class. It never wins, and its margin still falls as one class stands out."""
        for head in self.heads:
            weight, bias = head.parameters()
            weight[-1], bias[-1] = weight[:-1].mean(dim=0), bias[:-1].mean() - NEVER

    @torch.no_grad()
    def reset_abstention(self) -> None:
        """Make the abstain logits zero, from where they can learn."""
        for parameter in self.heads.parameters():
            parameter[-1] = 0

    def advance(self, share_done: float) -> None:
        """Called before each step of training, for a kind of network that changes as it goes on."""

    def classify(self, features: Tensor) -> dict[str, Tensor]:
        features = self.dropout(features)
        return {task: head(features) for task, head in zip(self.tasks, self.heads, strict=True)}

    def forward(self, ids: Tensor, lengths: Tensor) -> dict[str, Tensor]:
        return self.classify(self.trunk(ids, lengths))


def _arrays(module: nn.Module) -> list[Floats]:
    return [parameter.detach().cpu().numpy().copy() for parameter in module.parameters()]


def _fill(module: nn.Module, *arrays: Floats) -> None:
    for parameter, array in zip(module.parameters(), arrays, strict=True):
        parameter.detach().numpy()[...] = array


def best_device() -> torch.device:
    return torch.device("cuda" if torch.cuda.is_available() else "cpu")


def plain_features(trunk: Trunk, batch: Batch) -> Tensor:
    """The reference form, on the device that holds the trunk."""
    lengths = np.diff(batch.starts)
    inside = np.arange(lengths.max(initial=0)) < lengths[:, None]
    ids = np.zeros(inside.shape, dtype=np.int64)
    ids[inside] = batch.ids
    features: Tensor = trunk(*(torch.from_numpy(array).to(trunk.embedding.weight.device) for array in (ids, lengths)))
    return features


@torch.no_grad()
def device_features(frozen: FrozenTrunk, batch: Batch, device: torch.device) -> Floats:
    """The plain form, in groups of like length."""
    # Doubles, because a GPU rounds a float convolution's inputs to ten bits, and decisions must match the CPU's.
    trunk = Trunk.from_frozen(frozen).to(device, torch.float64)
    reports = np.split(batch.ids, batch.starts[1:-1])
    features = np.empty((len(batch), trunk.feature_count), dtype=np.float32)
    for rows in np.split(np.argsort(np.diff(batch.starts)), range(_GPU_BATCH, len(batch), _GPU_BATCH)):
        features[rows] = plain_features(trunk, Batch.of([reports[row] for row in rows])).cpu().numpy()
    return features


def fast_features(trunk: Trunk, batch: Batch) -> Tensor:
    """The values and gradients of ``plain_features``, at a cost set by the batch's distinct tokens. CPU only."""
    tokens, renumbered = batch.distinct()
    embeddings = trunk.embedding(torch.from_numpy(tokens))
    features: Tensor = _PooledConvolution.apply(renumbered, embeddings, *trunk.convolutions.parameters())
    return features


class _PooledConvolution(torch.autograd.Function):
    """``parameters`` are the weight and then the bias of each convolution."""

    @staticmethod
    def forward(ctx: Any, batch: Batch, embeddings: Tensor, *parameters: Tensor) -> Tensor:
        rows, *arrays = (tensor.detach().numpy() for tensor in (embeddings, *parameters))
        tiles = split_into_tiles(arrays[::2], arrays[1::2])
        pooled, winners = pool(tiles, lambda index: tiles[index].table(rows), batch)
        features = torch.from_numpy(pooled)
        ctx.batch, ctx.winners = batch, winners
        ctx.save_for_backward(features, embeddings, *parameters[::2])
        return features

    @staticmethod
    def backward(ctx: Any, upstream: Tensor) -> tuple[Tensor | None, ...]:
        features, embeddings, *weights = (tensor.detach().numpy() for tensor in ctx.saved_tensors)
        slopes = np.split(upstream.numpy() * (features > 0), len(weights), axis=1)
        firsts = np.split(ctx.winners.T.astype(np.int64, order="C") + ctx.batch.starts[:-1], len(weights))
        wins = [(slope.T.copy(), first, ctx.batch.starts[1:]) for slope, first in zip(slopes, firsts, strict=True)]
        to_embeddings, to_weights = _gradients(ctx.batch.ids, embeddings, weights, wins)
        gradients = [to_embeddings]
        for to_weight, slope in zip(to_weights, slopes, strict=True):
            gradients += [to_weight, slope.sum(axis=0)]
        return None, *map(torch.from_numpy, gradients)


# For each (filter, report): the loss's slope, where in the batch the best window starts, and where the report ends.
Wins = tuple[Floats, NDArray[np.int64], NDArray[np.int64]]


def _gradients(
    ids: TokenIds, embeddings: Floats, weights: list[Floats], wins: list[Wins]
) -> tuple[Floats, list[Floats]]:
    """Only a filter's best window has a gradient. Each sum has one owner and one order, whatever the core count."""
    to_embeddings = np.zeros_like(embeddings)
    to_weights = [np.empty_like(weight) for weight in weights]

    def add_to_embeddings(part: int) -> None:
        for weight, win in zip(weights, wins, strict=True):
            _add_embedding_gradient(ids, *win, weight, part, WORKERS, to_embeddings)

    jobs = [partial(add_to_embeddings, part) for part in range(WORKERS)]
    jobs += [
        partial(_weight_gradient, ids, slopes[filters], firsts[filters], ends, embeddings, to_weight[filters])
        for (slopes, firsts, ends), to_weight in zip(wins, to_weights, strict=True)
        for filters in even_slices(len(to_weight))
    ]
    run_parallel(lambda job: job(), jobs)
    return to_embeddings, to_weights


@kernel
def _add_embedding_gradient(
    ids: TokenIds,
    slopes: Floats,
    firsts: NDArray[np.int64],
    ends: NDArray[np.int64],
    weight: Floats,
    part: int,
    parts: int,
    out: Floats,
) -> None:
    filters, depth, taps = weight.shape
    by_tap = np.empty((taps, depth), dtype=np.float32)
    for unit in range(filters):
        for tap in range(taps):
            for step in range(depth):
                by_tap[tap, step] = weight[unit, step, tap]
        for report in range(len(ends)):
            slope, first = slopes[unit, report], firsts[unit, report]
            for tap in range(min(taps, ends[report] - first) if slope else 0):
                token = ids[first + tap]
                if token % parts == part:
                    for step in range(depth):
                        out[token, step] += slope * by_tap[tap, step]


@kernel
def _weight_gradient(
    ids: TokenIds, slopes: Floats, firsts: NDArray[np.int64], ends: NDArray[np.int64], embeddings: Floats, out: Floats
) -> None:
    filters, depth, taps = out.shape
    by_tap = np.zeros((taps, depth), dtype=np.float32)
    for unit in range(filters):
        for report in range(len(ends)):
            slope, first = slopes[unit, report], firsts[unit, report]
            for tap in range(min(taps, ends[report] - first) if slope else 0):
                token = ids[first + tap]
                for step in range(depth):
                    by_tap[tap, step] += slope * embeddings[token, step]
        for tap in range(taps):
            for step in range(depth):
                out[unit, step, tap] = by_tap[tap, step]
                by_tap[tap, step] = 0
