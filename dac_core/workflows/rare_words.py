"""Which of the reports' words may leave the study. A word of a few patients can be a name, or point to one."""

from collections.abc import Iterable

import pandas as pd

from dac_core.reports.identity import key_numbers
from dac_core.store.manifest import TRAINING_BATCH
from dac_core.store.study import StudyFolder
from dac_core.store.word_index import containing

FEWEST_PATIENTS_TO_SHARE = 10


def common_terms(study: StudyFolder, terms: Iterable[str]) -> set[str]:
    """The words and phrases that stand, whole, in the held-out reports of enough different patients."""
    wanted, scored = sorted(set(terms)), study.explorable()
    if not wanted:
        return set()
    found = containing(study, TRAINING_BATCH, wanted, whole=True).loc[scored.reports.index]
    # By the id alone: the same id at two labs may be one person.
    patients = found.groupby(pd.Series(key_numbers(scored.column("patient_id")), index=found.index)).any().sum()
    return set(patients.index[patients >= FEWEST_PATIENTS_TO_SHARE])
