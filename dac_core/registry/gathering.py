"""Gathering reports into tumors, and keeping each tumor's id as its reports come and go."""

from collections.abc import Iterable, Mapping, Sequence
from typing import TypeVar

from dac_core.registry.primaries import Codes, Relation, relation
from dac_core.registry.tumors import Report, candidates
from dac_core.reports.codes import NOT_REPORTABLE

Group = Sequence[Report]
One = TypeVar("One", bound=Report)


def gather(reports: Iterable[One]) -> list[list[One]]:
    """A person's split or merge comes first, then a ``tumor_id``, then IARC's rules. Oldest report first.

    A doubtful report joins the tumor that it may be of. That opens the tumor, so a person sees them side by side.
    """
    tumors: list[list[One]] = []
    for group in _bound_groups(sorted(reports, key=lambda report: report.row)):
        relations = [_relations(tumor, group) for tumor in tumors]
        if homes := [place for kind in ("same", "doubtful") for place, found in enumerate(relations) if kind in found]:
            tumors[homes[0]] += group
        else:
            tumors.append(group)
    return [sorted(tumor, key=lambda report: report.row) for tumor in tumors]


def inherited_ids(tumors: Sequence[Group], former: Mapping[int, int]) -> list[int | None]:
    """Each tumor's id, from the ids that its rows had before, or None for a new one.

    After a merge the oldest id goes on. After a split the id stays with the oldest report.
    """
    ids: list[int | None] = []
    for tumor in tumors:
        ids.append(min({former[report.row] for report in tumor if report.row in former} - set(ids), default=None))
    return ids


def _bound_groups(reports: Sequence[One]) -> list[list[One]]:
    """The reports that belong together whatever their codes."""
    groups: list[list[One]] = []
    for report in reports:
        bonds = [_placed_together] if report.placed_with else [_decided_together, _versions, _named_together]
        found = (group for bond in bonds for group in groups if any(bond(report, other) for other in group))
        if home := next(found, None):
            home.append(report)
        else:
            groups.append([report])
    return groups


def _placed_together(report: Report, other: Report) -> bool:
    return report.placed_with == other.placed_with


def _decided_together(report: Report, other: Report) -> bool:
    return bool(report.decided_on & other.decided_on)


def _versions(report: Report, other: Report) -> bool:
    """Unless the correction is that the report is of another patient or tumor."""
    moved = any(
        mine and theirs and mine != theirs
        for mine, theirs in ((report.patient_key, other.patient_key), (report.tumor_key, other.tumor_key))
    )
    return bool(report.version_key) and report.version_key == other.version_key and not moved


def _named_together(report: Report, other: Report) -> bool:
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
    placed = all(any(report.placed_with for report in side) for side in (tumor, group))
    return bool(one_patient) and not named and not placed


def _likeliest_codes(group: Group) -> Codes:
    """Empty for what is not reportable. A tumor that waits, or was withdrawn, goes by what its reports were given."""
    if codes := {task: rivals[0] for task, rivals in candidates(group).items()}:
        return codes
    if any(report.decided and report.decided.status == NOT_REPORTABLE for report in group):
        return {}
    return next(filter(None, (report.codes or report.guess for report in group if not report.set_aside)), {})
