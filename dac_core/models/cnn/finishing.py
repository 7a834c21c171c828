"""The last stage of specialists: each one's say in a task, the groups of its rare classes, and the abstain output."""

from collections.abc import Callable

import numpy as np
import torch
from scipy.cluster.hierarchy import fcluster, linkage
from torch import Tensor
from torch.nn import functional

from dac_core.models.cnn.abstention import MISSING, TuningRates, losses_from_odds
from dac_core.models.cnn.classifier import Classifier
from dac_core.models.cnn.examples import Examples, Lessons
from dac_core.models.cnn.frozen import FrozenNetwork, Groups, Head
from dac_core.models.cnn.settings import Settings
from dac_core.models.cnn.specialists import specialties
from dac_core.models.protocol import NEVER
from dac_core.models.tokens import UNKNOWN

_OWN_SHARE = 0.5  # of a task's logits, which its specialists supply until the tuning reports say otherwise
# An explanation's cost grows with classes times networks, and the networks with the least say add next to nothing.
_MANY_CLASSES, _NETWORKS_FOR_MANY = 100, 3
# For the same reason, such a task's rarer classes go into groups. With abstain, these fill one tile of the engine.
_UNGROUPED, _GROUPS = 80, 15
_MOST_GROUPED = 0.01  # of the training reports, which bounds what groups can cost in accuracy
_MOST_REPORTS = 4000  # that teach the abstain output and the groups
_MOST_LESSONS, _LESSONS_FOR_GROUPS = 1000, 16_000
_MASKED_SHARES = (0.0, 0.3, 0.6)
_DOUBT_RIDGE, _ABSTENTION_RIDGE, _GROUP_RIDGE = 0.01, 0.1, 1e-4
_ROUNDS = 60
_LEAST_DOUBT = 1e-4


def finish(
    draft: Classifier, examples: Examples, lessons: Lessons | None, tuning: Examples, settings: Settings, seed: int
) -> tuple[tuple[FrozenNetwork, ...], dict[str, TuningRates]]:
    """The draft's networks, which all have every task, with new heads; and how each task then fares."""
    held_out = torch.from_numpy(draft.features(tuning.reports))
    shown, shown_labels = _masked_copies(draft, examples, lessons, seed)
    with_many = [task for task, classes in draft.classes.items() if len(classes) > _MANY_CLASSES]
    of_all_classes = torch.vstack([shown, _lesson_features(draft, lessons, seed)]) if lessons and with_many else shown
    heads: list[dict[str, Head]] = [{} for _ in draft.networks]
    performances = {}
    for task, labels in tuning.labels.items():
        chosen, weight, bias = _joined_head(draft, task, held_out, labels)
        columns = torch.arange(held_out.shape[1]).view(len(heads), -1)[chosen].flatten()
        weight[-1], bias[-1] = weight[:-1].mean(dim=0), bias[:-1].mean() - NEVER
        if settings.abstain:
            weight[-1], bias[-1] = fit_abstention(
                shown[:, columns], shown_labels[task], weight[:-1], bias[:-1], settings.initial_alpha
            )
        head = Head(weight.numpy(), bias.numpy())
        if task in with_many:
            head = with_groups(head, of_all_classes[:, columns], examples.labels[task])
        logits = torch.from_numpy(head.logits(held_out[:, columns].numpy() @ head.weight.T))
        threshold = own_threshold(logits, labels, settings) if settings.abstain else 0.0
        head.bias[-1] -= threshold
        logits[:, -1] -= threshold
        performances[task] = TuningRates.measure(logits, labels)
        # A classifier takes the mean of its networks' heads.
        for index, part in zip(chosen, np.hsplit(head.weight, len(chosen)), strict=True):
            heads[index][task] = Head(part * len(chosen), head.bias, head.groups)
    return tuple(FrozenNetwork(trunk, own) for trunk, own in zip(draft.trunks, heads, strict=True)), performances


def _masked_copies(
    draft: Classifier, examples: Examples, lessons: Lessons | None, seed: int
) -> tuple[Tensor, dict[str, Tensor]]:
    """Features and labels. The networks are sure of their training reports, so masking has to supply the hard cases."""
    random = np.random.default_rng(seed)
    rows = random.permutation(len(examples))[:_MOST_REPORTS]
    reports = [examples.reports[row] for row in rows]
    reports += lessons.examples.reports[:_MOST_LESSONS] if lessons else []
    features = draft.features(
        [np.where(random.random(len(ids)) < share, UNKNOWN, ids) for share in _MASKED_SHARES for ids in reports]
    )
    labels = {
        task: functional.pad(real[rows], (0, len(reports) - len(rows)), value=MISSING).repeat(len(_MASKED_SHARES))
        for task, real in examples.labels.items()
    }
    return torch.from_numpy(features), labels


def _lesson_features(draft: Classifier, lessons: Lessons, seed: int) -> Tensor:
    count, hosts = min(_LESSONS_FOR_GROUPS, len(lessons.examples)), np.arange(len(lessons.hosts.reports))
    batch, _ = lessons.draw(count, hosts, np.random.default_rng(seed))
    return torch.from_numpy(draft.features(np.split(batch.ids, batch.starts[1:-1])))


@torch.no_grad()
def _joined_head(draft: Classifier, task: str, held_out: Tensor, labels: Tensor) -> tuple[list[int], Tensor, Tensor]:
    """The networks that get a say in the task, and one head on their features."""
    weights = [torch.from_numpy(network.heads[task].weight) for network in draft.networks]
    biases = torch.stack([torch.from_numpy(network.heads[task].bias) for network in draft.networks])
    parts = zip(held_out.chunk(len(weights), dim=1), weights, biases, strict=True)
    real = torch.stack([functional.linear(*part)[:, :-1] for part in parts], dim=2)
    own = torch.tensor([task in tasks for tasks in specialties(draft.tasks, len(weights))])
    usual = _OWN_SHARE * own / own.sum() + (1 - _OWN_SHARE) / len(weights)
    chosen, shares = list(range(len(weights))), fit_shares(real, labels, usual)
    if real.shape[1] > _MANY_CLASSES:
        chosen = sorted(shares.argsort(descending=True, stable=True)[:_NETWORKS_FOR_MANY].tolist())
        shares = fit_shares(real[:, :, chosen], labels, usual[chosen] / usual[chosen].sum())
    weight = torch.hstack([share * weights[index] for share, index in zip(shares, chosen, strict=True)])
    return chosen, weight, shares @ biases[chosen]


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


def with_groups(head: Head, features: Tensor, labels: Tensor) -> Head:
    """With its rare classes, by the training ``labels``, in groups whose outputs learn their members' total."""
    counts, commonest = labels[labels >= 0].bincount(minlength=head.class_count).sort(descending=True, stable=True)
    kept = max(_UNGROUPED, int((counts.cumsum(dim=0) < (1 - _MOST_GROUPED) * counts.sum()).sum()) + 1)
    if head.class_count - kept <= _GROUPS:
        return head
    weight, bias = torch.from_numpy(head.weight), torch.from_numpy(head.bias)
    real = functional.linear(features, weight[:-1], bias[:-1])
    groups = _alike_classes(real, commonest[kept:].sort().values)
    ungrouped = real[:, commonest[:kept]].logsumexp(dim=1, keepdim=True)
    totals = torch.stack([real[:, members].logsumexp(dim=1) for members in groups], dim=1)
    wanted = torch.hstack([totals, ungrouped]).softmax(dim=1)

    start = torch.stack([weight[members, :].mean(dim=0) for members in groups])
    offsets, (standard, mean, spread) = functional.linear(features, start), _standardized(features)
    slopes, intercepts = torch.zeros_like(start).requires_grad_(), (totals - offsets).mean(dim=0).requires_grad_()

    def cost() -> Tensor:
        fitted = torch.hstack([offsets + functional.linear(standard, slopes, intercepts), ungrouped])
        return functional.cross_entropy(fitted, wanted) + _GROUP_RIDGE * slopes.square().sum()

    _minimize(cost, [slopes, intercepts])
    added = slopes.detach() / spread
    return Head(
        np.insert(head.weight, -1, (start + added).numpy(), axis=0),
        np.insert(head.bias, -1, (intercepts.detach() - added @ mean).numpy()),
        groups,
    )


def _alike_classes(real: Tensor, classes: Tensor) -> Groups:
    """Classes whose logits rise and fall together have a total that is nearly linear in the features."""
    profiles = (real[:, classes] - real.mean(dim=1, keepdim=True))[:: len(real) // _MOST_REPORTS + 1]
    numbers = fcluster(linkage(_standardized(profiles)[0].T.numpy(), "ward"), _GROUPS, "maxclust")
    return tuple(tuple(classes[numbers == number].tolist()) for number in np.unique(numbers))


def _standardized(features: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    mean, spread = features.mean(dim=0), features.std(dim=0).clamp(min=0.01)
    return (features - mean) / spread, mean, spread


def _minimize(cost: Callable[[], Tensor], variables: list[Tensor]) -> None:
    optimizer = torch.optim.LBFGS(variables, max_iter=_ROUNDS, line_search_fn="strong_wolfe")

    def cost_with_gradient() -> Tensor:
        optimizer.zero_grad()
        value = cost()
        value.backward()
        return value

    optimizer.step(cost_with_gradient)


def fit_abstention(
    features: Tensor, labels: Tensor, weight: Tensor, bias: Tensor, alpha: float
) -> tuple[Tensor, Tensor]:
    """The weights and bias of an abstain logit beside these classes' logits, trained with the abstention loss.

    Errors are too few to fix so many weights. So they start from, and stay near, a logistic fit to the model's doubt.
    """
    real = functional.linear(features, weight, bias)
    doubt = (1 - real.softmax(dim=1).amax(dim=1)).clamp(min=_LEAST_DOUBT)
    # Both fits add to the mean class, which cancels whatever all the logits have in common.
    offset = real.mean(dim=1) - real.logsumexp(dim=1)
    standard, mean, spread = _standardized(features)
    slopes, intercept = torch.zeros(len(mean), requires_grad=True), (doubt.logit() - offset).mean().requires_grad_()

    def doubt_cost() -> Tensor:
        loss = functional.binary_cross_entropy_with_logits(standard @ slopes + intercept + offset, doubt)
        return loss + _DOUBT_RIDGE * doubt.mean() * slopes.square().sum()

    _minimize(doubt_cost, [slopes, intercept])
    start, labelled = slopes.detach().clone(), labels != MISSING
    cross_entropy = functional.cross_entropy(real, labels, ignore_index=MISSING, reduction="none")[labelled]

    def abstention_cost() -> Tensor:
        losses = losses_from_odds((standard @ slopes + intercept + offset)[labelled], cross_entropy, alpha)
        return losses.sum() / max(len(losses), 1) + _ABSTENTION_RIDGE * (slopes - start).square().sum()

    _minimize(abstention_cost, [slopes, intercept])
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
