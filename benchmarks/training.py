"""A training epoch, beside plain ``conv1d``: ``python -m benchmarks.training MODEL REPORTS.csv``."""

import sys
from pathlib import Path

import numpy as np
import pandas as pd
import torch

from benchmarks.speed import baseline_seconds, seconds
from dac_core.kernels.pool import WORKERS
from dac_core.models.cnn.classifier import load_classifier
from dac_core.models.cnn.examples import Examples
from dac_core.models.cnn.learner import Learner
from dac_core.models.cnn.network import Network, plain_features
from dac_core.models.cnn.settings import PRESETS
from dac_core.models.cnn.training import seeded_torch
from dac_core.reports.splits import assign_roles

BATCH_SIZES = (8, 16, 32, 64)


def run(study_model: Path, reports: Path) -> pd.DataFrame:
    """``study_model`` is a folder that ``save_classifier`` wrote, and ``reports`` the CSV file that trained it.

    Both sides go on training that network, with the same loss and optimizer.
    """
    classifier, settings = load_classifier(study_model), PRESETS["paper"]
    frame = pd.read_csv(reports, dtype=str, keep_default_na=False)
    train = frame[assign_roles(frame, seed=0) == "train"]
    examples = Examples.encode(train, classifier.vocabulary, classifier.classes)
    alphas = dict.fromkeys(classifier.tasks, settings.initial_alpha)
    fast, plain = (Learner(Network.from_frozen(classifier.networks[0]), examples, settings, seed=0) for _ in range(2))
    plain.features = plain_features

    with seeded_torch(0):
        fast.step(fast.shuffled_batches()[0], alphas)  # Compiles the kernels.
        epochs = [seconds(lambda: [fast.step(rows, alphas) for rows in fast.shuffled_batches()]) for _ in range(3)]
    torch.set_num_threads(WORKERS)
    baselines = {
        size: baseline_seconds(lambda rows: plain.step(rows, alphas), examples.reports, size) for size in BATCH_SIZES
    }
    ours, best_size = float(np.median(epochs)), min(baselines, key=baselines.__getitem__)
    row = {
        "work": "a training epoch",
        "reports": len(examples),
        "seconds": ours,
        "baseline_seconds": baselines[best_size],
        "baseline_batch_size": best_size,
        "ratio": baselines[best_size] / ours,
    }
    return pd.DataFrame([row])


if __name__ == "__main__":
    print(run(*map(Path, sys.argv[1:])).to_string(index=False))
