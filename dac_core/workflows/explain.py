"""The job that explains a batch's reports for every task."""

from collections.abc import Iterator

import numpy as np
import pandas as pd
import pyarrow as pa

from dac_core.errors import StudyError
from dac_core.explain.engines import check_options, explain_text
from dac_core.explain.explanation import BULK_SAMPLES, Explanation, Target
from dac_core.jobs.runners import Runner, open_runner
from dac_core.kernels.pool import run_parallel
from dac_core.models.cnn.classifier import Classifier
from dac_core.progress import Progress, silent
from dac_core.reports.coding_rules import Rules, counts_as
from dac_core.reports.sites import sites_of
from dac_core.store.explanations import KINDS, as_table
from dac_core.store.lifecycle import explaining_alone
from dac_core.store.study import StudyFolder
from dac_core.workflows.reasons import prepare_reasons

# A kill loses the file being made, and queries slow down with the number of files.
_FILES_PER_BATCH = 64
_FEWEST_REPORTS_PER_FILE = 32
_REPORTS_PER_STEP = 16


def explain_study(
    study: StudyFolder,
    *,
    samples: int | None = None,
    limit: int | None = None,
    scheduler: str | None = None,
    progress: Progress = silent,
) -> int:
    """Explain what is left of each batch, or of its first ``limit`` reports, and say how many reports that was.

    Given ``samples``, it also redoes the reports that were explained with fewer.
    """
    if samples is not None:
        check_options(samples=samples)
    with explaining_alone(study.path), open_runner(study, scheduler) as run:
        if limit is None:
            prepare_reasons(study, progress)
        training, *added = study.manifest.batches  # Of hundreds of nights, the latest come first.
        explained = 0
        for batch in (training, *added[::-1]):
            try:
                explained += _explain_batch(study, batch.name, run, samples, limit, progress)
            except StudyError:
                if not batch.by_intake or batch in study.reopen().manifest.batches:  # Else it was taken back meanwhile.
                    raise
        return explained


def explain_again(study: StudyFolder, batch: str, row: int, target: Target, *, samples: int) -> None:
    """Explain one output of one report, and keep the result beside the earlier ones."""
    [explanation] = explain_text(study.classifier, study.texts(batch, [row]).iloc[0], [target], samples=samples)
    study.explanations(batch).add(as_table([(row, explanation)]))


def fair_order(rows: pd.Index) -> list[int]:
    """One fixed random order, so that any part of the job is a fair sample of the whole."""
    order: list[int] = np.random.default_rng(0).permutation(rows.to_numpy(copy=True)).tolist()
    return order


def explain_reports(
    classifier: Classifier, texts: pd.Series, predicted: pd.DataFrame, samples: int, rules: Rules = ()
) -> pa.Table:
    """All stored outputs of some reports, a report to a core."""
    text, best, sites = texts.to_dict(), predicted.to_dict("index"), sites_of(predicted).to_dict()

    def explain(row: int) -> list[tuple[int, Explanation]]:
        targets = [
            Target(str(task), code if kind == "class" else kind, counts_as(rules, sites[row], str(task)))
            for task, code in best[row].items()
            for kind in KINDS
        ]
        return [(row, explanation) for explanation in explain_text(classifier, text[row], targets, samples=samples)]

    # The longest go first, so that no core is left with a long one at the end.
    rows: list[int] = sorted(texts.index, key=lambda row: -len(text[row]))
    explained = dict(zip(rows, run_parallel(explain, rows), strict=True))
    return as_table([pair for row in texts.index for pair in explained[row]])


def _explain_batch(
    study: StudyFolder, batch: str, run: Runner, samples: int | None, limit: int | None, progress: Progress
) -> int:
    store, count = study.explanations(batch), samples or BULK_SAMPLES
    stored = store.samples_by_row()
    finished = set(stored.index[stored >= (samples or 0)])
    if len(finished) == study.batch(batch).rows:
        return 0
    predicted = study.explorable(batch).scores.predicted
    wanted = fair_order(predicted.index)[:limit]
    left = [row for row in wanted if row not in finished]
    files = _chunks(left, max(len(predicted) // _FILES_PER_BATCH, _FEWEST_REPORTS_PER_FILE))

    def steps() -> Iterator[tuple[pd.Series, pd.DataFrame, int, Rules]]:
        for rows in files:
            texts = study.texts(batch, rows)
            for step in _chunks(rows, _REPORTS_PER_STEP):
                yield texts.loc[step], predicted.loc[step], count, study.rules

    explained = run(explain_reports, steps())
    stage, done = f"Explaining {study.batch(batch).title}", len(wanted) - len(left)
    for rows in files:
        tables = []
        for step in _chunks(rows, _REPORTS_PER_STEP):
            progress(stage, done, len(wanted))
            tables.append(next(explained))
            done += len(step)
        store.add(pa.concat_tables(tables))
    progress(stage, done, len(wanted))
    return len(left)


def _chunks(rows: list[int], size: int) -> list[list[int]]:
    return [rows[start : start + size] for start in range(0, len(rows), size)]
