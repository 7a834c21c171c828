"""What is fitted once networks have learnt their classes: each one's say in a task, and the abstain outputs."""

from collections.abc import Callable, Mapping, Sequence

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from dac_core.models.cnn.abstention import MISSING, Performance
from dac_core.models.cnn.classifier import Classifier
from dac_core.models.cnn.examples import Examples
from dac_core.models.cnn.grafting import Lessons
from dac_core.models.cnn.network import Network
from dac_core.models.cnn.settings import Settings
from dac_core.models.cnn.specialists import specialties
from dac_core.models.tokens import UNKNOWN, Vocabulary

_OWN_SHARE = 0.5  # of a task's logits, which its specialists supply until the tuning reports say otherwise
_MOST_REPORTS = 4000  # that teach the abstain output
_MOST_LESSONS = 1000
_MASKED_SHARES = (0.0, 0.3, 0.6)
_RIDGE = 0.01
_ROUNDS = 60
_LEAST_DOUBT = 1e-4


def finish(
    networks: Sequence[Network],
    vocabulary: Vocabulary,
    classes: Mapping[str, tuple[str, ...]],
    examples: Examples,
    lessons: Lessons | None,
    tuning: Examples,
    settings: Settings,
    seed: int,
) -> dict[str, Performance]:
    """Change the heads of the networks, which all have every task, and say how each task then fares."""
    draft = Classifier(vocabulary, tuple(network.frozen() for network in networks), classes)
    shown = torch.from_numpy(_masked_features(draft, examples, lessons, seed))
    held_out = torch.from_numpy(draft.features(tuning.reports))
    performances = {}
    for task, labels in tuning.labels.items():
        weight, bias = _weighted_head(draft, task, held_out, labels)
        if settings.abstain:
            weight[-1], bias[-1] = _fit_doubt(shown, weight[:-1], bias[:-1])
            bias[-1] -= own_threshold(functional.linear(held_out, weight, bias), labels, settings)
        _share_out(networks, task, weight, bias)
        performances[task] = Performance.measure(functional.linear(held_out, weight, bias), labels)
    for network in () if settings.abstain else networks:
        network.forbid_abstention()
    return performances


def _masked_features(draft: Classifier, examples: Examples, lessons: Lessons | None, seed: int) -> np.ndarray:
    """The networks are sure of their own training reports, so masked copies have to supply the doubtful cases."""
    random = np.random.default_rng(seed)
    reports = [examples.reports[row] for row in random.permutation(len(examples))[:_MOST_REPORTS]]
    reports += lessons.examples.reports[:_MOST_LESSONS] if lessons else []
    return draft.features(
        [np.where(random.random(len(ids)) < share, UNKNOWN, ids) for share in _MASKED_SHARES for ids in reports]
    )


@torch.no_grad()
def _weighted_head(draft: Classifier, task: str, held_out: Tensor, labels: Tensor) -> tuple[Tensor, Tensor]:
    """One head on all the networks' features."""
    weights = [torch.from_numpy(network.heads[task].weight) for network in draft.networks]
    biases = torch.stack([torch.from_numpy(network.heads[task].bias) for network in draft.networks])
    parts = zip(held_out.chunk(len(weights), dim=1), weights, biases, strict=True)
    real = torch.stack([functional.linear(*part)[:, :-1] for part in parts], dim=2)
    own = torch.tensor([task in tasks for tasks in specialties(draft.tasks, len(weights))])
    shares = fit_shares(real, labels, _OWN_SHARE * own / own.sum() + (1 - _OWN_SHARE) / len(weights))
    return torch.hstack([share * weight for share, weight in zip(shares, weights, strict=True)]), shares @ biases


def fit_shares(real: Tensor, labels: Tensor, usual: Tensor) -> Tensor:
    """The positive factors on logits (reports, classes, networks) whose sum has the least log loss.

    They stay near ``usual`` where labels are few. Their total is free, so it is also the inverse temperature.
    """
    real, labels = real[labels >= 0], labels[labels >= 0]
    apart, together = torch.zeros(len(usual), requires_grad=True), torch.zeros((), requires_grad=True)

    def cost() -> Tensor:
        loss = functional.cross_entropy(real @ (usual * (apart + together).exp()), labels, reduction="sum")
        return loss + apart.square().sum() / 2 + 2 * together.square()

    _minimize(cost, [apart, together])
    return usual * (apart + together).detach().exp()


def _minimize(cost: Callable[[], Tensor], variables: list[Tensor]) -> None:
    optimizer = torch.optim.LBFGS(variables, max_iter=_ROUNDS, line_search_fn="strong_wolfe")

    def cost_with_gradient() -> Tensor:
        optimizer.zero_grad()
        value = cost()
        value.backward()
        return value

    optimizer.step(cost_with_gradient)


def _fit_doubt(features: Tensor, weight: Tensor, bias: Tensor) -> tuple[Tensor, Tensor]:
    """The linear abstain logit whose probability comes closest to one minus the confidence: a logistic regression."""
    real = functional.linear(features, weight, bias)
    doubt = (1 - real.softmax(dim=1).amax(dim=1)).clamp(min=_LEAST_DOUBT)
    # It starts from the mean class, which cancels whatever all the logits have in common.
    offset = real.mean(dim=1) - real.logsumexp(dim=1)
    mean, spread = features.mean(dim=0), features.std(dim=0).clamp(min=0.01)
    standard = (features - mean) / spread
    slopes, intercept = torch.zeros(len(mean), requires_grad=True), (doubt.logit() - offset).mean().requires_grad_()

    def cost() -> Tensor:
        loss = functional.binary_cross_entropy_with_logits(standard @ slopes + intercept + offset, doubt)
        return loss + _RIDGE * doubt.mean() * slopes.square().sum()

    _minimize(cost, [slopes, intercept])
    added = slopes.detach() / spread
    return weight.mean(dim=0) + added, bias.mean() + intercept.detach() - added @ mean


def own_threshold(logits: Tensor, labels: Tensor, settings: Settings) -> float:
    """The margin that retains the most tuning reports at the target accuracy, or as few as the cap allows.

    It is zero without labels, and where zero already retains every report.
    """
    logits, labels = logits[labels != MISSING], labels[labels != MISSING]
    if not len(labels):
        return 0.0
    best, predicted = logits[:, :-1].max(dim=1)
    margins, order = (logits[:, -1] - best).double().sort()
    counts = torch.arange(1, len(labels) + 1, dtype=torch.float64)
    # A threshold can't part reports with equal margins.
    allowed = (len(labels) - counts <= settings.max_abstention * len(labels)) & (
        margins.diff(append=margins[-1:] + 1) > 1e-4
    )
    on_target = allowed & ((predicted == labels)[order].cumsum(dim=0) / counts >= settings.target_accuracy)
    last = int(on_target.nonzero().max() if on_target.any() else allowed.nonzero().min())
    return max(float(margins[-1]) + 0.01, 0.0) if last == len(labels) - 1 else float(margins[last : last + 2].mean())


@torch.no_grad()
def _share_out(networks: Sequence[Network], task: str, weight: Tensor, bias: Tensor) -> None:
    """Set the networks' heads so that their mean is this head on all features."""
    for network, part in zip(networks, weight.chunk(len(networks), dim=1), strict=True):
        network.heads[network.tasks.index(task)].load_state_dict({"weight": part * len(networks), "bias": bias})
