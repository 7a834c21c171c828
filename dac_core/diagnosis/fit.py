"""Whether the diagnosis reader suits a study, as told by its own labelled reports."""

from typing import NamedTuple

import pandas as pd

from dac_core.diagnosis.agreement import disagreements
from dac_core.reports.codes import NOT_REPORTABLE, normalise

_CANCER_TASKS = ("site", "subsite", "histology", "behavior", "laterality", "grade")
_MOST = 0.8
_MOST_SET_ASIDE = 0.05
_MOST_CONTRADICTED = 0.3


class Fit(NamedTuple):
    fits: bool
    why: str


def judge_fit(summaries: pd.DataFrame, labels: pd.DataFrame) -> Fit:
    """Whether the screen and the rules should be on. ``labels`` has a column for each task, and the same rows."""
    tasks = [task for task in _CANCER_TASKS if task in labels and _are_codes(task, labels[task])]
    if not tasks:
        return Fit(False, "The study's data items are not cancer codes.")
    codes = labels[tasks].astype("string").fillna("")
    is_cancer = ((codes != "").any(axis=1) & (codes != NOT_REPORTABLE).all(axis=1)).to_numpy(bool)
    if not is_cancer.any():
        return Fit(False, "None of the study's reports is labelled as a cancer.")
    cancers = summaries[is_cancer]
    if cancers["english"].mean() < _MOST:
        return Fit(False, "The study's reports are not in English.")
    if (recognized := (cancers["reportable"] == "yes").mean()) < 0.5:
        return Fit(False, f"A reportable tumor was recognized in only {recognized:.0%} of the labelled cancers.")
    if (lost := (cancers["reportable"] == "no").mean()) > _MOST_SET_ASIDE:
        return Fit(False, f"The screen would set aside {lost:.0%} of the labelled cancers.")
    contradicted = disagreements(cancers, codes[is_cancer]).drop(columns="impossible").any(axis=1).mean()
    if contradicted > _MOST_CONTRADICTED:
        return Fit(False, f"The text, as read, contradicts the labels of {contradicted:.0%} of the reports.")
    return Fit(True, f"A reportable tumor was recognized in {recognized:.0%} of the labelled cancers.")


def _are_codes(task: str, labels: pd.Series) -> bool:
    counts = labels[labels.notna() & (labels != "")].astype(str).value_counts()
    understood = sum(times for label, times in counts.items() if normalise(task, str(label)) == label)
    return bool(understood and understood >= _MOST * counts.sum())
