"""Giving a large study what its Review and Models pages show when it is in use."""

import shutil
from pathlib import Path

import pandas as pd

from dac_core.models.cnn.settings import PRESETS
from dac_core.review import log
from dac_core.store.batches import reports_file
from dac_core.store.manifest import TRAINING_BATCH
from dac_core.store.reviews import writing_reviews
from dac_core.store.study import StudyFolder
from dac_core.workflows.compare.designs import by_role
from dac_core.workflows.compare.opening import alternatives_of, open_study_comparison
from dac_core.workflows.compare.running import run_comparison
from dac_core.workflows.review import Review, make_queue

DECIDED_SHARE = 0.2
RIVALS_TRAIN_ON = 1000


def start_review(path: Path) -> None:
    """A queue of the held-out reports, with synthetic decisions on a fifth of it."""
    study = StudyFolder(path)
    review = Review(study, make_queue(study, TRAINING_BATCH, seed=0))
    worklist = review.worklist
    with writing_reviews(study) as store:
        for place, row in enumerate(list(worklist.items)[: round(DECIDED_SHARE * len(worklist.items))]):
            coded = log.Decision(log.CODED, worklist.given_codes(row))
            decision = coded if place % 20 else log.Decision(log.NEEDS_RECORDS)
            store.append(review.queue, [log.NewEntry(row, "A", decision)])


def add_comparison(path: Path) -> None:
    """The usual three rivals, judged on all the test reports. They train on a few, which the page can't tell."""
    study = StudyFolder(path)
    reports = pd.read_parquet(reports_file(path, TRAINING_BATCH)).set_index("row")
    unused = reports.index[reports["role"] == "train"][RIVALS_TRAIN_ON:]
    design, out = by_role(reports.drop(unused), study.tasks), alternatives_of(study).path
    shutil.rmtree(out, ignore_errors=True)
    models = ("svm", "linear", "multitask")
    run_comparison(design, out, models=models, settings=PRESETS["quick"], study_model_sha256=study.model.sha256)
    open_study_comparison(study).resample_ahead()
