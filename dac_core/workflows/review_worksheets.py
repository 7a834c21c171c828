"""Handing worksheets out, and taking them in. One that is out stays good whatever comes to the queue meanwhile."""

import hashlib
import secrets
from dataclasses import replace

from dac_core.errors import InputError
from dac_core.registry.log import reviewer_name
from dac_core.registry.tumors import QUEUE, Tumor
from dac_core.registry.worksheets import (
    MOST_TUMORS,
    ImportSummary,
    Return,
    Worksheet,
    acts_to_log,
    read_rows,
    sort_rows,
)
from dac_core.reports.files import Upload
from dac_core.store.manifest import now
from dac_core.views.worksheet import WorksheetItem, worksheet_bytes
from dac_core.workflows.review import Review


def worksheets_of(review: Review) -> list[tuple[Worksheet, list[Return]]]:
    """Newest first, each with the times that it came back."""
    with review.reading() as register:
        return register.reviews.worksheets()


def issue_worksheet(review: Review, reviewer: str, *, size: int) -> Worksheet:
    """The queue's next ``size`` tumors that nobody has in hand."""
    if not 1 <= size <= MOST_TUMORS:
        raise InputError(f"A worksheet holds from 1 to {MOST_TUMORS:,} tumors.")
    name = reviewer_name(reviewer)
    with review.writing() as register:
        taken = register.in_hand()
        free = [number for number in register.tumors.listed(QUEUE) if number not in taken]
        if not free:
            raise InputError("Every open tumor is already with a reviewer or out on a worksheet.")
        shown = tuple(tumor.shown for tumor in register.tumors.load(free[:size]))
        rows, last_entry = tuple(one.rows[0] for one in shown), max(register.reviews.entry_ids(), default=0)
        sheet = Worksheet(f"W{secrets.token_hex(4).upper()}", name, rows, now(), shown, last_entry)
        register.reviews.add_worksheet(sheet)
    return sheet


def worksheet_file(review: Review, sheet: Worksheet) -> bytes:
    """Each tumor with the reports that it had when the worksheet was made."""
    with review.reading() as register:
        reports = register.reports.by_row([row for shown in sheet.shown for row in shown.rows])
        homes = {report.row: tumor for tumor in register.tumors.of_rows(sheet.rows) for report in tumor.reports}
    found = review.texts([*reports.values(), *(moved.report for tumor in homes.values() for moved in tumor.moved)])
    texts = dict(zip(found.index, found, strict=True))
    tumors = [
        replace(homes.get(one.rows[0], Tumor(0, "", [])), reports=[reports[row] for row in one.rows if row in reports])
        for one in sheet.shown
    ]
    items = [WorksheetItem(one, texts, review.suggestions(one)) for one in tumors]
    return worksheet_bytes(review.codebook, sheet, items)


def take_back(review: Review, sheet: Worksheet) -> None:
    """Free the tumors of a worksheet that won't be filled in. It can still be imported if it turns up."""
    with review.writing() as register:
        register.reviews.add_return(sheet)


def import_worksheet(review: Review, upload: Upload) -> ImportSummary:
    """Record a file's rows in one transaction."""
    filled, digest = read_rows(upload, review.codebook.tasks), hashlib.sha256(upload.data).hexdigest()
    summary = ImportSummary()
    with review.writing() as register:
        issued = register.reviews.worksheets()
        if any(back.file_sha256 == digest for _, returns in issued for back in returns):
            raise InputError(f"{upload.name} has been imported before, and has not changed since.")
        rows = sort_rows(filled, (sheet for sheet, _ in issued), summary)
        if not rows:
            raise InputError(f"{upload.name} was not issued by this study. Open the study that it came from.")
        for sheet in (sheet for sheet, _ in issued if sheet.id in rows):
            tumors = register.tumors.of_rows([row for shown in sheet.shown for row in shown.rows])
            by_row = {report.row: tumor for tumor in tumors for report in tumor.reports}
            register.log(*acts_to_log(review.codebook, sheet, rows[sheet.id], by_row, summary))
            register.reviews.add_return(sheet, digest)
    return summary
