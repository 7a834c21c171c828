"""The words and tables of the review page."""

from collections.abc import Callable, Mapping, Sequence
from datetime import datetime

import pandas as pd

from dac_core.registry.audit import Audit, Audited
from dac_core.registry.log import Entry, once_each
from dac_core.registry.primaries import Codes
from dac_core.registry.received import Received, label_doubts
from dac_core.registry.tumors import Tumor
from dac_core.registry.worksheets import ImportSummary
from dac_core.reports.coding_rules import written
from dac_core.reports.names import CodeNames
from dac_core.triage.outcomes import Triage
from dac_core.triage.policy import OWN_POLICY
from dac_core.views.words import counted, fraction, listed, percent, task_title


def local_time(time: datetime) -> str:
    return f"{time.astimezone():%Y-%m-%d %H:%M}"


def policy_title(name: str) -> str:
    return "the model's own rule" if name == OWN_POLICY else f"the policy {name}"


def codes_text(codes: Codes, names: CodeNames, tasks: Sequence[str] = ()) -> str:
    """Of some tasks, or by default of all."""
    behavior = codes.get("behavior", "")
    return "; ".join(f"{task} {names.label(task, codes[task], behavior)}" for task in tasks or codes if task in codes)


def entry_text(entry: Entry, names: CodeNames, tasks: Sequence[str] = ()) -> str:
    decision = entry.decision
    where = f", on worksheet {decision.worksheet}" if decision.worksheet else ""
    note = f" Note: {decision.note}" if decision.note else ""
    what = ". Also ".join(codes_text(codes, names, tasks) for codes in (decision.codes, *decision.further))
    return f"{entry.reviewer}, {local_time(entry.time)}{where}: {what or decision.action}.{note}"


def differences(entries: Sequence[Entry]) -> list[str]:
    """The tasks for which the entries give different codes."""
    stated = dict.fromkeys(pair for entry in entries for pair in entry.decision.codes.items())
    return list(dict.fromkeys(task for task, code in stated if dict(stated.keys())[task] != code))


def report_codes(report: Received, tumor: Tumor, names: CodeNames) -> str:
    """Of the policy's items, with the side and whatever else tells it from its tumor's other reports."""
    each = {one.row: one.best_codes for one in (*tumor.reports, report)}
    codes = each[report.row]
    differing = [task for task in codes if any(other.get(task) != codes[task] for other in each.values())]
    return codes_text(codes, names, list(dict.fromkeys([*report.required, "laterality", *differing])))


def report_text(report: Received, tumor: Tumor, names: CodeNames) -> str:
    """In a line."""
    codes = "" if tumor.is_blind or report.set_aside else report_codes(report, tumor, names)
    return f"{report.name}, {report.status}" + (f": {codes}" if codes else "")


def tumor_text(tumor: Tumor, names: CodeNames, *, blind: bool) -> str:
    """In a line. Beside a ``blind`` tumor, as of one, it gives no codes."""
    whose = f"{tumor.name} (patient {tumor.cell('patient_id') or 'not named'}, report {tumor.shown.report_id})"
    if blind or tumor.is_blind:
        return whose
    codes = codes_text(tumor.codes or tumor.shown.offer, names, ("site", "histology", "laterality"))
    return f"{whose}: {', '.join(filter(None, (codes, tumor.status)))}"


def label_doubt_text(tumor: Tumor, names: CodeNames) -> str:
    def named(codes: Codes, task: str) -> str:
        return names.label(task, codes.get(task, ""), codes.get("behavior", "")) or "not reportable"

    return "; ".join(
        f"{task} is given as {named(report.cells, task)}, but the model says {named(report.guess, task)}"
        for report in (tumor.cited if tumor.label_doubt else ())
        for task in report.label_doubts
    )


def label_doubt_table(triaged: Triage, names: CodeNames) -> pd.DataFrame:
    """A row for each given label that the model is sure is wrong, surest first, by row id."""
    scored, doubts = triaged.scored, label_doubts(triaged)
    found = sorted((-doubts[task][row], row, task) for task in scored.tasks for row in doubts.index[doubts[task] > 0])
    ids, sides = scored.column("report_id"), (scored.labels, scored.scores.predicted)
    rows = [
        (ids[row], task_title(task), *(names.label(task, str(codes[task][row])) for codes in sides), percent(-share))
        for share, row, task in found
    ]
    columns = ["Report", "Data item", "Given", "The model says", "Confidence"]
    return pd.DataFrame(rows, index=[row for _, row, _ in found], columns=columns)


def tumor_table(tumors: Sequence[Tumor], names: CodeNames) -> pd.DataFrame:
    def state(tumor: Tumor) -> str:
        entries = " ".join(entry_text(entry, names) for entry in once_each(tumor.seen))
        held = "" if tumor.is_blind else "; ".join(dict.fromkeys(report.held_reason for report in tumor.cited))
        return entries or label_doubt_text(tumor, names) or held

    rows = [
        (tumor.name, tumor.cell("patient_id"), ", ".join(report.name for report in tumor.cited), state(tumor))
        for tumor in tumors
    ]
    return pd.DataFrame(rows, columns=["Tumor", "Patient", "Reports", "Why it is here"])


def audit_sentence(audits: Mapping[Audited, Audit], safe: Callable[[str], str]) -> str:
    """Of the latest audit of automatic codes, in Markdown. ``safe`` makes a user's text so."""
    audited, audit = next(((one, audit) for one, audit in audits.items() if one.tasks), (None, Audit()))
    if audited is None:
        return "No report has been drawn for the audit yet, so it can't tell how accurate the automatic codes are."
    if not audit.accuracy.total:
        return f"None of the {counted(audit.size, 'audit report')} is decided yet, so there is no estimate."
    low, high = audit.interval
    return (
        f"Under {safe(policy_title(audited.policy))}, the automatic {safe(listed(audited.tasks))} agree with the blind "
        f"reviewer on **{fraction(audit.accuracy)}** audit reports: **{percent(audit.accuracy.value)}**, with a 95% "
        f"interval of {percent(low)} to {percent(high)}."
    )


def audit_table(audits: Mapping[Audited, Audit]) -> pd.DataFrame:
    rows = [
        {
            "Audit of": listed(audited.tasks) or "reports set aside",
            "Right": audit.right,
            "Wrong": audit.wrong,
            "Unresolved": audit.unresolved,
            "Not reached": audit.not_reached,
            "Accuracy": percent(audit.accuracy.value),
            "95% interval": " to ".join(map(percent, audit.interval)) if audit.accuracy.total else "–",
            "Model": audited.model,
            "Policy": audited.policy,
            "Coding rules": written(audited.rules),
        }
        for audited, audit in audits.items()
    ]
    return pd.DataFrame(rows)


def import_sentence(result: ImportSummary) -> str:
    parts = [
        (result.repeated, "Imported before, and left as they are"),
        (len(result.replaced), "Changed since the last import"),
        (result.returned, "Without a decision, and back in the queue"),
    ]
    rest = (f"{what}: {count:,}." for count, what in parts if count)
    return " ".join([f"Recorded {counted(result.recorded, 'decision')}.", *rest])
