"""Some of a comparison's reports with each model's code, and the text of one."""

import pandas as pd
import streamlit as st

from dac_core.dashboard.common.pieces import list_reports
from dac_core.dashboard.explorer.report_list import choose_report
from dac_core.dashboard.models.opening import Focus
from dac_core.views.comparison import model_title
from dac_core.views.highlights import highlighted_text


def show_reports(focus: Focus, rows: pd.Index) -> None:
    report = choose_report(rows, lambda some: _listing(focus, some), name="compared")
    if focus.of_open_study and st.button("See which words drove the active model", icon=":material/manage_search:"):
        list_reports(task=focus.task, report=str(report))
    with st.container(border=True, height=320):
        st.html(highlighted_text(focus.comparison.text(report)))


def _listing(focus: Focus, rows: pd.Index) -> pd.DataFrame:
    standings = focus.standings

    def codes(model: str) -> pd.Series:
        return standings.answers[model].predicted.loc[rows].map(focus.label)

    return pd.DataFrame(
        {
            "Report": standings.reports["report_id"].loc[rows],
            "True code": standings.reports[focus.task].loc[rows].map(focus.label),
            model_title(focus.subject): codes(focus.subject),
            "Confidence": standings.answers[focus.subject].confidence.loc[rows],
            **{model_title(model): codes(model) for model in standings.answers if model != focus.subject},
        }
    )
