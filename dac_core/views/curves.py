"""Accuracy against coverage."""

from collections.abc import Mapping

import numpy as np
import pandas as pd
import plotly.graph_objects as go

from dac_core.selective.evaluation import Performance
from dac_core.views import colours

OWN_POINT, CERTIFIED_POINT, SLIDERS_POINT = "The model's own rule", "The certified policy", "The sliders"
_FEWEST_FOR_A_BAND = 30
_MARKERS = {
    OWN_POINT: {"symbol": "diamond", "color": colours.NEUTRAL},
    CERTIFIED_POINT: {"symbol": "circle", "color": colours.ANSWER},
    SLIDERS_POINT: {"symbol": "square", "color": colours.ABSTAIN},
}


def curves_figure(curves: Mapping[str, pd.DataFrame], points: Mapping[str, Performance]) -> go.Figure:
    """Named curves from ``coverage_curve`` with their 95% bands, and operating points named as above."""
    figure = go.Figure()
    for (name, curve), colour in zip(curves.items(), colours.SERIES, strict=False):
        band = curve[curve["retained"] >= _FEWEST_FOR_A_BAND]
        figure.add_scatter(
            x=np.concatenate([band["coverage"], band["coverage"][::-1]]),
            y=np.concatenate([band["high"], band["low"][::-1]]),
            fill="toself",
            fillcolor=colours.translucent(colour, 0.1),
            mode="none",
            hoverinfo="skip",
            showlegend=False,
            legendgroup=name,
        )
        figure.add_scatter(
            x=curve["coverage"],
            y=curve["accuracy"],
            name=name,
            legendgroup=name,
            mode="lines",
            line={"color": colour, "width": 2.5},
            customdata=curve[["threshold", "retained", "total"]],
            hovertemplate="threshold %{customdata[0]:.3g}: %{customdata[1]:,} of %{customdata[2]:,} retained, "
            "%{y:.1%} right",
        )
    for name, point in points.items():
        figure.add_scatter(
            x=[point.coverage.value],
            y=[point.retained_accuracy.value],
            name=name,
            mode="markers",
            marker={**_MARKERS[name], "size": 14, "line": {"color": "white", "width": 1.5}},
            hovertemplate="%{x:.1%} retained, %{y:.1%} right",
        )
    lowest = min((curve["low"].iloc[-1] for curve in curves.values() if len(curve)), default=0)
    return with_coverage_axes(figure, lowest, height=430)


def with_coverage_axes(figure: go.Figure, lowest: float, *, height: int) -> go.Figure:
    figure.update_layout(
        height=height,
        margin={"l": 0, "r": 10, "t": 10, "b": 0},
        legend={"orientation": "h", "y": 1.02, "yanchor": "bottom"},
        xaxis={"title": "Coverage: the share of reports retained", "tickformat": ".0%", "range": [0, 1.02]},
        yaxis={"title": "Accuracy on retained", "tickformat": ".1~%", "range": [max(lowest - 0.02, 0), 1.005]},
    )
    return figure
