"""Gathering reports into tumors, each with an id and record numbers that stay as its reports come and go."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import count

from dac_core.registry.primaries import Codes, Relation, relation
from dac_core.registry.received import Received
from dac_core.registry.tumors import Tumor, candidates
from dac_core.reports.codes import NOT_REPORTABLE

Group = Sequence[Received]


def gather(reports: Iterable[Received], former: Mapping[int, int], new_ids: Iterator[int]) -> list[Tumor]:
    """A patient's tumors. ``former`` is the id of the tumor that each row was in.

    After a merge the oldest id goes on, and after a split the id stays with the oldest report. So does a ``tumor_id``
    that the reports give, which is the tumor's name.
    """
    tumors: dict[int, Tumor] = {}
    names_taken = {""}
    for group in _groups(reports):
        inherited = {former[report.row] for report in group if report.row in former} - set(tumors)
        number = min(inherited, default=0) or next(new_ids)
        named = next((report for report in group if report.tumor_key not in names_taken), None)
        names_taken.add(named.tumor_key if named else "")
        tumors[number] = Tumor(number, named.cell("tumor_id") if named else f"T{number}", group)
    return list(tumors.values())


def record_numbers(tumors: Sequence[Tumor], used: Mapping[str, Mapping[int, list[int]]]) -> dict[int, list[int]]:
    """By tumor id, each of its records' number among its patient's, given those that each patient's tumors have had.

    A ``tumor_id`` that is a small number serves, unless another tumor has that number now.
    """
    patients: dict[object, list[Tumor]] = {}
    for tumor in tumors:
        patients.setdefault(tumor.patient_key or tumor.id, []).append(tumor)
    chosen: dict[int, list[int]] = {}
    for own_tumors in patients.values():
        ever = dict(used.get(own_tumors[0].patient_key, {}))
        for tumor in own_tumors:
            numbers = ever[tumor.id] = chosen[tumor.id] = list(ever.get(tumor.id, ()))
            given = int(tumor.name) if tumor.name.isdecimal() and len(tumor.name) <= 2 else None
            if not numbers and given is not None and all(given not in ever.get(one.id, ()) for one in own_tumors):
                numbers.append(given)
            while len(numbers) <= len(tumor.further):
                numbers.append(next(free for free in count(1) if all(free not in had for had in ever.values())))
    return chosen


def _groups(reports: Iterable[Received]) -> list[list[Received]]:
    """A person's split or merge comes first, then a ``tumor_id``, then IARC's rules. Oldest report first.

    A doubtful report joins the tumor that it may be of. That opens the tumor, so a person sees them side by side.
    """
    tumors: list[list[Received]] = []
    for group in _bound_groups(sorted(reports, key=lambda report: report.row)):
        relations = [_relations(tumor, group) for tumor in tumors]
        if homes := [place for kind in ("same", "doubtful") for place, found in enumerate(relations) if kind in found]:
            tumors[homes[0]] += group
        else:
            tumors.append(group)
    return [sorted(tumor, key=lambda report: report.row) for tumor in tumors]


def _bound_groups(reports: Group) -> list[list[Received]]:
    """The reports that belong together whatever their codes."""
    groups: list[list[Received]] = []
    for report in reports:
        bonds = [_placed_together] if report.history.placed_with else [_decided_together, _versions, _named_together]
        found = (group for bond in bonds for group in groups if any(bond(report, other) for other in group))
        if home := next(found, None):
            home.append(report)
        else:
            groups.append([report])
    return groups


def _placed_together(report: Received, other: Received) -> bool:
    return report.history.placed_with == other.history.placed_with


def _decided_together(report: Received, other: Received) -> bool:
    return bool(report.history.decided_on & other.history.decided_on)


def _versions(report: Received, other: Received) -> bool:
    """Unless the correction is that the report is of another patient or tumor."""
    moved = any(
        mine and theirs and mine != theirs
        for mine, theirs in ((report.patient_key, other.patient_key), (report.tumor_key, other.tumor_key))
    )
    return bool(report.version_key) and report.version_key == other.version_key and not moved


def _named_together(report: Received, other: Received) -> bool:
    return bool(report.tumor_key) and report.tumor_key == other.tumor_key


def _relations(tumor: Group, group: Group) -> set[Relation]:
    if not _may_join(tumor, group):
        return set()
    return {relation(one, other) for one in _primaries(tumor) for other in _primaries(group)}


def _primaries(group: Group) -> list[Codes]:
    further = (codes for report in group if report.decided for codes in report.decided.further)
    return [codes for codes in (_likeliest_codes(group), *further) if codes]


def _may_join(tumor: Group, group: Group) -> bool:
    """Of one patient, and not told apart by their ids or by a person."""
    one_patient = {report.patient_key for report in tumor} & {report.patient_key for report in group} - {""}
    named = all(any(report.tumor_key for report in side) for side in (tumor, group))
    placed = all(any(report.history.placed_with for report in side) for side in (tumor, group))
    return bool(one_patient) and not named and not placed


def _likeliest_codes(group: Group) -> Codes:
    """Empty for what is not reportable. A tumor that waits, or was withdrawn, goes by what its reports were given."""
    if codes := {task: rivals[0] for task, rivals in candidates(group).items()}:
        return codes
    if any(report.decided and report.decided.status == NOT_REPORTABLE for report in group):
        return {}
    return next(filter(None, (report.codes or report.guess for report in group if not report.set_aside)), {})
