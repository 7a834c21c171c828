"""Tell a file's format, and hand it to that format's reader."""

import re
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, suppress
from dataclasses import replace
from itertools import islice
from pathlib import Path

from dac_core.errors import InputError
from dac_core.reports.account import Account
from dac_core.reports.columns import ID_BY_FILE_NAME, SPECIMEN_DATE, ColumnChoices, column_roles
from dac_core.reports.files import USUAL_CODE_PAGE, File, Source, Upload, as_sources, list_files
from dac_core.reports.formats import delimited, documents, json_rows, naaccr_xml, typed_tables
from dac_core.reports.formats.fhir import reports as fhir
from dac_core.reports.formats.fhir.references import BulkExport
from dac_core.reports.formats.further_columns import with_further_columns
from dac_core.reports.formats.hl7 import reports as hl7
from dac_core.reports.formats.line_rows import joined_lines, line_header
from dac_core.reports.formats.markup import without_markup
from dac_core.reports.formats.scans import IMAGE_STARTS
from dac_core.reports.formats.table import Record, Row, Table, records, with_dates
from dac_core.reports.formats.table_status import with_versions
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


class FileReader:
    """Reads the files of ``sources`` one by one: their reports, or without ``need_text`` their rows of labels."""

    def __init__(
        self, sources: Sequence[Path | Upload], options: ReadOptions, account: Account, *, need_text: bool = True
    ) -> None:
        self._choices, self._account, self._need_text = options.columns, account, need_text
        self._is_labelled = options.has_labels or bool(options.own_tasks)
        self._encoding = options.encoding
        self._export = BulkExport(lambda: _fhir_files(sources, options.encoding))

    def records(self, file: File) -> Iterator[Record]:
        stated = _STATED_CODE_PAGE.search(peek(file.head()))
        file = replace(file, code_page=(stated and stated["name"]) or self._encoding or USUAL_CODE_PAGE)
        kind = format_of(file, self._choices, need_text=self._need_text)
        if not (stated or self._encoding or kind in _BINARY) and (characters := code_page_characters(file)):
            self._account.not_unicode[encodable(file.name)] = characters
        if kind in _TABLES:
            with _TABLES[kind](file, self._choices, self._account) as table:
                for one in (table, *table.others):
                    if self._need_text or one is table or column_roles(one.headers, self._choices).has_labels:
                        yield from self._table_records(one)
        elif kind == "xml":
            yield from map(_unmarked, naaccr_xml.read(file, self._choices, self._account))
        elif kind == "hl7":
            yield from hl7.read(file, self._account)
        elif kind == "fhir":
            yield from fhir.read(file, self._export, self._account)
        elif self._need_text:
            extract = documents.document_text(kind, file.read(), file.code_page)
            if extract.missing and not extract.text:
                raise InputError(extract.missing[0])
            yield {"report_id": file.stem, ID_BY_FILE_NAME: "yes"} | extract.as_columns()
        else:
            raise InputError("labels must be a table or NAACCR XML")

    def _table_records(self, table: Table) -> Iterator[Record]:
        rows = records(table, self._choices, self._account, need_text=self._need_text)
        if not self._need_text:
            return rows
        roles = column_roles(table.headers, self._choices)
        free = list(roles.other)
        if SPECIMEN_DATE in roles.named:
            rows = with_dates(rows, self._account)
        rows = with_versions(rows, free, self._account)
        header = line_header(free)
        rows = map(_unmarked, joined_lines(rows, header, self._account) if header else rows)
        is_chosen, is_labelled = "text" in self._choices, self._is_labelled or roles.has_labels
        return with_further_columns(rows, free, is_chosen=is_chosen, is_labelled=is_labelled)


def _unmarked(record: Record) -> Record:
    """A cell may hold RTF or HTML. A document's text is what it shows, so a tag in that stays."""
    if text := record.get("text"):
        extract = without_markup(text)
        record["text"] = extract.text
        if extract.missing:
            record["unreadable"] = "; ".join(filter(None, (record.get("unreadable"), *extract.missing)))
    return record


def open_if_table(file: File, choices: ColumnChoices) -> AbstractContextManager[Table] | None:
    kind = format_of(file, choices)
    return _TABLES[kind](file, choices, Account()) if kind in _TABLES else None


def table_starts(source: Source, rows: int = 0, encoding: str = "") -> Iterator[tuple[list[str], list[Row]]]:
    """The headers and first rows of each table. A damaged file is passed over: a read says what is wrong with it."""
    for file in _files(source, encoding):
        with suppress(InputError):
            if opened := open_if_table(file, {}):
                with opened as table:
                    yield table.headers, list(islice(table.rows, rows))


def needs_encoding(source: Source) -> bool:
    """Whether any file is text that isn't Unicode."""
    for file in _files(source, ""):
        with suppress(InputError):
            if format_of(file, {}) not in _BINARY and code_page_characters(file):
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


def _files(source: Source, encoding: str) -> Iterator[File]:
    return (replace(file, code_page=encoding or USUAL_CODE_PAGE) for file in list_files(as_sources(source), Account()))


def _fhir_files(sources: Sequence[Path | Upload], encoding: str) -> Iterator[File]:
    for file in _files(sources, encoding):
        with suppress(InputError):
            if format_of(file, {}) == "fhir":
                yield file
