"""The models that can be compared."""

from collections.abc import Sequence
from typing import NamedTuple

from dac_core.errors import InputError


class Contender(NamedTuple):
    title: str
    description: str


STUDY_MODEL = "study"  # not trained here: its scores come from the study
PLAIN_NETWORK = "multitask"

# Quickest first, which is the order of training.
CONTENDERS = {
    STUDY_MODEL: Contender("This study's model", "The model that the other pages describe."),
    "svm": Contender("SVM on 400 terms", "Weighs the 400 commonest words and word pairs."),
    "linear": Contender("Linear model", "Weighs all words and word pairs. The simple model to beat."),
    PLAIN_NETWORK: Contender("Plain multitask network", "One network for all tasks, which never abstains."),
    "dac": Contender("Abstaining network", "The kind of model that a study has, which learns when to abstain."),
    "single-task": Contender("Single-task networks", "A separate network for each task."),
    "coarse-to-fine": Contender("Coarse-to-fine networks", "One network for all tasks, then a refined copy for each."),
}
TRAINABLE = tuple(name for name in CONTENDERS if name != STUDY_MODEL)


def in_order(models: Sequence[str]) -> tuple[str, ...]:
    return tuple(name for name in CONTENDERS if name in models)


def check_models(models: Sequence[str]) -> None:
    unknown = [name for name in models if name not in TRAINABLE]
    if unknown or not models:
        problem = f"There is no model {unknown[0]!r}." if unknown else "No model is chosen."
        raise InputError(f"{problem} Choose from: {', '.join(TRAINABLE)}.")
