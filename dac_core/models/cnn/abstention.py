"""The abstention loss, and how its penalty alpha is steered toward a target."""

import math
from dataclasses import dataclass
from numbers import Real

import torch
from torch import Tensor
from torch.nn import functional

from dac_core.errors import InputError
from dac_core.models.cnn.settings import Settings

MISSING = -1  # no label
UNSEEN = -2  # a class that training lacks, so any answer is an error


def abstention_loss(logits: Tensor, labels: Tensor, alpha: float = 0.3) -> Tensor:
    """The loss of a deep abstaining classifier on one task: a scalar, the mean over the labelled reports.

    ``logits`` has the shape (reports, classes + 1), with abstain last. ``labels`` has each report's class, counted from
    0, or -1 where it has none. A report costs ``(1 - p) * CE - alpha * log(1 - p)``, where ``p`` is the abstain
    probability and ``CE`` the cross-entropy over the real classes. A lower ``alpha`` means more abstention.
    """
    try:
        logits = torch.as_tensor(logits)
        labels = torch.as_tensor(labels, device=logits.device)
    except (TypeError, ValueError, RuntimeError) as error:
        raise InputError(f"The logits and labels must be tensors of numbers. ({error})") from error
    if logits.ndim != 2 or logits.shape[1] < 2 or not logits.is_floating_point():
        raise InputError(
            "The logits must be floats with a row for each report, a column for each class and a last one for abstain, "
            f"not {logits.dtype} of shape {tuple(logits.shape)}."
        )
    if labels.shape != logits.shape[:1] or labels.is_floating_point():
        raise InputError(
            f"The labels must be {len(logits)} whole numbers, one for each row of the logits, "
            f"not {labels.dtype} of shape {tuple(labels.shape)}."
        )
    labels, last_class = labels.long(), logits.shape[1] - 2
    if len(outside := labels[(labels < MISSING) | (labels > last_class)]):
        raise InputError(
            f"A label must be from 0 to {last_class}, or {MISSING} for none, not {int(outside[0])}. "
            "The last column of the logits is abstain, which is no class."
        )
    if not isinstance(alpha, Real | Tensor) or not 0 <= float(alpha) < math.inf:
        raise InputError(f"alpha must be a number of at least 0, not {alpha!r}.")
    return report_losses(logits, labels, alpha).sum() / (labels != MISSING).sum().clamp(min=1)


def report_losses(logits: Tensor, labels: Tensor, alpha: float | None) -> Tensor:
    """Each report's loss, or 0 where its label is ``MISSING``. With no ``alpha`` it is the cross-entropy alone."""
    real, abstain = logits[:, :-1], logits[:, -1]
    cross_entropy = functional.cross_entropy(real, labels, ignore_index=MISSING, reduction="none")
    if alpha is None:
        return cross_entropy
    return losses_from_odds(abstain - torch.logsumexp(real, dim=1), cross_entropy, alpha) * (labels != MISSING)


def losses_from_odds(log_odds: Tensor, cross_entropy: Tensor, alpha: float) -> Tensor:
    """The abstention loss, from each report's log-odds of abstaining."""
    log_answer = functional.logsigmoid(-log_odds)
    return log_answer.exp() * cross_entropy - alpha * log_answer


@dataclass(frozen=True)
class TuningRates:
    """How one task fares on its labelled tuning reports. A rate of no reports is NaN."""

    accuracy: float
    abstention: float
    retained_accuracy: float

    @classmethod
    def measure(cls, logits: Tensor, labels: Tensor) -> "TuningRates":
        logits, labels = logits[labels != MISSING], labels[labels != MISSING]
        best, predicted = logits[:, :-1].max(dim=1)
        correct, abstained = (predicted == labels).double(), logits[:, -1] > best
        return cls(correct.mean().item(), abstained.double().mean().item(), correct[~abstained].mean().item())


def next_alpha(alpha: float, performance: TuningRates, settings: Settings) -> float:
    """Lower alpha to abstain more while accuracy falls short; raise it with accuracy to spare, or over the cap."""
    if math.isnan(performance.abstention):
        return alpha
    if performance.abstention < settings.max_abstention:
        change = 20 * (performance.retained_accuracy - settings.target_accuracy)
    else:
        change = 5 * (performance.abstention - settings.max_abstention)
    return alpha * min(max(1 + change, 0.7), 1.4)


def shortfall(performance: TuningRates, settings: Settings) -> float:
    """How badly a checkpoint serves a task: the cap counts most, then the target, then plain accuracy and coverage."""
    if math.isnan(performance.abstention):
        return 0.0
    if not settings.abstain:
        return 1 - performance.accuracy
    over_cap = max(performance.abstention - settings.max_abstention, 0)
    under_target = max(settings.target_accuracy - performance.retained_accuracy, 0) if performance.abstention < 1 else 1
    return 20 * over_cap + 10 * under_target + 3 * (1 - performance.accuracy) + performance.abstention
