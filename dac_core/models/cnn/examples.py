"""What a network learns from, as numbers: labelled reports, and lessons.

A lesson comes alone, or grafted into a real report that has lost what told its own codes.
"""

import math
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
import torch
from numpy.typing import NDArray
from scipy import sparse
from torch import Tensor

from dac_core.diagnosis.terms import tumor_terms
from dac_core.errors import InputError
from dac_core.models.cnn.abstention import MISSING, UNSEEN
from dac_core.models.cnn.settings import Settings
from dac_core.models.lessons.curriculum import Curriculum
from dac_core.models.protocol import Classes
from dac_core.models.tokens import UNKNOWN, Batch, TokenIds, Vocabulary
from dac_core.reports.codes import NOT_REPORTABLE
from dac_core.reports.sites import sites_of

_MIN_STEPS = 30  # in an epoch, so that a small corpus still learns
_MIN_BATCH = 4
_PASSAGE_WORDS = 20

Flags = NDArray[np.bool_]

_SAME_SITE_SHARE = 0.8
_WORD_DROPOUT = 0.06  # low, since a short lesson may hang on one word
_COUNTED_REPORTS = 5000
_TELLING_RATIO = 3.0  # a word tells a code if it is this much commoner in the code's reports than in the others
_ALWAYS_TELLING = ("left", "right", "bilateral", "situ", "invasive", "infiltrating")
_NEVER_TELLING = ("tumor", "cell", "grade", "type", "high", "low", "with", "and", "of", "in", "a", "an", "the")


def find_classes(train: pd.DataFrame, tasks: Sequence[str]) -> dict[str, tuple[str, ...]]:
    """Each task's sorted labels."""
    if not tasks:
        raise InputError("There is no task to train. The reports need a column of labels, such as site.")
    classes = {task: tuple(sorted(set(train[task].unique()) - {""})) if task in train else () for task in tasks}
    if unlabelled := [task for task in tasks if not classes[task]]:
        raise InputError(f"No training report has a label for {', '.join(unlabelled)}.")
    return classes


def steps_of_epoch(reports: int, batch_size: int) -> int:
    return max(math.ceil(reports / batch_size), min(_MIN_STEPS, math.ceil(reports / _MIN_BATCH)))


@dataclass(frozen=True)
class Examples:
    reports: Sequence[TokenIds]
    labels: Mapping[str, Tensor]  # for each task: a class's index, MISSING or UNSEEN
    picked_rows: NDArray[np.intp] | None = None  # where these reports are some of a larger set

    @cached_property
    def rows(self) -> NDArray[np.intp]:
        """Each report's place in the set that was encoded."""
        return np.arange(len(self)) if self.picked_rows is None else self.picked_rows

    @classmethod
    def encode(cls, frame: pd.DataFrame, vocabulary: Vocabulary, classes: Mapping[str, Sequence[str]]) -> "Examples":
        labels = {}
        for task, names in classes.items():
            indices = {"": MISSING} | {name: index for index, name in enumerate(names)}
            labels[task] = torch.tensor([indices.get(name, UNSEEN) for name in frame[task].tolist()], dtype=torch.long)
        return cls(vocabulary.encode(frame["text"]).ids, labels)

    def __len__(self) -> int:
        return len(self.reports)

    def labelled_for(self, tasks: Sequence[str]) -> "Examples":
        """The reports that have all these labels, with those labels alone."""
        rows = torch.stack([self.labels[task] != MISSING for task in tasks]).all(dim=0).nonzero()[:, 0]
        labels = {task: self.labels[task][rows] for task in tasks}
        return Examples([self.reports[row] for row in rows.tolist()], labels, self.rows[rows.numpy()])

    def class_weights(self, task: str) -> Tensor:
        """A weight for each report, inverse to its class's prevalence. Their mean over the labelled reports is 1."""
        labelled = self.labels[task] != MISSING
        _, classes, counts = self.labels[task][labelled].unique(return_inverse=True, return_counts=True)
        return torch.zeros(len(self)).masked_scatter(labelled, len(classes) / (len(counts) * counts[classes]))

    def draw(
        self, rows: NDArray[np.intp], settings: Settings, random: np.random.Generator
    ) -> tuple[Batch, dict[str, Tensor]]:
        """These reports, with some passages left out and some words made unknown, and their labels."""
        batch = Batch.of([self.reports[row] for row in rows])
        if settings.passage_dropout:
            batch = _without_passages(batch, settings.passage_dropout, random)
        batch = with_unknown_words(batch, settings.word_dropout, random)
        picked = torch.from_numpy(rows)
        return batch, {task: labels[picked] for task, labels in self.labels.items()}


def with_unknown_words(batch: Batch, share: float, random: np.random.Generator) -> Batch:
    unknown = random.random(len(batch.ids), dtype=np.float32) < share
    return Batch(np.where(unknown, np.int32(UNKNOWN), batch.ids), batch.starts)


def _without_passages(batch: Batch, share: float, random: np.random.Generator) -> Batch:
    kept = np.repeat(random.random(len(batch.ids) // _PASSAGE_WORDS + 2) >= share, _PASSAGE_WORDS)
    places = np.flatnonzero(kept[random.integers(_PASSAGE_WORDS) :][: len(batch.ids)])
    return Batch(batch.ids[places], np.searchsorted(places, batch.starts))


@dataclass(frozen=True)
class Hosts:
    """The training reports as hosts of grafts. A report's *kind* numbers its pair of site and histology."""

    reports: Examples
    kinds: NDArray[np.intp]
    sites: NDArray[np.str_]
    usable: Flags
    tells_histology: Mapping[int, Flags]  # for each kind, a flag for each token id
    tells_site: Mapping[str, Flags]

    @classmethod
    def of(cls, train: pd.DataFrame, reports: Examples, vocabulary: Vocabulary, taught: tuple[str, ...]) -> "Hosts":
        sites = sites_of(train[list(taught)]).to_numpy(dtype=str)
        histologies = train["histology"].to_numpy(dtype=str) if "histology" in taught else np.full(len(train), "")
        kinds = pd.factorize(np.char.add(sites, histologies))[0]
        counted = np.unique(np.linspace(0, len(train) - 1, _COUNTED_REPORTS).astype(int))
        has_word = _word_matrix([reports.reports[row] for row in counted], len(vocabulary))
        everywhere, in_names = np.ones(len(counted), dtype=bool), _words_of_names(vocabulary)
        tells_site = {site: _telling(has_word, sites[counted] == site, everywhere) for site in np.unique(sites)}
        tells_histology = {
            kind: in_names[str(histologies[row])]
            | _telling(has_word, kinds[counted] == kind, sites[counted] == sites[row])
            for kind, row in dict(zip(kinds[counted], counted, strict=True)).items()
        }
        # Without a label, nothing says which of a report's words tell its organ.
        usable = (~np.isin(sites, ("", NOT_REPORTABLE)) | (sites == "").all()) & np.isin(kinds, kinds[counted])
        return cls(reports, kinds, sites, usable, tells_histology, tells_site)

    def graft(self, lesson: TokenIds, site: str, rows: NDArray[np.intp], random: np.random.Generator) -> TokenIds:
        """The lesson within one of these reports. One of its own site keeps all that it says of the organ."""
        alike = rows[self.sites[rows] == site]
        choices = alike if len(alike) and random.random() < _SAME_SITE_SHARE else rows
        row = choices[random.integers(len(choices))]
        host = self.reports.reports[row]
        tells = self.tells_histology[self.kinds[row]][host]
        if self.sites[row] != site:
            tells |= self.tells_site[self.sites[row]][host]
        return np.concatenate([lesson, host[~tells]])


@dataclass(frozen=True)
class Lessons:
    examples: Examples  # with labels for the taught tasks alone
    sites: NDArray[np.str_]
    is_graft: Flags
    hosts: Hosts

    @classmethod
    def encode(
        cls, curriculum: Curriculum, train: pd.DataFrame, real: Examples, vocabulary: Vocabulary, classes: Classes
    ) -> "Lessons":
        table, taught = curriculum.lessons, curriculum.tasks
        examples = Examples.encode(table, vocabulary, {task: classes[task] for task in taught})
        hosts = Hosts.of(train, real, vocabulary, taught)
        return cls(examples, table["site"].to_numpy(dtype=str), (table["form"] == "graft").to_numpy(), hosts)

    def draw(
        self, count: int, host_rows: NDArray[np.intp], random: np.random.Generator
    ) -> tuple[Batch, dict[str, Tensor]]:
        """Some lessons and their labels. Hosts from the same batch bring no further words, which would cost time."""
        rows = random.integers(len(self.examples), size=count)
        reports = [self.examples.reports[row] for row in rows]
        host_rows = host_rows[self.hosts.usable[host_rows]]
        for place in np.flatnonzero(self.is_graft[rows]) if len(host_rows) else ():
            reports[place] = self.hosts.graft(reports[place], self.sites[rows[place]], host_rows, random)
        labels = {task: labels[torch.from_numpy(rows)] for task, labels in self.examples.labels.items()}
        return with_unknown_words(Batch.of(reports), _WORD_DROPOUT, random), labels


def _word_matrix(reports: list[TokenIds], token_count: int) -> sparse.csr_array:
    """Shape (reports, token ids): 1 where a report has a known word."""
    distinct = Batch.of([np.unique(ids[ids != UNKNOWN]) for ids in reports])
    ones = np.ones(len(distinct.ids), dtype=np.float32)
    return sparse.csr_array((ones, distinct.ids, distinct.starts), shape=(len(reports), token_count))


def _telling(has_word: sparse.csr_array, group: Flags, among: Flags) -> Flags:
    """The words that set a group of reports apart from the rest of a larger one."""
    rest = among & ~group
    inside, outside = (has_word[rows].sum(axis=0) for rows in (group, rest))
    return np.asarray(inside * rest.sum() > _TELLING_RATIO * outside * group.sum())


def _words_of_names(vocabulary: Vocabulary) -> Mapping[str, Flags]:
    """For any histology: the words of its terms, with those that tell any tumor, behavior or side."""
    always = [word.endswith(("oma", "emia")) or word in _ALWAYS_TELLING for word in vocabulary.words]
    flags: dict[str, Flags] = defaultdict(np.array([False, *always]).copy)
    for term in tumor_terms():
        ids = vocabulary.ids([word for word in vocabulary.split(term.text) if word not in _NEVER_TELLING])
        flags[term.histology][ids[ids != UNKNOWN]] = True
    return flags
