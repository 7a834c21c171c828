"""The simple models that a network has to beat: linear SVMs on TF-IDF weights of words and pairs of words."""

import warnings
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy import sparse
from scipy.optimize import minimize_scalar
from scipy.special import log_softmax
from sklearn.exceptions import ConvergenceWarning
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.preprocessing import normalize
from sklearn.svm import LinearSVC

from dac_core.errors import InputError
from dac_core.models.protocol import Classes, Logits, never_abstaining
from dac_core.models.tokens import STOP_WORDS, split_words
from dac_core.progress import Progress, silent

Floats = NDArray[np.float32]
Integers = NDArray[np.intp]

MOST_TERMS = {"svm": 400, "linear": 500_000}
MOST_COUNTS = 25_000_000  # LIBLINEAR's copies of them take about a gigabyte
_REPORTS_AT_ONCE = 20_000
_FEW_CLASSES = 10
_UNTUNED_SHARPNESS = 4.0


@dataclass(frozen=True)
class Svm:
    scales: Floats  # (terms,)
    weights: Floats  # (terms, classes)
    bias: Floats

    def scores(self, counts: sparse.csr_matrix) -> Floats:
        return np.asarray(_scaled(counts, self.scales) @ self.weights + self.bias)


@dataclass(frozen=True)
class Baseline:
    counter: CountVectorizer
    sublinear: bool
    classes: Classes
    heads: Mapping[str, tuple[Sequence[Svm], float]]  # the inverse temperature turns their mean score into logits

    def text_logits(self, texts: Sequence[str]) -> dict[str, Logits]:
        counts = _count(self.counter, texts, sublinear=self.sublinear)
        return {
            task: never_abstaining(sharpness * np.mean([svm.scores(counts) for svm in svms], axis=0))
            for task, (svms, sharpness) in self.heads.items()
        }


def train_baseline(
    name: str,
    train: pd.DataFrame,
    tuning: pd.DataFrame,
    tasks: Sequence[str],
    seed: int = 0,
    progress: Progress = silent,
) -> Baseline:
    """Learn from ``train``; choose among recipes, and fit the confidence, on ``tuning``.

    "svm" is the second paper's: the 400 terms that most reports contain, once stop words are gone. "linear" keeps
    the terms that two reports contain, and scales each by what it says about the task's label.
    """
    progress("Training", 0, len(tasks))
    counter, sublinear = _choose_terms(name, train["text"], seed), name == "linear"
    counts = _count(counter, pd.concat([train, tuning])["text"].tolist(), sublinear=sublinear)
    rarity = np.log((1 + len(train)) / (1 + counts[: len(train)].getnnz(axis=0))) + 1  # the smoothed IDF
    classes, heads = {}, {}
    for task in tasks:
        rows = np.flatnonzero(train[task] != "")
        labels, codes = pd.factorize(train[task].iloc[rows], sort=True)
        svms = _fit_recipes(name, counts[rows], labels, rarity, seed)
        truth = codes.get_indexer(pd.Index(tuning[task]))
        classes[task], heads[task] = tuple(codes), _choose_head(svms, counts[len(train) :], truth)
        progress("Training", len(heads), len(tasks))
    return Baseline(counter, sublinear, classes, heads)


def _choose_terms(name: str, texts: pd.Series, seed: int) -> CountVectorizer:
    stop_words, fewest = (list(STOP_WORDS), 1) if name == "svm" else (None, 2)
    counter = CountVectorizer(tokenizer=split_words, token_pattern=None, lowercase=False, ngram_range=(1, 2))
    # Binary counts rank a term by the reports that contain it, not by how often it is written.
    counter.set_params(stop_words=stop_words, min_df=fewest, max_features=MOST_TERMS[name], binary=True)
    try:
        counter.fit(texts.sample(min(len(texts), _REPORTS_AT_ONCE), random_state=seed))
    except ValueError:
        raise InputError("The training reports have no words in common to learn from.") from None
    return counter.set_params(binary=False, dtype=np.float32)


def _count(counter: CountVectorizer, texts: Sequence[str], *, sublinear: bool) -> sparse.csr_matrix:
    parts = (texts[first : first + _REPORTS_AT_ONCE] for first in range(0, len(texts), _REPORTS_AT_ONCE))
    counts = sparse.vstack([counter.transform(part) for part in parts], format="csr")
    counts.data = 1 + np.log(counts.data) if sublinear else counts.data
    return counts


def _fit_recipes(name: str, counts: sparse.csr_matrix, labels: Integers, rarity: Floats, seed: int) -> list[Svm]:
    if labels.max() == 0:
        return [Svm(rarity, np.zeros((len(rarity), 1), np.float32), np.zeros(1, np.float32))]
    if name == "svm":
        return [_fit(LinearSVC(C=cost, random_state=seed), counts, labels, rarity) for cost in (1, 10)]
    telling, reports_with = _information(counts, labels), counts.getnnz(axis=0)
    ranking = np.argsort(-telling / np.maximum(reports_with, 1), kind="stable")
    telling[ranking[np.cumsum(reports_with[ranking]) > MOST_COUNTS]] = 0
    recipes = [("l2", rarity * np.sqrt(telling)), ("l2", rarity * telling)]
    if labels.max() < _FEW_CLASSES:  # A sparse fit helps where a few phrases decide, and is slow for many classes.
        recipes.append(("l1", rarity * np.sqrt(telling)))
    return [
        _fit(LinearSVC(penalty, C=4, dual=penalty == "l2", tol=0.03, random_state=seed), counts, labels, scales)
        for penalty, scales in recipes
    ]


def _fit(svc: LinearSVC, counts: sparse.csr_matrix, labels: Integers, scales: Floats) -> Svm:
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", ConvergenceWarning)  # The tuning reports judge the result.
        warnings.filterwarnings("ignore", "The number of unique classes")  # Many rare codes are no mistake here.
        svc.fit(_scaled(counts, scales), labels)
    sides = [-1, 1] if labels.max() == 1 else 1  # Two classes get one column, which is the second's.
    return Svm(scales, (svc.coef_.T * sides).astype(np.float32), (svc.intercept_ * sides).astype(np.float32))


def _scaled(counts: sparse.csr_matrix, scales: Floats) -> sparse.csr_matrix:
    return normalize(counts @ sparse.diags(scales, dtype=np.float32), copy=False)


def _information(counts: sparse.csr_matrix, labels: Integers) -> Floats:
    """For each term, its reports times the divergence of their labels from all of the labels."""
    members = sparse.csr_matrix((np.ones(len(labels), np.float32), (labels, np.arange(len(labels)))))
    cells = (members @ counts.sign()).tocoo()
    expected = np.bincount(cells.col, cells.data)[cells.col] * np.bincount(labels)[cells.row] / len(labels)
    divergence = np.bincount(cells.col, cells.data * np.log(cells.data / expected), counts.shape[1])
    return np.maximum(divergence, 0).astype(np.float32)


def _choose_head(svms: list[Svm], counts: sparse.csr_matrix, truth: Integers) -> tuple[list[Svm], float]:
    """Of each SVM alone and the mean of all, the one whose probabilities fit the tuning labels best. -1 is no label."""
    known = truth >= 0
    if not known.any():
        return svms, _UNTUNED_SHARPNESS
    scores = [svm.scores(counts[known]) for svm in svms]
    fits = [_fit_sharpness(candidate, truth[known]) for candidate in (*scores, np.mean(scores, axis=0))]
    best = int(np.argmin([loss for loss, _ in fits]))
    return svms[best : best + 1] or svms, fits[best][1]


def _fit_sharpness(scores: Floats, truth: Integers) -> tuple[float, float]:
    """The least log loss, and the inverse temperature that gives it."""
    # As in Platt scaling, a little doubt in the labels keeps a faultless tuning set from making everything certain.
    doubt = 1 / (len(truth) + 2)

    def loss(sharpness: float) -> float:
        logs = log_softmax(sharpness * scores.astype(np.float64), axis=1)
        return float(-(1 - doubt) * logs[np.arange(len(truth)), truth].mean() - doubt * logs.mean())

    found = minimize_scalar(loss, bounds=(0.1, 15), method="bounded", options={"xatol": 0.01})
    return float(found.fun), float(found.x)
