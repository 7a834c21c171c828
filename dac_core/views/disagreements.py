"""Wording that the training reports code in more than one way, and the codes that they have too few of."""

from collections.abc import Callable, Sequence
from typing import Any

import altair as alt
import pandas as pd

from dac_core.reasons.causes.precedents import wording_title
from dac_core.reports.names import CodeNames
from dac_core.views import colours
from dac_core.views.charts import labelled_rows

OTHER_CODES = "Other codes"
NO_LAB = "Lab not given"

_CODES_SHOWN = 4


def disagreement_table(disagreements: pd.DataFrame, task: str, names: CodeNames) -> pd.DataFrame:
    """``disagreements`` is ``Precedents.disagreements``."""
    columns: dict[str, Any] = {
        "The text states": [wording_title(wording, task, names) for wording in disagreements["wording"]],
        "Reports": disagreements["reports"],
    }
    for rank, title in enumerate(("Usually coded", "Also coded")):
        ranked = [codes[rank] for codes in disagreements["codes"]]
        columns[title] = [f"{names.label(task, code)} ({count:,})" for code, count in ranked]
    return pd.DataFrame(columns | {"Not as usual": disagreements["minority"]})


def codes_by_lab(reports: pd.DataFrame, label: Callable[[str], str]) -> pd.DataFrame:
    """For the reports of one wording: a row a lab and a column a code, both the commonest first."""
    common = reports["code"].value_counts().index[:_CODES_SHOWN]
    codes = reports["code"].map(label).where(reports["code"].isin(common), OTHER_CODES)
    counts = pd.crosstab(reports["lab"].replace("", NO_LAB).rename("Lab"), codes.rename(None))
    order = [title for title in (*map(label, common), OTHER_CODES) if title in counts]
    return counts.loc[counts.sum(axis=1).sort_values(ascending=False, kind="stable").index, order]


def codes_by_lab_chart(counts: pd.DataFrame) -> alt.Chart:
    codes: Sequence[str] = list(counts.columns)
    data = counts.reset_index().melt("Lab", var_name="code", value_name="reports")
    palette = [
        colours.NEUTRAL if code == OTHER_CODES else colour for code, colour in zip(codes, colours.SERIES, strict=False)
    ]
    bars: alt.Chart = alt.Chart(data.assign(rank=data["code"].map(codes.index)), height=alt.Step(22)).mark_bar()
    colour = alt.Color("code:N", title=None).scale(domain=codes, range=palette)
    return bars.encode(
        alt.X("reports:Q", title="Training reports").axis(tickMinStep=1, tickCount=6),
        labelled_rows(data["Lab"], 260),
        colour.legend(orient="top", columns=1, labelLimit=240),
        alt.Order("rank:Q"),
        tooltip=["Lab", "code", "reports"],
    )


def rare_codes_chart(rare: pd.DataFrame, label: Callable[[str], str]) -> alt.Chart:
    """``rare`` is ``rare_codes``."""
    data = rare.assign(label=[f"{label(code)}  ·  {count:,}" for code, count in rare[["code", "training"]].to_numpy()])
    bars: alt.Chart = alt.Chart(data, height=alt.Step(22)).mark_bar(color=colours.ABSTAIN, cornerRadiusEnd=2)
    return bars.encode(
        alt.X("reports:Q", title="Reports that its rarity costs").axis(tickMinStep=1, tickCount=6),
        labelled_rows(data["label"], 380),
        tooltip=["code", "reports", alt.Tooltip("training:Q", title="training reports")],
    )
