"""Coding reports that are not in the study."""

from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import pandas as pd

from dac_core.diagnosis.summary import SUMMARY_COLUMNS, summarize, summarize_in_parallel
from dac_core.jobs.runners import open_runner
from dac_core.models.cnn.classifier import Classifier
from dac_core.models.record import ModelRecord
from dac_core.models.scoring import score_reports
from dac_core.reports.coding_rules import Rules, written
from dac_core.reports.columns import KEY_COLUMNS
from dac_core.reports.identity import IDENTITY_COLUMNS
from dac_core.reports.status import STATUS_COLUMNS, status_of
from dac_core.store.study import StudyFolder
from dac_core.triage.holds import Hold
from dac_core.triage.outcomes import Triage
from dac_core.triage.scored import ScoredReports, as_scored
from dac_core.triage.shortlists import shortlists

Reader = Callable[[pd.Series], pd.DataFrame]


def score_new(study: StudyFolder, parts: Iterable[pd.DataFrame], *, scheduler: str | None = None) -> ScoredReports:
    """Score and read reports part by part, keeping no text, so that the input may be larger than memory."""
    labels = (*study.tasks, *(f"{task}_source" for task in study.tasks))
    kept = list(dict.fromkeys([*IDENTITY_COLUMNS, *STATUS_COLUMNS, "year", *labels]))
    # A cluster's workers are the processes, and start none of their own.
    read = partial(summarize if scheduler else summarize_in_parallel, terms=study.diagnoses.terms)
    reader = read if study.diagnoses.is_on else None
    described = []

    def pieces() -> Iterator[tuple[ModelRecord, Rules, pd.DataFrame, Reader | None]]:
        for reports in parts:
            described.append(reports.filter(kept))
            yield study.model, study.rules, reports.filter(["text", "unreadable"]), reader

    with open_runner(study, scheduler) as run:
        table = pd.concat(run(_score_and_read, pieces()), ignore_index=True)
    screen = study.diagnoses.screen(lambda rows: table.loc[rows, list(SUMMARY_COLUMNS)])
    return as_scored(study.model, pd.concat(described, ignore_index=True).fillna(""), table, screen, study.rules)


def _score_and_read(
    classifier: Classifier, model: ModelRecord, rules: Rules, reports: pd.DataFrame, reader: Reader | None
) -> pd.DataFrame:
    if reader is None:
        return score_reports(classifier, model, reports, rules=rules)
    # The network's kernels release the GIL, so the reader's Python runs beside them.
    with ThreadPoolExecutor(1) as beside:
        scores = beside.submit(score_reports, classifier, model, reports, rules=rules)
        findings = reader(reports["text"])
    return pd.concat([scores.result(), findings], axis=1)


def prediction_table(triaged: Triage) -> pd.DataFrame:
    """A row a report. A saved policy adds a column of the fields that it doesn't certify, and coding rules another."""
    reports, scores = triaged.scored.reports, triaged.scored.scores
    columns = {key: reports[key] for key in KEY_COLUMNS if key in reports}
    # An unfamiliar text is often a report with many misread words. A guess about one that wasn't read means nothing.
    usable = triaged.scored.usable | triaged.raised(Hold.UNFAMILIAR)
    for task in scores.tasks:
        columns[task] = scores.predicted[task].mask(triaged.abstained[task], "")
        columns[f"{task}_confidence"] = scores.confidence[task].where(usable)
        columns[f"{task}_abstained"] = triaged.abstained[task]
        columns[f"{task}_suggested"] = scores.predicted[task].where(usable, "")
        columns[f"{task}_shortlist"] = pd.Series(map("; ".join, shortlists(triaged, task)), reports.index, dtype=str)
    policy = triaged.policy
    table = pd.DataFrame(columns).assign(
        auto_coded=triaged.auto_coded, held_reason=triaged.held_reason, policy=policy.name
    )
    for name, values in (("reportable", triaged.scored.reportable), ("status", status_of(reports))):
        table[f"report_{name}" if name in scores.tasks else name] = values
    table["model_name" if "model" in scores.tasks else "model"] = triaged.scored.model
    if policy.scope is not None:
        certified = triaged.certified_tasks
        table["uncertified_fields"] = ", ".join(task for task in scores.tasks if task not in certified)
    return table.assign(coding_rules=written(triaged.scored.rules)) if triaged.scored.rules else table
