"""The README's table of speeds, each beside its peer: ``python -m benchmarks.speed STUDY``.

STUDY needs a histology task and a test split, and isn't changed. Both sides use all cores. A peer runs at its best
batch size on a sample of the work, and its time is scaled up.
"""

import shutil
import subprocess
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from statistics import mean, median
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import pandas as pd
import torch
from numpy.typing import NDArray

import dac_core
from dac_core.diagnosis.summary import summarize
from dac_core.explain.engines import explain_text
from dac_core.explain.explanation import CONFIDENCE, Target
from dac_core.explain.reference import plain_network, run_lime
from dac_core.kernels.pool import WORKERS
from dac_core.models.cnn.classifier import Classifier
from dac_core.models.cnn.network import Network, plain_features
from dac_core.models.protocol import ABSTAIN
from dac_core.models.tokens import Batch, TokenIds
from dac_core.reports.splits import assign_roles
from dac_core.store.study import StudyFolder
from dac_core.workflows.explain import explain_study

Rows = NDArray[np.intp]
Row = tuple[str, float, str, float]  # the work, its seconds, the peer, and the peer's seconds

SAMPLES = 100_000
LIME_SAMPLES = 256
BATCH_SIZES = (1, 4, 16, 64)
SAMPLED_REPORTS = 256
BULK_REPORTS = 192


def seconds(work: Callable[..., object], *arguments: Any, **options: Any) -> float:
    start = time.perf_counter()
    work(*arguments, **options)
    return time.perf_counter() - start


def held_out_texts(reports: Path, roles: Sequence[str] = ("tuning", "test", "external")) -> "pd.Series[str]":
    table = pd.read_csv(reports, dtype=str, keep_default_na=False)
    return table["text"][assign_roles(table, seed=0).isin(roles)]


def all_targets(classifier: Classifier, text: str) -> list[Target]:
    """What ``dac explain`` stores: each task's best class, abstain output and confidence."""
    logits = classifier.text_logits([text])
    best = {task: classes[logits[task][0, :-1].argmax()] for task, classes in classifier.classes.items()}
    return [Target(task, output) for task in best for output in (best[task], ABSTAIN, CONFIDENCE)]


def best_histology(classifier: Classifier, text: str) -> list[Target]:
    return [target for target in all_targets(classifier, text) if target.task == "histology"][:1]


def explanation_seconds(classifier: Classifier, text: str, samples: int) -> float:
    targets = best_histology(classifier, text)
    return median(seconds(explain_text, classifier, text, targets, samples=samples) for _ in range(3))


def lime_seconds(classifier: Classifier, text: str, targets: list[Target]) -> float:
    ids = classifier.vocabulary.tokenize(text).ids
    networks = [plain_network(classifier, ids, targets, batch_size=size) for size in BATCH_SIZES]
    keeps = np.ones((max(BATCH_SIZES), len(ids)), dtype=bool)
    run_lime(networks[0], samples=8, top=40, seed=0)  # Imports the package.
    fastest = min(networks, key=lambda network: seconds(network.outputs, keeps))
    return seconds(run_lime, fastest, samples=LIME_SAMPLES, top=40, seed=0) * SAMPLES / LIME_SAMPLES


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
    """From raw text to logits, with no diagnosis reader and no rules."""
    vocabulary, networks = classifier.vocabulary, [Network.from_frozen(network) for network in classifier.networks]

    def plain(rows: Rows) -> list[dict[str, torch.Tensor]]:
        batch = Batch.of([vocabulary.ids(vocabulary.split(texts[row])) for row in rows])
        return [network.classify(plain_features(network.trunk, batch)) for network in networks]

    encoded = vocabulary.encode(texts).ids
    return min(baseline_seconds(plain, encoded, size) for size in BATCH_SIZES)


def predictions(study: StudyFolder, texts: list[str]) -> Iterator[Row]:
    opened = dac_core.open_study(study.path)
    opened.predict(texts[:1])  # Loads the model and the kernels.
    first, *later = (seconds(opened.predict, texts) for _ in range(4))
    peer, reader = conv1d_seconds(study.classifier, texts), "on" if study.diagnoses.is_on else "off"
    yield f"The first `study.predict` of {len(texts):,} reports, with the reader {reader}", first, "`conv1d`", peer
    yield "A later one", median(later), "`conv1d`", peer

    pd.DataFrame({"text": texts[:1]}).to_csv(file := study.path.with_name("one.csv"), index=False)
    command = [sys.executable, "-m", "dac_core", "predict", study.path, file]
    taken = median(seconds(subprocess.run, command, capture_output=True, check=True) for _ in range(3))
    yield "`dac predict` on one report, with its start", taken, "", np.nan


def reading(study: StudyFolder, _: list[str]) -> Iterator[Row]:
    """The reader remembers spellings, so it gets reports that it hasn't met."""
    texts = study.reports_with_text(filters=[("role", "in", ["tuning", "calibration"])])["text"]
    yield f"The diagnosis reader on {len(texts):,} reports, on one core", seconds(summarize, texts), "", np.nan


def explanations(study: StudyFolder, texts: list[str]) -> Iterator[Row]:
    classifier = study.classifier
    lengths = classifier.vocabulary.encode(texts).word_counts
    usual, long = ([texts[row] for row in np.abs(lengths - words).argsort()[:3]] for words in (500, 1300))
    ours = mean(explanation_seconds(classifier, text, SAMPLES) for text in usual)
    with_a_say = tuple(network for network in classifier.networks if "histology" in network.tasks)
    needed = Classifier(classifier.vocabulary, with_a_say, {"histology": classifier.classes["histology"]})
    for peer, model in (("`lime`", classifier), ("`lime`, on histology's networks alone", needed)):
        taken = mean(lime_seconds(model, text, best_histology(classifier, text)) for text in usual)
        yield "Explaining histology: 500 words, 100,000 samples", ours, peer, taken
    by_samples = {
        count: mean(explanation_seconds(classifier, text, count) for text in long) for count in (1300, 2000, 20_000)
    }
    for count in (1300, 2000):
        yield f"1,300 words, {count:,} samples", by_samples[count], "20,000 samples", by_samples[20_000]

    explain_study(study, limit=2)  # Compiles what only several outputs need.
    reports = len(study.explorable().reports)
    taken = seconds(explain_study, study, limit=2 + BULK_REPORTS) * reports / min(BULK_REPORTS, reports)
    yield f"`dac explain` on {reports:,} reports, scaled up from {BULK_REPORTS}", taken, "", np.nan


def main(path: Path) -> None:
    torch.set_num_threads(WORKERS)
    print("| Work | Seconds | Peer | Its seconds | Times as fast |\n| --- | ---: | --- | ---: | ---: |")
    with TemporaryDirectory() as folder:
        study = StudyFolder(shutil.copytree(path, Path(folder, "study"), ignore=shutil.ignore_patterns("explanations")))
        texts = study.reports_with_text(filters=[("role", "==", "test")])["text"].tolist()
        for rows in (predictions, reading, explanations):
            for work, ours, peer, theirs in rows(study, texts):
                against = f"{theirs:,.2f} | {theirs / ours:,.1f}" if peer else "|"
                print(f"| {work} | {ours:,.2f} | {peer} | {against} |", flush=True)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
