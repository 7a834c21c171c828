"""From files to report tables, a few thousand rows at a time. A row has only what its own file said of its status."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import pandas as pd

from dac_core.errors import InputError
from dac_core.reports.account import Account
from dac_core.reports.columns import ISSUER_COLUMNS, KEY_COLUMNS, METADATA_COLUMNS, RECOGNISED_TASKS
from dac_core.reports.files import Source, Upload, as_sources
from dac_core.reports.formats.table import Record
from dac_core.reports.options import ReadOptions
from dac_core.reports.records import check_any_text, label_join, report_records
from dac_core.reports.status import SPARE_STATUS
from dac_core.reports.text import encodable

__all__ = ["Account", "Read", "Source", "Upload", "as_table", "read_tables"]

_ALWAYS = ("report_id", "text", "unreadable", SPARE_STATUS)
_FIRST = (*_ALWAYS, *KEY_COLUMNS[1:], *METADATA_COLUMNS, *RECOGNISED_TASKS, *ISSUER_COLUMNS)
_CHUNK_REPORTS = 4_000
_CHUNK_CHARACTERS = 30_000_000


@dataclass(frozen=True, eq=False)
class Read:
    """Reports in the order of their source, the label columns among them, and the account of the read.

    Every column of `reports` is text, with "" for missing. `unreadable` says why a report has no text, or
    what its text lacks. `status` is final, preliminary, superseded or withdrawn.
    """

    reports: pd.DataFrame
    tasks: tuple[str, ...]
    account: Account


def read_tables(
    source: Source, options: ReadOptions, labels: Source | None, account: Account
) -> Iterator[pd.DataFrame]:
    """Each table has the columns of those before it."""
    sources, label_sources = as_sources(source), [] if labels is None else as_sources(labels)
    if options.on and not label_sources:
        raise InputError("Keys to join by were given, but no file of labels.")
    join = label_join(label_sources, options, account) if label_sources else None
    seen = dict.fromkeys([*_ALWAYS, *(sorted(join.brings) if join else ())])
    for chunk, is_last in _in_chunks(report_records(sources, label_sources, options, join, account)):
        if is_last:
            check_any_text(account)
        for report in chunk:
            seen.update(report)
        if is_last or account.files == 1:
            options.check_found(seen, account)
        if join and is_last:
            join.check_joined()
        yield as_table(chunk, seen)


def as_table(reports: list[Record], names: Iterable[str]) -> pd.DataFrame:
    ordered = sorted([*_ALWAYS, *names], key=lambda name: _FIRST.index(name) if name in _FIRST else len(_FIRST))
    return pd.DataFrame({name: _as_column([one.get(name, "") for one in reports]) for name in dict.fromkeys(ordered)})


def _as_column(cells: list[str]) -> "pd.Series[str]":
    try:
        return pd.Series(cells, dtype=str)
    except UnicodeEncodeError:
        return pd.Series(map(encodable, cells), dtype=str)


def _in_chunks(reports: Iterable[Record]) -> Iterator[tuple[list[Record], bool]]:
    """Lists of reports, and whether each is the last. None is given until some report has text."""
    chunk: list[Record] = []
    characters = 0
    any_text = False
    for report in reports:
        if any_text and (len(chunk) >= _CHUNK_REPORTS or characters >= _CHUNK_CHARACTERS):
            yield chunk, False
            chunk, characters = [], 0
        chunk.append(report)
        characters += len(report["text"])
        any_text = any_text or characters > 0
    yield chunk, True
