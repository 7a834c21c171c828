"""Drawing a chart, with a button that saves it as SVG."""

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
        return download_svg(chart, name)


def download_svg(chart: Chart, name: str) -> DeltaGenerator:
    """The button alone, for a chart that is drawn some other way. The file is made only on a click."""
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
