"""The commands that hold one model against another: ``retrain``, ``models``, ``promote`` and ``compare``."""

from __future__ import annotations

import json
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from dac_core.cli.options import Columns, Files, Labels, On, StudyPath, TextEncoding, comma_list, reading_options
from dac_core.cli.output import print_json, print_table, say, showing_progress
from dac_core.errors import InputError
from dac_core.models.cnn.settings import PRESETS, Settings, find_preset
from dac_core.models.contenders import CONTENDERS, check_models, default_pair

if TYPE_CHECKING:
    import pandas as pd

    from dac_core.store.study import StudyFolder
    from dac_core.workflows.compare import Comparison

_FOLDS = 10


def retrain(
    study: StudyPath,
    name: Annotated[str, typer.Option("--name", metavar="MODEL", help="What to call the new model.")],
    files: Annotated[
        list[Path] | None, typer.Argument(metavar="[FILE...]", help="More labelled reports. The study keeps them.")
    ] = None,
    preset: Annotated[
        str | None, typer.Option(metavar="|".join(PRESETS), help="In place of the active model's settings.")
    ] = None,
    seed: Annotated[
        int | None, typer.Option(min=0, max=2**32 - 1, metavar="N", help="In place of the active model's.")
    ] = None,
    column: Columns = None,
    encoding: TextEncoding = None,
    labels: Labels = None,
    on: On = None,
) -> None:
    """Train a candidate beside the active model, on reviewed codes and any new labels too."""
    from dac_core.store.study import StudyFolder
    from dac_core.workflows import retrain as retraining
    from dac_core.workflows.batches import keep_labelled, read_labelled

    folder = StudyFolder(study)
    retraining.check_model_name(folder.manifest, name)
    retraining.settings_for(folder, preset)
    if labels and not files:
        raise InputError("--labels joins labels to the reports of FILE, and no file is given.")
    with showing_progress() as progress:
        if files:
            read = read_labelled(folder, files, **reading_options(column, labels, on, encoding=encoding))
            say(*read.account.lines())
            if not any((read.reports[task] != "").any() for task in folder.tasks if task in read.reports):
                raise InputError(
                    f"These reports have no labels for {', '.join(folder.tasks)}. Join some with --labels."
                )
            keep_labelled(folder, read, (), title=", ".join(path.name for path in files), progress=progress)
            folder = folder.reopen()
        training_set = retraining.gather_lessons(folder)
        say(*training_set.notes)
        made = retraining.retrain(folder, name, training_set, preset=preset, seed=seed, progress=progress)
    say(*made.model.retraining_account[len(training_set.notes) :])
    say(f"Made the model {name}. Model {made.manifest.active_model} is still active. Next: dac models {study}")


def models(
    study: StudyPath,
    candidate: Annotated[
        str | None, typer.Option(metavar="MODEL", help="Held against the active one; by default the newest other.")
    ] = None,
    tasks: Annotated[
        str | None, typer.Option(metavar="A,B", help="What must be right by site and lab; by default the policy's.")
    ] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Write JSON, not tables.")] = False,
) -> None:
    """List a study's models, and show what a candidate fixes and breaks."""
    from dac_core.store.study import StudyFolder
    from dac_core.views.model_change import models_table
    from dac_core.workflows.retrain import list_models

    active = StudyFolder(study)
    listing = list_models(active)
    chosen = tuple(comma_list(tasks)) or active.policies.find().tasks
    if unknown := [task for task in chosen if task not in active.tasks]:
        raise InputError(f"The study has no data item {unknown[0]!r}. It has: {', '.join(active.tasks)}.")
    name = candidate or next(reversed(listing["model"][~listing["active"]].tolist()), None)
    if name == active.model.name:
        raise InputError(f"Model {name} is the active one. Choose another as the candidate.")
    other = active.reopen(name) if name else None
    if as_json:
        found = _as_json(active, other, chosen) if other else None
        print_json({"models": _records(listing), "coding_rules": list(map(str, active.rules)), "candidate": found})
        return
    print_table(models_table(listing), "Models")
    if other:
        _print_candidate(active, other, chosen)
    else:
        say(f"To add a candidate: dac retrain {study} --name MODEL")


def promote(
    study: StudyPath, model: Annotated[str, typer.Argument(metavar="MODEL", help="As `dac models` lists it.")]
) -> None:
    """Code with another of the study's models, certified for the active policy's goal. This is also the way back."""
    from dac_core.store.study import StudyFolder
    from dac_core.views.guarantee import promise
    from dac_core.workflows import retrain as retraining

    before = StudyFolder(study)
    if model == before.model.name:
        say(f"Model {model} is already active.")
        return
    if saved := retraining.promote(before, model):
        said = before.reopen().policies.find().void or promise(saved.certificate.goal)
        typer.echo(f"Model {model} is now active, with the policy {saved.name}. {said}")
    else:
        typer.echo(f"Model {model} is now active. Like model {before.model.name}, it has no certified policy.")
    say(f"Earlier codes, queues and decisions stay. To go back: dac promote {study} {before.model.name}")
    say(f"Each model has explanations of its own. To make what it lacks: dac explain {study}")


def _print_candidate(active: StudyFolder, other: StudyFolder, tasks: tuple[str, ...]) -> None:
    from dac_core.views import model_change as words
    from dac_core.views.comparison import SPLIT_TITLES
    from dac_core.views.guarantee import rules_caveat
    from dac_core.views.words import listed
    from dac_core.workflows.retrain import changes_from_active, prospect, recent_nights

    names = other.model.name, active.model.name
    for split, tables in changes_from_active(active, other, tasks).items():
        heading = f"{SPLIT_TITLES[split]}: model {names[0]} against model {names[1]}"
        print_table(words.changes_table(tables["task"], "Data item"), heading)
        for group, title in words.GROUP_TITLES.items():
            if len(groups := words.most_changed(tables[group], partial(active.names.label, group))):
                print_table(words.changes_table(groups, title), f"Most changed, on {listed(tasks)} together")
    with showing_progress() as progress:
        nights = recent_nights(active, other, progress)
    if len(nights):
        print_table(words.nights_table(nights), "Recent nights", words.NIGHTS_NOTE)
        typer.echo(words.nights_sentence(nights, *names))
    typer.echo(words.prospect_sentence(prospect(active, other), names[0]))
    if active.rules:
        typer.echo(rules_caveat(active.rules))


def _as_json(active: StudyFolder, other: StudyFolder, tasks: tuple[str, ...]) -> dict[str, Any]:
    from dac_core.triage.certification import Forecast
    from dac_core.workflows.retrain import changes_from_active, prospect, recent_nights

    splits = {
        split: {f"by_{group}": _records(table.reset_index(names=group)) for group, table in tables.items()}
        for split, tables in changes_from_active(active, other, tasks).items()
    }
    return {
        "model": other.model.name,
        "can_be_promoted": found.is_likely if isinstance(found := prospect(active, other), Forecast) else True,
        "splits": splits,
        "nights": _records(recent_nights(active, other)),
    }


def _records(table: pd.DataFrame) -> Any:
    return json.loads(table.to_json(orient="records", date_format="iso"))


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
    if own_split and folds is not None:
        raise InputError("Give --folds or --own-split, not both.")
    chosen = list(CONTENDERS) if models is None else comma_list(models.lower())
    check_models(chosen)
    recipe = find_preset(preset)
    settings = replace(recipe, target_accuracy=accuracy, class_weights=class_weights or recipe.class_weights)

    import pyarrow

    from dac_core.store.comparisons import ComparisonFolder
    from dac_core.workflows import compare as designs
    from dac_core.workflows.compare import open_folder, run_comparison
    from dac_core.workflows.read import read_reports

    ComparisonFolder(out).check_writable()
    options = reading_options(column, labels, on, encoding=encoding)
    read = read_reports(files, tasks=comma_list(tasks) or None, **options)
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
                rows[split] += _records(views.measures_frame(results, reference, task))
            else:
                title = f"{views.SPLIT_TITLES[split]}: {task}, {len(results[reference].judged):,} reports"
                caption = f"95% intervals. Thresholds aim at {comparison.target * 100:g}% accuracy."
                print_table(views.measures_text(results, reference), title, f"{caption} Differences are in points.")
    if as_json:
        print_json({"splits": rows})
