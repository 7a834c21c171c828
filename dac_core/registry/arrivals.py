"""A night's reports beside those that came before: which are repeats, and what must be stored.

A *delivery* is one coming of a report: its ``digest``, when it was ``sent``, and a hash of its ``file``'s name. A
report is on record as long as an intake that delivered it stands.
"""

import hashlib
from collections.abc import Collection
from pathlib import PurePath
from typing import NamedTuple

import pandas as pd

from dac_core.registry.versions import LAST_SENT, is_row_counter, own_texts, settle_versions
from dac_core.reports.columns import SOURCE_FILE, SPECIMEN_DATE
from dac_core.reports.identity import column, has_own_id, patient_keys, report_keys, text_keys
from dac_core.reports.status import CURRENT, FINAL, SPARE_STATUS, STATUS, SUPERSEDED, status_of, with_status_named

DIGEST = "report_digest"  # shared by a report and its repeats

_ID_USED_AGAIN = "an earlier report has this id and another text or patient; this may correct it, or be another report"


class Arrivals(NamedTuple):
    """What a night adds: its reports that are no repeats, and then any earlier ones that now read otherwise."""

    reports: pd.DataFrame
    new: int = 0
    replaced: int = 0
    unreadable: int = 0


def digests(reports: pd.DataFrame) -> pd.Series:
    """When and in which file a report was sent is no part of it, and nor are its labels. Studies store these."""
    ids, patients, stated = report_keys(reports), patient_keys(reports), column(reports, "version_status")
    others = (column(reports, name) for name in ("tumor_id", "accession", "version_time", "version_parts"))
    traits = pd.concat([ids, patients, stated.replace(FINAL, ""), *others], axis=1, ignore_index=True)
    content = text_keys(own_texts(reports)).str.cat(traits, sep="\x1e")
    # Without an id, only the date tells a patient's second cancer from the first, if both have the same words.
    content += column(reports, SPECIMEN_DATE).where((ids == "") & (patients != ""), "")
    # Two rows of one file with nothing but the same words may well be two patients.
    place = content.groupby([content, column(reports, SOURCE_FILE)]).cumcount().where(ids + patients == "", 0)
    return (content + place.astype(str)).map(_hash).astype(str)


def deliveries_of(reports: pd.DataFrame) -> pd.DataFrame:
    """A file may be named after its patient, so its name is kept only as a hash."""
    files = zip(reports[DIGEST], column(reports, SOURCE_FILE), strict=True)
    hashes = [file and _hash(digest + PurePath(file).name)[:16] for digest, file in files]
    return pd.DataFrame({"digest": reports[DIGEST], "sent": column(reports, "version_sent"), "file": hashes}, dtype=str)


def with_times_sent(reports: pd.DataFrame, deliveries: pd.DataFrame) -> pd.DataFrame:
    """A report is stored once, and stands for the first and the last time that it was sent."""
    sent = deliveries[deliveries["sent"] != ""].sort_values("sent")
    if sent.empty:
        return reports
    ends = {"version_sent": sent.drop_duplicates("digest"), LAST_SENT: sent.drop_duplicates("digest", keep="last")}
    times = {name: reports[DIGEST].map(end.set_index("digest")["sent"]).astype(str) for name, end in ends.items()}
    return reports.assign(**{name: time.fillna(column(reports, "version_sent")) for name, time in times.items()})


def arrivals(stored: pd.DataFrame, fresh: pd.DataFrame) -> Arrivals:
    """``stored`` are the reports on record, by row id, of which the ``fresh`` ones may be versions."""
    stored, fresh = with_spare_status(stored), with_spare_status(fresh)
    start = int(stored.index.max()) + 1 if len(stored) else 0
    both, firsts, _ = _settled(pd.concat([stored, fresh.set_axis(pd.RangeIndex(start, start + len(fresh)))]))
    before, tonight = both[both.index < start], both[both.index >= start]
    replaced = firsts[tonight.index] != tonight.index
    unreadable = (tonight["text"] == "") & (tonight["unreadable"] != "")
    counts = (~replaced & ~unreadable, replaced & ~unreadable, unreadable)
    table = _to_store(pd.concat([tonight, before[_reads_otherwise(before, stored)]]), fresh.columns)
    return Arrivals(table, *(int(flags.sum()) for flags in counts))


def after_removal(stored: pd.DataFrame) -> tuple[pd.DataFrame, list[int]]:
    """Of the versions that are left of some reports: what must be stored anew, and the rows that must go too.

    Those have taken in words which may be a removed version's.
    """
    settled, _, _ = _settled(stored)
    is_joined = column(stored, "version_text_start") != ""
    stale = stored.index[is_joined & (settled["text"].reindex(stored.index) != stored["text"])]
    anew = settled[_reads_otherwise(settled, stored) | settled.index.isin(stale)]
    return _to_store(anew, ("text", "unreadable")), stale.tolist()


def version_states(stored: pd.DataFrame) -> pd.DataFrame:
    """Each report's ``status`` beside the others, and a ``version_key`` that its versions share."""
    settled, _, earliest = _settled(stored)
    keys = settled[DIGEST][earliest].set_axis(settled[DIGEST])
    statuses = status_of(settled).reindex(stored.index, fill_value=SUPERSEDED)
    return pd.DataFrame({"status": statuses, "version_key": stored[DIGEST].map(keys)})


def with_spare_status(table: pd.DataFrame) -> pd.DataFrame:
    """So that tables can be joined, of which one has a ``status`` column of the user's own."""
    return table if SPARE_STATUS in table else table.rename(columns={STATUS: SPARE_STATUS})


def _settled(reports: pd.DataFrame) -> tuple[pd.DataFrame, pd.Series, pd.Series]:
    """The reports, each one's first version, and the first row that may be a version of it.

    Where nothing orders two texts of one id, both stay current. The later is held, so that a person sees them together.
    """
    latest = reports[~reports[DIGEST].duplicated(keep="last")].fillna("")  # A report may have been stored anew.
    settled, firsts = settle_versions(latest.assign(version_doubt=""))
    ids, patients = report_keys(settled), patient_keys(settled)
    counts_rows = column(settled, "report_id").map(is_row_counter).astype(bool)
    keys = [ids, patients.where(counts_rows, ""), column(settled, "tumor_id"), column(settled, "accession")]
    unordered = column(settled, "version_time") + column(settled, "version_sent") == ""
    trusted = has_own_id(settled) & (~counts_rows | (patients != ""))
    earliest = firsts.groupby([*keys, trusted]).transform("min").where(unordered & trusted, firsts)
    earliest = earliest.groupby(firsts).transform("min")
    doubts = settled["version_doubt"].mask((earliest != firsts) & (settled["version_doubt"] == ""), _ID_USED_AGAIN)
    return settled.assign(version_doubt=doubts), firsts, earliest


def _reads_otherwise(settled: pd.DataFrame, stored: pd.DataFrame) -> pd.Series:
    """An addendum, for one, does once its report has come. It is then stored and coded anew."""
    names = ("text", "unreadable", "version_doubt", SPARE_STATUS)
    changed = pd.concat([column(settled, name) != column(stored, name)[settled.index] for name in names], axis=1)
    return changed.any(axis=1) & status_of(settled).isin(CURRENT)


def _to_store(table: pd.DataFrame, wanted: Collection[str]) -> pd.DataFrame:
    names = [name for name in table.columns if name != LAST_SENT and (name in wanted or (table[name] != "").any())]
    return with_status_named(table[names].reset_index(drop=True))


def _hash(text: str) -> str:
    return hashlib.blake2b(text.encode(errors="replace"), digest_size=16).hexdigest()
