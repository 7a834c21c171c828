"""Tell a file's format, and hand it to that format's reader."""

import re
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, suppress
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import islice
from pathlib import Path

from dac_core.errors import InputError
from dac_core.reports.account import Account
from dac_core.reports.columns import ID_BY_FILE_NAME, ColumnChoices, column_roles
from dac_core.reports.files import USUAL_CODE_PAGE, File, Source, Upload, as_sources, list_files
from dac_core.reports.formats import delimited, documents, json_rows, naaccr_xml, typed_tables
from dac_core.reports.formats.fhir import reports as fhir
from dac_core.reports.formats.fhir.references import BulkExport
from dac_core.reports.formats.hl7 import reports as hl7
from dac_core.reports.formats.markup import with_plain_text
from dac_core.reports.formats.scans import IMAGE_STARTS
from dac_core.reports.formats.table import Record, Row, Table, records
from dac_core.reports.formats.table_reports import table_reports
from dac_core.reports.options import ReadOptions
from dac_core.reports.text import code_page_characters, encodable, peek

_TABLES = {
    "csv": delimited.open_table,
    "xlsx": typed_tables.open_workbook,
    "parquet": typed_tables.open_parquet,
    "json": json_rows.open_table,
}
_ENDINGS = {
    **{f".{name}": name for name in (*_TABLES, "txt", "pdf", "docx", "rtf", "html", "hl7", "xml")},
    **dict.fromkeys((".tsv", ".tab", ".psv"), "csv"),
    **dict.fromkeys((".jsonl", ".ndjson"), "json"),
    **dict.fromkeys((".text", ".dat", ""), "txt"),
    **dict.fromkeys((".png", ".jpg", ".jpeg", ".tif", ".tiff", ".gif", ".bmp"), "image"),
    ".htm": "html",
    ".xlsm": "xlsx",
    ".pq": "parquet",
}
_BINARY = ("xlsx", "parquet", "pdf", "docx", "image")
# As XML and HTML declare it. An HL7 message has its own, in MSH-18. A file saved again may still claim to be Unicode.
_STATED_CODE_PAGE = re.compile(
    r"""(?is)\A(<\?xml[^>]*encoding|<.*<meta[^>]*charset)\s*=\s*["']?(?!utf|ucs|us-|unicode)(?P<name>[\w-]+)"""
    r"|(\A|\r|\n)MSH(\|[^|\r\n]*){16}\|[\w -]*8859"
)
_OFFICE_97 = b"\xd0\xcf\x11\xe0"


@dataclass
class FileReader:
    """Reads files one by one. A FHIR report may refer to any file of ``sources``."""

    sources: Sequence[Path | Upload]
    options: ReadOptions
    account: Account

    def reports(self, file: File) -> Iterator[Record]:
        """A file of which nothing is read or skipped is itself listed as skipped."""
        skipped, record = self.account.skipped.total(), None
        for record in self._reports(*self._recognised(file, need_text=True)):
            yield record
        if record is None and skipped == self.account.skipped.total():
            self.account.skip("file|without a report", file.name)

    def label_rows(self, file: File) -> Iterator[Record]:
        file, kind = self._recognised(file, need_text=False)
        if kind in ("xml", "hl7", "fhir"):
            yield from self._reports(file, kind)
            return
        if kind not in _TABLES:
            raise InputError("labels must be a table or NAACCR XML")
        with _TABLES[kind](file, self.options.columns, self.account) as table:
            for one in (table, *table.others):
                if (roles := column_roles(one.headers, self.options.columns)).has_labels or one is table:
                    yield from records(one, replace(roles, text=()), self.account)

    def _recognised(self, file: File, *, need_text: bool) -> tuple[File, str]:
        """The file with its code page, and its format."""
        stated, named = _STATED_CODE_PAGE.search(peek(file.head())), self.options.encoding
        file = replace(file, code_page=(stated and stated["name"]) or named or USUAL_CODE_PAGE)
        kind = format_of(file, self.options.columns, need_text=need_text)
        if not (stated or named or kind in _BINARY) and (characters := code_page_characters(file)):
            self.account.not_unicode[encodable(file.name)] = characters
        return file, kind

    def _reports(self, file: File, kind: str) -> Iterator[Record]:
        if kind in _TABLES:
            with _TABLES[kind](file, self.options.columns, self.account) as table:
                for one in (table, *table.others):
                    yield from table_reports(one, self.options, self.account)
        elif kind == "xml":
            yield from map(with_plain_text, naaccr_xml.read(file, self.options.columns, self.account))
        elif kind == "hl7":
            yield from hl7.read(file, self.account)
        elif kind == "fhir":
            yield from fhir.read(file, self._export, self.account)
        else:
            extract = documents.document_text(kind, file.read(), file.code_page)
            if extract.missing and not extract.text:
                raise InputError(extract.missing[0])
            yield {"report_id": file.stem, ID_BY_FILE_NAME: "yes"} | extract.as_columns()

    @cached_property
    def _export(self) -> BulkExport:
        return BulkExport(file for file, kind in _formats(self.sources, self.options.encoding) if kind == "fhir")


def open_if_table(file: File, choices: ColumnChoices) -> AbstractContextManager[Table] | None:
    kind = format_of(file, choices)
    return _TABLES[kind](file, choices, Account()) if kind in _TABLES else None


def table_starts(source: Source, rows: int = 0, encoding: str = "") -> Iterator[tuple[list[str], list[Row]]]:
    """The headers and first rows of each table that can be read."""
    for file, kind in _formats(source, encoding):
        if kind in _TABLES:
            with suppress(InputError), _TABLES[kind](file, {}, Account()) as table:
                yield table.headers, list(islice(table.rows, rows))


def needs_encoding(source: Source) -> bool:
    """Whether any file is text that isn't Unicode."""
    for file, kind in _formats(source, ""):
        with suppress(InputError):
            if kind not in _BINARY and code_page_characters(file):
                return True
    return False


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
    if head.startswith(IMAGE_STARTS):
        return "image"
    if start.startswith("{\\rtf"):
        return "rtf"
    if re.match(r"(MSH|FHS|BHS)[^\w\s]{4}", start):
        return "hl7"
    kind = _ENDINGS.get(file.suffix)
    if kind != "html" and re.match(r"<\?xml|<(\w+:)?NaaccrData", start):
        return "xml"
    if kind == "txt" and re.match(r"<(!doctype html|html|body|div|p)[\s>]", start, re.IGNORECASE):
        return "html"
    is_json = kind in ("json", "txt") and start.startswith(("{", "["))
    if is_json and (re.search(r'"resourceType"\s*:', start) or json_rows.is_fhir(file)):
        return "fhir"
    if kind == "txt" and (not need_text or delimited.holds_table(start, choices)):
        return "csv"
    if kind is None:
        raise InputError(
            f"{file.suffix} is not a format that can be read; use CSV, TSV, xlsx, Parquet, JSON Lines, txt, PDF, docx, "
            "RTF, HTML, TIFF, PNG, JPEG, HL7, NAACCR XML, FHIR JSON or a zip of these"
        )
    return kind


def _formats(source: Source, encoding: str) -> Iterator[tuple[File, str]]:
    """Each file with its format. A damaged one is passed over: a read says what is wrong with it."""
    for listed in list_files(as_sources(source), Account()):
        file = replace(listed, code_page=encoding or USUAL_CODE_PAGE)
        with suppress(InputError):
            yield file, format_of(file, {})
