"""Messages and progress, on standard error."""

import json
import sys
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

import typer
from rich import box
from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, TaskID, TextColumn, TimeRemainingColumn
from rich.progress import Progress as Bars
from rich.table import Table

from dac_core.errors import InputError
from dac_core.progress import Pace, Progress, describe

if TYPE_CHECKING:
    import pandas as pd

_SECONDS_BETWEEN_LINES = 10
_WIDTH_IN_A_FILE = 120

console = Console(stderr=True, markup=False, highlight=False, emoji=False, soft_wrap=True)


def say(*lines: str) -> None:
    for line in lines:
        console.print(line)


def check_output_file(out: Path, inputs: Iterable[Path] = ()) -> None:
    """Refuse, before the work, a place where its result can't or mustn't go."""
    if out.is_dir():
        raise InputError(f"{out} is a folder. Give the name of a file.")
    if not out.absolute().parent.is_dir():
        raise InputError(f"The folder {out.parent} does not exist.")
    if not out.exists():
        return
    files = (file for path in inputs for file in (path, *path.expanduser().rglob("*")))
    if any(file.exists() and out.samefile(file) for file in files):
        raise InputError(f"{out} is also an input, and would be lost. Choose another name, outside the input folders.")


def check_table_file(out: Path | None, inputs: Iterable[Path]) -> None:
    if out:
        check_output_file(out, inputs)
        if out.suffix.lower() not in (".csv", ".xlsx"):
            raise InputError(f"--out must end in .csv or .xlsx, and {out.name} doesn't.")


def write_table(table: "pd.DataFrame", out: Path | None) -> None:
    """To a file that ``check_table_file`` has passed, or else as CSV to standard output."""
    from dac_core.files import replacing
    from dac_core.reports.export import to_csv_bytes, to_xlsx_bytes, write_csv

    if out:
        with replacing(out) as draft:
            draft.write_bytes(to_xlsx_bytes(table) if out.suffix.lower() == ".xlsx" else to_csv_bytes(table))
    else:
        write_csv(table, sys.stdout.buffer)


def print_json(value: object) -> None:
    typer.echo(json.dumps(value, indent=1))


def print_table(table: "pd.DataFrame", title: str, caption: str | None = None) -> None:
    """A table of text, on standard output."""
    drawn = Table(title=title, caption=caption, title_justify="left", caption_justify="left", box=box.SIMPLE_HEAD)
    for header in table.columns:
        drawn.add_column(header, overflow="fold")
    for row in table.itertuples(index=False):
        drawn.add_row(*row)
    width = None if sys.stdout.isatty() else _WIDTH_IN_A_FILE
    Console(markup=False, highlight=False, emoji=False, width=width).print(drawn)


@contextmanager
def showing_progress() -> Iterator[Progress]:
    """Bars on a terminal, and a line now and then in a log."""
    if not console.is_terminal:
        yield _Lines()
        return
    columns = (TextColumn("{task.description}", markup=False), BarColumn(), MofNCompleteColumn(), TimeRemainingColumn())
    with Bars(*columns, console=console) as bars:
        stages: dict[str, TaskID] = {}

        def show(stage: str, done: int, total: int, /) -> None:
            if stage not in stages:
                stages[stage] = bars.add_task(stage, completed=done, total=total)
            bars.update(stages[stage], completed=done, total=total)

        yield show


class _Lines:
    def __init__(self) -> None:
        self._pace = Pace()
        self._last = ("", -1)
        self._last_time = 0.0

    def __call__(self, stage: str, done: int, total: int, /) -> None:
        left = self._pace.seconds_left(stage, done, total)
        due = stage != self._last[0] or done == total or time.monotonic() - self._last_time > _SECONDS_BETWEEN_LINES
        if due and (stage, done) != self._last:
            say(describe(stage, done, total, left))
            self._last, self._last_time = (stage, done), time.monotonic()
