"""Making a queue, and working through it."""

import secrets
import threading
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace

import pandas as pd

from dac_core.errors import InputError, StudyError
from dac_core.explain.explanation import Explanation
from dac_core.review import export, log, steering
from dac_core.review.coding import Codebook
from dac_core.review.log import Decision, Entry, Histories, NewEntry
from dac_core.review.queues import (
    DISAGREEMENT_LIST,
    MAIN_LIST,
    USUAL_AUDIT_SHARE,
    Queue,
    choose_disagreements,
    choose_items,
)
from dac_core.review.worklist import Worklist
from dac_core.review.worksheets import rows_out
from dac_core.selective.policy import decide
from dac_core.store.manifest import now
from dac_core.store.reviews import reading_reviews, writing_reviews
from dac_core.store.study import StudyFolder


def make_queue(
    study: StudyFolder, batch: str, *, audit_share: float = USUAL_AUDIT_SHARE, seed: int | None = None
) -> Queue:
    """Freeze what the active policy holds back, and draw the audit. Without a ``seed``, each queue has a new draw."""
    if not 0 <= audit_share <= 1:
        raise InputError("The share to audit must lie between 0 and 100%.")
    policy, model = study.policies.find(), study.model
    decisions = decide(study.explorable(study.batch(batch).name), policy)
    seed = secrets.randbits(32) if seed is None else seed
    queue = Queue(secrets.token_hex(8), batch, model.name, model.sha256, policy.name, audit_share, seed, now())
    items = choose_items(decisions, audit_share=audit_share, seed=seed)
    lists = {MAIN_LIST: items, DISAGREEMENT_LIST: choose_disagreements(decisions, items)}
    with writing_reviews(study) as store:
        store.add_queue(queue, lists)
    return queue


def queues_of(study: StudyFolder, batch: str) -> list[Queue]:
    """Newest first."""
    with reading_reviews(study) as store:
        return [queue for queue in store.queues() if queue.batch == batch]


class Review:
    """A study's queue, opened for work. Safe to share between threads."""

    def __init__(self, study: StudyFolder, queue: Queue) -> None:
        if study.model.name != queue.model:
            study = StudyFolder(study.path, queue.model)
        if study.model.sha256 != queue.model_sha256:
            raise StudyError("The model that made this queue is no longer in the study.")
        with reading_reviews(study) as store:
            items, disagreements = store.items(queue, MAIN_LIST), store.items(queue, DISAGREEMENT_LIST)
        decisions = decide(study.explorable(queue.batch), study.policies.find(queue.policy))
        codebook = Codebook(study.names, {task: study.model.classes[task] for task in study.tasks})
        self.study, self.queue = study, queue
        self.worklist = Worklist(queue, items, disagreements, decisions, study.score_table(queue.batch), codebook)
        self._lock = threading.Lock()
        self._histories: Histories = {}
        self._last_entry = 0

    def histories(self) -> Histories:
        """The batch's log as it stands now. Only what is new is read."""
        with self._lock, reading_reviews(self.study) as store:
            if new := store.entries(self.queue.batch, after=self._last_entry):
                self._histories, self._last_entry = log.extended(self._histories, new), new[-1].id
            return self._histories

    def texts(self, rows: Sequence[int]) -> pd.Series:
        return self.study.texts(self.queue.batch, rows)

    def explanation(self, row: int, task: str, *, of_doubt: bool) -> Explanation | None:
        """Only a stored one: a reviewer never waits for it."""
        if task not in self.worklist.suggestions(row):
            return None
        kind = self.worklist.decisions.policy.doubt_output(task) if of_doubt else "class"
        return self.study.explanations(self.queue.batch).get(row, task, kind)

    def take_next(self, reviewer: str, rows: Iterable[int], *, from_others: bool = False) -> int | None:
        """Claim an open one of ``rows`` that is neither with another reviewer nor out on a worksheet."""
        name = log.reviewer_name(reviewer).casefold()
        with writing_reviews(self.study) as store:
            histories, claims = self.histories(), store.claims(self.queue)
            in_hand = set(self.worklist.with_related([claims.pop(name)] if name in claims else []))
            claimed, out = ((), ()) if from_others else (claims.values(), rows_out(store.worksheets(self.queue.batch)))
            free = steering.free_rows(self.worklist, rows, histories, claimed=claimed, out=out)
            row = steering.next_row(free, name, histories, in_hand=in_hand)
            store.claim(self.queue, name, row, lasting=steering.CLAIM_LASTS)
        return row

    def record(
        self,
        row: int,
        reviewer: str,
        action: str,
        typed: Mapping[str, str] | None = None,
        *,
        note: str = "",
        replaces: Sequence[int] = (),
    ) -> Decision:
        """On disk when this returns. Entries that are not named in ``replaces`` stand beside the new one."""
        overruled = () if action == log.SKIPPED else tuple(replaces)
        decision = replace(self.worklist.checked(row, action, typed or {}), note=note.strip(), replaces=overruled)
        with writing_reviews(self.study) as store:
            store.append(self.queue, [NewEntry(row, log.reviewer_name(reviewer), decision)])
        return decision

    def undo(self, reviewer: str) -> Entry | None:
        """Take back the reviewer's last decision, and give its entry."""
        with writing_reviews(self.study) as store:
            if entry := log.entry_to_undo(self.histories(), self.queue.id, reviewer):
                undo = Decision(log.UNDO, blind=entry.decision.blind, undoes=entry.id)
                store.append(self.queue, [NewEntry(entry.row, log.reviewer_name(reviewer), undo)])
        return entry

    def final_codes(self, *, naaccr: bool = False, text: bool = False) -> pd.DataFrame:
        table = export.final_codes(self.worklist, self.histories(), naaccr=naaccr)
        return table.assign(text=self.texts(table.index.tolist())) if text else table

    def log_table(self, entries: Sequence[Entry] | None = None) -> pd.DataFrame:
        """By default every entry for the batch, newest first."""
        histories = self.histories()
        return export.log_table(self.worklist, histories, log.newest_first(histories) if entries is None else entries)


def reviewed_reports(study: StudyFolder) -> pd.DataFrame:
    """The reports that a person has coded, with their ``row``: labels to learn from."""
    newest = (queues[0] for batch in study.manifest.batches if (queues := queues_of(study, batch.name)))
    tables = [Review(study, queue).final_codes() for queue in newest]
    return pd.concat([pd.DataFrame(), *tables]).reset_index(names="row")
