"""A worksheet hands some of the queue's tumors to another desk. These are its records, and its file's headers."""

from dataclasses import dataclass
from datetime import datetime

from dac_core.registry.tumor import Shown

MOST_TUMORS = 5_000
STANDING_QUEUE, HELD_OUT_QUEUE = "standing", "held-out"

ITEM, REPORT, DECISION, NOTE, REVIEWER = "Worksheet item", "Report id", "Your decision", "Your note", "Your name"
ACCEPT, CORRECT = "accept", "correct"


@dataclass(frozen=True)
class Worksheet:
    """Part of the stored format, as is ``Return``: fields may be added only with a default."""

    id: str
    queue: str  # one of the two names above; in format 1, an id
    reviewer: str
    rows: tuple[int, ...]  # a report of each tumor
    created: datetime
    shown: tuple[Shown, ...] = ()  # beside ``rows``; format 1 kept none

    def item_name(self, place: int) -> str:
        """Names the sheet too, so that a row can be sorted or copied anywhere. No spreadsheet takes it for a number."""
        return f"{self.id}-{place + 1:04}"


@dataclass(frozen=True)
class Return:
    time: datetime
    file_sha256: str = ""  # blank when the reports were taken back without a file
