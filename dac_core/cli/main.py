"""The entry point, and the commands that stand alone.

Each command imports what it needs when it runs, so that ``--help`` and a mistyped option are answered at once.
"""

import atexit
import gc
import os
import sys
from importlib.metadata import version
from pathlib import Path
from typing import Annotated, Literal

import typer

from dac_core.cli import coding, explain, export, intake, models, policies, train
from dac_core.cli.options import StudyPath
from dac_core.cli.output import check_output_file, say, showing_progress
from dac_core.errors import DacError, InputError

_OBJECTS_BETWEEN_COLLECTIONS = 50_000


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


def report(
    study: StudyPath,
    out: Annotated[Path, typer.Option(metavar="FILE.html", help="The file to write.")],
    include_text: Annotated[
        bool, typer.Option("--include-text", help="Add passages of reports, their ids and rare words: patient data.")
    ] = False,
) -> None:
    """Write one HTML file for a quality meeting: data, model, policy, accuracy, reasons and limits."""
    from dac_core.files import replacing
    from dac_core.store.study import StudyFolder

    folder = StudyFolder(study)
    check_output_file(out)
    if out.suffix.lower() not in (".html", ".htm"):
        raise InputError(f"The report is an HTML file, so {out} must end in .html. For a PDF, print it from a browser.")

    from dac_core.workflows.documents import FEWEST_PATIENTS_TO_SHARE, study_document

    with showing_progress() as progress:
        document = study_document(folder, folder.policies.find(), include_text=include_text, progress=progress)
    with replacing(out) as draft:
        draft.write_text(document, encoding="utf-8")
    if include_text:
        say(f"Wrote {out}. It holds passages of reports, their ids and rare words: keep it as patient data.")
    else:
        rule = f"no word found in fewer than {FEWEST_PATIENTS_TO_SHARE} patients' reports"
        say(f"Wrote {out}. It holds no passages, no ids, and {rule}.")


def download(
    dataset: Annotated[Literal["tcga"], typer.Argument(metavar="tcga")],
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


app = typer.Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False, rich_markup_mode=None)
app.command("app")(open_dashboard)
for commands in (
    (train.train, explain.explain, coding.predict, intake.intake, export.export, coding.reasons),
    (policies.evaluate, policies.calibrate, policies.advise, policies.rules, policies.screen),
    (models.compare, models.retrain, models.models, models.promote, report, download),
):
    for command in commands:
        app.command()(command)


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
