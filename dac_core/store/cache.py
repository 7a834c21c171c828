"""Costly results that can be made again. They are kept in a study's cache folder, if that can be written."""

from collections.abc import Callable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow as pa
from numpy.typing import NDArray
from safetensors import SafetensorError
from safetensors.numpy import load, save

from dac_core.files import make_private_folder, replacing, write_table

Arrays = Mapping[str, NDArray[Any]]


def cached_arrays(path: Path, make: Callable[[], Arrays]) -> Arrays:
    with suppress(OSError, SafetensorError):
        return load(path.read_bytes())
    arrays = make()
    with suppress(OSError):
        make_private_folder(path.parent)
        with replacing(path) as draft:
            draft.write_bytes(save(dict(arrays)))
    return arrays


def cached_rows(path: Path, rows: pd.Index, make: Callable[[pd.Index], pd.DataFrame]) -> pd.DataFrame:
    """A table that grows until its column ``row`` has all of ``rows``. ``make`` gives the part for those it lacks."""
    try:
        kept = pd.read_parquet(path)
        missing = rows[~rows.isin(kept["row"])]
    except (OSError, KeyError, pa.ArrowInvalid):
        kept, missing = None, rows
    if kept is not None and missing.empty:
        return kept
    table = pd.concat([kept, make(missing)], ignore_index=True)
    if len(table):
        with suppress(OSError):
            write_table(path, table)
    return table


def rows_in(path: Path) -> pd.Index:
    """Those that ``cached_rows`` would not have to make."""
    try:
        return pd.read_parquet(path, columns=["row"]).set_index("row").index.unique()
    except (OSError, pa.ArrowInvalid):
        return pd.Index([], dtype="int64")
