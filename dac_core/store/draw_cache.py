"""Keeping a comparison's resamples, which take seconds for each model and task on a registry's reports."""

import hashlib
from contextlib import suppress
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow.parquet as pq

from dac_core.files import write_table
from dac_core.selective.answers import Floats
from dac_core.selective.bootstrap import MEASURES, METHOD_VERSION, RESAMPLES
from dac_core.store.comparisons import Comparison


def draws_file(comparison: Comparison, model: str, task: str, split: str, accuracy: float) -> Path:
    made_from = (comparison.scores_sha256(model), task, split, accuracy, RESAMPLES, METHOD_VERSION)
    return comparison.path / "cache" / f"{hashlib.sha256(repr(made_from).encode()).hexdigest()[:32]}.parquet"


def read_draws(path: Path) -> Floats | None:
    with suppress(OSError, ValueError, KeyError), pq.ParquetFile(path) as file:
        table = file.read()
        return np.array([table[measure].to_numpy() for measure in MEASURES])
    return None


def keep_draws(path: Path, draws: Floats) -> None:
    """A folder that can't be written only costs time."""
    with suppress(OSError):
        write_table(path, pd.DataFrame(draws.T, columns=list(MEASURES)))
