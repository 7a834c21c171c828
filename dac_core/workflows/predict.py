"""Coding reports that are not in the study."""

from collections.abc import Iterable, Iterator

import pandas as pd

from dac_core.jobs.runners import open_runner
from dac_core.models.record import ModelRecord
from dac_core.models.scoring import as_scored, score_reports
from dac_core.reports.columns import KEY_COLUMNS
from dac_core.selective.policy import Decisions
from dac_core.selective.scores import ScoredReports
from dac_core.store.study import StudyFolder


def score_new(study: StudyFolder, parts: Iterable[pd.DataFrame], *, scheduler: str | None = None) -> ScoredReports:
    """Score reports part by part, keeping no text, so that the input may be larger than memory."""
    kept = [*KEY_COLUMNS, "registry", "year", *study.tasks, *(f"{task}_source" for task in study.tasks)]
    described = []

    def pieces() -> Iterator[tuple[ModelRecord, pd.DataFrame]]:
        for reports in parts:
            described.append(reports.filter(kept))
            yield study.model, reports.filter(["text", "unreadable"])

    with open_runner(study, scheduler) as run:
        tables = list(run(score_reports, pieces()))
    all_reports = pd.concat(described, ignore_index=True).fillna("")
    return as_scored(study.model, all_reports, pd.concat(tables, ignore_index=True))


def prediction_table(decisions: Decisions) -> pd.DataFrame:
    """A row a report. A saved policy adds a last column that names the fields which it doesn't certify."""
    reports, scores = decisions.scored.reports, decisions.scored.scores
    columns = {key: reports[key] for key in KEY_COLUMNS if key in reports}
    usable = reports["unusable"] == ""  # A guess about any other text means nothing.
    for task in scores.tasks:
        columns[task] = scores.predicted[task].where(usable, "")
        columns[f"{task}_confidence"] = scores.confidence[task].where(usable)
        columns[f"{task}_abstained"] = decisions.abstained[task]
    policy = decisions.policy
    table = pd.DataFrame(columns).assign(
        auto_coded=decisions.auto_coded, held_reason=decisions.held_reason, policy=policy.name
    )
    if policy.scope is not None:
        certified = policy.tasks if policy.certified else ()
        table["uncertified_fields"] = ", ".join(task for task in scores.tasks if task not in certified)
    return table
