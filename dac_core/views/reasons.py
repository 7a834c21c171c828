"""Reasons as charts, sentences and tables, with the wording that training codes in several ways, and its rare codes.

A chart that can be clicked has a selection named "picked".
"""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import altair as alt
import numpy as np
import pandas as pd
from markupsafe import Markup

from dac_core.reasons.abstentions import Subject
from dac_core.reasons.causes.catalogue import UNEXPLAINED, describe
from dac_core.reasons.causes.precedents import wording_title
from dac_core.reasons.causes.shares import commonest_codes
from dac_core.reports.names import CodeNames
from dac_core.views import colours, html
from dac_core.views.charts import labelled_rows, tooltips
from dac_core.views.highlights import passage
from dac_core.views.words import listed, percent

SUBJECT_NOUNS: dict[Subject, str] = {"abstained": "held report", "wrong": "wrong answer"}
SUBJECT_COLOURS: dict[Subject, str] = {"abstained": colours.ABSTAIN, "wrong": colours.WRONG}

OTHER_CODES = "Other codes"
NO_LAB = "Lab not given"

_CODES_SHOWN = 4


def titled(reasons: pd.Series) -> pd.Series:
    return reasons.map(lambda reason: describe(reason).title).astype(str)


def _colours(reasons: pd.Series, subject: Subject) -> list[str]:
    return [colours.NEUTRAL if reason == UNEXPLAINED else SUBJECT_COLOURS[subject] for reason in reasons]


def shares_chart(shares: pd.DataFrame, subject: Subject = "abstained") -> alt.LayerChart:
    """``shares`` is ``reason_shares``."""
    text = [f"{count:,} ({percent(share, 0)})" for count, share in zip(shares["reports"], shares["share"], strict=True)]
    data = shares.assign(title=titled(shares["reason"]), colour=_colours(shares["reason"], subject), text=text)
    title = "Reviews that it costs" if subject == "abstained" else "Wrong answers"
    scale = alt.Scale(domain=[0, 1.15 * data["reports"].max()], nice=False)
    x = alt.X("reports:Q", title=title, scale=scale).axis(tickMinStep=1, tickCount=6)
    base = alt.Chart(data).encode(x, labelled_rows(data["title"], 220))
    bars = base.mark_bar(cursor="pointer", cornerRadiusEnd=2).encode(
        alt.Color("colour:N", scale=None), tooltip=[alt.Tooltip("title:N", title="Reason"), "reports"]
    )
    counts = base.mark_text(align="left", dx=5, color=colours.NEUTRAL).encode(text="text:N")
    picked = alt.selection_point("picked", fields=["reason"])
    return alt.LayerChart(layer=[bars.add_params(picked), counts], height=alt.Step(24))


def reasons_heat_map(
    cells: pd.DataFrame, label: Callable[[str], str], *, subject: Subject = "abstained", ink: str = "#31333f"
) -> alt.LayerChart:
    """``cells`` is ``reasons_by``. Colour is the share of the group's reports; ``ink`` writes their number."""
    data = cells.assign(
        label=[f"{label(group)}  ·  {total:,}" for group, total in cells[["group", "total"]].to_numpy()],
        title=titled(cells["reason"]),
        colour=_colours(cells["reason"], subject),
        opacity=0.04 + 0.7 * np.sqrt(cells["share"]),
        count=[f"{count:,}" if count else "" for count in cells["reports"]],
    )
    columns = alt.Axis(orient="top", labelAngle=-40, labelLimit=160, labelOverlap=False)
    about = tooltips("N", label="Of", title="Reason")
    base = alt.Chart(data).encode(
        alt.X("title:N", sort=list(data["title"].unique()), title=None, axis=columns),
        labelled_rows(data["label"], 210),
        tooltip=[*about, *tooltips("Q", reports="Reports"), *tooltips("Q", ".0%", share="Share")],
    )
    boxes = base.mark_rect(cursor="pointer", cornerRadius=3).encode(
        alt.Color("colour:N", scale=None), alt.Opacity("opacity:Q", scale=None)
    )
    numbers = base.mark_text(color=ink, cursor="pointer").encode(text="count:N")
    picked = alt.selection_point("picked", fields=["group", "reason"])
    chart = alt.LayerChart(layer=[boxes.add_params(picked), numbers], height=alt.Step(27))
    heat_map: alt.LayerChart = chart.configure_scale(bandPaddingInner=0.07)
    return heat_map


def lab_rates_chart(rates: pd.DataFrame, subject: Subject) -> alt.LayerChart:
    """``rates`` is ``rates_by_lab``."""
    counts = rates[["lab", "count", "reports"]].to_numpy()
    data = rates.assign(label=[f"{lab}  ·  {count:,} of {total:,}" for lab, count, total in counts])
    base = alt.Chart(data).encode(labelled_rows(data["label"], 340))
    title = f"{'Held' if subject == 'abstained' else 'Wrong'}, with its 95% interval"
    bars = base.mark_bar(cursor="pointer", cornerRadiusEnd=2, color=SUBJECT_COLOURS[subject]).encode(
        alt.X("rate:Q", title=title, axis=alt.Axis(format="%", tickCount=5)),
        tooltip=["lab", alt.Tooltip("rate:Q", format=".0%")],
    )
    intervals = base.mark_rule(color=colours.NEUTRAL, strokeWidth=1.5).encode(x="low:Q", x2="high:Q")
    picked = alt.selection_point("picked", fields=["lab"])
    return alt.LayerChart(layer=[bars.add_params(picked), intervals], height=alt.Step(24))


def reasons_summary(shares: pd.DataFrame, name: Callable[[str], str] = str) -> str:
    """A sentence on the commonest reasons. ``name`` writes a reason's title."""
    largest = shares[shares["reason"] != UNEXPLAINED].head(3)
    if largest.empty:
        return "No reason was found." if len(shares) else ""
    titles = zip(titled(largest["reason"]), largest["share"], strict=True)
    parts = [f"{name(title)} ({percent(share, 0)})" for title, share in titles]
    return f"The {'commonest reasons are' if len(parts) > 1 else 'one reason found is'} {listed(parts)}."


def codes_sentence(reports: pd.DataFrame, label: Callable[[str], str]) -> str:
    """What most of one reason's reports are about, if any two are about the same."""
    codes, count = commonest_codes(reports)
    return f"Most often {' or '.join(map(label, codes))}: {count:,} of {len(reports):,}." if count > 1 else ""


def evidence_html(reason: pd.Series, text: str) -> Markup:
    """One row of a ``reason_table``: its evidence, the passage that shows it, and the doubt before and after."""
    parts = [Markup('<div class="dac-evidence">{}</div>').format(reason["evidence"])]
    if reason["end"]:
        parts.append(passage(text, [(reason["start"], reason["end"])]))
    if pd.notna(reason["doubt_before"]):
        doubts = {"As it is": "before", "After a harmless edit": "control", "Without the cause": "after"}
        bar = Markup('<span>{}</span><i><b style="width:{:.1%};background:{}"></b></i>')
        bars = (bar.format(title, reason[f"doubt_{when}"], colours.ABSTAIN) for title, when in doubts.items())
        frame = Markup('<div class="dac-doubts" title="The model\'s doubt">{}</div>')
        parts.append(frame.format(Markup("").join(bars)))
    return Markup("").join(parts)


def report_reasons_html(reasons: Mapping[str, pd.Series], text: str, subject: Subject) -> Markup:
    """One report's row of a ``reason_table`` for each task. Tasks with the same evidence share a line."""
    tasks_by_evidence: dict[str, list[str]] = {}
    for task, reason in reasons.items():
        tasks_by_evidence.setdefault(reason["evidence"], []).append(task)
    line = Markup('<div class="dac-reason"><div><p><b>{}</b></p><p>{}</p><p>{}</p></div><div>{}</div></div>')
    lines = []
    for tasks in tasks_by_evidence.values():
        reason = reasons[tasks[0]]
        colour = colours.NEUTRAL if reason["reason"] == UNEXPLAINED else SUBJECT_COLOURS[subject]
        title = f"{'Held for' if subject == 'abstained' else 'Wrong on'} {listed(tasks)}"
        tag = html.tag(describe(reason["reason"]).title, colour)
        lines.append(line.format(title, tag, reason["action"], evidence_html(reason, text)))
    return Markup("").join(lines)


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
