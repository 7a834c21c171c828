"""What each tumor is called, in ways that stay the same as its reports come and go."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import count

from dac_core.registry.gathering import gather, inherited_ids
from dac_core.registry.received import Received
from dac_core.registry.tumor import Tumor


def tumors_of(reports: Sequence[Received], former: Mapping[int, int], new_ids: Iterator[int]) -> Iterator[Tumor]:
    """A tumor goes by the ``tumor_id`` that its reports give. Of two that were split from one, the older does."""
    groups, taken = gather(reports), {""}
    for group, inherited in zip(groups, inherited_ids(groups, former), strict=True):
        number = inherited or next(new_ids)
        named = next((report for report in group if report.tumor_key not in taken), None)
        taken.add(named.tumor_key if named else "")
        yield Tumor(number, named.cell("tumor_id") if named else f"T{number}", group)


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
