"""One network in training: its steps, its epochs and the choice of its checkpoint."""

import copy
import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import asdict

import numpy as np
import pandas as pd
import torch
from numpy.typing import NDArray
from torch import Tensor

from dac_core.kernels.pool import run_parallel
from dac_core.models.cnn.abstention import MISSING, TuningRates, next_alpha, report_losses, shortfall
from dac_core.models.cnn.examples import Examples, Lessons, steps_of_epoch
from dac_core.models.cnn.network import Network, Trunk, fast_features, plain_features
from dac_core.models.cnn.settings import Settings
from dac_core.models.tokens import Batch

Alphas = Mapping[str, float]
Steps = Callable[[int, int], None]  # told the steps done, and their total

_SHORTEST_CYCLE = 6  # steps; torch divides by zero when the rise is exactly one step long


class Learner:
    """A network with its optimizer, for one cycle of the learning rate over ``settings.epochs``."""

    def __init__(
        self,
        network: Network,
        examples: Examples,
        settings: Settings,
        seed: int,
        *,
        emphasis: Mapping[str, float] | None = None,
        lessons: Lessons | None = None,
    ) -> None:
        """``emphasis`` weighs the tasks' losses, which otherwise count equally."""
        self.network, self.examples, self.settings = network, examples, settings
        self.lessons = lessons if lessons and set(lessons.examples.labels) & set(network.tasks) else None
        self.device = network.trunk.embedding.weight.device
        self.features: Callable[[Trunk, Batch], Tensor] = fast_features if self.device.type == "cpu" else plain_features
        if self.device.type == "cpu":
            # Each step adds its few rows to one lasting table: a large vocabulary makes a new one costly.
            network.trunk.embedding.sparse = True
            network.trunk.embedding.weight.grad = torch.zeros_like(network.trunk.embedding.weight)
        self.steps = steps_of_epoch(len(examples), settings.batch_size)
        self.weights = {task: examples.class_weights(task) for task in network.tasks if settings.class_weights}
        self.emphasis = torch.tensor([emphasis[task] if emphasis else 1.0 for task in network.tasks]).to(self.device)
        self.random = np.random.default_rng(seed)
        self.optimizer = torch.optim.AdamW(network.parameters(), weight_decay=settings.weight_decay, fused=True)
        self.schedule = torch.optim.lr_scheduler.OneCycleLR(
            self.optimizer,
            settings.learning_rate,
            total_steps=max(self.steps * settings.epochs, _SHORTEST_CYCLE),
            pct_start=0.2,
        )

    def shuffled_batches(self) -> list[NDArray[np.intp]]:
        return np.array_split(self.random.permutation(len(self.examples)), self.steps)

    def step(self, rows: NDArray[np.intp], alphas: Alphas) -> Tensor:
        """Learn from these examples, and return each task's summed loss on them. Without an alpha, none abstains."""
        batch, labels = self.examples.draw(rows, self.settings, self.random)
        lesson_labels: dict[str, Tensor] = {}
        if self.lessons:
            lessons, lesson_labels = self.lessons.draw(self.settings.lessons, self.examples.rows[rows], self.random)
            batch = batch.followed_by(lessons)
        logits = self.network.train().classify(self.features(self.network.trunk, batch))
        losses, costs = [], []
        for task, values in logits.items():
            real, taught = values.split([len(rows), len(batch) - len(rows)])
            each = report_losses(real, labels[task].to(self.device), alphas.get(task))
            if task in self.weights:
                each = each * self.weights[task][torch.from_numpy(rows)].to(self.device)
            losses.append(each.sum())
            costs.append(losses[-1] / len(rows))
            if task in lesson_labels:
                # A lesson may not abstain, or a code that is still hard would be given up and never learnt.
                costs[-1] = costs[-1] + report_losses(taught, lesson_labels[task].to(self.device), None).mean()
        self.optimizer.zero_grad(set_to_none=False)
        (torch.stack(costs) * self.emphasis).sum().backward()
        self.optimizer.step()
        self.schedule.step()
        return torch.stack(losses).detach().cpu()

    @torch.no_grad()
    def measure(self, examples: Examples) -> dict[str, TuningRates]:
        size = 2048 if self.device.type == "cpu" else self.settings.batch_size
        batches = (Batch.of(examples.reports[first : first + size]) for first in range(0, max(len(examples), 1), size))
        parts = [self.network.eval().classify(self.features(self.network.trunk, batch)) for batch in batches]
        return {
            task: TuningRates.measure(torch.cat([part[task] for part in parts]).cpu(), labels)
            for task, labels in examples.labels.items()
        }


def fit(learner: Learner, tuning: Examples, progress: Steps) -> pd.DataFrame:
    """Run all epochs, leave the network at its best checkpoint, and return the history."""
    settings, network = learner.settings, learner.network
    alphas: Alphas = {}
    rows = []
    least_shortfall, kept_epoch, kept_state = math.inf, settings.epochs, network.state_dict()
    for epoch in range(1, settings.epochs + 1):
        if settings.abstain and epoch == settings.warmup_epochs + 1:
            alphas = dict.fromkeys(network.tasks, settings.initial_alpha)
        [losses] = run_epoch([learner], epoch, alphas, progress)
        if not settings.abstain:
            network.forbid_abstention()
        performances = learner.measure(tuning)
        rows += [
            {"epoch": epoch, "task": task, "alpha": alphas.get(task, math.nan), "loss": losses[task], **asdict(each)}
            for task, each in performances.items()
        ]
        total = sum(shortfall(performance, settings) for performance in performances.values())
        if epoch > settings.warmup_epochs and total <= least_shortfall:
            least_shortfall, kept_epoch, kept_state = total, epoch, copy.deepcopy(network.state_dict())
        alphas = {task: next_alpha(alpha, performances[task], settings) for task, alpha in alphas.items()}
    network.zero_grad()
    network.load_state_dict(kept_state)
    history = pd.DataFrame(rows)
    return history.assign(kept=history["epoch"] == kept_epoch)


def run_epoch(learners: Sequence[Learner], epoch: int, alphas: Alphas, progress: Steps) -> list[dict[str, float]]:
    """For each learner, each task's mean loss over its labelled reports. They all have the same examples and tasks.

    A network to a core is quicker than all cores on each small network.
    """
    first = learners[0]
    tasks, steps = first.network.tasks, first.settings.epochs * first.steps
    totals = torch.zeros(len(learners), len(tasks))
    batches = zip(*(learner.shuffled_batches() for learner in learners), strict=True)
    for done, rows in enumerate(batches, start=(epoch - 1) * first.steps + 1):
        for learner in learners:
            learner.network.advance(done / steps)
        totals += torch.stack(run_parallel(lambda job: job[0].step(job[1], alphas), zip(learners, rows, strict=True)))
        progress(done, steps)
    labelled = torch.stack([(first.examples.labels[task] != MISSING).sum() for task in tasks])
    return [dict(zip(tasks, means, strict=True)) for means in (totals / labelled).tolist()]
