"""Triggers that revisions share."""

from alembic import op
from sqlalchemy import Connection


def make_append_only(table: str, connection: Connection | None = None) -> None:
    """Without a ``connection``, in the running revision."""
    connection = connection or op.get_bind()
    refuse = f"BEGIN SELECT RAISE(ABORT, '{table} is append-only'); END"
    events = {
        "update": f"UPDATE ON {table}",
        "delete": f"DELETE ON {table}",
        # INSERT OR REPLACE deletes without running a delete trigger.
        "replace": f"INSERT ON {table} WHEN EXISTS (SELECT 1 FROM {table} WHERE id = NEW.id)",
    }
    for name, event in events.items():
        connection.exec_driver_sql(f"CREATE TRIGGER IF NOT EXISTS {table}_no_{name} BEFORE {event} {refuse}")
