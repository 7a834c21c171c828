"""When one code says all that another does and more, as a resection's does after a biopsy's."""

from collections.abc import Iterable

from dac_core.registry.primaries import Codes, histology_group, histology_may_be, site_may_be

# A "not otherwise specified" histology, and the last code of the run of its subtypes.
_LAST_SUBTYPES = {
    "8000": "8005",
    "8010": "8050",
    "8070": "8086",
    "8120": "8131",
    "8170": "8175",
    "8312": "8319",
    "8720": "8780",
    "8850": "8858",
    "8890": "8896",
    "9380": "9451",
    "9590": "9729",
    "9650": "9667",
}
# Those that take in the whole of their group in IARC's table.
_HEADS_OF_GROUPS = ("8140", "8800")
_OTHER_SUBTYPES = {"8312": ("8260", "8310")}
_UNKNOWN = "9"


def refines(task: str, specific: str, vague: str) -> bool:
    if specific == vague:
        return False
    if task == "histology":
        in_run = vague < specific <= _LAST_SUBTYPES.get(vague, "") or specific in _OTHER_SUBTYPES.get(vague, ())
        in_group = vague in _HEADS_OF_GROUPS and histology_group(vague) == histology_group(specific)
        return in_run or in_group or histology_may_be(vague, specific)
    if task in ("site", "subsite"):
        return vague == f"{specific[:3]}.{_UNKNOWN}" or site_may_be(vague[:3], specific[:3])
    if task == "behavior":
        return (vague, specific) == ("2", "3")
    if task == "laterality":
        return specific in ("1", "2", "4", "5") and vague in ("3", _UNKNOWN)
    return task.startswith("grade") and vague == _UNKNOWN


def most_specific(all_codes: Iterable[Codes]) -> dict[str, list[str]]:
    """For each task, the codes that no other refines, in order. Several are rivals, between which a person chooses."""
    stated: dict[str, list[str]] = {}
    for task, code in dict.fromkeys(pair for codes in all_codes for pair in codes.items()):
        stated.setdefault(task, []).append(code)
    return {
        task: [code for code in codes if not any(refines(task, other, code) for other in codes)]
        for task, codes in stated.items()
    }
