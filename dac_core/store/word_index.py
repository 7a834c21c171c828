"""Finding the reports that contain a word or a phrase, in an index of where each word stands.

The index is a Parquet file in the study's cache, with a row for each word of each part of a batch. A part's words are
sorted, so a search reads only the few row groups that can hold its word.
"""

import sys
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import pairwise
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.dataset as ds
import pyarrow.parquet as pq
from numpy.typing import NDArray

from dac_core.files import make_private_folder, replacing
from dac_core.models.tokens import split_words
from dac_core.progress import Progress, silent
from dac_core.reports.limits import REPORT_CHARACTERS
from dac_core.store.study import StudyFolder

# A word's place is its report's row times this, plus the number of words before it.
_PLACES_A_REPORT = 2 ** REPORT_CHARACTERS.bit_length()
_REPORTS_A_PART = 8192
_PLACES_A_GROUP = 2**17
_SCHEMA = pa.schema({"word": pa.string(), "place_list": pa.list_(pa.int64())})


def containing(
    study: StudyFolder, batch: str, phrases: Sequence[str], *, unread_too: bool = False, whole: bool = False
) -> pd.DataFrame:
    """A row a report and a column a phrase: do its words stand in the report, the last as a prefix unless ``whole``?"""
    index, rows = word_index(study, batch), study.score_table(batch).index
    limit = _PLACES_A_REPORT if unread_too else study.model.max_words
    found = np.zeros((len(rows), len(phrases)), dtype=bool)
    for column, phrase in enumerate(phrases):
        ends = _phrase_ends(index, split_words(phrase), whole=whole)
        found[:, column] = np.isin(rows, ends[ends % _PLACES_A_REPORT < limit] // _PLACES_A_REPORT, kind="table")
    return pd.DataFrame(found, index=rows, columns=list(phrases))


def _phrase_ends(index: ds.Dataset, words: Sequence[str], *, whole: bool) -> NDArray[np.int64]:
    ends = np.empty(0, dtype=np.int64)
    for position, word in enumerate(words):
        last = word if whole or position < len(words) - 1 else word + chr(sys.maxunicode)
        matches = index.to_table(columns=["place_list"], filter=(pc.field("word") >= word) & (pc.field("word") <= last))
        places = pc.list_flatten(matches["place_list"]).to_numpy()
        ends = np.intersect1d(ends + 1, places, assume_unique=True) if position else places
    return ends


def word_index(study: StudyFolder, batch: str, progress: Progress = silent) -> ds.Dataset:
    """Made on first use, and kept if the study can be written."""
    path = index_file(study, batch)
    with suppress(OSError, pa.ArrowInvalid):
        return ds.dataset(path)
    try:
        _write(path, _parts(study, batch, progress))
    except OSError:
        return ds.dataset(list(_parts(study, batch, progress)), _SCHEMA)
    return ds.dataset(path)


def index_file(study: StudyFolder, batch: str) -> Path:
    return study.path / "cache" / f"words-{batch}-{study.batch(batch).sha256[:16]}.parquet"


def _write(path: Path, parts: Iterator[pa.Table]) -> None:
    make_private_folder(path.parent)
    packing = {"use_dictionary": False, "column_encoding": {"place_list.list.element": "DELTA_BINARY_PACKED"}}
    with replacing(path) as draft, pq.ParquetWriter(draft, _SCHEMA, compression="zstd", **packing) as writer:
        for part in parts:
            # Groups hold about as many places each, so that a rare word isn't read along with the commonest ones.
            places = pc.list_value_length(part["place_list"]).to_numpy().cumsum()
            starts = np.unique(places // _PLACES_A_GROUP, return_index=True)[1]
            for start, end in pairwise([*starts, len(part)]):
                writer.write_table(part[start:end])


def _parts(study: StudyFolder, batch: str, progress: Progress) -> Iterator[pa.Table]:
    rows, done = study.score_table(batch).index.to_numpy(), 0
    for texts in study.texts_in_parts(batch, rows, _REPORTS_A_PART):
        progress("Indexing the words", done, len(rows))
        words = pa.array([split_words(text) for text in texts], pa.list_(pa.string()))
        firsts = texts.index.to_numpy() * _PLACES_A_REPORT - words.offsets.to_numpy()[:-1]
        places = firsts[pc.list_parent_indices(words).to_numpy()] + np.arange(len(words.values))
        by_word = pa.table({"word": words.values, "place": places}).group_by("word", use_threads=False)
        yield by_word.aggregate([("place", "list")]).sort_by("word")
        done += len(texts)
    progress("Indexing the words", done, len(rows))
