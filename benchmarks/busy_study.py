"""A study in use, for ``benchmarks.dashboard``: ``python -m benchmarks.busy_study REPORTS.csv STUDY``.

It has as many held-out reports as one of 320,000, but trains on few, which no page can tell.
"""

import shutil
import sys
from pathlib import Path

import pandas as pd

from benchmarks import large_study
from dac_core.models.cnn.settings import PRESETS
from dac_core.registry.log import CODED, NEEDS_RECORDS, Decision
from dac_core.registry.tumors import QUEUE
from dac_core.reports.files import as_upload
from dac_core.store.batches import reports_file
from dac_core.store.manifest import TRAINING_BATCH
from dac_core.store.study import StudyFolder
from dac_core.workflows.compare import alternatives_of, by_role, run_comparison
from dac_core.workflows.intake import take_in
from dac_core.workflows.read import read_reports
from dac_core.workflows.review import Review

DECIDED_SHARE = 0.2
RIVALS_TRAIN_ON = 1000
SIZE, TRAINS_ON = 320_000, 20_000


def start_review(path: Path) -> None:
    """The held-out reports, taken in as if they were new, with synthetic decisions on a fifth of the queue."""
    study = StudyFolder(path)
    reports = study.reports_with_text().loc[study.explorable().reports.index]
    upload = as_upload(reports.filter(["report_id", "patient_id", "text", *study.tasks]))
    take_in(study, read_reports(upload), title="Held out")
    review = Review(StudyFolder(path))
    queued, acts = review.listed(QUEUE), []
    for place, tumor in enumerate(review.tumors(queued[: round(DECIDED_SHARE * len(queued))])):
        coded = Decision(CODED, {task: tumor.cell(task) for task in study.tasks}, blind=tumor.is_blind)
        acts.append(tumor.shown.entries("A", coded if place % 20 else Decision(NEEDS_RECORDS, blind=tumor.is_blind)))
    with review.writing() as register:
        register.log(*acts)


def add_comparison(path: Path) -> None:
    """The usual three rivals, judged on all the test reports. They train on a few, which the page can't tell."""
    study = StudyFolder(path)
    reports = pd.read_parquet(reports_file(path, TRAINING_BATCH)).set_index("row")
    unused = reports.index[reports["role"] == "train"][RIVALS_TRAIN_ON:]
    design, out = by_role(reports.drop(unused), study.tasks), alternatives_of(study).path
    shutil.rmtree(out, ignore_errors=True)
    models = ("svm", "linear", "multitask")
    run_comparison(design, out, models=models, settings=PRESETS["quick"], study_model_sha256=study.model.sha256)


if __name__ == "__main__":
    source, out = map(Path, sys.argv[1:])
    large_study.write_corpus(source, SIZE, corpus := out.with_suffix(".csv"), TRAINS_ON)
    large_study.train_one_epoch(corpus, out)
    for fill in (large_study.fill_explanations, large_study.fill_reasons, start_review, add_comparison):
        fill(out)
