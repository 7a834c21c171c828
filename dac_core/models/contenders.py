"""The models that can be compared."""

from collections.abc import Sequence
from typing import NamedTuple

from dac_core.errors import InputError


class Contender(NamedTuple):
    title: str
    description: str


STUDY_MODEL = "study"  # not trained here: its scores come from the study
PLAIN_NETWORK = "multitask"
_NAMED = "study:"  # before the name of each model of a study that has several

# Quickest first, which is the order of training.
CONTENDERS = {
    STUDY_MODEL: Contender("This study's model", "The model that the other pages describe."),
    "svm": Contender("SVM on 400 terms", "Weighs the 400 commonest words and word pairs."),
    "linear": Contender("Linear model", "Weighs all words and word pairs. The simple model to beat."),
    PLAIN_NETWORK: Contender("Plain multitask network", "One network for all data items, which never abstains."),
    "dac": Contender("Abstaining network", "The kind of model that a study has, which learns when to abstain."),
    "single-task": Contender("Single-task networks", "A separate network for each data item."),
    "coarse-to-fine": Contender(
        "Coarse-to-fine networks", "One network for all data items, then a refined copy for each."
    ),
}
TRAINABLE = tuple(name for name in CONTENDERS if name != STUDY_MODEL)


def study_model_key(name: str) -> str:
    return _NAMED + name


def study_model_name(model: str) -> str | None:
    """The inverse of ``study_model_key``; None for any other model."""
    return model.removeprefix(_NAMED) if model.startswith(_NAMED) else None


def contender(model: str) -> Contender:
    name = study_model_name(model)
    return Contender(f"Model {name}", "One of this study's models.") if name else CONTENDERS[model]


def default_pair(models: Sequence[str]) -> tuple[str, str]:
    """The model that a user is likeliest to ask about, and the one to hold it against.

    Of a study's models, which come with the active one first, those are the next and the active one.
    """
    if len(own := [model for model in models if study_model_name(model)]) > 1:
        return own[1], own[0]
    subject = next((name for name in (STUDY_MODEL, "dac", "coarse-to-fine") if name in models), models[-1])
    others = [name for name in ("linear", *models) if name in models and name != subject]
    return subject, others[0] if others else subject


def in_order(models: Sequence[str]) -> tuple[str, ...]:
    return tuple(name for name in CONTENDERS if name in models)


def check_models(models: Sequence[str]) -> None:
    unknown = [name for name in models if name not in TRAINABLE]
    if unknown or not models:
        problem = f"There is no model {unknown[0]!r}." if unknown else "No model is chosen."
        raise InputError(f"{problem} Choose from: {', '.join(TRAINABLE)}.")
