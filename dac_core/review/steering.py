"""Which reports a reviewer or a worksheet gets next, so that two people seldom do the same work."""

from collections.abc import Collection, Iterable, Sequence
from datetime import timedelta

from dac_core.review.log import SKIPPED, UNTOUCHED, Histories, History, same_reviewer
from dac_core.review.worklist import Worklist

CLAIM_LASTS = timedelta(minutes=30)


def free_rows(
    worklist: Worklist, rows: Iterable[int], histories: Histories, *, claimed: Iterable[int], out: Iterable[int]
) -> list[int]:
    """The open ones of ``rows``, but for the tumors that are ``claimed`` and the reports ``out`` on worksheets."""
    taken = {*worklist.with_related(claimed), *out}
    return [row for row in worklist.still_open(rows, histories) if row not in taken]


def next_row(free: Iterable[int], reviewer: str, histories: Histories, *, in_hand: Collection[int]) -> int | None:
    """The tumor that the reviewer has in hand comes first, and what the reviewer skipped comes last."""
    return min(
        free, key=lambda row: (_last_skip(histories.get(row, UNTOUCHED), reviewer), row not in in_hand), default=None
    )


def worksheet_rows(worklist: Worklist, free: Sequence[int], size: int) -> tuple[int, ...]:
    """The first ``size``, and as many more as it takes to finish a tumor."""
    chosen = set(worklist.with_related(free[:size]))
    return tuple(row for row in free if row in chosen)


def _last_skip(history: History, reviewer: str) -> int:
    own = (entry for entry in history.live if same_reviewer(entry.reviewer, reviewer))
    return max((entry.id for entry in own if entry.decision.action == SKIPPED), default=0)
