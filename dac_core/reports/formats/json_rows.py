"""JSON Lines, and a JSON list of the same objects."""

import json
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import IO, Any

from dac_core.errors import InputError
from dac_core.reports.account import Account
from dac_core.reports.columns import ColumnChoices
from dac_core.reports.files import CUT_SHORT, File, parsing
from dac_core.reports.formats.table import Table, cell_text
from dac_core.reports.text import FENCE, decode, open_text

JsonObject = dict[str, Any]

# Writers leave control characters in strings, which strict JSON refuses.
_parse = json.JSONDecoder(strict=False).decode


@contextmanager
def open_table(file: File, choices: ColumnChoices, account: Account) -> Iterator[Table]:
    # Writers leave out keys that have no value, so only a first pass can tell the columns.
    headers = list({key: None for item in objects(file) for key in (item or ["unreadable"])})
    if headers in ([], ["unreadable"]):
        raise InputError("the file is not JSON Lines: no line holds a JSON object")
    broken = {"unreadable": f"the line {CUT_SHORT}, or is not a JSON object with values in it"}
    yield Table(headers, ([cell_text((item or broken).get(key)) for key in headers] for item in objects(file)))


def objects(file: File, pass_over: Callable[[str], bool] = lambda source: False) -> Iterator[JsonObject | None]:
    """The file's objects, one a line or else as one document, with None in place of anything else."""
    if _has_one_object_a_line(file):
        with open_text(file) as stream:
            yield from (_parse_line(line) for line in _lines(stream) if not pass_over(line))
        return
    source = decode(file.read(), file.code_page).strip()
    if source.startswith("```"):
        source = source.partition("\n")[2]
    if not pass_over(source):
        with parsing("JSON"):
            document = _parse(source.removesuffix("```"))
        for item in document if isinstance(document, list) else [document]:
            yield item if isinstance(item, dict) else None


def is_fhir(file: File) -> bool:
    """JSON has no order of keys, so the one that tells may come last."""
    try:
        if not _has_one_object_a_line(file) and b"resourceType" not in file.read().replace(b"\0", b""):
            return False
        return "resourceType" in next(filter(None, objects(file)), {})
    except InputError:
        return False


def _lines(stream: IO[str]) -> Iterator[str]:
    return (line for line in stream if not line.isspace() and not FENCE.match(line))


def _has_one_object_a_line(file: File) -> bool:
    with open_text(file) as stream:
        first = next(_lines(stream), "").strip()
    if file.suffix in (".jsonl", ".ndjson"):
        return not first.startswith("[") and first != "{"
    return _parse_line(first) is not None


def _parse_line(line: str) -> JsonObject | None:
    try:
        item = _parse(line)
    except (ValueError, RecursionError):
        return None
    return item if isinstance(item, dict) else None
