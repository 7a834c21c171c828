"""A comparison of models, in words and tables."""

import math
from collections.abc import Mapping

import pandas as pd
from markupsafe import Markup

from dac_core.models.contenders import CONTENDERS, STUDY_MODEL
from dac_core.selective.bootstrap import Estimate, Measure
from dac_core.selective.rates import Rate
from dac_core.views import colours, html
from dac_core.views.words import RATE_TITLES, fraction, listed, percent, task_title
from dac_core.workflows.compare.designs import ALL_FOLDS
from dac_core.workflows.compare.standings import Standings

SPLIT_TITLES = {"test": "Test split", "external": "External split", ALL_FOLDS: "Cross-validation"}
MEASURE_TITLES: dict[Measure, str] = {
    "micro_f": "Micro F (accuracy)",
    "macro_f": "Macro F",
    "rare_f": "F of rare classes",
    "coverage": "Coverage",
    "retained_accuracy": "Accuracy on retained",
    "risk_area": "Mean risk",
}
_PLAIN_TITLES = {
    "plain_accuracy": "On all reports",
    "plain_on_retained": "On those that the DAC retains",
    "plain_on_its_surest": "On as many of its own surest",
}


def model_title(model: str) -> str:
    return CONTENDERS[model].title


def in_sentence(model: str) -> str:
    title = model_title(model)
    lowered = title if title[:2].isupper() else title[0].lower() + title[1:]
    return lowered if model == STUDY_MODEL else f"the {lowered}"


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


def advantage(difference: Estimate, measure: Measure) -> int:
    """1 for clearly better, -1 for clearly worse, and else 0."""
    return -difference.sign if measure == "risk_area" else difference.sign


def verdict(signs: Mapping[str, int], subject: str, reference: str) -> str:
    """Markdown, from the sign of the difference in accuracy on each task, whose names must be safe in Markdown."""
    tasks = {sign: listed([task for task in signs if signs[task] == sign]) for sign in (1, -1, 0)}
    clear = [f"**{word}** often on {tasks[sign]}" for sign, word in ((1, "more"), (-1, "less")) if tasks[sign]]
    pair = in_sentence(reference), in_sentence(subject)
    if not clear:
        return f"Between {pair[1]} and {pair[0]}, accuracy on {tasks[0]} is **too close to call**."
    rest = f" On {tasks[0]} it is **too close to call**." if tasks[0] else ""
    verb = "are" if pair[1].endswith("s") else "is"
    return f"Compared with {pair[0]}, {pair[1]} {verb} right {', and '.join(clear)}.{rest}"


def scores_table(standings: Standings) -> Markup:
    rows = [
        [
            html.with_note(model_title(model), CONTENDERS[model].description),
            *(_score_cell(standings, model, measure) for measure in MEASURE_TITLES),
        ]
        for model in standings.answers
    ]
    return html.table("", _header_groups(standings), rows)


def differences_table(standings: Standings, reference: str) -> Markup:
    rows = [
        [model_title(model), *(_difference_cell(standings, model, reference, measure) for measure in MEASURE_TITLES)]
        for model in standings.answers
        if model != reference
    ]
    return html.table("", _header_groups(standings), rows)


def _header_groups(standings: Standings) -> dict[str, list[str]]:
    titles = list(MEASURE_TITLES.values())
    return {
        "Answering every report": titles[:3],
        f"Aiming at {standings.accuracy * 100:g}% accuracy": titles[3:5],
        "All thresholds": titles[5:],
    }


def _score_cell(standings: Standings, model: str, measure: Measure) -> Markup:
    counts = {name: fraction(rate) for name, rate in standings.resampled.rates[model].items()}
    counts |= {"macro_f": _classes(len(standings.training)), "rare_f": _classes(len(standings.rare))}
    value, interval = value_text(standings.resampled.estimate(model, measure))
    return html.with_note(Markup("<b>{}</b>").format(value), interval, counts.get(measure, ""))


def _classes(count: int) -> str:
    return f"{count:,} {'class' if count == 1 else 'classes'}"


def _difference_cell(standings: Standings, model: str, reference: str, measure: Measure) -> Markup:
    difference = standings.resampled.difference(model, reference, measure)
    value, interval = difference_text(difference)
    marked = {1: html.tag(f"{value} better", colours.ANSWER), -1: html.tag(f"{value} worse", colours.WRONG), 0: value}
    return html.with_note(marked[advantage(difference, measure)], interval)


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
