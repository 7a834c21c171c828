"""Accuracy against coverage."""

from collections.abc import Mapping, Sequence
from copy import deepcopy
from functools import lru_cache
from typing import Any, NamedTuple

import altair as alt
import pandas as pd

from dac_core.triage.evaluation import performance
from dac_core.triage.outcomes import Triage
from dac_core.triage.policy import OWN_POLICY
from dac_core.views import colours
from dac_core.views.charts import tooltips

_FEWEST_FOR_A_BAND = 30
_MOST_CURVES_WITH_BANDS = 3
_SHAPES = ("circle", "diamond", "square")
_DASHES = ((1, 0), (1, 0), (1, 0), (6, 3), (2, 3), (8, 3, 2, 3), (1, 0))


class Point(NamedTuple):
    """Where a threshold lands. It has the colour of its ``curve``, if it lies on one, and a shape for its name."""

    name: str
    coverage: float
    accuracy: float
    curve: str = ""


def policy_point(triaged: Triage, tasks: Sequence[str], curve: str = "") -> Point:
    policy, measured = triaged.policy, performance(triaged, tasks)
    uncertified = "The model's own rule" if policy.name == OWN_POLICY else "The sliders"
    name = "The certified policy" if policy.certified else uncertified
    return Point(name, measured.coverage.value, measured.retained_accuracy.value, curve)


def curves_chart(
    curves: Mapping[str, pd.DataFrame],
    points: Sequence[Point] = (),
    *,
    palette: Sequence[str] = colours.SERIES,
    target: float | None = None,
    height: int = 430,
) -> dict[str, Any]:
    """A Vega-Lite spec of named ``accuracy_curve``s, in the palette's colours; a few get their 95% bands.

    The data stands apart under fixed names, so that a slider can move a point without building the chart again.
    """
    ends = [curve["low"].iloc[-1] for curve in curves.values() if len(curve)]
    placed = pd.DataFrame(points, columns=Point._fields).dropna()
    lowest = max(min([*ends, *placed["accuracy"], target or 1]) - 0.02, 0)
    lines = pd.concat(curves, names=["curve"]).reset_index(level=0).reset_index(drop=True)
    layers = _layers(tuple(curves), tuple(placed["name"].unique()), tuple(palette), target, lowest, height)
    return deepcopy(layers) | {"datasets": {"curves": lines, "points": placed}}


@lru_cache(maxsize=32)
def _layers(
    curves: tuple[str, ...],
    points: tuple[str, ...],
    palette: tuple[str, ...],
    target: float | None,
    lowest: float,
    height: int,
) -> dict[str, Any]:
    coverage = alt.X("coverage:Q", title="Coverage: the share of reports answered").scale(domain=[0, 1.02], nice=False)
    accuracy = alt.Y(title="Right when answered", type="quantitative").axis(format=".1~%", tickCount=6)
    accuracy = accuracy.scale(domain=[lowest, 1.005], nice=False, zero=False)
    place = (coverage.axis(format=".0%", tickCount=5), accuracy.field("accuracy"))
    rates = tooltips("Q", ".1%", coverage="Answered", accuracy="Right")
    threshold = tooltips("Q", ".3~g", threshold="Threshold")
    counts = tooltips("Q", ",", retained="Reports answered", total="Of")
    showing = alt.Tooltip("curve:N", title="Showing")
    series = alt.Color("curve:N", title=None).scale(domain=list(curves), range=list(palette[: len(curves)]))
    key: dict[str, Any] = {"orient": "top", "columns": 3, "labelLimit": 220, "symbolType": "stroke", "symbolSize": 300}
    dashes = alt.StrokeDash("curve:N", title=None).scale(domain=list(curves), range=_DASHES[: len(curves)])
    curve = alt.Chart(alt.NamedData("curves")).encode(*place)
    markers = alt.Chart(alt.NamedData("points")).encode(
        *place,
        alt.Shape("name:N", title=None)
        .scale(domain=list(points), range=list(_SHAPES))
        .legend(orient="bottom-left", symbolStrokeWidth=0, symbolSize=150, symbolFillColor=colours.NEUTRAL),
        color=alt.when(alt.datum.curve != "").then(series.legend(None)).otherwise(alt.value(colours.NEUTRAL)),
        tooltip=[alt.Tooltip("name:N", title="Showing"), *rates],
    )
    layers = [
        curve.mark_line(strokeWidth=2.5, clip=True).encode(series.legend(**key), dashes.legend(**key)),
        curve.mark_point(size=150, opacity=0, clip=True).encode(tooltip=[showing, *rates, *threshold, *counts]),
        markers.mark_point(size=200, filled=True, clip=True, opacity=1, stroke="white", strokeWidth=1.5),
    ]
    if len(curves) <= _MOST_CURVES_WITH_BANDS:
        band = curve.transform_filter(alt.datum.retained >= _FEWEST_FOR_A_BAND).mark_area(opacity=0.1, clip=True)
        layers.insert(0, band.encode(series.legend(None), accuracy.field("low"), y2="high:Q"))
    if target:
        aim = alt.Chart(alt.sequence(target, target + 0.5, as_="accuracy")).encode(accuracy.field("accuracy"))
        text = f"Target: {target * 100:.10g}%"
        label = aim.mark_text(text=text, x="width", dy=-7, align="right", color=colours.NEUTRAL)
        layers[:0] = [aim.mark_rule(color=colours.NEUTRAL, strokeDash=[3, 3]), label]
    chart = alt.LayerChart(layer=layers, height=height)
    return dict(chart.resolve_scale(color="independent", strokeDash="independent").to_dict())
