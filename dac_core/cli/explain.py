"""``dac explain``."""

from typing import Annotated

import typer

from dac_core.cli.options import Scheduler, StudyPath
from dac_core.cli.output import say, showing_progress


def explain(
    study: StudyPath,
    samples: Annotated[int | None, typer.Option(metavar="N", help="Masked copies of each report.")] = None,
    limit: Annotated[int | None, typer.Option(min=1, metavar="N", help="Only a fair sample of N reports.")] = None,
    scheduler: Scheduler = None,
) -> None:
    """Explain every held-out report for every data item. Run it again to resume."""
    from dac_core.explain.explanation import BULK_SAMPLES
    from dac_core.store.study import StudyFolder

    folder = StudyFolder(study)
    samples = BULK_SAMPLES if samples is None else samples

    from dac_core.workflows.explain import explain_study

    with showing_progress() as progress:
        count = explain_study(folder, samples=samples, limit=limit, scheduler=scheduler, progress=progress)
    done = f"Reports explained at {samples:,} samples: {count:,}." if count else "Nothing was left to explain."
    say(f"{done} Next: dac app {study}")
