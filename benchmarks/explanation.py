"""Explanations, now and in an earlier checkout, beside the ``lime`` package on plain ``conv1d``.

``python -m benchmarks.explanation STUDY BEFORE [--best STUDY] [--bulk N]``
"""

import argparse
import json
import shutil
import tracemalloc
from collections.abc import Sequence
from dataclasses import astuple, dataclass
from pathlib import Path
from tempfile import TemporaryDirectory, mkdtemp

import numpy as np
import pandas as pd
import torch

from benchmarks.checkouts import THIS_CHECKOUT, call_in, python_in, seconds, time_explanations
from dac_core.explain.engines import explain_text
from dac_core.explain.explanation import CONFIDENCE, Target
from dac_core.explain.reference import PlainNetwork, run_lime
from dac_core.kernels.pool import WORKERS
from dac_core.models.cnn.classifier import Classifier
from dac_core.models.cnn.network import Network, Trunk
from dac_core.models.cnn.storage import DESCRIPTION_FILE, save_classifier
from dac_core.models.protocol import ABSTAIN
from dac_core.reports.splits import assign_roles
from dac_core.store.study import StudyFolder

SAMPLES = 100_000
FEWER_SAMPLES = (500, 1300, 2000, 3000, 5000, 20_000)
LENGTHS = (150, 500, 1500)
REPORTS_PER_LENGTH = 3
BASELINE_SAMPLES = 256
BATCH_SIZES = (1, 2, 4, 8, 16, 32, 64)
BULK_REPORTS = 200
PAPER_CLASSES = {"site": 70, "subsite": 314, "histology": 547, "laterality": 7, "behavior": 4, "grade": 9}


@dataclass(frozen=True)
class Job:
    """Jobs with the same ``work`` make one row, of their means."""

    work: str
    classifier: Classifier
    text: str
    targets: list[Target]
    samples: int = SAMPLES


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


def lime_seconds(classifier: Classifier, text: str) -> float:
    """The package at its best batch size, scaled up from a few hundred samples."""
    ids, targets = classifier.vocabulary.tokenize(text).ids, histology_alone(classifier, text)
    networks = [PlainNetwork(classifier, ids, targets, batch_size=size) for size in BATCH_SIZES]
    keeps = np.ones((max(BATCH_SIZES), len(ids)), dtype=bool)
    fastest = min(networks, key=lambda network: min(seconds(network.outputs, keeps) for _ in range(2)))
    run_lime(fastest, samples=8, top=40, seed=0)  # Imports the package.
    return seconds(run_lime, fastest, samples=BASELINE_SAMPLES, top=40, seed=0) * SAMPLES / BASELINE_SAMPLES


def megabytes(job: Job) -> float:
    """Beyond the loaded model. The kernels allocate nothing, so NumPy's arrays are all that there is to trace."""
    explain_text(job.classifier, job.text, job.targets, samples=2)
    tracemalloc.start()
    explain_text(job.classifier, job.text, job.targets, samples=job.samples)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    return peak / 1e6


def saved_for_any_checkout(classifier: Classifier, parent: str) -> str:
    """Described as the first release did, with the first tokenizer, so that both sides read the same words."""
    save_classifier(classifier, folder := Path(mkdtemp(dir=parent)))
    description = json.loads((folder / DESCRIPTION_FILE).read_text()) | {"tokenizer_version": 1}
    description["networks"] = [network | {"dropout": 0} for network in description["networks"]]
    (folder / DESCRIPTION_FILE).write_text(json.dumps(description))
    return str(folder)


def list_jobs(study: StudyFolder, best: StudyFolder | None) -> list[Job]:
    paper = study.classifier
    texts = study.reports_with_text(filters=[("role", "!=", "train")])["text"]
    lengths = pd.Series(paper.vocabulary.encode(texts).word_counts, index=texts.index)
    nearest = {words: texts[(lengths - words).abs().nsmallest(REPORTS_PER_LENGTH).index] for words in LENGTHS}
    cases = [(f"{words:,} words", paper, words) for words in LENGTHS]
    cases += [("500 words, the paper's class counts", with_paper_classes(paper), 500)]
    cases += [("500 words, best", best.classifier, 500)] if best else []
    jobs = [
        Job(f"{outputs}, {label}", classifier, text, targets_of(classifier, text))
        for outputs, targets_of in (("one output", histology_alone), ("all outputs", all_targets))
        for label, classifier, words in cases
        for text in nearest[words]
    ]
    return jobs + [
        Job(f"one output, 1,500 words, {samples:,} samples", paper, text, histology_alone(paper, text), samples)
        for samples in FEWER_SAMPLES
        for text in nearest[1500]
    ]


def single_reports(jobs: list[Job], checkouts: dict[str, Path], folder: str) -> pd.DataFrame:
    saved = {model: saved_for_any_checkout(model, folder) for model in {job.classifier for job in jobs}}
    plain = [(saved[job.classifier], job.text, list(map(astuple, job.targets)), job.samples) for job in jobs]
    times = {side: call_in(checkout, time_explanations, plain) for side, checkout in checkouts.items()}
    table = pd.DataFrame(times).groupby([job.work for job in jobs], sort=False).mean()
    for job in {job.work: job for job in jobs if job.samples == SAMPLES}.values():
        table.loc[job.work, "megabytes"] = megabytes(job)
        if len(job.targets) == 1:
            table.loc[job.work, "lime"] = lime_seconds(job.classifier, job.text)
    return table.assign(**{f"lime / {side}": table["lime"] / table[side] for side in checkouts})


def whole_command(study: Path, checkout: Path, reports: int, folder: str) -> float:
    """``dac explain`` on a fair sample of the held-out reports, after one report has compiled the kernels."""
    copy = shutil.copytree(study, Path(mkdtemp(dir=folder), "study"), ignore=shutil.ignore_patterns("explanations"))
    python_in(checkout, "-m", "dac_core", "explain", copy, "--limit", 1)
    return seconds(python_in, checkout, "-m", "dac_core", "explain", copy, "--limit", 1 + reports)


def run(study: Path, before: Path, best: Path | None = None, bulk: int = BULK_REPORTS) -> pd.DataFrame:
    """Times in seconds. ``study`` is a ``paper`` study with a histology task, which ``before`` can open."""
    torch.set_num_threads(WORKERS)
    checkouts = {"before": before, "now": THIS_CHECKOUT}
    with TemporaryDirectory() as folder:
        table = single_reports(list_jobs(StudyFolder(study), StudyFolder(best) if best else None), checkouts, folder)
        for side, checkout in checkouts.items() if bulk else ():
            table.loc[f"dac explain --limit {bulk}", side] = whole_command(study, checkout, bulk, folder)
    return table.reset_index(names="work")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    for name in ("study", "before", "--best"):
        parser.add_argument(name, type=Path)
    parser.add_argument("--bulk", type=int, default=BULK_REPORTS, help="reports for dac explain")
    print(run(**vars(parser.parse_args())).to_string(index=False, float_format="{:.3f}".format, na_rep=""))
