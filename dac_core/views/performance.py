"""How much is coded automatically and how well: the headline, the curves, the paper's tables and training's history."""

from collections.abc import Callable, Mapping, Sequence
from copy import deepcopy
from functools import lru_cache
from typing import Any, NamedTuple

import altair as alt
import pandas as pd
from markupsafe import Markup

from dac_core.reasons.exact_tests import fisher_log10_p
from dac_core.selective.rates import Rate
from dac_core.triage.certification import Forecast
from dac_core.triage.curves import coverage_curve
from dac_core.triage.evaluation import Evaluation, Performance, headline_tasks, performance
from dac_core.triage.outcomes import Triage
from dac_core.triage.policy import OWN_POLICY, Policy
from dac_core.views import colours, guarantee, html
from dac_core.views.charts import tooltips
from dac_core.views.words import CODED, RATE_TITLES, SPLIT_PHRASES, SPLIT_TITLES, fraction, listed, percent, task_title

NO_TEST_REPORTS = (
    "Train it again with more reports that were labelled apart from any review queue. A fifth of those are kept for "
    "testing, unless your file itself says which reports to test on."
)

_FEWEST_FOR_A_BAND = 30
_MOST_CURVES_WITH_BANDS = 3
_SHAPES = ("circle", "diamond", "square")
_DASHES = ((1, 0), (1, 0), (1, 0), (6, 3), (2, 3), (8, 3, 2, 3), (1, 0))

PAPER_TERMS = (
    "In the paper's terms, a report is retained when the model answers, and otherwise it abstains. An abstention by a "
    "rule is one that no threshold would lift. Below each rate are its exact 95% interval and its count. Reports "
    "without a label are left out."
)

BySplit = Mapping[str, Sequence[Performance]]  # the same rows, measured on each split


def headline(evaluation: Evaluation, *, bold: str, name: Callable[[str], str]) -> str:
    """Of the first set of reports. ``name`` writes the names of the data items, which may be a user's."""
    split, row = next(iter(evaluation.overall.items()))
    coded = f"{bold.format(percent(row.answered.value))} of the {SPLIT_PHRASES[split]} are coded automatically"
    if not row.retained_accuracy.total:
        return f"{coded} ({fraction(row.answered)})."
    those = "those" if row.retained_accuracy.total == row.answered.count else "those with labels"
    right = bold.format(percent(row.retained_accuracy.value))
    return f"{coded}, and {right} of {those} have {name(listed(row.tasks))} right."


def outlook(forecast: Forecast, *, name: Callable[[str], str]) -> str:
    goal = forecast.goal
    return (
        f"Nothing is certified yet. About **{percent(forecast.coded, 0)}** of reports could be coded automatically, "
        f"and at least **{guarantee.target(goal.accuracy)}** of those would have {name(listed(goal.tasks))} right."
    )


def requirement(policy: Policy) -> str:
    return f"A report is coded automatically when the model answers {listed(policy.tasks)}, and no rule holds it."


def is_clearly_lower(rate: Rate, other: Rate) -> bool:
    """By Fisher's exact test at 5%, since both rates are of samples."""
    table = [(each.count, each.total - each.count) for each in (rate, other)]
    return rate.value < other.value and 10 ** fisher_log10_p(*table) <= 0.05


def worse_outside(evaluation: Evaluation) -> str:
    """A warning, if the policy's items or else the curve's are clearly less often right in the external split."""
    if not {"test", "external"} <= set(evaluation.triaged):
        return ""
    for tasks in (evaluation.policy.tasks, headline_tasks(evaluation.policy)):
        test, external = (
            performance(evaluation.triaged[name], tasks).retained_accuracy for name in ("test", "external")
        )
        if is_clearly_lower(external, test):
            alone = "" if tasks == evaluation.policy.tasks else " alone, as on the curve"
            return (
                f"For {listed(tasks)}{alone}, accuracy is clearly lower at labs or in years that the model never saw: "
                f"{percent(external.value)} ({fraction(external)}), against {percent(test.value)} ({fraction(test)}) "
                "on the test reports. Check it on labelled reports of your own before you rely on it."
            )
    return ""


def cards(evaluation: Evaluation) -> dict[str, dict[str, Rate]]:
    tasks = evaluation.policy.tasks
    right = f"Right on {listed(tasks)}" if len(tasks) <= 3 else f"Right on all {len(tasks)} data items"
    return {
        SPLIT_TITLES[split]: {CODED: row.answered, right: row.retained_accuracy}
        for split, row in evaluation.overall.items()
    }


def splits_chart(
    evaluation: Evaluation, tasks: Sequence[str], *, target: float | None = None, height: int = 430
) -> dict[str, Any] | None:
    """A curve for each set of reports that has labels, by the policy's score and with its rules."""
    policy, curves, points = evaluation.policy, {}, []
    for split, triaged in evaluation.triaged.items():
        title = SPLIT_TITLES.get(split, split)
        curve = coverage_curve(triaged.scored, tasks, policy.score, held=triaged.held_by_rule_on(tasks))
        if len(curve):
            curves[title] = curve
            points.append(policy_point(triaged, tasks, title))
    return curves_chart(curves, points, target=target, height=height) if curves else None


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


def performance_table(measured: BySplit) -> Markup:
    rows = [
        [task_title(", ".join(same_tasks[0].tasks)), *(cell for row in same_tasks for cell in _cells(row))]
        for same_tasks in zip(*measured.values(), strict=True)
    ]
    return html.table("", {SPLIT_TITLES.get(split, split): list(RATE_TITLES.values()) for split in measured}, rows)


def _cells(row: Performance) -> list[Markup]:
    accuracy, abstention, retained = map(html.rate_cell, row.rates.values())
    return [accuracy, html.with_note(abstention, f"{row.by_rule:,} by a rule" if row.by_rule else ""), retained]


def performance_frame(measured: BySplit) -> pd.DataFrame:
    """A row for each split and set of tasks: its counts, and each rate with the ends of its exact 95% interval."""
    records = []
    for split, rows in measured.items():
        for row in rows:
            counts = {"reports": row.accuracy.total, "retained": row.retained_accuracy.total}
            record = {"split": split, "tasks": ", ".join(row.tasks), **counts, "held_by_rule": row.by_rule}
            for name, rate in row.rates.items():
                record.update(zip((name, f"{name}_low", f"{name}_high"), (rate.value, *rate.interval), strict=True))
            records.append(record)
    return pd.DataFrame(records)


def training_aim(settings: Mapping[str, Any]) -> str:
    # Studies made before a setting existed don't store it.
    if not settings.get("abstain", True):
        return "It was trained never to abstain."
    return (
        f"It aimed at {settings['target_accuracy']:.0%} accuracy on the reports that it answers, abstaining on at most "
        f"{settings['max_abstention']:.0%}."
    )


def describe_history(history: pd.DataFrame, settings: Mapping[str, Any]) -> tuple[str, dict[str, str]]:
    """A caption, and the titles of the columns that are worth a chart."""
    note = (
        "The model after each epoch, or pass over the training reports, measured on the reports that guided training. "
        f"Dots mark the epoch that was kept. {training_aim(settings)}"
    )
    if history["alpha"].notna().any():
        return f"{note} Alpha is the price of abstaining, moved towards that aim.", {"alpha": "Alpha", **RATE_TITLES}
    return note, RATE_TITLES if settings.get("abstain", True) else {"accuracy": RATE_TITLES["accuracy"]}


def history_chart(history: pd.DataFrame, measure: str) -> alt.LayerChart:
    """One column of the history by epoch, a line a task, with the epoch that was kept marked."""
    data = history.assign(task=history["task"].map(task_title)).rename(columns={measure: "value"})
    shown = ".3g" if measure == "alpha" else ".1%"
    axis = alt.Axis(format="~g" if measure == "alpha" else ".0%")
    scale = alt.Scale(type="log") if measure == "alpha" else alt.Scale(zero=False)
    colour = alt.Color("task:N", title=None).scale(domain=list(data["task"].unique()), range=list(colours.SERIES))
    base = alt.Chart(data[["epoch", "task", "value", "kept"]]).encode(
        alt.X("epoch:Q", title="Epoch", axis=alt.Axis(tickMinStep=1), scale=alt.Scale(nice=False)),
        alt.Y("value:Q", title=None, axis=axis, scale=scale),
        colour.legend(orient="bottom", columns=3),
        tooltip=["task", "epoch", alt.Tooltip("value:Q", format=shown)],
    )
    kept = base.mark_circle(size=70, opacity=1).transform_filter(alt.datum.kept)
    return alt.LayerChart(layer=[base.mark_line(strokeWidth=2), kept], height=300)
