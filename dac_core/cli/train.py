"""``dac train``."""

from dataclasses import replace
from pathlib import Path
from typing import Annotated

import typer

from dac_core.cli.options import Columns, Files, Labels, On, comma_list, reading_options
from dac_core.cli.output import say, showing_progress
from dac_core.errors import InputError
from dac_core.model.settings import PRESETS, Settings


def train(
    files: Files,
    out: Annotated[Path, typer.Option(metavar="STUDY", help="The folder to make.")],
    preset: Annotated[str, typer.Option(metavar="|".join(PRESETS), help="The network and its recipe.")] = "paper",
    seed: Annotated[int, typer.Option(min=0, max=2**32 - 1, metavar="N", help="Of the splits and of training.")] = 0,
    tasks: Annotated[str | None, typer.Option(metavar="NAMES", help="Label columns to learn, with commas.")] = None,
    column: Columns = None,
    labels: Labels = None,
    on: On = None,
    accuracy: Annotated[float, typer.Option(help="The aim on retained reports.")] = Settings.target_accuracy,
    max_abstention: Annotated[float, typer.Option(help="The most to abstain on.")] = Settings.max_abstention,
    hold_out_registry: Annotated[
        list[str] | None, typer.Option(metavar="NAME", help="Keep a registry as the external split. Repeatable.")
    ] = None,
    hold_out_years: Annotated[int, typer.Option(min=0, metavar="N", help="Keep the latest N years as external.")] = 0,
    keep_automatic: Annotated[
        bool, typer.Option("--keep-automatic", help="Also learn from the automatic labels of a review's export.")
    ] = False,
    overwrite: Annotated[bool, typer.Option("--overwrite", help="Replace the study at --out.")] = False,
) -> None:
    """Train a model on labelled reports, and make a study."""
    if preset not in PRESETS:
        raise InputError(f"There is no preset {preset!r}. Choose from: {', '.join(PRESETS)}.")
    settings = replace(PRESETS[preset], target_accuracy=accuracy, max_abstention=max_abstention)

    from dac_core.reports.checks import training_warnings
    from dac_core.reports.read import read_reports
    from dac_core.study.building import check_destination, create_study
    from dac_core.study.holding_out import hold_out

    check_destination(out, overwrite=overwrite)
    read = read_reports(files, tasks=comma_list(tasks) or None, **reading_options(column, labels, on))
    account = read.account.lines()
    say(*account, *(f"Warning: {warning}" for warning in training_warnings(read.reports, read.tasks)))
    reports = hold_out(read.reports, registries=hold_out_registry or (), latest_years=hold_out_years)
    with showing_progress() as progress:
        study = create_study(
            reports,
            out,
            tasks=read.tasks,
            account=account,
            preset=preset,
            settings=settings,
            seed=seed,
            overwrite=overwrite,
            keep_automatic=keep_automatic,
            progress=progress,
        )
    say(*study.manifest.batches[0].account[len(account) :], f"Made the study {out}. Next: dac explain {out}")
