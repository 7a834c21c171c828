"""Handing a share of a queue to another desk, and keeping track of what is out."""

import secrets
import sqlite3
from dataclasses import dataclass
from datetime import datetime

from pydantic import TypeAdapter

from dac_core.errors import InputError
from dac_core.review.claims import claimed_rows
from dac_core.review.log import reviewer_name
from dac_core.review.review import Review
from dac_core.store.manifest import now
from dac_core.store.plain_sqlite import reading, writing
from dac_core.store.review_tables import SCHEMA

MOST_REPORTS = 5_000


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


_WORKSHEET, _RETURN = TypeAdapter(Worksheet), TypeAdapter(Return)


def issue_worksheet(review: Review, reviewer: str, *, size: int) -> Worksheet:
    """The next ``size`` open reports that nobody has in hand, and as many more as it takes to finish a tumor."""
    if not 1 <= size <= MOST_REPORTS:
        raise InputError(f"A worksheet holds from 1 to {MOST_REPORTS:,} reports.")
    name = reviewer_name(reviewer)
    with writing(review.study.path, SCHEMA) as database:
        histories = review.log.histories()
        taken = {*review.of_same_tumors(list(claimed_rows(database, review.queue).values())), *rows_out(review)}
        free = [row for row in review.items if row not in taken and not review.standing(row, histories)]
        if not free:
            raise InputError("Every open report is already with a reviewer or out on a worksheet.")
        chosen = set(review.of_same_tumors(free[:size]))
        rows = tuple(row for row in free if row in chosen)
        sheet = Worksheet(f"W{secrets.token_hex(4).upper()}", review.queue.id, name, rows, now())
        record = _WORKSHEET.dump_json(sheet).decode()
        database.execute("INSERT INTO review_worksheets VALUES (?, ?, ?)", [sheet.id, sheet.queue, record])
    return sheet


def worksheets_of(review: Review) -> dict[Worksheet, list[Return]]:
    """Newest first, each with the times that it came back."""
    query = """SELECT sheet.record, back.record FROM review_worksheets AS sheet
               LEFT JOIN review_worksheet_returns AS back ON back.worksheet = sheet.id
               WHERE queue = ? ORDER BY sheet.rowid DESC, back.id"""
    sheets: dict[Worksheet, list[Return]] = {}
    with reading(review.study.path, SCHEMA) as database:
        for sheet, back in database.execute(query, [review.queue.id]):
            sheets.setdefault(_WORKSHEET.validate_json(sheet), []).extend([_RETURN.validate_json(back)] if back else [])
    return sheets


def find_worksheet(review: Review, worksheet_id: str) -> Worksheet | None:
    """Among all queues of the study."""
    with reading(review.study.path, SCHEMA) as database:
        found = database.execute("SELECT record FROM review_worksheets WHERE id = ?", [worksheet_id]).fetchone()
    return _WORKSHEET.validate_json(found["record"]) if found else None


def rows_out(review: Review) -> set[int]:
    return {row for sheet, returns in worksheets_of(review).items() if not returns for row in sheet.rows}


def take_back(review: Review, sheet: Worksheet) -> None:
    """Free the reports of a worksheet that won't be filled in. It can still be imported if it turns up."""
    with writing(review.study.path, SCHEMA) as database:
        note_return(database, sheet)


def note_return(database: sqlite3.Connection, sheet: Worksheet, file_sha256: str = "") -> None:
    record = _RETURN.dump_json(Return(now(), file_sha256)).decode()
    database.execute("INSERT INTO review_worksheet_returns VALUES (NULL, ?, ?)", [sheet.id, record])
