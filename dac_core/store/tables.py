"""The tables of ``study.sqlite`` as they are now. A change here needs a revision in ``migrations/versions``.

A ``record`` is JSON, to which fields may be added with a default. Triggers keep the review's tables append-only, but
for the claims, which only say who has which report open.
"""

from sqlalchemy import Boolean, Column, Float, Index, Integer, MetaData, Table, Text

metadata = MetaData()


def _text(*names: str) -> list[Column[str]]:
    return [Column(name, Text, nullable=False) for name in names]


def _serial() -> Column[int]:
    return Column("id", Integer, primary_key=True)


def _key(name: str = "id") -> Column[str]:
    return Column(name, Text, primary_key=True)


def _indexed(*names: str) -> list[Column[str]]:
    return [Column(name, Text, nullable=False, index=True) for name in names]


def _numbers(*names: str) -> list[Column[int]]:
    return [Column(name, Integer, nullable=False, index=True) for name in names]


def _flags(*names: str) -> list[Column[bool]]:
    return [Column(name, Boolean, nullable=False) for name in names]


def _row() -> Column[int]:
    return Column("row", Integer, nullable=False)


policies = Table("policies", metadata, _key("name"), *_text("record"))
policy_activations = Table("policy_activations", metadata, _serial(), *_text("time", "model", "policy"))
certification_tries = Table("certification_tries", metadata, _serial(), *_text("model_sha256", "record"))

review_queues = Table("review_queues", metadata, _key(), *_text("batch", "record"))
review_log = Table(
    "review_log",
    metadata,
    _serial(),
    *_text("time", "reviewer", "model", "model_sha256", "policy", "queue", "batch", "action", "record"),
    *_numbers("row"),
)
review_worksheets = Table("review_worksheets", metadata, _key(), *_text("record"))
review_worksheet_returns = Table("review_worksheet_returns", metadata, _serial(), *_text("worksheet", "record"))
review_claims = Table("review_claims", metadata, _row(), *_text("reviewer", "until"))

intakes = Table("intakes", metadata, _serial(), *_text("batch", "record"))
intakes_taken_back = Table("intakes_taken_back", metadata, _serial(), *_text("record"))  # under the intake's id
intake_files = Table(
    "intake_files", metadata, _key("stamp"), *_numbers("intake"), Column("reports", Integer, nullable=False)
)
deliveries = Table(
    "deliveries",
    metadata,
    _key("digest"),
    Column("intake", Integer, primary_key=True),
    _key("sent"),
    _key("file"),
    sqlite_with_rowid=False,
)
received = Table(
    "received",
    metadata,
    Column("row", Integer, primary_key=True),
    *_numbers("family", "tumor"),
    *_indexed("patient_key", "report_id", "accession", "digest"),
    *_flags("versioned", "audited"),
    *_text("queue", "record"),
    Index("received_for_audit", "audited"),
)
tumors = Table(
    "tumors",
    metadata,
    _serial(),
    *_text("patient_key", "name", "numbers", "status", "waits_in", "since", "shuffle", "skips", "records"),
    Column("label_doubt", Float, nullable=False),
    Column("first_row", Integer, nullable=False, server_default="-1", index=True),
    Index("tumors_by_patient", "patient_key"),
    Index("tumors_by_doubt", "label_doubt"),
    Index("tumors_in_order", "waits_in", "since", "shuffle"),
    Index("tumors_by_status", "status"),
)
exports = Table("exports", metadata, _serial(), *_text("record"))
exported = Table("exported", metadata, _serial(), *_numbers("export"), *_text("tumor_key", "record"))
