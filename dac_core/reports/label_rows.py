"""Find the rows of a labels' file that a report's keys point to."""

import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache

from dac_core.reports.columns import REGISTRY_NUMBER, REVIEW_STATUS, patient_id_type
from dac_core.reports.formats.table import Record
from dac_core.reports.identity import issuer_names
from dac_core.reports.status import READ_BY_OCR

Keys = tuple[str, ...]

FURTHER_ACCESSIONS = tuple(f"pathReportNumber{number}" for number in range(2, 6))
_OF_A_DOCUMENT = {"report_id", "text", "unreadable", READ_BY_OCR}
_WAYS_TO_NAME = re.compile(r"(?P<number>\d+)|(?P<clia>\d\dd\d{7})|(?P<address>\w+:.*|[\d.]+)|(?P<name>.*)", re.DOTALL)


@dataclass(frozen=True)
class Match:
    keys: Keys = ()
    positions: tuple[int, ...] = ()
    loosely: bool = False
    of_another: bool = False
    """Rows have an equal id, but it is of another issuer, another kind or another patient."""


class LabelRows:
    """Rows of labels, indexed by each set of keys in turn."""

    def __init__(self, rows: list[Record], keys: list[Keys]) -> None:
        self.rows = rows
        self.keys = keys
        # Each entry is a row's position, and the type of the patient id that it is filed under.
        self._exact: dict[tuple[Keys, Keys], list[tuple[int, str]]] = defaultdict(list)
        self._loose: dict[tuple[Keys, Keys], list[tuple[int, str]]] = defaultdict(list)
        for position, row in enumerate(rows):
            for names in keys:
                for values, id_type in _values(row, names):
                    self._exact[names, values].append((position, id_type))
                    self._loose[names, loosely(values)].append((position, id_type))

    def keys_of(self, report: Record) -> list[Keys]:
        """The keys to look a report up by, in order."""
        shared = [keys for keys in self.keys if all(map(report.get, keys))]
        # A document has nothing but its file's name, which may be any one key.
        if not shared and report.keys() <= _OF_A_DOCUMENT and report.get("report_id"):
            shared = [keys for keys in self.keys if len(keys) == 1]
        # A report that a finer key fails to match may be of the patient's other tumor, or of none.
        return shared[:1] + [keys for keys in shared[1:] if keys != ("patient_id",)]

    def match(self, report: Record) -> Match:
        for keys in self.keys_of(report):
            wanted = list(_values(report, keys)) or [((report["report_id"],), "")]
            equal = False
            for index, spelling in ((self._exact, tuple), (self._loose, loosely)):
                found = [(*entry, ours) for values, ours in wanted for entry in index.get((keys, spelling(values)), ())]
                equal = equal or bool(found)
                if positions := {at for at, *types in found if _is_its_own(report, self.rows[at], keys, *types)}:
                    return Match(keys, tuple(sorted(positions)), loosely=index is self._loose)
            if equal:
                return Match(keys, of_another=True)
        return Match()


def issuer_of(record: Record, keys: Keys) -> frozenset[str]:
    """The names of whoever issued these keys of a record."""
    if "patient_id" not in keys:
        return issuer_names(record.get("report_issuer") or record.get("registry", ""))
    sender = "" if record.get("patient_id_type") == REGISTRY_NUMBER else record.get("registry", "")
    return issuer_names(record.get("patient_issuer") or sender)


def loosely(values: Keys) -> Keys:
    """Keys as they are after a spreadsheet: 007 is 7 and 7.0. A file's name may come with its ending."""
    return tuple(map(_bare, values))


@lru_cache(maxsize=1024)
def _bare(value: str) -> str:
    return re.sub(r"^0*(\d+)(\.0)?$", r"\1", re.sub(r"\.(txt|pdf|docx|rtf)$", "", value.casefold()))


def _values(record: Record, keys: Keys) -> Iterator[tuple[Keys, str]]:
    """An abstract lists up to five pathology reports, and can have both kinds of patient id."""
    accessions = {record.get(name, "") for name in ("accession", *FURTHER_ACCESSIONS)} if "accession" in keys else {""}
    for id_type, patient in _patient_ids(record).items() if "patient_id" in keys else [("", "")]:
        for accession in accessions:
            chosen = {"accession": accession, "patient_id": patient}
            if all(values := tuple(chosen.get(key, record.get(key, "")) for key in keys)):
                yield values, id_type


def _patient_ids(record: Record) -> dict[str, str]:
    further = {id_type: value for name, value in record.items() if value and (id_type := patient_id_type(name))}
    return further | {record.get("patient_id_type", ""): record.get("patient_id", "")}


def _is_its_own(report: Record, row: Record, keys: Keys, row_type: str, report_type: str) -> bool:
    sides = ((report, report_type), (row, row_type))
    is_main_id = ["patient_id" not in keys or id_type == record.get("patient_id_type", "") for record, id_type in sides]
    if row_type != report_type and not (all(is_main_id) and "" in (row_type, report_type)):
        return False
    if _of_another_patient(report, row):
        return False
    if not all(is_main_id):
        return True
    ours, theirs = issuer_of(report, keys), issuer_of(row, keys)
    stated = "patient_issuer" if "patient_id" in keys else "report_issuer"
    if not row.get(stated):
        ours |= issuer_names(report.get("registry", ""))
    return not _differ(ours, theirs)


def _of_another_patient(report: Record, row: Record) -> bool:
    """Only ids of one kind can be compared. A review's export has the ids that its reports came with."""
    ours, theirs = _patient_ids(report), _patient_ids(row)
    pairs = [(ours[id_type], theirs[id_type]) for id_type in ours.keys() & theirs.keys() if id_type]
    if REVIEW_STATUS in row:
        pairs.append((report.get("patient_id", ""), row.get("patient_id", "")))
    issuers = (issuer_of(record, ("patient_id",)) for record in (report, row))
    # A reference lab has its own number for the hospital's patient.
    comparable = REVIEW_STATUS in row or len(set(issuers)) == 1
    return comparable and any(all(pair) and len(set(loosely(pair))) > 1 for pair in pairs)


def _differ(ours: frozenset[str], theirs: frozenset[str]) -> bool:
    """A lab's name and a registry's number may well be of one report, so only like is compared with like."""
    if not set(loosely(tuple(ours))).isdisjoint(loosely(tuple(theirs))):
        return False
    return not _ways(ours).isdisjoint(_ways(theirs))


def _ways(names: frozenset[str]) -> set[str | None]:
    return {found.lastgroup for name in names if (found := _WAYS_TO_NAME.fullmatch(name))}
