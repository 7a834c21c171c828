"""Where each label came from, and so what it may be used for.

A model's own codes can't test it, and neither can the codes of the reports that it chose to hold back.
"""

from collections.abc import Sequence

import pandas as pd

from dac_core.reports.status import labels_count

GIVEN, REVIEWED, AUTOMATIC = "given", "reviewed", "automatic"


def source_of(reports: pd.DataFrame, task: str) -> pd.Series:
    """``GIVEN`` unless the file says that the label is reviewed or automatic; "" where there is no label."""
    blank = pd.Series("", index=reports.index, dtype=str)
    stated = reports.get(f"{task}_source", blank).str.strip().str.lower()
    return stated.where(stated.isin((REVIEWED, AUTOMATIC)), GIVEN).where(reports.get(task, blank) != "", "")


def with_sources(reports: pd.DataFrame, tasks: Sequence[str]) -> pd.DataFrame:
    return reports.assign(**{f"{task}_source": source_of(reports, task) for task in tasks if task in reports})


def given_labels_only(reports: pd.DataFrame, tasks: Sequence[str]) -> pd.DataFrame:
    """Scored reports with only the labels that can measure a model: given ones, of reports that it may code."""
    counted = labels_count(reports, reports["word_count"] > 0)
    checked = [task for task in tasks if task in reports and (f"{task}_source" in reports or not counted.all())]
    usable = {task: counted & (source_of(reports, task) == GIVEN) for task in checked}
    return reports.assign(**{task: reports[task].where(kept, "") for task, kept in usable.items()})
