"""``dac compare``."""

from __future__ import annotations

import json
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from rich.console import Console
from rich.table import Table

from dac_core.cli.options import Columns, Files, Labels, On, comma_list, reading_options
from dac_core.cli.output import say, showing_progress
from dac_core.errors import InputError
from dac_core.models.cnn.settings import PRESETS, Settings
from dac_core.models.contenders import TRAINABLE, check_models, default_pair

if TYPE_CHECKING:
    from dac_core.selective.standings import Standings
    from dac_core.workflows.compare.opening import OpenComparison

_FOLDS = 10


def compare(
    files: Files,
    out: Annotated[Path, typer.Option(metavar="FOLDER", help="The folder to make, or to carry on in.")],
    folds: Annotated[
        int | None, typer.Option(metavar="N", help=f"Of the cross-validation; {_FOLDS} by default.")
    ] = None,
    own_split: Annotated[
        bool, typer.Option("--own-split", help="No cross-validation: use the split that `dac train` would.")
    ] = False,
    models: Annotated[
        str | None, typer.Option(metavar="NAMES", help=f"With commas; by default all of {', '.join(TRAINABLE)}.")
    ] = None,
    tasks: Annotated[str | None, typer.Option(metavar="NAMES", help="Label columns to learn, with commas.")] = None,
    preset: Annotated[str, typer.Option(metavar="|".join(PRESETS), help="The networks and their recipe.")] = "quick",
    class_weights: Annotated[
        bool, typer.Option("--class-weights", help="Networks weigh classes inversely to their prevalence.")
    ] = False,
    accuracy: Annotated[float, typer.Option(help="The aim on retained reports.")] = Settings.target_accuracy,
    seed: Annotated[int, typer.Option(min=0, max=2**32 - 1, metavar="N", help="Of the folds and of training.")] = 0,
    as_json: Annotated[bool, typer.Option("--json", help="Write JSON, not tables.")] = False,
    column: Columns = None,
    labels: Labels = None,
    on: On = None,
) -> None:
    """Train networks and simple baselines on the same reports, and judge them side by side."""
    if preset not in PRESETS:
        raise InputError(f"There is no preset {preset!r}. Choose from: {', '.join(PRESETS)}.")
    if own_split and folds is not None:
        raise InputError("Give --folds or --own-split, not both.")
    chosen = TRAINABLE if models is None else comma_list(models.lower())
    check_models(chosen)
    recipe = PRESETS[preset]
    settings = replace(recipe, target_accuracy=accuracy, class_weights=class_weights or recipe.class_weights)

    import pyarrow

    from dac_core.store.comparisons import ComparisonFolder
    from dac_core.workflows.compare import designs
    from dac_core.workflows.compare.opening import open_folder
    from dac_core.workflows.compare.running import run_comparison
    from dac_core.workflows.read import read_reports

    ComparisonFolder(out).check_writable()
    read = read_reports(files, tasks=comma_list(tasks) or None, **reading_options(column, labels, on))
    account = read.account.lines()
    say(*account)
    if own_split:
        design = designs.own_split(read.reports, read.tasks, seed=seed)
    else:
        design = designs.cross_validation(read.reports, read.tasks, folds=_FOLDS if folds is None else folds, seed=seed)
    say(*design.notes)
    del read  # The design has its own copy of the texts.
    pyarrow.default_memory_pool().release_unused()
    with showing_progress() as progress:
        run_comparison(design, out, models=chosen, settings=settings, seed=seed, account=account, progress=progress)
    _write_results(open_folder(out), as_json=as_json)
    say(f"The comparison is in {out}. For its charts, open that folder on the Models page of `dac app`.")


def _write_results(comparison: OpenComparison, *, as_json: bool) -> None:
    reference = default_pair(comparison.models)[1]
    results = {
        split: [comparison.standings(task, split) for task in tasks]
        for split, tasks in comparison.tables.splits.items()
    }
    if as_json:
        rows = {
            split: [row for one in each for row in json.loads(one.table(reference).to_json(orient="records"))]
            for split, each in results.items()
        }
        typer.echo(json.dumps({"splits": rows}, indent=1))
        return
    console = Console(markup=False, highlight=False, emoji=False)
    for split, each in results.items():
        for one in each:
            console.print(_as_table(one, split, reference))


def _as_table(standings: Standings, split: str, reference: str) -> Table:
    from dac_core.views.comparison import METRIC_TITLES, SPLIT_TITLES, difference_text, value_text

    metrics = [metric for metric in METRIC_TITLES if metric not in ("rare_f", "risk_area")]
    table = Table(
        "Model",
        *(METRIC_TITLES[metric] for metric in metrics),
        title=f"{SPLIT_TITLES[split]}: {standings.task}, {len(standings.reports):,} reports",
        caption=f"95% intervals. Thresholds aim at {standings.accuracy * 100:g}% accuracy. Differences are in points.",
        padding=0,
    )
    for model in standings.answers:
        table.add_row(model, *("\n".join(value_text(standings.estimate(model, metric))) for metric in metrics))
        if model != reference:
            differences = (difference_text(standings.difference(model, reference, metric)) for metric in metrics)
            table.add_row(f" less {reference}", *map("\n".join, differences), style="dim")
        table.add_section()
    return table
