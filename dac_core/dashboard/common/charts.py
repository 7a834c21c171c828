"""Drawing a chart, with a button that saves it as SVG."""

from collections.abc import Callable
from typing import Any

import altair as alt
import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from dac_core.views.document import Chart, to_svg


def show_chart(chart: Chart, name: str) -> DeltaGenerator:
    """``name`` names the file, and must be unique among the page's charts. Gives the row of buttons."""
    with st.container(key=f"chart-{name}", gap=None):
        if isinstance(chart, dict):
            st.vega_lite_chart(dict(chart), width="stretch")
        else:
            st.altair_chart(chart, width="stretch")
        return _download_svg(chart, name)


def _download_svg(chart: Chart, name: str) -> DeltaGenerator:
    """The file is made only on a click."""
    row = st.container(horizontal=True, horizontal_alignment="right")
    with row:
        st.download_button(
            "SVG",
            lambda: to_svg(chart),
            file_name=f"{name}.svg",
            mime="image/svg+xml",
            key=f"svg-{name}",
            help="Download this chart",
            on_click="ignore",
            type="tertiary",
            icon=":material/download:",
        )
    return row


def clickable(chart: alt.Chart | alt.LayerChart, key: str, on_click: Callable[[dict[str, Any]], None]) -> None:
    """Draw a chart with a selection named "picked", and pass on the fields of the mark that is clicked."""
    # A new key after each click clears the chart's selection, so that the same mark can be clicked again.
    clicks = f"clicks-{key}"
    widget = f"{key}-{st.session_state.get(clicks, 0)}"

    def clicked() -> None:
        st.session_state[clicks] = st.session_state.get(clicks, 0) + 1
        if picked := st.session_state[widget].selection.get("picked"):
            on_click(picked[0])

    with st.container(key=key, gap=None):
        st.altair_chart(chart, key=widget, on_select=clicked, selection_mode="picked", width="stretch")
        _download_svg(chart, key)
