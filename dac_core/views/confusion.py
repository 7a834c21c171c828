"""A confusion matrix whose rows each add up to one."""

from collections.abc import Callable

import altair as alt
import pandas as pd

from dac_core.views import colours
from dac_core.views.charts import tooltips

MOST_CODES = 16


def confusions(judged: pd.DataFrame) -> pd.DataFrame:
    """A row for each ``truth`` and ``predicted``, commonest first, with its share of the true code's reports."""
    cells = judged.value_counts(["truth", "predicted"]).reset_index(name="reports")
    return cells.assign(share=cells["reports"] / cells.groupby("truth")["reports"].transform("sum"))


def confusion_chart(cells: pd.DataFrame, label: Callable[[str], str]) -> alt.Chart:
    """Of the true codes with the most errors. A click picks a cell. In code order, related codes lie side by side."""
    cells = cells.assign(right=cells["truth"] == cells["predicted"])
    errors = cells["reports"].mask(cells["right"], 0).groupby(cells["truth"]).sum()
    shown = cells[cells["truth"].isin(errors.nlargest(MOST_CODES).index)]
    data = shown.assign(row=shown["truth"].map(label), column=shown["predicted"].map(label))
    codes = tooltips("N", row="True code", column="Coded as")
    chart: alt.Chart = alt.Chart(data, height=alt.Step(26)).mark_rect(cursor="pointer")
    return chart.encode(
        alt.X("column:N", title="Coded as").axis(labelLimit=160, labelOverlap=False, grid=True, tickBand="extent"),
        alt.Y("row:N", title="True code").axis(labelLimit=300, maxExtent=320, grid=True, tickBand="extent"),
        alt.Color("right:N", legend=None).scale(domain=[True, False], range=[colours.ANSWER, colours.WRONG]),
        alt.Opacity("share:Q", legend=None).scale(domain=[0, 1], range=[0.2, 1]),
        tooltip=[*codes, *tooltips("Q", reports="Reports"), *tooltips("Q", ".1%", share="Share")],
    ).add_params(alt.selection_point("picked", fields=["truth", "predicted"]))
