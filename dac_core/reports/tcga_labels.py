"""Registry codes from TCGA's clinical tables."""

import csv
import re
from collections.abc import Iterator, Mapping

from dac_core.reports.codes import normalise, normalise_year, read_label
from dac_core.reports.formats.table import Record
from dac_core.reports.laterality import is_paired

_SIDE_FIELDS = (
    "laterality",
    "anatomic_neoplasm_subdivision",
    "anatomic_organ_subdivision",
    "anatomic_neoplasm_subdivision_other",
)
_SIDE_WORDS = {
    "4": re.compile(r"\bbilateral\b"),
    "5": re.compile(r"\bmidline\b"),
    "1": re.compile(r"\b(right|rt|r-\w+|r[uml]l)\b"),
    "2": re.compile(r"\b(left|lt|l-\w+|l[ul]l|lingula)\b"),
}
_GRADE_WORDS = {"low grade": "2", "high grade": "4"}


def patient_labels(table: bytes, cohort: str) -> Iterator[Record]:
    """A record for each patient in one cohort's table."""
    rows = list(csv.DictReader(table.decode("latin-1").split("\n"), delimiter="\t", quoting=csv.QUOTE_NONE))
    # Two more header rows follow the first.
    for row in rows[2:]:
        known = {name: value.strip() for name, value in row.items() if value and not value.startswith("[")}
        codes = dict(read_label("subsite", known.get("icd_o_3_site", "")) or ())
        codes |= dict(read_label("histology", known.get("icd_o_3_histology", "")) or ())
        year = known.get("initial_pathologic_dx_year") or known.get("year_of_initial_pathologic_diagnosis", "")
        yield {
            "patient_id": known["bcr_patient_barcode"],
            "registry": known["bcr_patient_barcode"].split("-")[1],
            "year": normalise_year(year) or "",
            "cohort": cohort.upper(),
            **codes,
            "laterality": _laterality(known, codes.get("subsite", "")),
            "grade": _grade(known),
        }


def _laterality(row: Mapping[str, str], subsite: str) -> str:
    if not subsite:
        return ""
    if not is_paired(subsite):
        return "0"
    for field in _SIDE_FIELDS:
        sides = [code for code, words in _SIDE_WORDS.items() if words.search(row.get(field, "").lower())]
        if sides:
            return sides[0] if len(sides) == 1 else ""
    return ""


def _grade(row: Mapping[str, str]) -> str:
    if (gleason := row.get("gleason_score", "")).isdigit():
        return "1" if int(gleason) <= 6 else "2" if int(gleason) == 7 else "3"
    written = row.get("tumor_grade") or row.get("neoplasm_histologic_grade", "")
    return _GRADE_WORDS.get(written.lower()) or normalise("grade", written) or ""
