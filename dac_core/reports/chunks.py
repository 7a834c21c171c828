"""From records to report tables, a few thousand rows at a time."""

from collections.abc import Iterable, Iterator

import pandas as pd

from dac_core.reports.columns import ISSUER_COLUMNS, KEY_COLUMNS, METADATA_COLUMNS, RECOGNISED_TASKS
from dac_core.reports.formats.table import Record
from dac_core.reports.status import SPARE_STATUS, STATUS
from dac_core.reports.text import encodable
from dac_core.reports.versions import resolve_versions

ALWAYS = ("report_id", "text", "unreadable", SPARE_STATUS)
_FIRST = (*ALWAYS, *KEY_COLUMNS[1:], *METADATA_COLUMNS, *RECOGNISED_TASKS, *ISSUER_COLUMNS)
_CHUNK_REPORTS = 4_000
_CHUNK_CHARACTERS = 30_000_000


def in_chunks(reports: Iterable[Record]) -> Iterator[tuple[list[Record], bool]]:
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


def as_table(reports: list[Record], names: Iterable[str]) -> pd.DataFrame:
    ordered = sorted(names, key=lambda name: _FIRST.index(name) if name in _FIRST else len(_FIRST))
    return pd.DataFrame({name: _as_column([report.get(name, "") for report in reports]) for name in ordered})


def _as_column(cells: list[str]) -> "pd.Series[str]":
    try:
        return pd.Series(cells, dtype=str)
    except UnicodeEncodeError:
        return pd.Series(map(encodable, cells), dtype=str)


def with_versions_resolved(tables: Iterator[pd.DataFrame]) -> Iterator[pd.DataFrame]:
    """The last message may correct the first, so from the first report that has versions on, the tables wait."""
    for table in tables:
        if "version_status" not in table:
            yield table
            continue
        waiting = [table, *tables]
        sizes = [len(one) for one in waiting]
        resolved = resolve_versions(joined(waiting))
        del waiting, table
        for size in sizes:
            yield resolved.iloc[:size].reset_index(drop=True)
            resolved = resolved.iloc[size:]


def joined(tables: list[pd.DataFrame]) -> pd.DataFrame:
    """Each table has the columns of those before it."""
    return pd.concat(tables, ignore_index=True)[list(tables[-1].columns)].fillna("")


def with_status_named(table: pd.DataFrame) -> pd.DataFrame:
    return table if STATUS in table else table.rename(columns={SPARE_STATUS: STATUS})
