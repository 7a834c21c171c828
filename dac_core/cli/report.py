"""``dac report``."""

from pathlib import Path
from typing import Annotated

import typer

from dac_core.cli.options import StudyPath
from dac_core.cli.output import check_output_file, say, showing_progress
from dac_core.errors import InputError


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
