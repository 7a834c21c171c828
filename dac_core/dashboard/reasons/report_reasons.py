"""Why one report is held, or answered wrongly: a piece for any page."""

import pandas as pd
import streamlit as st

from dac_core.dashboard.reasons.focus import WAIT, finder_of
from dac_core.reasons.abstentions import Subject
from dac_core.store.study import StudyFolder
from dac_core.triage.outcomes import Triage
from dac_core.views.reasons import report_reasons_html
from dac_core.workflows.reasons import rows_needing_reasons


def show_report_reasons(
    study: StudyFolder,
    triaged: Triage,
    row: int,
    text: str,
    *,
    batch: str | None = None,
    tasks: tuple[str, ...] | None = None,
    subject: Subject = "abstained",
) -> None:
    """A line for each of ``tasks`` (by default all) that needs a reason; nothing if none does.

    With the report's ``batch``, its lab's other reports count as evidence too, and the work is kept in the study.
    """
    needing = {task: rows_needing_reasons(triaged, task, subject) for task in tasks or study.tasks}
    wanted = {task: pd.Index([row]) for task, rows in needing.items() if row in rows}
    if not wanted or triaged.set_aside[row]:
        return
    with st.spinner(WAIT):
        if batch:
            tables = finder_of(study).of_stored(batch, triaged, wanted, subject)
        else:
            tables = finder_of(study).of_texts(pd.Series({row: text}, dtype=str), triaged, wanted, subject)
    st.html(report_reasons_html({task: table.iloc[0] for task, table in tables.items()}, text, subject))
