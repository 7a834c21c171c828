"""Handing worksheets out, and taking them in. One that is out stays out when its batch gets a new queue."""

import hashlib
import secrets

from dac_core.errors import InputError
from dac_core.reports.files import Upload
from dac_core.review.log import reviewer_name
from dac_core.review.steering import free_rows, worksheet_rows
from dac_core.review.worksheet_file import worksheet_bytes
from dac_core.review.worksheet_import import ImportSummary, entries_to_log, read_answers, read_rows, sort_rows
from dac_core.review.worksheets import MOST_REPORTS, Return, Worksheet, rows_out
from dac_core.store.manifest import now
from dac_core.store.reviews import reading_reviews, writing_reviews
from dac_core.workflows.review import Review


def worksheets_of(review: Review) -> dict[Worksheet, list[Return]]:
    """Those of the review's batch, newest first, each with the times that it came back."""
    with reading_reviews(review.study) as store:
        return store.worksheets(review.queue.batch)


def issue_worksheet(review: Review, reviewer: str, *, size: int) -> Worksheet:
    """The next ``size`` open reports that nobody has in hand, and as many more as it takes to finish a tumor."""
    if not 1 <= size <= MOST_REPORTS:
        raise InputError(f"A worksheet holds from 1 to {MOST_REPORTS:,} reports.")
    name, worklist, queue = reviewer_name(reviewer), review.worklist, review.queue
    with writing_reviews(review.study) as store:
        claimed, out = store.claims(queue).values(), rows_out(store.worksheets(queue.batch))
        free = free_rows(worklist, worklist.items, review.histories(), claimed=claimed, out=out)
        if not free:
            raise InputError("Every open report is already with a reviewer or out on a worksheet.")
        rows = worksheet_rows(worklist, free, size)
        sheet = Worksheet(f"W{secrets.token_hex(4).upper()}", queue.id, name, rows, now())
        store.add_worksheet(sheet)
    return sheet


def worksheet_file(review: Review, sheet: Worksheet) -> bytes:
    issuer = _issuer(review, sheet)
    return worksheet_bytes(issuer.worklist, sheet, issuer.texts(issuer.worklist.with_related(sheet.rows)))


def take_back(review: Review, sheet: Worksheet) -> None:
    """Free the reports of a worksheet that won't be filled in. It can still be imported if it turns up."""
    with writing_reviews(review.study) as store:
        store.add_return(sheet)


def import_worksheet(review: Review, upload: Upload) -> ImportSummary:
    """Record a file's rows in one transaction, whichever of the study's queues they are from."""
    filled, digest = read_rows(upload, review.worklist.tasks), hashlib.sha256(upload.data).hexdigest()
    summary = ImportSummary()
    with reading_reviews(review.study) as store:
        sheets = sort_rows(filled, store.worksheets(), summary)
    if not sheets:
        raise InputError(f"{upload.name} was not issued by this study. Open the study that it came from.")
    issuers = {sheet: _issuer(review, sheet) for sheet in sheets}
    answers = {sheet: read_answers(issuers[sheet].worklist, sheet, sheets[sheet], summary) for sheet in sheets}
    with writing_reviews(review.study) as store:
        if any(back.file_sha256 == digest for returns in store.worksheets().values() for back in returns):
            raise InputError(f"{upload.name} has been imported before, and has not changed since.")
        # All are worked out first, since the log can't be read from outside while a long write is under way.
        entries = {
            sheet: entries_to_log(issuer.worklist, sheet, answers[sheet], issuer.histories(), summary)
            for sheet, issuer in issuers.items()
        }
        for sheet, issuer in issuers.items():
            store.append(issuer.queue, entries[sheet])
            store.add_return(sheet, digest)
    for sheet, issuer in issuers.items():
        clashing = issuer.worklist.conflicts(issuer.histories())
        summary.conflicts += [issuer.worklist.report_id(row) for row in clashing if row in answers[sheet]]
    return summary


def _issuer(review: Review, sheet: Worksheet) -> Review:
    """The queue that made the worksheet, which alone knows what it suggested and which of its rows were blind."""
    if sheet.queue == review.queue.id:
        return review
    with reading_reviews(review.study) as store:
        [queue] = (queue for queue in store.queues() if queue.id == sheet.queue)
    return Review(review.study, queue)
