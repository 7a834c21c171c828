"""One HTML file that carries all that it needs."""

from importlib.metadata import version
from typing import Any

import plotly.graph_objects as go
from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup
from plotly.offline import get_plotlyjs

from dac_core.store.manifest import now
from dac_core.store.study import StudyFolder
from dac_core.views import html, words
from dac_core.views.svg import PAGE_WIDTH, Chart, to_svg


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


def drawn(chart: Chart, width: int = PAGE_WIDTH) -> Markup:
    return Markup("<figure>{}</figure>").format(Markup(to_svg(chart, width)))


def plotted(figure: go.Figure, width: int = PAGE_WIDTH) -> Markup:
    """A Plotly figure, for a template that includes ``plotly_script``."""
    figure.update_layout(template="plotly_white", width=width, font={"family": "Arial", "size": 11}, dragmode=False)
    division = figure.to_html(full_html=False, include_plotlyjs=False, config={"displayModeBar": False})
    return Markup("<figure>{}<noscript>This chart needs JavaScript.</noscript></figure>").format(Markup(division))
