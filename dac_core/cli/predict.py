"""``dac predict``."""

import sys
from pathlib import Path
from typing import Annotated

import typer

from dac_core.cli.options import Columns, Files, StudyPath, reading_options
from dac_core.cli.output import check_output_file, say


def predict(
    study: StudyPath,
    files: Files,
    out: Annotated[Path | None, typer.Option(metavar="FILE", help="A .csv or .xlsx; else standard output.")] = None,
    policy: Annotated[str | None, typer.Option(metavar="NAME", help="A saved policy; else the active one.")] = None,
    column: Columns = None,
) -> None:
    """Code reports: a row for each, in order, saying whether it is held for review and why."""
    from dac_core.cli.scoring_files import score_files
    from dac_core.reports.export import to_csv_bytes, to_xlsx_bytes, write_csv
    from dac_core.selective.policy import decide
    from dac_core.study.files import replacing
    from dac_core.study.folder import StudyFolder
    from dac_core.study.policies import find_policy
    from dac_core.study.predicting import prediction_table

    folder = StudyFolder(study)
    chosen = find_policy(folder, policy)
    if out:
        check_output_file(out, files)
    table = prediction_table(decide(score_files(folder, files, reading_options(column)), chosen))
    if out:
        with replacing(out) as draft:
            draft.write_bytes(to_xlsx_bytes(table) if out.suffix.lower() == ".xlsx" else to_csv_bytes(table))
    else:
        write_csv(table, sys.stdout.buffer)
    say(f"Coded automatically under the policy {chosen.name!r}: {table['auto_coded'].sum():,} of {len(table):,}.")
