"""Training a deep abstaining classifier, by any of the schemes, and the record of what it learnt."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import asdict, dataclass, replace
from functools import partial
from pathlib import Path

import pandas as pd
import torch

from dac_core.errors import InputError
from dac_core.models.cnn.classifier import Classifier
from dac_core.models.cnn.examples import Examples, Lessons, find_classes, steps_of_epoch
from dac_core.models.cnn.finishing import finish
from dac_core.models.cnn.frozen import FrozenNetwork
from dac_core.models.cnn.learner import Learner, fit
from dac_core.models.cnn.network import Network, Trunk, best_device
from dac_core.models.cnn.settings import Settings
from dac_core.models.cnn.specialists import Specialist, feature_floors, fit_specialists, spelling_pieces
from dac_core.models.cnn.word_vectors import WordVectors, read_word_vectors
from dac_core.models.familiarity import fit_familiarity
from dac_core.models.lessons.curriculum import NO_LESSONS, write_curriculum
from dac_core.models.protocol import scores_from_logits
from dac_core.models.record import ModelRecord
from dac_core.models.tokens import STOP_WORDS, Vocabulary
from dac_core.models.unproven import unproven_tasks
from dac_core.progress import Progress, silent
from dac_core.reports.sites import at_sites, sites_of

FEWEST_COMPLETE_REPORTS = 10
_MOST_LESSONS = 50_000
_DRAWS_A_LESSON = 4
_FAMILIARITY_SAMPLE = 2000

_Fitted = tuple[tuple[FrozenNetwork, ...], pd.DataFrame]


@dataclass(frozen=True)
class Trained:
    """``history`` has a row for each epoch (from 1) and task, and ``notes`` are sentences for the user.

    Its columns are ``epoch``, ``task``, ``alpha`` (NaN in the warm-up), the mean training ``loss``, then ``accuracy``,
    ``abstention`` and ``retained_accuracy`` on the task's labelled tuning reports, and ``kept`` for the chosen epoch.
    """

    classifier: Classifier
    history: pd.DataFrame
    notes: tuple[str, ...]
    unproven: dict[str, str]  # why the model's own rule holds some tasks
    taught_tasks: tuple[str, ...]  # by lessons, at every site
    lesson_words: tuple[str, ...]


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
    notes = [_check_complete_reports(train[list(classes)])] if settings.scheme == "coarse-to-fine" else []
    vocabulary = Vocabulary.fit(
        _counted(train["text"], progress),
        max_words=settings.max_words,
        max_size=settings.max_vocabulary,
        stop_words=STOP_WORDS if settings.remove_stop_words else (),
    )
    curriculum = NO_LESSONS
    if settings.lessons:
        curriculum = write_curriculum(train, tasks, _lesson_count(len(train), settings), seed, progress)
        notes.append(curriculum.note)
    if curriculum.tasks:
        classes |= find_classes(pd.concat([train[list(tasks)], curriculum.lessons]), curriculum.tasks)
        vocabulary = vocabulary.with_words(curriculum.words)
    vectors = None
    if settings.embeddings is not None:
        vectors = read_word_vectors(Path(settings.embeddings), vocabulary.words)
        notes.append(f"The embeddings file has {len(vectors.ids):,} of the model's {len(vocabulary.words):,} words.")
    examples, tuning_examples = (Examples.encode(part, vocabulary, classes) for part in (train, tuning))
    lessons = Lessons.encode(curriculum, train, examples, vocabulary, classes) if curriculum.tasks else None
    schemes = _Schemes(vocabulary, classes, vectors, lessons, examples, tuning_examples, settings, seed, progress)
    with seeded_torch(seed):
        networks, history = getattr(schemes, settings.scheme.replace("-", "_"))()
    classifier = Classifier(vocabulary, networks, classes)
    tuning_scores = scores_from_logits(classifier.logits(tuning_examples.reports), classes, tuning.index)
    unproven = unproven_tasks(tuning_scores, tuning, classes, settings.as_record())
    if unproven:
        notes.append(
            f"The model's own rule will hold every report, because {'; '.join(unproven.values())}. "
            "Train on more reports, leave such data items out, or certify a policy."
        )
    history = history.sort_values("epoch", kind="stable", ignore_index=True)
    return Trained(classifier, history, tuple(notes), unproven, curriculum.tasks, curriculum.words)


def describe_model(
    trained: Trained,
    train: pd.DataFrame,
    *,
    name: str,
    preset: str,
    settings: Settings,
    seed: int,
    sha256: str,
    data_sha256: str,
) -> ModelRecord:
    """``train`` holds the reports that it learnt from. The two hashes are of its files and of its study's reports."""
    classifier, vocabulary = trained.classifier, trained.classifier.vocabulary
    sample = train["text"].sample(min(len(train), _FAMILIARITY_SAMPLE), random_state=0).tolist()
    labels = train[list(classifier.classes)]
    real = {task: at_sites(labels[labels[task] != ""], task).unique() for task in trained.taught_tasks}
    return ModelRecord(
        name=name,
        preset=preset,
        settings=settings.as_record(),
        seed=seed,
        sha256=sha256,
        data_sha256=data_sha256,
        tokenizer_version=vocabulary.tokenizer_version,
        max_words=vocabulary.max_words,
        classes=dict(classifier.classes),
        untrained_sites=_untrained_sites(trained, train),
        real_codes={task: tuple(sorted(codes)) for task, codes in real.items()},
        unproven_tasks=trained.unproven,
        familiarity=fit_familiarity(vocabulary, vocabulary.encode(sample).ids, trained.lesson_words),
    )


def _untrained_sites(trained: Trained, train: pd.DataFrame) -> dict[str, tuple[str, ...]]:
    classes = trained.classifier.classes
    sites = sites_of(train[list(classes)])
    known = set(sites).union(*(sites_of(pd.DataFrame({task: codes})) for task, codes in classes.items())) - {""}
    return {
        task: () if task in trained.taught_tasks else tuple(sorted(known - set(sites[train[task] != ""])))
        for task in classes
    }


def _lesson_count(reports: int, settings: Settings) -> int:
    draws = settings.lessons * settings.epochs * steps_of_epoch(reports, settings.batch_size)
    return min(draws // _DRAWS_A_LESSON + 1, _MOST_LESSONS)


def _check_complete_reports(labels: pd.DataFrame) -> str:
    """Refuse too few reports for the coarse stage, or else say what that stage will see."""
    known = labels != ""
    complete = labels[known.all(axis=1)]
    share = f"{len(complete):,} of the {len(labels):,} training reports"
    if len(complete) < FEWEST_COMPLETE_REPORTS:
        sparsest = known.sum().idxmin()
        advice = f"Leave out a task such as {sparsest}, or choose" if len(complete) < len(labels) else "Choose"
        raise InputError(
            f"Coarse-to-fine training starts on the reports that have all the labels. It needs "
            f"{FEWEST_COMPLETE_REPORTS}, and there are {share}. {advice} the multitask scheme."
        )
    lacking = labels.where(known).nunique() - complete.nunique()
    gaps = ", ".join(f"{count} of {task}" for task, count in lacking.items() if count)
    note = f"The coarse stage learnt from the {share} that have all the labels."
    return f"{note} Classes that only the fine stage saw: {gaps}." if gaps else note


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


@dataclass(frozen=True)
class _Schemes:
    """A method named after each scheme, and what they share. Each returns its networks and their history."""

    vocabulary: Vocabulary
    classes: Mapping[str, tuple[str, ...]]
    vectors: WordVectors | None
    lessons: Lessons | None
    examples: Examples
    tuning: Examples
    settings: Settings
    seed: int
    progress: Progress

    def multitask(self) -> _Fitted:
        network = self._new_network(list(self.classes))
        history = self._fit(network, self.examples, self.tuning, self.settings, "Training")
        return (network.frozen(),), history

    def single_task(self) -> _Fitted:
        return self._fit_each([self._new_network([task]) for task in self.classes], self.settings)

    def coarse_to_fine(self) -> _Fitted:
        """The coarse stage is one long warm-up: it may lack whole sites, so alpha can't be steered on it."""
        settings, tasks = self.settings, list(self.classes)
        coarse = self._new_network(tasks)
        plain = replace(settings, abstain=False, warmup_epochs=settings.epochs - 1)
        first = self._fit(coarse, self.examples.labelled_for(tasks), self.tuning, plain, "Training on all tasks")
        networks = [coarse.copy_for(task) for task in tasks]
        for network in networks:
            network.reset_abstention()
        warmup = settings.fine_epochs * settings.warmup_epochs // settings.epochs
        refined, second = self._fit_each(networks, replace(settings, epochs=settings.fine_epochs, warmup_epochs=warmup))
        return refined, pd.concat([first.assign(kept=False), second.assign(epoch=second["epoch"] + settings.epochs)])

    def specialists(self) -> _Fitted:
        """The history ends with one more epoch, which is the finished model."""
        settings, tasks, pieces = self.settings, list(self.classes), spelling_pieces(self.vocabulary.words)
        starts = [Specialist(self._new_network(tasks), pieces, floor) for floor in feature_floors(tasks, settings)]
        given = self.examples, self.lessons, self.tuning, settings, self.seed
        networks, history = fit_specialists(starts, *given, partial(self.progress, "Training"))
        self.progress("Finishing the model", 0, 1)
        networks, finished = finish(Classifier(self.vocabulary, networks, self.classes), *given)
        self.progress("Finishing the model", 1, 1)
        last = [{"epoch": settings.epochs + 1, "task": task, **asdict(each)} for task, each in finished.items()]
        return networks, pd.concat([history.assign(kept=False), pd.DataFrame(last).assign(kept=True)])

    def _fit_each(self, networks: list[Network], settings: Settings) -> _Fitted:
        histories = []
        for network in networks:
            examples, tuning = (part.labelled_for(network.tasks) for part in (self.examples, self.tuning))
            histories.append(self._fit(network, examples, tuning, settings, f"Training on {network.tasks[0]}"))
        return tuple(network.frozen() for network in networks), pd.concat(histories)

    def _fit(
        self, network: Network, examples: Examples, tuning: Examples, settings: Settings, stage: str
    ) -> pd.DataFrame:
        learner = Learner(network, examples, settings, self.seed, lessons=self.lessons)
        return fit(learner, tuning, partial(self.progress, stage))

    def _new_network(self, tasks: Sequence[str]) -> Network:
        settings, vectors = self.settings, self.vectors
        trunk = Trunk(
            vocabulary_size=len(self.vocabulary),
            embedding_width=vectors.values.shape[1] if vectors else settings.embedding_width,
            widths=settings.widths,
            filters=settings.filters,
        )
        torch.nn.init.normal_(trunk.embedding.weight, std=settings.embedding_spread)
        if vectors:
            trunk.embedding.weight.detach().numpy()[vectors.ids] = settings.embedding_spread * vectors.values
        network = Network(trunk, {task: len(self.classes[task]) for task in tasks}, dropout=settings.dropout)
        return network.to(best_device())
