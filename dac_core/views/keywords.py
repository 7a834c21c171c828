"""The words behind abstentions: the paper's Table 3, and the terms that discovery tested against control words.

A chart that can be clicked has a selection named "picked".
"""

import math
from collections.abc import Callable
from itertools import pairwise

import altair as alt
import numpy as np
import pandas as pd
from markupsafe import Markup

from dac_core.reasons.confirmation import FALSE_DISCOVERY_RATE
from dac_core.reasons.discovery import Direction, Discovery
from dac_core.reasons.keywords import GROUPS, SIGNIFICANCE_LEVELS, TESTS, format_p
from dac_core.views import colours, html
from dac_core.views.charts import labelled_rows
from dac_core.views.words import axis_label, counted, listed

NO_PROOF_OF_CAUSE = (
    "LIME's small p-values describe the model and prove no cause: the two groups are defined by the very outputs that "
    "are explained, so their signs differ almost by construction. To show a cause, mask the word in other reports."
)

_DOUBT_SIDES = {"for doubt": colours.ABSTAIN, "against doubt": colours.ANSWER}
_ANSWER_SIDES = {"against the answer": colours.ABSTAIN, "for the answer": colours.ANSWER}
_TEST_TITLES = ("Occurrence", "LIME pickup", "Sign, correct", "Sign, abstained")

DIRECTION_TITLES: dict[Direction, str] = {
    "for": "For abstaining",
    "against": "Against abstaining",
    "misleads": "For the wrong code",
}
METHOD = (
    "Terms are proposed by the explanations of one half of the patients, and masked in the reports of the other half, "
    "one report a patient. A term is confirmed if masking it moves the score beyond the range of control words of the "
    f"same frequency, at a false discovery rate of {FALSE_DISCOVERY_RATE:.0%}. That shows what moves this model, and "
    "not what makes a report hard for a person."
)

_COLOURS = {"for": colours.ABSTAIN, "against": colours.ANSWER, "misleads": colours.WRONG}
_AXIS_TITLES = {"for": "Doubt that it adds", "against": "Doubt that it removes", "misleads": "Lead that it gives"}
CHANGE_TITLES = {"for": "Answered once masked", "against": "Abstained on once masked", "misleads": "Right once masked"}


def group_titles(*, least_confident: bool) -> dict[str, str]:
    return {"correct": "Retained and correct", "abstained": "Least confident" if least_confident else "Abstained"}


def words_chart(leading: pd.DataFrame, *, least_confident: bool = False) -> alt.Chart:
    """The reports in which each word counts for doubt, to the right, and against it, to the left."""
    data = pd.concat(
        leading[["word"]].assign(side=side, positive=sign > 0, reports=leading[column], x=sign * leading[column])
        for side, column, sign in zip(_DOUBT_SIDES, ("for", "against"), (1, -1), strict=True)
    )
    title = f"{group_titles(least_confident=least_confident)['abstained']} reports"
    return _diverging_bars(data, _DOUBT_SIDES, alt.Axis(labelExpr="abs(datum.value)", tickMinStep=1), title)


def keywords_chart(table: pd.DataFrame, group: str, *, least_confident: bool = False) -> alt.Chart:
    """The share of a group's reports in which each keyword is highlighted, doubt to the right in both groups."""
    counts = {True: table[f"{group}_positive"], False: table[f"{group}_highlighted"] - table[f"{group}_positive"]}
    sides, signs = (_DOUBT_SIDES, (True, False)) if group == "abstained" else (_ANSWER_SIDES, (False, True))
    reports = table[f"{group}_reports"]
    words = pd.DataFrame({"word": table["keyword"]})
    data = pd.concat(
        words.assign(side=side, positive=positive, reports=counts[positive], x=direction * counts[positive] / reports)
        for side, positive, direction in zip(sides, signs, (1, -1), strict=True)
    )
    axis = alt.Axis(labelExpr="format(abs(datum.value), '.0%')", tickCount=5)
    title = f"{group_titles(least_confident=least_confident)[group]}: share of {reports.iloc[0]:,} reports"
    return _diverging_bars(data, sides, axis, title, alt.Scale(domain=[-1, 1]))


def _diverging_bars(
    data: pd.DataFrame, sides: dict[str, str], axis: alt.Axis, title: str, scale: alt.Scale | None = None
) -> alt.Chart:
    data = data.assign(word=data["word"].map(axis_label))
    colour = alt.Scale(domain=list(sides)[::-1], range=list(sides.values())[::-1])
    bars: alt.Chart = alt.Chart(data, height=alt.Step(22)).mark_bar(cursor="pointer")
    return bars.encode(
        alt.X("x:Q", title=title, axis=axis, scale=scale or alt.Scale()),
        labelled_rows(data["word"], 220),
        alt.Color("side:N", title="side", scale=colour).legend(orient="top", title=None),
        tooltip=["word", "side", "reports"],
    ).add_params(alt.selection_point("picked", fields=["word", "positive"]))


def evidence_chart(table: pd.DataFrame) -> alt.LayerChart:
    """The paper's comparison: how well a keyword's occurrence, and its pickup by LIME, tell the two groups apart."""
    tests = {"occurrence": "The word occurs", "pickup": "LIME highlights it, for or against"}
    data = pd.concat(
        pd.DataFrame({"word": table["keyword"], "test": title, "zeros": -table[f"{test}_log10_p"]})
        for test, title in tests.items()
    )
    data["word"] = data["word"].map(axis_label)
    data["p"] = [format_p(-zeros) for zeros in data["zeros"]]
    line = -math.log10(SIGNIFICANCE_LEVELS[0] / len(table))
    ticks = [0, *(step * 10**power for power in range(6) for step in (1, 3))]
    axis = alt.Axis(values=ticks, labelExpr="datum.value ? '1e-' + datum.value : '1'")
    scale = alt.Scale(type="symlog", domain=[0, 1.3 * max(data["zeros"].max(), line)])
    title = "p-value: further right is stronger; past the dashes is significant"
    x = alt.X("zeros:Q", title=title, axis=axis, scale=scale)
    base = alt.Chart(data).encode(x, labelled_rows(data["word"], 220))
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


def keyword_statistics(table: pd.DataFrame, *, least_confident: bool = False) -> Markup:
    """The paper's Table 3."""
    groups = {
        f"{title} ({table[f'{group}_reports'].iloc[0]:,})": ["In report", "Highlighted", "Positive"]
        for group, title in group_titles(least_confident=least_confident).items()
    }
    rows = []
    for _, row in table.iterrows():
        cells = [row["keyword"]]
        for group in GROUPS:
            counts = [row[f"{group}_{name}"] for name in ("reports", "containing", "highlighted", "positive")]
            for total, count in pairwise(counts):
                cells.append(html.with_note(f"{count:,}", f"{count / total:.0%} of {total:,}" if total else ""))
        for test in TESTS:
            p, mark = format_p(row[f"{test}_log10_p"]), row[f"{test}_mark"]
            cells.append(html.bold(f"{p} {mark}") if mark else p)
        rows.append(cells)
    return html.table("Keyword", {**groups, "p-value": _TEST_TITLES}, rows)


def tested_terms(discovery: Discovery, direction: Direction) -> pd.DataFrame:
    return discovery.terms[(discovery.terms["direction"] == direction) & discovery.terms["tested"]]


def effects_chart(terms: pd.DataFrame, direction: Direction) -> alt.LayerChart:
    """``terms`` are some of ``tested_terms``. The selection "picked" gives the term that is clicked."""
    counts = terms[["term", "changed", "patients"]].to_numpy()
    data = terms.assign(
        label=[f"{term}  ·  {changed} of {of}" for term, changed, of in counts],
        opacity=np.where(terms["confirmed"], 1.0, 0.35),
        verdict=np.where(terms["confirmed"], "confirmed", "not confirmed"),
    )
    base = alt.Chart(data).encode(labelled_rows(data["label"], 260))
    x = alt.X("control_range:Q", title=f"{_AXIS_TITLES[direction]} (log-odds, 95% interval)").axis(tickCount=6)
    controls = base.mark_bar(color=colours.NEUTRAL, opacity=0.3).encode(x)
    faded = alt.Opacity("opacity:Q", scale=None)
    intervals = base.mark_rule(color=_COLOURS[direction], strokeWidth=2).encode(faded, x="low:Q", x2="high:Q")
    numbers = [alt.Tooltip(f"{name}:Q", format=".2f") for name in ("effect", "low", "high")]
    points = base.mark_circle(color=_COLOURS[direction], size=130, cursor="pointer").encode(
        faded, x="effect:Q", tooltip=["term", "verdict", *numbers, "patients"]
    )
    picked = alt.selection_point("picked", fields=["term"])
    return alt.LayerChart(layer=[controls, intervals, points.add_params(picked)], height=alt.Step(24))


def effects_table(terms: pd.DataFrame, direction: Direction) -> Markup:
    rows = []
    for _, term in terms.iterrows():
        effect = html.with_note(f"{term['effect']:.2f}", f"{term['low']:.2f} to {term['high']:.2f}")
        controls, changed = f"±{term['control_range']:.2f}", f"{term['changed']} of {term['patients']}"
        q, note = "<0.001" if term["q"] < 0.001 else f"{term['q']:.3f}", "confirmed" if term["confirmed"] else ""
        rows.append([term["term"], effect, controls, changed, html.with_note(q, note)])
    return html.table("Term", {"": ["Effect", "Controls", CHANGE_TITLES[direction], "q-value"]}, rows)


def discovery_summary(discovery: Discovery, quote: Callable[[str], str] = "“{}”".format) -> str:
    """A sentence that names the confirmed terms whose intervals lie highest."""
    phrases = {"for": "for abstaining", "against": "against it", "misleads": "as misleading"}
    if not discovery.confirmed("for"):
        phrases["against"] = "against abstaining"
    parts = [
        f"{listed([quote(term) for term in surest_terms(discovery, direction)[:3]])} {phrases[direction]}"
        for direction in discovery.confirming
        if discovery.confirmed(direction)
    ]
    return f"Masking confirms {', and '.join(parts)}." if parts else "Masking confirms no word here."


def surest_terms(discovery: Discovery, direction: Direction) -> list[str]:
    """The confirmed terms by the low end of their intervals, without those that repeat a word of a surer one."""
    terms = tested_terms(discovery, direction)
    kept: list[str] = []
    for term in terms[terms["confirmed"]].sort_values("low", ascending=False)["term"]:
        if set(term.split()).isdisjoint(" ".join(kept).split()):
            kept.append(term)
    return kept
