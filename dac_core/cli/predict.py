"""``dac predict``."""

from pathlib import Path
from typing import Annotated

import typer

from dac_core.cli.options import Columns, Files, Scheduler, StudyPath, TextEncoding, reading_options
from dac_core.cli.output import check_table_file, say, write_table


def predict(
    study: StudyPath,
    files: Files,
    out: Annotated[Path | None, typer.Option(metavar="FILE", help="A .csv or .xlsx; else standard output.")] = None,
    policy: Annotated[str | None, typer.Option(metavar="NAME", help="A saved policy; else the active one.")] = None,
    column: Columns = None,
    encoding: TextEncoding = None,
    scheduler: Scheduler = None,
) -> None:
    """Code reports: a row for each, in order, saying whether it is held for review and why."""
    from dac_core.cli.scoring_files import score_files
    from dac_core.store.study import StudyFolder
    from dac_core.triage.outcomes import triage
    from dac_core.views.guarantee import drift_warning, policy_phrase, rules_caveat, too_few_sentence
    from dac_core.workflows.drift import drift_from_calibration
    from dac_core.workflows.predict import prediction_table

    folder = StudyFolder(study)
    chosen = folder.policies.find(policy)
    check_table_file(out, [*files, folder.code_names.path, folder.diagnoses.terms_file])
    scored = score_files(folder, files, reading_options(column, encoding=encoding), scheduler=scheduler)
    triaged = triage(scored, chosen)
    table = prediction_table(triaged)
    write_table(table, out)
    say(f"Coded automatically under {policy_phrase(chosen)}: {table['auto_coded'].sum():,} of {len(table):,}.")
    say(*filter(None, [rules_caveat(folder.rules)]))
    if aside := triaged.set_aside.sum():
        say(f"Set aside as not reportable: {aside:,}.")
    if warning := chosen.void:
        say(f"Warning: {warning}")
    drift = drift_from_calibration(folder, chosen, scored)
    if drift.outside_scope:
        say(f"Held as outside the policy's scope: {drift.outside_scope:,}.")
    if chosen.scope and chosen.scope.registry and (scored.column("registry") == "").any():
        say(f"Reports that name no lab were taken to be from {chosen.scope.registry}, the policy's only one.")
    if drift.alarms:
        say(f"Warning: {drift_warning(drift, chosen)}")
    elif chosen.certified and not drift.checks:
        say(too_few_sentence(drift))
