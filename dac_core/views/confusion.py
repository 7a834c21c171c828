"""A confusion matrix whose rows each add up to one."""

from collections.abc import Callable, Sequence
from typing import Any

import altair as alt
import pandas as pd

from dac_core.views import colours
from dac_core.views.words import percent

ELSEWHERE = ""  # stands for the predicted classes that have no column; no class is blank
FEW = 16  # classes, up to which every cell has room for its number
_ELSEWHERE_TITLE = "Any other code"


def most_confused(cells: pd.DataFrame) -> list[str]:
    """The ``FEW`` classes that take part in the most errors, from a table of ``confusions``."""
    errors = cells["reports"].where(cells["true"] != cells["predicted"], 0)
    involved = pd.concat([errors.set_axis(cells[side]) for side in ("true", "predicted")]).groupby(level=0).sum()
    return sorted(involved.nlargest(FEW).index)


def all_classes(cells: pd.DataFrame) -> list[str]:
    return sorted({*cells["true"], *cells["predicted"]})


def shown_cells(cells: pd.DataFrame, classes: Sequence[str]) -> pd.DataFrame:
    """The rows of these classes, with their other columns gathered under ``ELSEWHERE``."""
    rows = cells[cells["true"].isin(classes)]
    rows = rows.assign(predicted=rows["predicted"].where(rows["predicted"].isin(classes), ELSEWHERE))
    return rows.groupby(["true", "predicted", "total"], as_index=False)[["reports", "share"]].sum()


def confusion_chart(
    cells: pd.DataFrame, classes: Sequence[str], label: Callable[[str], str], ink: str
) -> alt.LayerChart:
    """A click picks a cell's ``true`` and ``predicted``. In code order, related classes lie side by side."""
    shown, roomy = shown_cells(cells, classes), len(classes) <= FEW
    columns = {code: label(code) for code in classes}
    if (shown["predicted"] == ELSEWHERE).any():
        columns[ELSEWHERE] = _ELSEWHERE_TITLE
    totals = shown.groupby("true")["total"].first()
    rows = {code: f"{label(code)} ({totals.get(code, 0):,})" for code in classes}
    data = shown.assign(
        percent=shown["share"].map(lambda share: percent(share, digits=0)),
        row=shown["true"].map(rows),
        column=shown["predicted"].map(columns),
        right=shown["true"] == shown["predicted"],
    )
    font, step = (12, 30) if roomy else (10, 12)
    names: dict[str, Any] = {
        "labelFontSize": font,
        "labelOverlap": False,
        "labelFlush": False,
        "grid": True,
        "tickBand": "extent",
        "ticks": False,
    }
    across = alt.Axis(orient="top", labelAngle=-40 if roomy else -90, labelLimit=190 if roomy else 70, **names)
    base = alt.Chart(data).encode(
        alt.X("column:N", title="Coded as", axis=across, scale=alt.Scale(domain=list(columns.values()))),
        alt.Y("row:N", title="True code (reports)", scale=alt.Scale(domain=list(rows.values()))).axis(
            labelLimit=320, titlePadding=12, maxExtent=340, **names
        ),
        tooltip=[
            alt.Tooltip("row:N", title="True code"),
            alt.Tooltip("column:N", title="Coded as"),
            alt.Tooltip("reports:Q", title="Reports"),
            alt.Tooltip("share:Q", title="Share", format=".1%"),
        ],
    )
    squares = base.mark_rect(cursor="pointer").encode(
        alt.Color("right:N", legend=None).scale(domain=[True, False], range=[colours.ANSWER, colours.WRONG]),
        alt.Opacity("share:Q", legend=None).scale(domain=[0, 1], range=[0.14, 0.85]),
    )
    numbers = base.mark_text(fontSize=12, color=ink, cursor="pointer").encode(alt.Text("percent:N"))
    picked = squares.add_params(alt.selection_point("picked", fields=["true", "predicted"]))
    return alt.LayerChart(layer=[picked, numbers] if roomy else [picked], height=step * len(classes) + 190)
