"""Accuracy against coverage."""

from collections.abc import Mapping
from copy import deepcopy
from functools import lru_cache
from typing import Any

import altair as alt
import pandas as pd

from dac_core.selective.evaluation import Performance
from dac_core.views import colours

OWN_POINT, CERTIFIED_POINT, SLIDERS_POINT = "The model's own rule", "The certified policy", "The sliders"
COVERAGE_TITLE, ACCURACY_TITLE = "Coverage: the share of reports retained", "Accuracy on retained"

_FEWEST_FOR_A_BAND = 30
_MARKERS = {
    OWN_POINT: ("diamond", colours.NEUTRAL),
    CERTIFIED_POINT: ("circle", colours.ANSWER),
    SLIDERS_POINT: ("square", colours.ABSTAIN),
}


def curves_chart(
    curves: Mapping[str, pd.DataFrame], points: Mapping[str, Performance], *, height: int = 430
) -> dict[str, Any]:
    """A Vega-Lite spec of named ``coverage_curve``s with their 95% bands, and of operating points named as above.

    The data stands apart under fixed names, so that a page can move a point without building the chart again. A Plotly
    figure is built anew on each change, which a slider has no time for.
    """
    lowest = min((curve["low"].iloc[-1] for curve in curves.values() if len(curve)), default=0)
    placed = [(name, point.coverage.value, point.retained_accuracy.value) for name, point in points.items()]
    datasets = {
        "curves": pd.concat(curves, names=["name"]).reset_index(level=0).reset_index(drop=True),
        "points": pd.DataFrame(placed, columns=["name", "coverage", "accuracy"]),
    }
    return deepcopy(_layers(tuple(curves), tuple(points), max(lowest - 0.02, 0), height)) | {"datasets": datasets}


@lru_cache(maxsize=32)
def _layers(curves: tuple[str, ...], points: tuple[str, ...], lowest: float, height: int) -> dict[str, Any]:
    shapes, point_colours = zip(*(_MARKERS[name] for name in points), strict=True)
    coverage = alt.X("coverage:Q", title=COVERAGE_TITLE).scale(domain=[0, 1.02], nice=False)
    accuracy = alt.Y(title=ACCURACY_TITLE, type="quantitative").scale(domain=[lowest, 1.005], nice=False, zero=False)
    accuracy = accuracy.axis(format=".1~%", tickCount=6)
    place = (coverage.axis(format=".0%", tickCount=5), accuracy.field("accuracy"))
    told = [
        alt.Tooltip("name:N", title="Showing"),
        alt.Tooltip("coverage:Q", title="Retained", format=".1%"),
        alt.Tooltip("accuracy:Q", title="Right", format=".1%"),
    ]
    on_a_curve = [
        alt.Tooltip("threshold:Q", title="Threshold", format=".3~g"),
        alt.Tooltip("retained:Q", title="Reports retained", format=","),
        alt.Tooltip("total:Q", title="Of", format=","),
    ]
    series = alt.Color("name:N", title=None).scale(domain=list(curves), range=list(colours.SERIES[: len(curves)]))
    key = series.legend(orient="top", symbolType="stroke", symbolOpacity=1, symbolSize=300)
    curve = alt.Chart(alt.NamedData("curves")).encode(*place)
    band = curve.transform_filter(alt.datum.retained >= _FEWEST_FOR_A_BAND).mark_area(opacity=0.1, clip=True)
    markers = alt.Chart(alt.NamedData("points")).encode(
        *place,
        alt.Color("name:N", title=None)
        .scale(domain=list(points), range=list(point_colours))
        .legend(orient="bottom-left", symbolStrokeWidth=0, symbolSize=150),
        alt.Shape("name:N", title=None).scale(domain=list(points), range=list(shapes)),
        tooltip=told,
    )
    layers = [
        band.encode(series.legend(None), accuracy.field("low"), y2="high:Q"),
        curve.mark_line(strokeWidth=2.5, clip=True).encode(key),
        curve.mark_point(size=150, opacity=0, clip=True).encode(tooltip=[*told, *on_a_curve]),
        markers.mark_point(size=200, filled=True, clip=True, opacity=1, stroke="white", strokeWidth=1.5),
    ]
    chart = alt.LayerChart(layer=layers, height=height).resolve_scale(color="independent", shape="independent")
    return dict(chart.to_dict())
