"""Give reports the labels that live in another file."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import product

from dac_core.errors import InputError
from dac_core.reports import columns
from dac_core.reports.account import JoinCounts, quoted
from dac_core.reports.columns import KEY_COLUMNS, RECOGNISED_TASKS, REVIEW_STATUS, patient_id_type
from dac_core.reports.formats.table import Record
from dac_core.reports.identity import issuer_names
from dac_core.reports.status import READ_BY_OCR

Keys = tuple[str, ...]

_USUAL_KEYS: tuple[Keys, ...] = (("report_id",), ("accession",), ("patient_id", "tumor_id"), ("patient_id",))
_OF_THE_TUMOR = ("registry", "year", "split")  # an abstract's specimen date may be of another of its reports
_OF_THE_PATIENT_ID = ("patient_id_type", "patient_issuer")
_FURTHER_ACCESSIONS = tuple(f"pathReportNumber{number}" for number in range(2, 6))
_OF_A_DOCUMENT = {"report_id", columns.ID_BY_FILE_NAME, "text", "unreadable", READ_BY_OCR}
_WAYS_TO_NAME = re.compile(r"(?P<number>\d+)|(?P<clia>\d\dd\d{7})|(?P<address>\w+:.*|[\d.]+)|(?P<name>.*)", re.DOTALL)


@dataclass(frozen=True)
class _Match:
    keys: Keys = ()
    positions: tuple[int, ...] = ()
    loosely: bool = False
    of_another: bool = False
    """Rows have an equal id, but it is of another issuer, another kind or another patient."""


def _issuer_of(record: Record, keys: Keys) -> frozenset[str]:
    """The names of whoever issued these keys of a record."""
    if "patient_id" not in keys:
        return issuer_names(record.get("report_issuer") or record.get("registry", ""))
    sender = "" if record.get("patient_id_type") == columns.REGISTRY_NUMBER else record.get("registry", "")
    return issuer_names(record.get("patient_issuer") or sender)


def _loosely(values: Keys) -> Keys:
    """Keys as they are after a spreadsheet: 007 is 7 and 7.0. A file's name may come with its ending."""
    return tuple(map(_bare, values))


@lru_cache(maxsize=1024)
def _bare(value: str) -> str:
    return re.sub(r"^0*(\d+)(\.0)?$", r"\1", re.sub(r"\.(txt|pdf|docx|rtf)$", "", value.casefold()))


def _values(record: Record, keys: Keys) -> Iterator[tuple[Keys, str]]:
    """An abstract lists up to five pathology reports, and can have both kinds of patient id."""
    accessions = {record.get(name, "") for name in ("accession", *_FURTHER_ACCESSIONS)} if "accession" in keys else {""}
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
    ours, theirs = _issuer_of(report, keys), _issuer_of(row, keys)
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
    issuers = (_issuer_of(record, ("patient_id",)) for record in (report, row))
    # A reference lab has its own number for the hospital's patient.
    comparable = REVIEW_STATUS in row or len(set(issuers)) == 1
    return comparable and any(all(pair) and len(set(_loosely(pair))) > 1 for pair in pairs)


def _differ(ours: frozenset[str], theirs: frozenset[str]) -> bool:
    """A lab's name and a registry's number may well be of one report, so only like is compared with like."""
    if not set(_loosely(tuple(ours))).isdisjoint(_loosely(tuple(theirs))):
        return False
    return not _ways(ours).isdisjoint(_ways(theirs))


def _ways(names: frozenset[str]) -> set[str | None]:
    return {found.lastgroup for name in names if (found := _WAYS_TO_NAME.fullmatch(name))}


class LabelJoin:
    """A report takes its labels only where there is no doubt of whose they are. The rest are listed."""

    def __init__(self, rows: Iterable[Record], *, on: Keys, own_tasks: Sequence[str]) -> None:
        self._tasks = (*RECOGNISED_TASKS, *own_tasks)
        sources = (f"{task}_source" for task in self._tasks)
        brought = (*KEY_COLUMNS[1:], *_OF_THE_TUMOR, *self._tasks, *sources, REVIEW_STATUS)
        kept = {*brought, "report_id", *on, *_FURTHER_ACCESSIONS, *columns.ISSUER_COLUMNS}
        self._rows = [{name: row[name] for name in row if name in kept or patient_id_type(name)} for row in rows]
        names = {name for row in self._rows for name in row}
        self.brings = names.intersection(brought)
        if names.isdisjoint(self._tasks):
            raise InputError("The labels' file has no column that was recognised as a task. Name the tasks to use.")
        self._keys = [keys for keys in ((on,) if on else _USUAL_KEYS) if names.issuperset(keys)]
        if not self._keys:
            wanted = quoted(name for name in on or KEY_COLUMNS if name not in names)
            raise InputError(f"The labels' file has no column to join by: looked for {wanted}.")
        # By keys, looseness and values: each row's position, and the type of the patient id that it is filed under.
        self._index: dict[tuple[Keys, bool, Keys], list[tuple[int, str]]] = defaultdict(list)
        for (position, row), keys in product(enumerate(self._rows), self._keys):
            for values, id_type in _values(row, keys):
                self._index[keys, False, values].append((position, id_type))
                self._index[keys, True, _loosely(values)].append((position, id_type))
        self.counts = JoinCounts(label_rows=len(self._rows))

    def attach(self, reports: Sequence[Record]) -> None:
        """Label the reports in place. All must be given at once, since two of them may claim one row."""
        matches = [self._match(report) for report in reports]
        contested = self._contested(reports, matches)
        for at, (report, match) in enumerate(zip(reports, matches, strict=True)):
            rows = [self._rows[position] for position in match.positions]
            name = report.get("report_id") or " ".join(report[key] for key in match.keys)
            if match.of_another:
                self.counts.of_another.append(name)
            elif not rows:
                self.counts.unmatched += 1
            elif at in contested or len({tuple(row.get(task, "") for task in self._tasks) for row in rows}) > 1:
                self.counts.ambiguous.append(name)
            else:
                self.counts.matched += 1
                self.counts.matched_loosely += match.loosely
                self._copy(rows, report)
        self.counts.unused_label_rows = len(self._rows) - len({at for match in matches for at in match.positions})

    def check_joined(self) -> None:
        """Refuse a join that no report had the keys for."""
        if not self.counts.keys:
            keys = " or ".join(" and ".join(keys) for keys in self._keys)
            raise InputError(f"The labels can be joined by {keys}, which the reports don't have.")

    def _keys_of(self, report: Record) -> list[Keys]:
        """The keys to look a report up by, in order."""
        shared = [keys for keys in self._keys if all(map(report.get, keys))]
        # A document has nothing but its file's name, which may be any one key.
        if not shared and report.keys() <= _OF_A_DOCUMENT and report.get("report_id"):
            shared = [keys for keys in self._keys if len(keys) == 1]
        # A report that a finer key fails to match may be of the patient's other tumor, or of none.
        return shared[:1] + [keys for keys in shared[1:] if keys != ("patient_id",)]

    def _match(self, report: Record) -> _Match:
        for keys in self._keys_of(report):
            if (tried := " and ".join(keys)) not in self.counts.keys:
                self.counts.keys.append(tried)
            wanted = list(_values(report, keys)) or [((report["report_id"],), "")]
            for loosely in (False, True):
                spelt = (((keys, loosely, _loosely(values) if loosely else values), ours) for values, ours in wanted)
                found = [(*entry, ours) for filed, ours in spelt for entry in self._index.get(filed, ())]
                if positions := {at for at, *types in found if _is_its_own(report, self._rows[at], keys, *types)}:
                    return _Match(keys, tuple(sorted(positions)), loosely)
            if found:
                return _Match(keys, of_another=True)
        return _Match()

    def _contested(self, reports: Sequence[Record], matches: list[_Match]) -> set[int]:
        """The reports that claim a row along with those of another issuer or patient, when it doesn't name theirs."""
        claims: dict[tuple[int, Keys], list[int]] = defaultdict(list)
        for at, match in enumerate(matches):
            for position in match.positions:
                claims[position, match.keys].append(at)
        contested: set[int] = set()
        for (position, keys), claimants in claims.items():
            if len(claimants) == 1 or set(keys).isdisjoint(KEY_COLUMNS):
                continue
            row, rightful = self._rows[position], claimants
            for names_of in (_issuer_of, _patient_of):
                owners = {at: names_of(reports[at], keys) for at in rightful}
                if len(set(filter(None, owners.values()))) > 1:
                    rightful = [at for at in rightful if owners[at] & names_of(row, keys)]
            contested.update(set(claimants).difference(rightful))
        return contested

    def _copy(self, rows: list[Record], report: Record) -> None:
        for task in self.brings.intersection(self._tasks):
            self._copy_label(task, rows, report)
        for name in self.brings.intersection((*KEY_COLUMNS, *_OF_THE_TUMOR)):
            if len(values := {row.get(name, "") for row in rows}) == 1 and not report.get(name):
                report[name] = values.pop()
                if name == "patient_id":
                    report.update({part: rows[0][part] for part in _OF_THE_PATIENT_ID if part in rows[0]})
        if status := max(row.get(REVIEW_STATUS, "") for row in rows):
            report[REVIEW_STATUS] = status

    def _copy_label(self, task: str, rows: list[Record], report: Record) -> None:
        """A label comes with its source. A model's own code never replaces the label that a report has."""
        label, source = rows[0].get(task, ""), max(row.get(f"{task}_source", "") for row in rows)
        if not label or (report.get(task) and source.casefold() == "automatic"):
            return
        self.counts.replaced += report.get(task, "") not in ("", label)
        report[task] = label
        if source:
            report[f"{task}_source"] = source


def _patient_of(record: Record, keys: Keys) -> frozenset[str]:
    return frozenset(_loosely((record.get("patient_id", ""),))) - {""}
