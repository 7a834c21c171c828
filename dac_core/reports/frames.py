"""A program's table as an input, so that its headers and codes are understood just as a file's are."""

import pandas as pd

from dac_core.errors import InputError
from dac_core.reports.files import Upload


def as_upload(table: pd.DataFrame) -> Upload:
    table = table.rename(columns=str)
    if table.columns.has_duplicates:
        raise InputError(f"The table has several columns named {table.columns[table.columns.duplicated()][0]!r}.")
    if table.index.name is not None and table.index.name not in table:
        table = table.reset_index()
    # Parquet has no type for a column of both numbers and words.
    mixed = {name: "str" for name, kind in table.dtypes.items() if pd.api.types.is_object_dtype(kind)}
    return Upload("table.parquet", table.astype(mixed).to_parquet(index=False))
