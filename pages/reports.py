"""Which words drove this decision?"""

import streamlit as st

from dac_core.dashboard.common.pieces import answer, lead_on, plain
from dac_core.dashboard.common.shell import current_view
from dac_core.dashboard.explorer.report_list import choose_report, choose_reports, say_none_found
from dac_core.dashboard.explorer.report_panel import show_stored_report
from dac_core.views.outcomes import report_list
from dac_core.views.words import counted

view = current_view()
top = st.container()
found = choose_reports(view)

if found.rows.empty:
    answer("No report matches these filters.", top)
    say_none_found()
else:
    row = choose_report(found.rows, lambda rows: report_list(view.triaged, rows, found.task, view.study.names))
    sentence = show_stored_report(view, row, found)
    answer(f"**{counted(len(found.rows), 'report')}** found. {plain(sentence)}", top)

lead_on("explain", "What does it make of my report?")
