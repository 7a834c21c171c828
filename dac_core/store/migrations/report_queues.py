"""Format 1 queued reports one by one. This enters them in the register of tumors, with their worksheets.

Format 2 did so at the first change to the register, so a study of either format may have such queues.
"""

from dataclasses import replace
from pathlib import Path

from pydantic import TypeAdapter
from sqlalchemy import Connection, text

from dac_core.registry.queues import Item, Queue
from dac_core.registry.tumor import Shown
from dac_core.registry.worksheets import HELD_OUT_QUEUE, STANDING_QUEUE, Worksheet
from dac_core.store.database import Database
from dac_core.store.entering import coded_reports, enter_batch
from dac_core.store.manifest import TRAINING_BATCH
from dac_core.store.migrations.triggers import make_append_only
from dac_core.store.register import Register
from dac_core.store.study import StudyFolder


def enter_report_queues(study: Path, records: Path) -> None:
    database = Database(records)
    with database.reading() as connection:
        register = Register(connection)
        newest = {queue.batch: queue for queue in register.reviews.queues.values()}
        entered = register.intakes.batches()
        waiting = {queue: _items(connection, queue) for batch, queue in newest.items() if batch not in entered}
    for queue, items in waiting.items():
        coded_by = StudyFolder(study, queue.model, records=records)
        reports = coded_reports(coded_by, queue, items)
        with database.writing() as connection:
            enter_batch(coded_by, Register(connection, held_out=queue.batch == TRAINING_BATCH), queue, reports)
    with database.writing() as connection:
        _complete_worksheets(connection)
        connection.execute(text("DROP TABLE review_items"))


def _items(connection: Connection, queue: Queue) -> dict[int, Item]:
    query = text("SELECT row, kind, blind, reason FROM review_items WHERE queue = :id AND list = 'queue'")
    found = connection.execute(query, {"id": queue.id})
    return {row: Item(kind, bool(blind), reason) for row, kind, blind, reason in found}


def _complete_worksheets(connection: Connection) -> None:
    """Such a worksheet had a row for each report, with the model's guess unless its queue made it blind."""
    connection.execute(text("DROP TRIGGER review_worksheets_no_update"))
    reviews = Register(connection).reviews
    for sheet, _ in reviews.worksheets():
        if queue := reviews.queues.get(sheet.queue):
            held_out = queue.batch == TRAINING_BATCH
            items = _items(connection, queue)
            reports = Register(connection, held_out=held_out).reports.by_row(sheet.rows)
            shown = {
                row: Shown((row,), (row,), one.name, blind, {} if blind else one.guess, one.required)
                for row, one in reports.items()
                for blind in [items[row].blind]
            }
            whole = replace(
                sheet,
                queue=HELD_OUT_QUEUE if held_out else STANDING_QUEUE,
                shown=tuple(shown.get(row) or Shown((row,), (), "", True, {}, ()) for row in sheet.rows),
            )
            connection.execute(
                text("UPDATE review_worksheets SET queue = :queue, record = :record WHERE id = :id"),
                {"id": sheet.id, "queue": whole.queue, "record": TypeAdapter(Worksheet).dump_json(whole).decode()},
            )
    make_append_only("review_worksheets", connection)
