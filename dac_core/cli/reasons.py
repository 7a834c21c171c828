"""``dac reasons``."""

from pathlib import Path
from typing import Annotated

import typer

from dac_core.cli.options import Columns, StudyPath, TextEncoding, reading_options
from dac_core.cli.output import check_table_file, say, showing_progress, write_table
from dac_core.errors import InputError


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
    held = table[table["reason"] != ""]
    write_table(held, out)
    say(f"Held on at least one data item: {held.index.nunique():,} of {table.index.nunique():,} reports.")
    say(*(f"  {reason}: {count:,}" for reason, count in held["reason"].value_counts().items()))
