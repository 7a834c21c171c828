"""Format 1 made each table on first use, so a study of it may have any of these, or none."""

from alembic import op

from dac_core.store.migrations.triggers import make_append_only

revision = "1"
down_revision = None

_TABLES = {
    "policies": "name TEXT PRIMARY KEY, record TEXT NOT NULL",
    "policy_activations": "id INTEGER PRIMARY KEY, time TEXT NOT NULL, model TEXT NOT NULL, policy TEXT NOT NULL",
    "certification_tries": "id INTEGER PRIMARY KEY, model_sha256 TEXT NOT NULL, record TEXT NOT NULL",
    "review_claims": """queue TEXT NOT NULL, reviewer TEXT NOT NULL, row INTEGER NOT NULL, until TEXT NOT NULL,
        PRIMARY KEY (queue, reviewer)""",
}
_APPEND_ONLY_TABLES = {
    "review_queues": "id TEXT PRIMARY KEY, batch TEXT NOT NULL, record TEXT NOT NULL",
    "review_items": """id INTEGER PRIMARY KEY, queue TEXT NOT NULL, list TEXT NOT NULL, row INTEGER NOT NULL,
        kind TEXT NOT NULL, blind INTEGER NOT NULL, reason TEXT NOT NULL, record TEXT NOT NULL DEFAULT '{}'""",
    "review_log": """id INTEGER PRIMARY KEY, time TEXT NOT NULL, reviewer TEXT NOT NULL, model TEXT NOT NULL,
        model_sha256 TEXT NOT NULL, policy TEXT NOT NULL, queue TEXT NOT NULL, batch TEXT NOT NULL,
        row INTEGER NOT NULL, action TEXT NOT NULL, record TEXT NOT NULL""",
    "review_worksheets": "id TEXT PRIMARY KEY, queue TEXT NOT NULL, record TEXT NOT NULL",
    "review_worksheet_returns": "id INTEGER PRIMARY KEY, worksheet TEXT NOT NULL, record TEXT NOT NULL",
}


def upgrade() -> None:
    for name, columns in (_TABLES | _APPEND_ONLY_TABLES).items():
        op.execute(f"CREATE TABLE IF NOT EXISTS {name} ({columns})")
    op.create_index("review_items_by_queue", "review_items", ["queue"], if_not_exists=True)
    for name in _APPEND_ONLY_TABLES:
        make_append_only(name)
