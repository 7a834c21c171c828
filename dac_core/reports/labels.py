"""Put a record's labels into our spelling, and join labels that live in another file."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence

from dac_core.errors import InputError
from dac_core.reports.account import Account, JoinCounts, quoted
from dac_core.reports.codes import NOT_REPORTABLE, is_placeholder, normalise_split, normalise_year, read_label
from dac_core.reports.columns import (
    KEY_COLUMNS,
    METADATA_COLUMNS,
    RECOGNISED_TASKS,
    RESERVED_CLASSES,
    REVIEW_STATUS,
    TUMOR_TASKS,
)
from dac_core.reports.formats.table import Record

Keys = tuple[str, ...]

_USUAL_KEYS: tuple[Keys, ...] = (("report_id",), ("accession",), ("patient_id", "tumor_id"), ("patient_id",))
_STUDY_COLUMNS = {"row", "role"}  # a study adds its own
_FURTHER_ACCESSIONS = tuple(f"pathReportNumber{number}" for number in range(2, 6))


def normalise_record(record: Record, own_tasks: Iterable[str], account: Account) -> None:
    """Respell labels, year and split in place, and fill in what one code implies of another."""
    implied: list[tuple[str, str, str]] = []
    for task in (*RECOGNISED_TASKS, *own_tasks):
        if not (written := record.get(task)):
            continue
        stated = read_label(task, written)
        if stated is None:
            account.not_understood.setdefault(task, Counter())[written] += 1
        record[task] = dict(stated or ()).get(task, "")
        if record[task].casefold() in RESERVED_CLASSES:
            raise InputError(f"The task '{task}' has a class '{written}', a name that the model keeps for itself.")
        implied += [(*pair, record.get(f"{task}_source", "")) for pair in stated or () if pair[0] != task]
    implied += _not_reportable_throughout(record)
    for task, code, source in implied:
        if not record.get(task):
            record[task] = code
            if source:
                record[f"{task}_source"] = source
        elif record[task] != code:
            account.conflicts[task] += 1
    for key in KEY_COLUMNS[1:]:
        if record.get(key) and is_placeholder(record[key]):
            record[key] = ""
            account.note(f"A {key} such as 'N/A' or 'unknown' was taken as missing.")
    for name in _STUDY_COLUMNS.intersection(record):
        record[f"{name} (as given)"] = record.pop(name)
    for column, normalise in (("year", normalise_year), ("split", normalise_split)):
        if written := record.get(column):
            value = normalise(written)
            record[column] = value or ""
            if value is None:
                account.not_understood.setdefault(column, Counter())[written] += 1


def _not_reportable_throughout(record: Record) -> list[tuple[str, str, str]]:
    """Registries write it in one column and leave the rest blank, which would keep the report out of every test."""
    stated = [task for task in TUMOR_TASKS if record.get(task)]
    if not stated or any(record[task] != NOT_REPORTABLE for task in stated):
        return []
    source = record.get(f"{stated[0]}_source", "")
    return [(task, NOT_REPORTABLE, source) for task in TUMOR_TASKS if task in record]


class LabelJoin:
    """Rows of labels, ready to be looked up by each report's keys."""

    def __init__(self, rows: Iterable[Record], *, on: Keys, own_tasks: Sequence[str]) -> None:
        self._tasks = (*RECOGNISED_TASKS, *own_tasks)
        sources = (f"{task}_source" for task in self._tasks)
        self._brought = (*KEY_COLUMNS[1:], *METADATA_COLUMNS, *self._tasks, *sources, REVIEW_STATUS)
        kept = {*self._brought, "report_id", *on, *_FURTHER_ACCESSIONS}
        self._rows = [{name: value for name, value in row.items() if name in kept} for row in rows]
        self.columns = {name for row in self._rows for name in row}
        self.brings = self.columns.intersection(self._brought)
        if self.columns.isdisjoint(self._tasks):
            raise InputError("The labels' file has no column that was recognised as a task. Name the tasks to use.")
        self._keys = [keys for keys in ((on,) if on else _USUAL_KEYS) if self.columns.issuperset(keys)]
        if not self._keys:
            wanted = quoted(name for name in on or KEY_COLUMNS if name not in self.columns)
            raise InputError(f"The labels' file has no column to join by: looked for {wanted}.")
        self._exact: dict[tuple[Keys, Keys], list[int]] = defaultdict(list)
        self._loose: dict[tuple[Keys, Keys], list[int]] = defaultdict(list)
        for position, row in enumerate(self._rows):
            for keys, values in self._key_values(row):
                self._exact[keys, values].append(position)
                self._loose[keys, _loosely(values)].append(position)
        self._used: set[int] = set()
        self.counts = JoinCounts(label_rows=len(self._rows), unused_label_rows=len(self._rows))

    def attach(self, report: Record) -> None:
        """Give the report its labels, if the rows that match it agree."""
        rows = self._matches(report)
        if not rows:
            self.counts.unmatched += 1
        elif len({tuple(row.get(task, "") for task in self._tasks) for row in rows}) > 1:
            self.counts.ambiguous += 1
        else:
            self.counts.matched += 1
            self._copy(rows, report)

    def check_joined(self) -> None:
        """Refuse a join that no report had the keys for."""
        if not self.counts.keys:
            keys = " or ".join(" and ".join(keys) for keys in self._keys)
            raise InputError(f"The labels can be joined by {keys}, which the reports don't have.")

    def _key_values(self, row: Record) -> Iterator[tuple[Keys, Keys]]:
        for keys in self._keys:
            # An abstract lists up to five pathology reports.
            for accession in {row.get(name, "") for name in ("accession", *_FURTHER_ACCESSIONS)}:
                values = tuple(accession if key == "accession" else row.get(key, "") for key in keys)
                if all(values):
                    yield keys, values

    def _keys_of(self, report: Record) -> list[tuple[Keys, Keys]]:
        """The keys and values to look a report up by, in order."""
        shared = [(keys, tuple(report[key] for key in keys)) for keys in self._keys if all(map(report.get, keys))]
        # A document has nothing but its file's name, which may be any one key.
        if not shared and report.keys() <= {"report_id", "text", "unreadable"} and report.get("report_id"):
            shared = [(keys, (report["report_id"],)) for keys in self._keys if len(keys) == 1]
        # A report that a finer key fails to match may be of the patient's other tumor, or of none.
        return shared[:1] + [found for found in shared[1:] if found[0] != ("patient_id",)]

    def _matches(self, report: Record) -> list[Record]:
        for keys, values in self._keys_of(report):
            if (described := " and ".join(keys)) not in self.counts.keys:
                self.counts.keys.append(described)
            exact = self._exact.get((keys, values))
            if positions := exact or self._loose.get((keys, _loosely(values))):
                self.counts.matched_loosely += not exact
                positions = [at for at in positions if not _of_another_patient(self._rows[at], report)]
                self._used.update(positions)
                self.counts.unused_label_rows = len(self._rows) - len(self._used)
                return [self._rows[position] for position in positions]
        return []

    def _copy(self, rows: list[Record], report: Record) -> None:
        for task in self.brings.intersection(self._tasks):
            self._copy_label(task, rows, report)
        for name in self.brings.intersection((*KEY_COLUMNS, *METADATA_COLUMNS)):
            if len(values := {row.get(name, "") for row in rows}) == 1 and not report.get(name):
                report[name] = values.pop()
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


def _of_another_patient(row: Record, report: Record) -> bool:
    """A review's export is of one batch, and another file's reports may use the same ids."""
    patients = (row.get("patient_id", ""), report.get("patient_id", ""))
    return REVIEW_STATUS in row and all(patients) and len(set(_loosely(patients))) > 1


def _loosely(values: Keys) -> Keys:
    """Keys as they are after a spreadsheet: 007 is 7 and 7.0. A file's name may come with its ending."""
    bare = (re.sub(r"\.(txt|pdf|docx|rtf)$", "", value.casefold()) for value in values)
    return tuple(re.sub(r"^0*(\d+)(\.0)?$", r"\1", value) for value in bare)
