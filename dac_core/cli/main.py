"""The command's entry point.

Each command imports what it needs when it runs, so that ``--help`` and a mistyped option are answered at once.
"""

import atexit
import gc
import os
import sys
from importlib.metadata import version
from typing import Annotated

import typer

from dac_core.cli import (
    advice,
    calibrate,
    compare,
    dashboard,
    download,
    evaluate,
    explain,
    export,
    intake,
    models,
    predict,
    reasons,
    report,
    screen,
    train,
)
from dac_core.cli.output import say
from dac_core.errors import DacError

_OBJECTS_BETWEEN_COLLECTIONS = 50_000

app = typer.Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False, rich_markup_mode=None)
app.command("app")(dashboard.open_dashboard)
app.command()(train.train)
app.command()(explain.explain)
app.command()(predict.predict)
app.command()(intake.intake)
app.command()(export.export)
app.command()(reasons.reasons)
app.command()(evaluate.evaluate)
app.command()(calibrate.calibrate)
app.command()(advice.advise)
app.command()(advice.rules)
app.command()(screen.screen)
app.command()(compare.compare)
app.command()(models.retrain)
app.command()(models.models)
app.command()(models.promote)
app.command()(report.report)
app.command()(download.download)


def _show_version(asked: bool) -> None:
    if asked:
        typer.echo(version("dac-explorer"))
        raise typer.Exit


@app.callback()
def _options(
    _: Annotated[bool, typer.Option("--version", callback=_show_version, help="Show the version.")] = False,
) -> None:
    """Train a deep abstaining classifier on pathology reports, and see why it abstains."""


def main() -> None:
    # Torch's idle threads would otherwise spin on the cores that the kernels need.
    os.environ.setdefault("OMP_WAIT_POLICY", "PASSIVE")
    # Imports make many objects that last. Searching them for garbage, now and on leaving, takes a fifth of a short run.
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
    atexit.register(gc.freeze)
    try:
        app(prog_name="dac")
    except DacError as error:
        say(f"Error: {error}")
        sys.exit(1)
    except OSError as error:
        say(f"Error: {error.filename}: {error.strerror}." if error.filename else f"Error: {error}")
        sys.exit(1)
