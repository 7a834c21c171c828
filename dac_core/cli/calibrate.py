"""``dac calibrate``."""

from __future__ import annotations

import math
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer

from dac_core.cli.options import Columns, Labels, On, StudyPath, TextEncoding, comma_list, reading_options
from dac_core.cli.output import say, showing_progress
from dac_core.errors import InputError

if TYPE_CHECKING:
    from dac_core.store.study import StudyFolder
    from dac_core.triage.saved import SavedPolicy


def calibrate(
    study: StudyPath,
    files: Annotated[
        list[Path] | None,
        typer.Argument(metavar="[FILE...]", help="More labelled reports to calibrate on. The study keeps them."),
    ] = None,
    tasks: Annotated[
        str | None,
        typer.Option(metavar="A,B", help="The data items that must all be right; else a registry's fields."),
    ] = None,
    accuracy: Annotated[
        float | None, typer.Option(help="The least share of coded reports that must be right; else 0.95.")
    ] = None,
    coverage: Annotated[
        float | None, typer.Option(help="The share of reports to code, at the best accuracy that can be certified.")
    ] = None,
    confidence: Annotated[float | None, typer.Option(help="How sure that must be; else 0.95.")] = None,
    again: Annotated[
        bool, typer.Option("--again", help="Start from the active policy's goal and reports; options change it.")
    ] = False,
    without_site: Annotated[list[str] | None, typer.Option(metavar="SITE", help="Hold this site's reports.")] = None,
    without_lab: Annotated[list[str] | None, typer.Option(metavar="NAME", help="Hold this lab's reports.")] = None,
    score: Annotated[
        Literal["margin", "confidence", "combined"] | None, typer.Option(help="Else the one that best finds errors.")
    ] = None,
    registry: Annotated[
        str | None, typer.Option(metavar="NAME", help="Certify for this lab or registry alone, on its own reports.")
    ] = None,
    name: Annotated[str | None, typer.Option("--name", metavar="NAME", help="What to save the policy as.")] = None,
    review_minutes: Annotated[float, typer.Option(help="How long a person takes to code a report.")] = 5,
    use: Annotated[
        str | None,
        typer.Option(metavar="NAME", help="Only activate this saved policy; `model` is the model's own rule."),
    ] = None,
    column: Columns = None,
    encoding: TextEncoding = None,
    labels: Labels = None,
    on: On = None,
) -> None:
    """Find the loosest threshold that certifies an accuracy, and save it as the active policy.

    If the accuracy is out of reach, the active policy stays as it was and the exit status is 1.
    """
    from dac_core.store.study import StudyFolder
    from dac_core.triage.certification import Goal, Shortfall, usual_accuracy
    from dac_core.triage.saved import check_name
    from dac_core.views.advice import alternatives_lines
    from dac_core.views.guarantee import shortfall_lines, tries_sentence
    from dac_core.workflows.certify import certify_study, in_study_order, required_tasks

    folder = StudyFolder(study)
    if not 0 < review_minutes < math.inf:
        raise InputError(f"--review-minutes must be more than 0, not {review_minutes:g}.")
    if use is not None:
        if any((files, tasks, score, registry, name, coverage, again, without_site, without_lab)):
            raise InputError("--use only switches to a saved policy. Leave it out to certify a new one.")
        folder.policies.activate(use)
        say(f"The active policy is now {use!r}.")
        if saved := folder.policies.saved(use):
            _describe(folder, saved, review_minutes)
        return
    active = folder.policies.saved() if again else None
    if again and active is None:
        raise InputError("--again repeats the active policy's goal, and no certified policy is active.")
    start = active.certificate.goal if active else Goal(required_tasks(folder))
    given: dict[str, Any] = {
        "tasks": None if tasks is None else tuple(comma_list(tasks)),
        "accuracy": usual_accuracy(coverage) if coverage and accuracy is None else accuracy,
        "confidence": confidence,
        "score": score,
        "registry": registry,
        "without_sites": (*start.without_sites, *(site.upper() for site in without_site or ())),
        "without_labs": (*start.without_labs, *(without_lab or ())),
        "coverage": coverage,
    }
    # Both are checked before the study keeps any file.
    goal = in_study_order(folder, replace(start, **{key: value for key, value in given.items() if value is not None}))
    if name is not None:
        check_name(name)
    batches = (
        [_keep(folder, files, reading_options(column, labels, on, encoding=encoding), goal.tasks)] if files else []
    )
    folder = folder.reopen() if batches else folder
    done = certify_study(folder, goal, batches=[*batches, *(active.batches if active else ())], name=name)
    if isinstance(done.result, Shortfall):
        say(*done.notes, *shortfall_lines(done.result), *alternatives_lines(done.alternatives))
        say(f"The active policy is still {folder.policies.active_name()!r}.")
    else:
        typer.echo(f"Certified, and now the active policy: {done.result.name}")
        _describe(folder, done.result, review_minutes)
        say(*done.notes)
    say(tries_sentence(folder.policies.distinct_tries()))
    raise typer.Exit(1 if isinstance(done.result, Shortfall) else 0)


def _keep(folder: StudyFolder, files: list[Path], options: dict[str, Any], tasks: tuple[str, ...]) -> str:
    from dac_core.workflows.labelled_files import keep_labelled, read_labelled

    read = read_labelled(folder, files, **options)
    say(*read.account.lines())
    with showing_progress() as progress:
        return keep_labelled(folder, read, tasks, title=", ".join(path.name for path in files), progress=progress)


def _describe(folder: StudyFolder, saved: SavedPolicy, review_minutes: float) -> None:
    from dac_core.triage.workload import workload
    from dac_core.views.guarantee import policy_facts, promise, weak_goal_warning, workload_sentence

    certificate = saved.certificate
    typer.echo(promise(certificate.goal))
    for title, fact in policy_facts(saved, folder.policies.retested(saved), folder.tasks, folder.rules).items():
        typer.echo(f"  {title}: {fact}")
    load = workload(certificate.evidence.coverage, certificate.evidence.accuracy, review_minutes=review_minutes)
    typer.echo(workload_sentence(load, review_minutes, certificate.goal.accuracy))
    if warning := weak_goal_warning(certificate.goal):
        say(f"Warning: {warning} For 95%, write 0.95. To undo this, use --use model or another policy's name.")
