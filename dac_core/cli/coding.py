"""The commands that code reports, and say why some are held: ``predict`` and ``reasons``."""

from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from dac_core.cli.options import Columns, Files, Scheduler, StudyPath, TextEncoding, reading_options
from dac_core.cli.output import check_table_file, say, showing_progress, write_table
from dac_core.errors import InputError

if TYPE_CHECKING:
    import pandas as pd


def predict(
    study: StudyPath,
    files: Files,
    out: Annotated[Path | None, typer.Option(metavar="FILE", help="A .csv or .xlsx; else standard output.")] = None,
    policy: Annotated[str | None, typer.Option(metavar="NAME", help="A saved policy; else the active one.")] = None,
    column: Columns = None,
    encoding: TextEncoding = None,
    scheduler: Scheduler = None,
) -> None:
    """Code reports: a row for each, in order, saying whether it is held for review and why."""
    from dac_core.store.batches import truncation_lines
    from dac_core.store.study import StudyFolder
    from dac_core.triage.outcomes import triage
    from dac_core.views.guarantee import drift_warning, policy_phrase, rules_caveat, too_few_sentence
    from dac_core.workflows.evaluate import drift_from_calibration
    from dac_core.workflows.predict import prediction_table, score_new
    from dac_core.workflows.read import iter_reports

    def parts() -> Iterator["pd.DataFrame"]:
        for read in iter_reports(files, **reading_options(column, encoding=encoding)):
            yield read.reports
        say(*read.account.lines())

    folder = StudyFolder(study)
    chosen = folder.policies.find(policy)
    check_table_file(out, [*files, folder.code_names.path, folder.diagnoses.terms_file])
    scored = score_new(folder, parts(), scheduler=scheduler)
    say(*truncation_lines(scored.reports["word_count"], folder.model.max_words))
    triaged = triage(scored, chosen)
    table = prediction_table(triaged)
    write_table(table, out)
    say(f"Coded automatically under {policy_phrase(chosen)}: {table['auto_coded'].sum():,} of {len(table):,}.")
    say(*filter(None, [rules_caveat(folder.rules)]))
    if aside := triaged.set_aside.sum():
        say(f"Set aside as not reportable: {aside:,}.")
    if warning := chosen.void:
        say(f"Warning: {warning}")
    drift = drift_from_calibration(folder, chosen, scored)
    if drift.outside_scope:
        say(f"Held as outside the policy's scope: {drift.outside_scope:,}.")
    if chosen.scope and chosen.scope.registry and (scored.column("registry") == "").any():
        say(f"Reports that name no lab were taken to be from {chosen.scope.registry}, the policy's only one.")
    if drift.alarms:
        say(f"Warning: {drift_warning(drift, chosen)}")
    elif chosen.certified and not drift.checks:
        say(too_few_sentence(drift))


def reasons(
    study: StudyPath,
    files: Annotated[
        list[Path] | None, typer.Argument(metavar="[FILE...]", help="Reports; else the study's held-out ones.")
    ] = None,
    task: Annotated[
        str | None, typer.Option(metavar="T", help="One data item, such as grade; else the policy's.")
    ] = None,
    out: Annotated[Path | None, typer.Option(metavar="FILE", help="A .csv or .xlsx; else standard output.")] = None,
    policy: Annotated[str | None, typer.Option(metavar="NAME", help="A saved policy; else the active one.")] = None,
    column: Columns = None,
    encoding: TextEncoding = None,
) -> None:
    """Say why reports are held: a row for each held report and data item, with evidence and what to do."""
    from dac_core.store.study import StudyFolder
    from dac_core.triage.holds import Outcome
    from dac_core.workflows.read import read_reports
    from dac_core.workflows.reasons import ReasonFinder, list_reasons

    folder = StudyFolder(study)
    chosen = folder.policies.find(policy)
    if task not in (None, *folder.tasks):
        raise InputError(f"The study has no task {task!r}. It has: {', '.join(folder.tasks)}.")
    check_table_file(out, [*(files or ()), folder.code_names.path, folder.diagnoses.terms_file])
    reports = None
    if files:
        read = read_reports(files, **reading_options(column, encoding=encoding))
        reports = read.reports
        say(*read.account.lines())
    with showing_progress() as progress:
        table = list_reasons(ReasonFinder(folder), chosen, [task] if task else chosen.tasks, reports, progress)
    listed = table[table["reason"] != ""]
    write_table(listed, out)
    held = listed[~listed["outcome"].isin((Outcome.SET_ASIDE, Outcome.NOT_CURRENT))]
    say(f"Held on at least one data item: {held.index.nunique():,} of {table.index.nunique():,} reports.")
    say(*(f"  {reason}: {count:,}" for reason, count in held["reason"].value_counts().items()))
