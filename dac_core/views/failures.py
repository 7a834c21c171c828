"""Where a policy fails: by group, by confidence, and on reports unlike its calibration reports."""

from collections.abc import Callable, Mapping

import pandas as pd
import plotly.graph_objects as go
from markupsafe import Markup, escape
from plotly.subplots import make_subplots

from dac_core.selective.drift import Check
from dac_core.selective.policy import Policy
from dac_core.selective.scores import SCORE_TITLES
from dac_core.views import colours, html
from dac_core.views.guarantee import check_title
from dac_core.views.words import percent, task_title

_MARGIN = {"l": 0, "r": 10, "t": 10, "b": 0}
_LEGEND = {"orientation": "h", "y": 1.02, "yanchor": "bottom"}
_LONGEST_LABEL = 42
_CLASSES_SHOWN = 8


def groups_figure(table: pd.DataFrame, target: float | None) -> go.Figure:
    """A ``breakdown`` indexed by its groups' names: coverage beside accuracy, the first row on top."""
    figure = make_subplots(cols=2, shared_yaxes=True, horizontal_spacing=0.09)
    places = list(range(len(table)))
    below = table["accuracy_high"] < (target or 0)
    panels = (
        ("coverage", "Coded automatically", "coded", "reports", colours.ANSWER),
        ("accuracy", "Right when coded", "right", "coded", [colours.WRONG if low else colours.ANSWER for low in below]),
    )
    for column, (measure, title, count, total, colour) in enumerate(panels, start=1):
        low, high = table[f"{measure}_low"], table[f"{measure}_high"]
        figure.add_scatter(
            x=table[measure],
            y=places,
            mode="markers",
            marker={"size": 10, "color": colour},
            error_x=_interval(table[measure], low, high),
            customdata=pd.concat([low, high], axis=1),
            hovertemplate="%{x:.1%} (%{customdata[0]:.1%} to %{customdata[1]:.1%})<extra></extra>",
            row=1,
            col=column,
        )
        counts = [
            f"{hits:,} of {of:,}" if of else "none coded" for hits, of in zip(table[count], table[total], strict=True)
        ]
        figure.add_scatter(
            x=[1.04] * len(table),
            y=places,
            text=counts,
            mode="text",
            textposition="middle right",
            cliponaxis=False,
            hoverinfo="skip",
            textfont={"size": 11},
            row=1,
            col=column,
        )
        figure.update_xaxes(title=title, side="top", tickformat=".0%", range=[-0.02, 1.04], showgrid=True, col=column)
    if target:
        figure.add_vline(target, line={"dash": "dot", "width": 1, "color": colours.NEUTRAL}, col=2)
    labels = [_label(name) for name in table.index]
    figure.update_yaxes(
        tickvals=places, ticktext=labels, range=[len(table) - 0.5, -0.5], zeroline=False, showgrid=False
    )
    return figure.update_layout(height=70 + 26 * len(table), margin={**_MARGIN, "r": 95}, showlegend=False)


def areas_table(areas: pd.DataFrame) -> Markup:
    rows = [
        [title, f"{areas['area'][score]:.4f}", f"{areas['low'][score]:.4f}–{areas['high'][score]:.4f}"]
        for score, title in SCORE_TITLES.items()
    ]
    return html.table("Score", {"": ["Area", "95% interval"]}, rows)


def reliability_figure(table: pd.DataFrame) -> go.Figure:
    figure = go.Figure()
    figure.add_scatter(
        x=[0, 1], y=[0, 1], mode="lines", line={"dash": "dot", "color": colours.NEUTRAL}, hoverinfo="skip"
    )
    figure.add_scatter(
        x=table["confidence"],
        y=table["accuracy"],
        mode="lines+markers",
        marker={"size": 9, "color": colours.ANSWER},
        error_y=_interval(table["accuracy"], table["low"], table["high"]),
        customdata=table["reports"],
        hovertemplate="%{y:.1%} right of %{customdata:,} reports at %{x:.1%} confidence<extra></extra>",
    )
    axis = {"tickformat": ".0%", "range": [0, 1.02]}
    return figure.update_layout(
        height=320,
        margin=_MARGIN,
        showlegend=False,
        xaxis={"title": "Confidence", **axis},
        yaxis={"title": "Share right", **axis},
    )


def drift_frame(checks: tuple[Check, ...], policy: Policy) -> pd.DataFrame:
    return pd.DataFrame(
        {"check": check_title(check, policy), "shift": check.shift, "p_value": check.p_value, "alarm": check.alarm}
        for check in checks
    )


def drift_table(checks: tuple[Check, ...], policy: Policy) -> Markup:
    rows = [
        [
            task_title(check_title(check, policy)),
            percent(check.shift, 0),
            "<0.001" if check.p_value < 0.001 else f"{check.p_value:.2g}",
            html.tag("Drifted", colours.ABSTAIN) if check.alarm else "No alarm",
        ]
        for check in checks
    ]
    return html.table("Check", {"": ["Shift", "p-value", "Verdict"]}, rows)


def drift_figure(check: Check, title: str, name_class: Callable[[str], str]) -> go.Figure:
    sides = {"Calibration reports": check.reference, "These reports": check.new}
    figure = _classes_figure(sides, name_class) if check.task else _spread_figure(sides, title)
    if check.signal == "unknown words":
        figure.update_xaxes(tickformat=".0%")
    return figure.update_layout(height=360, margin=_MARGIN, legend=_LEGEND)


def _spread_figure(sides: Mapping[str, pd.Series], title: str) -> go.Figure:
    figure = go.Figure()
    shares = [step / 200 for step in range(1, 200)]
    for (name, values), colour in zip(sides.items(), (colours.NEUTRAL, colours.SERIES[0]), strict=True):
        figure.add_scatter(x=values.quantile(shares), y=shares, name=name, line={"color": colour, "width": 2.5})
    yaxis = {"title": "Share of reports at or below", "tickformat": ".0%"}
    return figure.update_layout(xaxis_title=title, yaxis=yaxis)


def _classes_figure(sides: Mapping[str, pd.Series], name_class: Callable[[str], str]) -> go.Figure:
    """The classes whose share differs most."""
    shares = pd.DataFrame({name: codes.value_counts(normalize=True) for name, codes in sides.items()}).fillna(0)
    shares = shares.loc[(shares.iloc[:, 0] - shares.iloc[:, 1]).abs().nlargest(_CLASSES_SHOWN).index]
    labels = [_label(name_class(code)) for code in shares.index]
    figure = go.Figure()
    for name, colour in zip(sides, (colours.NEUTRAL, colours.SERIES[0]), strict=True):
        figure.add_bar(x=shares[name], y=labels, name=name, orientation="h", marker_color=colour)
    xaxis = {"title": "Share of predictions, where they differ most", "tickformat": ".0%"}
    return figure.update_layout(xaxis=xaxis, yaxis={"type": "category", "autorange": "reversed"})


def _interval(value: pd.Series, low: pd.Series, high: pd.Series) -> dict[str, object]:
    return {"array": high - value, "arrayminus": value - low, "width": 0, "thickness": 1.5, "color": colours.NEUTRAL}


def _label(name: str) -> str:
    """Plotly reads some HTML in labels."""
    short = name if len(name) <= _LONGEST_LABEL else f"{name[: _LONGEST_LABEL - 1]}…"
    return str(escape(short))
