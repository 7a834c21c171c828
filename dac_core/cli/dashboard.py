"""``dac app``."""

from pathlib import Path
from typing import Annotated

import typer


def open_dashboard(
    study: Annotated[
        Path | None, typer.Argument(metavar="[STUDY]", help="Else the last one used, or the demo.")
    ] = None,
    port: Annotated[
        int | None, typer.Option(min=1, max=65535, metavar="N", help="Else 8501, or the next free.")
    ] = None,
) -> None:
    """Open the dashboard, on this machine only."""
    from dac_core.dashboard.common.server import serve
    from dac_core.store.manifest import format_of
    from dac_core.workflows.library import note_use

    if study is not None:
        format_of(study)
        note_use(study.resolve())
    serve(study and study.resolve(), port)
