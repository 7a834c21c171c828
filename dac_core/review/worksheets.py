"""A worksheet hands some of a queue's reports to another desk. These are its records, and its file's headers."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime

MOST_REPORTS = 5_000

ITEM, REPORT, DECISION, NOTE, REVIEWER = "Worksheet item", "Report id", "Your decision", "Your note", "Your name"
ACCEPT, CORRECT = "accept", "correct"


@dataclass(frozen=True)
class Worksheet:
    """Part of the stored format, as is ``Return``: fields may be added only with a default."""

    id: str
    queue: str
    reviewer: str
    rows: tuple[int, ...]
    created: datetime

    def item_name(self, place: int) -> str:
        """Names the sheet too, so that a row can be sorted or copied anywhere. No spreadsheet takes it for a number."""
        return f"{self.id}-{place + 1:04}"


@dataclass(frozen=True)
class Return:
    time: datetime
    file_sha256: str = ""  # blank when the reports were taken back without a file


def rows_out(sheets: Mapping[Worksheet, Sequence[Return]]) -> set[int]:
    return {row for sheet, returns in sheets.items() if not returns for row in sheet.rows}
