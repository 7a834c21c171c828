"""Telling a night's reports from those that came before: which are repeats, and which are other versions."""

import hashlib
from dataclasses import dataclass
from datetime import datetime

import pandas as pd

from dac_core.registry.versions import VERSION_COLUMNS, first_versions, resolve_versions
from dac_core.reports.columns import ID_BY_POSITION, SOURCE_FILE
from dac_core.reports.identity import IDENTITY_COLUMNS, column, patient_keys, report_issuers, report_keys, text_keys
from dac_core.reports.status import (
    ADDENDUM,
    CURRENT,
    FINAL,
    READ_BY_OCR,
    SPARE_STATUS,
    STATUS,
    SUPERSEDED,
    is_only_addendum,
    status_of,
    with_status_named,
)

DIGEST = "report_digest"  # shared by a report and its repeats
KEPT_COLUMNS = (*IDENTITY_COLUMNS, *VERSION_COLUMNS, SPARE_STATUS, READ_BY_OCR, "unreadable", "version_doubt", "year")
"""With its text, all that it takes to set a report against later ones."""

_ROW_COUNTER = r"\d{1,6}"


@dataclass(frozen=True, eq=False)
class Arrivals:
    """What a night adds: its reports that are no repeats, and then any earlier ones that now read otherwise."""

    reports: pd.DataFrame
    new: int = 0
    replaced: int = 0
    unreadable: int = 0


def digests(reports: pd.DataFrame) -> pd.Series:
    """When and in which file a report was sent is no part of it, and nor are its labels."""
    starts = column(reports, "version_text_start")
    own_texts = pd.Series(
        [text[int(at or 0) :] for text, at in zip(reports["text"], starts, strict=True)], reports.index
    )
    ids, patients, stated = (
        report_keys(reports).mask(_has_no_id(reports), ""),
        patient_keys(reports),
        column(reports, "version_status"),
    )
    others = (column(reports, name) for name in ("tumor_id", "accession", "version_time", "version_parts"))
    traits = pd.concat([ids, patients, stated.replace(FINAL, ""), *others], axis=1, ignore_index=True)
    content = text_keys(own_texts).str.cat(traits, sep="\x1e")
    # Two rows of one file with nothing but the same words may well be two patients.
    place = content.groupby([content, column(reports, SOURCE_FILE)]).cumcount().where(ids + patients == "", 0)
    both = zip(content, place, strict=True)
    hashes = [
        hashlib.blake2b(f"{one}{count}".encode(errors="replace"), digest_size=16).hexdigest() for one, count in both
    ]
    return pd.Series(hashes, reports.index, dtype=str)


def as_versions(reports: pd.DataFrame, arrived: datetime) -> pd.DataFrame:
    """Where a format has no versions, a report that comes again with other words is taken as corrected.

    Not so where its id can't be trusted: it is made up, is in its file twice, or looks like a count of rows.
    """
    files = column(reports, SOURCE_FILE)
    twice = pd.DataFrame({"id": report_keys(reports), "patient": patient_keys(reports), "file": files}).duplicated(
        keep=False
    )
    alone = (patient_keys(reports) == "") & (report_issuers(reports) == "")
    counter = alone & column(reports, "report_id").str.fullmatch(_ROW_COUNTER)
    plain = (column(reports, "version_status") == "") & ~(_has_no_id(reports) | twice | counter)
    sent = pd.Series([f"{arrived:%Y-%m-%dT%H:%M:%S.%f} {file:06}" for file in pd.factorize(files)[0]], reports.index)
    return reports.assign(
        version_status=column(reports, "version_status").mask(plain, FINAL),
        version_sent=column(reports, "version_sent").mask(plain, sent),
        version_parts=column(reports, "version_parts").mask(plain & reports["text"].map(is_only_addendum), ADDENDUM),
    )


def set_against(earlier: pd.DataFrame, fresh: pd.DataFrame) -> Arrivals:
    """``earlier`` are the stored reports, by row id, of which the ``fresh`` ones may be versions."""
    fresh = fresh if SPARE_STATUS in fresh else fresh.rename(columns={STATUS: SPARE_STATUS})
    start = int(earlier.index.max()) + 1 if len(earlier) else 0
    both = _resolved(pd.concat([earlier, fresh.set_axis(pd.RangeIndex(start, start + len(fresh)))]))
    before, tonight = both[both.index < start], both[both.index >= start]
    # An addendum, for one, reads otherwise once its report has come. It is stored and coded anew.
    names = ("text", "unreadable", "version_doubt", SPARE_STATUS)
    changed = pd.concat([column(before, name) != column(earlier, name)[before.index] for name in names], axis=1)
    restated = before[changed.any(axis=1) & status_of(before).isin(CURRENT)]
    replaced = first_versions(both)[tonight.index] != tonight.index
    unreadable = (tonight["text"] == "") & (tonight["unreadable"] != "")
    stored = pd.concat([tonight, restated], ignore_index=True)
    stored = stored[[name for name in stored if name in fresh or (stored[name] != "").any()]]
    counts = (~replaced & ~unreadable, replaced & ~unreadable, unreadable)
    return Arrivals(with_status_named(stored), *(int(flags.sum()) for flags in counts))


def with_other_versions(reports: pd.DataFrame) -> pd.Series:
    """Which reports share an id or an accession with another."""
    keys = [column(reports, name) for name in ("report_id", "accession")]
    return pd.concat([one.duplicated(keep=False) & (one != "") for one in keys], axis=1).any(axis=1)


def version_states(reports: pd.DataFrame) -> pd.DataFrame:
    """Each report's ``status`` beside the others, and a ``version_key`` that its versions share."""
    latest = _resolved(reports)
    keys = latest[DIGEST][first_versions(latest)].set_axis(latest[DIGEST])
    statuses = status_of(latest).reindex(reports.index, fill_value=SUPERSEDED)
    return pd.DataFrame({"status": statuses, "version_key": reports[DIGEST].map(keys)})


def _resolved(reports: pd.DataFrame) -> pd.DataFrame:
    """The reports are in order of arrival. Of one that was stored anew, only that last copy counts."""
    return resolve_versions(reports[~reports[DIGEST].duplicated(keep="last")].fillna(""))


def _has_no_id(reports: pd.DataFrame) -> pd.Series:
    return column(reports, ID_BY_POSITION) != ""
