"""The abstention loss, and how its penalty alpha is steered toward a target."""

import math
from dataclasses import dataclass

import torch
from torch import Tensor
from torch.nn import functional

from dac_core.models.cnn.settings import Settings

MISSING = -1  # no label
UNSEEN = -2  # a class that training lacks, so any answer is an error


def abstention_loss(logits: Tensor, labels: Tensor, alpha: float | None) -> Tensor:
    """Each report's ``(1 - p) * CE - alpha * log(1 - p)``, or 0 where its label is ``MISSING``.

    ``p`` is the abstain probability, and ``CE`` the cross-entropy over the real classes alone. With no ``alpha`` the
    loss is ``CE``.
    """
    real, abstain = logits[:, :-1], logits[:, -1]
    cross_entropy = functional.cross_entropy(real, labels, ignore_index=MISSING, reduction="none")
    if alpha is None:
        return cross_entropy
    log_answer = functional.logsigmoid(torch.logsumexp(real, dim=1) - abstain)
    return (log_answer.exp() * cross_entropy - alpha * log_answer) * (labels != MISSING)


@dataclass(frozen=True)
class Outcome:
    """How one task fares on its labelled tuning reports. A rate of no reports is NaN."""

    accuracy: float
    abstention: float
    retained_accuracy: float

    @classmethod
    def measure(cls, logits: Tensor, labels: Tensor) -> "Outcome":
        logits, labels = logits[labels != MISSING], labels[labels != MISSING]
        best, predicted = logits[:, :-1].max(dim=1)
        correct, abstained = (predicted == labels).double(), logits[:, -1] > best
        return cls(correct.mean().item(), abstained.double().mean().item(), correct[~abstained].mean().item())


def next_alpha(alpha: float, outcome: Outcome, settings: Settings) -> float:
    """Lower alpha to abstain more while accuracy falls short; raise it with accuracy to spare, or over the cap."""
    if math.isnan(outcome.abstention):
        return alpha
    if outcome.abstention < settings.max_abstention:
        change = 20 * (outcome.retained_accuracy - settings.target_accuracy)
    else:
        change = 5 * (outcome.abstention - settings.max_abstention)
    return alpha * min(max(1 + change, 0.7), 1.4)


def shortfall(outcome: Outcome, settings: Settings) -> float:
    """How badly a checkpoint serves a task: the cap counts most, then the target, then plain accuracy and coverage."""
    if math.isnan(outcome.abstention):
        return 0.0
    if not settings.abstain:
        return 1 - outcome.accuracy
    over_cap = max(outcome.abstention - settings.max_abstention, 0)
    under_target = max(settings.target_accuracy - outcome.retained_accuracy, 0) if outcome.abstention < 1 else 1
    return 20 * over_cap + 10 * under_target + 3 * (1 - outcome.accuracy) + outcome.abstention
