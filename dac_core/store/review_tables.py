"""The review's tables. Part of the stored format: what is new goes into a ``record``, as JSON, or into a new table."""

_TABLES = """
CREATE TABLE IF NOT EXISTS review_queues (id TEXT PRIMARY KEY, batch TEXT NOT NULL, record TEXT NOT NULL);
CREATE TABLE IF NOT EXISTS review_items (
    id INTEGER PRIMARY KEY,
    queue TEXT NOT NULL,
    list TEXT NOT NULL,
    row INTEGER NOT NULL,
    kind TEXT NOT NULL,
    blind INTEGER NOT NULL,
    reason TEXT NOT NULL,
    record TEXT NOT NULL DEFAULT '{}'
);
CREATE INDEX IF NOT EXISTS review_items_by_queue ON review_items (queue);
CREATE TABLE IF NOT EXISTS review_log (
    id INTEGER PRIMARY KEY,
    time TEXT NOT NULL,
    reviewer TEXT NOT NULL,
    model TEXT NOT NULL,
    model_sha256 TEXT NOT NULL,
    policy TEXT NOT NULL,
    queue TEXT NOT NULL,
    batch TEXT NOT NULL,
    row INTEGER NOT NULL,
    action TEXT NOT NULL,
    record TEXT NOT NULL
);
CREATE TABLE IF NOT EXISTS review_worksheets (id TEXT PRIMARY KEY, queue TEXT NOT NULL, record TEXT NOT NULL);
CREATE TABLE IF NOT EXISTS review_worksheet_returns (
    id INTEGER PRIMARY KEY, worksheet TEXT NOT NULL, record TEXT NOT NULL
);
CREATE TABLE IF NOT EXISTS review_claims (
    queue TEXT NOT NULL, reviewer TEXT NOT NULL, row INTEGER NOT NULL, until TEXT NOT NULL,
    PRIMARY KEY (queue, reviewer)
);
"""

# Claims alone may change: they say who has which report open, and record nothing.
APPEND_ONLY = ("review_queues", "review_items", "review_log", "review_worksheets", "review_worksheet_returns")


def _append_only(table: str) -> str:
    refuse = f"BEGIN SELECT RAISE(ABORT, '{table} is append-only'); END;"
    # INSERT OR REPLACE deletes without running a delete trigger, so it needs its own.
    return f"""
CREATE TRIGGER IF NOT EXISTS {table}_no_update BEFORE UPDATE ON {table} {refuse}
CREATE TRIGGER IF NOT EXISTS {table}_no_delete BEFORE DELETE ON {table} {refuse}
CREATE TRIGGER IF NOT EXISTS {table}_no_replace BEFORE INSERT ON {table}
    WHEN EXISTS (SELECT 1 FROM {table} WHERE id = NEW.id) {refuse}"""


SCHEMA = _TABLES + "".join(map(_append_only, APPEND_ONLY))
