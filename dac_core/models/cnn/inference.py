"""The features of a trunk that has finished learning."""

import copy

import numpy as np
import torch

from dac_core.kernels.pool import run_parallel
from dac_core.kernels.products import Floats
from dac_core.models.cnn.batches import Batch
from dac_core.models.cnn.network import Trunk
from dac_core.models.cnn.pooling import pool, split_into_tiles

# From this many reports on, a table of the whole vocabulary costs only a few times that of the batch's own tokens.
BIG_BATCH = 256

_GPU_BATCH = 64


class FrozenTrunk:
    """Safe to call from several threads. At worst two of them build the same table."""

    def __init__(self, trunk: Trunk) -> None:
        self._embeddings, *arrays = (parameter.detach().cpu().numpy() for parameter in trunk.parameters())
        self._tiles = split_into_tiles(arrays[::2], arrays[1::2])
        self._tables: list[Floats] | None = None
        self._trunk = trunk

    def features(self, batch: Batch) -> Floats:
        if len(batch) >= BIG_BATCH and torch.cuda.is_available():
            return device_features(self._trunk, batch, torch.device("cuda"))
        if len(batch) >= BIG_BATCH and self._tables is None:
            self._tables = run_parallel(lambda tile: tile.table(self._embeddings), self._tiles)
        if self._tables is not None:
            return pool(self._tiles, self._tables.__getitem__, batch)[0]
        tokens, renumbered = batch.distinct()
        embeddings = self._embeddings[tokens]
        return pool(self._tiles, lambda index: self._tiles[index].table(embeddings), renumbered)[0]


@torch.no_grad()
def device_features(trunk: Trunk, batch: Batch, device: torch.device) -> Floats:
    """The plain form on a copy of the trunk, in groups of like length."""
    # Doubles, because a GPU rounds a float convolution's inputs to ten bits, and decisions must match the CPU's.
    trunk = copy.deepcopy(trunk).to(device, torch.float64)
    reports = np.split(batch.ids, batch.starts[1:-1])
    features = np.empty((len(batch), trunk.feature_count), dtype=np.float32)
    for rows in np.split(np.argsort(np.diff(batch.starts)), range(_GPU_BATCH, len(batch), _GPU_BATCH)):
        features[rows] = trunk(*Batch.of([reports[row] for row in rows]).padded(device)).cpu().numpy()
    return features
