"""The study of the synthetic corpus, built on the first start."""

from contextlib import suppress
from dataclasses import replace

from dac_core.errors import StudyError
from dac_core.jobs.job import Job, TrainingRequest
from dac_core.locations import DEMO_REPORTS
from dac_core.models.cnn.settings import PRESETS
from dac_core.workflows.library import demo_path
from dac_core.workflows.read import read_reports

DEMO_PRESET = "demo"
# A small ``best``: its lessons let it code a real report, and it trains while a newcomer waits.
DEMO_SETTINGS = replace(
    PRESETS["best"],
    specialists=2,
    filters=64,
    dropout=0.15,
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
