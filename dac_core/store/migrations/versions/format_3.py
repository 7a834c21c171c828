"""From format 2 to format 3. This also finishes what format 2 left as it was in a study of format 1."""

import json
import re
from contextlib import suppress
from dataclasses import asdict, replace
from pathlib import Path

from alembic import op
from sqlalchemy import Connection, text

from dac_core.errors import StudyError
from dac_core.files import write_text
from dac_core.models.scoring import stored_scores
from dac_core.models.unproven import unproven_tasks
from dac_core.reasons.concepts import Concept, parse_words
from dac_core.registry.coding import Shown
from dac_core.registry.received import Received
from dac_core.reports.columns import recognise
from dac_core.store.database import Database
from dac_core.store.entering import coded_reports, enter_batch
from dac_core.store.manifest import MANIFEST
from dac_core.store.migrations.triggers import make_append_only
from dac_core.store.register import Register
from dac_core.store.settings import ConceptStore
from dac_core.store.study import StudyFolder

revision = "3"
down_revision = "2"

# Format 1 saved these along with a study's own reasons. The tested reasons have taken their place.
_BUILT_IN_WORD_LISTS = (
    Concept("Metastasis", parse_words("metast* mets primary origin unknown")),
    Concept("Lymph-node specimen", parse_words("lymph node nodes nodal sentinel lymphadenectomy")),
    Concept("Several sites", parse_words("synchronous multiple sites"), several_organs=True),
    Concept(
        "Hedged diagnosis",
        parse_words(
            "favor* favour* suspici* suggest* possibl* probabl* likely cannot excluded versus vs differential "
            "equivocal indeterminate uncertain consistent compatible"
        ),
    ),
    Concept("Too little text", parse_words("scant insufficient inadequate"), shorter_than=50),
)
_Item = tuple[str, bool, str]  # its kind, whether it is blind, and why it is held
_UNLISTED = ("automatic", False, "")


def upgrade() -> None:
    """The steps in the database."""
    _drop_the_held_out_queue()
    _note_first_reports()
    _list_deliveries()
    if not op.get_bind().scalar(text("SELECT count(*) FROM review_queues")):  # Else entering the queues drops it.
        op.drop_table("review_items")


def upgrade_files(study: Path, records: Path) -> None:
    """These steps may use today's code. They change only ``records``, which has the manifest and the database."""
    _judge_tasks(study, records)
    _drop_built_in_word_lists(records)
    _remember_columns(records)
    _enter_report_queues(study, records)
    _gather_tumors_again(records)


def _judge_tasks(study: Path, records: Path) -> None:
    """Format 1 did not record which tasks its tuning reports leave unproven."""
    manifest = json.loads((records / MANIFEST).read_bytes())
    unjudged = [model for model in manifest["models"] if model.get("unproven_tasks") is None]
    for model in unjudged:
        model["unproven_tasks"] = {}
    write_text(records / MANIFEST, json.dumps(manifest, indent=1))
    for model in unjudged:
        opened = StudyFolder(study, model["name"], records=records)
        tuning = opened.reports().query("role == 'tuning'")
        scores = stored_scores(opened.model, opened.score_table().loc[tuning.index])
        model["unproven_tasks"] = unproven_tasks(scores, tuning, opened.model.classes, opened.model.settings)
    write_text(records / MANIFEST, json.dumps(manifest, indent=1))


def _remember_columns(records: Path) -> None:
    """Only a sentence of the account told which headers the user had named for training."""
    manifest = json.loads((records / MANIFEST).read_bytes())
    taken = next((line for line in manifest["batches"][0]["account"] if line.startswith("Columns taken: ")), "")
    named = {
        name: re.findall("'(.+?)'(?=, |$)", headers) for name, headers in re.findall(r"(\w+) from ('[^;]*')", taken)
    }
    manifest["columns"] = {name: some for name, some in named.items() if any(recognise(one) != name for one in some)}
    write_text(records / MANIFEST, json.dumps(manifest, indent=1))


def _list_deliveries() -> None:
    """A report had the intake that first brought it, and a row in ``repeats`` for each other."""
    op.execute(
        "CREATE TABLE deliveries (digest TEXT NOT NULL, intake INTEGER NOT NULL, sent TEXT NOT NULL, "
        "file TEXT NOT NULL, PRIMARY KEY (digest, intake, sent, file)) WITHOUT ROWID"
    )
    sent = "coalesce(json_extract(record, '$.cells.version_sent'), '')"
    op.execute(
        f"INSERT INTO deliveries SELECT digest, intake, {sent}, '' FROM received "
        "WHERE row IN (SELECT min(row) FROM received GROUP BY digest) "
        f"UNION SELECT digest, repeats.intake, {sent}, '' FROM repeats JOIN received USING (row)"
    )
    op.execute("DROP TABLE repeats")
    op.drop_index("ix_received_intake")
    _drop_column("received", "intake")


def _drop_built_in_word_lists(records: Path) -> None:
    store = ConceptStore(records)
    with suppress(StudyError):  # A damaged file is named when it is used, and must not keep the study shut.
        if set(saved := store.load()) & set(_BUILT_IN_WORD_LISTS):
            store.save([concept for concept in saved if concept not in _BUILT_IN_WORD_LISTS], edited_from=saved)


def _drop_the_held_out_queue() -> None:
    """The study's own held-out reports could be queued apart from those taken in. Their decisions stay in the log."""
    queues = "SELECT id FROM review_queues WHERE batch = 'training'"
    unwanted = {
        "review_worksheets": f"queue = 'held-out' OR queue IN ({queues})",
        "review_worksheet_returns": "worksheet NOT IN (SELECT id FROM review_worksheets)",
        "review_queues": "batch = 'training'",
        "intakes": "batch = 'training'",
    }
    for table, condition in unwanted.items():
        op.execute(f"DROP TRIGGER {table}_no_delete")
        op.execute(f"DELETE FROM {table} WHERE {condition}")
        make_append_only(table)
    _drop_column("review_worksheets", "queue")
    make_append_only("review_worksheets")
    op.execute("DROP TABLE review_claims")  # A claim lasts for minutes.
    op.execute("CREATE TABLE review_claims (row INTEGER NOT NULL, reviewer TEXT NOT NULL, until TEXT NOT NULL)")
    op.execute("ALTER TABLE tumors RENAME COLUMN lot TO shuffle")
    for name, columns in {
        "tumors_by_patient": ["patient_key"],
        "tumors_by_doubt": ["label_doubt"],
        "tumors_in_order": ["waits_in", "since", "shuffle"],
        "tumors_by_status": ["status"],
    }.items():
        op.drop_index(name)
        op.create_index(name, "tumors", columns)
    for table in ("received", "tumors"):
        op.execute(f"DELETE FROM {table} WHERE held_out")
        _drop_column(table, "held_out")


def _drop_column(table: str, column: str) -> None:
    """By copying the table, which loses its triggers: SQLite can drop a column only from version 3.35."""
    with op.batch_alter_table(table) as copy:
        copy.drop_column(column)


def _note_first_reports() -> None:
    """Format 2 also kept the tumors, with their patients' ids, of reports that were taken back."""
    op.execute("DELETE FROM tumors WHERE status = '' AND patient_key NOT IN (SELECT patient_key FROM received)")
    op.execute("ALTER TABLE tumors ADD COLUMN first_row INTEGER NOT NULL DEFAULT '-1'")
    op.create_index("ix_tumors_first_row", "tumors", ["first_row"])


def _gather_tumors_again(records: Path) -> None:
    """They keep their ids and numbers, and get today's statuses and records."""
    with Database(records).writing() as connection:
        Register(connection).tumors.regather(connection.scalars(text("SELECT DISTINCT family FROM received")).all())


def _enter_report_queues(study: Path, records: Path) -> None:
    """Format 1 queued reports one by one, and format 2 made tumors of them only at the first change to the register."""
    database = Database(records)
    with database.reading() as connection:
        register = Register(connection)
        newest = {queue.batch: queue for queue in register.reviews.queues.values()}
        entered = register.intakes.batches()
        waiting = {queue: _items(connection, queue.id) for batch, queue in newest.items() if batch not in entered}
    for queue, items in waiting.items():
        coded_by = StudyFolder(study, queue.model, records=records)
        reports = [_as_queued(report, items.get(report.row, _UNLISTED)) for report in coded_reports(coded_by, queue)]
        with database.writing() as connection:
            enter_batch(coded_by, Register(connection), queue, reports)
    with database.writing() as connection:
        _complete_worksheets(connection)
        connection.execute(text("DROP TABLE IF EXISTS review_items"))


def _items(connection: Connection, queue: str) -> dict[int, _Item]:
    query = text("SELECT row, kind, blind, reason FROM review_items WHERE queue = :id AND list = 'queue'")
    found = connection.execute(query, {"id": queue})
    return {row: (kind, bool(blind), reason) for row, kind, blind, reason in found}


def _as_queued(report: Received, item: _Item) -> Received:
    """Whatever today's rules make of it."""
    kind, blind, reason = item
    codes = {
        task: code
        for task, code in report.guess.items()
        if kind in ("automatic", "audit") and task not in report.unsure
    }
    aside, audited = kind != "held" and not codes, blind and kind != "held"
    return replace(report, codes=codes, set_aside=aside, held_reason=reason, blind=blind, audited=audited)


def _complete_worksheets(connection: Connection) -> None:
    """Such a worksheet had a row for each report, with the model's guess unless its queue made it blind."""
    connection.execute(text("DROP TRIGGER review_worksheets_no_update"))
    for name, record in connection.execute(text("SELECT id, record FROM review_worksheets")).all():
        sheet = json.loads(record)
        if sheet.get("shown"):
            continue
        items = _items(connection, sheet["queue"])
        shown = {
            row: Shown((row,), (row,), one.name, blind, {} if blind else one.guess, one.required)
            for row, one in Register(connection).reports.by_row(sheet["rows"]).items()
            for _, blind, _ in [items[row]]
        }
        sheet["shown"] = [asdict(shown.get(row) or Shown((row,), (), "", True, {}, ())) for row in sheet["rows"]]
        change = text("UPDATE review_worksheets SET record = :record WHERE id = :id")
        connection.execute(change, {"id": name, "record": json.dumps(sheet)})
    make_append_only("review_worksheets", connection)
