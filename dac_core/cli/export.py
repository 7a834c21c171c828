"""``dac export``."""

from contextlib import nullcontext
from pathlib import Path
from typing import Annotated

import typer

from dac_core.cli.options import StudyPath
from dac_core.cli.output import check_output_file, say
from dac_core.errors import DacError, InputError


def export(
    study: StudyPath,
    out: Annotated[Path, typer.Option(metavar="FILE", help="A .xml for NAACCR XML, or a .csv or .xlsx.")],
    changed: Annotated[
        bool, typer.Option("--changed", help="Only what is new, changed or withdrawn since the last --changed.")
    ] = False,
    again: Annotated[int | None, typer.Option(metavar="N", help="Make export N again, as it was.")] = None,
) -> None:
    """Write a record for each tumor. The XML holds finished tumors only."""
    from dac_core.store.study import StudyFolder
    from dac_core.views.words import counted
    from dac_core.workflows import export as exports

    folder, ending = StudyFolder(study), out.suffix.lower()
    check_output_file(out, [folder.path])
    if again is not None and changed:
        raise InputError("--again makes an export as it was, so it can't go with --changed.")
    # Two exports of changes at once would both start from the same mark.
    with folder.changing() if changed else nullcontext():
        made = (
            exports.plan_export(folder, ending, only_changed=changed)
            if again is None
            else exports.export_again(folder, again, ending)
        )
        if kept := exports.file_in_the_way(folder, made, out):
            if changed and not made.records:
                say(f"Nothing has changed since the last --changed, and {kept} stays as it is.")
                return
            raise InputError(
                f"{kept} holds changes that may not have reached the registry, so nothing was exported. "
                "Pass it on and move it away, or give another name."
            )
        exports.write_export(made, out)
        say(f"Wrote {counted(made.entry.records, 'tumor')} to {out}.", *made.notes)
        if made.entry.recalled:
            say(f"Withdrawn or no longer finished: {made.entry.recalled:,}, listed in {exports.recalled_file(out)}.")
        if again is not None:
            return
        if ending == exports.XML and made.unfinished:
            say(f"Left out as open, not reportable or withdrawn: {made.unfinished:,}. A .csv lists every tumor.")
        marks = {number: one.ending for number, one in exports.exports_of(folder).items() if one.moves_mark}
        if not (marks or made.records or made.unfinished):
            say("The study has no tumors yet. `dac intake` takes reports in.")
        if changed and marks and (marks[max(marks)] == exports.XML) != (ending == exports.XML):
            say(f"The last changes went to another kind of file, and are not here. --again {max(marks)} gives them.")
        try:
            number = exports.log_export(folder, made, out)
        except DacError as error:
            if changed:
                raise
            say(f"This export is not logged, so --again can't make it again. {error}")
        else:
            say(f"This is export {number}. If the file is lost, --again {number} makes it again.")
