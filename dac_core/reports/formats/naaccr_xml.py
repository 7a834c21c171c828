"""NAACCR XML: a record for each tumor."""

import re
from collections.abc import Iterator
from contextlib import suppress
from functools import lru_cache
from typing import IO, Any

from pydantic import TypeAdapter, ValidationError

from dac_core.errors import InputError
from dac_core.reports import limits
from dac_core.reports.account import Account
from dac_core.reports.columns import MRN, REGISTRY_NUMBER, SPECIMEN_DATE, ColumnChoices, as_headers, patient_id_type
from dac_core.reports.files import File, parsing
from dac_core.reports.formats.table import Record
from dac_core.reports.text import open_text

OUR_REMARKS = "Coded with DAC Explorer: "  # and then, as JSON, the tumor's record in our own columns

# Of two items for one column, the first that a tumor has is taken.
_ITEMS = {
    "report_id": ("recordDocumentId",),
    "patient_id": ("patientIdNumber", "medicalRecordNumber"),
    "tumor_id": ("tumorRecordNumber", "sequenceNumberCentral"),
    "accession": ("pathReportNumber1",),
    "registry": ("registryId", "reportingFacility"),
    SPECIMEN_DATE: ("pathDateSpecCollect1",),
    "year": ("dateOfDiagnosis", "pathDateSpecCollect1"),
    "subsite": ("primarySite",),
    "histology": ("histologicTypeIcdO3",),
    "laterality": ("laterality",),
    "behavior": ("behaviorCodeIcdO3",),
    "grade": ("grade",),
    "grade_clinical": ("gradeClinical",),
    "grade_pathological": ("gradePathological",),
}
_RECORD = TypeAdapter(Record)
_PATHOLOGY_TEXT = re.compile(r"textPath.+|textDxProcPath|textStagingParams")
_ABSTRACT_TEXT = re.compile(r"textDxProc.+|textStaging|textRemarks|textHistologyTitle|textPrimarySiteTitle")
_PERSONAL = re.compile(
    r"^(name|addr|followUpContact|census|county|geocod|stateAtDx|latitude|longitude|telephone|medicare|dcState)"
    r"|(?i:birth|socialSecurity|patientName|address|email)"
)
_is_personal = lru_cache(maxsize=2000)(_PERSONAL.search)
_BLOCK_CHARACTERS = 1 << 16
_CONTROLS_AS_SPACES = bytes.maketrans(bytes([*range(9), 11, 12, *range(14, 32)]), b" " * 29)
_CONTROL_REFERENCE = re.compile(rb"&#(?:0*(?:[0-8]|1[124-9]|2\d|3[01])|x0*(?:[0-8bcefBCEF]|1[\da-fA-F]));")
_PDF_HYPHEN = "\ufffe"  # no character at all, but text that was copied from a PDF has it


def read(file: File, choices: ColumnChoices, account: Account) -> Iterator[Record]:
    wanted = _wanted_items(choices)
    with parsing("XML"), open_text(file) as stream:
        for items in _tumors(_events(stream), account):
            remarks = items.get("textRemarks", "")
            yield _with_our_remarks(_record(items, wanted, account), remarks)


def _events(stream: IO[str]) -> Iterator[tuple[str, Any]]:
    """XML allows no control characters, but text that was pasted into an abstract has them. They become spaces."""
    from lxml import etree

    options = {"resolve_entities": False, "no_network": True, "remove_comments": True}
    parser = etree.XMLPullParser(("start", "end"), encoding="utf-8", **options)
    # A block ends with its line, so that no character reference is cut.
    while block := stream.read(_BLOCK_CHARACTERS) + stream.readline(limits.CELL_CHARACTERS):
        plain = block.replace(_PDF_HYPHEN, "-\n").encode().translate(_CONTROLS_AS_SPACES)
        parser.feed(_CONTROL_REFERENCE.sub(b" ", plain))
        yield from parser.read_events()
    parser.close()
    yield from parser.read_events()


def _tumors(events: Iterator[tuple[str, Any]], account: Account) -> Iterator[dict[str, str]]:
    """Each tumor's items, together with its patient's and the file's."""
    shared: dict[str, str] = {}
    for element in _children_of_root(events):
        if _tag(element) == "Item":
            shared |= _items([element])
        elif _tag(element) == "Patient":
            tumors = [child for child in element if _tag(child) == "Tumor"]
            if not tumors:
                account.skipped["patient|without a tumor"] += 1
            patient = shared | _items(element)
            yield from (patient | _items(tumor) for tumor in tumors)


def _children_of_root(events: Iterator[tuple[str, Any]]) -> Iterator[Any]:
    depth = 0
    for event, element in events:
        if depth == 0:
            _check_root(element)
        depth += 1 if event == "start" else -1
        if depth > limits.XML_DEPTH:
            raise InputError(f"the XML is nested past the limit of {limits.XML_DEPTH} levels")
        if event == "end" and depth == 1:
            yield element
            element.clear()
            while element.getprevious() is not None:
                del element.getparent()[0]


def _check_root(root: Any) -> None:
    if root.getroottree().docinfo.doctype:
        raise InputError("the XML has a DOCTYPE, which NAACCR XML never has")
    if _tag(root) == "NaaccrDictionary":
        raise InputError("the file is a NAACCR dictionary, which defines items and holds no reports")
    if "hl7.org/fhir" in root.tag:
        raise InputError("the file is FHIR in XML; export it as JSON")
    if _tag(root) != "NaaccrData":
        raise InputError(f"the file is not NAACCR XML: its root is <{_tag(root)}>, not <NaaccrData>")


def _tag(element: Any) -> str:
    return str(element.tag).rpartition("}")[2]


def _items(elements: Any) -> dict[str, str]:
    items = ((item.get("naaccrId", ""), _value(item).strip()) for item in elements if _tag(item) == "Item")
    return {name: value for name, value in items if value and not _is_personal(name)}


def _value(item: Any) -> str:
    """An item may hold no elements, but a <br/> that wasn't escaped is one."""
    return "\n".join(item.itertext()) if len(item) else item.text or ""


def _wanted_items(choices: ColumnChoices) -> dict[str, tuple[str, ...]]:
    """The items that may fill each column, the user's choice first. An empty choice turns a column off."""
    chosen = {column: as_headers(choices.get(column, column)) for column in (*choices, *_ITEMS)}
    return {column: (*names, *_ITEMS.get(column, ())) for column, names in chosen.items() if any(names)}


def _record(items: dict[str, str], wanted: dict[str, tuple[str, ...]], account: Account) -> Record:
    record: Record = {"report_issuer": items["pathReportingFacId1"]} if "pathReportingFacId1" in items else {}
    issuers = {REGISTRY_NUMBER: items.get("registryId", ""), MRN: items.get("reportingFacility", "")}
    given = dict(items)
    for column, names in wanted.items():
        if column != "text" and (name := next(filter(given.__contains__, names), None)):
            record[column] = given[name]
            items.pop(name, None)
            account.took(column, name)
            if column == "patient_id" and (id_type := patient_id_type(name)):
                record.update(patient_id_type=id_type, patient_issuer=issuers[id_type])
    # The registrar's own text, above all the titles, states the codes in words: it is used only for want of a report.
    texts = [name for name in dict.fromkeys(wanted.get("text", ())) if name in items]
    texts = texts or [name for name in items if _PATHOLOGY_TEXT.fullmatch(name)]
    texts = texts or [name for name in items if _ABSTRACT_TEXT.fullmatch(name)]
    for name in texts:
        account.took("text", name)
    record["text"] = "\n\n".join(items.pop(name) for name in texts)
    if not texts:
        record["unreadable"] = "the NAACCR record has no report text (it can still serve as labels)"
    return {name: value for name, value in items.items() if name not in _ITEMS} | record


def _with_our_remarks(record: Record, remarks: str) -> Record:
    """What our export had no item for. Items win, since a registry may have corrected them."""
    if remarks.startswith(OUR_REMARKS):
        with suppress(ValidationError):
            ours = _RECORD.validate_json(remarks.removeprefix(OUR_REMARKS))
            if "subsite" in record:
                ours.pop("site", None)
            return ours | record | {name: ours[name] for name in ("tumor_id", "registry") if name in ours}
    return record
