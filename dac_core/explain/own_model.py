"""Explaining any model that gives probabilities for texts, with the ``lime`` package."""

from collections.abc import Callable, Hashable
from itertools import pairwise

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray

from dac_core.errors import InputError
from dac_core.explain.engines import check_options, fresh_masks, word_columns
from dac_core.explain.explanation import Explanation
from dac_core.explain.masks import Doubles
from dac_core.explain.reference import lime_surrogates, padded
from dac_core.models.tokens import word_spans

Predictor = Callable[[list[str]], ArrayLike | pd.DataFrame]

_TEXTS_AT_ONCE = 512


def explain_model(
    predict_proba: Predictor,
    text: str,
    *,
    output: Hashable | None = None,
    samples: int = 5000,
    top: int = 40,
    seed: int = 0,
    mask: str = "UNKWORDZ",
) -> Explanation:
    """The ``top`` words that most move one output of your own model, as ``Study.explain`` gives them.

    ``predict_proba`` takes a list of texts, and gives an array or a table with a row a text and a column a class.
    ``output`` is a column's number, or in a table its name; by default the largest on ``text``. ``mask`` replaces each
    masked word: give one that your model doesn't know, or "" to delete them.
    """
    check_options(samples=samples, top=top, seed=seed)
    if not isinstance(text, str) or not len(spans := word_spans(text)):
        raise InputError("The text to explain must be a string with at least one word.")
    unmasked = _probabilities(predict_proba, [text]).iloc[0]
    column = unmasked.idxmax() if output is None else output
    if column not in unmasked.index:
        raise InputError(f"The model has no output {output!r}. It has: {', '.join(map(repr, unmasked.index[:10]))}.")
    model = _OwnModel(predict_proba, column, text, spans, mask)
    (surrogate,), (probability,) = lime_surrogates(model, samples=int(samples), top=int(top), seed=int(seed))
    fresh = fresh_masks(len(spans), samples, np.random.default_rng(seed))
    return Explanation(
        task="",
        output=str(column),
        samples=samples,
        seed=seed,
        engine="lime",
        probability=float(probability),
        fit=surrogate.score(fresh, padded(model.outputs(fresh.to_array()), fresh)[0]),
        unread_from=None,
        columns=word_columns(text, spans, surrogate),
    )


def _probabilities(predict_proba: Predictor, texts: list[str]) -> pd.DataFrame:
    given = predict_proba(texts)
    table = given if isinstance(given, pd.DataFrame) else pd.DataFrame(np.asarray(given))
    if len(table) != len(texts) or not np.isfinite(table.apply(pd.to_numeric, errors="coerce")).all(axis=None):
        raise InputError("The model must give a row of probabilities for each text, as predict_proba does.")
    return table


class _OwnModel:
    """One column of ``predict_proba``, as a ``MaskedModel``."""

    def __init__(
        self, predict_proba: Predictor, column: Hashable, text: str, spans: NDArray[np.int32], mask: str
    ) -> None:
        self.word_count = len(spans)
        self._predict_proba, self._column, self._mask = predict_proba, column, mask
        cuts = [0, *spans.ravel().tolist(), len(text)]
        self._pieces = np.array([text[start:end] for start, end in pairwise(cuts)], dtype=object)

    def __len__(self) -> int:
        return 1

    def outputs(self, keeps: NDArray[np.bool_]) -> Doubles:
        parts = np.split(keeps, range(_TEXTS_AT_ONCE, len(keeps), _TEXTS_AT_ONCE))
        tables = [_probabilities(self._predict_proba, list(map(self._masked, part))) for part in parts]
        return np.concatenate([table[self._column].to_numpy(dtype=float) for table in tables])[None]

    def _masked(self, keep: NDArray[np.bool_]) -> str:
        pieces = self._pieces.copy()
        pieces[1::2][~keep] = self._mask  # Every second piece is a word.
        return "".join(pieces)
