"""How often each lab's reports are held, and for which reasons."""

import pandas as pd
import streamlit as st

from dac_core.dashboard.common import selection
from dac_core.dashboard.common.charts import clickable
from dac_core.dashboard.common.pieces import download, plain
from dac_core.dashboard.reasons.focus import Focus, shown_reasons
from dac_core.reasons.causes.shares import FEWEST_REPORTS_A_LAB, rates_by_lab, reasons_by
from dac_core.views.reasons import SUBJECT_NOUNS, lab_rates_chart, reasons_heat_map
from dac_core.views.words import percent

_LABS_AT_FIRST = 15


def show_labs(focus: Focus) -> str:
    """Gives a sentence for the top of the page."""
    view, among = focus.view, focus.site_rows
    labs = view.scored.column("registry")
    if focus.subject == "wrong":
        among = among[view.triaged.item_outcomes(focus.task).loc[among].isin(["correct", "wrong"])]
    rates = rates_by_lab(pd.Series(among.isin(focus.rows), index=among), labs)
    if rates.empty:
        named = (labs != "").any()
        st.info(
            f"No lab has {FEWEST_REPORTS_A_LAB} reports here. Try all sites."
            if named
            else "These reports don't name their labs. A column named registry or lab would."
        )
        return ""
    every = len(rates) <= _LABS_AT_FIRST or selection.toggle(f"Show all {len(rates)} labs", "every-lab")
    shown = rates if every else rates.nlargest(_LABS_AT_FIRST, "reports").sort_index()
    st.caption(f"Labs with at least {FEWEST_REPORTS_A_LAB} reports. **Click a bar** to list its reports.")
    clickable(lab_rates_chart(shown, focus.subject), "labs-chart", lambda bar: focus.list_reports(registry=bar["lab"]))
    download(rates, "rates-by-lab")
    table = shown_reasons(focus)
    if len(table := table[labs.loc[table.index].isin(shown["lab"])]):
        st.header("Each lab's reasons", anchor=False)
        cells, noun = reasons_by(table, labs), SUBJECT_NOUNS[focus.subject]
        st.caption(f"The stronger the colour, the more of the lab's {noun}s. **Click a cell** for its reports.")
        ink = "#fafafa" if st.context.theme.type == "dark" else "#31333f"
        chart = reasons_heat_map(cells, str, subject=focus.subject, ink=ink)
        clickable(chart, "reasons-by-lab", lambda at: focus.list_reports(registry=at["group"], reason=at["reason"]))
        download(cells.rename(columns={"group": "lab"}), "reasons-by-lab")
    if len(rates) < 2:
        return ""
    high, low = (f"**{percent(lab.rate, 0)}** at {plain(lab.lab)}" for lab in (rates.iloc[0], rates.iloc[-1]))
    return f"By lab, the share runs from {low} to {high}."
