"""How the nightly work is going: each intake, the backlog, the audit, and drift."""

from dataclasses import dataclass
from datetime import datetime

from dac_core.registry.nights import Intake, TakenBack
from dac_core.registry.tumors import QUEUE
from dac_core.store.entering import reading_register
from dac_core.store.study import StudyFolder
from dac_core.views.guarantee import drift_warning
from dac_core.workflows.drift import drift_from_calibration


@dataclass(frozen=True)
class IntakeLog:
    intakes: dict[int, Intake]  # by number, oldest first
    taken_back: dict[int, TakenBack]
    backlog: dict[datetime, int]  # the tumors in the queue, by when they joined it
    removable: dict[int, int]  # for each intake, the reports that taking it back would remove

    @property
    def standing(self) -> dict[int, Intake]:
        return {number: intake for number, intake in self.intakes.items() if number not in self.taken_back}


def intake_log(study: StudyFolder) -> IntakeLog:
    with reading_register(study) as register:
        return IntakeLog(
            register.intakes.all(),
            register.intakes.taken_back(),
            register.tumors.waiting_since(QUEUE),
            register.intakes.removable(),
        )


def drift_of_batch(study: StudyFolder, batch: str) -> str:
    """The warning under the active policy, if there is one."""
    policy = study.policies.find()
    return drift_warning(drift_from_calibration(study, policy, study.scored(batch)), policy)
