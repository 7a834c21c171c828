"""Which version of each report is current.

A reader states what it knows of a version in these columns, and ``resolve_versions`` does the rest.

``version_status``  final, corrected, appended, verified, preliminary or withdrawn; blank in a format without versions
``version_time``    when the lab issued it, in UTC
``version_sent``    when it was sent, which stands in for a missing time, or else its number; either breaks a tie
``version_parts``   the codes of the lab's orders that it reports on, or ``addendum``
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import fields

import pandas as pd

from dac_core.registry.version_history import ADDED_REASONS, Outcome, Version, settle
from dac_core.reports.identity import column, issuer_names, report_issuers
from dac_core.reports.status import (
    ADDENDUM,
    CORRECTED,
    READ_BY_OCR,
    SPARE_STATUS,
    STATUS,
    VERIFIED,
    resulting_status,
    status_of,
)

VERSION_COLUMNS = tuple(f"version_{part}" for part in ("status", "time", "sent", "parts", "text_start"))

_OTHER_PATIENT = "a correction of this accession names another patient"


def resolve_versions(reports: pd.DataFrame) -> pd.DataFrame:
    """The same rows, with the status that each has beside the others.

    The current version of a report takes in the text of any earlier ones that it adds to, and
    ``version_text_start`` says where its own begins. So a resolved table can be resolved again with later rows, with
    the same result as if all had come at once. The versions of a report share their ``report_id`` or ``accession``.
    """
    stated = column(reports, "version_status").reset_index(drop=True)
    if (stated == "").all():
        return reports
    resolved = reports.reset_index(drop=True)
    versions = list(_versions(resolved[_needs_a_look(resolved) & (stated != "")]))
    histories = _histories(versions)
    outcomes = {row: outcome for history in histories for row, outcome in settle(history).items()}
    for row in _claimed_for_another_patient(histories):
        outcomes[row].version_doubt = _OTHER_PATIENT
    status_column = SPARE_STATUS if SPARE_STATUS in resolved else STATUS
    resolved[status_column] = stated.map(resulting_status).where(stated != "", status_of(resolved)).astype(str)
    for part in fields(Outcome):
        name = status_column if part.name == STATUS else part.name
        values = pd.Series({row: getattr(outcome, part.name) for row, outcome in outcomes.items()}, dtype=str)
        if name in resolved or (values != "").any():
            before = resolved.get(name, column(resolved, name))
            resolved[name] = values.reindex(resolved.index).fillna(before)
    return resolved.set_axis(reports.index)


def first_versions(reports: pd.DataFrame) -> pd.Series:
    """For each row, the least index label among the versions of its report."""
    looked_at = reports[_needs_a_look(reports) & (column(reports, "version_status") != "")]
    firsts = {
        one.row: min(other.row for other in history) for history in _histories(_versions(looked_at)) for one in history
    }
    return pd.Series([firsts.get(row, row) for row in reports.index], index=reports.index, dtype=int)


def _needs_a_look(reports: pd.DataFrame) -> "pd.Series[bool]":
    """Most reports have one version, which is whole by itself."""
    flags = (column(reports, "version_parts") == ADDENDUM) | (column(reports, "version_status") == VERIFIED)
    for name in ("report_id", "accession"):
        keys = column(reports, name)
        flags |= keys.duplicated(keep=False) & (keys != "")
    return flags


def _versions(reports: pd.DataFrame) -> Iterator[Version]:
    """Each row as its reader gave it, without what an earlier resolution added."""
    names = (
        "report_id",
        "accession",
        "patient_id",
        "patient_issuer",
        "registry",
        "tumor_id",
        "unreadable",
        READ_BY_OCR,
    )
    table = pd.DataFrame({name: column(reports, name) for name in (*names, *VERSION_COLUMNS)})
    table = table.assign(issuer=report_issuers(reports), text=reports["text"])
    for row, cells in zip(table.index, table.to_dict("records"), strict=True):
        start = cells["version_text_start"]
        yield Version(
            row=row,
            report_id=cells["report_id"],
            accession=cells["accession"],
            issuer=issuer_names(cells["issuer"]),
            lab=issuer_names(cells["registry"]),
            patient=cells["patient_id"],
            patient_issuer=issuer_names(cells["patient_issuer"]),
            tumor=cells["tumor_id"],
            stated=cells["version_status"],
            time=cells["version_time"],
            sent=cells["version_sent"],
            parts=frozenset(cells["version_parts"].split()),
            text=cells["text"][int(start) if start.isdecimal() else 0 :],
            unreadable="; ".join(part for part in cells["unreadable"].split("; ") if part not in ADDED_REASONS),
            by_ocr=bool(cells[READ_BY_OCR]),
        )


def _histories(versions: Iterable[Version]) -> list[list[Version]]:
    """The versions of each report. One that could belong to several reports joins none."""
    histories: list[list[Version]] = []
    filed: dict[tuple[str, str, str | None], list[list[Version]]] = defaultdict(list)

    def candidates(kind: str, key: str, version: Version) -> list[list[Version]]:
        patients = (version.patient, "") if version.patient else (None,)
        found = (history for patient in patients for history in filed.get((kind, key, patient), ()))
        return [history for history in found if _may_be_one_report(history[0], version)]

    # Originals first, and of those the ones that say most of whose they are.
    for version in sorted(versions, key=lambda one: (one.amends, not one.patient, -len(one.issuer))):
        found = candidates("id", version.report_id, version)
        if not found and version.amends and version.accession:
            found = candidates("accession", version.accession, version)
        exact = [history for history in found if _owner(history[0]) == _owner(version)]
        if len(found := exact or found) == 1:
            found[0].append(version)
            continue
        histories.append([version])
        for patient in (version.patient, None):
            filed["id", version.report_id, patient].append(histories[-1])
            filed["accession", version.accession, patient].append(histories[-1])
    return histories


def _owner(version: Version) -> tuple[object, ...]:
    return version.issuer, version.patient, version.patient_issuer, version.tumor


def _may_be_one_report(first: Version, other: Version) -> bool:
    if first.stated == other.stated and not (other.amends or other.when or other.patient or other.issuer):
        return False  # An id and nothing else, as in two tables that both count their rows from 1.
    pairs = ((first.tumor, other.tumor), (first.accession, other.accession))
    issuers = ((first.issuer, other.issuer), (first.patient_issuer, other.patient_issuer))
    # One message may give the lab's number, and another only its name.
    same_issuer = all(one <= two | other.lab or two <= one | first.lab for one, two in issuers)
    return same_issuer and all(one == two or not (one and two) for one, two in pairs)


def _claimed_for_another_patient(histories: list[list[Version]]) -> Iterator[int]:
    """A correction without an original of its own may have moved a report to the right patient."""
    strays = {(first.accession, first.issuer): first for first, *_ in histories if first.stated == CORRECTED}
    for history in histories:
        first = history[0]
        stray = strays.get((first.accession, first.issuer))
        if first.accession and stray and (stray.patient, stray.patient_issuer) != (first.patient, first.patient_issuer):
            yield from (version.row for version in history)
