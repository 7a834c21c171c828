"""One primary or two, and which of two codes is the more specific.

IARC's International Rules for Multiple Primary Cancers (ICD-O-3, 2004) go by organ and histology alone. SEER's Solid
Tumor Rules also count by side, by part of some organs and by time. Where they may differ, a person decides.
"""

from collections.abc import Iterable, Iterator, Mapping
from datetime import date
from functools import cache
from typing import Literal

from dac_core.reports.laterality import is_paired

Codes = Mapping[str, str]  # by task; a task without a code is absent
Relation = Literal["same", "doubtful", "different"]
Days = tuple[date, date]  # the first and the last on which a specimen may have been taken

# Why SEER's rules may count two primaries where IARC's count one.
OTHER_SIDE, OTHER_PART = "they are of different sides", "they are of different parts of the organ"
_NO_SIDE, _NO_PART = "a report doesn't tell the side", "a report doesn't tell the part of the organ"

# Table 1: sites that count as one organ.
_ORGANS = (
    "C01 C02",
    "C00 C03 C04 C05 C06",
    "C09 C10 C12 C13 C14",
    "C19 C20",
    "C23 C24",
    "C33 C34",
    "C40 C41",
    "C65 C66 C67 C68",
)
# Table 2: histologies that count as one, under the table's own numbers.
_GROUPS = {
    1: "8051-8084 8120-8131",  # squamous and transitional cell
    2: "8090-8110",  # basal cell
    3: "8140-8149 8160-8162 8190-8221 8260-8337 8350-8551 8570-8576 8940-8941",  # adenocarcinomas
    4: "8030-8046 8150-8157 8170-8180 8230-8255 8340-8347 8560-8562 8580-8671",  # other specific carcinomas
    5: "8010-8015 8020-8022 8050",  # unspecified carcinomas
    6: "8680-8713 8800-8921 8990-8991 9040-9044 9120-9125 9130-9136 9141-9252 9370-9373 9540-9582",  # sarcomas
    7: "9050-9055",  # mesothelioma
    8: "9840 9861-9931 9945-9946 9950 9961-9964 9980-9987",  # myeloid
    9: "9670-9699 9728 9731-9734 9761-9767 9769 9823-9826 9833 9836 9940",  # B-cell
    10: "9700-9719 9729 9768 9827-9831 9834 9837 9948",  # T-cell and NK-cell
    11: "9650-9667",  # Hodgkin lymphoma
    12: "9740-9742",  # mast cell
    13: "9750-9758",  # histiocytes and accessory lymphoid cells
    14: "9590-9591 9596 9727 9760 9800-9801 9805 9820 9832 9835 9860 9960 9970 9975 9989",  # unspecified, of the blood
    15: "9140",  # Kaposi sarcoma
    16: "8720-8790 8930-8936 8950-8983 9000-9030 9060-9110 9260-9365 9380-9539",  # other specified types
    17: "8000-8005",  # unspecified types
}
# An unspecified group, and those that it can't be told from.
_UNSPECIFIED = {5: range(1, 5), 14: range(8, 14), 17: range(1, 17)}
# The table sets non-small cell carcinoma apart from the two groups that it usually turns out to be in.
_NON_SMALL_CELL, _NON_SMALL_CELL_GROUPS = "8046", (1, 3)
_KAPOSI, _FIRST_OF_THE_BLOOD = "9140", "9590"

_UNKNOWN_SITES = ("", "C76", "C77", "C80")
_ILL_DEFINED_SITES = {
    "C26": "C15 C16 C17 C18 C19 C20 C21 C22 C23 C24 C25",
    "C39": "C30 C31 C32 C33 C34",
    "C55": "C53 C54",
}
_NOT_MALIGNANT, _IN_SITU_AND_INVASIVE = ("0", "1"), ("2", "3")

_SIDES = ("1", "2", "4", "5")  # right, left, both and midline
_COLON, _SKIN = "C18", "C44"
# Each subsite of these is an organ of its own to SEER. Second tumors are common in the colon and the skin.
_HEAD_AND_NECK_BY_PART = ("C00", "C03", "C05", "C08", "C13", "C30", "C31", "C32", "C75")
_COUNTED_BY_PART = (*_HEAD_AND_NECK_BY_PART, _COLON, "C21", "C40", "C41", _SKIN, "C47", "C49", "C70", "C72")
_FIRST_MELANOMA, _LAST_MELANOMA = "8720", "8780"

# Each run is a "not otherwise specified" histology and its subtypes.
_CARCINOMA_RUNS = "8010-8050 8070-8086 8120-8131 8170-8175 8312-8319"
_OTHER_RUNS = "8000-8005 8720-8780 8850-8858 8890-8896 9380-9451 9590-9729 9650-9667"
_LAST_SUBTYPES = {run[:4]: run[-4:] for run in f"{_CARCINOMA_RUNS} {_OTHER_RUNS}".split()}
# Those that take in the whole of their group in IARC's table.
_HEADS_OF_GROUPS = ("8140", "8800")
_OTHER_SUBTYPES = {"8312": ("8260", "8310")}
_UNKNOWN = "9"


def relation(one: Codes, other: Codes) -> Relation:
    """Whether two sets of one patient's codes are one primary to IARC. It is doubtful where its rules can't tell."""
    histologies = one.get("histology", ""), other.get("histology", "")
    by_histology = _histology_relation(*histologies)
    if by_histology == "same" and all(map(_is_systemic, histologies)):
        return "same"
    by_site = _site_relation(site_of(one), site_of(other))
    if by_site == "different" and any(map(_is_systemic, histologies)):
        by_site = "doubtful"  # The other's histology may yet prove to be the systemic one.
    if "different" in (by_site, by_histology):
        return "different"
    alike = (one.get("behavior") in _NOT_MALIGNANT) == (other.get("behavior") in _NOT_MALIGNANT)
    return "same" if alike and by_site == by_histology == "same" else "doubtful"


def signs_of_two(one: Codes, other: Codes, days: tuple[Days, Days]) -> Iterator[str]:
    """Why SEER's rules may count two primaries. What is unknown counts too: it can't show that they are one."""
    both, sites = (one, other), {site_of(one), site_of(other)}
    melanoma = _SKIN in sites and any(_FIRST_MELANOMA <= codes.get("histology", "") <= _LAST_MELANOMA for codes in both)
    limit, in_words = (60, "60 days") if melanoma else (365, "a year")
    if (max(last for _, last in days) - min(first for first, _ in days)).days > limit:
        yield f"they may be over {in_words} apart"
    if all(_is_systemic(codes.get("histology", "")) for codes in both):
        return
    if tuple(sorted(codes.get("behavior", "") for codes in both)) == _IN_SITU_AND_INVASIVE:
        yield "one is in situ and the other invasive"
    paired = {is_paired(codes.get("subsite") or site_of(codes)) for codes in both}
    sides = [side for codes in both if is_definite("laterality", side := codes.get("laterality", ""))]
    if len(set(sides)) > 1 and paired != {False}:
        yield OTHER_SIDE
    elif len(sides) < len(both) and True in paired:
        yield _NO_SIDE
    parts = [part for codes in both if is_definite("subsite", part := codes.get("subsite", ""))]
    if len(set(parts)) > 1 and sites.intersection(_COUNTED_BY_PART):
        yield OTHER_PART
    elif len(parts) < len(both) and sites & {_COLON, _SKIN}:
        yield _NO_PART


def is_definite(task: str, code: str) -> bool:
    """A laterality must name a side, and a subsite a part of its organ."""
    return code in _SIDES if task == "laterality" else bool(code) and not code.endswith(f".{_UNKNOWN}")


def primary_key(codes: Codes) -> str:
    """Shared by codes in one of IARC's groups of organs and of histologies. Blank without a site."""
    site, histology = site_of(codes), codes.get("histology", "")
    organ = "systemic" if _is_systemic(histology) else next((one for one in _ORGANS if site in one.split()), site)
    return organ and f"{organ} {histology_group(histology) or histology}"


def site_of(codes: Codes) -> str:
    return codes.get("site") or codes.get("subsite", "")[:3]


@cache
def histology_group(histology: str) -> int | None:
    """None for a code that the table lacks, as it does those added since 2004."""
    for group, spans in _GROUPS.items():
        if histology.isdigit() and any(int(span[:4]) <= int(histology) <= int(span[-4:]) for span in spans.split()):
            return group
    return None


def histology_may_be(vague: str, specific: str) -> bool:
    """Whether the first is an unspecified type that takes in the second's group."""
    groups = _NON_SMALL_CELL_GROUPS if vague == _NON_SMALL_CELL else _UNSPECIFIED.get(histology_group(vague) or 0, ())
    return histology_group(specific) in groups


def site_may_be(vague: str, specific: str) -> bool:
    """Whether the first is an unknown or ill-defined site that takes in the second."""
    if vague in _UNKNOWN_SITES:
        return specific not in _UNKNOWN_SITES
    return specific in _ILL_DEFINED_SITES.get(vague, "").split()


def _histology_relation(one: str, other: str) -> Relation:
    groups = histology_group(one), histology_group(other)
    if None in groups:
        if one and other and (one >= _FIRST_OF_THE_BLOOD) != (other >= _FIRST_OF_THE_BLOOD) and 17 not in groups:
            return "different"
        return "same" if one and one == other else "doubtful"
    if groups[0] == groups[1]:
        return "same"
    if histology_may_be(one, other) or histology_may_be(other, one):
        return "doubtful" if _NON_SMALL_CELL in (one, other) else "same"
    return "different"


def _site_relation(one: str, other: str) -> Relation:
    if one in _UNKNOWN_SITES or other in _UNKNOWN_SITES or site_may_be(one, other) or site_may_be(other, one):
        return "doubtful"
    return "same" if one == other or any({one, other} <= set(organ.split()) for organ in _ORGANS) else "different"


def _is_systemic(histology: str) -> bool:
    """Counted once in a patient, whatever the site."""
    return histology.isdigit() and (histology == _KAPOSI or histology >= _FIRST_OF_THE_BLOOD)


def refines(task: str, specific: str, vague: str) -> bool:
    """Whether one code says all that another does and more, as a resection's does after a biopsy's."""
    if specific == vague:
        return False
    if task == "histology":
        in_run = vague < specific <= _LAST_SUBTYPES.get(vague, "") or specific in _OTHER_SUBTYPES.get(vague, ())
        in_group = vague in _HEADS_OF_GROUPS and histology_group(vague) == histology_group(specific)
        return in_run or in_group or histology_may_be(vague, specific)
    if task in ("site", "subsite"):
        return vague == f"{specific[:3]}.{_UNKNOWN}" or site_may_be(vague[:3], specific[:3])
    if task == "behavior":
        return (vague, specific) == _IN_SITU_AND_INVASIVE
    if task == "laterality":
        return specific in _SIDES and vague in ("3", _UNKNOWN)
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
