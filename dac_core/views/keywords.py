"""Where abstentions concentrate, the words behind them, and the paper's Table 3.

A chart that can be clicked has a selection named "picked".
"""

import math
from itertools import pairwise

import altair as alt
import pandas as pd
from markupsafe import Markup

from dac_core.reasons.keywords import GROUPS, SIGNIFICANCE_LEVELS, TESTS, format_p
from dac_core.views import colours, html
from dac_core.views.words import counted

NO_PROOF_OF_CAUSE = (
    "LIME's small p-values describe the model and prove no cause: the two groups are defined by the very outputs that "
    "are explained, so their signs differ almost by construction. To show a cause, mask the word in other reports."
)

_GROUP_TITLES = {"correct": "Retained and correct", "abstained": "Abstained"}
_TEST_TITLES = ("Occurrence", "LIME pickup", "Sign, correct", "Sign, abstained")
_EVERY_LABEL = alt.Axis(labelOverlap=False, labelLimit=220)


def sites_chart(by_site: pd.DataFrame, chosen: str) -> alt.Chart:
    """``by_site`` is ``abstentions_by_site`` with a ``label`` for each site."""
    data = by_site.assign(
        label=[
            f"{label}  ·  {abstained:,} of {reports:,}"
            for label, abstained, reports in by_site[["label", "abstained", "reports"]].to_numpy()
        ],
        opacity=by_site["site"].eq(chosen).map({True: 1.0, False: 0.45 if chosen in set(by_site["site"]) else 1.0}),
    )
    rate = [alt.Tooltip(f"{column}:Q", format=".1%", title=title) for column, title in _RATE_TIPS.items()]
    chart: alt.Chart = (
        alt.Chart(data, height=alt.Step(24))
        .mark_bar(color=colours.ABSTAIN, cornerRadiusEnd=2, cursor="pointer")
        .encode(
            alt.X("abstained:Q", title="Reports abstained on", axis=alt.Axis(tickMinStep=1)),
            alt.Y("label:N", sort=None, title=None, axis=alt.Axis(labelOverlap=False, labelLimit=280)),
            alt.Opacity("opacity:Q", scale=None),
            tooltip=[alt.Tooltip("label:N", title="Site"), *rate],
        )
        .add_params(alt.selection_point("picked", fields=["site"]))
    )
    return chart


_RATE_TIPS = {"rate": "Abstention rate", "low": "95% interval from", "high": "to"}


def words_chart(leading: pd.DataFrame) -> alt.Chart:
    """The reports in which each word counts for abstaining, to the right, and against it, to the left."""
    sides = {"for abstaining": colours.ABSTAIN, "against abstaining": colours.ANSWER}
    data = pd.concat(
        pd.DataFrame({"word": leading["word"], "side": side, "reports": leading[column], "x": sign * leading[column]})
        for side, column, sign in zip(sides, ("for", "against"), (1, -1), strict=True)
    )
    return _diverging_bars(data, sides, alt.Axis(labelExpr="abs(datum.value)", tickMinStep=1), "Abstained reports")


def keywords_chart(table: pd.DataFrame, group: str) -> alt.Chart:
    """The share of a group's reports in which each keyword is highlighted, doubt to the right in both groups."""
    positive = table[f"{group}_positive"]
    negative = table[f"{group}_highlighted"] - positive
    if group == "abstained":
        sides, counts = {"for abstaining": colours.ABSTAIN, "against abstaining": colours.ANSWER}, (positive, negative)
    else:
        sides, counts = {"against the answer": colours.ABSTAIN, "for the answer": colours.ANSWER}, (negative, positive)
    reports = table[f"{group}_reports"]
    data = pd.concat(
        pd.DataFrame({"word": table["keyword"], "side": side, "reports": count, "x": sign * count / reports})
        for side, count, sign in zip(sides, counts, (1, -1), strict=True)
    )
    axis = alt.Axis(labelExpr="format(abs(datum.value), '.0%')", tickCount=5)
    title = f"{_GROUP_TITLES[group]}: share of {reports.iloc[0]:,} reports"
    return _diverging_bars(data, sides, axis, title, alt.Scale(domain=[-1, 1]))


def _diverging_bars(
    data: pd.DataFrame, sides: dict[str, str], axis: alt.Axis, title: str, scale: alt.Scale | None = None
) -> alt.Chart:
    colour = alt.Scale(domain=list(sides)[::-1], range=list(sides.values())[::-1])
    chart: alt.Chart = (
        alt.Chart(data, height=alt.Step(22))
        .mark_bar(cursor="pointer")
        .encode(
            alt.X("x:Q", title=title, axis=axis, scale=scale or alt.Scale()),
            alt.Y("word:N", sort=None, title=None, axis=_EVERY_LABEL),
            alt.Color("side:N", title="side", scale=colour).legend(orient="top", title=None),
            tooltip=["word", "side", "reports"],
        )
        .add_params(alt.selection_point("picked", fields=["word"]))
    )
    return chart


def evidence_chart(table: pd.DataFrame) -> alt.LayerChart:
    """The paper's comparison: how well a keyword's occurrence, and its pickup by LIME, tell the two groups apart."""
    tests = {"occurrence": "The word occurs", "pickup": "LIME highlights it, for or against"}
    data = pd.concat(
        pd.DataFrame({"word": table["keyword"], "test": title, "zeros": -table[f"{test}_log10_p"]})
        for test, title in tests.items()
    )
    data["p"] = [format_p(-zeros) for zeros in data["zeros"]]
    line = -math.log10(SIGNIFICANCE_LEVELS[0] / len(table))
    ticks = [0, *(step * 10**power for power in range(6) for step in (1, 3))]
    axis = alt.Axis(values=ticks, labelExpr="datum.value ? '1e-' + datum.value : '1'")
    scale = alt.Scale(type="symlog", domain=[0, 1.3 * max(data["zeros"].max(), line)])
    x = alt.X(
        "zeros:Q", title="p-value: further right is stronger; past the dashes is significant", axis=axis, scale=scale
    )
    base = alt.Chart(data).encode(x, alt.Y("word:N", sort=list(table["keyword"]), title=None, axis=_EVERY_LABEL))
    colour = alt.Scale(domain=list(tests.values()), range=[colours.NEUTRAL, colours.SERIES[0]])
    layers = [
        base.mark_line(color=colours.NEUTRAL, opacity=0.4).encode(detail="word:N"),
        base.mark_circle(size=130, opacity=0.9).encode(
            alt.Color("test:N", title=None, scale=colour).legend(orient="top", labelLimit=300),
            tooltip=["word", "test", "p"],
        ),
        alt.Chart(pd.DataFrame({"zeros": [line]})).mark_rule(color=colours.NEUTRAL, strokeDash=[4, 4]).encode(x),
    ]
    return alt.LayerChart(layer=layers, height=alt.Step(26))


def evidence_summary(table: pd.DataFrame) -> str:
    stronger = int((table["pickup_log10_p"] < table["occurrence_log10_p"] - 1e-9).sum())
    return (
        f"For {stronger} of {counted(len(table), 'keyword')}, LIME tells abstained from correct reports with a smaller "
        "p-value than the word's mere occurrence does."
    )


def keyword_statistics(table: pd.DataFrame) -> Markup:
    """The paper's Table 3."""
    groups = {
        f"{_GROUP_TITLES[group]} ({table[f'{group}_reports'].iloc[0]:,})": ["In report", "Highlighted", "Positive"]
        for group in GROUPS
    }
    rows = [
        [
            row["keyword"],
            *(cell for group in GROUPS for cell in _count_cells(row, group)),
            *(_p_cell(row[f"{test}_log10_p"], row[f"{test}_mark"]) for test in TESTS),
        ]
        for _, row in table.iterrows()
    ]
    return html.table("Keyword", {**groups, "p-value": _TEST_TITLES}, rows)


def _count_cells(row: pd.Series, group: str) -> list[Markup]:
    counts = [row[f"{group}_{name}"] for name in ("reports", "containing", "highlighted", "positive")]
    return [
        html.with_note(f"{count:,}", f"{count / total:.0%} of {total:,}" if total else "")
        for total, count in pairwise(counts)
    ]


def _p_cell(log10_p: float, mark: str) -> str:
    return Markup("<b>{} {}</b>").format(format_p(log10_p), mark) if mark else format_p(log10_p)
