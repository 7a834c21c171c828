"""The curves of all models, and their F against the size of a class."""

from collections.abc import Callable, Sequence

import altair as alt
import numpy as np
import pandas as pd
import plotly.graph_objects as go
from markupsafe import Markup

from dac_core.models.contenders import STUDY_MODEL
from dac_core.views import colours, html
from dac_core.views.comparison import model_title
from dac_core.views.curves import ACCURACY_TITLE, COVERAGE_TITLE
from dac_core.views.words import counted, percent
from dac_core.workflows.compare.standings import RARE_BELOW, Standings

_TRAINED = ("linear", "multitask", "coarse-to-fine", "dac", "single-task", "svm")
MODEL_COLOURS = {STUDY_MODEL: colours.ANSWER, **dict(zip(_TRAINED, colours.SERIES, strict=True))}
_DASHES = {"svm": "dot", "linear": "dash"}
_BANDS = {
    0: "None",
    1e-9: "Under 10",
    10: f"10 to {RARE_BELOW - 1}",
    RARE_BELOW: f"{RARE_BELOW} to 199",
    200: "200 or more",
}


def curves_figure(standings: Standings) -> go.Figure:
    """A dot marks where each model's threshold, which came from tuning reports, lands on these."""
    figure = go.Figure()
    for model, curve in standings.curves.items():
        name, colour, answers = model_title(model), MODEL_COLOURS[model], standings.answers[model]
        figure.add_scatter(
            x=curve["coverage"],
            y=curve["accuracy"],
            name=name,
            legendgroup=name,
            mode="lines",
            line={"color": colour, "width": 3.5 if model == STUDY_MODEL else 2, "dash": _DASHES.get(model, "solid")},
            customdata=curve[["retained", "total"]],
            hovertemplate="%{customdata[0]:,} of %{customdata[1]:,} retained, %{y:.1%} right",
        )
        if answers.retained.any():
            figure.add_scatter(
                x=[answers.retained.mean()],
                y=[answers.correct[answers.retained].mean()],
                name=name,
                legendgroup=name,
                showlegend=False,
                mode="markers",
                marker={"color": colour, "size": 12, "line": {"color": "white", "width": 1.5}},
                hovertemplate="At its threshold: %{x:.1%} retained, %{y:.1%} right",
            )
    target = {"line": {"color": colours.NEUTRAL, "width": 1}, "annotation_position": "bottom left"}
    figure.add_hline(standings.accuracy, annotation_text=f"Target: {standings.accuracy * 100:g}%", **target)
    lowest = min(standings.accuracy, *(curve["accuracy"].iloc[-1] for curve in standings.curves.values()))
    figure.update_layout(
        height=480,
        margin={"l": 0, "r": 10, "t": 10, "b": 0},
        legend={"orientation": "h", "y": 1.02, "yanchor": "bottom"},
        xaxis={"title": COVERAGE_TITLE, "tickformat": ".0%", "range": [0, 1.02]},
        yaxis={"title": ACCURACY_TITLE, "tickformat": ".1~%", "range": [max(lowest - 0.02, 0), 1.005]},
    )
    return figure


def curves_frame(standings: Standings) -> pd.DataFrame:
    return pd.concat(standings.curves, names=["model", None]).reset_index("model")


def class_size_chart(standings: Standings, models: Sequence[str], label: Callable[[str], str]) -> alt.LayerChart:
    """A mark for each class and model, with a line between the models' marks of one class."""
    classes = standings.classes[standings.classes["model"].isin(models)]
    data = classes.assign(model=classes["model"].map(model_title), name=classes["code"].map(label))
    titles = [model_title(model) for model in models]
    most = max(standings.training.max(), 10)
    ticks = [0, *(tick for power in range(8) for tick in (10**power, 3 * 10**power) if tick <= most)]
    size = alt.X("training:Q", title="Training reports of the class", axis=alt.Axis(values=ticks, format=",d"))
    base = alt.Chart(data).encode(size.scale(type="symlog", domain=[0, most * 1.15], nice=False))
    score = alt.Y("f:Q", title="F", scale=alt.Scale(domain=[0, 1]), axis=alt.Axis(format=".0%"))
    links = base.mark_line(color=colours.NEUTRAL, strokeWidth=1, opacity=0.5).encode(score, alt.Detail("code:N"))
    marks = base.mark_point(size=70, filled=True, opacity=0.75).encode(
        score,
        alt.Color("model:N", title=None)
        .scale(domain=titles, range=[MODEL_COLOURS[model] for model in models])
        .legend(orient="top", labelLimit=300),
        alt.Shape("model:N", title=None).scale(domain=titles, range=["circle", "diamond"]),
        tooltip=[
            alt.Tooltip("name:N", title="Class"),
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
        count = f"{len(once):,} of {len(standings.training):,} classes"
        title = html.with_note(str(band), f"{count}, {counted(once['reports'].sum(), 'report')} judged")
        rows.append([title, *(percent(means[model]) for model in standings.answers)])
    return html.table("Training reports", {"": [model_title(model) for model in standings.answers]}, rows)
