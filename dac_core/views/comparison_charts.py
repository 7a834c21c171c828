"""The curves of all models, and their F against the size of a class."""

from collections.abc import Callable, Sequence
from typing import Any

import altair as alt
import numpy as np
import pandas as pd
from markupsafe import Markup

from dac_core.selective.standings import RARE_BELOW, Standings
from dac_core.views import colours, html
from dac_core.views.comparison import model_title
from dac_core.views.curves import Point, curves_chart
from dac_core.views.words import counted, percent

_PALETTE = (colours.ANSWER, *colours.SERIES)
MOST_CURVES = len(_PALETTE)
_BANDS = {
    0: "None",
    1e-9: "Under 10",
    10: f"10 to {RARE_BELOW - 1}",
    RARE_BELOW: f"{RARE_BELOW} to 199",
    200: "200 or more",
}


def models_chart(standings: Standings, models: Sequence[str]) -> dict[str, Any]:
    """A dot marks where each model's threshold, which came from tuning reports, lands on these."""
    curves = {model_title(model): standings.curves[model] for model in models}
    rates = {model_title(model): standings.rates[model] for model in models}
    points = [
        Point("At its threshold", one["coverage"].value, one["retained_accuracy"].value, title)
        for title, one in rates.items()
    ]
    return curves_chart(curves, points, palette=_PALETTE, target=standings.accuracy, height=480)


def curves_frame(standings: Standings) -> pd.DataFrame:
    return pd.concat(standings.curves, names=["model", None]).reset_index("model")


def class_size_chart(standings: Standings, models: Sequence[str], label: Callable[[str], str]) -> alt.LayerChart:
    """A mark for each class and model, with a line between the models' marks of one class."""
    classes = standings.classes[standings.classes["model"].isin(models)]
    data = classes.assign(model=classes["model"].map(model_title), name=classes["code"].map(label))
    titles = [model_title(model) for model in models]
    most = max(standings.training.max(), 10)
    ticks = [0, *(tick for power in range(8) for tick in (10**power, 3 * 10**power) if tick <= most)]
    size = alt.X("training:Q", title="Training reports with the code", axis=alt.Axis(values=ticks, format=",d"))
    base = alt.Chart(data).encode(size.scale(type="symlog", domain=[0, most * 1.15], nice=False))
    score = alt.Y("f:Q", title="F", scale=alt.Scale(domain=[0, 1]), axis=alt.Axis(format=".0%"))
    links = base.mark_line(color=colours.NEUTRAL, strokeWidth=1, opacity=0.5).encode(score, alt.Detail("code:N"))
    marks = base.mark_point(size=70, filled=True, opacity=0.75).encode(
        score,
        alt.Color("model:N", title=None)
        .scale(domain=titles, range=list(_PALETTE[: len(models)]))
        .legend(orient="top", labelLimit=300),
        alt.Shape("model:N", title=None).scale(domain=titles, range=["circle", "diamond"]),
        tooltip=[
            alt.Tooltip("name:N", title="Code"),
            alt.Tooltip("model:N", title="Model"),
            alt.Tooltip("f:Q", title="F", format=".1%"),
            alt.Tooltip("reports:Q", title="Reports judged"),
            alt.Tooltip("training:Q", title="Training reports", format=",.1~f"),
        ],
    )
    return alt.LayerChart(layer=[links, marks], height=420)


def size_bands_table(standings: Standings) -> Markup:
    """Each model's mean F over the classes of each size."""
    classes = standings.classes
    bands = pd.cut(classes["training"], [*_BANDS, np.inf], right=False, labels=list(_BANDS.values()))
    rows = []
    for band, members in classes.groupby(bands, observed=True):
        means, once = members.groupby("model")["f"].mean(), members.drop_duplicates("code")
        count = f"{len(once):,} of {len(standings.training):,} codes"
        title = html.with_note(str(band), f"{count}, {counted(once['reports'].sum(), 'report')} judged")
        rows.append([title, *(percent(means[model]) for model in standings.answers)])
    return html.table("Training reports", {"": [model_title(model) for model in standings.answers]}, rows)
