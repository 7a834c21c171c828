"""The study of the synthetic corpus, built on the first start."""

from contextlib import suppress
from dataclasses import replace

from dac_core.errors import StudyError
from dac_core.jobs.job import Job, TrainingRequest
from dac_core.locations import DEMO_REPORTS
from dac_core.models.cnn.settings import PRESETS
from dac_core.store.study import StudyFolder
from dac_core.triage.certification import Goal, Shortfall
from dac_core.workflows.certify import certify_study
from dac_core.workflows.library import demo_path
from dac_core.workflows.read import read_reports

DEMO_PRESET = "demo"
# A small ``best``: its lessons let it code a real report, and it trains while a newcomer waits.
DEMO_SETTINGS = replace(
    PRESETS["best"],
    specialists=2,
    filters=64,
    dropout=0.15,
    feature_floor=-1,
    epochs=5,
    warmup_epochs=2,
    batch_size=32,
    learning_rate=1.2e-2,
    weight_decay=0.1,
    lessons=256,
)


def start_building_demo() -> None:
    read = read_reports(DEMO_REPORTS)
    training = TrainingRequest(
        preset=DEMO_PRESET,
        settings=DEMO_SETTINGS,
        tasks=read.tasks,
        account=tuple(read.account.lines()),
        synthetic=True,
    )
    with suppress(StudyError):  # Another tab was first.
        Job(demo_path()).start(training, read.reports)


def certify_demo(study: StudyFolder) -> None:
    """Give the demo the policy that a registry would start with, unless someone has tried another."""
    if not study.manifest.synthetic or len(study.manifest.models) > 1 or study.policies.distinct_tries():
        return
    goal = Goal(("site", "histology", "behavior"), accuracy=0.95, confidence=0.95)
    result = certify_study(study, goal).result
    if isinstance(result, Shortfall) and result.best_accuracy:
        certify_study(study, replace(goal, accuracy=result.best_accuracy))
