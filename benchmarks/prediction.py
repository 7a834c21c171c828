"""Prediction, now and in an earlier checkout: ``python -m benchmarks.prediction STUDY BEFORE``."""

import shutil
import sys
from collections.abc import Callable, Sequence
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import pandas as pd
import torch
from numpy.typing import NDArray

from benchmarks.checkouts import THIS_CHECKOUT, call_in, python_in, seconds, time_predictions
from dac_core.kernels.pool import WORKERS
from dac_core.models.cnn.batches import Batch
from dac_core.models.cnn.classifier import Classifier
from dac_core.models.cnn.network import Network, plain_features
from dac_core.models.tokens import TokenIds
from dac_core.store.study import StudyFolder

Rows = NDArray[np.intp]
Row = dict[str, Any]
Sides = dict[str, tuple[Path, Path]]  # a checkout, and the study that it opens

BATCH_SIZES = (1, 4, 8, 16, 32, 64)
SAMPLED_REPORTS = 320
ROUNDS = 5


def baseline_seconds(work: Callable[[Rows], object], reports: Sequence[TokenIds], batch_size: int) -> float:
    """The time for all length-sorted batches, scaled up by padded words from batches spread evenly over the lengths."""
    lengths = np.array([len(ids) for ids in reports])
    batches = np.split(np.argsort(lengths), range(batch_size, len(reports), batch_size))
    words = np.array([len(rows) * lengths[rows].max() for rows in batches])
    count = min(max(SAMPLED_REPORTS // batch_size, 3), len(batches))
    sample = ((np.arange(count) + 0.5) * len(batches) / count).astype(int)
    work(batches[0])
    return float(seconds(lambda: [work(batches[index]) for index in sample]) * words.sum() / words[sample].sum())


@torch.inference_mode()
def conv1d_seconds(classifier: Classifier, texts: Sequence[str]) -> float:
    """From raw text to logits, at the best batch size."""
    torch.set_num_threads(WORKERS)
    vocabulary, networks = classifier.vocabulary, [Network.from_frozen(network) for network in classifier.networks]

    def plain(rows: Rows) -> list[dict[str, torch.Tensor]]:
        batch = Batch.of([vocabulary.ids(vocabulary.split(texts[row])) for row in rows])
        return [network.classify(plain_features(network.trunk, batch)) for network in networks]

    encoded = vocabulary.encode(texts).ids
    return min(baseline_seconds(plain, encoded, size) for size in BATCH_SIZES)


def whole_command(sides: Sides, text: str, folder: Path) -> list[Row]:
    """``dac predict`` on one report, in turn with the bare imports. The first round fills the caches."""
    pd.DataFrame({"text": [text]}).to_csv(file := folder / "one.csv", index=False)
    commands: dict[str, tuple[Path, *tuple[object, ...]]] = {
        side: (checkout, "-m", "dac_core", "predict", study, file) for side, (checkout, study) in sides.items()
    }
    commands["imports"] = (THIS_CHECKOUT, "-c", "import pandas, pyarrow, numba")
    rounds = [{side: seconds(python_in, *command) for side, command in commands.items()} for _ in range(1 + ROUNDS)]
    taken = pd.DataFrame(rounds[1:]).median()
    work = "dac predict on one report, times as long as importing pandas, pyarrow and numba"
    return [
        {"work": work, "side": side, "seconds": taken[side], "ratio": taken[side] / taken["imports"]} for side in sides
    ]


def large_batch(sides: Sides, classifier: Classifier, texts: list[str]) -> list[Row]:
    baseline, rows = conv1d_seconds(classifier, texts), []
    for side, (checkout, study) in sides.items():
        runs = [call_in(checkout, time_predictions, str(study), texts) for _ in range(3)]
        for call, taken in zip(("first", "later"), np.median(runs, axis=0), strict=True):
            work = f"{call} study.predict on {len(texts):,} reports, times as fast as conv1d"
            rows.append({"work": work, "side": side, "seconds": taken, "ratio": baseline / taken})
    return rows


def run(study: Path, before: Path) -> pd.DataFrame:
    """``before`` is a checkout that can open ``study``, which isn't changed. The reports are its test split."""
    opened = StudyFolder(study)
    texts = opened.reports_with_text(filters=[("role", "==", "test")])["text"].tolist()
    with TemporaryDirectory() as folder:
        sides = {"before": (before, study)}
        for side, switch in (("now", "off"), ("now, with the diagnosis reader", "on")):
            copy = shutil.copytree(study, Path(folder, switch), ignore=shutil.ignore_patterns("explanations"))
            python_in(THIS_CHECKOUT, "-m", "dac_core", "screen", copy, f"--{switch}")
            sides[side] = (THIS_CHECKOUT, copy)
        rows = whole_command(sides, texts[0], Path(folder)) + large_batch(sides, opened.classifier, texts)
    return pd.DataFrame(rows).sort_values("work", kind="stable")


if __name__ == "__main__":
    print(run(*map(Path, sys.argv[1:])).to_string(index=False, float_format="{:.2f}".format))
