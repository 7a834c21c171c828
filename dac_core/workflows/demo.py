"""The study of the synthetic corpus, built on the first start."""

from contextlib import suppress

from dac_core.errors import StudyError
from dac_core.jobs.job import Job, TrainingRequest
from dac_core.locations import DEMO_REPORTS
from dac_core.models.cnn.settings import PRESETS
from dac_core.reports.read import read_reports
from dac_core.workflows.library import demo_path


def start_building_demo() -> None:
    read = read_reports(DEMO_REPORTS)
    training = TrainingRequest(
        preset="quick", settings=PRESETS["quick"], tasks=read.tasks, account=tuple(read.account.lines()), synthetic=True
    )
    with suppress(StudyError):  # Another tab was first.
        Job(demo_path()).start(training, read.reports)
