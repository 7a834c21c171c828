"""``dac export``."""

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
        bool, typer.Option("--changed", help="Only what is new, changed or withdrawn since the last export.")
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
    planned = exports.plan_export(folder, ending, only_changed=changed) if again is None else None
    records = planned.records if planned else exports.exported_records(folder, again or 0)
    files = exports.export_files(records, folder.tasks, ending)
    exports.write_export(files, out)
    say(f"Wrote {counted(files.records, 'tumor')} to {out}.", *files.notes)
    if len(files.recalled):
        say(f"Withdrawn or no longer finished: {len(files.recalled):,}, listed in {exports.recalled_file(out)}.")
    if planned is None:
        return
    if ending == exports.XML and planned.unfinished:
        say(f"Left out as open, not reportable or withdrawn: {planned.unfinished:,}. A .csv lists every tumor.")
    earlier = exports.exports_of(folder)
    if not (earlier or records or planned.unfinished):
        say("The study has no tumors yet. `dac intake` takes reports in.")
    if changed and earlier and (earlier[len(earlier)].ending == exports.XML) != (ending == exports.XML):
        say(f"The last export was of another kind, and what it held is not here. --again {len(earlier)} gives that.")
    try:
        number = exports.log_export(folder, planned)
    except DacError as error:
        if changed:
            raise
        say(f"This export is not logged, so --changed won't start from it. {error}")
    else:
        say(f"This is export {number}. If the file is lost, --again {number} makes it again.")
