"""The terms that discovery tested, against the range of their control words."""

from collections.abc import Callable

import altair as alt
import numpy as np
import pandas as pd
from markupsafe import Markup

from dac_core.reasons.confirmation import FALSE_DISCOVERY_RATE
from dac_core.reasons.discovery import Direction, Discovery
from dac_core.views import colours, html
from dac_core.views.charts import labelled_rows
from dac_core.views.words import listed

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
