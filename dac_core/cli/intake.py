"""``dac intake``."""

import getpass
import json
from dataclasses import asdict
from pathlib import Path
from typing import Annotated

import typer

from dac_core.cli.options import Columns, Scheduler, StudyPath, TextEncoding, reading_options
from dac_core.cli.output import say, showing_progress
from dac_core.errors import InputError

FILE_REFUSED = 3  # 1 is an error that stopped the command, and 2 a mistyped option


def intake(
    study: StudyPath,
    paths: Annotated[
        list[Path] | None, typer.Argument(metavar="PATH...", help="Folders or files of reports. None is changed.")
    ] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Write the counts as JSON.")] = False,
    audit: Annotated[float, typer.Option(metavar="SHARE", help="Of the automatic codes, to be coded blind.")] = 0.05,
    take_back: Annotated[
        int | None, typer.Option(metavar="N", help="Take intake N back, in place of a new one.")
    ] = None,
    reason: Annotated[str, typer.Option(metavar="TEXT", help="Why it is taken back, for the log.")] = "",
    column: Columns = None,
    encoding: TextEncoding = None,
    scheduler: Scheduler = None,
) -> None:
    """Take in what is new or changed, code it, and queue what needs a person. It suits a nightly job.

    If a file is refused, the rest are taken in, and the exit status is 3.
    """
    from dac_core.store.study import StudyFolder
    from dac_core.views.intake import file_lines, intake_lines, taken_back_sentence
    from dac_core.workflows import intake as intakes

    if bool(paths) == (take_back is not None):
        raise InputError("Give the folders or files to take in, or else --take-back with an intake's number.")
    folder = StudyFolder(study)
    if take_back is not None:
        say(taken_back_sentence(take_back, intakes.take_back(folder, take_back, by=getpass.getuser(), reason=reason)))
        return
    columns = reading_options(column)["columns"]
    with showing_progress() as progress:
        number, done = intakes.take_in_files(
            folder,
            paths or (),
            columns=columns,
            encoding=encoding,
            audit_share=audit,
            scheduler=scheduler,
            progress=progress,
        )
    # Finding the policy repeats its test, and one that has just coded a report isn't void.
    if not done.automatic and (warning := folder.policies.find().void):
        say(f"Warning: {warning}")
    if as_json:
        # Every report under the paths is counted, also those of the files that were passed over as unchanged.
        totals = {"repeated": done.repeated + done.in_unchanged_files, "brought": done.brought}
        totals |= {"superseded": done.superseded}
        typer.echo(json.dumps({"intake": number, **asdict(done), "time": done.time.isoformat(), **totals}, indent=2))
    else:
        typer.echo("\n".join(intake_lines(number, done)))
    if lines := file_lines(done):
        say(*lines)
    if done.bad_files:
        raise typer.Exit(FILE_REFUSED)
