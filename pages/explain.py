"""What does it make of my report?"""

import streamlit as st

from dac_core.dashboard.common import selection
from dac_core.dashboard.common.pieces import answer, download, plain
from dac_core.dashboard.common.shell import current_view
from dac_core.dashboard.explain.report_input import own_reports
from dac_core.dashboard.explorer.report_list import choose_report
from dac_core.dashboard.explorer.report_panel import choose_target, output_name, show_explanation, verdict
from dac_core.dashboard.explorer.what_if_panel import what_if
from dac_core.dashboard.overview.exports import export_report
from dac_core.explain.what_if import Case
from dac_core.selective.policy import decide
from dac_core.views.decisions import decision_table
from dac_core.views.highlights import highlighted_text
from dac_core.workflows.browsing import coding_list
from dac_core.workflows.predict import prediction_table

SAMPLES = 100_000

view = current_view()
answer("Paste or upload a report to see its codes, and the words behind them. Nothing that you give here is kept.")

if given := own_reports(view):
    texts, scored = given
    decisions = decide(scored, view.policy)
    row = 0
    if len(scored) > 1:
        st.markdown(f"**{decisions.auto_coded.sum():,} of {len(scored):,}** are coded automatically.")
        row = choose_report(texts.index, lambda rows: coding_list(decisions, rows, view.study.names), name="upload")
    with st.container(horizontal=True, vertical_alignment="center"):
        st.subheader(verdict(decisions, row), anchor=False)
        download(lambda: prediction_table(decisions), "predictions", "Download the codes")
    if scored.reports.at[row, "unusable"]:
        st.caption("The model's guesses would mean nothing here, so they are not shown.")
        st.html(highlighted_text(texts[row]))
    else:
        st.html(decision_table(decisions, row, view.study.names))
        with st.container(horizontal=True, gap="large"):
            task = selection.switch("Task", "task", {task: plain(title) for task, title in view.task_titles.items()})
            target = choose_target(decisions, row, task)
        case, name = Case(view.study, decisions, row, texts[row]), output_name(view, scored, row, target)
        explanation = view.explain(case.text, target, SAMPLES)
        show_explanation(case.text, explanation, name)
        export_report(case, explanation, name)
        what_if(view, case, explanation)
