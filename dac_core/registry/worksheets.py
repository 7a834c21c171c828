"""A worksheet hands some of the queue's tumors to another desk: its record, and what a filled-in file says.

Good rows become decisions, and each of the others is named with its problem.
"""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime

from dac_core.errors import InputError
from dac_core.registry import log
from dac_core.registry.coding import Codebook, Shown, UnlistedCodeError, completed
from dac_core.registry.log import CODED, NEEDS_RECORDS, SEVERAL_PRIMARIES, Decision, NewEntry
from dac_core.registry.tumors import Tumor
from dac_core.reports.account import quoted
from dac_core.reports.codes import NOT_REPORTABLE
from dac_core.reports.columns import find_header, header_key
from dac_core.reports.files import Upload, in_memory
from dac_core.reports.formats.choose import open_if_table

MOST_TUMORS = 5_000

ITEM, REPORT, DECISION, NOTE, REVIEWER = "Worksheet item", "Report id", "Your decision", "Your note", "Your name"
ACCEPT, CORRECT = "accept", "correct"


@dataclass(frozen=True)
class Worksheet:
    """Part of the stored format, as is ``Return``: fields may be added only with a default."""

    id: str
    reviewer: str
    rows: tuple[int, ...]  # a report of each tumor
    created: datetime
    shown: tuple[Shown, ...]  # beside ``rows``
    last_entry: int = 0  # of the log, when it went out

    def item_name(self, place: int) -> str:
        """Names the sheet too, so that a row can be sorted or copied anywhere. No spreadsheet takes it for a number."""
        return f"{self.id}-{place + 1:04}"


@dataclass(frozen=True)
class Return:
    time: datetime
    file_sha256: str = ""  # blank when the reports were taken back without a file


Cells = dict[str, str]
Answer = tuple[str, Decision]  # with the reviewer's name

_SPELLINGS = {
    ACCEPT: ("accepted", "ok", "yes", "agree"),
    CORRECT: ("corrected", "code", "coded"),
    log.SKIPPED: ("skip",),
    NOT_REPORTABLE: ("nonreportable",),
    SEVERAL_PRIMARIES: ("multiple primaries",),
    NEEDS_RECORDS: ("need records",),
    log.WITHDRAWN: ("withdraw",),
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
) -> dict[str, list[tuple[int, Cells]]]:
    """The file's rows under the ids of the worksheets that they came from, each with its place there."""
    places = {sheet.item_name(at): (sheet.id, at) for sheet in issued for at in range(len(sheet.rows))}
    found: dict[str, list[tuple[int, Cells]]] = {}
    for cells in filled:
        if place := places.get(cells[ITEM].upper()):
            found.setdefault(place[0], []).append((place[1], cells))
        else:
            summary.add_problem(cells, "This item is on no worksheet of this study.")
    return found


def acts_to_log(
    codebook: Codebook,
    sheet: Worksheet,
    filled: Iterable[tuple[int, Cells]],
    tumors: Mapping[int, Tumor],
    summary: ImportSummary,
) -> Iterator[list[NewEntry]]:
    """What is new in the answers. Each replaces all that its worksheet said of the tumor before, under any name.

    ``tumors`` has the tumor that each row id is in now, and lacks the reports that were taken back.
    """
    answers = _answers(codebook, sheet, filled, summary)
    for place, shown in enumerate(sheet.shown):
        now = {tumors[row] for row in shown.rows if row in tumors}
        its_histories = [report.history for tumor in now for report in tumor.reports if report.row in shown.rows]
        earlier = [entry for one in its_histories for entry in one.entries if entry.decision.worksheet == sheet.id]
        in_force = [entry for one in its_histories for entry in one.in_force]
        its_own = [entry for entry in earlier if entry in in_force] or earlier
        last = (its_own[-1].reviewer, its_own[-1].decision) if earlier else None
        # A deleted row takes nothing back. If it was never decided, the audit must learn that it was passed over.
        reviewer, decision = answers.get(place) or last or _skip(codebook, sheet, shown)
        decides = decision.action != log.SKIPPED
        change = _change_since(sheet, shown, now)
        summary.returned += not (decides or change)
        if last and _gist(*last) == _gist(reviewer, decision):
            summary.repeated += decides and place in answers
            continue
        if change:
            if decides or decision.note or (last and last[1].action != log.SKIPPED):
                problem = f"Out of date: {change} since the worksheet was made. Decide it at the desk."
                summary.problems.append((sheet.item_name(place), shown.report_id, problem))
            continue
        summary.recorded += decides
        if last and last[1].action != log.SKIPPED:
            (summary.replaced if decides else summary.withdrawn).append(shown.report_id)
        replaces = (*decision.replaces, *(entry.id for entry in earlier))
        yield shown.entries(reviewer, replace(decision, replaces=replaces, worksheet=sheet.id))


def _change_since(sheet: Worksheet, shown: Shown, now: set[Tumor]) -> str:
    """Why a row no longer speaks for its tumor, or "". A further report is no such change: it opens the tumor again."""
    reports = [report for tumor in now for report in tumor.reports if report.row in shown.rows]
    if len(reports) < len(shown.rows):
        return "a report was taken back"
    if any(report.row in shown.current and not report.current for report in reports):
        return "the lab has corrected or cancelled a report"
    for entry in (entry for report in reports for entry in report.history.live):
        # A worksheet without ``last_entry`` has only its time, which is to the second.
        later = entry.id > sheet.last_entry and entry.time >= sheet.created and entry.id not in shown.seen
        if later and entry.decision.worksheet != sheet.id and (action := entry.decision.action) != log.SKIPPED:
            return f"{entry.reviewer} has {action if action in (log.SPLIT, log.MERGED) else 'decided'} this tumor"
    return "its reports have become several tumors" if len(now) > 1 else ""


def _answers(
    codebook: Codebook, sheet: Worksheet, filled: Iterable[tuple[int, Cells]], summary: ImportSummary
) -> dict[int, Answer]:
    """One for each item that has a row. A blank or faulty row is a skip, so that no earlier import speaks for it."""
    answers: dict[int, Answer] = {}
    undecided: dict[int, Answer] = {}
    for place, cells in filled:
        shown = sheet.shown[place]
        try:
            if _as_id(cells[REPORT]) != _as_id(shown.report_id):
                raise InputError(f"This item is report {shown.report_id}. Were only some of the columns sorted?")
            undecided[place] = _skip(codebook, sheet, shown)
            if decision := _decision(codebook, shown, cells):
                answer = log.reviewer_name(cells[REVIEWER] or sheet.reviewer), replace(decision, note=cells[NOTE])
                if answers.setdefault(place, answer)[1] != answer[1]:
                    raise InputError("An earlier row decides this item otherwise, and was taken. Keep only one.")
        except UnlistedCodeError as error:
            summary.add_problem(cells, f"{error} If it is right all the same, confirm it at the desk.")
        except InputError as error:
            summary.add_problem(cells, str(error))
    return undecided | answers


def _gist(reviewer: str, decision: Decision) -> tuple[object, ...]:
    return reviewer, decision.action, decision.codes, decision.note


def _skip(codebook: Codebook, sheet: Worksheet, shown: Shown) -> Answer:
    return sheet.reviewer, shown.decision(codebook, log.SKIPPED, {})


def _as_id(cell: str) -> str:
    """As it may be after a spreadsheet has had it."""
    return header_key(cell).lstrip("0")


def _decision(codebook: Codebook, shown: Shown, cells: Cells) -> Decision | None:
    """None for a row that was left as it went out."""
    word = _DECISIONS.get(header_key(cells[DECISION]))
    if cells[DECISION] and word is None:
        raise InputError(f"'{cells[DECISION][:40]}' is not a decision. Use one of: {', '.join(_SPELLINGS)}.")
    codes = codebook.read({task: cells[task] for task in codebook.tasks})
    if word in (log.SKIPPED, *log.WITHOUT_CODES):
        if set(codes.values()) - {word}:
            raise InputError(f"The row has codes, and also says '{word}'. Clear one or the other.")
        return shown.decision(codebook, word, {})
    if word is None and not codes:
        return shown.decision(codebook, log.SKIPPED, {}) if cells[NOTE] else None
    if word == CORRECT and not codes:
        raise InputError(f"The row says '{CORRECT}' but has no code. If the offered codes are right, put '{ACCEPT}'.")
    offer = {} if NOT_REPORTABLE in codes.values() else dict(shown.offer)
    if word is None and (missing := [task for task in shown.required if task in offer and task not in codes]):
        raise InputError(f"A code is missing for: {', '.join(missing)}. To take the offered codes, put '{CORRECT}'.")
    if word == ACCEPT and not (codes or offer):
        raise InputError("This tumor has no offered codes to accept. Type its codes.")
    return shown.decision(codebook, CODED, completed(codes, offer) if word else codes)
