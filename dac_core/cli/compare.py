"""``dac compare``."""

from __future__ import annotations

import json
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from dac_core.cli.options import Columns, Files, Labels, On, TextEncoding, comma_list, reading_options
from dac_core.cli.output import print_table, say, showing_progress
from dac_core.errors import InputError
from dac_core.models.cnn.settings import PRESETS, Settings
from dac_core.models.contenders import CONTENDERS, check_models, default_pair

if TYPE_CHECKING:
    from dac_core.workflows.compare.opening import Comparison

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
        str | None, typer.Option(metavar="NAMES", help=f"With commas; by default all of {', '.join(CONTENDERS)}.")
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
    encoding: TextEncoding = None,
    labels: Labels = None,
    on: On = None,
) -> None:
    """Train networks and simple baselines on the same reports, and judge them side by side."""
    if preset not in PRESETS:
        raise InputError(f"There is no preset {preset!r}. Choose from: {', '.join(PRESETS)}.")
    if own_split and folds is not None:
        raise InputError("Give --folds or --own-split, not both.")
    chosen = list(CONTENDERS) if models is None else comma_list(models.lower())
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
    read = read_reports(
        files, tasks=comma_list(tasks) or None, **reading_options(column, labels, on, encoding=encoding)
    )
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


def _write_results(comparison: Comparison, *, as_json: bool) -> None:
    from dac_core.views import comparison as views

    reference = default_pair(list(comparison.scores))[1]
    rows: dict[str, list[object]] = {split: [] for split in comparison.splits}
    for split, tasks in comparison.splits.items():
        for task in tasks:
            results = comparison.results(task, split)
            if as_json:
                rows[split] += json.loads(views.measures_frame(results, reference, task).to_json(orient="records"))
            else:
                title = f"{views.SPLIT_TITLES[split]}: {task}, {len(results[reference].judged):,} reports"
                caption = f"95% intervals. Thresholds aim at {comparison.target * 100:g}% accuracy."
                print_table(views.measures_text(results, reference), title, f"{caption} Differences are in points.")
    if as_json:
        typer.echo(json.dumps({"splits": rows}, indent=1))
