"""Scoring the files that a command was given, and saying how they were read."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import pandas as pd

from dac_core.cli.output import say
from dac_core.store.batches import truncation_lines
from dac_core.store.study import StudyFolder
from dac_core.triage.scored import ScoredReports
from dac_core.workflows.predict import score_new
from dac_core.workflows.read import iter_reports


def score_files(
    study: StudyFolder, files: Sequence[Path], options: dict[str, Any], *, scheduler: str | None = None
) -> ScoredReports:
    def parts() -> Iterator[pd.DataFrame]:
        for read in iter_reports(files, **options):
            yield read.reports
        say(*read.account.lines())

    scored = score_new(study, parts(), scheduler=scheduler)
    say(*truncation_lines(scored.reports["word_count"], study.model.max_words))
    return scored
