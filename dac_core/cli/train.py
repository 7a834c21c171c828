"""``dac train``."""

from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from dac_core.cli.options import Columns, Files, Labels, On, TextEncoding, comma_list, reading_options
from dac_core.cli.output import say, showing_progress
from dac_core.models.cnn.settings import DEFAULT_PRESET, PRESETS, Scheme, Settings, find_preset

if TYPE_CHECKING:
    from dac_core.workflows.train import TrainingPlan

_RESEARCH = "Research options"


def train(
    files: Files,
    out: Annotated[Path, typer.Option(metavar="STUDY", help="The folder to make.")],
    preset: Annotated[str, typer.Option(metavar="|".join(PRESETS), help="`best` codes the most.")] = DEFAULT_PRESET,
    seed: Annotated[int, typer.Option(min=0, max=2**32 - 1, metavar="N", help="Of the splits and of training.")] = 0,
    tasks: Annotated[str | None, typer.Option(metavar="NAMES", help="Label columns to learn, with commas.")] = None,
    column: Columns = None,
    encoding: TextEncoding = None,
    labels: Labels = None,
    on: On = None,
    accuracy: Annotated[float, typer.Option(help="The aim where it answers.")] = Settings.target_accuracy,
    max_abstention: Annotated[float, typer.Option(help="The most to abstain on.")] = Settings.max_abstention,
    scheme: Annotated[
        Scheme | None,
        typer.Option(help="How tasks share networks, in place of the preset's way.", rich_help_panel=_RESEARCH),
    ] = None,
    abstain: Annotated[bool, typer.Option(help="Learn when to abstain.", rich_help_panel=_RESEARCH)] = True,
    class_weights: Annotated[
        bool,
        typer.Option("--class-weights", help="Weigh classes inversely to their prevalence.", rich_help_panel=_RESEARCH),
    ] = False,
    remove_stop_words: Annotated[
        bool,
        typer.Option("--remove-stop-words", help="Pass over words such as 'the' and 'of'.", rich_help_panel=_RESEARCH),
    ] = False,
    embeddings: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="A word2vec or GloVe file to start from.", rich_help_panel=_RESEARCH),
    ] = None,
    filters: Annotated[
        int | None,
        typer.Option(
            min=1, max=2000, metavar="N", help="Of each width, in place of the preset's.", rich_help_panel=_RESEARCH
        ),
    ] = None,
    fine_epochs: Annotated[
        int,
        typer.Option(min=1, max=1000, metavar="N", help="Of coarse-to-fine's second stage.", rich_help_panel=_RESEARCH),
    ] = Settings.fine_epochs,
    hold_out_registry: Annotated[
        list[str] | None, typer.Option(metavar="NAME", help="Only test on this lab. Repeatable.")
    ] = None,
    hold_out_years: Annotated[int, typer.Option(min=0, metavar="N", help="Only test on the latest N years.")] = 0,
    keep_automatic: Annotated[
        bool, typer.Option("--keep-automatic", help="Also learn from the automatic labels of a review's export.")
    ] = False,
    overwrite: Annotated[bool, typer.Option("--overwrite", help="Replace the study at --out.")] = False,
) -> None:
    """Train a model on labelled reports, and make a study."""
    recipe = find_preset(preset)
    settings = replace(
        recipe,
        target_accuracy=accuracy,
        max_abstention=max_abstention,
        scheme=scheme or recipe.scheme,
        abstain=abstain,
        class_weights=class_weights,
        remove_stop_words=remove_stop_words,
        embeddings=None if embeddings is None else str(embeddings),
        filters=filters or recipe.filters,
        fine_epochs=fine_epochs,
    )

    from dac_core.reports.splits import hold_out
    from dac_core.store.lifecycle import check_destination
    from dac_core.workflows.read import read_reports
    from dac_core.workflows.train import create_study

    check_destination(out, overwrite=overwrite)
    read = read_reports(
        files, tasks=comma_list(tasks) or None, **reading_options(column, labels, on, encoding=encoding)
    )
    account = read.account.lines()
    say(*account)
    reports = hold_out(read.reports, registries=hold_out_registry or (), latest_years=hold_out_years)
    with showing_progress() as progress:
        study = create_study(
            reports,
            out,
            tasks=read.tasks,
            account=account,
            columns=reading_options(column)["columns"],
            preset=preset,
            settings=settings,
            seed=seed,
            overwrite=overwrite,
            keep_automatic=keep_automatic,
            before_training=_summarize,
            progress=progress,
        )
    say(*study.manifest.batches[0].account[len(account) :], f"Made the study {out}. Next: dac explain {out}")


def _summarize(plan: "TrainingPlan") -> None:
    points = dict.fromkeys([*plan.warnings(), plan.certifiable()])
    say("Before you rely on this model:", *(f"- {point}" for point in points))
