"""The models that can be compared."""

from collections.abc import Sequence

from dac_core.errors import InputError

OWN = "study:"  # before the name of a study's own model, whose scores come from the study

# Each one's title and description. Quickest first, which is the order of training.
CONTENDERS = {
    "svm": ("SVM on 400 terms", "Weighs the 400 commonest words and word pairs. Quick."),
    "linear": ("Linear model", "Weighs all words and word pairs. The simple model to beat."),
    "multitask": ("Plain multitask network", "One network for all data items, which never abstains."),
    "dac": ("Abstaining network", "The kind of model that a study has, which learns when to abstain."),
    "single-task": ("Single-task networks", "A separate network for each data item. Slow."),
    "coarse-to-fine": ("Coarse-to-fine networks", "One network for all items, then a refined copy for each. Slow."),
}


def default_pair(models: Sequence[str]) -> tuple[str, str]:
    """The model that a user is likeliest to ask about, and its rival. A study's active model must come first."""
    if len(own := [model for model in models if model.startswith(OWN)]) > 1:
        return own[1], own[0]
    subject = next((name for name in (*own, "dac", "coarse-to-fine") if name in models), models[-1])
    return subject, next((name for name in ("linear", *models) if name in models and name != subject), subject)


def check_models(models: Sequence[str]) -> None:
    unknown = [name for name in models if name not in CONTENDERS]
    if unknown or not models:
        problem = f"There is no model {unknown[0]!r}." if unknown else "No model is chosen."
        raise InputError(f"{problem} Choose from: {', '.join(CONTENDERS)}.")
