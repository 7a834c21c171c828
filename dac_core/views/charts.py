"""What charts share, and a chart as a picture that needs no browser and no network."""

import re
from textwrap import wrap
from typing import Any

import altair as alt
import pandas as pd
from markupsafe import Markup

from dac_core.views.words import axis_label

# An Altair chart, or a Vega-Lite spec whose named datasets are tables.
Chart = alt.Chart | alt.LayerChart | dict[str, Any]

# What fits between the margins of A4 and of Letter paper.
PAGE_WIDTH = 700

# The converter ends the whole process at a character that XML can't hold. It also fails at Unicode's line
# separators, and where it cuts a label inside an emoji.
_UNDRAWABLE = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f\u2028\u2029\ud800-\udfff\ufffe-\U0010ffff]")
_PADDING = {"left": 5, "top": 5, "right": 40, "bottom": 5}  # Slanted labels overhang on the right.
_STYLE = {
    "font": "Arial, Helvetica, sans-serif",
    "view": {"stroke": None},
    "axis": {"labelFontSize": 11, "titleFontWeight": "normal", "gridColor": "#eee", "domain": False, "ticks": False},
    "axisY": {"labelPadding": 6},
}


def labelled_rows(labels: pd.Series, width: int) -> alt.Y:
    """A row for each value of this column of the chart's data, in its order. No label is left out."""
    axis = alt.Axis(labelOverlap=False, labelLimit=width)
    return alt.Y(f"{labels.name}:N", sort=list(labels.unique()), title=None, axis=axis)


def tooltips(kind: str, number_format: str = "", /, **titles: str) -> list[alt.Tooltip]:
    """A line for each field, under its title. ``kind`` is Vega-Lite's: "N" for names, "Q" for numbers."""
    shown: dict[str, Any] = {"format": number_format} if number_format else {}
    return [alt.Tooltip(f"{field}:{kind}", title=title, **shown) for field, title in titles.items()]


def drawn(chart: Chart, width: int = PAGE_WIDTH) -> Markup:
    return Markup("<figure>{}</figure>").format(Markup(to_svg(chart, width)))


def to_svg(chart: Chart, width: int = PAGE_WIDTH, note: str = "") -> str:
    """For white paper, with labels and all within ``width``."""
    import vl_convert

    spec = _drawable(_with_note(_spec(chart), note))
    spec |= {"width": width, "autosize": {"type": "fit-x", "contains": "padding"}, "padding": _PADDING}
    spec["config"] = {**spec.get("config", {}), **_STYLE}
    return str(vl_convert.vegalite_to_svg(spec, allowed_base_urls=[]))


def to_altair(layers: dict[str, Any], note: str = "") -> alt.LayerChart:
    return alt.LayerChart.from_dict(_drawable(_with_note(_spec(layers), note)) | {"width": PAGE_WIDTH})


def _with_note(spec: dict[str, Any], note: str) -> dict[str, Any]:
    """A small line above the chart, or under its title."""
    if not note:
        return spec
    lines, title = wrap(note, 90), spec.get("title")
    if not title:
        return spec | {"title": {"text": lines, "anchor": "start", "fontSize": 11, "fontWeight": "normal"}}
    return spec | {"title": (title if isinstance(title, dict) else {"text": title}) | {"subtitle": lines}}


def _spec(chart: Chart) -> dict[str, Any]:
    """The Vega-Lite spec, with its data as plain records."""
    if not isinstance(chart, dict):
        return dict(chart.to_dict())
    return {**chart, "datasets": {name: alt.to_values(table)["values"] for name, table in chart["datasets"].items()}}


def _drawable(part: Any) -> Any:
    if isinstance(part, dict):
        return {_drawable(name): _drawable(value) for name, value in part.items()}
    if isinstance(part, list | tuple):
        return [_drawable(item) for item in part]
    return axis_label(_UNDRAWABLE.sub("\N{REPLACEMENT CHARACTER}", part)) if isinstance(part, str) else part
