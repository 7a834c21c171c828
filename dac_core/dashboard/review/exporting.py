"""Exporting the tumors, and downloading an export again."""

from collections.abc import Callable
from functools import partial

import pandas as pd
import streamlit as st

from dac_core.dashboard.common.pieces import download, plain, showing_errors
from dac_core.registry.export import fitted_to_cells
from dac_core.registry.tumors import FINISHED, OPEN
from dac_core.reports.export import to_csv_bytes, to_xlsx_bytes
from dac_core.store.exports import LoggedExport
from dac_core.views.review import local_time
from dac_core.views.words import counted
from dac_core.workflows import export
from dac_core.workflows.export import CSV, XLSX, XML
from dac_core.workflows.review import Review

_FORMATS = {XML: "NAACCR XML", CSV: "CSV", XLSX: "Excel"}

_button = partial(st.download_button, on_click="ignore", icon=":material/download:")


def export_panel(review: Review) -> str:
    """Gives how many tumors are finished as a sentence, in Markdown."""
    statuses = review.counts("status")
    left, right = st.columns([3, 2], gap="large")
    with left:
        with showing_errors():
            _new_export(review)
            _earlier_exports(review)
        _report_tables(review)
    with right:
        counts = pd.DataFrame(statuses.most_common(), columns=["Status", "Tumors"])
        st.dataframe(counts, hide_index=True)
        download(counts, "review-statuses")
    finished = sum(statuses[status] for status in FINISHED)
    still_open = sum(count for status, count in statuses.items() if status.startswith(OPEN))
    return f"Finished: **{counted(finished, 'tumor')}**. Still open: **{still_open:,}**."


def _new_export(review: Review) -> None:
    study = review.study
    st.subheader("For the registry", anchor=False)
    with st.form("review-export", border=False):
        ending = st.radio("As", list(_FORMATS), format_func=_FORMATS.__getitem__, horizontal=True)
        only_changed = st.checkbox("Only what is new, changed or withdrawn since the last export of changes")
        st.caption("A record a tumor. The XML holds finished tumors only, and no registry system has imported it yet.")
        if st.form_submit_button("Make an export", type="primary"):
            with study.changing():
                made = export.plan_export(study, ending, only_changed=only_changed)
                number = export.log_export(study, made)
            st.success(f"Export {number} has {counted(made.entry.records, 'tumor')}. Download it below.")
            for note in made.notes:
                st.warning(plain(note))


def _earlier_exports(review: Review) -> None:
    study, exports = review.study, export.exports_of(review.study)
    if not exports:
        return
    number = st.selectbox(
        "Download an export", sorted(exports, reverse=True), format_func=lambda one: _title(one, exports[one])
    )
    ending, recalled = exports[number].ending, exports[number].recalled
    again = partial(export.export_again, study, number)
    with st.container(horizontal=True):
        _button(f"Export {number}", lambda: again().data, f"tumors-{number}{ending}")
        if recalled:
            title, name = f"Its list of {recalled:,} withdrawn or reopened", f"tumors-{number}.withdrawn.csv"
            _button(title, lambda: again().recalled, name, type="primary")


def _title(number: int, made: LoggedExport) -> str:
    what = "changes" if made.only_changed else "all"
    return f"{number}: {local_time(made.time)}, {what}, {counted(made.records, 'tumor')}, {_FORMATS[made.ending]}"


def _report_tables(review: Review) -> None:
    """Each file has a button of its own: a download doesn't wait for a switch beside it to reach the server."""
    st.subheader("A row for each report", anchor=False)
    st.caption("`dac train` takes these tables back, and ignores their automatic codes.")
    for title, text in (("Reports", False), ("Reports with patient text", True)):
        _table_buttons(title, partial(review.report_table, text=text))


def _table_buttons(title: str, table: Callable[[], pd.DataFrame]) -> None:
    name = title.lower().replace(" ", "-")
    with st.container(horizontal=True):
        _button(f"{title}, CSV", lambda: to_csv_bytes(table()), f"{name}.csv")
        _button(f"{title}, Excel", lambda: to_xlsx_bytes(fitted_to_cells(table())), f"{name}.xlsx")
