import shutil
from dataclasses import replace

import pytest

from dac_core.selective.certification import Goal
from dac_core.store.manifest import TRAINING_BATCH
from dac_core.store.study import StudyFolder
from dac_core.workflows.certify import calibrate
from dac_core.workflows.review import Review, make_queue


@pytest.fixture(scope="session")
def certificate(trained_study, tmp_path_factory):
    """For site and histology, with its threshold moved so that the queue is long however good the model is."""
    study = StudyFolder(shutil.copytree(trained_study, tmp_path_factory.mktemp("certified") / "study"))
    goal = Goal(("site", "histology"), accuracy=0.7, score="confidence")
    median = study.explorable().scores.joint(goal.score, goal.tasks).median()
    return replace(calibrate(study, goal), threshold=float(median))


@pytest.fixture
def study(study_copy, certificate):
    folder = StudyFolder(study_copy)
    folder.policies.save(certificate, name="signed")
    return folder


@pytest.fixture
def review(study):
    return Review(study, make_queue(study, TRAINING_BATCH, audit_share=0.05, seed=1))


@pytest.fixture
def rows(review):
    """The queue's rows of one kind, in order. "held" gives those that show a full set of consistent suggestions."""

    def of_kind(kind, blind=None):
        found = [item.row for item in review.worklist.items.values() if item.kind == kind]
        if kind != "held" or blind:
            return [row for row in found if review.worklist.is_blind(row)]
        proposals = {row: review.worklist.proposal(row) for row in found[:30]}
        whole = {row: codes for row, codes in proposals.items() if len(codes) == len(review.study.tasks)}
        return [row for row, codes in whole.items() if codes["subsite"].startswith(codes["site"])]

    return of_kind
