"""Which report a reviewer gets next, so that two people seldom do the same work."""

from collections.abc import Iterable
from datetime import timedelta

from dac_core.review.claims import claim, claimed_rows
from dac_core.review.log import SKIPPED, UNTOUCHED, History, reviewer_name, same_reviewer
from dac_core.review.review import Review
from dac_core.review.worksheets import rows_out
from dac_core.store.manifest import now
from dac_core.store.plain_sqlite import writing
from dac_core.store.review_tables import SCHEMA

CLAIM_LASTS = timedelta(minutes=30)


def take_next(review: Review, reviewer: str, rows: Iterable[int], *, from_others: bool = False) -> int | None:
    """Claim the first open one of ``rows`` whose tumor is neither with another reviewer nor out on a worksheet.

    The tumor that the reviewer has in hand comes first, and what the reviewer skipped comes last.
    """
    name = reviewer_name(reviewer).casefold()
    with writing(review.study.path, SCHEMA) as database:
        histories = review.log.histories()
        claims = claimed_rows(database, review.queue)
        in_hand = set(review.of_same_tumors([claims.pop(name)] if name in claims else []))
        taken = set() if from_others else {*review.of_same_tumors(list(claims.values())), *rows_out(review)}
        free = [row for row in rows if row not in taken and not review.standing(row, histories)]
        row = min(
            free, key=lambda row: (_last_skip(histories.get(row, UNTOUCHED), name), row not in in_hand), default=None
        )
        claim(database, review.queue, name, row, until=now() + CLAIM_LASTS)
    return row


def _last_skip(history: History, reviewer: str) -> int:
    own = (entry for entry in history.live if same_reviewer(entry.reviewer, reviewer))
    return max((entry.id for entry in own if entry.decision.action == SKIPPED), default=0)
