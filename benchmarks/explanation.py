"""Explanations, beside the ``lime`` package on plain ``conv1d``: ``python -m benchmarks.explanation MODEL REPORTS``."""

import sys
import time
import tracemalloc
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import torch

from dac_core.explain.engines import explain_text
from dac_core.explain.explanation import CONFIDENCE, Target
from dac_core.explain.reference import PlainNetwork, run_lime
from dac_core.explain.windows import list_pairs
from dac_core.kernels.pool import WORKERS, run_parallel
from dac_core.models.cnn.classifier import Classifier
from dac_core.models.cnn.network import Network, Trunk
from dac_core.models.cnn.storage import load_classifier
from dac_core.models.protocol import ABSTAIN
from dac_core.reports.splits import assign_roles

SAMPLES = 100_000
LENGTHS = (150, 500, 1500)
REPORTS_PER_LENGTH = 3
BASELINE_SAMPLES = 256
BATCH_SIZES = (1, 2, 4, 8, 16, 32, 64)
BULK_SAMPLES = 20_000
BULK_REPORTS = 48
PAPER_CLASSES = {"site": 70, "subsite": 314, "histology": 547, "laterality": 7, "behavior": 4, "grade": 9}

Row = dict[str, Any]


def seconds(work: Callable[..., object], *arguments: Any, **options: Any) -> float:
    start = time.perf_counter()
    work(*arguments, **options)
    return time.perf_counter() - start


def held_out_texts(reports: Path, roles: Sequence[str] = ("tuning", "test", "external")) -> "pd.Series[str]":
    table = pd.read_csv(reports, dtype=str, keep_default_na=False)
    return table["text"][assign_roles(table, seed=0).isin(roles)]


def all_targets(classifier: Classifier, text: str) -> list[Target]:
    """What ``dac explain`` stores: each task's best class, abstain output and confidence."""
    logits = classifier.logits([classifier.vocabulary.tokenize(text).ids])
    best = {task: classes[logits[task][0, :-1].argmax()] for task, classes in classifier.classes.items()}
    return [Target(task, output) for task in best for output in (best[task], ABSTAIN, CONFIDENCE)]


def histology_alone(classifier: Classifier, text: str) -> list[Target]:
    return [target for target in all_targets(classifier, text) if target.task == "histology"][:1]


def with_paper_classes(classifier: Classifier) -> Classifier:
    """The trained trunk under untrained heads of the paper's sizes. A head's cost doesn't depend on its weights."""
    torch.manual_seed(0)
    classes = {task: tuple(map(str, range(count))) for task, count in PAPER_CLASSES.items()}
    return Classifier(
        classifier.vocabulary, (Network(Trunk.from_frozen(classifier.trunks[0]), PAPER_CLASSES).frozen(),), classes
    )


def peak_flops() -> float:
    """The best rate of a large float32 matrix product on all cores."""
    matrix = torch.rand(2048, 2048)
    return 2 * 2048**3 / min(seconds(torch.mm, matrix, matrix) for _ in range(5))


def lime_seconds(classifier: Classifier, text: str) -> float:
    """The package at its best batch size, scaled up from a few hundred samples."""
    ids, targets = classifier.vocabulary.tokenize(text).ids, histology_alone(classifier, text)
    networks = [PlainNetwork(classifier, ids, targets, batch_size=size) for size in BATCH_SIZES]
    keeps = np.ones((max(BATCH_SIZES), len(ids)), dtype=bool)
    fastest = min(networks, key=lambda network: min(seconds(network.outputs, keeps) for _ in range(2)))
    run_lime(fastest, samples=8, top=40, seed=0)  # Imports the package.
    return seconds(run_lime, fastest, samples=BASELINE_SAMPLES, top=40, seed=0) * SAMPLES / BASELINE_SAMPLES


def measure(classifier: Classifier, text: str, targets: Sequence[Target], flops: float) -> Row:
    """Time and memory, and their floors: the heads' product at the peak rate; one copy of the masks and outputs."""
    tracemalloc.start()  # The kernels allocate nothing, so NumPy's arrays are all that there is to trace.
    explain_text(classifier, text, targets, samples=SAMPLES)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    ids = classifier.vocabulary.tokenize(text).ids
    logits = sum(len(classifier.classes[task]) + 1 for task in {target.task for target in targets})
    live_filters = len(list_pairs(classifier.trunks, ids).features)
    return {
        "seconds": np.median([seconds(explain_text, classifier, text, targets, samples=SAMPLES) for _ in range(3)]),
        "floor_seconds": 2 * SAMPLES * live_filters * logits / flops,
        "megabytes": peak / 1e6,
        "floor_megabytes": SAMPLES * (len(ids) / 8 + 8 * len(targets)) / 1e6,
    }


def compare(classifier: Classifier, texts: Sequence[str], label: str, flops: float) -> list[Row]:
    """One output against the ``lime`` package, and all outputs against that one. Each is a mean over ``texts``."""
    one, every = (
        pd.DataFrame([measure(classifier, text, targets(classifier, text), flops) for text in texts]).mean().to_dict()
        for targets in (histology_alone, all_targets)
    )
    lime = lime_seconds(classifier, texts[0])
    return [
        {
            "work": f"one explanation, {label}",
            "baseline": "lime package",
            "baseline_seconds": lime,
            "ratio": lime / one["seconds"],
            **{str(name): value for name, value in one.items()},
        },
        {
            "work": f"all tasks, three outputs each, {label}",
            "baseline": "histology alone (lower ratio is better)",
            "baseline_seconds": one["seconds"],
            "ratio": every["seconds"] / one["seconds"],
            **{str(name): value for name, value in every.items()},
        },
    ]


def bulk(classifier: Classifier, texts: "pd.Series[str]", lengths: "pd.Series[int]") -> Row:
    """A report to a core, as ``dac explain`` works, scaled up from reports spread evenly over the lengths."""
    ranks = ((np.arange(BULK_REPORTS) + 0.5) * len(texts) / BULK_REPORTS).astype(int)
    jobs = [(text, all_targets(classifier, text)) for text in texts[lengths.sort_values().index[ranks[::-1]]]]
    taken = seconds(run_parallel, lambda job: explain_text(classifier, *job, samples=BULK_SAMPLES), jobs)
    work = f"all outputs of {len(texts):,} held-out reports, {BULK_SAMPLES:,} samples"
    return {"work": work, "seconds": taken * len(texts) / BULK_REPORTS}


def run(model_folder: Path, reports_path: Path) -> pd.DataFrame:
    """``model_folder`` is one that ``save_classifier`` wrote, with a histology task; ``reports_path`` a CSV file."""
    torch.set_num_threads(WORKERS)
    classifier = load_classifier(model_folder)
    texts = held_out_texts(reports_path)
    lengths = texts.map(lambda text: len(classifier.vocabulary.tokenize(text).ids))
    nearest = {words: texts[(lengths - words).abs().nsmallest(REPORTS_PER_LENGTH).index].tolist() for words in LENGTHS}
    explain_text(classifier, texts.iloc[0], all_targets(classifier, texts.iloc[0]), samples=1000)  # Compiles.
    flops = peak_flops()
    rows = [row for words in LENGTHS for row in compare(classifier, nearest[words], f"{words:,} words", flops)]
    rows += compare(with_paper_classes(classifier), nearest[500][:1], "500 words, the paper's class counts", flops)
    table = pd.DataFrame([*rows, bulk(classifier, texts, lengths)])
    first = ["work", "seconds", "baseline", "baseline_seconds", "ratio"]
    return table[first + [name for name in table if name not in first]]


if __name__ == "__main__":
    print(run(*map(Path, sys.argv[1:])).to_string(index=False, float_format="{:.2f}".format, na_rep=""))
