"""Tumors, their reports and the log as rows of tables, and which of them an export holds."""

import textwrap
from collections.abc import Container, Iterable, Mapping, Sequence
from functools import partial

import pandas as pd

from dac_core.registry.log import WITHDRAWN, Entry, once_each
from dac_core.registry.naaccr import ID_JOINT, Record, list_cell
from dac_core.registry.primaries import Codes
from dac_core.registry.tumors import FINISHED, Tumor
from dac_core.reports.codes import NOT_REPORTABLE
from dac_core.reports.columns import REGISTRY_NUMBER, REVIEW_STATUS
from dac_core.reports.identity import IDENTITY_COLUMNS
from dac_core.reports.label_sources import AUTOMATIC, REVIEWED
from dac_core.reports.status import SPARE_STATUS

_CELL_CHARACTERS = 32_000
_REPORT_CELLS = (*IDENTITY_COLUMNS, "year", "unreadable")
_OF_REPORTS = ("specimen_dates", "report_labs")
_NAMING = ("patient_id", "patient_issuer", "patient_id_type", "tumor_id")
_PROVENANCE = ("uncertified_fields", "model", "policy", "coding_rules", "reviewed_by", "reviewed_at", "review_note")


def tumor_columns(tasks: Sequence[str]) -> list[str]:
    keys = ("registry", "patient_issuer", "patient_id_type", "tumor_number")
    sources = (f"{task}_source" for task in tasks)
    names = ["patient_id", "tumor_id", *tasks, REVIEW_STATUS, "report_ids", *keys, *sources, *_PROVENANCE, *_OF_REPORTS]
    return list(dict.fromkeys(names))


def tumor_records(tumor: Tumor, numbers: Sequence[int]) -> list[Record]:
    """One, and one more for each further primary that a person found in its reports. Blank cells are left out.

    An unfinished tumor has no codes: they would be a guess, or a decision that is in doubt.
    """
    whose = next((report for report in (*tumor.cited, *tumor.reports) if report.patient_key), tumor.cited[0])
    lab = "" if whose.cell("patient_id_type") == REGISTRY_NUMBER else whose.cell("registry")
    shared = {
        **{name: whose.cell(name) for name in ("patient_id", "patient_id_type", "registry")},
        "patient_issuer": whose.cell("patient_issuer") or lab,
        **_report_lists(tumor),
        **_provenance(tumor),
    }
    records = [
        {
            "tumor_id": f"{tumor.name}-{place + 1}" if place else tumor.name,
            "tumor_number": str(numbers[place]),
            **shared,
            **_with_sources(tumor, codes if tumor.status in FINISHED else {}),
        }
        for place, codes in enumerate([tumor.codes, *tumor.further])
    ]
    return [{name: value for name, value in record.items() if value} for record in records]


def report_table(tumors: Iterable[Tumor], tasks: Sequence[str]) -> pd.DataFrame:
    """A row for each current report, by row id, with its tumor's codes. It is a table of labels to train on."""
    rows = {}
    for tumor in tumors:
        codes = tumor.codes if tumor.status in FINISHED and not tumor.further else {}
        labels = dict.fromkeys(tasks, NOT_REPORTABLE) if tumor.status == NOT_REPORTABLE else codes
        shared = _provenance(tumor) | _with_sources(tumor, labels)
        for report in (report for report in tumor.reports if report.current):
            keys = {name: report.cell(name) for name in _REPORT_CELLS}
            rows[report.row] = keys | {SPARE_STATUS: report.status} | shared
    coded = [name for task in tasks for name in (task, f"{task}_source")]
    columns = dict.fromkeys([*_REPORT_CELLS, SPARE_STATUS, REVIEW_STATUS, *coded, *_PROVENANCE])
    return pd.DataFrame(list(rows.values()), index=list(rows), columns=list(columns), dtype=str).fillna("").sort_index()


def fitted_to_cells(table: pd.DataFrame) -> pd.DataFrame:
    """Text that is too long for an Excel cell runs on in further columns, which the reader joins again."""
    if "text" not in table or not (long := table["text"].str.len() > _CELL_CHARACTERS).any():
        return table
    wrap = partial(textwrap.wrap, replace_whitespace=False, expand_tabs=False, break_on_hyphens=False)
    parts = pd.DataFrame([wrap(text, _CELL_CHARACTERS) for text in table["text"][long]], index=table.index[long])
    further = parts.iloc[:, 1:].rename(columns=lambda part: f"text part {part + 1}")
    return table.assign(text=table["text"].mask(long, parts[0])).join(further).fillna("")


def log_table(
    entries: Sequence[Entry], in_force: Container[int], report_ids: Mapping[int, str], tasks: Sequence[str]
) -> pd.DataFrame:
    """``report_ids`` are by row, and lack those of an intake that was taken back."""
    rows = [
        {
            "entry": entry.id,
            "time": entry.time.isoformat(),
            "reviewer": entry.reviewer,
            "report_id": report_ids.get(entry.row, "(taken back)"),
            "action": entry.decision.action,
            **{
                task: ID_JOINT.join(codes.get(task, "") for codes in (entry.decision.codes, *entry.decision.further))
                for task in tasks
            },
            "entry_note": entry.decision.note,
            "stands": entry.row in report_ids and entry.id in in_force,
            "blind": entry.decision.blind,
            "undoes": str(entry.decision.undoes or ""),
            "replaces": " ".join(map(str, entry.decision.replaces)),
            "worksheet": entry.decision.worksheet,
            "policy": entry.policy,
            "model_sha256": entry.model_sha256,
        }
        for entry in entries
    ]
    return pd.DataFrame(rows)


def _report_lists(tumor: Tumor) -> dict[str, str]:
    """Three lists side by side, with a place for each report. A correction without a date has its original's."""
    dates = {
        (one.name, one.cell("registry")): one.specimen_date
        for one in (*tumor.reports, *tumor.cited)
        if one.specimen_date
    }
    cited = dict.fromkeys((one.name, one.cell("registry")) for one in tumor.cited)
    lists = zip(*((name, dates.get((name, lab), ""), lab) for name, lab in cited), strict=True)
    return dict(zip(("report_ids", *_OF_REPORTS), map(list_cell, lists), strict=True))


def _with_sources(tumor: Tumor, codes: Codes) -> dict[str, str]:
    source = AUTOMATIC if tumor.status == AUTOMATIC else REVIEWED
    return {**codes, **{f"{task}_source": source for task in codes}}


def _provenance(tumor: Tumor) -> dict[str, str]:
    entries = once_each(tumor.decisions)
    certified = {task for report in tumor.cited if report.certified and report.codes for task in report.required}
    uncertified = (task for task in tumor.codes if tumor.status == AUTOMATIC and task not in certified)
    return {
        REVIEW_STATUS: tumor.status,
        "uncertified_fields": ", ".join(uncertified),
        "model": _joined(report.queue.model for report in tumor.cited),
        "policy": _joined(report.queue.policy for report in tumor.cited),
        "coding_rules": _joined(str(rule) for report in tumor.cited for rule in report.queue.rules),
        "reviewed_by": _joined(entry.reviewer for entry in entries),
        "reviewed_at": max((entry.time.isoformat() for entry in entries), default=""),
        "review_note": _joined(entry.decision.note for entry in entries),
    }


def _joined(values: Iterable[str]) -> str:
    return ID_JOINT.join(dict.fromkeys(filter(None, values)))


def record_key(record: Record) -> str:
    """What a registry knows a tumor by."""
    return "\x1f".join(record.get(name, "") for name in _NAMING)


def is_finished(record: Record) -> bool:
    return record[REVIEW_STATUS] in FINISHED


def to_export(
    records: Iterable[Record],
    exported: Mapping[str, Record],
    marked: Mapping[str, Record] | None,
    *,
    only_finished: bool,
) -> dict[str, Record]:
    """By key, given the last that any export said of each tumor. With ``marked``, only what differs from that.

    A tumor that was exported and is no more, after a merge or an intake taken back, is withdrawn. Even with
    ``only_finished``, an unfinished tumor is there if it was last exported as finished: that is news.
    """
    now = {record_key(record): record for record in records}
    for key, last in exported.items():
        if key not in now:
            kept = {name: last[name] for name in (*_NAMING, "tumor_number", "report_ids", "registry") if name in last}
            now[key] = kept | {REVIEW_STATUS: WITHDRAWN}

    def is_wanted(key: str) -> bool:
        mark = marked.get(key) if marked else None
        # The labs come with the reports' ids, and are no news by themselves.
        if mark and {**mark, "report_labs": ""} == {**now[key], "report_labs": ""}:
            return False
        return not only_finished or any(is_finished(one) for one in (now[key], exported.get(key), mark) if one)

    return {key: now[key] for key in sorted(filter(is_wanted, now), key=lambda key: _reading_order(now[key]))}


def _reading_order(record: Record) -> list[str]:
    return [record.get(name, "") for name in (*_NAMING[:-1], "report_ids", "tumor_id")]
