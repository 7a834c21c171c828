"""Training a multitask deep abstaining classifier."""

import copy
import math
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import asdict
from typing import NamedTuple

import numpy as np
import pandas as pd
import torch
from numpy.typing import NDArray
from torch import Tensor

from dac_core.errors import InputError
from dac_core.model.abstention import MISSING, Outcome, abstention_loss, next_alpha, shortfall
from dac_core.model.batches import Batch
from dac_core.model.classifier import Classifier
from dac_core.model.convolution import fast_features, plain_features
from dac_core.model.examples import Examples, find_classes
from dac_core.model.network import Network, Trunk
from dac_core.model.settings import Settings
from dac_core.model.tokens import Vocabulary
from dac_core.progress import Progress, silent

Alphas = Mapping[str, float]


class Trained(NamedTuple):
    """``history`` has a row for each epoch (from 1) and task.

    Its columns are ``epoch``, ``task``, ``alpha`` (NaN in the warm-up), the mean training ``loss``, then ``accuracy``,
    ``abstention`` and ``retained_accuracy`` on the task's labelled tuning reports, and ``kept`` for the chosen epoch.
    """

    classifier: Classifier
    history: pd.DataFrame


def train_classifier(
    train: pd.DataFrame,
    tuning: pd.DataFrame,
    *,
    tasks: Sequence[str],
    settings: Settings,
    seed: int,
    progress: Progress = silent,
) -> Trained:
    """Learn from ``train``; steer alpha and choose the checkpoint on ``tuning``.

    Both have ``text`` and a column for each task, with "" for a missing label.
    """
    if not 0 <= seed < 2**63:
        raise InputError(f"The seed must be a whole number from 0 to {2**63 - 1}, not {seed}.")
    classes = find_classes(train, tasks)
    texts = _counted(train["text"], progress)
    vocabulary = Vocabulary.fit(texts, max_words=settings.max_words, max_size=settings.max_vocabulary)
    examples = Examples.encode(train, vocabulary, classes)
    tuning_examples = Examples.encode(tuning, vocabulary, classes)
    with seeded_torch(seed):
        network = new_network(len(vocabulary), classes, settings).to("cuda" if torch.cuda.is_available() else "cpu")
        history = _fit(Learner(network, examples, settings, seed), tuning_examples, progress)
    return Trained(Classifier(vocabulary, (network.cpu().eval(),), classes), history)


def _counted(texts: Collection[str], progress: Progress) -> Iterator[str]:
    for done, text in enumerate(texts, start=1):
        yield text
        if done % 500 == 0 or done == len(texts):
            progress("Collecting the vocabulary", done, len(texts))


@contextmanager
def seeded_torch(seed: int) -> Iterator[None]:
    """Seed torch and hold it to one thread, whose idle fellows would otherwise spin on the kernels' cores."""
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        with torch.random.fork_rng(range(torch.cuda.device_count())):
            torch.manual_seed(seed)
            yield
    finally:
        torch.set_num_threads(threads)


def new_network(vocabulary_size: int, classes: Mapping[str, Sequence[str]], settings: Settings) -> Network:
    trunk = Trunk(
        vocabulary_size=vocabulary_size,
        embedding_width=settings.embedding_width,
        widths=settings.widths,
        filters=settings.filters,
    )
    # Small, so that a rare word's random start doesn't drown what is learnt about it.
    torch.nn.init.normal_(trunk.embedding.weight, std=0.2)
    return Network(trunk, {task: len(names) for task, names in classes.items()}, dropout=settings.dropout)


class Learner:
    """A network with its optimizer, for one cycle of the learning rate over ``settings.epochs``."""

    def __init__(self, network: Network, examples: Examples, settings: Settings, seed: int) -> None:
        self.network, self.examples, self.settings = network, examples, settings
        self.device = network.trunk.embedding.weight.device
        self.features: Callable[[Trunk, Batch], Tensor] = fast_features if self.device.type == "cpu" else plain_features
        self.steps = examples.steps(settings.batch_size)
        self.random = np.random.default_rng(seed)
        self.optimizer = torch.optim.AdamW(network.parameters(), weight_decay=settings.weight_decay, fused=True)
        self.schedule = torch.optim.lr_scheduler.OneCycleLR(
            self.optimizer, settings.learning_rate, total_steps=self.steps * settings.epochs, pct_start=0.2
        )

    def shuffled_batches(self) -> list[NDArray[np.intp]]:
        return np.array_split(self.random.permutation(len(self.examples)), self.steps)

    def step(self, rows: NDArray[np.intp], alphas: Alphas) -> Tensor:
        """Learn from these examples, and return each task's summed loss. A task without an alpha doesn't abstain."""
        batch, labels = self.examples.draw(rows, self.settings.word_dropout, self.random)
        logits = self.network.train().classify(self.features(self.network.trunk, batch))
        losses = torch.stack(
            [abstention_loss(logits[task], labels[task].to(self.device), alphas.get(task)).sum() for task in logits]
        )
        self.optimizer.zero_grad()
        (losses.sum() / len(rows)).backward()
        self.optimizer.step()
        self.schedule.step()
        return losses.detach().cpu()

    @torch.no_grad()
    def measure(self, examples: Examples) -> dict[str, Outcome]:
        size = 2048 if self.device.type == "cpu" else self.settings.batch_size
        batches = (Batch.of(examples.reports[first : first + size]) for first in range(0, max(len(examples), 1), size))
        parts = [self.network.eval().classify(self.features(self.network.trunk, batch)) for batch in batches]
        return {
            task: Outcome.measure(torch.cat([part[task] for part in parts]).cpu(), labels)
            for task, labels in examples.labels.items()
        }


def _fit(learner: Learner, tuning: Examples, progress: Progress) -> pd.DataFrame:
    """Run all epochs, leave the network at its best checkpoint, and return the history."""
    settings, network = learner.settings, learner.network
    alphas: Alphas = {}
    rows = []
    least_shortfall, kept_epoch, kept_state = math.inf, settings.epochs, network.state_dict()
    for epoch in range(1, settings.epochs + 1):
        if epoch == settings.warmup_epochs + 1:
            alphas = dict.fromkeys(network.tasks, settings.initial_alpha)
        losses = _run_epoch(learner, epoch, alphas, progress)
        outcomes = learner.measure(tuning)
        rows += [
            {"epoch": epoch, "task": task, "alpha": alphas.get(task, math.nan), "loss": losses[task], **asdict(outcome)}
            for task, outcome in outcomes.items()
        ]
        total = sum(shortfall(outcome, settings) for outcome in outcomes.values())
        if alphas and total <= least_shortfall:
            least_shortfall, kept_epoch, kept_state = total, epoch, copy.deepcopy(network.state_dict())
        alphas = {task: next_alpha(alpha, outcomes[task], settings) for task, alpha in alphas.items()}
    network.zero_grad()
    network.load_state_dict(kept_state)
    history = pd.DataFrame(rows)
    return history.assign(kept=history["epoch"] == kept_epoch)


def _run_epoch(learner: Learner, epoch: int, alphas: Alphas, progress: Progress) -> dict[str, float]:
    """Each task's mean loss over its labelled reports."""
    totals = torch.zeros(len(learner.network.tasks))
    for done, rows in enumerate(learner.shuffled_batches(), start=(epoch - 1) * learner.steps + 1):
        totals += learner.step(rows, alphas)
        progress("Training", done, learner.settings.epochs * learner.steps)
    return {
        task: float(total / (learner.examples.labels[task] != MISSING).sum())
        for task, total in zip(learner.network.tasks, totals, strict=True)
    }
