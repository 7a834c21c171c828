"""Reasons by site, and by lab."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import pandas as pd
import streamlit as st

from dac_core.dashboard.common import selection
from dac_core.dashboard.common.charts import clickable
from dac_core.dashboard.common.pieces import download, plain
from dac_core.dashboard.reasons.focus import Focus, say_none, shown_reasons
from dac_core.reasons.abstentions import ALL_SITES, browsing_sites
from dac_core.reasons.causes.shares import FEWEST_REPORTS_A_LAB, rates_by_lab, reason_shares, reasons_by
from dac_core.views.reasons import SUBJECT_NOUNS, lab_rates_chart, reasons_heat_map, reasons_summary
from dac_core.views.words import percent

_GROUPS_AT_FIRST = 15


def show_sites(focus: Focus) -> str:
    """Gives a sentence for the top of the page."""
    everywhere = replace(focus, site=ALL_SITES)
    if everywhere.rows.empty:
        say_none(everywhere)
        return ""
    table = shown_reasons(everywhere)
    cells = reasons_by(table, browsing_sites(focus.view.scored))
    if cells.empty:
        st.info("This study has no sites to compare.")
        return ""

    def open_site(cell: dict[str, Any]) -> None:
        selection.remember(site=cell["group"], view="reason")

    _show_heat_map(focus, cells, "site", focus.view.site_label, open_site, "**Click a cell** for that site's reasons.")
    summary = reasons_summary(reason_shares(table), lambda title: f"**{plain(title)}**")
    return summary if focus.site == ALL_SITES else ""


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
    shown = rates if len(rates) <= _GROUPS_AT_FIRST or _wants_all(len(rates), "lab") else _largest(rates)
    st.caption(f"Labs with at least {FEWEST_REPORTS_A_LAB} reports. **Click a bar** to list its reports.")
    clickable(lab_rates_chart(shown, focus.subject), "labs-chart", lambda bar: focus.list_reports(registry=bar["lab"]))
    download(rates, "rates-by-lab")
    table = shown_reasons(focus)
    if len(table := table[labs.loc[table.index].isin(shown["lab"])]):
        st.header("Each lab's reasons", anchor=False)

        def open_reports(cell: dict[str, Any]) -> None:
            focus.list_reports(registry=cell["group"], reason=cell["reason"])

        _show_heat_map(focus, reasons_by(table, labs), "lab", str, open_reports, "**Click a cell** for its reports.")
    if len(rates) < 2:
        return ""
    high, low = (f"**{percent(lab.rate, 0)}** at {plain(lab.lab)}" for lab in (rates.iloc[0], rates.iloc[-1]))
    return f"By lab, the share runs from {low} to {high}."


def _largest(rates: pd.DataFrame) -> pd.DataFrame:
    return rates.nlargest(_GROUPS_AT_FIRST, "reports").sort_index()


def _wants_all(count: int, noun: str) -> bool:
    return selection.toggle(f"Show all {count} {noun}s", f"every-{noun}")


def _show_heat_map(
    focus: Focus,
    cells: pd.DataFrame,
    noun: str,
    label: Callable[[str], str],
    on_click: Callable[[dict[str, Any]], None],
    hint: str,
) -> None:
    groups, counted = cells["group"].unique(), SUBJECT_NOUNS[focus.subject]
    st.caption(f"Each {counted} counts once. The stronger the colour, the more of the {noun}'s {counted}s. {hint}")
    is_whole = noun == "lab" or len(groups) <= _GROUPS_AT_FIRST or _wants_all(len(groups), noun)
    shown = cells if is_whole else cells[cells["group"].isin([*groups[:_GROUPS_AT_FIRST], focus.site])]
    ink = "#fafafa" if st.context.theme.type == "dark" else "#31333f"
    clickable(reasons_heat_map(shown, label, subject=focus.subject, ink=ink), f"reasons-by-{noun}", on_click)
    download(cells.rename(columns={"group": noun}), f"reasons-by-{noun}")
