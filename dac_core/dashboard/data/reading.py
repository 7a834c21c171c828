"""From what a user gives to reports that they have looked over: to train on, to add as a batch, or to explain."""

from collections.abc import Hashable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass

import pandas as pd
import streamlit as st

from dac_core.dashboard.common import selection
from dac_core.dashboard.common.pieces import download, plain
from dac_core.dashboard.common.view import View
from dac_core.dashboard.data import sources
from dac_core.dashboard.data.sources import TCGA, Given, kept
from dac_core.errors import InputError
from dac_core.locations import EXAMPLE_REPORTS
from dac_core.reports import columns as known
from dac_core.reports.columns import METADATA_COLUMNS, RECOGNISED_TASKS
from dac_core.reports.formats.choose import table_starts
from dac_core.reports.inbox import columns_that_fit
from dac_core.reports.limits import REPORT_CHARACTERS
from dac_core.reports.read import Read, Source
from dac_core.store.batches import truncation_lines
from dac_core.store.study import StudyFolder
from dac_core.triage.scored import ScoredReports
from dac_core.views.words import task_title
from dac_core.workflows.predict import score_new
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
FORMATS = "Text, PDF, Word, RTF, CSV, Excel, Parquet, JSON Lines, HL7, NAACCR XML, FHIR, or a zip of them."
KEY_TITLES = {"report_id": "Report id", "patient_id": "Patient id", "tumor_id": "Tumor id", "accession": "Accession"}
_TITLES = {**KEY_TITLES, "registry": "Lab or registry"}
_ROLES = (*KEY_TITLES, "registry", "year", "split", *RECOGNISED_TASKS)
_AS_WRITTEN = " as written"
_SAMPLE_ROWS = 5
_PER_LINE = 4

Choices = dict[str, tuple[str, ...]]


@dataclass(frozen=True)
class Checked:
    """``read.tasks`` is every column that could be learnt. The key changes when the read does."""

    name: str
    key: Hashable
    read: Read
    columns: Choices  # those that the user named


@dataclass(frozen=True)
class Tables:
    """The headers of the tables in a source, what they are recognised as, and the first table's first rows."""

    headers: list[str]
    recognised: Choices
    sample: pd.DataFrame


def ask_for_reports(form: str, study: StudyFolder | None = None) -> Checked | None:
    """Steps 1 and 2. ``study`` is the one that the reports will join, if there is one yet."""
    st.subheader("1\\. Give the reports", anchor=False)
    way = sources.choose_way("Reports from", form, *([TCGA] if study is None else []))
    given = sources.ask_for_tcga() if way == TCGA else sources.ask_for_files("Reports", form, way, hint=FORMATS)
    labels, on = (None, "") if way == TCGA else _ask_for_labels(f"{form}-labels")
    if given is None:
        sources.forget_kept(form)
        return None
    st.subheader("2\\. Check how they were read", anchor=False)
    return _check(form, given, labels, on, study)


def _ask_for_labels(form: str) -> tuple[Given | None, str]:
    if not st.toggle("The labels are in another file", key=form, persist_state="session"):
        return None, ""
    with st.container(border=True):
        way = sources.choose_way("Labels from", form)
        on = st.selectbox("Join them to the reports by", list(_JOINS), format_func=_JOINS.__getitem__, key=f"{form}-on")
        hint = "A table or NAACCR XML, such as one abstract a tumor."
        return sources.ask_for_files("Labels", form, way, hint=hint), on


def _check(form: str, given: Given, labels: Given | None, on: str, study: StudyFolder | None) -> Checked | None:
    files = (given.key, labels and labels.key)
    encoding = sources.ask_for_encoding(form, files, [one.source for one in (given, labels) if one])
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


def show_account(lines: Sequence[str], *, expanded: bool = False) -> None:
    with st.expander(plain(lines[0]), expanded=expanded, icon=":material/fact_check:"):
        st.markdown("\n".join(f"- {plain(line)}" for line in lines[1:]) or "Nothing was skipped.")


def own_reports(view: View) -> tuple[pd.Series, ScoredReports] | None:
    """The texts to explain and their scores, once there are any. They live in the session's memory alone."""
    source = selection.switch("Source", "source", {"paste": "Paste", "upload": "Upload"}, label_visibility="collapsed")
    return _pasted(view) if source == "paste" else _uploaded(view)


def _pasted(view: View) -> tuple[pd.Series, ScoredReports] | None:
    text = st.text_area("Report text", key="pasted", height=150, persist_state="session", placeholder="Paste a report")
    with st.container(horizontal=True, vertical_alignment="center"):
        asked = st.button("Explain", type="primary")
        st.caption("or try a synthetic example:", width="content")
        for path in sorted(EXAMPLE_REPORTS.glob("*.txt")):
            example = {"pasted": path.read_text(encoding="utf-8")}
            title = path.stem.replace("_", " ").capitalize()
            st.button(title, on_click=st.session_state.update, args=(example,), type="tertiary")
    if len(text) > REPORT_CHARACTERS:
        st.error(f"That is over the limit of {REPORT_CHARACTERS:,} characters for one report.")
    elif text.strip():
        reports = pd.DataFrame({"report_id": ["pasted text"], "text": [text]}, dtype=str)
        with st.spinner("Loading the model"):
            return reports["text"], score_new(view.study, [reports])
    elif asked:
        st.info("The box is empty. Paste the text of a report first.")
    return None


def _uploaded(view: View) -> tuple[pd.Series, ScoredReports] | None:
    uploads, model = sources.ask_for_uploads("Reports", "uploader", help=FORMATS), view.study.model
    if uploads is None:
        sources.forget_kept("upload")
        st.caption(FORMATS)
        return None
    encoding = sources.ask_for_encoding("upload", uploads.key, [uploads.source])
    read = kept(
        "upload-read", (uploads.key, encoding), lambda: read_reports(uploads.source(), encoding=encoding), "Reading"
    )
    basis = (uploads.key, encoding, view.study.stamp, model.sha256)
    scored = kept("upload-scores", basis, lambda: score_new(view.study, [read.reports]), "Scoring")
    show_account([*read.account.lines(), *truncation_lines(scored.reports["word_count"], model.max_words)])
    return read.reports["text"], scored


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
                place = headers.index(default[0]) + 1 if default else 0
                one = column.selectbox(label, ["", *headers], place, lambda header: header or "–", key=widget)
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
        known.check_task_name(header)
        if known.recognise(header) is None:
            return header
    return header + _AS_WRITTEN


def _header_of(task: str, headers: Sequence[str]) -> tuple[str, ...]:
    found = (known.find_header(name, headers) for name in (task, task.removesuffix(_AS_WRITTEN)))
    return tuple(headers[at] for at in found if at is not None)[:1]


def _corrections(chosen: Choices, recognised: Choices) -> Choices:
    """Only what was changed, so that files whose headers differ are each still recognised."""
    changed = {role: headers for role, headers in chosen.items() if headers != recognised.get(role, ())}
    # A header that is chosen for one role is recognised for no other, unless it is named for that one too.
    claimed = {header for headers in changed.values() for header in headers}
    return {role: headers for role, headers in chosen.items() if role in changed or claimed.intersection(headers)}


def _recognised(headers: Sequence[str]) -> Choices:
    roles = known.column_roles(headers, {})
    named: Choices = {role: (headers[at],) for role, at in roles.named.items()}
    return named | {"text": tuple(headers[at] for at in roles.text)}


def _merged(first: Mapping[str, tuple[str, ...]], second: Mapping[str, tuple[str, ...]]) -> Choices:
    return {role: tuple(dict.fromkeys((*first.get(role, ()), *second.get(role, ())))) for role in {*first, *second}}
