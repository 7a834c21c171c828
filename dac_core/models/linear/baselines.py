"""The simple models that a network has to beat: linear SVMs on TF-IDF weights of words and pairs of words."""

import warnings
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import pairwise
from typing import Literal, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy import sparse
from scipy.optimize import minimize_scalar
from scipy.special import log_softmax, softmax
from sklearn.exceptions import ConvergenceWarning
from sklearn.feature_extraction.text import CountVectorizer, TfidfTransformer
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import normalize
from sklearn.svm import LinearSVC

from dac_core.errors import InputError
from dac_core.models.tokens import STOP_WORDS, split_words
from dac_core.progress import Progress, silent
from dac_core.selective.scores import Scores

BaselineName = Literal["svm", "linear"]
Floats = NDArray[np.float64]

PAPER_TERMS = 400
_MOST_TERMS = 500_000  # keeps the weights of a few hundred classes within a laptop's memory
_FEW_CLASSES = 10
_UNTUNED_SHARPNESS = 4.0


class _Recipe(NamedTuple):
    cost: float  # the SVM's C
    emphasis: float = 0.0  # the power of a term's information about the label, by which the term is scaled
    penalty: str = "l2"


@dataclass(frozen=True)
class _Machine:
    scales: Floats  # (terms,)
    weight: NDArray[np.float32]  # (terms, classes)
    bias: Floats

    def scores(self, terms: sparse.csr_array) -> Floats:
        return np.asarray(_rescaled(terms, self.scales).astype(np.float32) @ self.weight + self.bias)


@dataclass(frozen=True)
class _TaskModel:
    classes: NDArray[np.str_]
    machines: tuple[_Machine, ...]
    sharpness: float  # the inverse temperature that turns their mean score into probabilities

    def probabilities(self, terms: sparse.csr_array) -> Floats:
        if not self.machines:
            return np.ones((terms.shape[0], 1))
        scores = np.mean([machine.scores(terms) for machine in self.machines], axis=0)
        return np.asarray(softmax(self.sharpness * scores, axis=1))


@dataclass(frozen=True)
class Baseline:
    vectorizer: Pipeline
    models: Mapping[str, _TaskModel]

    def score(self, texts: pd.Series) -> Scores:
        """Under the index of ``texts``. A baseline never abstains, so its margins are minus infinity."""
        terms = _terms_of(self.vectorizer, texts)
        chances = {task: model.probabilities(terms) for task, model in self.models.items()}
        predicted = {task: self.models[task].classes[rows.argmax(axis=1)] for task, rows in chances.items()}
        return Scores(
            pd.DataFrame(predicted, index=texts.index, dtype=str),
            pd.DataFrame({task: rows.max(axis=1) for task, rows in chances.items()}, index=texts.index),
            pd.DataFrame(-np.inf, index=texts.index, columns=list(chances)),
        )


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
    vectorizer, terms = _fit_terms(train["text"], name)
    tuning_terms = _terms_of(vectorizer, tuning["text"])
    models = {}
    for done, task in enumerate(tasks, start=1):
        labels, tuning_labels = train[task].to_numpy(dtype=str), tuning[task].to_numpy(dtype=str)
        models[task] = _fit_task(terms[labels != ""], labels[labels != ""], tuning_terms, tuning_labels, name, seed)
        progress("Training", done, len(tasks))
    return Baseline(vectorizer, models)


def _words_and_pairs(text: str, left_out: frozenset[str]) -> list[str]:
    words = [word for word in split_words(text) if word not in left_out]
    return [*words, *map(" ".join, pairwise(words))]


def _fit_terms(texts: Iterable[str], name: BaselineName) -> tuple[Pipeline, sparse.csr_array]:
    analyzer = partial(_words_and_pairs, left_out=frozenset(STOP_WORDS if name == "svm" else ()))
    counter = CountVectorizer(analyzer=analyzer)
    try:
        counts = counter.fit_transform(texts)
    except ValueError as error:
        raise InputError("The training reports have no words to learn from.") from error
    # Not scikit-learn's max_features, which ranks terms by their count and not by the reports that contain them.
    reports_with = np.bincount(counts.indices)
    most = PAPER_TERMS if name == "svm" else np.clip((reports_with > 1).sum(), 1, _MOST_TERMS)
    kept = np.sort(np.argsort(-reports_with, kind="stable")[:most])
    weighting = TfidfTransformer(sublinear_tf=name == "linear")
    terms = sparse.csr_array(weighting.fit_transform(counts[:, kept]))
    counter = CountVectorizer(analyzer=analyzer, vocabulary=counter.get_feature_names_out()[kept])
    return make_pipeline(counter, weighting), terms


def _terms_of(vectorizer: Pipeline, texts: pd.Series) -> sparse.csr_array:
    # Scikit-learn refuses an empty batch, so one blank text goes along.
    return sparse.csr_array(vectorizer.transform([*texts, ""]))[:-1]


def _recipes(name: BaselineName, classes: int) -> list[_Recipe]:
    if name == "svm":
        return [_Recipe(cost) for cost in (1.0, 10.0)]
    # A sparse fit helps where a few phrases decide, as with grade, and is too slow for many classes.
    return [_Recipe(4.0, 0.5), _Recipe(4.0, 1.0), *([_Recipe(4.0, 0.5, "l1")] if classes <= _FEW_CLASSES else [])]


def _fit_task(
    terms: sparse.csr_array,
    labels: NDArray[np.str_],
    tuning_terms: sparse.csr_array,
    tuning_labels: NDArray[np.str_],
    name: BaselineName,
    seed: int,
) -> _TaskModel:
    """Of each recipe alone and the mean of all, the one whose probabilities fit the tuning labels best."""
    classes, numbers = np.unique(labels, return_inverse=True)
    if len(classes) == 1:
        return _TaskModel(classes, (), _UNTUNED_SHARPNESS)
    information = _information(terms, numbers)
    machines = tuple(_fit_machine(terms, numbers, information, recipe, seed) for recipe in _recipes(name, len(classes)))
    known = np.isin(tuning_labels, classes)
    if not known.any():
        return _TaskModel(classes, machines, _UNTUNED_SHARPNESS)
    truth = np.searchsorted(classes, tuning_labels[known])
    scores = [machine.scores(tuning_terms[known]) for machine in machines]
    fits = [_fit_sharpness(candidate, truth) for candidate in (*scores, np.mean(scores, axis=0))]
    best = int(np.argmin([loss for loss, _ in fits]))
    return _TaskModel(classes, machines[best : best + 1] or machines, fits[best][1])


def _information(terms: sparse.csr_array, labels: NDArray[np.intp]) -> Floats:
    """For each term, its reports times the divergence of their labels from all reports' labels."""
    reports, width = terms.shape
    membership = sparse.csr_array((np.ones(reports), (labels, np.arange(reports))))
    together = (membership @ (terms > 0).astype(np.float64)).tocoo()
    expected = np.bincount(together.col, together.data)[together.col] * np.bincount(labels)[together.row] / reports
    divergence = np.bincount(together.col, together.data * np.log(together.data / expected), minlength=width)
    return np.maximum(divergence, 0.0)


def _rescaled(terms: sparse.csr_array, scales: Floats) -> sparse.csr_array:
    scaled = terms.copy()
    scaled.data *= scales[scaled.indices]
    return normalize(scaled, copy=False) if scaled.shape[0] else scaled


def _fit_machine(
    terms: sparse.csr_array, labels: NDArray[np.intp], information: Floats, recipe: _Recipe, seed: int
) -> _Machine:
    scales = information**recipe.emphasis
    dual = recipe.penalty == "l2"
    # These tolerances are the defaults of LIBLINEAR itself for the two solvers.
    svm = LinearSVC(C=recipe.cost, penalty=recipe.penalty, dual=dual, tol=0.1 if dual else 0.01, random_state=seed)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", ConvergenceWarning)  # The tuning reports judge the result.
        warnings.filterwarnings("ignore", "The number of unique classes")  # Many rare codes are no mistake here.
        svm.fit(_rescaled(terms, scales), labels)
    weight, bias = svm.coef_, svm.intercept_
    if len(weight) == 1:
        weight, bias = np.vstack([-weight, weight]), np.hstack([-bias, bias])
    return _Machine(scales, np.ascontiguousarray(weight.T, dtype=np.float32), bias)


def _fit_sharpness(scores: Floats, truth: NDArray[np.intp]) -> tuple[float, float]:
    """The least log loss, and the inverse temperature that gives it."""
    # As in Platt scaling, a little doubt in the labels keeps a faultless tuning set from making everything certain.
    doubt = 1 / (len(truth) + 2)

    def loss(sharpness: float) -> float:
        logs = log_softmax(sharpness * scores, axis=1)
        return float(-(1 - doubt) * logs[np.arange(len(truth)), truth].mean() - doubt * logs.mean())

    found = minimize_scalar(loss, bounds=(0.1, 15), method="bounded", options={"xatol": 0.01})
    return float(found.fun), float(found.x)
