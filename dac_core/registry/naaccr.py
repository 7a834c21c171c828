"""Finished tumors as NAACCR XML, by version 26 of the dictionary and version 1.8 of the schema."""

import csv
import io
import json
import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from typing import IO, NamedTuple

from lxml import etree

from dac_core.reports.account import count
from dac_core.reports.codes import naaccr_spelling, normalise
from dac_core.reports.columns import REGISTRY_NUMBER
from dac_core.reports.formats.naaccr_xml import OUR_REMARKS
from dac_core.reports.identity import issuer_names

Record = Mapping[str, str]  # a tumor's row of the exported table

ID_JOINT = "; "
# The two record types that may name pathology reports. A file has only one.
ABSTRACT, MODIFIED = "A", "M"

_NAMESPACE = "http://naaccr.org/naaccrxml"
_VERSION = "260"
_ROOT = {
    "baseDictionaryUri": f"{_NAMESPACE}/naaccr-dictionary-{_VERSION}.xml",
    "specificationVersion": "1.8",
}


class _Item(NamedTuple):
    length: int
    digits: bool = False
    padded: bool = False


_ITEMS = {
    "patientIdNumber": _Item(8, digits=True, padded=True),
    "tumorRecordNumber": _Item(2, digits=True, padded=True),
    "medicalRecordNumber": _Item(15),
    "reportingFacility": _Item(10, digits=True, padded=True),
    "primarySite": _Item(4),
    "histologicTypeIcdO3": _Item(4, digits=True),
    "behaviorCodeIcdO3": _Item(1, digits=True),
    "laterality": _Item(1, digits=True),
    "grade": _Item(1, digits=True),
    "gradeClinical": _Item(1),
    "gradePathological": _Item(1),
    "pathReportNumber": _Item(20),
    "pathDateSpecCollect": _Item(25),
    "pathReportingFacId": _Item(25),
    "textRemarks": _Item(4000),
}
_TASK_ITEMS = {
    "histology": "histologicTypeIcdO3",
    "behavior": "behaviorCodeIcdO3",
    "laterality": "laterality",
    "grade_clinical": "gradeClinical",
    "grade_pathological": "gradePathological",
}
# Each of these is numbered, for a tumor's first five reports.
_REPORT_ITEMS = {
    "report_ids": "pathReportNumber",
    "specimen_dates": "pathDateSpecCollect",
    "report_labs": "pathReportingFacId",
}
_MOST_REPORTS = 5
_GRADE_UNTIL = "2018"  # Later cases have gradeClinical and gradePathological instead, whose codes differ by site.
_FACILITY_NUMBER = re.compile("[0-9]{7,10}")
# Where "not otherwise specified" isn't .9. None: the site alone doesn't tell the organ.
_UNSPECIFIED_SUBSITES = {"C14": "C14.0", "C21": "C21.0"} | dict.fromkeys(("C22", "C30", "C38", "C42", "C48", "C76"), "")


def list_cell(values: Sequence[str]) -> str:
    """Several values in one cell, blank if all are. One that has a semicolon of its own stands in quotes."""
    safe = ('"' + value.replace('"', '""') + '"' if re.search(r'^"|[;\r\n]', value) else value for value in values)
    return ID_JOINT.join(safe) if any(values) else ""


def _listed_in(cell: str) -> list[str]:
    return next(csv.reader(io.StringIO(cell, newline=""), delimiter=";", skipinitialspace=True), [])


def write_naaccr(records: Sequence[Record], stream: IO[bytes], record_type: str = ABSTRACT) -> list[str]:
    """Write the tumors, and say what didn't fit. No value is cut short: ``textRemarks`` has each record whole."""
    misfits: Counter[str] = Counter()
    patients: dict[object, list[Record]] = {}
    for place, record in enumerate(records):
        key = tuple(record.get(name) for name in ("patient_id", "patient_issuer", "patient_id_type"))
        patients.setdefault(key if record.get("patient_id") else place, []).append(record)
    root = etree.Element(f"{{{_NAMESPACE}}}NaaccrData", _ROOT, recordType=record_type, nsmap={None: _NAMESPACE})
    for name, value in (("recordType", record_type), ("naaccrRecordVersion", _VERSION)):
        _child(root, "Item", naaccrId=name).text = value
    for tumors in patients.values():
        patient = _child(root, "Patient")
        if tumors[0].get("patient_id_type") == REGISTRY_NUMBER:
            _add(patient, "patientIdNumber", tumors[0]["patient_id"], misfits)
        for record in tumors:
            tumor = _child(patient, "Tumor")
            for name, value in _tumor_items(record):
                _add(tumor, name, value, misfits)
    etree.ElementTree(root).write(stream, encoding="UTF-8", xml_declaration=True, pretty_print=True)
    return [_misfit_sentence(name, times) for name, times in misfits.items()]


def _tumor_items(record: Record) -> Iterator[tuple[str, str]]:
    yield "tumorRecordNumber", record.get("tumor_number", "")
    if record.get("patient_id_type") != REGISTRY_NUMBER:
        # A lab's number, sent as the registry's own, would be matched to another patient.
        yield "medicalRecordNumber", record.get("patient_id", "")
        numbers = filter(_FACILITY_NUMBER.fullmatch, issuer_names(record.get("patient_issuer", "")))
        yield "reportingFacility", min(numbers, default="")
    yield "primarySite", _primary_site(record)
    yield from ((name, record.get(task, "")) for task, name in _TASK_ITEMS.items())
    if min(filter(None, _listed_in(record.get("specimen_dates", ""))), default=_GRADE_UNTIL) < _GRADE_UNTIL:
        yield "grade", record.get("grade", "")
    for column, name in _REPORT_ITEMS.items():
        values = _listed_in(record.get(column, ""))[:_MOST_REPORTS]
        yield from ((f"{name}{place}", value) for place, value in enumerate(values, start=1))
    yield "textRemarks", _remarks(record)


def _primary_site(record: Record) -> str:
    """A site without a subsite of its own is "not otherwise specified". Where it can't be, it is too short to fit."""
    site, subsite = record.get("site", ""), record.get("subsite", "")
    if site and not subsite.startswith(site):
        subsite = _UNSPECIFIED_SUBSITES.get(site, f"{site}.9") or site
    return naaccr_spelling("subsite", subsite)


def _remarks(record: Record) -> str:
    """The longest fields go first if there is no room, and then it says so."""
    fields = {name: value for name, value in record.items() if value}
    while len(remarks := OUR_REMARKS + json.dumps(fields)) > _ITEMS["textRemarks"].length:
        longest = max(fields, key=lambda name: len(name + fields[name]))
        del fields[longest]
        fields["left_out"] = "some fields are too long for this item: see the exported table"
    return remarks


def _add(parent: etree._Element, name: str, value: str, misfits: Counter[str]) -> None:
    kind = name if name in _ITEMS else name[:-1]
    item = _ITEMS[kind]
    if not value:
        return
    fits = len(value) <= item.length and value.isprintable() and (not item.digits or re.fullmatch("[0-9]+", value))
    if fits and (name != "primarySite" or (len(value) == item.length and normalise("subsite", value))):
        _child(parent, "Item", naaccrId=name).text = value.zfill(item.length) if item.padded else value
    else:
        misfits[kind] += 1


def _child(parent: etree._Element, tag: str, **attributes: str) -> etree._Element:
    return etree.SubElement(parent, f"{{{_NAMESPACE}}}{tag}", attributes)


def _misfit_sentence(name: str, times: int) -> str:
    item = _ITEMS[name]
    takes = "a subsite" if name == "primarySite" else f"up to {item.length} {'digits' if item.digits else 'characters'}"
    return f"{name} takes {takes}. Left out of it, and kept whole in textRemarks: {count(times, 'value')}."
