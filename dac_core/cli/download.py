"""``dac download``."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from dac_core.cli.output import check_output_file, say, showing_progress


class Dataset(StrEnum):
    tcga = "tcga"


def download(
    dataset: Annotated[Dataset, typer.Argument(metavar="tcga")],
    out: Annotated[Path, typer.Option(metavar="FILE", help="The table to write, such as tcga.csv.gz.")],
    source: Annotated[
        Path | None, typer.Option("--from", metavar="FOLDER", help="The files, if you fetched them by hand.")
    ] = None,
) -> None:
    """Fetch the public TCGA reports with their labels. No other command uses the internet."""
    from dac_core.reports.tcga import CREDIT, download_tcga

    check_output_file(out, [source] if source else ())
    with showing_progress() as progress:
        download_tcga(out, progress=progress, source_folder=source)
    say(CREDIT, f"Wrote {out}. Next: dac train {out} --out tcga")
