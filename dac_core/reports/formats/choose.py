"""Tell a file's format, and hand it to that format's reader."""

import re
from collections.abc import Iterator
from contextlib import AbstractContextManager

from dac_core.errors import InputError
from dac_core.reports.account import Account
from dac_core.reports.columns import ColumnChoices
from dac_core.reports.files import File
from dac_core.reports.formats import delimited, documents, excel, fhir, hl7v2, json_rows, naaccr_xml, parquet
from dac_core.reports.formats.table import Record, Table, records
from dac_core.reports.text import peek

_TABLES = {
    "csv": delimited.open_table,
    "xlsx": excel.open_table,
    "parquet": parquet.open_table,
    "json": json_rows.open_table,
}
_MESSAGES = {"hl7": hl7v2.read, "fhir": fhir.read}
_DOCUMENTS = {
    "txt": documents.plain_text,
    "pdf": documents.pdf_text,
    "docx": documents.docx_text,
    "rtf": documents.rtf_text,
}
_ENDINGS = {
    **{f".{name}": name for name in (*_TABLES, *_DOCUMENTS, "hl7", "xml")},
    **dict.fromkeys((".tsv", ".tab", ".psv"), "csv"),
    **dict.fromkeys((".jsonl", ".ndjson"), "json"),
    **dict.fromkeys((".text", ".dat", ""), "txt"),
    ".xlsm": "xlsx",
    ".pq": "parquet",
}
_IMAGES = {".png", ".jpg", ".jpeg", ".tif", ".tiff", ".gif", ".bmp", ".heic"}
_OFFICE_97 = b"\xd0\xcf\x11\xe0"


def read_file(file: File, choices: ColumnChoices, account: Account, *, need_text: bool = True) -> Iterator[Record]:
    """A record for each report in the file, or without need_text for each row of labels."""
    kind = format_of(file, choices, need_text=need_text)
    if kind in _TABLES:
        with _TABLES[kind](file, choices, account) as table:
            yield from records(table, choices, account, need_text=need_text)
    elif kind == "xml":
        yield from naaccr_xml.read(file, choices, account)
    elif kind in _MESSAGES:
        yield from _MESSAGES[kind](file, account)
    elif need_text:
        yield {"report_id": file.stem, "text": _DOCUMENTS[kind](file.read(), account)}
    else:
        raise InputError("labels must be a table or NAACCR XML")


def open_if_table(file: File, choices: ColumnChoices) -> AbstractContextManager[Table] | None:
    kind = format_of(file, choices)
    return _TABLES[kind](file, choices, Account()) if kind in _TABLES else None


def format_of(file: File, choices: ColumnChoices, *, need_text: bool = True) -> str:
    """What a file starts with counts for more than its name: HL7 comes as .txt, and RTF as .doc."""
    head = file.head()
    start = peek(head)
    if not head.strip():
        raise InputError("the file is empty")
    if head.startswith(_OFFICE_97):
        raise InputError("the file is in an old Office format or has a password; save it as plain .xlsx or .docx")
    if start.startswith("%PDF-"):
        return "pdf"
    if start.startswith("{\\rtf"):
        return "rtf"
    if re.match(r"(MSH|FHS|BHS)[^\w\s]{4}", start):
        return "hl7"
    if re.match(r"<\?xml|<(\w+:)?NaaccrData", start):
        return "xml"
    kind = _ENDINGS.get(file.suffix)
    if kind in ("json", "txt") and re.match(r'(?s)[\[{].*"resourceType"\s*:', start):
        return "fhir"
    if kind == "txt" and (not need_text or delimited.holds_table(start, choices)):
        return "csv"
    if kind is None:
        raise InputError(_why_unknown(file.suffix))
    return kind


def _why_unknown(suffix: str) -> str:
    if suffix in _IMAGES:
        return "the file is an image, which has no text; run OCR on it first"
    return (
        f"{suffix} is not a format that can be read; use CSV, TSV, xlsx, Parquet, JSON Lines, txt, PDF, docx, RTF, "
        "HL7, NAACCR XML, FHIR JSON or a zip of these"
    )
