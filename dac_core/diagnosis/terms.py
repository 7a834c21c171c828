"""The words that name tumors and organs, with their ICD-O-3 codes, and the sites at which each tumor occurs.

The tables are in ``tables/``. A cell lists terms with semicolons, and codes with spaces; ``C18-C20`` is a range.
"""

import csv
import re
from collections.abc import Iterator
from functools import cache
from importlib import resources
from typing import Literal, NamedTuple


class TumorTerm(NamedTuple):
    """One name of a morphology. With ``where``, it takes this code at those sites, whatever it means elsewhere."""

    text: str
    histology: str
    behavior: str
    where: tuple[str, ...] = ()


class OrganTerm(NamedTuple):
    """One way to tell a subsite. A ``part``, such as "tail", tells it only once the organ is known."""

    text: str
    subsite: str
    kind: Literal["name", "adjective", "procedure", "part"]


class Region(NamedTuple):
    """A part of the body, such as "forearm", whose code depends on the tissue."""

    text: str
    skin: str
    soft_tissue: str
    lymph_node: str
    other: str


class _Sites(NamedTuple):
    usual: tuple[str, ...] = ()
    only: tuple[str, ...] = ()
    never: tuple[str, ...] = ()


@cache
def tumor_terms() -> tuple[TumorTerm, ...]:
    """Every term of the table, and every name of a code that reads as a pathologist would write it."""
    terms = [
        TumorTerm(text, row["code"][:4], row["code"][5], codes_in(row["where"]))
        for row in table("morphology")
        for text in row["terms"].split(";")
    ]
    listed = {term.text.lower() for term in terms if not term.where}
    terms += [
        TumorTerm(row["name"], row["code"][:4], row["code"][5])
        for row in table("morphology", "reports/code_names")
        if not re.search(r"[(,]| or ", row["name"]) and row["name"].lower() not in listed
    ]
    return tuple(terms)


@cache
def organ_terms() -> tuple[OrganTerm, ...]:
    return tuple(
        OrganTerm(text, row["code"], kind)
        for row in table("topography")
        for kind in ("name", "adjective", "procedure", "part")
        for text in row[f"{kind}s"].split(";")
        if text
    )


@cache
def regions() -> tuple[Region, ...]:
    return tuple(
        Region(text, row["skin"], row["soft_tissue"], row["lymph_node"], row["other"])
        for row in table("regions")
        for text in row["names"].split(";")
    )


def other_terms(kind: str) -> list[str]:
    """Terms that have no code: ``benign`` findings, signs of ``doubt``, ``staging``, ``pending`` and ``harmless``."""
    return [text for row in table("other_terms") if row["kind"] == kind for text in row["terms"].split(";")]


def usual_sites(histology: str) -> tuple[str, ...]:
    """The sites or subsites at which a histology usually arises, the likeliest first."""
    return _sites().get(histology, _Sites()).usual


def is_possible(site: str, histology: str) -> bool:
    """Whether a tumor of this histology can arise at this site at all."""
    sites = _sites().get(histology, _Sites())
    return site[:3] not in sites.never and (not sites.only or site[:3] in sites.only)


def plausible_subsites(term: TumorTerm) -> tuple[str, ...]:
    """The subsites at which a report might use this term, and mean this code by it."""
    namesakes = (other for other in tumor_terms() if other.where and other.text.lower() == term.text.lower())
    taken = () if term.where else tuple(site for other in namesakes for site in other.where)
    named = [organ.subsite for organ in organ_terms() if organ.kind != "part"]
    named += [subsite for region in regions() for subsite in (region.skin, region.soft_tissue)]
    free = [subsite for subsite in dict.fromkeys(named) if not subsite.startswith(taken)]
    sites = term.where or usual_sites(term.histology)
    return tuple(subsite for site in sites for subsite in free if subsite.startswith(site))


def codes_in(cell: str) -> tuple[str, ...]:
    """The codes that a cell lists, with its ranges written out."""
    codes: list[str] = []
    for item in cell.split():
        first, _, last = item.partition("-")
        if not last:
            codes.append(first)
        elif first.startswith("C"):
            codes += [f"C{number:02}" for number in range(int(first[1:]), int(last[1:]) + 1)]
        else:
            codes += map(str, range(int(first), int(last) + 1))
    return tuple(codes)


def table(name: str, folder: str = "diagnosis/tables") -> Iterator[dict[str, str]]:
    text = (resources.files("dac_core") / folder / f"{name}.csv").read_text(encoding="utf-8")
    return csv.DictReader(text.splitlines(), restval="")


CODES = {row["group"]: codes_in(row["codes"]) for row in table("code_groups")}
"""The groups of sites and of histologies that the rules speak of."""


@cache
def _sites() -> dict[str, _Sites]:
    """A later row replaces an earlier one's usual and only sites, and adds to its impossible ones."""
    sites: dict[str, _Sites] = {}
    for row in table("sites"):
        usual, only, never = (codes_in(row[column]) for column in _Sites._fields)
        for histology in codes_in(row["histologies"]):
            before = sites.get(histology, _Sites())
            sites[histology] = _Sites(usual or before.usual, only or before.only, never + before.never)
    return sites
