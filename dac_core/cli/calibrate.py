"""``dac calibrate``."""

from __future__ import annotations

import math
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer

from dac_core.cli.options import Columns, Labels, On, StudyPath, comma_list, reading_options
from dac_core.cli.output import say, showing_progress
from dac_core.errors import InputError

if TYPE_CHECKING:
    from dac_core.selective.saved import SavedPolicy
    from dac_core.store.study import StudyFolder


def calibrate(
    study: StudyPath,
    files: Annotated[
        list[Path] | None,
        typer.Argument(metavar="[FILE...]", help="More labelled reports to calibrate on. The study keeps them."),
    ] = None,
    tasks: Annotated[
        str | None, typer.Option(metavar="A,B", help="The tasks that must all be right; else a registry's fields.")
    ] = None,
    accuracy: Annotated[float, typer.Option(help="The least share of coded reports that must be right.")] = 0.95,
    confidence: Annotated[float, typer.Option(help="How sure that must be.")] = 0.95,
    score: Annotated[
        Literal["margin", "confidence", "combined"] | None, typer.Option(help="Else chosen on the tuning reports.")
    ] = None,
    registry: Annotated[
        str | None, typer.Option(metavar="NAME", help="Certify for this registry alone, on its own reports.")
    ] = None,
    name: Annotated[str | None, typer.Option("--name", metavar="NAME", help="What to save the policy as.")] = None,
    review_minutes: Annotated[float, typer.Option(help="How long a person takes to code a report.")] = 5,
    use: Annotated[
        str | None, typer.Option(metavar="NAME", help="Certify nothing: activate this saved policy, or `model`.")
    ] = None,
    column: Columns = None,
    labels: Labels = None,
    on: On = None,
) -> None:
    """Find the loosest threshold that certifies an accuracy, and save it as the active policy.

    If the accuracy is out of reach, the active policy stays as it was and the exit status is 1.
    """
    from dac_core.selective.certification import Goal, Shortfall
    from dac_core.selective.saved import check_name
    from dac_core.store.study import StudyFolder
    from dac_core.views.guarantee import left_out_sentence, shortfall_lines, tries_sentence
    from dac_core.workflows import certify as calibrating

    folder = StudyFolder(study)
    if not 0 < review_minutes < math.inf:
        raise InputError(f"--review-minutes must be more than 0, not {review_minutes:g}.")
    if use is not None:
        if files or any(option is not None for option in (tasks, score, registry, name)):
            raise InputError("--use only switches to a saved policy. Leave it out to certify a new one.")
        folder.policies.activate(use)
        say(f"The active policy is now {use!r}.")
        if saved := folder.policies.saved(use):
            _describe(folder, saved, review_minutes)
        return
    chosen = calibrating.required_tasks(folder) if tasks is None else comma_list(tasks)
    goal = Goal(calibrating.in_study_order(folder, chosen), accuracy, confidence, score, registry)
    if name is not None:
        check_name(name)
    batches = (_keep(folder, files, reading_options(column, labels, on), goal.tasks),) if files else ()
    folder = StudyFolder(study) if batches else folder
    if left_out := calibrating.count_left_out(folder, registry=registry, batches=batches):
        say(left_out_sentence(left_out))
    if unlabelled := calibrating.count_unlabelled(folder, goal, batches=batches):
        say(f"Reports left out of calibration for lack of a given label: {unlabelled:,}.")
    result = calibrating.calibrate(folder, goal, batches=batches)
    if isinstance(result, Shortfall):
        say(*shortfall_lines(result), f"The active policy is still {folder.policies.active_name()!r}.")
    else:
        saved = folder.policies.save(result, name=name, batches=batches)
        typer.echo(f"Certified, and now the active policy: {saved.name}")
        _describe(folder, saved, review_minutes)
    say(tries_sentence(folder.policies.distinct_tries()))
    raise typer.Exit(1 if isinstance(result, Shortfall) else 0)


def _keep(folder: StudyFolder, files: list[Path], options: dict[str, Any], tasks: tuple[str, ...]) -> str:
    """The name of the study's batch of these reports, which are added unless they are there already."""
    from dac_core.workflows.batches import add_batch
    from dac_core.workflows.certify import stored_batch
    from dac_core.workflows.labelled_files import read_labelled

    read = read_labelled(folder, files, **options)
    say(*read.account.lines())
    if missing := [task for task in tasks if task not in read.reports]:
        raise InputError(f"These reports have no labels for {', '.join(missing)}. Join a file of them with --labels.")
    if stored := stored_batch(folder, read.reports):
        return stored
    with showing_progress() as progress:
        return add_batch(folder, read, title=", ".join(path.name for path in files), progress=progress).name


def _describe(folder: StudyFolder, saved: SavedPolicy, review_minutes: float) -> None:
    from dac_core.selective.workload import workload
    from dac_core.views.guarantee import policy_facts, promise, workload_sentence

    certificate = saved.certificate
    typer.echo(promise(certificate.goal))
    for title, fact in policy_facts(saved, folder.tasks).items():
        typer.echo(f"  {title}: {fact}")
    load = workload(certificate.evidence.coverage, certificate.evidence.accuracy, review_minutes=review_minutes)
    typer.echo(workload_sentence(load, review_minutes, certificate.goal.accuracy))
