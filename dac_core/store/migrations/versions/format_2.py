"""Format 2 only adds, so that a migration that was killed before its last step leaves a whole study of format 1."""

from alembic import op

from dac_core.store.migrations.triggers import make_append_only

revision = "2"
down_revision = "1"

_TABLES = {
    "intakes": "id INTEGER PRIMARY KEY, batch TEXT NOT NULL, record TEXT NOT NULL",
    "intakes_taken_back": "id INTEGER PRIMARY KEY, record TEXT NOT NULL",
    "intake_files": "stamp TEXT PRIMARY KEY, intake INTEGER NOT NULL, reports INTEGER NOT NULL",
    "repeats": "row INTEGER NOT NULL, intake INTEGER NOT NULL",
    "received": """row INTEGER PRIMARY KEY, intake INTEGER NOT NULL, family INTEGER NOT NULL, tumor INTEGER NOT NULL,
        patient_key TEXT NOT NULL, report_id TEXT NOT NULL, accession TEXT NOT NULL, digest TEXT NOT NULL,
        held_out BOOLEAN NOT NULL, versioned BOOLEAN NOT NULL, audited BOOLEAN NOT NULL, queue TEXT NOT NULL,
        record TEXT NOT NULL""",
    "tumors": """id INTEGER PRIMARY KEY, patient_key TEXT NOT NULL, held_out BOOLEAN NOT NULL, name TEXT NOT NULL,
        numbers TEXT NOT NULL, status TEXT NOT NULL, waits_in TEXT NOT NULL, since TEXT NOT NULL, lot TEXT NOT NULL,
        label_doubt FLOAT NOT NULL, skips TEXT NOT NULL, records TEXT NOT NULL""",
    "exports": "id INTEGER PRIMARY KEY, record TEXT NOT NULL",
    "exported": "id INTEGER PRIMARY KEY, export INTEGER NOT NULL, tumor_key TEXT NOT NULL, record TEXT NOT NULL",
}
_INDEXED = {
    "review_log": ["row"],
    "intake_files": ["intake"],
    "repeats": ["row", "intake"],
    "received": ["intake", "family", "tumor", "patient_key", "report_id", "accession", "digest"],
    "exported": ["export"],
}


def upgrade() -> None:
    for name, columns in _TABLES.items():
        op.execute(f"CREATE TABLE {name} ({columns})")
    for name, indexed in _INDEXED.items():
        for column in indexed:
            op.create_index(f"ix_{name}_{column}", name, [column])
    op.create_index("received_for_audit", "received", ["audited"])
    op.create_index("tumors_by_patient", "tumors", ["held_out", "patient_key"])
    op.create_index("tumors_by_doubt", "tumors", ["held_out", "label_doubt"])
    op.create_index("tumors_in_order", "tumors", ["held_out", "waits_in", "since", "lot"])
    op.create_index("tumors_by_status", "tumors", ["held_out", "status"])
    for name in ("policy_activations", "certification_tries", "intakes", "intakes_taken_back", "exports", "exported"):
        make_append_only(name)
