"""Gathering reports into tumors, each with an id and record numbers that stay as its reports come and go."""

import hashlib
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from itertools import chain, count

from dac_core.registry.primaries import OTHER_PART, OTHER_SIDE, Codes, primary_key, relation
from dac_core.registry.received import Received
from dac_core.registry.tumors import Tumor, candidates, signs_between
from dac_core.reports.codes import NOT_REPORTABLE

Group = Sequence[Received]

_IDS = range(10**11, 10**12)
_RECORD_NUMBERS = range(1, 100)  # NAACCR gives them two digits.


def gather(
    families: Iterable[Group], former: Mapping[int, Sequence[int]], exists: Callable[[int], bool]
) -> list[Tumor]:
    """The tumors of some families, each of which has a patient's reports and any that are linked to them.

    ``former`` has the ids of the tumors that each row was in, the latest first. After a merge the oldest report's id
    goes on, and after a split the id stays with the oldest report. So does a ``tumor_id`` that the reports give, which
    is the tumor's name. A new tumor gets no id that ``exists``.
    """
    groups = sorted((group for family in families for group in _groups(family)), key=lambda group: group[0].row)
    ids: dict[int, int] = {}
    taken: set[int] = set()
    for place, group in enumerate(groups):
        had = sorted((age, one.row, number) for one in group for age, number in enumerate(former.get(one.row, ())))
        if inherited := [number for *_, number in had if number not in taken]:
            taken.add(ids.setdefault(place, inherited[0]))
    firsts = {place: min(group, key=_in_order) for place, group in enumerate(groups) if place not in ids}
    for place, first in sorted(firsts.items(), key=lambda pair: _in_order(pair[1])):
        ids[place] = next(number for number in _ids_for(first) if number not in taken and not exists(number))
        taken.add(ids[place])
    tumors, names_taken = [], {""}
    for place, group in enumerate(groups):
        named = next((report for report in group if report.tumor_key not in names_taken), None)
        names_taken.add(named.tumor_key if named else "")
        tumors.append(Tumor(ids[place], named.cell("tumor_id") if named else f"T{ids[place]}", group))
    return tumors


def record_numbers(tumors: Sequence[Tumor], given: Mapping[int, tuple[str, list[int]]]) -> dict[int, list[int]]:
    """By tumor id, each of its records' number among its patient's.

    ``given`` has the patient and the numbers that these tumors, and all others of their patients, have had. For a new
    tumor a ``tumor_id`` that is a small number serves, unless another tumor has that number now. Otherwise it follows
    from the tumor's id: a count would depend on which of a patient's tumors came first. Where two ids give one number,
    the earlier tumor has it, as it would if they had come on their own nights.
    """
    used: dict[object, dict[int, list[int]]] = defaultdict(dict)
    for number, (patient, numbers) in given.items():
        used[patient or number][number] = numbers
    chosen: dict[int, list[int]] = {}
    in_use = {tumor.id for tumor in tumors}
    for tumor in sorted(tumors, key=lambda tumor: (not _named_number(tumor), min(map(_in_order, tumor.reports)))):
        ever = used[tumor.patient_key or tumor.id]
        wanted = given[tumor.id][1] if tumor.id in given else _named_number(tumor)
        taken = {number for other, had in ever.items() if other in in_use and other != tumor.id for number in had}
        numbers = ever[tumor.id] = chosen[tumor.id] = list(wanted) if taken.isdisjoint(wanted) else []
        start = tumor.id % len(_RECORD_NUMBERS)
        in_turn = chain(_RECORD_NUMBERS[start:], _RECORD_NUMBERS[:start], count(_RECORD_NUMBERS.stop))
        while len(numbers) <= len(tumor.further):
            numbers.append(next(free for free in in_turn if all(free not in had for had in ever.values())))
    return chosen


def families_of(reports: Iterable[Received]) -> dict[int, int]:
    """For each row, the oldest that a chain of patients, versions, merges and decisions links it to."""
    families: list[tuple[set[object], list[int]]] = []
    for report in reports:
        bonds = report.history.placed_with or report.history.acts
        links, rows = {report.row, report.patient_key, report.version_key, *bonds} - {""}, [report.row]
        for linked in [family for family in families if family[0] & links]:
            families.remove(linked)
            links, rows = links | linked[0], rows + linked[1]
        families.append((links, rows))
    return {row: min(rows) for _, rows in families for row in rows}


def _named_number(tumor: Tumor) -> list[int]:
    return [int(tumor.name)] if tumor.name.isdecimal() and len(tumor.name) <= 2 else []


def _in_order(report: Received) -> tuple[object, ...]:
    """By what a report says of itself, and never by when or in which file it came."""
    taken = report.specimen_date
    return not taken, taken, len(report.name), report.name, report.cell("version_time"), report.current, report.digest


def _ids_for(first: Received) -> Iterator[int]:
    """From a new tumor's first report, so that a study that is restored from a backup gives the same id again.

    The patient and the kind of primary come before the report itself: a tumor's later reports share them, and after a
    restore nothing tells which came first.
    """
    is_cancer = not (first.set_aside or first.no_cancer)
    kind = primary_key(first.codes or first.guess) if first.patient_key and is_cancer else ""
    shared = filter(None, [first.tumor_key, kind and f"{first.patient_key} {kind}"])
    for seed in chain(shared, (f"{first.digest} {tries}" for tries in count())):
        hashed = hashlib.blake2b(seed.encode(errors="replace"), digest_size=8).digest()
        yield _IDS[int.from_bytes(hashed) % len(_IDS)]


def _groups(reports: Iterable[Received]) -> list[list[Received]]:
    """A person's split or merge comes first, then a ``tumor_id``, then IARC's rules. Oldest report first.

    A doubtful report joins the likeliest tumor. That opens the tumor, so a person sees them side by side.
    """
    tumors: list[list[Received]] = []
    for group in _bound_groups(sorted(reports, key=lambda report: report.row)):
        if homes := [(far, place) for place, tumor in enumerate(tumors) if (far := _distance(tumor, group))]:
            tumors[min(homes)[1]] += group
        else:
            tumors.append(group)
    return [sorted(tumor, key=lambda report: report.row) for tumor in tumors]


def _bound_groups(reports: Group) -> list[list[Received]]:
    """The reports that belong together whatever their codes."""
    groups: list[list[Received]] = []
    for report in reports:
        if bonds := [(bond, place) for place, group in enumerate(groups) if (bond := _bond(report, group))]:
            groups[min(bonds)[1]].append(report)
        else:
            groups.append([report])
    return groups


def _bond(report: Received, group: Group) -> int | None:
    """The rank of what holds a report to a group: a split or merge, a decision, a correction, or a ``tumor_id``."""
    if report.history.placed_with:
        return 1 if any(one.history.placed_with == report.history.placed_with for one in group) else None
    if any(one.history.acts & report.history.acts for one in group):
        return 2
    versions = [one for one in group if report.version_key and one.version_key == report.version_key]
    if versions and not any(map(report.is_filed_apart_from, versions)):
        return 3
    return 4 if report.tumor_key and any(one.tumor_key == report.tumor_key for one in group) else None


def _distance(tumor: Group, group: Group) -> tuple[bool, bool, int] | None:
    """Least for the tumor that the group is likeliest to be of. None if it is of another."""
    if not _may_join(tumor, group):
        return None
    relations = {relation(one, other) for one in _primaries(tumor) for other in _primaries(group)} - {"different"}
    if not relations:
        return None
    pairs = ((one, other) for one in _latest(tumor) for other in _latest(group))
    signs = {sign for pair in pairs for sign in signs_between(*pair)}
    return bool(signs & {OTHER_SIDE, OTHER_PART}), "same" not in relations, len(signs)


def _latest(group: Group) -> Group:
    return [report for report in group if report.current] or group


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
