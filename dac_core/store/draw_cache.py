"""Keeping a comparison's resamples, which take seconds for each model and task on a registry's reports."""

import hashlib
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

import pandas as pd

from dac_core.files import write_table
from dac_core.selective.answers import Answers, Floats
from dac_core.selective.bootstrap import METHOD_VERSION, METRICS, RESAMPLES, resample


def cached_resample(
    folder: Path, answers: Mapping[str, Answers], patients: pd.Series, rare: pd.Index
) -> dict[str, Floats]:
    """``resample``, with a file for each model that is named by all that went into it."""
    files = {model: folder / f"{_digest(given, patients, rare)}.parquet" for model, given in answers.items()}
    draws = {}
    for model, file in files.items():
        with suppress(OSError, ValueError):
            draws[model] = pd.read_parquet(file, columns=list(METRICS)).to_numpy().T
    if lacking := {model: given for model, given in answers.items() if model not in draws}:
        for model, drawn in resample(lacking, patients, rare=rare).items():
            draws[model] = drawn
            with suppress(OSError):  # A folder that can't be written only costs time.
                write_table(files[model], pd.DataFrame(drawn.T, columns=list(METRICS)))
    return draws


def _digest(answers: Answers, patients: pd.Series, rare: pd.Index) -> str:
    digest = hashlib.sha256(repr((answers.accuracy, list(rare), RESAMPLES, METHOD_VERSION)).encode())
    for table in (answers.truth, answers.predicted, answers.confidence, answers.fold, answers.tuning, patients):
        digest.update(pd.util.hash_pandas_object(table).to_numpy().tobytes())
    return digest.hexdigest()[:32]
