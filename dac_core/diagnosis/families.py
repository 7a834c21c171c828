"""Which codes may stand for the same tumor: a general and a specific one, or two that registries use alike."""

from collections import defaultdict
from functools import cache

from dac_core.diagnosis.terms import codes_in, table

# Neighbours between which a tumor's origin is often a matter of judgement, or of a registry's habit.
_NEIGHBOURS = (
    "C00-C06 C09-C14 C32 C41 C76",
    "C07 C08",
    "C15 C16",
    "C18-C20",
    "C20 C21",
    "C22 C24",
    "C30 C31",
    "C33 C34",
    "C37 C38",
    "C40 C41",
    "C47-C49 C76",
    "C48 C56 C57",
    "C53 C55",
    "C54 C55",
    "C64 C65",
    "C65 C66 C68",
    "C67 C68",
    "C70-C72",
)
_LINEAGES = {
    "carcinoma": "8010-8576 8941 8950-8951 8980-8982 9110-9111",
    "neuroendocrine": "8150-8153 8240-8242 8247 8249 8345",
    "thymic": "8580-8589",
    "melanoma": "8720-8790",
    "sarcoma": "8710-8714 8800-8936 9040-9045 9120-9262 9364-9373 9540-9581",
    "germ cell": "9060-9105",
    "mesothelioma": "9050-9055",
    "glioma": "9380-9509",
    "blood": "9590-9993",
}


@cache
def covers(general: str, specific: str, site: str = "") -> bool:
    """Whether one histology is a less specific name for another, as adenocarcinoma is for mucinous adenocarcinoma."""
    return general != specific and _is_listed("covers", general, specific, site) and not (general < "8006" > specific)


@cache
def histologies_agree(one: str, other: str, site: str = "") -> bool:
    return one == other or any(
        _is_listed(relation, *pair, site)
        for relation in ("covers", "alike", "mixture")
        for pair in ((one, other), (other, one))
    )


def sites_agree(one: str, other: str) -> bool:
    return one[:3] == other[:3] or other[:3] in _neighbours().get(one[:3], ())


def lineage(histology: str) -> str:
    """The broad kind of a tumor, such as "carcinoma"; "" for a code that says no more than "malignant"."""
    return "" if histology < "8010" else _lineages().get(histology, histology[:3])


def _is_listed(relation: str, code: str, member: str, site: str) -> bool:
    rows = _relations().get((relation, code), ())
    return any(member in members and (not where or site[:3] in where) for members, where in rows)


@cache
def _relations() -> dict[tuple[str, str], list[tuple[frozenset[str], tuple[str, ...]]]]:
    relations = defaultdict(list)
    for row in table("families"):
        members = frozenset(codes_in(row["members"] or row["codes"]))
        for code in codes_in(row["codes"]):
            relations[row["relation"], code].append((members, codes_in(row["where"])))
    return dict(relations)


@cache
def _neighbours() -> dict[str, set[str]]:
    neighbours: dict[str, set[str]] = defaultdict(set)
    for group in map(codes_in, _NEIGHBOURS):
        for site in group:
            neighbours[site].update(group)
    return dict(neighbours)


@cache
def _lineages() -> dict[str, str]:
    return {code: name for name, codes in _LINEAGES.items() for code in codes_in(codes)}
