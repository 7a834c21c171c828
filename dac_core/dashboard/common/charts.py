"""Drawing a chart, with a button that saves it as SVG, and hearing which mark is clicked."""

from collections.abc import Callable
from functools import partial
from typing import Any

import altair as alt
import streamlit as st
from plotly.graph_objects import Figure
from streamlit.delta_generator import DeltaGenerator

from dac_core.dashboard.common.pieces import PAGE_RULES, file_button
from dac_core.views.charts import Chart, to_svg
from dac_core.views.guarantee import rules_note

# Streamlit passes on no click on a flow diagram, and lets one on a treemap zoom in.
_HEAR_CLICKS = """
export default ({ data, setTriggerValue }) => {
  const pick = (event) => {
    setTriggerValue("picked", event.points[0].customdata);
    return false;
  };
  const listen = (click) => click.target.closest(`.st-key-${data.key} .js-plotly-plot`)?.once(data.event, pick);
  document.addEventListener("click", listen, true);
  return () => document.removeEventListener("click", listen, true);
};
"""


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
    note = rules_note(st.session_state.get(PAGE_RULES, ()))
    row = st.container(horizontal=True, horizontal_alignment="right")
    with row:
        svg, hint = partial(to_svg, chart, note=note), "Download this chart"
        file_button("SVG", svg, f"{name}.svg", "image/svg+xml", key=f"svg-{name}", help=hint, type="tertiary")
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


def clickable_figure(figure: Figure, key: str) -> Any:
    """Draw a Plotly figure, and give the ``customdata`` of the mark that has just been clicked, if one has."""
    saving = {"modeBarButtons": [["toImage"]], "toImageButtonOptions": {"format": "svg", "filename": key}}
    event = "plotly_treemapclick" if figure.data[0].type == "treemap" else "plotly_click"
    if note := rules_note(st.session_state.get(PAGE_RULES, ())):  # The browser saves what is on screen.
        below = {"x": 0, "y": 0, "xref": "paper", "yref": "paper", "xanchor": "left", "yanchor": "top"}
        figure = Figure(figure).add_annotation(text=note, showarrow=False, **below).update_layout(margin_b=30)
    with st.container(key=key, gap=None):
        st.plotly_chart(figure, config=saving)
        listener = st.components.v2.component("figure_clicks", js=_HEAR_CLICKS)
        return listener(key=f"clicks-{key}", data={"key": key, "event": event}, on_picked_change=lambda: None).picked
