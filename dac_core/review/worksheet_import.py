"""Taking a filled-in worksheet back. Good rows are recorded, and each of the others is named with its problem."""

import hashlib
import sqlite3
from dataclasses import dataclass, field, replace

from dac_core.errors import InputError
from dac_core.reports.account import quoted
from dac_core.reports.codes import NOT_REPORTABLE
from dac_core.reports.columns import find_header, header_key
from dac_core.reports.files import Upload, in_memory
from dac_core.reports.formats.choose import open_if_table
from dac_core.review import log
from dac_core.review.coding import read_codes
from dac_core.review.log import UNTOUCHED, Decision, Histories
from dac_core.review.review import Review
from dac_core.review.worksheet_file import ACCEPT, CORRECT, DECISION, ITEM, NOTE, REPORT, REVIEWER
from dac_core.review.worksheets import Worksheet, find_worksheet, note_return, worksheets_of
from dac_core.store.plain_sqlite import writing
from dac_core.store.review_tables import SCHEMA

Cells = dict[str, str]

_SPELLINGS = {
    ACCEPT: ("accepted", "ok", "yes", "agree"),
    CORRECT: ("corrected", "code", "coded"),
    log.SKIPPED: ("skip",),
    NOT_REPORTABLE: ("nonreportable",),
    log.SEVERAL_PRIMARIES: ("multiple primaries",),
    log.NEEDS_RECORDS: ("need records",),
}
_DECISIONS = {header_key(word): name for name, words in _SPELLINGS.items() for word in (name, *words)}


@dataclass
class Imported:
    recorded: int = 0
    repeated: int = 0  # in the log already, from an earlier import
    returned: int = 0  # skipped, blank, deleted or faulty, and so back in the queue
    conflicts: list[str] = field(default_factory=list)  # report ids
    problems: list[tuple[str, str, str]] = field(default_factory=list)  # item, report id, what is wrong


@dataclass(frozen=True)
class _Answer:
    row: int
    reviewer: str
    decision: Decision


def import_worksheet(review: Review, upload: Upload) -> Imported:
    """All in one transaction. A worksheet may come back several times: a changed row replaces its earlier entry."""
    filled, digest = _read_rows(review, upload), hashlib.sha256(upload.data).hexdigest()
    result = Imported()
    with writing(review.study.path, SCHEMA) as database:
        issued = worksheets_of(review)
        if any(back.file_sha256 == digest for returns in issued.values() for back in returns):
            raise InputError(f"{upload.name} has been imported before, and has not changed since.")
        places = {sheet.item_name(at): (sheet, row) for sheet in issued for at, row in enumerate(sheet.rows)}
        sheets = {places[item][0] for cells in filled if (item := cells[ITEM].upper()) in places}
        if not sheets:
            raise InputError(_why_foreign(review, upload, filled))
        answers = _answers(review, filled, places, result)
        histories = review.log.histories()
        for answer in answers:
            _record(database, review, answer, histories, result)
        for sheet in sheets:
            _return_rest(database, review, sheet, {answer.row for answer in answers}, histories, result)
            note_return(database, sheet, digest)
    in_conflict = set(review.conflicts(review.log.histories()))
    result.conflicts = [review.key(row) for row in dict.fromkeys(a.row for a in answers) if row in in_conflict]
    return result


def _read_rows(review: Review, upload: Upload) -> list[Cells]:
    needed = (ITEM, REPORT, DECISION, *review.study.tasks)
    wanted = (*needed, NOTE, REVIEWER)
    try:
        opened = open_if_table(in_memory(upload.name, upload.data), {header: header for header in wanted})
        if opened is None:
            raise InputError("it is not a table")
        with opened as table:
            positions = {name: at for name in wanted if (at := find_header(name, table.headers)) is not None}
            if ITEM not in positions:
                raise InputError(f"it has no column '{ITEM}', so it is not a review worksheet")
            if missing := [name for name in needed if name not in positions]:
                raise InputError(f"these columns are missing: {quoted(missing)}")
            blank = dict.fromkeys(wanted, "")
            return [blank | {name: row[at] for name, at in positions.items() if at < len(row)} for row in table.rows]
    except InputError as error:
        raise InputError(f"Can't import {upload.name}: {str(error).rstrip('.')}.") from error


def _why_foreign(review: Review, upload: Upload, filled: list[Cells]) -> str:
    if not filled:
        return f"{upload.name} has no rows."
    sheet = find_worksheet(review, filled[0][ITEM].upper().partition("-")[0])
    if sheet is None or sheet.queue == review.queue.id:
        return f"{upload.name} was not issued by this study. Open the study that it came from."
    return f"{upload.name} belongs to another queue of this study. Choose its batch and its queue first."


def _answers(
    review: Review, filled: list[Cells], places: dict[str, tuple[Worksheet, int]], result: Imported
) -> list[_Answer]:
    answers: dict[tuple[int, str], _Answer] = {}
    for cells in filled:
        try:
            if cells[ITEM].upper() not in places:
                raise InputError("This item is on no worksheet of this queue.")
            sheet, row = places[cells[ITEM].upper()]
            if _as_id(cells[REPORT]) != _as_id(review.key(row)):
                raise InputError(f"This item is report {review.key(row)}. Were only some of the columns sorted?")
            if decision := _decision(review, row, cells):
                reviewer = log.reviewer_name(cells[REVIEWER] or sheet.reviewer)
                answer = _Answer(row, reviewer, replace(decision, note=cells[NOTE], worksheet=sheet.id))
                if answers.setdefault((row, reviewer.casefold()), answer) != answer:
                    raise InputError(
                        "An earlier row decides this item otherwise, and was taken. Keep only one of them."
                    )
        except InputError as error:
            result.problems.append((cells[ITEM], cells[REPORT], str(error)))
    return list(answers.values())


def _as_id(cell: str) -> str:
    """As it may be after a spreadsheet has had it."""
    return header_key(cell).lstrip("0")


def _decision(review: Review, row: int, cells: Cells) -> Decision | None:
    """None for a row that was left as it went out."""
    word = _DECISIONS.get(header_key(cells[DECISION]))
    if cells[DECISION] and word is None:
        raise InputError(f"'{cells[DECISION][:40]}' is not a decision. Use one of: {', '.join(_SPELLINGS)}.")
    codes = read_codes(review.study, {task: cells[task] for task in review.study.tasks})
    if word in (log.SKIPPED, *log.WITHOUT_CODES):
        if set(codes.values()) - {word}:
            raise InputError(f"The row has codes, and also says '{word}'. Clear one or the other.")
        return review.checked(row, word, {})
    if word is None and not codes:
        return review.checked(row, log.SKIPPED, {}) if cells[NOTE] else None
    if word == CORRECT and not codes:
        raise InputError(f"The row says '{CORRECT}' but has no code. If the suggestions are right, put '{ACCEPT}'.")
    proposal = {} if NOT_REPORTABLE in codes.values() else review.proposal(row)
    if word is None and (missing := [task for task in review.policy.tasks if task in proposal and task not in codes]):
        raise InputError(f"A code is missing for: {', '.join(missing)}. To take the suggestions, put '{CORRECT}'.")
    if word == ACCEPT and not (codes or proposal):
        raise InputError("This report has no suggestions to accept. Type its codes.")
    return review.checked(row, log.CODED, proposal | codes if word else codes)


def _record(
    database: sqlite3.Connection, review: Review, answer: _Answer, histories: Histories, result: Imported
) -> None:
    decision, skips = answer.decision, answer.decision.action == log.SKIPPED
    earlier = [
        entry
        for entry in histories.get(answer.row, UNTOUCHED).entries
        if entry.decision.worksheet == decision.worksheet
        and log.same_reviewer(entry.reviewer, answer.reviewer)
        and (entry.decision.action == log.SKIPPED) == skips
    ]
    if earlier and replace(earlier[-1].decision, replaces=()) == decision:
        result.repeated += 1
        return
    replaces = () if skips else tuple(entry.id for entry in earlier)
    log.append(database, review.queue, answer.row, answer.reviewer, replace(decision, replaces=replaces))
    result.returned += skips
    result.recorded += not skips


def _return_rest(
    database: sqlite3.Connection,
    review: Review,
    sheet: Worksheet,
    answered: set[int],
    histories: Histories,
    result: Imported,
) -> None:
    """Logged as skips, since the audit must not lose sight of the reports that were passed over."""
    for row in sheet.rows:
        if row in answered or review.standing(row, histories):
            continue
        result.returned += 1
        if all(entry.decision.worksheet != sheet.id for entry in histories.get(row, UNTOUCHED).entries):
            skip = replace(review.checked(row, log.SKIPPED, {}), worksheet=sheet.id)
            log.append(database, review.queue, row, sheet.reviewer, skip)
