"""From the files that a user gives to reports that they have looked over. Training and new batches share it."""

from collections.abc import Hashable
from dataclasses import dataclass

import pandas as pd
import streamlit as st

from dac_core.dashboard.common.pieces import download, plain
from dac_core.dashboard.data.columns import KEY_TITLES, Choices, Tables, choose_columns, look_at_tables
from dac_core.dashboard.data.sources import (
    TCGA,
    Given,
    ask_for_encoding,
    ask_for_files,
    ask_for_tcga,
    choose_way,
    forget_kept,
    kept,
)
from dac_core.dashboard.explain.report_input import FORMATS, show_account
from dac_core.errors import InputError
from dac_core.reports.columns import METADATA_COLUMNS, RECOGNISED_TASKS
from dac_core.reports.inbox import columns_that_fit
from dac_core.reports.read import Read
from dac_core.store.study import StudyFolder
from dac_core.workflows.read import read_reports

_PREVIEW_ROWS = 50
_PREVIEW_CHARACTERS = 2000
_JOINS = {
    "": "Whatever both files have",
    "report_id": "Report id, or a document's file name",
    "accession": "Accession number",
    "patient_id,tumor_id": "Patient and tumor",
    "patient_id": "Patient alone",
}


@dataclass(frozen=True)
class Checked:
    """``read.tasks`` is every column that could be learnt. The key changes when the read does."""

    name: str
    key: Hashable
    read: Read
    columns: Choices  # those that the user named


def ask_for_reports(form: str, study: StudyFolder | None = None) -> Checked | None:
    """Steps 1 and 2. ``study`` is the one that the reports will join, if there is one yet."""
    st.subheader("1\\. Give the reports", anchor=False)
    way = choose_way("Reports from", form, *([TCGA] if study is None else []))
    given = ask_for_tcga() if way == TCGA else ask_for_files("Reports", form, way, hint=FORMATS)
    labels, on = (None, "") if way == TCGA else _ask_for_labels(f"{form}-labels")
    if given is None:
        forget_kept(form)
        return None
    st.subheader("2\\. Check how they were read", anchor=False)
    return _check(form, given, labels, on, study)


def _ask_for_labels(form: str) -> tuple[Given | None, str]:
    if not st.toggle("The labels are in another file", key=form, persist_state="session"):
        return None, ""
    with st.container(border=True):
        way = choose_way("Labels from", form)
        on = st.selectbox("Join them to the reports by", list(_JOINS), format_func=_JOINS.__getitem__, key=f"{form}-on")
        return ask_for_files("Labels", form, way, hint="A table or NAACCR XML, such as one abstract a tumor."), on


def _check(form: str, given: Given, labels: Given | None, on: str, study: StudyFolder | None) -> Checked | None:
    files = (given.key, labels and labels.key)
    encoding = ask_for_encoding(form, files, [one.source for one in (given, labels) if one])
    tables = _tables(f"{form}-tables", given, encoding)
    label_tables = _tables(f"{form}-label-tables", labels, encoding) if labels else None
    outcome = st.container()
    usual = columns_that_fit(
        study.manifest.columns if study else {}, [*tables.headers, *(label_tables or tables).headers]
    )
    needs_text = bool(tables.headers) and not (tables.recognised["text"] or usual.get("text"))
    with st.expander("Confirm or correct the columns", expanded=needs_text, icon=":material/view_column:"):
        for title, shown in (("reports", tables), ("labels", label_tables)):
            if shown and not shown.sample.empty:
                st.caption(f"The first rows of the {title}, as they stand in the file")
                st.dataframe(_shortened(shown.sample), hide_index=True)
        columns, own_tasks = choose_columns(
            form, tables, label_tables, usual, study_tasks=study.tasks if study else None
        )

    def read() -> Read:
        join = (labels.source(), on or None) if labels else (None, None)
        found = read_reports(
            given.source(), columns=columns, tasks=own_tasks, labels=join[0], on=join[1], encoding=encoding
        )
        recognised = [task for task in RECOGNISED_TASKS if task in found.reports and (found.reports[task] != "").any()]
        return Read(found.reports, (*recognised, *own_tasks), found.account)

    key = (files, on, encoding, tuple(columns.items()), own_tasks)
    with outcome:
        try:
            checked = Checked(given.name, key, kept(f"{form}-read", key, read, "Reading the reports"), columns)
        except InputError as error:
            if needs_text and not columns.get("text"):
                st.info("Which column holds the reports? Choose it under *Report text*.")
            else:
                st.error(plain(error), icon=":material/error:")
            return None
        _show(form, checked.read)
    return checked


def _tables(name: str, given: Given, encoding: str) -> Tables:
    return kept(name, (given.key, encoding), lambda: look_at_tables(given.source(), encoding), "Looking at the files")


def _show(form: str, read: Read) -> None:
    show_account(read.account.lines(), expanded=True)
    first = read.reports.head(_PREVIEW_ROWS)
    names = dict.fromkeys(
        ["report_id", "text", "unreadable", "status", "read_by_ocr", *read.tasks, *KEY_TITLES, *METADATA_COLUMNS]
    )
    shown = [name for name in names if name in first and (name in read.tasks or (first[name] != "").any())]
    st.dataframe(
        _shortened(first[shown]),
        hide_index=True,
        height=min(len(first), 5) * 33 + 36,
        column_config={"text": st.column_config.TextColumn(width="large")},
    )
    with st.container(horizontal=True, vertical_alignment="center"):
        st.caption(f"The first {len(first):,} of {len(read.reports):,}, as understood. Double-click a text to read it.")
        download(read.reports, f"{form}-reports", "Download them all")


def _shortened(table: pd.DataFrame) -> pd.DataFrame:
    return table.map(lambda cell: cell if len(cell) <= _PREVIEW_CHARACTERS else cell[:_PREVIEW_CHARACTERS] + "…")
