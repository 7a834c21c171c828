"""The whole picture: where the reports go, and at which sites and for which reasons they are held.

Plotly draws these. Each mark's ``customdata`` says what a click on it stands for.
"""

from collections.abc import Callable
from functools import partial
from html import escape
from textwrap import wrap

import altair as alt
import numpy as np
import pandas as pd
import plotly.graph_objects as go
from plotly.colors import find_intermediate_color, hex_to_rgb, label_rgb

from dac_core.reasons.abstentions import Subject
from dac_core.reasons.causes.catalogue import UNEXPLAINED, describe
from dac_core.triage.holds import Outcome
from dac_core.triage.outcomes import Triage, destination_of
from dac_core.views import colours
from dac_core.views.reasons import SUBJECT_COLOURS
from dac_core.views.words import CODED, percent, task_title

EVERY_REPORT = "all"
UNTESTED = "not tested yet"  # stands for a reason while the page fills in

_OUTCOMES = {
    Outcome.CODED: (CODED, colours.ANSWER),
    Outcome.HELD: ("Held for review", colours.ABSTAIN),
    Outcome.SET_ASIDE: ("Set aside", colours.NEUTRAL),
    Outcome.NOT_CURRENT: ("Not current", colours.NEUTRAL),
}
_MOST_REASONS = 8
_FLOW_HEIGHT, _NODE_GAP, _MARGIN = 340, 18, 12  # in pixels
# A treemap's tiles are opaque and Plotly picks their ink, so these serve both themes.
_SITE_TILE, _BLANK_TILE, _PALEST = "#566070", "#d5d9de", (255, 246, 235)
_LETTERS_ACROSS = 80  # that fit the heading of a site with all the reports, were its tile square

_text = partial(escape, quote=False)  # Plotly reads some tags in a label.


def flow_of(triaged: Triage) -> pd.DataFrame:
    """``destination_of``, where the rarest reasons share one name."""
    table = destination_of(triaged)
    rare = table["why"][table["why"] != ""].value_counts().index[_MOST_REASONS - 1 :]
    if len(rare) > 1:
        table["why"] = table["why"].mask(table["why"].isin(rare), f"{len(rare)} other reasons")
    return table


def rows_that_went(flow: pd.DataFrame, went: str) -> pd.Index:
    """The reports behind a node of the flow: an outcome, a reason or ``EVERY_REPORT``."""
    return flow.index[(flow["outcome"].astype(str) == went) | (flow["why"] == went) | (went == EVERY_REPORT)]


def _branches(flow: pd.DataFrame) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The outcomes, and the reasons of the held with the pooled ones last: title, colour and reports, by name."""
    outcomes = pd.DataFrame(_OUTCOMES.values(), index=list(map(str, _OUTCOMES)), columns=["title", "colour"])
    outcomes["reports"] = [int((flow["outcome"] == outcome).sum()) for outcome in _OUTCOMES]
    reasons = flow["why"][flow["why"] != ""].value_counts().to_frame("reports")
    reasons = reasons.sort_index(key=lambda names: names.str.endswith("other reasons"), kind="stable")
    titles = [task_title(why) for why in reasons.index]
    return outcomes[outcomes["reports"] > 0], reasons.assign(title=titles, colour=colours.ABSTAIN)


def _labels(nodes: pd.DataFrame, total: int) -> list[str]:
    return [f"{title}: {count:,} ({percent(count / total)})" for title, count in nodes[["title", "reports"]].to_numpy()]


def flow_figure(flow: pd.DataFrame) -> go.Figure:
    """All reports, into their outcomes, and the held into their reasons."""
    outcomes, reasons = _branches(flow)
    everything = pd.DataFrame({"title": "All", "colour": colours.NEUTRAL, "reports": len(flow)}, index=[EVERY_REPORT])
    columns = [column for column in (everything, outcomes, reasons) if len(column)]
    nodes = pd.concat(columns)
    held = 1 + int(outcomes.index.get_indexer(pd.Index([Outcome.HELD]))[0])
    targets = nodes.iloc[1:]
    sankey = go.Sankey(
        arrangement="fixed",
        node={
            "label": [f"All: {len(flow):,}", *map(_text, _labels(targets, len(flow)))],
            "color": nodes["colour"].tolist(),
            "customdata": nodes.index.tolist(),
            "x": [x for x, column in zip((0.01, 0.22, 0.99), columns, strict=False) for _ in column.index],
            "y": _heights([column["reports"] for column in columns]),
            "sort": "input",
            "pad": _NODE_GAP,
            "line": {"width": 0},
            "hovertemplate": "%{label}<extra></extra>",
        },
        link={
            "source": [0] * len(outcomes) + [held] * len(reasons),
            "target": list(range(1, len(nodes))),
            "sort": "input",
            "value": targets["reports"].tolist(),
            "color": [colours.translucent(colour, 0.25) for colour in targets["colour"]],
            "customdata": targets.index.tolist(),
            "hovertemplate": "%{target.label}<extra></extra>",
        },
        textfont={"size": 14, "shadow": "none"},
    )
    return go.Figure(sankey, {"height": _FLOW_HEIGHT + 2 * _MARGIN, "margin": dict.fromkeys("tblr", _MARGIN)})


def _heights(columns: list[pd.Series]) -> list[float]:
    """Each node's middle, as a share of the height. Plotly takes the columns' places only together with these."""
    gap = _NODE_GAP / _FLOW_HEIGHT
    scale = min((1 - gap * (len(column) - 1)) / column.sum() for column in columns)
    middles: list[float] = []
    for column in columns:
        sizes = column.to_numpy() * scale + gap
        middles += (np.cumsum(sizes) - sizes / 2 + (1 - sizes.sum()) / 2).tolist()
    return middles


def flow_bars(flow: pd.DataFrame) -> alt.LayerChart:
    """The same counts for a file, in which Plotly can't draw without a browser."""
    outcomes, reasons = _branches(flow)
    held = reasons.assign(title=[f"Held: {why}" for why in reasons.index])
    data = pd.concat([outcomes.drop(index=Outcome.HELD, errors="ignore"), held], ignore_index=True)
    data["label"] = _labels(data, len(flow))
    rows = alt.Chart(data).encode(alt.Y("label:N", sort=list(data["label"]), axis=None))
    bars = rows.mark_bar(height=12, yOffset=8, cornerRadiusEnd=2).encode(
        alt.X("reports:Q", axis=None).scale(domain=[0, len(flow)]), alt.Color("colour:N", scale=None)
    )
    labels = rows.mark_text(align="left", x=0, dy=-7, fontSize=12).encode(text="label:N")
    return alt.LayerChart(layer=[bars, labels], height=alt.Step(38))


def reasons_treemap(reasons: pd.Series, sites: pd.Series, label: Callable[[str], str], subject: Subject) -> go.Figure:
    """A tile for each site, and in it one for each reason. ``sites`` also has the reports that need no reason.

    Area counts the reports, and colour is their share of the site's. A tile's ``customdata`` is its site and reason.
    """
    totals, tiles = sites.value_counts(), []
    strongest = hex_to_rgb(SUBJECT_COLOURS[subject])
    for place, (site, here) in enumerate(reasons.groupby(sites)):
        name, total = label(str(site)) or "No site", totals[str(site)]
        # A heading that is wider than its tile is not drawn at all.
        room = max(int(_LETTERS_ACROSS * np.sqrt(len(here) / len(reasons))), 4)
        heading = name if len(name) <= room else f"{name[: room - 1].strip()}…"
        tiles.append((f"{place}", "", _text(heading), _text(name), len(here), total, _SITE_TILE, [site, ""]))
        for reason, count in here.value_counts().items():
            title = task_title(UNTESTED) if reason == UNTESTED else describe(str(reason)).title
            lines, about = "<br>".join(map(_text, wrap(title, 11))), _text(f"{title} at {name}")
            shade = label_rgb(np.rint(find_intermediate_color(_PALEST, strongest, np.sqrt(count / total))).astype(int))
            colour = _BLANK_TILE if reason in (UNEXPLAINED, UNTESTED) else shade
            tiles.append((f"{place}-{len(tiles)}", f"{place}", lines, about, count, total, colour, [site, reason]))
    ids, parents, labels, abouts, counts, of, shades, picks = map(list, zip(*tiles, strict=True))
    treemap = go.Treemap(
        ids=ids,
        parents=parents,
        labels=labels,
        values=counts,
        text=["{}: {:,} of the site's {:,} reports".format(*tile) for tile in zip(abouts, counts, of, strict=True)],
        customdata=picks,
        branchvalues="total",
        texttemplate="%{label}<br>%{value:,}",
        hovertemplate="%{text}<extra></extra>",
        marker={"colors": shades, "pad": {"t": 24, "l": 2, "r": 2, "b": 2}, "line": {"width": 1}, "cornerradius": 3},
        tiling={"pad": 2},
        pathbar={"visible": False},
        textfont={"size": 12},
    )
    layout = {"height": 520, "margin": dict.fromkeys("tblr", 0), "uniformtext": {"minsize": 10, "mode": "hide"}}
    return go.Figure(treemap, layout)
