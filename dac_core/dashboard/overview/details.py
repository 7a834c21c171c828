"""Overview: the paper's tables and the history of training, folded away."""

import streamlit as st

from dac_core.dashboard.common.charts import show_chart
from dac_core.dashboard.common.pieces import download
from dac_core.store.study import StudyFolder
from dac_core.triage.evaluation import Evaluation
from dac_core.views.performance import (
    PAPER_TERMS,
    describe_history,
    history_chart,
    performance_frame,
    performance_table,
)


def paper_tables(evaluation: Evaluation) -> None:
    together = "One abstention holds back the report, and all must be right. Reports without a label are left out."
    for title, name, measured, note in (
        ("Each data item: the paper's Table 1", "tasks", evaluation.by_task, PAPER_TERMS),
        ("Data items together: the paper's Table 2", "combinations", evaluation.together, together),
    ):
        if any(measured.values()):
            with st.expander(title):
                st.caption(note)
                st.html(performance_table(measured))
                download(performance_frame(measured), name)


def training_history(study: StudyFolder) -> None:
    fold = st.expander("How training went", key="training-history", on_change="rerun")
    if not fold.open:
        return
    note, measures = describe_history(study.history, study.model.settings)
    with fold:
        st.caption(note)
        columns = st.columns(2, gap="large")
        for place, (name, title) in enumerate(measures.items()):
            with columns[place % 2]:
                st.markdown(f"**{title}**")
                show_chart(history_chart(study.history, name), f"history-{name}")
        download(study.history, "history")
