"""What a filled-in worksheet says. Good rows become decisions, and each of the others is named with its problem."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace

from dac_core.errors import InputError
from dac_core.reports.account import quoted
from dac_core.reports.codes import NOT_REPORTABLE
from dac_core.reports.columns import find_header, header_key
from dac_core.reports.files import Upload, in_memory
from dac_core.reports.formats.choose import open_if_table
from dac_core.review import log
from dac_core.review.log import UNTOUCHED, Decision, Histories, NewEntry
from dac_core.review.worklist import Worklist
from dac_core.review.worksheets import ACCEPT, CORRECT, DECISION, ITEM, NOTE, REPORT, REVIEWER, Worksheet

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
class ImportSummary:
    """The lists hold report ids."""

    recorded: int = 0
    repeated: int = 0  # in the log already, from an earlier import
    returned: int = 0  # skipped, blank, deleted or faulty, and so back in the queue
    replaced: list[str] = field(default_factory=list)  # an earlier import decided them otherwise
    withdrawn: list[str] = field(default_factory=list)  # an earlier import decided them, and this one doesn't
    conflicts: list[str] = field(default_factory=list)
    problems: list[tuple[str, str, str]] = field(default_factory=list)  # item, report id, what is wrong

    def add_problem(self, cells: Cells, problem: str) -> None:
        self.problems.append((cells[ITEM], cells[REPORT], problem))


def read_rows(upload: Upload, tasks: Sequence[str]) -> list[Cells]:
    needed = (ITEM, REPORT, DECISION, *tasks)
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
            rows = [blank | {name: row[at] for name, at in positions.items() if at < len(row)} for row in table.rows]
        if not rows:
            raise InputError("it has no rows")
    except InputError as error:
        raise InputError(f"Can't import {upload.name}: {str(error).rstrip('.')}.") from error
    return rows


def sort_rows(
    filled: Iterable[Cells], issued: Iterable[Worksheet], summary: ImportSummary
) -> dict[Worksheet, list[tuple[int, Cells]]]:
    """The file's rows under the worksheets that they came from, each with its report's row id."""
    places = {sheet.item_name(at): (sheet, row) for sheet in issued for at, row in enumerate(sheet.rows)}
    found: dict[Worksheet, list[tuple[int, Cells]]] = {}
    for cells in filled:
        if place := places.get(cells[ITEM].upper()):
            found.setdefault(place[0], []).append((place[1], cells))
        else:
            summary.add_problem(cells, "This item is on no worksheet of this study.")
    return found


def read_answers(
    worklist: Worklist, sheet: Worksheet, filled: Iterable[tuple[int, Cells]], summary: ImportSummary
) -> dict[int, NewEntry]:
    """One for each report that has a row. A blank or faulty row is a skip, so that no earlier import speaks for it."""
    answers: dict[int, NewEntry] = {}
    undecided: dict[int, NewEntry] = {}
    for row, cells in filled:
        try:
            if _as_id(cells[REPORT]) != _as_id(report := worklist.report_id(row)):
                raise InputError(f"This item is report {report}. Were only some of the columns sorted?")
            undecided[row] = _skip(worklist, sheet, row)
            if decision := _decision(worklist, row, cells):
                reviewer = log.reviewer_name(cells[REVIEWER] or sheet.reviewer)
                answer = NewEntry(row, reviewer, replace(decision, note=cells[NOTE], worksheet=sheet.id))
                if answers.setdefault(row, answer).decision != answer.decision:
                    raise InputError("An earlier row decides this item otherwise, and was taken. Keep only one.")
        except InputError as error:
            summary.add_problem(cells, str(error))
    return undecided | answers


def entries_to_log(
    worklist: Worklist, sheet: Worksheet, answers: Mapping[int, NewEntry], histories: Histories, summary: ImportSummary
) -> list[NewEntry]:
    """What is new in the answers. Each replaces all that its worksheet said of the report before, under any name."""
    entries = []
    for row in sheet.rows:
        history = histories.get(row, UNTOUCHED)
        earlier = [entry for entry in history.entries if entry.decision.worksheet == sheet.id]
        in_force = [entry for entry in earlier if entry in history.standing] or earlier
        last = in_force[-1].as_new() if earlier else None
        # A deleted row takes nothing back. If it was never decided, the audit must learn that it was passed over.
        answer = answers.get(row) or last or _skip(worklist, sheet, row)
        decides = answer.decision.action != log.SKIPPED
        if not decides:
            summary.returned += all(entry in earlier for entry in worklist.standing(row, histories))
        if answer == last:
            summary.repeated += decides and row in answers
            continue
        summary.recorded += decides
        if last and last.decision.action != log.SKIPPED:
            (summary.replaced if decides else summary.withdrawn).append(worklist.report_id(row))
        replaces = tuple(entry.id for entry in earlier)
        entries.append(answer._replace(decision=replace(answer.decision, replaces=replaces)))
    return entries


def _skip(worklist: Worklist, sheet: Worksheet, row: int) -> NewEntry:
    return NewEntry(row, sheet.reviewer, Decision(log.SKIPPED, blind=worklist.is_blind(row), worksheet=sheet.id))


def _as_id(cell: str) -> str:
    """As it may be after a spreadsheet has had it."""
    return header_key(cell).lstrip("0")


def _decision(worklist: Worklist, row: int, cells: Cells) -> Decision | None:
    """None for a row that was left as it went out."""
    word = _DECISIONS.get(header_key(cells[DECISION]))
    if cells[DECISION] and word is None:
        raise InputError(f"'{cells[DECISION][:40]}' is not a decision. Use one of: {', '.join(_SPELLINGS)}.")
    codes = worklist.codebook.read({task: cells[task] for task in worklist.tasks})
    if word in (log.SKIPPED, *log.WITHOUT_CODES):
        if set(codes.values()) - {word}:
            raise InputError(f"The row has codes, and also says '{word}'. Clear one or the other.")
        return worklist.checked(row, word, {})
    if word is None and not codes:
        return worklist.checked(row, log.SKIPPED, {}) if cells[NOTE] else None
    if word == CORRECT and not codes:
        raise InputError(f"The row says '{CORRECT}' but has no code. If the suggestions are right, put '{ACCEPT}'.")
    proposal = {} if NOT_REPORTABLE in codes.values() else worklist.proposal(row)
    missing = [task for task in worklist.required_tasks if task in proposal and task not in codes]
    if word is None and missing:
        raise InputError(f"A code is missing for: {', '.join(missing)}. To take the suggestions, put '{CORRECT}'.")
    if word == ACCEPT and not (codes or proposal):
        raise InputError("This report has no suggestions to accept. Type its codes.")
    return worklist.checked(row, log.CODED, proposal | codes if word else codes)
