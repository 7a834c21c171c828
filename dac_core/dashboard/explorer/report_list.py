"""A long list of reports, a page at a time, with one of them chosen."""

from collections.abc import Callable

import pandas as pd
import streamlit as st

from dac_core.dashboard.common import selection
from dac_core.dashboard.common.controls import recall_number
from dac_core.dashboard.common.pieces import download

_PAGE = 50


def choose_report(rows: pd.Index, listing: Callable[[pd.Index], pd.DataFrame], *, name: str = "report") -> int:
    """The row id of the chosen report, which is the first until another is clicked or stepped to."""
    position = int((rows == recall_number(name)).argmax())
    start = position - position % _PAGE
    page = rows[start : start + _PAGE]

    def choose(new_position: int) -> None:
        selection.remember(**{name: str(rows[new_position]), "explain": None})

    # The key follows the choice, since the table would otherwise keep its own.
    key = f"list-{name}-{hash((*page, position))}"

    def clicked() -> None:
        picked = st.session_state[key].selection
        for offset in [*(cell[0] for cell in picked.cells), *picked.rows][:1]:
            choose(start + offset)

    st.dataframe(
        listing(page),
        key=key,
        on_select=clicked,
        selection_mode=["single-row", "single-cell"],
        selection_default={"selection": {"rows": [position - start]}},
        hide_index=True,
        height=min(len(page), 5) * 33 + 36,
        column_config={"Confidence": st.column_config.NumberColumn(format="percent")},
    )
    with st.container(horizontal=True, vertical_alignment="center"):
        steps = [("Previous", -1, "chevron_left"), ("Next", 1, "chevron_right")]
        if len(rows) > _PAGE:
            steps = [(f"Back {_PAGE}", -_PAGE, "first_page"), *steps, (f"Skip {_PAGE}", _PAGE, "last_page")]
        for label, step, icon in steps:
            target = min(max(position + step, 0), len(rows) - 1)
            st.button(label, on_click=choose, args=(target,), disabled=target == position, icon=f":material/{icon}:")
        st.caption(f"Report {position + 1:,} of {len(rows):,}")
        download(lambda: listing(rows), "reports", "Download the list")
    return int(rows[position])
