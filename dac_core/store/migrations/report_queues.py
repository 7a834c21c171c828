"""Format 1 queued reports one by one. This enters them in the register of tumors, with their worksheets.

Format 2 did so at the first change to the register, so a study of either format may have such queues.
"""

import json
from dataclasses import asdict, replace
from pathlib import Path

from sqlalchemy import Connection, text

from dac_core.registry.coding import Shown
from dac_core.registry.received import Received
from dac_core.store.database import Database
from dac_core.store.entering import coded_reports, enter_batch
from dac_core.store.migrations.triggers import make_append_only
from dac_core.store.register import Register
from dac_core.store.study import StudyFolder

_Item = tuple[str, bool, str]  # its kind, whether it is blind, and why it is held
_UNLISTED = ("automatic", False, "")


def enter_report_queues(study: Path, records: Path) -> None:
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
        connection.execute(text("DROP TABLE review_items"))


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
