"""From logits to the outputs being explained."""

from collections.abc import Mapping, Sequence

import numpy as np
from scipy.special import expit

from dac_core.explain.explanation import CONFIDENCE, Target
from dac_core.explain.masks import Doubles
from dac_core.kernels.products import Floats
from dac_core.models.protocol import ABSTAIN

# Below this a float32 exponential is subnormal, which is slow and adds nothing to a sum of at least one.
_LOWEST_EXPONENT = np.float32(-80)


class Outputs:
    """The targets of one text. ``unmasked`` holds each task's logits on it, which fix the class of "confidence"."""

    def __init__(
        self, targets: Sequence[Target], classes: Mapping[str, Sequence[str]], unmasked: Mapping[str, Floats]
    ) -> None:
        self._targets = targets
        self._columns = [
            int(unmasked[target.task][:-1].argmax())
            if target.output == CONFIDENCE
            else [*classes[target.task], ABSTAIN].index(target.output)
            for target in targets
        ]

    def __call__(self, logits: Mapping[str, Floats]) -> Doubles:
        """From (classes + 1, samples) for each task to (targets, samples)."""
        real = {task: _log_sum_exp(values[:-1]) for task, values in logits.items()}
        answering = {task: expit(real[task] - values[-1]) for task, values in logits.items()}
        rows = []
        for target, column in zip(self._targets, self._columns, strict=True):
            relative = logits[target.task][column] - real[target.task]
            if target.output == ABSTAIN:
                rows.append(expit(relative))
            elif target.output == CONFIDENCE:
                rows.append(np.exp(relative))
            else:
                rows.append(np.exp(relative) * answering[target.task])
        return np.array(rows)


def _log_sum_exp(logits: Floats) -> Doubles:
    """Summed in double precision, so that a probability very near one still varies."""
    largest = logits.max(axis=0)
    terms = logits - largest
    np.exp(np.maximum(terms, _LOWEST_EXPONENT, out=terms), out=terms)
    total: Doubles = largest + np.log(terms.sum(axis=0, dtype=np.float64))
    return total
