"""How far explanations repeat under another seed: ``python -m benchmarks.stability MODEL REPORTS [CHART.svg]``."""

import sys
from collections.abc import Sequence
from itertools import permutations
from pathlib import Path
from typing import Any

import altair as alt
import numpy as np
import pandas as pd

from benchmarks.speed import all_targets, held_out_texts
from dac_core.explain.engines import explain_text
from dac_core.explain.explanation import Explanation
from dac_core.kernels.pool import run_parallel
from dac_core.models.cnn.classifier import Classifier, load_classifier

SAMPLE_COUNTS = (2_000, 5_000, 10_000, 20_000, 50_000, 100_000)
REPORTS = 40
SEEDS = 3


def agreement(runs: Sequence[Explanation]) -> dict[str, Any]:
    """Sums over the ordered pairs of seeds, for one output of one report.

    The spread of a word's weight is taken from two seeds, on words that a third marks as stable: choosing words by
    the same weights whose spread is measured would make it look too small.
    """
    tables = [pd.DataFrame(dict(run.columns)).set_index("start") for run in runs]
    sums = dict.fromkeys(["top", "top_returned", "stable", "returned", "stable_again", "compared", "squares"], 0.0)
    for first, second in permutations(tables, 2):
        returned = (np.sign(first["weight"]) * np.sign(second["weight"].reindex(first.index))) > 0
        sums["top"] += len(first)
        sums["top_returned"] += returned.sum()
        sums["stable"] += first["stable"].sum()
        sums["returned"] += (returned & first["stable"]).sum()
        sums["stable_again"] += (returned & first["stable"] & first.index.isin(second.index[second["stable"]])).sum()
    for chooser, first, second in permutations(tables, 3):
        squares = (first["weight"] - second["weight"]) ** 2 / (first["std_error"] ** 2 + second["std_error"] ** 2)
        squares = squares.reindex(chooser.index[chooser["stable"]]).dropna()
        sums["compared"] += len(squares)
        sums["squares"] += squares.sum()
    return {**sums, "task": runs[0].task, "stable_words": tables[0]["stable"].sum(), "fit": runs[0].fit}


def agreements(classifier: Classifier, texts: Sequence[str], samples: int) -> pd.DataFrame:
    """A row for each report and output."""

    def of_report(text: str) -> list[dict[str, Any]]:
        targets = all_targets(classifier, text)
        by_seed = [explain_text(classifier, text, targets, samples=samples, seed=seed) for seed in range(SEEDS)]
        return [agreement(runs) for runs in zip(*by_seed, strict=True)]

    return pd.DataFrame([row for rows in run_parallel(of_report, texts) for row in rows])


def summary(rows: pd.DataFrame) -> dict[str, float]:
    by_task = rows.groupby("task").sum()
    total = by_task.sum()
    return {
        "median_stable_words": rows["stable_words"].median(),
        "share_without_stable_words": (rows["stable_words"] == 0).mean(),
        "stable_words_returning": total["returned"] / total["stable"],
        "in_the_worst_task": (by_task["returned"] / by_task["stable"]).min(),
        "stable_words_stable_again": total["stable_again"] / total["stable"],
        "top_words_returning": total["top_returned"] / total["top"],
        "spread_over_std_error": np.sqrt(total["squares"] / total["compared"]),
        "median_fit": rows["fit"].median(),
    }


def run(model_folder: Path, reports_path: Path) -> pd.DataFrame:
    """A row for each sample count, over all stored outputs of a random sample of the tuning half."""
    classifier = load_classifier(model_folder)
    tuning = held_out_texts(reports_path, ["tuning"])
    texts = tuning.sample(min(REPORTS, len(tuning)), random_state=0).tolist()
    return pd.DataFrame(
        [{"samples": count, **summary(agreements(classifier, texts, count))} for count in SAMPLE_COUNTS]
    )


def save_chart(table: pd.DataFrame, path: Path) -> None:
    titles = {"stable_words_returning": "stable words", "top_words_returning": "all top 40 words"}
    curves = table.rename(columns=titles).melt("samples", list(titles.values()), "words", "share")
    alt.Chart(curves, width=460, height=220).mark_line(point=True).encode(
        alt.X("samples:Q", title="Samples").scale(type="log", nice=False).axis(values=list(SAMPLE_COUNTS)),
        alt.Y("share:Q", title="Return under another seed").axis(format=".0%"),
        alt.Color("words:N", title=None),
    ).save(path)


if __name__ == "__main__":
    measured = run(*map(Path, sys.argv[1:3]))
    print(measured.to_string(index=False, float_format="{:.3f}".format))
    if len(sys.argv) > 3:
        save_chart(measured, Path(sys.argv[3]))
