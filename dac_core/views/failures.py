"""Where a policy fails: by group, by confidence, and on reports unlike its calibration reports."""

from collections.abc import Callable, Mapping

import altair as alt
import numpy as np
import pandas as pd
from markupsafe import Markup

from dac_core.reports.names import CodeNames
from dac_core.selective.rates import Rate
from dac_core.selective.scores import SCORE_TITLES
from dac_core.triage.drift import Check
from dac_core.triage.policy import Policy
from dac_core.views import colours, html
from dac_core.views.charts import tooltips
from dac_core.views.guarantee import check_title
from dac_core.views.words import fraction, p_text, percent, task_title

GROUPING_TITLES = {"registry": "lab"}

_ANSWERED, _RIGHT, _UNDER = "Answered", "Right when answered", "Clearly under the target"
_MARKS = {
    _ANSWERED: (colours.NEUTRAL, "square"),
    _RIGHT: (colours.ANSWER, "circle"),
    _UNDER: (colours.WRONG, "diamond"),
}
_SIDES = ("Calibration reports", "These reports")
_LABEL_WIDTH = 220
_CLASSES_SHOWN = 8


def named_groups(table: pd.DataFrame, by: str, names: CodeNames) -> pd.DataFrame:
    return table.set_axis(pd.Index([names.label(by, code) or "Not given" for code in table.index], name=by))


def groups_chart(table: pd.DataFrame, target: float | None) -> alt.LayerChart:
    """A ``breakdown`` indexed by its groups' names: each one's coverage above its accuracy, the first row on top."""
    accuracy_kinds = np.where(table["accuracy_high"] < (target or 0), _UNDER, _RIGHT)
    measures = (("coverage", _ANSWERED, "coded", "reports"), ("accuracy", accuracy_kinds, "right", "coded"))
    parts = []
    for measure, kind, count, total in measures:
        part = table[[measure, f"{measure}_low", f"{measure}_high"]].set_axis(["value", "low", "high"], axis=1)
        fractions = [fraction(Rate(*counts)) for counts in zip(table[count], table[total], strict=True)]
        parts.append(part.assign(group=table.index, measure=measure, kind=kind, count=fractions))
    data = pd.concat(parts, ignore_index=True).dropna()
    kinds = [kind for kind in _MARKS if kind in set(data["kind"])]
    share = alt.X(field="value", type="quantitative", title=None).scale(domain=[-0.02, 1.02], nice=False)
    group = alt.Y("group:N", title=None, sort=list(table.index))
    offset = alt.YOffset("measure:N", sort=["coverage", "accuracy"]).scale(paddingOuter=0.3)
    rows = alt.Chart(data).encode(group.axis(labelLimit=_LABEL_WIDTH, grid=True, tickBand="extent"), offset)
    colour = alt.Color("kind:N", title=None).scale(domain=kinds, range=[_MARKS[kind][0] for kind in kinds])
    ends = tooltips("Q", ".1%", value="Share", low="From", high="To")
    layers = [
        rows.mark_rule(strokeWidth=1.5).encode(share.field("low"), colour.legend(None), x2="high:Q"),
        rows.mark_point(size=70, filled=True, opacity=1).encode(
            share.axis(format=".0%", tickCount=4, orient="top", grid=True),
            colour.legend(orient="top"),
            alt.Shape("kind:N", title=None).scale(domain=kinds, range=[_MARKS[kind][1] for kind in kinds]),
            tooltip=[alt.Tooltip("group:N", title="Group"), *ends],
        ),
        rows.mark_text(align="left", x="width", dx=4, fontSize=11, color=colours.NEUTRAL).encode(text="count:N"),
    ]
    if target:
        aim = alt.Chart(pd.DataFrame({"value": [target]}))
        layers.append(aim.mark_rule(color=colours.NEUTRAL, strokeDash=[3, 3]).encode(share))
    apart = alt.Resolve(scale={"color": "independent", "shape": "independent"})
    return alt.LayerChart(layer=layers, height=alt.Step(34, **{"for": "position"}), resolve=apart)


def areas_table(areas: pd.DataFrame) -> Markup:
    rows = [
        [title, f"{areas['area'][score]:.4f}", f"{areas['low'][score]:.4f}–{areas['high'][score]:.4f}"]
        for score, title in SCORE_TITLES.items()
    ]
    return html.table("Score", {"": ["Area", "95% interval"]}, rows)


def reliability_chart(table: pd.DataFrame) -> alt.LayerChart:
    stated = alt.X("confidence:Q", title="Confidence").scale(domain=[0, 1]).axis(format=".0%", tickCount=5)
    right = alt.Y("accuracy:Q", title="Share right").scale(domain=[0, 1]).axis(format=".0%", tickCount=5)
    ideal = alt.Chart(pd.DataFrame({"confidence": [0, 1], "accuracy": [0, 1]})).encode(stated, right)
    tooltip = tooltips("Q", ".1%", confidence="Confidence", accuracy="Right") + tooltips("Q", reports="Reports")
    bins = alt.Chart(table).encode(stated, right, tooltip=tooltip)
    layers = [
        ideal.mark_line(color=colours.NEUTRAL, strokeDash=[3, 3], strokeWidth=1),
        bins.mark_rule(color=colours.NEUTRAL).encode(y="low:Q", y2="high:Q"),
        bins.mark_line(color=colours.ANSWER, point={"color": colours.ANSWER, "size": 70}),
    ]
    return alt.LayerChart(layer=layers, height=320)


def drift_frame(checks: tuple[Check, ...], policy: Policy) -> pd.DataFrame:
    return pd.DataFrame(
        {"check": check_title(check, policy), "shift": check.shift, "p_value": check.p_value, "alarm": check.alarm}
        for check in checks
    )


def drift_table(checks: tuple[Check, ...], policy: Policy) -> Markup:
    rows = []
    for check in checks:
        verdict = html.tag("Drifted", colours.ABSTAIN) if check.alarm else "No alarm"
        rows.append([task_title(check_title(check, policy)), percent(check.shift, 0), p_text(check.p_value), verdict])
    return html.table("Check", {"": ["Shift", "p-value", "Verdict"]}, rows)


def drift_chart(check: Check, title: str, name_class: Callable[[str], str]) -> alt.Chart:
    sides = dict(zip(_SIDES, (check.reference, check.new), strict=True))
    if check.task:
        chart = _classes_chart(sides, name_class)
    else:
        chart = _spread_chart(sides, title, ".0%" if check.signal == "unknown words" else "~g")
    colour = alt.Color("side:N", title=None).scale(domain=list(_SIDES), range=[colours.NEUTRAL, colours.SERIES[0]])
    return chart.encode(colour.legend(orient="top")).properties(height=360)


def _spread_chart(sides: Mapping[str, pd.Series], title: str, number_format: str) -> alt.Chart:
    shares = np.arange(1, 200) / 200
    data = pd.concat(
        pd.DataFrame({"side": side, "value": np.quantile(values, shares), "share": shares})
        for side, values in sides.items()
    )
    lines: alt.Chart = alt.Chart(data).mark_line(strokeWidth=2.5)
    return lines.encode(
        alt.X("value:Q", title=title).scale(zero=False).axis(format=number_format, tickCount=6),
        alt.Y("share:Q", title="Share of reports at or below").axis(format=".0%", tickCount=5),
        order="share:Q",
    )


def _classes_chart(sides: Mapping[str, pd.Series], name_class: Callable[[str], str]) -> alt.Chart:
    """The classes whose share differs most."""
    shares = pd.DataFrame({side: codes.value_counts(normalize=True) for side, codes in sides.items()}).fillna(0)
    shares = shares.loc[(shares.iloc[:, 0] - shares.iloc[:, 1]).abs().nlargest(_CLASSES_SHOWN).index]
    labels = [name_class(code) for code in shares.index]
    bars: alt.Chart = alt.Chart(shares.assign(code=labels).melt("code", var_name="side", value_name="share")).mark_bar()
    return bars.encode(
        alt.X("share:Q", title="Share of the model's codes").axis(format=".0%", tickCount=4),
        alt.Y("code:N", title=None, sort=labels).axis(labelLimit=_LABEL_WIDTH),
        alt.YOffset("side:N", sort=list(_SIDES)),
        tooltip=[alt.Tooltip("code:N", title="Code"), *tooltips("Q", ".1%", share="Share")],
    )
