"""A batch's final codes and its log, as tables."""

import textwrap
from collections.abc import Sequence

import pandas as pd

from dac_core.reports.codes import NOT_REPORTABLE, naaccr_spelling
from dac_core.reports.columns import KEY_COLUMNS, REVIEW_STATUS
from dac_core.reports.label_sources import AUTOMATIC, REVIEWED
from dac_core.review.log import CODED, CONFLICT, NEEDS_RECORDS, SEVERAL_PRIMARIES, Entry, Histories
from dac_core.review.queues import HELD
from dac_core.review.worklist import Worklist

OPEN = "open"
_STATUSES = {
    CODED: REVIEWED,
    NOT_REPORTABLE: NOT_REPORTABLE,
    **{status: f"{OPEN}: {status}" for status in (SEVERAL_PRIMARIES, NEEDS_RECORDS, CONFLICT)},
}
_CELL_CHARACTERS = 32_000


def statuses(worklist: Worklist, histories: Histories) -> pd.Series:
    """Of every report in the batch. Each that lacks final codes starts with "open"."""
    status = pd.Series(AUTOMATIC, index=worklist.reports.index, dtype=str)
    status[[item.row for item in worklist.items.values() if item.kind == HELD]] = OPEN
    decided = {row: _STATUSES[history.outcome.status] for row, history in histories.items() if history.outcome}
    status.update(pd.Series(decided, dtype=str))
    return status


def final_codes(worklist: Worklist, histories: Histories, *, naaccr: bool = False) -> pd.DataFrame:
    """A row for every report of the batch, in its order. An open report has no codes."""
    reports, tasks, decisions = worklist.reports, worklist.tasks, worklist.decisions
    status = statuses(worklist, histories)
    automatic = status == AUTOMATIC
    answered = (~decisions.abstained).where(automatic, False, axis=0).astype(bool)
    codes = decisions.scored.scores.predicted.where(answered, _reviewed_codes(worklist, histories))
    table = reports[[name for name in (*KEY_COLUMNS, "registry", "year") if name in reports]]
    table = table.assign(**{REVIEW_STATUS: status})
    for task in tasks:
        table[task] = [naaccr_spelling(task, code) for code in codes[task]] if naaccr else codes[task]
        table[f"{task}_source"] = automatic.map({True: AUTOMATIC, False: REVIEWED}).where(codes[task] != "", "")
    certified = decisions.policy.tasks if decisions.policy.scope else ()
    uncertified = ", ".join(task for task in tasks if task not in certified)
    table["uncertified_fields"] = automatic.map({True: uncertified, False: ""})
    return table.join(_signatures(histories)).fillna("").assign(policy=worklist.queue.policy)


def fitted_to_cells(table: pd.DataFrame) -> pd.DataFrame:
    """Text that is too long for an Excel cell runs on in further columns, which the reader joins again."""
    if "text" not in table or not (long := table["text"].str.len() > _CELL_CHARACTERS).any():
        return table
    wrapper = textwrap.TextWrapper(
        _CELL_CHARACTERS, replace_whitespace=False, expand_tabs=False, break_on_hyphens=False
    )
    parts = pd.DataFrame(map(wrapper.wrap, table["text"][long]), index=table.index[long])
    further = parts.iloc[:, 1:].rename(columns=lambda part: f"text part {part + 1}")
    return table.assign(text=table["text"].mask(long, parts[0])).join(further).fillna("")


def log_table(worklist: Worklist, histories: Histories, entries: Sequence[Entry]) -> pd.DataFrame:
    rows = [
        {
            "entry": entry.id,
            "time": entry.time.isoformat(),
            "reviewer": entry.reviewer,
            "report_id": worklist.report_id(entry.row),
            "action": entry.decision.action,
            **{task: entry.decision.codes.get(task, "") for task in worklist.tasks},
            "entry_note": entry.decision.note,
            "stands": entry in histories[entry.row].standing,
            "blind": entry.decision.blind,
            "undoes": str(entry.decision.undoes or ""),
            "replaces": " ".join(map(str, entry.decision.replaces)),
            "worksheet": entry.decision.worksheet,
            "policy": entry.policy,
            "model_sha256": entry.model_sha256,
        }
        for entry in entries
    ]
    return pd.DataFrame(rows)


def _reviewed_codes(worklist: Worklist, histories: Histories) -> pd.DataFrame:
    tasks = list(worklist.tasks)
    codes = {
        row: dict.fromkeys(tasks, NOT_REPORTABLE) if outcome.status == NOT_REPORTABLE else dict(outcome.codes)
        for row, history in histories.items()
        if (outcome := history.outcome)
    }
    table = pd.DataFrame(list(codes.values()), index=list(codes), columns=tasks, dtype=str)
    return table.reindex(worklist.reports.index).fillna("")


def _signatures(histories: Histories) -> pd.DataFrame:
    signed = {
        row: (
            "; ".join(dict.fromkeys(entry.reviewer for entry in history.standing)),
            history.standing[-1].time.isoformat(),
            "; ".join(entry.decision.note for entry in history.standing if entry.decision.note),
        )
        for row, history in histories.items()
        if history.standing
    }
    columns = ["reviewed_by", "reviewed_at", "review_note"]
    return pd.DataFrame(list(signed.values()), index=list(signed), columns=columns, dtype=str)
