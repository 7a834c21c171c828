"""One HTML file that carries all that it needs."""

from datetime import UTC, datetime
from importlib.metadata import version
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from dac_core.views import html, words
from dac_core.views.svg import PAGE_WIDTH, Chart, to_svg


def render(template: str, *, model_sha256: str, synthetic: bool, **content: Any) -> str:
    """Fill a file of templates/. Whatever is not ``Markup`` is escaped."""
    environment = Environment(loader=PackageLoader(__package__), autoescape=True, undefined=StrictUndefined)
    for helper in (words.percent, words.fraction, words.interval_text, words.counted, words.listed, words.task_title):
        environment.filters[helper.__name__] = helper
    return environment.get_template(template).render(
        model_sha256=model_sha256,
        synthetic=synthetic,
        made=datetime.now(UTC),
        version=version("dac-explorer"),
        style=Markup(html.STYLE),
        **content,
    )


def drawn(chart: Chart, width: int = PAGE_WIDTH) -> Markup:
    return Markup("<figure>{}</figure>").format(Markup(to_svg(chart, width)))
