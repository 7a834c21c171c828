"""Which codes may stand for the same tumor: a general and a specific one, or two that registries use alike."""

from collections import defaultdict
from functools import cache

from dac_core.diagnosis.terms import CODES, codes_in, table

_LINEAGES = {code: name.removesuffix(" lineage") for name in CODES if name.endswith("lineage") for code in CODES[name]}


@cache
def covers(general: str, specific: str, site: str = "") -> bool:
    """Whether one histology is a less specific name for another, as adenocarcinoma is for mucinous adenocarcinoma."""
    return general != specific and is_listed("covers", general, specific, site) and not (general < "8006" > specific)


@cache
def histologies_agree(one: str, other: str, site: str = "") -> bool:
    pairs = (one, other), (other, one)
    return one == other or any(is_listed(how, *pair, site) for how in ("covers", "alike", "mixture") for pair in pairs)


def sites_agree(one: str, other: str) -> bool:
    """Between neighbours, a tumor's origin is often a matter of judgement, or of a registry's habit."""
    return one[:3] == other[:3] or is_listed("neighbours", one[:3], other[:3])


def lineage(histology: str) -> str:
    """The broad kind of a tumor, such as "carcinoma"; "" for a code that says no more than "malignant"."""
    return "" if histology < "8010" else _LINEAGES.get(histology, histology[:3])


def is_listed(relation: str, code: str, member: str, site: str = "") -> bool:
    """By ``tables/families.csv``. A "system" is of organs between which one tumor readily grows."""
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
