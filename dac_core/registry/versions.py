"""Which version of each report is current, whether the versions came in one file or over many nights.

A reader states what its file said of a version in these columns, and ``settle_versions`` does the rest.

``version_status``  final, corrected, appended, verified, preliminary or withdrawn; blank in a format without versions
``version_time``    when the lab issued it, in UTC
``version_sent``    when it was sent, which stands in for a missing time, or else its number; either breaks a tie
``version_parts``   the codes of the lab's orders that it reports on, or ``addendum``
``version_results`` ``order|code|sub-id:lines`` for each of an HL7 message's results, in the order of the text. One that
                    it deletes has a minus, and one that couldn't be had has 0. ``excerpt`` says that some are missing
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import partial

import pandas as pd

from dac_core.registry.version_history import EARLIER_PART, NO_REPORT, Version, settle_report
from dac_core.reports import status
from dac_core.reports.identity import column, has_own_id, issuer_names, report_issuers
from dac_core.reports.status import CORRECTED, VERIFIED, WITHDRAWN, resulting_status

LAST_SENT = "version_last_sent"  # of a row that stands for all the times that one message was sent


def settle_versions(reports: pd.DataFrame) -> tuple[pd.DataFrame, "pd.Series[int]"]:
    """The same rows with the status that each has beside the others, and for each the first row of its report.

    The current version takes in the text of any earlier ones that it adds to, and ``version_text_start`` says where its
    own begins. So a settled table can be settled again with later rows, as if all had come at once.
    """
    firsts, stated = reports.index.to_series(), column(reports, "version_status")
    has_id = has_own_id(reports)
    own_status = stated.map(resulting_status).where(has_id, status.status_of(reports)).astype(str)
    status_column = status.SPARE_STATUS if status.SPARE_STATUS in reports else status.STATUS
    settled = reports.assign(**{status_column: own_status})
    changes: dict[int, dict[str, str]] = {}
    first_rows: dict[int, int] = {}
    for versions in _by_report(_versions(reports[_may_have_versions(reports) & has_id & any(stated != "")])):
        first_rows |= dict.fromkeys((one.row for one in versions), min(one.row for one in versions))
        if any(one.stated for one in versions):
            changes |= settle_report(versions)
    table = pd.DataFrame.from_dict(changes, orient="index", dtype=str).rename(columns={status.STATUS: status_column})
    for name in table:
        if name in settled or (table[name] != "").any():
            settled[name] = table[name].reindex(settled.index).fillna(settled.get(name, column(settled, str(name))))
    firsts.update(pd.Series(first_rows, dtype=int))
    return settled, firsts


def own_texts(reports: pd.DataFrame) -> "pd.Series[str]":
    starts = zip(reports["text"], column(reports, "version_text_start"), strict=True)
    return pd.Series([text[int(at) if at.isdecimal() else 0 :] for text, at in starts], reports.index, dtype=str)


def is_row_counter(report_id: str) -> bool:
    """Such an id may well be another report's in the next table."""
    return report_id.isdecimal() and len(report_id) <= 6


def _may_have_versions(reports: pd.DataFrame) -> "pd.Series[bool]":
    """Most reports have one version, which is whole by itself."""
    flags = (column(reports, "version_parts") == status.ADDENDUM) | (column(reports, "version_status") == VERIFIED)
    flags |= column(reports, "version_text_start") != ""
    for name in ("report_id", "accession"):
        flags |= column(reports, name).duplicated(keep=False) & (column(reports, name) != "")
    return flags


def _versions(reports: pd.DataFrame) -> Iterator[Version]:
    cells = partial(column, reports)
    lacks = cells("unreadable").str.replace(f"(; )?({NO_REPORT}|{EARLIER_PART})", "", regex=True)
    # In the order of the fields.
    keys = (reports.index, *map(cells, ("report_id", "accession", "patient_id", "tumor_id")))
    names = (map(issuer_names, one) for one in (report_issuers(reports), cells("registry"), cells("patient_issuer")))
    stated = map(cells, ("version_status", "version_time", "version_sent", LAST_SENT, "version_results"))
    parts = (frozenset(one.split()) for one in cells("version_parts"))
    return map(Version, *keys, *names, *stated, parts, own_texts(reports), lacks, cells(status.READ_BY_OCR) != "")


def _by_report(versions: Iterable[Version]) -> list[list[Version]]:
    """The versions of each report. One that could belong to several reports joins none."""
    reports: list[list[Version]] = []
    filed: dict[tuple[str, str, str | None], dict[int, list[Version]]] = defaultdict(dict)

    def candidates(version: Version, patients: Iterable[str | None]) -> list[list[Version]]:
        keys = [("id", version.report_id), *([("accession", version.accession)] * version.amends)]
        for kind, key in keys:
            near = {at: one for patient in patients for at, one in filed.get((kind, key, patient), {}).items()}
            if key and (found := [one for one in near.values() if _may_be_one_report(one[0], version)]):
                return [one for one in found if _owner(one[0]) == _owner(version)] or found
        return []

    def originals_first(one: Version) -> tuple[bool, bool, bool, bool, int]:
        return one.stated == WITHDRAWN, one.amends, one.only_adds, not one.patient, -len(one.issuer)

    for version in sorted(versions, key=originals_first):
        found = candidates(version, (version.patient, "") if version.patient else (None,))
        if not found and version.stated == CORRECTED and (version.accession or not is_row_counter(version.report_id)):
            found = candidates(version, (None,))  # The correction is that the report is of another patient.
        if len(found) != 1:
            reports.append([])
        report = found[0] if len(found) == 1 else reports[-1]
        report.append(version)
        for patient in (version.patient or report[0].patient, None):
            for key in (("id", version.report_id), ("accession", version.accession)):
                filed[*key, patient][report[0].row] = report
    return reports


def _owner(version: Version) -> tuple[object, ...]:
    return version.issuer, version.patient, version.patient_issuer, version.tumor


def _may_be_one_report(first: Version, other: Version) -> bool:
    if not (first.stated and other.stated) and not (other.amends or other.stated == WITHDRAWN):
        return False  # Only the lab's word replaces a report that came in a format without versions.
    if first.stated == other.stated and not (other.amends or other.when or other.patient or other.issuer):
        return False  # An id and nothing else, as in two tables that both count their rows from 1.
    pairs = ((first.tumor, other.tumor), (first.accession, other.accession))
    issuers = ((first.issuer, other.issuer), (first.patient_issuer, other.patient_issuer))
    # One message may give the lab's number, and another only its name.
    same_issuer = all(one <= two | other.lab or two <= one | first.lab for one, two in issuers)
    return same_issuer and all(one == two or not (one and two) for one, two in pairs)
