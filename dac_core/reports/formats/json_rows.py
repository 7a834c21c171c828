"""JSON Lines, and a JSON list of the same objects."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from dac_core.errors import InputError
from dac_core.reports.account import Account
from dac_core.reports.columns import ColumnChoices
from dac_core.reports.damage import reading
from dac_core.reports.files import File
from dac_core.reports.formats.table import Table, cell_text
from dac_core.reports.text import decode, open_text

JsonObject = dict[str, Any]


@contextmanager
def open_table(file: File, choices: ColumnChoices, account: Account) -> Iterator[Table]:
    # Writers leave out keys that have no value, so only a first pass can tell the columns.
    headers = list({key: None for item in objects(file) for key in (item or ["unreadable"])})
    if headers in ([], ["unreadable"]):
        raise InputError("the file is not JSON Lines: no line holds a JSON object")
    broken = {"unreadable": "the line is not a JSON object with values in it"}
    yield Table(headers, ([cell_text((item or broken).get(key)) for key in headers] for item in objects(file)))


def objects(file: File) -> Iterator[JsonObject | None]:
    """The file's objects, one a line or else as one document, with None in place of anything else."""
    if _has_one_object_a_line(file):
        with open_text(file) as stream:
            yield from (_parse_line(line) for line in stream if line.strip())
        return
    with reading("JSON"):
        document = json.loads(decode(file.read()))
    yield from (item if isinstance(item, dict) else None for item in _as_list(document))


def _as_list(document: Any) -> list[Any]:
    return document if isinstance(document, list) else [document]


def _has_one_object_a_line(file: File) -> bool:
    with open_text(file) as stream:
        first = next((line.strip() for line in stream if line.strip()), "")
    if file.suffix in (".jsonl", ".ndjson"):
        return not first.startswith("[") and first != "{"
    return _parse_line(first) is not None


def _parse_line(line: str) -> JsonObject | None:
    try:
        item = json.loads(line)
    except (ValueError, RecursionError):
        return None
    return item if isinstance(item, dict) else None
