"""A long list of reports, a page at a time, with one of them chosen."""

from collections.abc import Callable
from typing import Any

import pandas as pd
import streamlit as st

from dac_core.dashboard.common import selection
from dac_core.dashboard.common.controls import recall_number
from dac_core.dashboard.common.pieces import download

_PAGE = 50
_DESCENDING = "-"


def choose_report(rows: pd.Index, listing: Callable[[pd.Index], pd.DataFrame], *, name: str = "report") -> int:
    """The row id of the chosen report, which is the first until another is clicked or stepped to.

    A click on a heading sorts all the rows, where the table's own sorting would reach only those that it holds.
    """
    order = selection.recall(f"{name}-order")
    sorted_by, descending = order.removeprefix(_DESCENDING), order.startswith(_DESCENDING)
    if sorted_by and sorted_by in listing(rows[:1]):
        cells = listing(rows).set_axis(rows).loc[:, [sorted_by]].iloc[:, 0]
        rows = cells.sort_values(ascending=not descending, kind="stable").index
    position = int((rows == recall_number(name)).argmax())
    start = position - position % _PAGE
    page = rows[start : start + _PAGE]

    def choose(new_position: int) -> None:
        selection.remember(**{name: str(rows[new_position]), "explain": None})

    # The key follows the choice, since the table would otherwise keep its own.
    key = f"list-{name}-{hash((*page, position, order))}"

    def clicked() -> None:
        picked = st.session_state[key].selection
        if picked.columns:
            reversed_order = _DESCENDING + order if picked.columns[0] == order else picked.columns[0]
            selection.remember(**{f"{name}-order": reversed_order, name: None, "explain": None})
        elif offsets := [*(cell[0] for cell in picked.cells), *picked.rows]:
            choose(start + offsets[0])

    table = listing(page)
    # Left to itself, the table fits a column to its first few rows, and clips a longer name below them.
    longest = {title: max(map(len, [title, *table[title]])) for title in table.columns if table[title].dtype == "str"}
    columns: dict[str, Any] = {title: {"width": 24 + round(6.6 * length)} for title, length in longest.items()}
    columns["Confidence"] = st.column_config.NumberColumn(format="percent")
    columns[sorted_by] = columns.get(sorted_by, {}) | {"label": f"{sorted_by} {'↓' if descending else '↑'}"}
    st.dataframe(
        table,
        key=key,
        on_select=clicked,
        selection_mode=["single-row", "single-cell", "single-column"],
        selection_default={"selection": {"rows": [position - start]}},
        hide_index=True,
        height=min(len(page), 5) * 33 + 36,
        column_config=columns,
    )
    with st.container(horizontal=True, vertical_alignment="center"):
        steps = [("Previous", -1, "chevron_left"), ("Next", 1, "chevron_right")]
        if len(rows) > _PAGE:
            steps = [(f"Back {_PAGE}", -_PAGE, "first_page"), *steps, (f"Skip {_PAGE}", _PAGE, "last_page")]
        for label, step, icon in steps:
            target = min(max(position + step, 0), len(rows) - 1)
            st.button(label, on_click=choose, args=(target,), disabled=target == position, icon=f":material/{icon}:")
        st.caption(f"{position + 1:,} of {len(rows):,}")
        download(lambda: listing(rows), "reports", "Download the list")
    return int(rows[position])
