"""Stored explanations: Parquet files that are only ever added, with a row an explanation."""

import uuid
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.dataset as ds
import pyarrow.parquet as pq

from dac_core.errors import StudyError
from dac_core.explain.explanation import Explanation
from dac_core.files import make_private_folder, replacing
from dac_core.store.manifest import Changing

# What is explained for each task: the best real class, the abstain output, and the confidence.
KINDS = ("class", "abstain", "confidence")

_WORD_TYPES = {
    "start": pa.int32(),
    "end": pa.int32(),
    "word": pa.string(),
    "weight": pa.float32(),
    "std_error": pa.float32(),
    "stable": pa.bool_(),
}
_SCHEMA = pa.schema(
    {
        "row": pa.int64(),
        "task": pa.string(),
        "kind": pa.string(),
        "output": pa.string(),
        "samples": pa.int64(),
        "seed": pa.int64(),
        "probability": pa.float64(),
        "fit": pa.float64(),
        "unread_from": pa.int64(),
        "rules": pa.string(),  # the coding rules of the report's site; missing where there were none
        **{name: pa.list_(value_type) for name, value_type in _WORD_TYPES.items()},
    }
)
_CODED = pa.dictionary(pa.int32(), pa.string())
_CODED_SCHEMA = _SCHEMA.set(_SCHEMA.get_field_index("word"), pa.field("word", pa.list_(_CODED)))
_KEYS = pa.schema({"row": pa.int64(), "task": _CODED, "kind": _CODED, "samples": pa.int64(), "rules": pa.string()})
_FILES_REMEMBERED = 1024
_DAMAGE = (OSError, KeyError, pa.ArrowException)


def kind_of(output: str) -> str:
    return output if output in KINDS[1:] else "class"


def as_table(explained: Sequence[tuple[int, Explanation]]) -> pa.Table:
    """Explanations with their row ids, in the stored form."""
    explanations = [explanation for _, explanation in explained]
    offsets = np.cumsum([0, *(len(explanation.columns["word"]) for explanation in explanations)], dtype=np.int32)
    columns: dict[str, object] = {
        "row": [row for row, _ in explained],
        "rules": [None] * len(explained),
        "kind": [kind_of(explanation.output) for explanation in explanations],
    }
    for name in _SCHEMA.names:
        if name in _WORD_TYPES:
            values = np.concatenate([explanation.columns[name] for explanation in explanations]).tolist()
            columns[name] = pa.ListArray.from_arrays(offsets, pa.array(values, _WORD_TYPES[name]))
        elif name not in columns:
            columns[name] = [getattr(explanation, name) for explanation in explanations]
    return pa.table(columns, schema=_SCHEMA)


@dataclass(frozen=True)
class ExplanationStore:
    """The explanations of one model and batch. Of several for one output, the one with most samples counts."""

    folder: Path
    tasks: tuple[str, ...]
    changing: Changing
    spell: Callable[[str], str]
    ruled: Mapping[str, pd.Index] = field(default_factory=dict)  # the rows that each site's coding rules apply to

    def files(self) -> list[Path]:
        return sorted(self.folder.glob("[!.]*.parquet"))

    def add(self, table: pa.Table) -> None:
        path = self.folder / f"{uuid.uuid4().hex}.parquet"
        rules = {row: written for written, rows in self.ruled.items() for row in rows}
        column = pa.array([rules.get(row) for row in table["row"].to_pylist()], pa.string())
        table = table.set_column(_SCHEMA.get_field_index("rules"), "rules", column)
        with self.changing():
            make_private_folder(self.folder)
            with replacing(path) as draft, pq.ParquetWriter(draft, _SCHEMA, compression="zstd") as writer:
                # A row group for each task and kind, so that a query reads only its own.
                for group in table.group_by(["task", "kind"]).aggregate([]).to_pylist():
                    writer.write_table(table.filter(_of_output(group["task"], group["kind"])))

    def samples_by_row(self) -> pd.Series:
        """For each report that is explained for every task, the fewest samples that any of its explanations has."""
        keys = pa.concat_tables([_KEYS.empty_table(), *map(_keys_in, self.files())], promote_options="default")
        keys = keys.filter(self._under_todays_rules())
        reports, rows = pd.factorize(keys["row"].to_numpy())
        tasks, kinds = (keys[name].combine_chunks().indices.to_numpy() for name in ("task", "kind"))
        most = np.zeros((len(rows), len(self.tasks), len(KINDS)), dtype=np.int64)
        np.maximum.at(most, (reports, tasks, kinds), keys["samples"].to_numpy())
        fewest = pd.Series(most.min(axis=(1, 2)), index=rows)
        return fewest[fewest > 0]

    def get(self, row: int, task: str, kind: str) -> Explanation | None:
        files = [path for path in self.files() if row in _keys_in(path)["row"].to_numpy()]
        found = _scan(files, _of_output(task, kind) & (pc.field("row") == row) & self._under_todays_rules()).to_pylist()
        if not found:
            return None
        best = max(found, key=lambda stored: (stored["samples"], -stored["seed"]))
        fields = {name: value for name, value in best.items() if name not in ("row", "kind", "rules", *_WORD_TYPES)}
        columns = {name: np.array(best[name], dtype=type_.to_pandas_dtype()) for name, type_ in _WORD_TYPES.items()}
        return Explanation(**fields, engine="exact", columns=columns)

    def top_words(self, task: str, kind: str) -> pd.DataFrame:
        """Every report's highlighted words: row, start, end, word (as the model spells it), weight and stable."""
        columns = ["row", "samples", "seed", "start", "end", "word", "weight", "stable"]
        table = _scan(self.files(), _of_output(task, kind) & self._under_todays_rules(), columns)
        keys = table.select(["row", "samples", "seed"]).to_pandas()
        best = keys.sort_values(["samples", "seed"], ascending=[False, True]).drop_duplicates("row")
        if len(best) < len(keys):
            table = table.take(best.index.to_numpy())
        words = {name: pc.list_flatten(table[name]).to_numpy() for name in ("start", "end", "weight", "stable")}
        spellings = pc.list_flatten(table["word"]).combine_chunks()
        spelled = pd.Categorical(list(map(self.spell, spellings.dictionary.to_pylist())))
        rows = np.repeat(table["row"].to_numpy(), pc.list_value_length(table["word"]).to_numpy())
        return pd.DataFrame({"row": rows, **words, "word": spelled.take(spellings.indices.to_numpy())}, copy=False)

    def _under_todays_rules(self) -> pc.Expression:
        """An explanation that was made under other rules is of another output. It counts again if they return."""
        wanted = pc.field("rules").is_null()
        for written, rows in self.ruled.items():
            here = pc.field("row").isin(pa.array(rows.to_numpy(), pa.int64()))
            wanted = (wanted & ~here) | (here & (pc.field("rules") == written))
        return wanted


def _of_output(task: str, kind: str) -> pc.Expression:
    return (pc.field("task") == task) & (pc.field("kind") == kind)


def _scan(files: list[Path], wanted: pc.Expression, columns: list[str] | None = None) -> pa.Table:
    """The words stay dictionary-coded, as they are on disk, so that millions of them aren't spelt out."""
    coded = ds.ParquetFileFormat(dictionary_columns=["word.list.element"])
    try:
        return ds.dataset(files, _CODED_SCHEMA, format=coded).to_table(columns, filter=wanted)
    except _DAMAGE:
        for path in files:  # Arrow doesn't always say which file it was.
            with _reading(path):
                pq.read_table(path, schema=_SCHEMA)
        raise


def _keys_in(path: Path) -> pa.Table:
    """Which explanations a file holds. Kept, so that finding one opens only its own file."""
    with _reading(path):
        status = path.stat()
        return _read_keys(path, status.st_mtime_ns, status.st_size)


@lru_cache(maxsize=_FILES_REMEMBERED)
def _read_keys(path: Path, changed: int, size: int) -> pa.Table:
    with pq.ParquetFile(path, read_dictionary=["task", "kind"]) as file:
        return file.read(_KEYS.names).combine_chunks()


@contextmanager
def _reading(path: Path) -> Iterator[None]:
    try:
        yield
    except _DAMAGE as error:
        raise StudyError(f"The explanation file {path} can't be read. Delete it, and explain again.") from error
