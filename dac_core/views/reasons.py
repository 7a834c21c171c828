"""Reasons by site, each reason's share, and what its reports have in common.

A chart that can be clicked has a selection named "picked".
"""

import json
from collections.abc import Callable, Sequence

import altair as alt
import numpy as np
import pandas as pd
from markupsafe import Markup, escape

from dac_core.reasons.abstentions import Subject
from dac_core.reasons.concepts import UNEXPLAINED
from dac_core.reasons.grouping import Passage
from dac_core.selective.rates import Rate
from dac_core.views import colours, html
from dac_core.views.words import fraction, listed, percent

SUBJECT_NOUNS: dict[Subject, str] = {"abstained": "abstention", "wrong": "error"}
SUBJECT_COLOURS: dict[Subject, str] = {"abstained": colours.ABSTAIN, "wrong": colours.WRONG}

_LEVEL_LABELS = 7  # more columns than this need slanted ones


def reasons_heat_map(
    by_site: pd.DataFrame,
    site_label: Callable[[str], str],
    *,
    subject: Subject = "abstained",
    chosen: str = "",
    ink: str = "#31333f",
) -> alt.LayerChart:
    """``by_site`` is ``reasons_by_site``. Shade is the share of the site's reports; ``ink`` writes their number."""
    data = by_site.assign(
        label=[f"{site_label(site)}  ·  {total:,}" for site, total in by_site[["site", "total"]].to_numpy()],
        colour=np.where(by_site["reason"] == UNEXPLAINED, colours.NEUTRAL, SUBJECT_COLOURS[subject]),
        opacity=0.04 + 0.8 * np.sqrt(by_site["share"]),
        count=[f"{count:,}" if count else "" for count in by_site["reports"]],
    )
    angle = 0 if data["reason"].nunique() <= _LEVEL_LABELS else -35
    columns = alt.Axis(orient="top", labelAngle=angle, labelOverlap=False, labelFlush=False, labelLimit=170)
    bold = f"datum.value == {json.dumps(next(iter(data['label'][data['site'] == chosen]), ''))} ? 700 : 400"
    rows = alt.Axis(labelOverlap=False, labelFlush=False, labelLimit=300, labelFontWeight=alt.ExprRef(bold))
    base = alt.Chart(data).encode(
        alt.X("reason:N", sort=list(data["reason"].unique()), title=None, axis=columns),
        alt.Y("label:N", sort=list(data["label"].unique()), title=None, axis=rows),
        tooltip=[
            alt.Tooltip("label:N", title="Site"),
            alt.Tooltip("reason:N", title="Reason"),
            alt.Tooltip("reports:Q", title="Reports"),
            alt.Tooltip("share:Q", format=".0%", title=f"Share of the site's {SUBJECT_NOUNS[subject]}s"),
        ],
    )
    cells = base.mark_rect(cursor="pointer", cornerRadius=3).encode(
        alt.Color("colour:N", scale=None), alt.Opacity("opacity:Q", scale=None)
    )
    numbers = base.mark_text(color=ink, cursor="pointer").encode(text="count:N")
    picked = alt.selection_point("picked", fields=["site", "reason"])
    chart = alt.LayerChart(layer=[cells.add_params(picked), numbers], height=alt.Step(27))
    heat_map: alt.LayerChart = chart.configure_scale(bandPaddingInner=0.07)
    return heat_map


def shares_chart(shares: pd.DataFrame, *, subject: Subject = "abstained", chosen: str = "") -> alt.LayerChart:
    """``shares`` is ``reason_shares``."""
    data = shares.assign(
        label=[f"{reason}  ·  {count:,}" for reason, count in shares[["reason", "reports"]].to_numpy()],
        colour=np.where(shares["reason"] == UNEXPLAINED, colours.NEUTRAL, SUBJECT_COLOURS[subject]),
        opacity=np.where((shares["reason"] == chosen) | (not chosen), 1.0, 0.4),
    )
    title = f"Share of {shares['total'].iloc[0]:,} {SUBJECT_NOUNS[subject]}s, with 95% interval"
    axis = alt.Axis(labelOverlap=False, labelLimit=220)
    base = alt.Chart(data).encode(alt.Y("label:N", sort=list(data["label"]), title=None, axis=axis))
    bars = base.mark_bar(cursor="pointer", cornerRadiusEnd=2).encode(
        alt.X("share:Q", title=title, axis=alt.Axis(format="%", tickCount=5)),
        alt.Color("colour:N", scale=None),
        alt.Opacity("opacity:Q", scale=None),
        tooltip=["reason", "reports", alt.Tooltip("share:Q", format=".1%")],
    )
    intervals = base.mark_rule(color=colours.NEUTRAL, strokeWidth=1.5).encode(x="low:Q", x2="high:Q")
    picked = alt.selection_point("picked", fields=["reason"])
    return alt.LayerChart(layer=[bars.add_params(picked), intervals], height=alt.Step(26))


def reasons_summary(shares: pd.DataFrame, name: Callable[[str], str] = str) -> str:
    """A sentence on the largest reasons and the unexplained share. ``name`` writes a reason's name."""
    named, unexplained = shares.iloc[:-1], shares.iloc[-1]
    largest = named[named["reports"] > 0].head(3)
    if largest.empty:
        return "The explanations point to no common reason." if unexplained["total"] else ""
    parts = [f"{name(reason)} ({percent(share, 0)})" for reason, share in largest[["reason", "share"]].to_numpy()]
    return (
        f"The {'commonest reasons are' if len(parts) > 1 else 'one reason found is'} {listed(parts)}; "
        f"{percent(unexplained['share'], 0)} are unexplained."
    )


def rivals_table(rivals: pd.DataFrame, total: int, label: Callable[[str], str], *, subject: Subject) -> Markup:
    """``rivals`` is ``rival_codes`` of ``total`` reports."""
    first, second = ("Code given", "True code") if subject == "wrong" else ("Torn between", "and")
    rows = [[label(one), label(other), fraction(Rate(count, total))] for one, other, count in rivals.to_numpy()]
    return html.table(first, {"": [second, "Reports"]}, rows, text=[second])


def word_tags(counts: pd.Series, *, subject: Subject) -> Markup:
    """``counts`` is ``reason_words``."""
    tags = [html.tag(f"{word} · {count:,}", SUBJECT_COLOURS[subject]) for word, count in counts.items()]
    return Markup('<div class="dac-legend">{}</div>').format(Markup("").join(tags))


def passages_html(passages: Sequence[Passage], report_ids: pd.Series, *, subject: Subject) -> Markup:
    block = Markup(
        '<div class="dac-report" style="white-space:normal;border-left:3px solid {};padding-left:0.8rem;'
        'margin-bottom:0.8rem">{} <small style="opacity:0.6">Report {}</small></div>'
    )
    edge, shade = colours.translucent(colours.NEUTRAL, 0.4), colours.translucent(SUBJECT_COLOURS[subject], 0.4)
    return Markup("").join(block.format(edge, _marked(each, shade), report_ids[each.row]) for each in passages)


def _marked(passage: Passage, shade: str) -> Markup:
    pieces, position = [Markup("… " * passage.cut_before)], 0
    for start, end in passage.marks:
        mark = Markup('<mark class="stable" style="background:{}">{}</mark>').format(shade, passage.text[start:end])
        pieces += [escape(passage.text[position:start]), mark]
        position = end
    return Markup("").join([*pieces, passage.text[position:], " …" * passage.cut_after])
