"""The most that the readers take. Each limit is well above what a registry brings."""

from dac_core.errors import InputError

MEGABYTE = 1_000_000

FILE_BYTES = 16_000 * MEGABYTE
"""A table, an HL7 or XML file or an archive, packed or unpacked. These are read a piece at a time."""

DOCUMENT_BYTES = 500 * MEGABYTE
"""A file that has to be read whole: text, PDF, Word, RTF, JSON."""

REPORT_CHARACTERS = 1_000_000
REPORT_TOO_LONG = f"the report is over the limit of {REPORT_CHARACTERS:,} characters"
CELL_CHARACTERS = 20_000_000
EXCEL_CELL_CHARACTERS = 32_767

EXPANSION_RATIO = 200
EXPANSION_ALWAYS_ALLOWED = 200 * MEGABYTE
ARCHIVE_DEPTH = 3
ARCHIVE_MEMBERS = 1_000_000

XML_DEPTH = 100
PDF_DEPTH = 15


def check_size(size: int, limit: int) -> None:
    if size > limit:
        raise InputError(f"the file is over the limit of {limit // MEGABYTE:,} MB for its format; split it into parts")


def check_expansion(packed: int, unpacked: int) -> None:
    check_size(unpacked, FILE_BYTES)
    if unpacked > max(EXPANSION_ALWAYS_ALLOWED, packed * EXPANSION_RATIO):
        raise InputError(
            f"the file unpacks to over {EXPANSION_RATIO} times its size, which is past the limit for archives; "
            "if you trust it, unpack it yourself"
        )
