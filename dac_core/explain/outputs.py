"""From logits to the outputs being explained."""

from collections.abc import Mapping, Sequence

import numpy as np
from scipy.special import expit, logsumexp

from dac_core.explain.explanation import CONFIDENCE, Target
from dac_core.explain.masks import Doubles
from dac_core.kernels.products import Floats
from dac_core.models.cnn.classifier import Classifier
from dac_core.models.protocol import ABSTAIN, class_probabilities
from dac_core.models.tokens import TokenIds


class Outputs:
    """The targets of one report. They need only a few logits, the ``picks``, each as a task and a place in it.

    A pick's *relative* logit is less the log of the summed exponentials of its task's real classes.
    """

    def __init__(self, classifier: Classifier, ids: TokenIds, targets: Sequence[Target]) -> None:
        unmasked = classifier.logits([ids]) if any(target.output == CONFIDENCE for target in targets) else {}
        self._targets, self._ends = targets, []
        self.picks: list[tuple[str, int]] = []
        for target in targets:
            classes = classifier.classes[target.task]
            self.picks += [
                (target.task, place) for place in (*_summed_classes(target, classes, unmasked), len(classes))
            ]
            self._ends.append(len(self.picks))

    def __call__(self, relative: Doubles) -> Doubles:
        """From (picks, samples) to (targets, samples)."""
        rows = []
        for target, own in zip(self._targets, np.split(relative, self._ends[:-1]), strict=True):
            if target.output == ABSTAIN:
                rows.append(expit(own[-1]))
            else:
                rows.append(np.exp(own[:-1]).sum(axis=0) * (1 if target.output == CONFIDENCE else expit(-own[-1])))
        return np.array(rows)

    def of_logits(self, logits: Mapping[str, Floats]) -> Doubles:
        """From (samples, classes + 1) for each task to (targets, samples)."""
        totals = {task: logsumexp(values[:, :-1].astype(np.float64), axis=1) for task, values in logits.items()}
        return self(np.array([logits[task][:, place] - totals[task] for task, place in self.picks]))


def _summed_classes(target: Target, classes: Sequence[str], unmasked: Mapping[str, Floats]) -> list[int]:
    if target.output == ABSTAIN:
        return []
    members = target.members(classes)
    if target.output != CONFIDENCE:
        return members[target.output]
    [shares] = class_probabilities(unmasked[target.task]).tolist()
    return max(members.values(), key=lambda places: sum(map(shares.__getitem__, places)))
