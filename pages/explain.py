"""What does it make of my report?"""

import streamlit as st

from dac_core.dashboard.common.pieces import answer, download, plain
from dac_core.dashboard.common.shell import current_view
from dac_core.dashboard.data.reading import own_reports
from dac_core.dashboard.explorer.report_list import choose_report
from dac_core.dashboard.explorer.report_panel import show_own_report
from dac_core.triage.outcomes import triage
from dac_core.views.outcomes import coding_list, verdict_sentence
from dac_core.workflows.predict import prediction_table
from dac_core.workflows.what_if import DecidedReport

view = current_view()
answer("Paste or upload a report to see its codes, and the words behind them. Nothing that you give here is kept.")

if given := own_reports(view):
    texts, scored = given
    triaged = triage(scored, view.policy)
    row = 0
    if len(scored) > 1:
        st.markdown(f"**{triaged.auto_coded.sum():,} of {len(scored):,}** are coded automatically.")
        row = choose_report(texts.index, lambda rows: coding_list(triaged, rows, view.study.names), name="upload")
        st.header(f"Report {plain(scored.reports.at[row, 'report_id'])}", anchor=False)
    with st.container(horizontal=True, vertical_alignment="center"):
        st.subheader(plain(verdict_sentence(triaged, row)), anchor=False)
        download(lambda: prediction_table(triaged), "predictions", "Download the codes")
    show_own_report(view, DecidedReport(view.study, triaged, row, texts[row]))
