"""Batch prediction from raw text, beside plain ``conv1d``: ``python -m benchmarks.prediction MODEL REPORTS.csv``."""

import sys
import time
from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np
import pandas as pd
import torch
from numpy.typing import NDArray

from dac_core.kernels.pool import WORKERS
from dac_core.models.cnn.batches import Batch
from dac_core.models.cnn.network import Network, plain_features
from dac_core.models.cnn.storage import load_classifier
from dac_core.models.tokens import TokenIds

Rows = NDArray[np.intp]

BATCH_SIZES = (1, 4, 8, 16, 32, 64)
SAMPLED_REPORTS = 320


def seconds(work: Callable[[], object]) -> float:
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def baseline_seconds(work: Callable[[Rows], object], reports: Sequence[TokenIds], batch_size: int) -> float:
    """The time for all length-sorted batches, scaled up by padded words from batches spread evenly over the lengths."""
    lengths = np.array([len(ids) for ids in reports])
    batches = np.split(np.argsort(lengths), range(batch_size, len(reports), batch_size))
    words = np.array([len(rows) * lengths[rows].max() for rows in batches])
    count = min(max(SAMPLED_REPORTS // batch_size, 3), len(batches))
    sample = ((np.arange(count) + 0.5) * len(batches) / count).astype(int)
    work(batches[0])
    return float(seconds(lambda: [work(batches[index]) for index in sample]) * words.sum() / words[sample].sum())


def side_by_side(work: str, reports: int, ours: float, baselines: dict[int, float]) -> pd.DataFrame:
    """One row, against the baseline's best batch size."""
    batch_size = min(baselines, key=baselines.__getitem__)
    row = {
        "work": work,
        "reports": reports,
        "seconds": ours,
        "baseline_seconds": baselines[batch_size],
        "baseline_batch_size": batch_size,
        "ratio": baselines[batch_size] / ours,
    }
    return pd.DataFrame([row])


@torch.inference_mode()
def run(study_model: Path, reports: Path) -> pd.DataFrame:
    """``study_model`` is a folder that ``save_classifier`` wrote, and ``reports`` a CSV file with ``text``."""
    torch.set_num_threads(WORKERS)
    classifier = load_classifier(study_model)
    vocabulary = classifier.vocabulary
    texts = pd.read_csv(reports, dtype=str, keep_default_na=False)["text"].tolist()
    encoded = vocabulary.encode(texts).ids
    classifier.logits(encoded)  # Compiles the kernels and builds the table.
    networks = [Network.from_frozen(network) for network in classifier.networks]

    def plain(rows: Rows) -> list[dict[str, torch.Tensor]]:
        batch = Batch.of([vocabulary.ids(vocabulary.split(texts[row])) for row in rows])
        return [network.classify(plain_features(network.trunk, batch)) for network in networks]

    ours = float(np.median([seconds(lambda: classifier.logits(vocabulary.encode(texts).ids)) for _ in range(3)]))
    baselines = {size: baseline_seconds(plain, encoded, size) for size in BATCH_SIZES}
    return side_by_side("batch prediction from raw text", len(texts), ours, baselines)


if __name__ == "__main__":
    print(run(*map(Path, sys.argv[1:])).to_string(index=False))
