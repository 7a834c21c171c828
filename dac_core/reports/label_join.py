"""Give reports the labels that live in another file."""

from collections import defaultdict
from collections.abc import Iterable, Sequence

from dac_core.errors import InputError
from dac_core.reports.account import JoinCounts, quoted
from dac_core.reports.columns import (
    ISSUER_COLUMNS,
    KEY_COLUMNS,
    METADATA_COLUMNS,
    RECOGNISED_TASKS,
    REVIEW_STATUS,
    patient_id_type,
)
from dac_core.reports.formats.table import Record
from dac_core.reports.label_rows import FURTHER_ACCESSIONS, Keys, LabelRows, Match, issuer_of, loosely

_USUAL_KEYS: tuple[Keys, ...] = (("report_id",), ("accession",), ("patient_id", "tumor_id"), ("patient_id",))
_OF_THE_PATIENT_ID = ("patient_id_type", "patient_issuer")


class LabelJoin:
    """A report takes its labels only where there is no doubt of whose they are. The rest are listed."""

    def __init__(self, rows: Iterable[Record], *, on: Keys, own_tasks: Sequence[str]) -> None:
        self._tasks = (*RECOGNISED_TASKS, *own_tasks)
        sources = (f"{task}_source" for task in self._tasks)
        brought = (*KEY_COLUMNS[1:], *METADATA_COLUMNS, *self._tasks, *sources, REVIEW_STATUS)
        kept = {*brought, "report_id", *on, *FURTHER_ACCESSIONS, *ISSUER_COLUMNS}
        self._rows = [{name: row[name] for name in row if name in kept or patient_id_type(name)} for row in rows]
        columns = {name for row in self._rows for name in row}
        self.brings = columns.intersection(brought)
        if columns.isdisjoint(self._tasks):
            raise InputError("The labels' file has no column that was recognised as a task. Name the tasks to use.")
        keys = [keys for keys in ((on,) if on else _USUAL_KEYS) if columns.issuperset(keys)]
        if not keys:
            wanted = quoted(name for name in on or KEY_COLUMNS if name not in columns)
            raise InputError(f"The labels' file has no column to join by: looked for {wanted}.")
        self._index = LabelRows(self._rows, keys)
        self.counts = JoinCounts(label_rows=len(self._rows))

    def attach(self, reports: Sequence[Record]) -> None:
        """Label the reports in place. All must be given at once, since two of them may claim one row."""
        matches = [self._index.match(report) for report in reports]
        self._count_keys(reports, matches)
        contested = self._contested(reports, matches)
        for at, (report, match) in enumerate(zip(reports, matches, strict=True)):
            rows = [self._rows[position] for position in match.positions]
            if match.of_another:
                self.counts.of_another.append(_name(report, match))
            elif not rows:
                self.counts.unmatched += 1
            elif at in contested or len({tuple(row.get(task, "") for task in self._tasks) for row in rows}) > 1:
                self.counts.ambiguous.append(_name(report, match))
            else:
                self.counts.matched += 1
                self.counts.matched_loosely += match.loosely
                self._copy(rows, report)
        self.counts.unused_label_rows = len(self._rows) - len({at for match in matches for at in match.positions})

    def check_joined(self) -> None:
        """Refuse a join that no report had the keys for."""
        if not self.counts.keys:
            keys = " or ".join(" and ".join(keys) for keys in self._index.keys)
            raise InputError(f"The labels can be joined by {keys}, which the reports don't have.")

    def _count_keys(self, reports: Sequence[Record], matches: list[Match]) -> None:
        tried: dict[Keys, None] = {}
        for report, match in zip(reports, matches, strict=True):
            keys = self._index.keys_of(report)
            tried |= dict.fromkeys(keys[: keys.index(match.keys) + 1] if match.keys else keys)
        self.counts.keys = [" and ".join(keys) for keys in tried]

    def _contested(self, reports: Sequence[Record], matches: list[Match]) -> set[int]:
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
            for names_of in (issuer_of, _patient_of):
                owners = {at: names_of(reports[at], keys) for at in rightful}
                if len(set(filter(None, owners.values()))) > 1:
                    rightful = [at for at in rightful if owners[at] & names_of(row, keys)]
            contested.update(set(claimants).difference(rightful))
        return contested

    def _copy(self, rows: list[Record], report: Record) -> None:
        for task in self.brings.intersection(self._tasks):
            self._copy_label(task, rows, report)
        for name in self.brings.intersection((*KEY_COLUMNS, *METADATA_COLUMNS)):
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
    return frozenset(loosely((record.get("patient_id", ""),))) - {""}


def _name(report: Record, match: Match) -> str:
    return report.get("report_id") or " ".join(report[key] for key in match.keys)
