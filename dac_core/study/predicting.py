"""Coding reports that are not in the study."""

from collections.abc import Iterable

import pandas as pd

from dac_core.reports.columns import KEY_COLUMNS
from dac_core.selective.policy import Decisions
from dac_core.selective.scores import ScoredReports
from dac_core.study.folder import StudyFolder
from dac_core.study.scoring import as_scored, score_reports


def score_new(study: StudyFolder, parts: Iterable[pd.DataFrame]) -> ScoredReports:
    """Score reports part by part, keeping no text, so that the input may be larger than memory."""
    kept = [*KEY_COLUMNS, "registry", "year", *study.tasks, *(f"{task}_source" for task in study.tasks)]
    described, tables = [], []
    for reports in parts:
        tables.append(score_reports(study.classifier, study.model, reports))
        described.append(reports[[column for column in kept if column in reports]])
    all_reports = pd.concat(described, ignore_index=True).fillna("")
    return as_scored(study.model, all_reports, pd.concat(tables, ignore_index=True))


def prediction_table(decisions: Decisions) -> pd.DataFrame:
    reports, scores = decisions.scored.reports, decisions.scored.scores
    columns = {key: reports[key] for key in KEY_COLUMNS if key in reports}
    for task in scores.tasks:
        columns[task] = scores.predicted[task]
        columns[f"{task}_confidence"] = scores.confidence[task]
        columns[f"{task}_abstained"] = decisions.abstained[task]
    table = pd.DataFrame(columns)
    return table.assign(
        auto_coded=decisions.auto_coded, held_reason=decisions.held_reason, policy=decisions.policy.name
    )
