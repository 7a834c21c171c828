"""Reading what is new in folders that labs keep writing to. No file is ever moved or changed."""

import hashlib
import os
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

import pandas as pd

from dac_core.errors import InputError
from dac_core.reports.account import Account
from dac_core.reports.columns import SOURCE_FILE, find_header
from dac_core.reports.files import CUT_SHORT, NOT_A_FILE, File, as_sources, list_files, paths_under
from dac_core.reports.formats.choose import FileReader, open_if_table
from dac_core.reports.formats.table import Record
from dac_core.reports.options import ReadOptions
from dac_core.reports.read import as_table, cleaned, with_ids
from dac_core.reports.status import with_status_named
from dac_core.reports.text import encodable

SECONDS_AT_REST = 2.0
_SECONDS_OF_A_PAUSE = 3600
_UNFINISHED_ENDINGS = (".part", ".partial", ".filepart", ".crdownload", ".tmp")

Headers = Mapping[str, tuple[str, ...]]  # under our names of their columns


@dataclass
class Inbox:
    """What a look into the folders found."""

    reports: pd.DataFrame = field(default_factory=pd.DataFrame)
    account: Account = field(default_factory=Account)
    stamps: dict[str, int] = field(default_factory=dict)  # of the files that were read whole, with their reports
    in_unchanged_files: int = 0
    bad_files: dict[str, str] = field(default_factory=dict)
    unfinished_files: list[str] = field(default_factory=list)


def read_inbox(
    paths: Sequence[Path], options: ReadOptions, *, usual_columns: Headers, known: Mapping[str, int], besides: Path
) -> Inbox:
    """Read the files whose stamps are not ``known``, oldest first, but for those in the folder ``besides``.

    A table is read by those of the ``usual_columns`` that it has, unless the options name others.
    """
    inbox, records = Inbox(), list[Record]()
    files = _changed_files(paths, options, known, besides, inbox)
    if files:
        newest = max(state.st_mtime for state in files.values())
        time.sleep(min(max(newest + SECONDS_AT_REST - time.time(), 0), SECONDS_AT_REST))
    reader = FileReader(list(files), options, inbox.account)
    for path in sorted(files, key=lambda path: files[path].st_mtime_ns):
        name, stamp = encodable(str(path)), _stamp(path, files[path], options)
        found, problems = _read(path, reader, usual_columns)
        if not path.exists() or stamp != _stamp(path, path.stat(), options):
            inbox.unfinished_files.append(name)
            continue
        # A writer may pause for longer than the wait above. Its last report would be kept as a fragment.
        is_recent = abs(time.time() - files[path].st_mtime) < _SECONDS_OF_A_PAUSE
        is_cut = is_recent and bool(found) and CUT_SHORT in found[-1].get("unreadable", "")
        whole = found[:-1] if is_cut else found
        records += (cleaned(record | {SOURCE_FILE: name}, options, inbox.account) for record in whole)
        if problems:
            inbox.bad_files[name] = encodable("; ".join(problems))
        elif is_cut:
            inbox.unfinished_files.append(name)
        else:
            inbox.stamps[stamp] = len(found)
    records = list(with_ids(records, inbox.account))
    inbox.reports = with_status_named(as_table(records, dict.fromkeys(name for one in records for name in one)))
    return inbox


def columns_that_fit(usual: Headers, headers: Sequence[str]) -> dict[str, tuple[str, ...]]:
    """The text needs all of its headers. No header at all says that no column has that name."""
    found = {
        name: tuple(headers[at] for one in wanted if (at := find_header(one, headers)) is not None)
        for name, wanted in usual.items()
    }
    return {
        name: some
        for name, some in found.items()
        if (len(some) == len(usual[name]) if name == "text" else some or not any(usual[name]))
    }


def _changed_files(
    paths: Sequence[Path], options: ReadOptions, known: Mapping[str, int], besides: Path, inbox: Inbox
) -> dict[Path, os.stat_result]:
    # A shell hands on a pattern that matches nothing as it stands, and that is only an empty night.
    given = [one for one in paths if not ("*" in one.name and one.parent.is_dir() and not one.exists())]
    tops = [top.resolve() for top in (as_sources(given) if given else ()) if isinstance(top, Path)]
    changed = {}
    for path in dict.fromkeys(file for top in tops for file in paths_under(top, inbox.account, besides.resolve())):
        try:
            if not path.is_file():
                raise InputError(NOT_A_FILE)
            state = path.stat()
        except (InputError, OSError) as error:
            inbox.bad_files[encodable(str(path))] = str(error)
            continue
        if path.suffix.lower() in _UNFINISHED_ENDINGS:
            inbox.unfinished_files.append(encodable(str(path)))
        elif (stamp := _stamp(path, state, options)) in known:
            inbox.in_unchanged_files += known[stamp]
        else:
            changed[path] = state
    return changed


def _stamp(path: Path, state: os.stat_result, options: ReadOptions) -> str:
    """It changes with the file, and with the columns and the encoding that are asked for."""
    facts = (str(path), state.st_size, state.st_mtime_ns, state.st_ctime_ns, options.columns)
    return hashlib.blake2b((ascii(facts) + options.encoding).encode(), digest_size=16).hexdigest()


def _read(path: Path, reader: FileReader, usual: Headers) -> tuple[list[Record], list[str]]:
    """What can be read of a file or an archive, and what can't."""
    records, problems = [], []
    for file in list_files([path], reader.account):
        reader.account.files += 1
        try:
            for record in _with_usual_columns(reader, file, usual).reports(file):
                records.append(record)
        except InputError as error:
            problems.append(str(error) if file.name == path.name else f"{file.name}: {error}")
    return records, problems


def _with_usual_columns(reader: FileReader, file: File, usual: Headers) -> FileReader:
    options = reader.options
    if usual and (opened := open_if_table(replace(file, code_page=options.encoding or file.code_page), usual)):
        with opened as table:
            columns = columns_that_fit(usual, table.headers) | options.columns
        return replace(reader, options=replace(options, columns=columns))
    return reader
