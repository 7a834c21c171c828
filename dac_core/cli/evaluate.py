"""``dac evaluate``."""

from __future__ import annotations

import json
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer
from rich.console import Console
from rich.table import Table

from dac_core.cli.options import Columns, Labels, On, StudyPath, reading_options
from dac_core.cli.output import say
from dac_core.errors import InputError

if TYPE_CHECKING:
    from dac_core.selective.evaluation import Performance
    from dac_core.selective.scores import ScoredReports
    from dac_core.store.study import StudyFolder


def evaluate(
    study: StudyPath,
    files: Annotated[list[Path] | None, typer.Argument(metavar="[FILE...]", help="Labelled reports.")] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Write JSON, not tables.")] = False,
    policy: Annotated[str | None, typer.Option(metavar="NAME", help="A saved policy; else the active one.")] = None,
    column: Columns = None,
    labels: Labels = None,
    on: On = None,
) -> None:
    """Measure accuracy and abstention on labelled reports, or on the study's test and external splits."""
    from dac_core.selective.policy import decide
    from dac_core.store.study import StudyFolder
    from dac_core.workflows.evaluate import measure, unseen_splits

    folder = StudyFolder(study)
    chosen = folder.policies.find(policy)
    options = reading_options(column, labels, on)
    splits = {"files": _score(folder, files, options)} if files else unseen_splits(folder, chosen)
    if not any(scored.labelled.any(axis=None) for scored in splits.values()):
        raise InputError(
            f"There are no held-out labels to compare with, for any of: {', '.join(folder.tasks)}. "
            "Automatic and reviewed labels don't count, nor do the reports that certified the policy."
        )
    results = {name: measure(decide(scored, chosen)) for name, scored in splits.items()}
    if as_json:
        rows = {name: [_as_json(row) for row in measured] for name, measured in results.items()}
        typer.echo(json.dumps({"policy": chosen.name, "splits": rows}, indent=1))
        return
    console = Console(markup=False, highlight=False, emoji=False)
    for name, measured in results.items():
        console.print(_as_table(f"{name}: {len(splits[name]):,} reports, policy {chosen.name}", measured))


def _score(study: StudyFolder, files: list[Path], options: dict[str, Any]) -> ScoredReports:
    from dac_core.store.batches import truncation_lines
    from dac_core.workflows.labelled_files import count_learnt_from, read_labelled
    from dac_core.workflows.predict import score_new

    read = read_labelled(study, files, **options)
    scored = score_new(study, [read.reports])
    say(*read.account.lines(), *truncation_lines(scored.reports["word_count"], study.model.max_words))
    if met := count_learnt_from(study, read.reports):
        say(f"Warning: the model learnt from the patient or text of {met:,} of these reports, which flatters it.")
    return scored


def _as_json(row: Performance) -> dict[str, object]:
    from dac_core.workflows.evaluate import rates_of

    return {"tasks": row.tasks, **{name: rate.as_json() for name, rate in rates_of(row).items()}}


def _as_table(title: str, measured: list[Performance]) -> Table:
    from dac_core.views.words import RATE_TITLES, interval_text, percent
    from dac_core.workflows.evaluate import rates_of

    table = Table("Tasks", *RATE_TITLES.values(), title=title, caption="Exact 95% intervals.")
    for row in measured:
        rates = (f"{percent(rate.value)} of {rate.total:,}\n{interval_text(rate)}" for rate in rates_of(row).values())
        table.add_row(", ".join(row.tasks), *rates)
    return table
