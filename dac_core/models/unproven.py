"""Tasks whose answers the model's own rule may not keep, because the tuning reports don't bear it out."""

from collections.abc import Mapping
from typing import Any

import pandas as pd

from dac_core.models.protocol import Classes
from dac_core.selective.rates import exact_interval
from dac_core.selective.scores import Scores

_NEAR = 0.75  # of the target accuracy. Ten right answers out of ten just show that much.


def unproven_tasks(
    tuning: Scores, labels: pd.DataFrame, classes: Classes, settings: Mapping[str, Any]
) -> dict[str, str]:
    """Why each such task holds a report. A model that was trained not to abstain has no aim to miss."""
    if not settings.get("abstain", True):
        return {}
    aim, reasons = settings["target_accuracy"], {}
    for task in tuning.tasks:
        answered = (labels[task] != "") & (tuning.margin[task] <= 0)
        right = int((tuning.predicted[task] == labels[task])[answered].sum())
        lowest, _ = exact_interval(right, int(answered.sum()), confidence=0.9)  # one-sided, at 95%
        # A registry's tumors may well all be malignant, and the stated diagnosis holds one that is not.
        all_malignant = task == "behavior" and tuple(classes[task]) == ("3",) and len(classes) > 1
        if len(classes[task]) == 1 and not all_malignant:
            reasons[task] = (
                f"training had only one code of {task}, so nothing shows that the model tells it from others"
            )
        elif lowest < _NEAR * aim:
            reasons[task] = (
                f"the tuning reports can't show that {task} is near its aim of {aim * 100:.4g}% accuracy "
                f"({right:,} of {answered.sum():,} answers right)"
            )
    return reasons
