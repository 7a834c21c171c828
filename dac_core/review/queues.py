"""Making a queue, which never changes afterwards, and finding those of a batch."""

import secrets
from dataclasses import dataclass
from datetime import datetime

from pydantic import TypeAdapter

from dac_core.errors import InputError
from dac_core.review.sampling import Item, choose_disagreements, choose_items
from dac_core.selective.policy import decide
from dac_core.store.manifest import now
from dac_core.store.plain_sqlite import reading, writing
from dac_core.store.review_tables import SCHEMA
from dac_core.store.study import StudyFolder

MAIN_LIST, DISAGREEMENT_LIST = "queue", "disagreements"
USUAL_AUDIT_SHARE = 0.05


@dataclass(frozen=True)
class Queue:
    """Part of the stored format: fields may be added only with a default."""

    id: str
    batch: str
    model: str
    model_sha256: str
    policy: str  # by name, since a saved policy never changes
    audit_share: float
    seed: int
    created: datetime


_QUEUE = TypeAdapter(Queue)


def make_queue(
    study: StudyFolder, batch: str, *, audit_share: float = USUAL_AUDIT_SHARE, seed: int | None = None
) -> Queue:
    """Freeze what the active policy holds back, and draw the audit. Without a ``seed``, each queue has a new draw."""
    if not 0 <= audit_share <= 1:
        raise InputError("The share to audit must lie between 0 and 100%.")
    policy = study.policies.find()
    decisions = decide(study.explorable(study.batch(batch).name), policy)
    seed = secrets.randbits(32) if seed is None else seed
    model = study.model
    queue = Queue(secrets.token_hex(8), batch, model.name, model.sha256, policy.name, audit_share, seed, now())
    items = choose_items(decisions, audit_share=audit_share, seed=seed)
    lists = {MAIN_LIST: items, DISAGREEMENT_LIST: choose_disagreements(decisions, items)}
    with writing(study.path, SCHEMA) as database:
        database.execute(
            "INSERT INTO review_queues VALUES (?, ?, ?)", [queue.id, batch, _QUEUE.dump_json(queue).decode()]
        )
        database.executemany(
            "INSERT INTO review_items (queue, list, row, kind, blind, reason) VALUES (?, ?, ?, ?, ?, ?)",
            [(queue.id, name, item.row, item.kind, item.blind, item.reason) for name in lists for item in lists[name]],
        )
    return queue


def queues_of(study: StudyFolder, batch: str) -> list[Queue]:
    """Newest first."""
    with reading(study.path, SCHEMA) as database:
        found = database.execute("SELECT record FROM review_queues WHERE batch = ? ORDER BY rowid DESC", [batch])
        return [_QUEUE.validate_json(record) for (record,) in found]


def read_items(study: StudyFolder, queue: Queue, list_name: str) -> dict[int, Item]:
    """By row id, in the list's order."""
    query = "SELECT row, kind, blind, reason FROM review_items WHERE queue = ? AND list = ? ORDER BY id"
    with reading(study.path, SCHEMA) as database:
        found = database.execute(query, [queue.id, list_name])
        return {row: Item(row, kind, bool(blind), reason) for row, kind, blind, reason in found}
