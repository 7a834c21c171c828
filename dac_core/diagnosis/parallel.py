"""Reading many diagnoses on all cores. The reader is plain Python, so that takes processes."""

import pandas as pd

from dac_core.diagnosis.summary import summarize
from dac_core.diagnosis.terms import TumorTerm

_WORTH_THE_START = 8_000_000  # characters: a few seconds on one core
_TEXTS_A_PIECE = 250


def summarize_in_parallel(texts: pd.Series, *, terms: tuple[TumorTerm, ...] = ()) -> pd.DataFrame:
    if sum(map(len, texts)) < _WORTH_THE_START:
        return summarize(texts, terms=terms)
    from joblib import Parallel, delayed

    pieces = (texts.iloc[start : start + _TEXTS_A_PIECE] for start in range(0, len(texts), _TEXTS_A_PIECE))
    summaries: list[pd.DataFrame] = Parallel(n_jobs=-1)(delayed(summarize)(piece, terms=terms) for piece in pieces)
    return pd.concat(summaries)
