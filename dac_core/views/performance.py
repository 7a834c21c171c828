"""The paper's Tables 1 and 2, and the history of training."""

from collections.abc import Mapping, Sequence
from typing import Any

import altair as alt
import pandas as pd
from markupsafe import Markup

from dac_core.triage.evaluation import Performance
from dac_core.views import colours, html
from dac_core.views.words import RATE_TITLES, SPLIT_TITLES, task_title

PAPER_TERMS = (
    "In the paper's terms, a report is retained when the model answers, and otherwise it abstains. An abstention by a "
    "rule is one that no threshold would lift. Below each rate are its exact 95% interval and its count. Reports "
    "without a label are left out."
)

BySplit = Mapping[str, Sequence[Performance]]  # the same rows, measured on each split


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
