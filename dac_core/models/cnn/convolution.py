"""A trunk's features with gradients, from tables."""

from functools import partial
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from dac_core.kernels.pool import WORKERS, even_slices, kernel, run_parallel
from dac_core.kernels.products import Floats
from dac_core.models.cnn.batches import Batch
from dac_core.models.cnn.network import Trunk
from dac_core.models.cnn.pooling import pool, split_into_tiles
from dac_core.models.tokens import TokenIds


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
        winners = np.split(ctx.winners, len(weights), axis=1)
        wins = [_wins(ctx.batch, *pair) for pair in zip(slopes, winners, strict=True)]
        to_embeddings, to_weights = _gradients(ctx.batch.ids, embeddings, weights, wins)
        gradients = [to_embeddings]
        for to_weight, slope in zip(to_weights, slopes, strict=True):
            gradients += [to_weight, slope.sum(axis=0)]
        return None, *map(torch.from_numpy, gradients)


# For each (filter, report): the loss's slope, where in the batch the best window starts, and where the report ends.
Wins = tuple[Floats, NDArray[np.int64], NDArray[np.int64]]


def _wins(batch: Batch, slopes: Floats, winners: Floats) -> Wins:
    return slopes.T.copy(), winners.T.astype(np.int64, order="C") + batch.starts[:-1], batch.starts[1:]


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
