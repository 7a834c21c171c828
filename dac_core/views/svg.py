"""A chart as a picture that needs no browser."""

from typing import Any

import altair as alt

# An Altair chart, or a Vega-Lite spec whose named datasets are tables.
Chart = alt.TopLevelMixin | dict[str, Any]

# What fits between the margins of A4 and of Letter paper.
PAGE_WIDTH = 700

_PADDING = {"left": 5, "top": 5, "right": 40, "bottom": 5}  # Slanted labels overhang on the right.
_STYLE = {
    "font": "Arial, Helvetica, sans-serif",
    "view": {"stroke": None},
    "axis": {"labelFontSize": 11, "titleFontWeight": "normal", "gridColor": "#eee", "domain": False, "ticks": False},
    "axisY": {"labelPadding": 6},
}


def to_svg(chart: Chart, width: int = PAGE_WIDTH) -> str:
    """For white paper, with labels and all within ``width``."""
    import vl_convert

    spec = _spec(chart)
    spec |= {"width": width, "autosize": {"type": "fit-x", "contains": "padding"}, "padding": _PADDING}
    spec["config"] = {**spec.get("config", {}), **_STYLE}
    return str(vl_convert.vegalite_to_svg(spec, allowed_base_urls=[]))


def to_altair(layers: dict[str, Any]) -> alt.LayerChart:
    return alt.LayerChart.from_dict(_spec(layers) | {"width": PAGE_WIDTH})


def _spec(chart: Chart) -> dict[str, Any]:
    """The Vega-Lite spec, with its data as plain records."""
    if not isinstance(chart, dict):
        return dict(chart.to_dict())
    return {**chart, "datasets": {name: alt.to_values(table)["values"] for name, table in chart["datasets"].items()}}
