"""``dac screen``."""

from pathlib import Path
from typing import Annotated

import typer

from dac_core.cli.options import StudyPath
from dac_core.cli.output import say, showing_progress
from dac_core.errors import InputError


def screen(
    study: StudyPath,
    on: Annotated[bool, typer.Option("--on", help="Apply the rules, even if they don't fit the study.")] = False,
    off: Annotated[bool, typer.Option("--off", help="Apply none of them.")] = False,
    auto: Annotated[bool, typer.Option("--auto", help="Let the study's labelled reports decide.")] = False,
    terms: Annotated[
        Path | None, typer.Option(metavar="FILE", help="The registry's own tumor terms: a CSV of term, code and site.")
    ] = None,
    no_terms: Annotated[bool, typer.Option("--no-terms", help="Remove the registry's own terms.")] = False,
) -> None:
    """Show or switch the diagnosis rules, which set aside what isn't reportable and hold what the text contradicts."""
    from dac_core.reports.files import Upload
    from dac_core.store.manifest import TRAINING_BATCH
    from dac_core.store.study import StudyFolder
    from dac_core.views.screen import state_sentence

    if on + off + auto > 1 or (terms and no_terms):
        raise InputError("Give at most one of --on, --off and --auto, and at most one of --terms and --no-terms.")
    diagnoses = StudyFolder(study).diagnoses
    if terms or no_terms:
        diagnoses.set_terms(Upload(terms.name, terms.read_bytes()) if terms else None)
    if on or off or auto:
        diagnoses.set_switch("on" if on else "off" if off else "auto")
    folder = StudyFolder(study)
    if on or auto or terms or no_terms:
        with showing_progress() as progress:
            folder.diagnoses.read_ahead(TRAINING_BATCH, progress)
    typer.echo(state_sentence(folder.diagnoses.switch, folder.diagnoses.fit))
    typer.echo(f"The registry's own terms: {len(folder.diagnoses.terms):,}.")
    if warning := folder.policies.find().void:
        say(f"Warning: {warning}")
