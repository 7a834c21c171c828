"""A comparison of models, in words and tables."""

import math
from collections.abc import Mapping

import pandas as pd
from markupsafe import Markup

from dac_core.models.contenders import STUDY_MODEL, contender, study_model_name
from dac_core.selective.bootstrap import Estimate, Metric
from dac_core.selective.comparison import ALL_FOLDS
from dac_core.selective.rates import Rate
from dac_core.selective.standings import Standings
from dac_core.views import colours, html
from dac_core.views.words import RATE_TITLES, counted, fraction, listed, percent, task_title

SPLIT_TITLES = {"test": "Test reports", "external": "Other labs or years", ALL_FOLDS: "Cross-validation"}
METRIC_TITLES: dict[Metric, str] = {
    "micro_f": "Right",
    "macro_f": "Mean F",
    "rare_f": "Mean F, rare codes",
    "coverage": "Answered",
    "retained_accuracy": "Right when answered",
    "risk_area": "Mean risk",
}
_PLAIN_TITLES = {
    "plain_accuracy": "On all reports",
    "plain_on_retained": "On those that the DAC retains",
    "plain_on_its_surest": "On as many of its own surest",
}


def model_title(model: str) -> str:
    return contender(model).title


def in_sentence(model: str) -> str:
    title = model_title(model)
    lowered = title if title[:2].isupper() else title[0].lower() + title[1:]
    return lowered if model == STUDY_MODEL or study_model_name(model) else f"the {lowered}"


def value_text(estimate: Estimate) -> tuple[str, str]:
    """The value and its interval."""
    interval = "" if math.isnan(estimate.low) else f"{estimate.low * 100:.1f}–{estimate.high:.1%}"
    return percent(estimate.value), interval


def difference_text(difference: Estimate) -> tuple[str, str]:
    """The difference and its interval, in percentage points."""
    if math.isnan(difference.low):
        return "–", ""
    value, low, high = (f"{number * 100:+.1f}".replace("-", "−") for number in difference)
    return value, f"{low} to {high}"


def verdict(subject: str, reference: str, signs: Mapping[str, Mapping[str, int]]) -> str:
    """Markdown, from the subject's ``accuracy_signs`` against every other model. Task names must be safe in Markdown.

    A model that clearly beats the subject is named whichever model the subject is held against.
    """
    tasks = {sign: listed([task for task, found in signs[reference].items() if found == sign]) for sign in (1, -1, 0)}
    clear = [f"**{word}** often on {tasks[sign]}" for sign, word in ((1, "more"), (-1, "less")) if tasks[sign]]
    own, other = in_sentence(subject), in_sentence(reference)
    if clear:
        rest = f" On {tasks[0]} the two are too close to call." if tasks[0] else ""
        pair = f"Compared with {other}, {own} {_is(subject)} right {', and '.join(clear)}.{rest}"
    else:
        pair = f"Between {own} and {other}, accuracy on {tasks[0]} is too close to call."
    winners = [
        f"{in_sentence(model)} on {won}"
        for model, found in signs.items()
        if model != reference and (won := listed([task for task in found if found[task] < 0]))
    ]
    if not winners:
        return pair
    beaten = f"{own[0].upper()}{own[1:]} {_is(subject)} **clearly beaten** by {'; by '.join(winners)}."
    return f"{pair} {beaten}" if clear else f"{beaten} {pair}"


def _is(model: str) -> str:
    return "are" if model in ("single-task", "coarse-to-fine") else "is"


def scores_table(standings: Standings) -> Markup:
    rows = [
        [
            html.with_note(model_title(model), contender(model).description),
            *(_score_cell(standings, model, metric) for metric in METRIC_TITLES),
        ]
        for model in standings.answers
    ]
    return html.table("", _header_groups(standings), rows)


def differences_table(standings: Standings, reference: str) -> Markup:
    rows = [
        [model_title(model), *(_difference_cell(standings, model, reference, metric) for metric in METRIC_TITLES)]
        for model in standings.answers
        if model != reference
    ]
    return html.table("", _header_groups(standings), rows)


def _header_groups(standings: Standings) -> dict[str, list[str]]:
    titles = list(METRIC_TITLES.values())
    return {
        "Answering every report": titles[:3],
        f"Aiming at {standings.accuracy * 100:g}% accuracy": titles[3:5],
        "All thresholds": titles[5:],
    }


def _score_cell(standings: Standings, model: str, metric: Metric) -> Markup:
    counts = {name: fraction(rate) for name, rate in standings.rates[model].items()}
    counts |= {"macro_f": counted(len(standings.training), "code"), "rare_f": counted(len(standings.rare), "code")}
    value, interval = value_text(standings.estimate(model, metric))
    return html.with_note(Markup("<b>{}</b>").format(value), interval, counts.get(metric, ""))


def _difference_cell(standings: Standings, model: str, reference: str, metric: Metric) -> Markup:
    value, interval = difference_text(standings.difference(model, reference, metric))
    marked = {1: html.tag(f"{value} better", colours.ANSWER), -1: html.tag(f"{value} worse", colours.WRONG), 0: value}
    return html.with_note(marked[standings.advantage(model, reference, metric)], interval)


def first_table(rows: Mapping[str, Mapping[str, Rate]], dac: str) -> Markup:
    """The first paper's Table 1, from each task's ``first_table_row``."""
    cells = [
        [task_title(task), *(html.rate_cell(rates[name]) for name in RATE_TITLES | _PLAIN_TITLES)]
        for task, rates in rows.items()
    ]
    groups = {model_title(dac): [*RATE_TITLES.values()], "Plain multitask network: accuracy": [*_PLAIN_TITLES.values()]}
    return html.table("", groups, cells)


def first_table_frame(rows: Mapping[str, Mapping[str, Rate]]) -> pd.DataFrame:
    return pd.DataFrame(
        {"task": task, "measure": name, **rate.as_json()}
        for task, rates in rows.items()
        for name, rate in rates.items()
    )
