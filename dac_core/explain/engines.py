"""Explain one text with either engine."""

from collections.abc import Callable, Sequence
from numbers import Integral
from typing import Any

import numpy as np
from numpy.typing import NDArray

from dac_core.errors import InputError
from dac_core.explain.exact import MaskedNetwork
from dac_core.explain.explanation import CONFIDENCE, ENGINES, MAX_SAMPLES, MAX_SEED, MIN_SAMPLES, Explanation, Target
from dac_core.explain.masks import CHUNK, Doubles, Masks
from dac_core.explain.outputs import Outputs
from dac_core.explain.sampling import draw_masks
from dac_core.explain.surrogate import Surrogate, fit_surrogates
from dac_core.models.cnn.classifier import Classifier
from dac_core.models.protocol import ABSTAIN
from dac_core.models.tokens import TokenIds

_NO_WORDS = Surrogate(np.empty(0, dtype=np.intp), np.empty(0), 0.0, np.empty(0), np.empty(0, dtype=bool))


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
    found = _explain_ids(classifier, tokens.ids, targets, samples=samples, top=top, seed=seed, engine=engine)
    return [
        Explanation(
            task=target.task,
            output=target.output,
            samples=samples,
            seed=seed,
            engine=engine,
            probability=float(probability),
            fit=fit,
            unread_from=tokens.unread_from,
            columns=word_columns(text, tokens.spans, surrogate),
        )
        for target, (surrogate, probability, fit) in zip(targets, found, strict=True)
    ]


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


def _explain_ids(
    classifier: Classifier, ids: TokenIds, targets: Sequence[Target], *, samples: int, top: int, seed: int, engine: str
) -> list[tuple[Surrogate, float, float]]:
    """For each target: its surrogate, its value on the unmasked text, and the surrogate's fit on fresh samples."""
    if len(ids) == 0:
        unmasked = Outputs(classifier, ids, targets).of_logits(classifier.logits([ids]))[:, 0]
        return [(_NO_WORDS, probability, np.nan) for probability in unmasked]

    random = np.random.default_rng(seed)
    network: Callable[[Masks], Doubles]
    if engine == "exact":
        network = MaskedNetwork(classifier, ids, targets)
        masks = draw_masks(len(ids), samples, random)
        outputs = network(masks)
        surrogates, unmasked = fit_surrogates(masks, outputs, top=top), outputs[:, 0]
    else:
        from dac_core.explain.reference import PlainNetwork, lime_surrogates  # only this engine needs torch

        network = PlainNetwork(classifier, ids, targets)
        surrogates, unmasked = lime_surrogates(network, samples=samples, top=top, seed=seed)

    fresh = fresh_masks(len(ids), samples, random)
    fits = [surrogate.score(fresh, row) for surrogate, row in zip(surrogates, network(fresh), strict=True)]
    return list(zip(surrogates, unmasked, fits, strict=True))


def fresh_masks(words: int, samples: int, random: np.random.Generator) -> Masks:
    """To score a surrogate that was fitted to ``samples`` others."""
    return draw_masks(words, max(samples // 20, CHUNK), random, unmasked_first=False)


def word_columns(text: str, spans: NDArray[np.int32], surrogate: Surrogate) -> dict[str, NDArray[Any]]:
    chosen = spans[surrogate.positions]
    return {
        "start": chosen[:, 0],
        "end": chosen[:, 1],
        "word": np.array([text[start:end] for start, end in chosen.tolist()], dtype=object),
        "weight": surrogate.weights,
        "std_error": surrogate.std_errors,
        "stable": surrogate.stable,
    }
