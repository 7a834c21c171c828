"""Explain one text: a classifier's outputs with either engine, or any model's with the ``lime`` package."""

from collections.abc import Callable, Hashable, Sequence
from numbers import Integral
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray

from dac_core.errors import InputError
from dac_core.explain.exact import MaskedNetwork, Outputs
from dac_core.explain.explanation import CONFIDENCE, ENGINES, MAX_SAMPLES, MAX_SEED, MIN_SAMPLES, Explanation, Target
from dac_core.explain.masks import CHUNK, Doubles, Masks, draw_masks
from dac_core.explain.surrogate import Surrogate, fit_surrogates
from dac_core.models.cnn.classifier import Classifier
from dac_core.models.protocol import ABSTAIN
from dac_core.models.tokens import word_spans

_NO_WORDS = Surrogate(np.empty(0, dtype=np.intp), np.empty(0), 0.0, np.empty(0), np.empty(0, dtype=bool))

Predictor = Callable[[list[str]], ArrayLike | pd.DataFrame]


def explain_text(
    classifier: Classifier,
    text: str,
    targets: Sequence[Target],
    *,
    samples: int = 100_000,
    top: int = 40,
    seed: int = 0,
    engine: str = "exact",
) -> list[Explanation]:
    """Positional LIME for each target, in order, from one set of masks.

    ``samples`` is from 2 to 1,000,000, ``top`` at least 1, and ``seed`` from 0 to 2**32 - 1. A target's explanation
    doesn't depend on the other targets or on the number of threads. The call is safe from several threads; it uses
    all cores, or one when it is itself running under ``run_parallel``.
    """
    check_options(samples=samples, top=top, seed=seed, engine=engine)
    if not isinstance(text, str):
        raise InputError(f"The text to explain must be a string, not {type(text).__name__}.")
    for target in targets:
        _check_target(classifier, target)
    if not targets:
        return []
    samples, top, seed = int(samples), int(top), int(seed)
    tokens = classifier.vocabulary.tokenize(text)
    ids, random = tokens.ids, np.random.default_rng(seed)
    network: Callable[[Masks], Doubles]
    if len(ids) == 0:
        unmasked = Outputs(classifier, ids, targets).of_logits(classifier.logits([ids]))[:, 0]
        surrogates = [_NO_WORDS] * len(targets)
    elif engine == "exact":
        network, masks = MaskedNetwork(classifier, ids, targets), draw_masks(len(ids), samples, random)
        outputs = network(masks)
        surrogates, unmasked = fit_surrogates(masks, outputs, top=top), outputs[:, 0]
    else:
        from dac_core.explain.reference import lime_surrogates, plain_network  # only this engine needs torch

        network = plain_network(classifier, ids, targets)
        surrogates, unmasked = lime_surrogates(network, samples=samples, top=top, seed=seed)
    fits = _fresh_fits(network, surrogates, len(ids), samples, random) if len(ids) else [np.nan] * len(targets)
    words = [_word_columns(text, tokens.spans, surrogate) for surrogate in surrogates]
    return [
        Explanation(target.task, target.output, samples, seed, engine, probability, fit, tokens.unread_from, columns)
        for target, probability, fit, columns in zip(targets, unmasked.tolist(), fits, words, strict=True)
    ]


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

    from dac_core.explain.reference import lime_surrogates, text_model

    model = text_model(lambda texts: _probabilities(predict_proba, texts)[column].to_numpy(float), text, spans, mask)
    samples, top, seed = int(samples), int(top), int(seed)
    (surrogate,), (probability,) = lime_surrogates(model, samples=samples, top=top, seed=seed)
    [fit] = _fresh_fits(model, [surrogate], len(spans), samples, np.random.default_rng(seed))
    columns = _word_columns(text, spans, surrogate)
    return Explanation("", str(column), samples, seed, "lime", float(probability), fit, None, columns)


def _probabilities(predict_proba: Predictor, texts: list[str]) -> pd.DataFrame:
    given = predict_proba(texts)
    table = given if isinstance(given, pd.DataFrame) else pd.DataFrame(np.asarray(given))
    if len(table) != len(texts) or not np.isfinite(table.apply(pd.to_numeric, errors="coerce")).all(axis=None):
        raise InputError("The model must give a row of probabilities for each text, as predict_proba does.")
    return table


def check_options(*, samples: int = MIN_SAMPLES, top: int = 1, seed: int = 0, engine: str = "exact") -> None:
    """Raise InputError for an option that ``explain_text`` would refuse."""
    if engine not in ENGINES:
        raise InputError(f"There is no engine {engine!r}. Choose {' or '.join(ENGINES)}.")
    limits = [("samples", samples, MIN_SAMPLES, MAX_SAMPLES), ("top", top, 1, None), ("seed", seed, 0, MAX_SEED)]
    for name, value, lowest, highest in limits:
        whole = isinstance(value, Integral) and not isinstance(value, bool)
        if not whole or value < lowest or (highest is not None and value > highest):
            allowed = f"of at least {lowest}" if highest is None else f"from {lowest} to {highest:,}"
            raise InputError(f"{name} must be a whole number {allowed}, not {value!r}.")


def _check_target(classifier: Classifier, target: Target) -> None:
    if target.task not in classifier.tasks:
        raise InputError(f"The model has no task {target.task!r}. Its tasks are {', '.join(classifier.tasks)}.")
    classes = list(target.members(classifier.classes[target.task]))
    if target.output not in (*classes, ABSTAIN, CONFIDENCE):
        examples = ", ".join(map(repr, classes[:5]))
        raise InputError(
            f"The task {target.task} has no output {target.output!r}. "
            f"Choose {ABSTAIN!r}, {CONFIDENCE!r} or one of its classes, such as {examples}."
        )


def _fresh_fits(
    model: Callable[[Masks], Doubles],
    surrogates: list[Surrogate],
    words: int,
    samples: int,
    random: np.random.Generator,
) -> list[float]:
    """How well each surrogate fits on other samples than the ``samples`` that it was fitted to."""
    fresh = draw_masks(words, max(samples // 20, CHUNK), random, unmasked_first=False)
    return [surrogate.score(fresh, row) for surrogate, row in zip(surrogates, model(fresh), strict=True)]


def _word_columns(text: str, spans: NDArray[np.int32], surrogate: Surrogate) -> dict[str, NDArray[Any]]:
    chosen = spans[surrogate.positions]
    return {
        "start": chosen[:, 0],
        "end": chosen[:, 1],
        "word": np.array([text[start:end] for start, end in chosen.tolist()], dtype=object),
        "weight": surrogate.weights,
        "std_error": surrogate.std_errors,
        "stable": surrogate.stable,
    }
