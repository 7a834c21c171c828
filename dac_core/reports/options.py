"""The options of a read, checked once."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass

from dac_core.errors import InputError
from dac_core.reports.account import Account, quoted
from dac_core.reports.columns import (
    KEY_COLUMNS,
    METADATA_COLUMNS,
    RECOGNISED_TASKS,
    ColumnChoices,
    as_headers,
    check_task_name,
    find_header,
    header_key,
    recognise,
)
from dac_core.reports.text import encoding_of

_SHORT_KEYS = {"report": "report_id", "patient": "patient_id", "tumor": "tumor_id", "tumour": "tumor_id"}
_FOLLOWS_FROM = {"site": "subsite", "subsite": "site", "behavior": "histology"}


@dataclass(frozen=True)
class ReadOptions:
    columns: dict[str, tuple[str, ...]]
    tasks: tuple[str, ...] | None
    own_tasks: tuple[str, ...]
    on: tuple[str, ...]
    encoding: str  # of text that isn't Unicode, or "" if the user named none
    has_labels: bool = False  # in a file of their own

    def check_found(self, names: Collection[str], account: Account) -> None:
        """Refuse a task or a header that was named and is in no file."""
        headers = [*(header for taken in account.columns.values() for header in taken), *account.other_columns]
        listed = quoted(dict.fromkeys(headers or names), most=20)
        for task in self.tasks or ():
            if task not in names:
                hint = f", nor full codes in '{_FOLLOWS_FROM[task]}'" if _FOLLOWS_FROM.get(task) in names else ""
                raise InputError(f"There is no column for the task '{task}'{hint}. The columns are {listed}.")
        for name, wanted in self.columns.items():
            if name == "text" or not any(wanted) or (name in wanted and name in names):
                continue
            if all(find_header(header, headers) is None for header in wanted):
                raise InputError(f"There is no column {quoted(wanted)} to take as {name}. The columns are {listed}.")


def read_options(
    *,
    columns: ColumnChoices | None = None,
    tasks: str | Sequence[str] | None = None,
    on: str | Sequence[str] | None = None,
    encoding: str | None = None,
) -> ReadOptions:
    if code_page := (encoding or "").strip():
        encoding_of(b"", code_page)  # refuses a name that is unknown
    chosen = {name: as_headers(choice) for name, choice in (columns or {}).items()}
    named = None if tasks is None else tuple(dict.fromkeys(_task_name(task, chosen) for task in _names(tasks)))
    for task in named or ():
        check_task_name(task)
    own = tuple(task for task in named or () if task not in RECOGNISED_TASKS)
    keys = tuple(dict.fromkeys(_key_name(key, chosen) for key in _names(on or ())))
    for name in (*own, *keys):
        if name not in (*KEY_COLUMNS, *METADATA_COLUMNS, *RECOGNISED_TASKS):
            chosen.setdefault(name, (name,))
    return ReadOptions(chosen, named, own, keys, code_page)


def _names(given: str | Sequence[str]) -> list[str]:
    return [name.strip() for name in (given.split(",") if isinstance(given, str) else given)]


def _chosen_name(header: str, chosen: dict[str, tuple[str, ...]]) -> str | None:
    if header in chosen:
        return header
    return next((name for name, headers in chosen.items() if find_header(header, headers) is not None), None)


def _task_name(given: str, chosen: dict[str, tuple[str, ...]]) -> str:
    """A task may be named by its header: primarySite is subsite."""
    ours = recognise(given)
    return _chosen_name(given, chosen) or (ours if ours in RECOGNISED_TASKS else given)


def _key_name(given: str, chosen: dict[str, tuple[str, ...]]) -> str:
    ours = _SHORT_KEYS.get(header_key(given)) or recognise(given)
    return _chosen_name(given, chosen) or (ours if ours and ours != "text" else given)
