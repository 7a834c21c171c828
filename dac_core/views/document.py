"""One HTML file that carries all that it needs."""

from importlib.metadata import version
from typing import Any

import altair as alt
import plotly.graph_objects as go
from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup
from plotly.offline import get_plotlyjs

from dac_core.store.manifest import now
from dac_core.store.study import StudyFolder
from dac_core.views import html, words

# What fits between the margins of A4 and of Letter paper.
PAGE_WIDTH = 700

_FONT = "Arial, Helvetica, sans-serif"
_CHART_PADDING = {"left": 5, "top": 5, "right": 40, "bottom": 5}  # Slanted labels overhang on the right.
_CHART_STYLE = {
    "font": _FONT,
    "view": {"stroke": None},
    "axis": {"labelFontSize": 11, "titleFontWeight": "normal", "gridColor": "#eee", "domain": False, "ticks": False},
    "axisY": {"labelPadding": 6},
}


def render(template: str, study: StudyFolder, **content: Any) -> str:
    """Fill a file of templates/. Whatever is not ``Markup`` is escaped."""
    environment = Environment(loader=PackageLoader(__package__), autoescape=True, undefined=StrictUndefined)
    for helper in (words.percent, words.fraction, words.interval_text, words.counted, words.listed, words.task_title):
        environment.filters[helper.__name__] = helper
    return environment.get_template(template).render(
        study=study,
        made=now(),
        version=version("dac-explorer"),
        style=Markup(html.STYLE),
        plotly_script=lambda: Markup(get_plotlyjs()),
        **content,
    )


def drawn(chart: alt.Chart | alt.LayerChart | dict[str, Any], width: int = PAGE_WIDTH) -> Markup:
    """An Altair chart, or a spec whose datasets are tables, as SVG, labels and all within ``width``."""
    import vl_convert

    spec = _with_records(chart) if isinstance(chart, dict) else chart.to_dict()
    spec |= {"width": width, "autosize": {"type": "fit-x", "contains": "padding"}, "padding": _CHART_PADDING}
    spec["config"] = {**spec.get("config", {}), **_CHART_STYLE}
    return Markup("<figure>{}</figure>").format(Markup(vl_convert.vegalite_to_svg(spec, allowed_base_urls=[])))


def _with_records(spec: dict[str, Any]) -> dict[str, Any]:
    return {**spec, "datasets": {name: alt.to_values(table)["values"] for name, table in spec["datasets"].items()}}


def plotted(figure: go.Figure, width: int = PAGE_WIDTH) -> Markup:
    """A Plotly figure, for a template that includes ``plotly_script``."""
    figure.update_layout(template="plotly_white", width=width, font={"family": _FONT, "size": 11}, dragmode=False)
    division = figure.to_html(full_html=False, include_plotlyjs=False, config={"displayModeBar": False})
    return Markup("<figure>{}<noscript>This chart needs JavaScript.</noscript></figure>").format(Markup(division))
