"""The arguments and options that several commands share."""

from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Any

import typer

from dac_core.errors import InputError

StudyPath = Annotated[Path, typer.Argument(metavar="STUDY", help="The folder that `dac train` made.")]
Files = Annotated[list[Path], typer.Argument(metavar="FILE...", help="Reports: tables, documents, folders or zips.")]
Columns = Annotated[
    list[str] | None,
    typer.Option(
        "--column",
        metavar="NAME=HEADER",
        help="Name a column that isn't recognised, such as site=Topo. Repeat text=... to join several sections.",
    ),
]
TextEncoding = Annotated[
    str | None,
    typer.Option(metavar="NAME", help="Of text that isn't Unicode, such as windows-1250. Else windows-1252."),
]
Labels = Annotated[Path | None, typer.Option(metavar="FILE", help="A table or NAACCR XML with the reports' labels.")]
On = Annotated[
    str | None,
    typer.Option(metavar="KEYS", help="What joins the labels: report_id, accession, or patient_id,tumor_id."),
]
Scheduler = Annotated[
    str | None, typer.Option(metavar="ADDRESS", help="Run on this Dask cluster. Its workers see patient text.")
]


def comma_list(text: str | None) -> list[str]:
    return list(dict.fromkeys(filter(None, (part.strip() for part in (text or "").split(",")))))


def reading_options(
    columns: Sequence[str] | None, labels: Path | None = None, on: str | None = None, *, encoding: str | None = None
) -> dict[str, Any]:
    """The keyword arguments of ``read_reports``."""
    headers: dict[str, list[str]] = {}
    for column in columns or ():
        name, equals, header = (part.strip() for part in column.partition("="))
        # "registry=" says that no column is the registry.
        if not (name and equals) or (name == "text" and not header):
            raise InputError(f"--column takes NAME=HEADER, such as text=Diagnosis, not {column!r}.")
        headers.setdefault(name, []).append(header)
    named = {name: given[0] if len(given) == 1 else given for name, given in headers.items()}
    return {"columns": named or None, "labels": labels, "on": comma_list(on) or None, "encoding": encoding}
