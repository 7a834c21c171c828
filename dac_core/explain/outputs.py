"""From logits to the outputs being explained."""

import math
from collections.abc import Mapping, Sequence

import numpy as np
from scipy.special import expit, softmax

from dac_core.explain.explanation import CONFIDENCE, Target
from dac_core.explain.masks import Doubles
from dac_core.kernels.pool import kernel
from dac_core.kernels.products import Floats
from dac_core.models.protocol import ABSTAIN

# Below this a float32 exponential is subnormal, which is slow and adds nothing to a sum of at least one.
_LOWEST_EXPONENT = np.float32(-80)
_LN_2, _LOG2_E = np.float32(math.log(2)), np.float32(1 / math.log(2))
_SERIES = np.array([1 / math.factorial(degree) for degree in range(8)], dtype=np.float32)


class Outputs:
    """The targets of one text. ``unmasked`` holds each task's logits on it, which fix the class of "confidence"."""

    def __init__(
        self, targets: Sequence[Target], classes: Mapping[str, Sequence[str]], unmasked: Mapping[str, Floats]
    ) -> None:
        self._targets = targets
        self._rows = [_rows_of(target, classes[target.task], unmasked[target.task]) for target in targets]

    def __call__(self, logits: Mapping[str, Floats]) -> Doubles:
        """From (classes + 1, samples) for each task to (targets, samples)."""
        real = {task: _log_sum_exp(values[:-1]) for task, values in logits.items()}
        answering = {task: expit(real[task] - values[-1]) for task, values in logits.items()}
        rows = []
        for target, members in zip(self._targets, self._rows, strict=True):
            relative = np.logaddexp.reduce(logits[target.task][members], dtype=np.float64) - real[target.task]
            if target.output == ABSTAIN:
                rows.append(expit(relative))
            elif target.output == CONFIDENCE:
                rows.append(np.exp(relative))
            else:
                rows.append(np.exp(relative) * answering[target.task])
        return np.array(rows)


def _rows_of(target: Target, classes: Sequence[str], unmasked: Floats) -> list[int]:
    """The logits whose probabilities the target sums."""
    if target.output == ABSTAIN:
        return [len(classes)]
    members = target.members(classes)
    if target.output != CONFIDENCE:
        return members[target.output]
    shares = softmax(unmasked[:-1].astype(np.float64)).tolist()
    return max(members.values(), key=lambda rows: sum(shares[row] for row in rows))


def _log_sum_exp(logits: Floats) -> Doubles:
    """Summed in double precision, so that a probability very near one still varies."""
    largest, totals = logits.max(axis=0), np.zeros(logits.shape[1])
    _add_exponentials(np.ascontiguousarray(logits), largest, totals)
    return np.asarray(largest + np.log(totals))


@kernel(fastmath={"contract"})
def _add_exponentials(logits: Floats, largest: Floats, totals: Doubles) -> None:
    """Each is a power of two times a short series. That has float32's precision and, unlike ``exp``, is vectorised."""
    for row in range(len(logits)):
        for sample in range(len(totals)):
            exponent = max(logits[row, sample] - largest[sample], _LOWEST_EXPONENT)
            power = np.rint(exponent * _LOG2_E)
            rest = exponent - power * _LN_2
            series = np.float32(0)
            for degree in range(len(_SERIES) - 1, -1, -1):
                series = series * rest + _SERIES[degree]
            totals[sample] += series * np.int32((np.int32(power) + 127) << 23).view(np.float32)
