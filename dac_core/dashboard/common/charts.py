"""Drawing a chart, with a button that saves it as SVG."""

from typing import Any

import streamlit as st

from dac_core.views.svg import Chart, to_svg


def show_chart(chart: Chart, name: str) -> None:
    """``name`` names the file, and must be unique among the page's charts."""
    with st.container(key=f"chart-{name}", gap=None):
        if isinstance(chart, dict):
            st.vega_lite_chart(dict(chart), width="stretch")
        else:
            drawable: Any = chart
            st.altair_chart(drawable, width="stretch")
        download_svg(chart, name)


def download_svg(chart: Chart, name: str) -> None:
    """The button alone, for a chart that is drawn some other way. The file is made only on a click."""
    with st.container(horizontal_alignment="right"):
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
