"""The simple models that a network has to beat: linear SVMs on TF-IDF weights of words and pairs of words."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy import sparse
from scipy.optimize import minimize_scalar
from scipy.special import log_softmax

from dac_core.errors import InputError
from dac_core.models.linear.svm import Floats, Rows, Svm, fit_dense, fit_sparse
from dac_core.models.linear.terms import REPORTS_AT_ONCE, Terms, information
from dac_core.models.protocol import never_abstaining
from dac_core.models.tokens import STOP_WORDS
from dac_core.progress import Progress, silent

BaselineName = Literal["svm", "linear"]

PAPER_TERMS = 400
_MOST_TERMS = 500_000  # keeps the weights of a few hundred classes within a laptop's memory
_FEW_CLASSES = 10
_UNTUNED_SHARPNESS = 4.0


@dataclass(frozen=True)
class _Head:
    svms: tuple[Svm, ...]
    sharpness: float  # the inverse temperature that turns their mean score into logits

    def logits(self, counts: sparse.csr_array) -> Floats:
        return np.asarray(self.sharpness * np.mean([svm.scores(counts) for svm in self.svms], axis=0))


@dataclass(frozen=True)
class Baseline:
    terms: Terms
    classes: Mapping[str, tuple[str, ...]]
    heads: Mapping[str, _Head]

    def text_logits(self, texts: Sequence[str]) -> dict[str, Floats]:
        firsts = range(0, max(len(texts), 1), REPORTS_AT_ONCE)
        counted = (self.terms.count(texts[first : first + REPORTS_AT_ONCE]) for first in firsts)
        parts = [{task: head.logits(counts) for task, head in self.heads.items()} for counts in counted]
        return {task: never_abstaining(np.vstack([part[task] for part in parts])) for task in self.heads}


def train_baseline(
    train: pd.DataFrame,
    tuning: pd.DataFrame,
    *,
    name: BaselineName,
    tasks: Sequence[str],
    seed: int = 0,
    progress: Progress = silent,
) -> Baseline:
    """Learn from ``train``; choose among recipes, and fit the confidence, on ``tuning``.

    "svm" is the second paper's: the 400 terms that most reports contain, once stop words are gone. "linear" keeps
    all terms that two reports contain, and scales each by what it says about the task's label.
    """
    if unlabelled := [task for task in tasks if task not in train or (train[task] == "").all()]:
        raise InputError(f"No training report has a label for {', '.join(unlabelled)}.")
    progress("Training", 0, len(tasks))
    if name == "svm":
        terms = Terms.fit(train["text"], most=PAPER_TERMS, fewest_reports=1, sublinear=False, stop_words=STOP_WORDS)
    else:
        terms = Terms.fit(train["text"], most=_MOST_TERMS, fewest_reports=2, sublinear=True)
    counts, tuning_counts = terms.count(train["text"]), terms.count(tuning["text"])
    classes, heads = {}, {}
    # Fewest classes first, so that the sparse fits' copies are gone before the large weights are there.
    for done, task in enumerate(sorted(tasks, key=lambda task: train[task].nunique()), start=1):
        rows = np.flatnonzero(train[task] != "")
        labels, codes = pd.factorize(train[task].iloc[rows], sort=True)
        svms = _fit_recipes(name, terms, counts, rows, labels, seed)
        classes[task], heads[task] = (
            tuple(codes),
            _choose(svms, tuning_counts, codes.get_indexer(pd.Index(tuning[task]))),
        )
        progress("Training", done, len(tasks))
    return Baseline(terms, classes, {task: heads[task] for task in tasks})


def _fit_recipes(
    name: BaselineName, terms: Terms, counts: sparse.csr_array, rows: Rows, labels: Rows, seed: int
) -> tuple[Svm, ...]:
    rarity = np.log((1 + counts.shape[0]) / (1 + terms.reports_with), dtype=np.float32) + 1  # the smoothed IDF
    if name == "svm":
        return tuple(fit_dense(counts, rows, labels, rarity, cost=cost, seed=seed) for cost in (1.0, 10.0))
    telling = information(counts, rows, labels).astype(np.float32)
    scales = rarity * np.sqrt(telling)
    svms = tuple(fit_dense(counts, rows, labels, one, cost=4.0, seed=seed) for one in (scales, rarity * telling))
    if not 1 <= labels.max() < _FEW_CLASSES:
        return svms
    # A sparse fit helps where a few phrases decide, as with grade, and is too slow for many classes.
    ranking = np.argsort(-telling / terms.reports_with, kind="stable")
    return *svms, fit_sparse(counts, rows, labels, scales, ranking=ranking, cost=4.0, seed=seed)


def _choose(svms: tuple[Svm, ...], counts: sparse.csr_array, truth: Rows) -> _Head:
    """Of each SVM alone and the mean of all, the one whose probabilities fit the tuning labels best. -1 is no label."""
    known = truth >= 0
    if not known.any():
        return _Head(svms, _UNTUNED_SHARPNESS)
    scores = [svm.scores(counts)[known] for svm in svms]
    fits = [_fit_sharpness(candidate, truth[known]) for candidate in (*scores, np.mean(scores, axis=0))]
    best = int(np.argmin([loss for loss, _ in fits]))
    return _Head(svms[best : best + 1] or svms, fits[best][1])


def _fit_sharpness(scores: Floats, truth: NDArray[np.intp]) -> tuple[float, float]:
    """The least log loss, and the inverse temperature that gives it."""
    # As in Platt scaling, a little doubt in the labels keeps a faultless tuning set from making everything certain.
    doubt = 1 / (len(truth) + 2)

    def loss(sharpness: float) -> float:
        logs = log_softmax(sharpness * scores.astype(np.float64), axis=1)
        return float(-(1 - doubt) * logs[np.arange(len(truth)), truth].mean() - doubt * logs.mean())

    found = minimize_scalar(loss, bounds=(0.1, 15), method="bounded", options={"xatol": 0.01})
    return float(found.fun), float(found.x)
