"""The words and tables of the review page."""

from collections.abc import Mapping, Sequence
from datetime import datetime

import pandas as pd

from dac_core.reports.names import CodeNames
from dac_core.review.audit import Audit
from dac_core.review.log import Entry, Histories, Outcome
from dac_core.review.worklist import Worklist
from dac_core.review.worksheet_import import ImportSummary
from dac_core.selective.policy import OWN_POLICY
from dac_core.views.words import counted, fraction, listed, percent


def local_time(time: datetime) -> str:
    return f"{time.astimezone():%Y-%m-%d %H:%M}"


def policy_title(name: str) -> str:
    return "the model's own rule" if name == OWN_POLICY else f"the policy {name}"


def codes_text(codes: Mapping[str, str], names: CodeNames, only: Sequence[str] = ()) -> str:
    behavior = codes.get("behavior", "")
    shown = [task for task in only if task in codes] or codes
    return "; ".join(f"{task} {names.label(task, codes[task], behavior)}" for task in shown)


def entry_text(entry: Entry, names: CodeNames, only: Sequence[str] = ()) -> str:
    decision = entry.decision
    where = f", on worksheet {decision.worksheet}" if decision.worksheet else ""
    note = f" Note: {decision.note}" if decision.note else ""
    what = codes_text(decision.codes, names, only) or decision.action
    return f"{entry.reviewer}, {local_time(entry.time)}{where}: {what}.{note}"


def differences(entries: Sequence[Entry]) -> list[str]:
    """The tasks for which the entries give different codes."""
    stated = dict.fromkeys(pair for entry in entries for pair in entry.decision.codes.items())
    return list(dict.fromkeys(task for task, code in stated if dict(stated.keys())[task] != code))


def audit_sentence(audit: Audit, tasks: Sequence[str]) -> str:
    """In Markdown; ``tasks`` must be safe in it."""
    if not audit.size:
        return "This queue has no audit, so it can't tell how accurate the automatic codes are."
    if not audit.accuracy.total:
        return f"None of the {counted(audit.size, 'audit report')} is decided yet, so there is no estimate."
    low, high = audit.interval
    return (
        f"The automatic {listed(tasks)} agree with the blind reviewer on **{fraction(audit.accuracy)}** audit reports: "
        f"**{percent(audit.accuracy.value)}**, with a 95% interval of {percent(low)} to {percent(high)}."
    )


def audit_table(audit: Audit) -> pd.DataFrame:
    rows = [
        ("Right", audit.right, "Every required field matches."),
        ("Wrong", audit.wrong, "A field differs, or the report is not reportable or has several primaries."),
        ("Unresolved", audit.unresolved, "Skipped, undone, waiting for records or in conflict."),
        ("Not reached", audit.not_reached, "Still to come, in random order."),
    ]
    return pd.DataFrame(rows, columns=["Audit reports", "Count", "Meaning"])


def disagreement_text(worklist: Worklist, row: int) -> str:
    def named(codes: Mapping[str, str], task: str) -> str:
        return worklist.codebook.names.label(task, codes[task], codes.get("behavior", ""))

    given, answered = worklist.given_codes(row), worklist.proposal(row)
    return "; ".join(
        f"{task} is given as {named(given, task)}, but the model says {named(answered, task)}"
        for task in worklist.disputed_tasks(row)
    )


def disagreement_table(worklist: Worklist, histories: Histories, listed_rows: Sequence[int]) -> pd.DataFrame:
    rows = [
        (
            worklist.report_id(row),
            disagreement_text(worklist, row),
            _decided(worklist, worklist.standing(row, histories)),
        )
        for row in listed_rows
    ]
    return pd.DataFrame(rows, columns=["Report", "Disagreement", "Decision"])


def standing_table(worklist: Worklist, histories: Histories, listed_rows: Sequence[int]) -> pd.DataFrame:
    rows = [
        (worklist.report_id(row), entry_text(entry, worklist.codebook.names))
        for row in listed_rows
        for entry in histories[row].standing
    ]
    return pd.DataFrame(rows, columns=["Report", "Decision"])


def import_sentence(result: ImportSummary) -> str:
    parts = [
        (result.repeated, "Imported before, and left as they are"),
        (len(result.replaced), "Changed since the last import"),
        (result.returned, "Without a decision, and back in the queue"),
    ]
    rest = (f"{what}: {count:,}." for count, what in parts if count)
    return " ".join([f"Recorded {counted(result.recorded, 'decision')}.", *rest])


def _decided(worklist: Worklist, standing: Sequence[Entry]) -> str:
    if not standing:
        return "open"
    outcome = Outcome.of(standing)
    return codes_text(standing[-1].decision.codes if outcome.codes else {}, worklist.codebook.names) or outcome.status
