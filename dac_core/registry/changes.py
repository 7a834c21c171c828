"""What an export holds, given what the exports before it have said."""

from collections.abc import Iterable, Mapping

from dac_core.registry.naaccr import Record
from dac_core.registry.tumors import FINISHED, WITHDRAWN
from dac_core.reports.columns import REVIEW_STATUS

_NAMING = ("patient_id", "patient_issuer", "patient_id_type", "tumor_id")


def record_key(record: Record) -> str:
    """What a registry knows a tumor by."""
    return "\x1f".join(record.get(name, "") for name in _NAMING)


def is_finished(record: Record) -> bool:
    return record[REVIEW_STATUS] in FINISHED


def to_export(
    records: Iterable[Record], told: Mapping[str, Record], *, only_changed: bool, only_finished: bool
) -> dict[str, Record]:
    """By key. A tumor that was exported and is no more, after a merge or an intake taken back, is withdrawn.

    Even with ``only_finished``, an unfinished tumor is there if it was last exported as finished: that is news.
    """
    now = {record_key(record): record for record in records}
    for key, last in told.items():
        if key not in now:
            kept = {name: last[name] for name in (*_NAMING, "tumor_number", "report_ids", "registry") if name in last}
            now[key] = kept | {REVIEW_STATUS: WITHDRAWN}
    return {
        key: record
        for key, record in sorted(now.items())
        if not (only_changed and record == told.get(key))
        and (not only_finished or is_finished(record) or (key in told and is_finished(told[key])))
    }
