"""Who has which report open. A claim only steers others away, and lapses by itself."""

import sqlite3
from datetime import datetime

from dac_core.review.queues import Queue
from dac_core.store.manifest import now


def claimed_rows(database: sqlite3.Connection, queue: Queue) -> dict[str, int]:
    query = "SELECT reviewer, row FROM review_claims WHERE queue = ? AND until > ?"
    return {found["reviewer"]: found["row"] for found in database.execute(query, [queue.id, now().isoformat()])}


def claim(database: sqlite3.Connection, queue: Queue, reviewer: str, row: int | None, *, until: datetime) -> None:
    """A reviewer has one claim at most. None gives it up."""
    database.execute("DELETE FROM review_claims WHERE queue = ? AND reviewer = ?", [queue.id, reviewer])
    if row is not None:
        database.execute("INSERT INTO review_claims VALUES (?, ?, ?, ?)", [queue.id, reviewer, row, until.isoformat()])
