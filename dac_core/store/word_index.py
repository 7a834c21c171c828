"""Finding the reports that contain a word or a phrase, with SQLite's full-text search."""

import sqlite3
from collections.abc import Sequence
from contextlib import closing, suppress
from pathlib import Path

import pandas as pd

from dac_core.files import make_private_folder, replacing
from dac_core.progress import Progress, silent
from dac_core.store.study import StudyFolder

_REPORTS_AT_ONCE = 2048
# SQLite gets the model's words with spaces between them, and this tokenizer splits none of them further.
# `read` is what the model reads; `whole` is filled only for a report that is longer.
_CREATE = """CREATE VIRTUAL TABLE words USING fts5(read, whole, content='', tokenize="ascii tokenchars '.'")"""


def containing(
    study: StudyFolder, batch: str, phrases: Sequence[str], *, unread_too: bool = False, whole: bool = False
) -> pd.DataFrame:
    """A row a report and a column a phrase: do its words stand in the report, the last as a prefix unless ``whole``?"""
    rows, path = study.score_table(batch).index, index_file(study, batch)

    def search(index: sqlite3.Connection) -> pd.DataFrame:
        found = {}
        for phrase in phrases:
            words = " ".join(study.classifier.vocabulary.split(phrase))
            query = f'{"" if unread_too else "read:"} "{words}" {"" if whole else "*"}'
            found[phrase] = rows.isin([row for (row,) in index.execute("SELECT rowid FROM words(?)", [query])])
        return pd.DataFrame(found, index=rows, columns=list(phrases))

    if path.is_file():
        with suppress(sqlite3.DatabaseError), closing(sqlite3.connect(path)) as index:
            return search(index)
    kept = word_index(study, batch)
    with closing(sqlite3.connect(path if kept else ":memory:")) as index:
        if not kept:
            _fill(index, study, batch, silent)
        return search(index)


def word_index(study: StudyFolder, batch: str, progress: Progress = silent) -> bool:
    """Make a batch's index, and say whether the study could keep it."""
    path = index_file(study, batch)
    try:
        make_private_folder(path.parent)
        with replacing(path) as draft, closing(sqlite3.connect(draft)) as index:
            _fill(index, study, batch, progress)
    except (OSError, sqlite3.OperationalError):
        return False
    return True


def index_file(study: StudyFolder, batch: str) -> Path:
    return study.cache / f"words-{batch}-{study.batch(batch).sha256[:16]}-{study.model.sha256[:16]}.sqlite"


def _fill(index: sqlite3.Connection, study: StudyFolder, batch: str, progress: Progress) -> None:
    rows, limit, done = study.score_table(batch).index.to_numpy(), study.model.max_words, 0
    index.execute("PRAGMA journal_mode = OFF")  # A draft needs none.
    index.execute(_CREATE)
    for texts in study.texts_in_parts(batch, rows, _REPORTS_AT_ONCE):
        progress("Indexing the words", done, len(rows))
        index.executemany(
            "INSERT INTO words (rowid, read, whole) VALUES (?, ?, ?)",
            (
                (row, " ".join(words[:limit]), " ".join(words) if len(words) > limit else "")
                for row, words in zip(texts.index.tolist(), map(study.classifier.vocabulary.split, texts), strict=True)
            ),
        )
        done += len(texts)
    index.commit()
    progress("Indexing the words", done, len(rows))
