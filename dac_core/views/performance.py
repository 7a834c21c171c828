"""The paper's Tables 1 and 2, and the history of training."""

from collections.abc import Mapping, Sequence
from typing import Any

import altair as alt
import pandas as pd
from markupsafe import Markup

from dac_core.selective.evaluation import Performance
from dac_core.views import colours, html
from dac_core.views.words import RATE_TITLES, task_title
from dac_core.workflows.evaluate import rates_of

SPLIT_TITLES = {"test": "Test split", "external": "External split"}

BySplit = Mapping[str, Sequence[Performance]]  # the same rows, measured on each split


def performance_table(measured: BySplit) -> Markup:
    rows = [
        [
            task_title(", ".join(same_tasks[0].tasks)),
            *(html.rate_cell(rate) for row in same_tasks for rate in rates_of(row).values()),
        ]
        for same_tasks in zip(*measured.values(), strict=True)
    ]
    return html.table("", {SPLIT_TITLES.get(split, split): list(RATE_TITLES.values()) for split in measured}, rows)


def performance_frame(measured: BySplit) -> pd.DataFrame:
    return pd.DataFrame(
        {"split": split, "tasks": ", ".join(row.tasks), "measure": name, **rate.as_json()}
        for split, rows in measured.items()
        for row in rows
        for name, rate in rates_of(row).items()
    )


def training_aim(settings: Mapping[str, Any]) -> str:
    # Studies made before a setting existed don't store it.
    if not settings.get("abstain", True):
        return "It was trained never to abstain."
    return (
        f"It aimed at {settings['target_accuracy']:.0%} accuracy on retained reports, abstaining on at most "
        f"{settings['max_abstention']:.0%}."
    )


def describe_history(history: pd.DataFrame, settings: Mapping[str, Any]) -> tuple[str, dict[str, str]]:
    """A caption, and the titles of the columns that are worth a chart."""
    note = (
        f"The model on the tuning reports, after each epoch; dots mark the one that was kept. {training_aim(settings)}"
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
    lines = (
        alt.Chart(data[["epoch", "task", "value", "kept"]])
        .mark_line(strokeWidth=2)
        .encode(
            alt.X("epoch:Q", title="Epoch", axis=alt.Axis(tickMinStep=1), scale=alt.Scale(nice=False)),
            alt.Y("value:Q", title=None, axis=axis, scale=scale),
            alt.Color("task:N", sort=None, title=None, scale=alt.Scale(range=list(colours.SERIES))).legend(
                orient="bottom", columns=3
            ),
            tooltip=["task", "epoch", alt.Tooltip("value:Q", format=shown)],
        )
    )
    kept = lines.mark_circle(size=70, opacity=1).transform_filter(alt.datum.kept)
    return alt.LayerChart(layer=[lines, kept], height=300)
