"""``dac evaluate``."""

from __future__ import annotations

import json
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer
from rich.console import Console
from rich.table import Table

from dac_core.cli.options import Columns, Labels, On, StudyPath, TextEncoding, reading_options
from dac_core.cli.output import say

if TYPE_CHECKING:
    from dac_core.store.study import StudyFolder
    from dac_core.triage.evaluation import Evaluation, Performance
    from dac_core.triage.policy import Policy


def evaluate(
    study: StudyPath,
    files: Annotated[list[Path] | None, typer.Argument(metavar="[FILE...]", help="Labelled reports.")] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Write JSON, not tables.")] = False,
    policy: Annotated[str | None, typer.Option(metavar="NAME", help="A saved policy; else the active one.")] = None,
    column: Columns = None,
    encoding: TextEncoding = None,
    labels: Labels = None,
    on: On = None,
) -> None:
    """Measure accuracy and abstention on labelled reports, or on those that the study kept for testing."""
    from dac_core.store.study import StudyFolder
    from dac_core.views.guarantee import policy_phrase, rules_caveat
    from dac_core.views.words import SPLIT_PHRASES
    from dac_core.workflows.evaluate import evaluate_study

    folder = StudyFolder(study)
    chosen = folder.policies.find(policy)
    options = reading_options(column, labels, on, encoding=encoding)
    evaluation = _on_files(folder, chosen, files, options) if files else evaluate_study(folder, chosen)
    if as_json:
        rows = {name: [_as_json(row) for row in measured] for name, measured in evaluation.both_tables.items()}
        typer.echo(
            json.dumps({"policy": chosen.name, "coding_rules": list(map(str, folder.rules)), "splits": rows}, indent=1)
        )
        return
    console = Console(markup=False, highlight=False, emoji=False)
    for name, measured in evaluation.both_tables.items():
        coded, reports = evaluation.overall[name].answered, SPLIT_PHRASES.get(name, "reports")
        title = f"{coded.total:,} {reports}, {coded.count:,} coded automatically under {policy_phrase(chosen)}"
        console.print(_as_table(title, measured))
    if folder.rules:
        console.print(rules_caveat(folder.rules))


def _on_files(study: StudyFolder, policy: Policy, files: list[Path], options: dict[str, Any]) -> Evaluation:
    from dac_core.store.batches import truncation_lines
    from dac_core.workflows.evaluate import GIVEN_REPORTS, evaluate_study, flattery_warning
    from dac_core.workflows.labelled_files import read_labelled

    read = read_labelled(study, files, **options)
    say(*read.account.lines())
    evaluation = evaluate_study(study, policy, read.reports)
    say(*truncation_lines(evaluation.triaged[GIVEN_REPORTS].scored.reports["word_count"], study.model.max_words))
    if warning := flattery_warning(study, read.reports):
        say(f"Warning: {warning}")
    return evaluation


def _as_json(row: Performance) -> dict[str, object]:
    return {"tasks": row.tasks, **{name: rate.as_json() for name, rate in row.rates.items()}}


def _as_table(title: str, measured: list[Performance]) -> Table:
    from dac_core.views.words import RATE_TITLES, interval_text, percent

    caption = "With exact 95% intervals. Retained reports are those that the model answers."
    table = Table("Data items", *RATE_TITLES.values(), title=title, caption=caption)
    for row in measured:
        rates = (f"{percent(rate.value)} of {rate.total:,}\n{interval_text(rate)}" for rate in row.rates.values())
        table.add_row(", ".join(row.tasks), *rates)
    return table
