"""A comparison of models, in words, tables and charts."""

import math
from collections.abc import Callable, Mapping
from typing import Any

import altair as alt
import pandas as pd
from markupsafe import Markup

from dac_core.models.contenders import CONTENDERS, OWN
from dac_core.selective.paired import MEASURES, Estimate, ModelResult, changes
from dac_core.selective.ranking import accuracy_curve
from dac_core.selective.rates import Rate
from dac_core.views import colours, html
from dac_core.views.charts import tooltips
from dac_core.views.performance import Point, curves_chart
from dac_core.views.words import counted, fraction, listed, percent

Results = Mapping[str, ModelResult]  # of each model, on the same reports

RARE_BELOW = 50  # training reports; the second paper draws its line at the same number
SPLIT_TITLES = {"test": "Test reports", "external": "Other labs or years", "folds": "Cross-validation"}
_TITLES = ("Right", "Mean F", "Mean F, rare codes", "Answered", "Right when answered", "Mean risk")  # of MEASURES

MOST_CODES = 16  # true codes in a confusion matrix


def model_title(model: str) -> str:
    return CONTENDERS[model][0] if model in CONTENDERS else f"Model {model.removeprefix(OWN)}"


def in_sentence(model: str) -> str:
    title = model_title(model)
    return "the " * (model in CONTENDERS) + (title if title[:2].isupper() else title[0].lower() + title[1:])


def value_text(estimate: Estimate) -> tuple[str, str]:
    """The value and its interval."""
    return percent(estimate.value), "" if math.isnan(estimate.low) else f"{estimate.low * 100:.1f}–{estimate.high:.1%}"


def difference_text(difference: Estimate) -> tuple[str, str]:
    """The difference and its interval, in percentage points."""
    value, low, high = (f"{number * 100:+.1f}".replace("-", "−") for number in difference)
    return ("–", "") if math.isnan(difference.low) else (value, f"{low} to {high}")


def verdict(subject: str, signs: Mapping[str, Mapping[str, int]]) -> str:
    """Markdown, from the ``Changes.sign`` of the subject against each other model, by task."""
    sentences: list[str] = []
    for sign, word in ((-1, "less"), (1, "more")):
        tasks = {model: [task for task in found if found[task] == sign] for model, found in signs.items()}
        if rivals := [f"than {in_sentence(model)} on {listed(some)}" for model, some in tasks.items() if some]:
            who = "It" if sentences else model_title(subject)
            sentences.append(f"{who} is right **{word}** often {'; '.join(rivals)}.")
    rivals = [in_sentence(model) for model in signs]
    return " ".join(sentences) or f"Accuracy is too close to call between {listed([in_sentence(subject), *rivals])}."


def measures_frame(results: Results, reference: str, task: str) -> pd.DataFrame:
    """A row for each model and measure, with its difference from the reference model."""
    other = results[reference]
    rows = [
        (model, measure, *result.estimate(measure), *result.difference(other, measure))
        for model, result in results.items()
        for measure in MEASURES
    ]
    columns = ["model", "measure", "value", "low", "high", "difference", "difference_low", "difference_high"]
    table = pd.DataFrame(rows, columns=columns)
    return table.assign(reference=reference, task=task, reports=len(other.judged), target=other.target)


def measures_text(results: Results, reference: str) -> pd.DataFrame:
    rows = []
    for model, result in results.items():
        rows.append([model, *("\n".join(value_text(result.estimate(measure))) for measure in MEASURES)])
        if model != reference:
            differences = (difference_text(result.difference(results[reference], measure)) for measure in MEASURES)
            rows.append([f" less {reference}", *map("\n".join, differences)])
    return pd.DataFrame(rows, columns=["Model", *_TITLES])


def measures_table(results: Results, reference: str) -> Markup:
    rows = [
        [model_title(model), *(_cell(one, results[reference], name) for name in MEASURES)]
        for model, one in results.items()
    ]
    aim = f"Aiming at {results[reference].target * 100:g}% accuracy"
    groups = {"Answering every report": _TITLES[:3], aim: _TITLES[3:5], "All thresholds": _TITLES[5:]}
    return html.table("", groups, rows)


def _cell(result: ModelResult, other: ModelResult, measure: str) -> Markup:
    """The value with its interval and denominator, and its difference from the other model's."""
    counts = {name: fraction(rate) for name, rate in result.rates.items()}
    counts["macro_f"] = counted(result.judged["truth"].nunique(), "code")
    counts["rare_f"] = counted(len(result.rare), "code")
    value, interval = value_text(result.estimate(measure))
    difference = result.difference(other, measure)
    sign, points = difference.sign * (-1 if measure == "risk_area" else 1), difference_text(difference)[0]
    if measure == "micro_f":  # Accuracy has an exact test, which decides.
        sign = changes(result.judged.assign(before=other.judged["correct"])).sign
    if sign:
        word, colour = ("better", colours.ANSWER) if sign > 0 else ("worse", colours.WRONG)
        points = html.tag(f"{points} {word}", colour)
    return html.with_note(html.bold(value), interval, counts.get(measure, ""), "" if result is other else points)


def models_chart(results: Results) -> dict[str, Any]:
    """A dot marks where each model's threshold, which came from tuning reports, lands on these."""
    palette, curves, points = (colours.ANSWER, *colours.SERIES), {}, []
    for model, result in list(results.items())[: len(palette)]:
        title, rates = model_title(model), result.rates
        curves[title] = accuracy_curve(result.judged["confidence"].to_numpy(), result.judged["correct"].to_numpy())
        points.append(Point("At its threshold", rates["coverage"].value, rates["retained_accuracy"].value, title))
    return curves_chart(curves, points, palette=palette, target=result.target)


def abstention_rates(dac: pd.DataFrame, plain: pd.DataFrame) -> dict[str, Rate]:
    """A row of the first paper's Table 1, from two models' ``judged`` tables. The DAC follows its own rule."""
    retained = dac["margin"] <= 0
    surest = plain.sort_values("confidence", ascending=False, kind="stable").head(retained.sum())
    return {
        "Right, on all": Rate.of(dac["correct"]),
        "Abstains": Rate.of(~retained),
        "Right, on retained": Rate.of(dac["correct"][retained]),
        "On all": Rate.of(plain["correct"]),
        "On the same retained": Rate.of(plain["correct"][retained]),
        "On as many of its surest": Rate.of(surest["correct"]),
    }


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
