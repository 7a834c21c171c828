"""Confirming or correcting what each column is taken as."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass

import pandas as pd
import streamlit as st

from dac_core.dashboard.common.pieces import plain
from dac_core.errors import InputError
from dac_core.reports.columns import RECOGNISED_TASKS, check_task_name, column_roles, find_header, recognise
from dac_core.reports.formats.choose import table_starts
from dac_core.reports.read import Source
from dac_core.views.words import task_title

KEY_TITLES = {"report_id": "Report id", "patient_id": "Patient id", "tumor_id": "Tumor id", "accession": "Accession"}
_TITLES = {**KEY_TITLES, "registry": "Lab or registry"}
_ROLES = (*KEY_TITLES, "registry", "year", "split", *RECOGNISED_TASKS)
_AS_WRITTEN = " as written"
_SAMPLE_ROWS = 5
_PER_LINE = 4

Choices = dict[str, tuple[str, ...]]


@dataclass(frozen=True)
class Tables:
    """The headers of the tables in a source, what they are recognised as, and the first table's first rows."""

    headers: list[str]
    recognised: Choices
    sample: pd.DataFrame


def look_at_tables(source: Source, encoding: str) -> Tables:
    headers: dict[str, None] = {}
    recognised: Choices = {}
    sample = pd.DataFrame()
    for names, rows in table_starts(source, _SAMPLE_ROWS, encoding):
        headers |= dict.fromkeys(names)
        recognised = _merged(recognised, _recognised(names))
        if sample.empty:
            sample = pd.DataFrame([dict(zip(names, row, strict=False)) for row in rows], dtype=str).fillna("")
    return Tables(list(headers), recognised, sample)


def choose_columns(
    form: str, reports: Tables, labels: Tables | None, usual: Choices, *, study_tasks: Sequence[str] | None
) -> tuple[Choices, tuple[str, ...]]:
    """The ``columns`` of a read, and its tasks that aren't recognised ones.

    ``usual`` are the columns that the study was trained with. ``study_tasks`` is None for a new study.
    """
    headers = list(dict.fromkeys([*reports.headers, *(labels.headers if labels else ())]))
    recognised = _merged(reports.recognised, labels.recognised if labels else {})
    recognised["text"] = reports.recognised.get("text", ())
    own_roles = [task for task in study_tasks or () if task not in RECOGNISED_TASKS]
    named = {header for some in usual.values() for header in some}
    defaults = {role: tuple(one for one in some if one not in named) for role, some in recognised.items()}
    defaults |= {task: _header_of(task, headers) for task in own_roles} | usual
    defaults["text"] = tuple(header for header in defaults["text"] if header in reports.headers)
    # Files with other headers start from their own defaults.
    key = f"{form}-{hash((*reports.headers, None, *headers, None, *own_roles, *usual.items()))}"
    chosen: Choices = {}
    if reports.headers:
        hint = "Several columns are joined, in the order given."
        text = st.multiselect("Report text", reports.headers, defaults["text"], key=f"{key}-text", help=hint)
        chosen["text"] = tuple(text)
    if headers:
        chosen |= _choose_roles(key, [*_ROLES, *own_roles], headers, defaults, two_files=labels is not None)
    own = _choose_own_tasks(key, headers) if study_tasks is None else {r: chosen.get(r, ()) for r in own_roles}
    own = {task: header for task, header in own.items() if header}
    return _corrections(chosen | own, recognised), tuple(own)


def _choose_roles(key: str, roles: Sequence[str], headers: list[str], defaults: Choices, *, two_files: bool) -> Choices:
    if two_files:
        st.caption("Where the two files call a column differently, choose both names.")
    chosen: Choices = {}
    for start in range(0, len(roles), _PER_LINE):
        for role, column in zip(roles[start : start + _PER_LINE], st.columns(_PER_LINE), strict=False):
            label, default = plain(_TITLES.get(role) or task_title(role)), defaults.get(role, ())
            widget = f"{key}-{role}"
            if two_files or len(default) > 1:
                chosen[role] = tuple(column.multiselect(label, headers, default, key=f"{widget}s", placeholder="None"))
            else:
                one = column.selectbox(
                    label,
                    ["", *headers],
                    headers.index(default[0]) + 1 if default else 0,
                    format_func=lambda header: header or "–",
                    key=widget,
                )
                chosen[role] = (one,) if one else ()
    return chosen


def _choose_own_tasks(key: str, headers: list[str]) -> Choices:
    others = st.multiselect(
        "Other columns to learn",
        headers,
        key=f"{key}-own",
        accept_new_options=not headers,
        placeholder="Such as ER status" if headers else "Type the name of a NAACCR XML item",
        help="Any column can be learnt. Its codes are its values as they are written.",
    )
    return {_own_task_name(header): (header,) for header in others}


def _own_task_name(header: str) -> str:
    """A "Site" column that holds words is learnt as "Site as written", since a site is a code."""
    with suppress(InputError):
        check_task_name(header)
        if recognise(header) is None:
            return header
    return header + _AS_WRITTEN


def _header_of(task: str, headers: Sequence[str]) -> tuple[str, ...]:
    found = (find_header(name, headers) for name in (task, task.removesuffix(_AS_WRITTEN)))
    return tuple(headers[at] for at in found if at is not None)[:1]


def _corrections(chosen: Choices, recognised: Choices) -> Choices:
    """Only what was changed, so that files whose headers differ are each still recognised."""
    changed = {role: headers for role, headers in chosen.items() if headers != recognised.get(role, ())}
    # A header that is chosen for one role is recognised for no other, unless it is named for that one too.
    claimed = {header for headers in changed.values() for header in headers}
    return {role: headers for role, headers in chosen.items() if role in changed or claimed.intersection(headers)}


def _recognised(headers: Sequence[str]) -> Choices:
    roles = column_roles(headers, {})
    named: Choices = {role: (headers[at],) for role, at in roles.named.items()}
    return named | {"text": tuple(headers[at] for at in roles.text)}


def _merged(first: Mapping[str, tuple[str, ...]], second: Mapping[str, tuple[str, ...]]) -> Choices:
    return {role: tuple(dict.fromkeys((*first.get(role, ()), *second.get(role, ())))) for role in {*first, *second}}
