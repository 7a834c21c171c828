"""Diagnoses as a table, a row a report, to be stored beside the reports. It depends on no model."""

import hashlib
from collections.abc import Iterable
from importlib import resources
from itertools import chain

import pandas as pd
from joblib import Parallel, delayed

from dac_core.diagnosis.reader import summary_rows
from dac_core.diagnosis.results import Summary
from dac_core.diagnosis.terms import TumorTerm, tumor_terms

SUMMARY_COLUMNS = Summary._fields

# In characters. Worker processes take a few seconds to start, and then stay for later calls.
_WORTH_THE_START, _WORTH_SENDING = 8_000_000, 1_000_000
_TEXTS_A_PIECE = 64

_characters_so_far = 0


def summarize(texts: Iterable[str], *, terms: tuple[TumorTerm, ...] = ()) -> pd.DataFrame:
    """A row for each text. A Series keeps its index."""
    return _table(summary_rows(texts, terms), texts)


def summarize_in_parallel(texts: pd.Series, *, terms: tuple[TumorTerm, ...] = ()) -> pd.DataFrame:
    """On all cores, once this process has had enough to read. The reader's rules are Python, so it takes processes."""
    global _characters_so_far
    _characters_so_far += (characters := sum(map(len, texts)))
    if characters < _WORTH_SENDING or _characters_so_far < _WORTH_THE_START:
        return summarize(texts, terms=terms)
    pieces = (texts.iloc[start : start + _TEXTS_A_PIECE].tolist() for start in range(0, len(texts), _TEXTS_A_PIECE))
    rows = Parallel(n_jobs=-1, batch_size=1)(delayed(summary_rows)(piece, terms) for piece in pieces)
    return _table(chain.from_iterable(rows), texts)


def _table(rows: Iterable[Summary], texts: Iterable[str]) -> pd.DataFrame:
    table = pd.DataFrame(rows, columns=SUMMARY_COLUMNS, index=texts.index if isinstance(texts, pd.Series) else None)
    return table.astype(Summary.__annotations__)


def fingerprint(terms: tuple[TumorTerm, ...] = ()) -> str:
    """Changes with the reader's code, its tables and a registry's terms. Summaries stored under another are stale."""
    package = resources.files("dac_core.diagnosis")
    files = sorted((*package.iterdir(), *(package / "tables").iterdir()), key=lambda file: file.name)
    texts = [file.read_text(encoding="utf-8") for file in files if file.name.endswith((".py", ".csv"))]
    return hashlib.sha256(repr((texts, tumor_terms(), terms)).encode()).hexdigest()[:16]
