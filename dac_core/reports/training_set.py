"""Which labels train a model and in which role, and what to know about them before training."""

import re
from collections.abc import Sequence

import pandas as pd

from dac_core.errors import InputError
from dac_core.reports.account import count, quoted
from dac_core.reports.codes import NOT_REPORTABLE
from dac_core.reports.columns import REVIEW_STATUS
from dac_core.reports.label_sources import AUTOMATIC, GIVEN, REVIEWED, source_of, with_sources
from dac_core.reports.splits import assign_roles, moved_reports
from dac_core.reports.status import FINAL, labels_count, status_of

_TRUST = {"": 0, AUTOMATIC: 1, GIVEN: 2, REVIEWED: 3}
_LEAST_TUNING_SHARE = 0.05
FEW_REPORTS = 1_000
RARE_CLASS_REPORTS = 10
_WRITTEN_CODES_SHARE = 0.01
_WRITTEN_CODES_SAMPLE = 5_000


def prepare_reports(
    reports: pd.DataFrame, tasks: Sequence[str], *, seed: int, keep_automatic: bool = False
) -> tuple[pd.DataFrame, list[str]]:
    """The reports with each label's source and each report's role, and sentences on what was done.

    Only final, current and wholly read reports are among them.
    """
    counted = labels_count(reports, reports["text"] != "")
    if counted.all():
        return _with_roles(reports, tasks, seed, keep_automatic)
    reasons = status_of(reports[~counted]).replace(FINAL, "partly read, or in doubt").value_counts()
    left_out = "; ".join(f"{reason} ({number:,})" for reason, number in reasons.items())
    if not counted.any():
        raise InputError(f"No report is final and wholly read, so none can be learnt from: {left_out}.")
    prepared, notes = _with_roles(reports[counted].reset_index(drop=True), tasks, seed, keep_automatic)
    return prepared, [*notes, f"Reports left out as not final or not wholly read: {reasons.sum():,}. Why: {left_out}."]


def _with_roles(
    reports: pd.DataFrame, tasks: Sequence[str], seed: int, keep_automatic: bool
) -> tuple[pd.DataFrame, list[str]]:
    exported = _from_review(reports)
    if not exported.any():
        roles = assign_roles(reports, seed=seed)
        return with_sources(reports, tasks).assign(role=roles), _split_notes(roles, reports)
    linked = assign_roles(reports.assign(split=""), seed=seed, external=exported) == "external"
    reports, notes = _usable_labels(reports, tasks, exported, keep_automatic=keep_automatic)
    labelled = (reports[list(tasks)] != "").any(axis=1)
    if not labelled.any():
        raise InputError(
            "No label is left to learn from, since automatic labels are ignored. Add reviewed or given labels, or "
            "train on the automatic ones with --keep-automatic."
        )
    kept = labelled | ~linked
    if not kept.all():
        notes.append(f"Reports of a review that are left out, having no label of their own: {(~kept).sum():,}.")
    reports, linked = reports[kept].reset_index(drop=True), linked[kept].reset_index(drop=True)
    roles = _roles(reports, linked, labelled[kept].reset_index(drop=True), seed)
    notes += [*_split_notes(roles, reports[~linked]), *_review_notes(reports, roles, linked)]
    return with_sources(reports, tasks).assign(role=roles), notes


def _from_review(reports: pd.DataFrame) -> pd.Series:
    """Open reports count too: a test that kept only what the last model held back, or only the rest, is biased."""
    flags = reports.get(REVIEW_STATUS, pd.Series("", index=reports.index)) != ""
    for column in reports.columns[reports.columns.str.endswith("_source")]:
        flags |= source_of(reports, column.removesuffix("_source")).isin((REVIEWED, AUTOMATIC))
    return flags


def _usable_labels(
    reports: pd.DataFrame, tasks: Sequence[str], exported: pd.Series, *, keep_automatic: bool
) -> tuple[pd.DataFrame, list[str]]:
    """Of a report that is both in an export and in another file, the label that is most to be trusted counts."""
    copies = reports.groupby(["report_id", "text"], sort=False).ngroup()
    has_exported_copy = exported.groupby(copies).transform("any")
    labels, automatic, outranked = {}, 0, 0
    for task in tasks:
        source = source_of(reports, task)
        trust = source.map(_TRUST)
        ignored = (source == AUTOMATIC) & (not keep_automatic)
        lesser = has_exported_copy & (source != "") & ~ignored & (trust < trust.groupby(copies).transform("max"))
        labels[task] = reports[task].mask(ignored | lesser, "")
        automatic += int(((source == AUTOMATIC) & ~lesser).sum())
        outranked += int(lesser.sum())
    notes = []
    if automatic:
        fate = "kept" if keep_automatic else "ignored (--keep-automatic keeps them)"
        notes.append(f"Automatic labels {fate}: {automatic:,}.")
    if outranked:
        notes.append(f"Labels that gave way to a reviewed or given label of the same report: {outranked:,}.")
    return reports.assign(**labels), notes


def _roles(reports: pd.DataFrame, linked: pd.Series, labelled: pd.Series, seed: int) -> pd.Series:
    roles = pd.Series("train", index=reports.index, dtype=str, name="role")
    if not linked.all():
        roles[~linked] = assign_roles(reports[~linked], seed=seed)
    if linked.any() and (roles[labelled] == "tuning").mean() < _LEAST_TUNING_SHARE:
        dealt = assign_roles(reports[linked].assign(split=""), seed=seed)
        roles[dealt.index[dealt.isin(("tuning", "calibration"))]] = "tuning"
    return roles


def _split_notes(roles: pd.Series, split_as_given: pd.DataFrame) -> list[str]:
    counts = ", ".join(f"{count:,} {role}" for role, count in roles.value_counts().items())
    notes = [f"Split by patient into {counts}."]
    if len(split_as_given) and (moved := int(moved_reports(split_as_given).sum())):
        notes.append(f"Reports moved out of their given split, to join the same patient or text: {moved:,}.")
    return notes


def _review_notes(reports: pd.DataFrame, roles: pd.Series, linked: pd.Series) -> list[str]:
    notes = [f"Reports that only train or tune, because their patient or text went through a review: {linked.sum():,}."]
    if "split" in reports and (moved := (linked & reports["split"].isin(("calibration", "test", "external"))).sum()):
        notes.append(f"Of those, marked for calibration, test or external: {moved:,}.")
    if lacking := [role for role in ("calibration", "test") if role not in set(roles)]:
        notes.append(
            f"That leaves no {' and no '.join(lacking)} reports. To certify and measure this model, add reports "
            "that were labelled apart from any review queue."
        )
    return notes


def training_warnings(reports: pd.DataFrame, tasks: Sequence[str]) -> list[str]:
    """What would weaken a model or flatter its figures: a sentence for each kind, whichever tasks it concerns."""
    # Without the text, which every selection of rows would copy.
    labels = reports[list(tasks)].reset_index(drop=True)
    labelled = labels[(reports["text"] != "").to_numpy() & (labels != "").any(axis=1)]
    sizes = {task: labelled[task][labelled[task] != ""].value_counts() for task in tasks}
    findings = {
        "There are too few reports for a dependable model: {}. Expect it to hold most reports, or all.": (
            [f"{len(labelled):,} with text and a label"] * (len(labelled) < FEW_REPORTS)
        ),
        "There is nothing to learn for {}: only one code occurs, or none.": (
            [task for task in tasks if len(sizes[task]) < 2]
        ),
        f"Some codes have under {RARE_CLASS_REPORTS} reports, too few to learn them well: {{}}.": [
            f"{rare:,} of {len(sizes[task]):,} for {task}"
            for task in tasks
            if len(sizes[task]) > 1 and (rare := (sizes[task] < RARE_CLASS_REPORTS).sum())
        ],
        "Some labels differ only in case, and count as different: {}.": [
            f"{quoted(alike)} for {task}"
            for task, size in sizes.items()
            if (alike := list(size.index[size.index.str.casefold().duplicated(keep=False)]))
        ],
        "The code itself is written in the text of {}. If it was added after coding, the model will learn to copy it, "
        "and look better than it is.": [
            f"{found} for {task}" for task in tasks if (found := _written_codes(task, labelled[task], reports["text"]))
        ],
    }
    return [sentence.format(", ".join(cases)) for sentence, cases in findings.items() if cases]


def _written_codes(task: str, labels: "pd.Series[str]", texts: "pd.Series[str]") -> str:
    """How many texts state their own code, if enough do to matter. ``labels`` is indexed by position in ``texts``."""
    if task not in ("site", "subsite", "histology"):
        return ""
    coded = labels[~labels.isin(["", NOT_REPORTABLE])]
    if len(coded) > _WRITTEN_CODES_SAMPLE:
        coded = coded.sample(_WRITTEN_CODES_SAMPLE, random_state=0)
    written = sum(_states_code(texts.iloc[place], code) for place, code in zip(coded.index, coded, strict=True))
    matters = written >= max(_WRITTEN_CODES_SHARE * len(coded), 1)
    return f"{written:,} of {count(len(coded), 'report')}" if matters else ""


def _states_code(text: str, code: str) -> bool:
    if code.startswith("C"):
        digit = rf"[.,]?{code[4]}" if "." in code else r"(?:[.,]?\d)?"
        pattern = rf"\b[Cc]{code[1:3]}{digit}\b"
    else:
        pattern = rf"(?<![\d.]){re.escape(code)}\d?(?!\d)"
    return code[1:3] in text and re.search(pattern, text) is not None
