"""Reading labelled reports to measure or certify a study on."""

from pathlib import Path
from typing import Any

import pandas as pd

from dac_core.reports.columns import RECOGNISED_TASKS, find_header
from dac_core.reports.read import Read, read_reports, table_headers
from dac_core.store.manifest import TRAINING_BATCH
from dac_core.store.study import StudyFolder


def read_labelled(study: StudyFolder, files: list[Path], **options: Any) -> Read:
    """``read_reports``, told of the study's own tasks where the files have them, since it can't recognise those."""
    own = [task for task in study.tasks if task not in RECOGNISED_TASKS]
    if own:
        headers = table_headers([*files, *filter(None, [options.get("labels")])])
        own = [task for task in own if task in (options.get("columns") or ()) or find_header(task, headers) is not None]
    return read_reports(files, tasks=own or None, **options)


def identities(reports: pd.DataFrame, texts: pd.Series) -> pd.DataFrame:
    """What shows that two reports are not independent: their patient, and their text without case or spacing."""
    plain = texts.str.lower().str.replace(r"\s+", "", regex=True)
    return pd.DataFrame({"patient": reports.get("patient_id", ""), "text": plain})


def stored_identities(study: StudyFolder, batch: str, reports: pd.DataFrame) -> pd.DataFrame:
    return identities(reports, study.texts(batch, reports.index.tolist()))


def count_learnt_from(study: StudyFolder, reports: pd.DataFrame) -> int:
    """How many of these reports share a patient or a text with one that trained or tuned the model."""
    stored = study.reports()
    old = stored_identities(study, TRAINING_BATCH, stored[stored["role"].isin(("train", "tuning"))])
    new = identities(reports, reports["text"])
    met = [new[key].isin(old[key]) & (new[key] != "") for key in ("patient", "text")]
    return int((met[0] | met[1]).sum())
