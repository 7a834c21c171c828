"""Parquet files."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from dac_core.reports import limits
from dac_core.reports.account import Account
from dac_core.reports.columns import ColumnChoices
from dac_core.reports.files import File, parsing
from dac_core.reports.formats.table import Row, Table, cell_text


@contextmanager
def open_table(file: File, choices: ColumnChoices, account: Account) -> Iterator[Table]:
    import pyarrow.parquet

    with file.open_for_seeking() as stream:
        with parsing("Parquet"):
            # Unbuffered, a whole row group is read at once, and one group can be the whole file.
            parquet = pyarrow.parquet.ParquetFile(stream, buffer_size=limits.MEGABYTE, pre_buffer=False)
        groups = map(parquet.metadata.row_group, range(parquet.num_row_groups))
        limits.check_size(sum(group.total_byte_size for group in groups), limits.FILE_BYTES)
        yield Table(parquet.schema_arrow.names, _rows(parquet))


def _rows(parquet: Any) -> Iterator[Row]:
    with parsing("Parquet"):
        for batch in parquet.iter_batches(batch_size=1000, use_threads=False):
            for values in zip(*(column.to_pylist() for column in batch.columns), strict=True):
                yield [cell_text(value) for value in values]
