"""Linear SVMs, each class against the rest, on counts that are scaled term by term and then to unit length.

The dense fit solves the problem of scikit-learn's ``LinearSVC`` by the same method, dual coordinate descent. It is
written out because that class needs 28 more bytes for each count, where this reads the counts in place.
"""

import warnings
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from dac_core.kernels.pool import kernel, run_parallel
from dac_core.kernels.products import aligned
from dac_core.kernels.vectors import LANES, full, load, multiply_add, store
from dac_core.models.linear.terms import REPORTS_AT_ONCE

Floats = NDArray[np.float32]
Rows = NDArray[np.intp]

_TOLERANCE = 0.05  # on every gradient; LIBLINEAR's default is 0.1 between the highest and the lowest
_MOST_PASSES = 1000
_MOST_SPARSE_COUNTS = 25_000_000  # LIBLINEAR's copies of them take about a gigabyte


@dataclass(frozen=True)
class Svm:
    scales: Floats  # (terms,)
    weights: tuple[Floats, ...]  # (terms, some classes) each, with the scales multiplied in
    bias: Floats  # (classes,)

    def scores(self, counts: sparse.csr_array) -> Floats:
        """Shape (reports, classes)."""
        sums = np.hstack([counts @ weights for weights in self.weights])
        return np.asarray(sums * _inverse_lengths(counts, self.scales)[:, None] + self.bias)


def fit_dense(counts: sparse.csr_array, rows: Rows, labels: Rows, scales: Floats, *, cost: float, seed: int) -> Svm:
    """Learn the ``labels`` of some ``rows``, which are classes numbered from 0, under an L2 penalty."""
    classes = labels.max() + 1
    table = (counts.indptr, counts.indices, counts.data, scales**2, _inverse_lengths(counts, scales))

    def fit_some(first: int) -> tuple[Floats, Floats]:
        lanes = min(LANES, classes - first)
        weights, bias = aligned(len(scales), LANES), np.zeros(LANES, dtype=np.float32)
        weights.fill(0)
        duals, random = np.zeros((len(rows), lanes), dtype=np.float32), np.random.default_rng(seed)
        unsettled = everyone = np.arange(len(rows))
        # Most reports soon lie safely beyond every margin, and are looked at again only when the others have settled.
        for _ in range(_MOST_PASSES):
            order = random.permutation(unsettled)
            steepest = _descend(*table, rows, labels - first, order, 0.5 / cost, duals, weights, bias)
            if steepest < _TOLERANCE and unsettled is everyone:
                break
            unsettled = everyone if steepest < _TOLERANCE else order[duals[order].any(axis=1)]
        return np.ascontiguousarray(weights[:, :lanes]), bias[:lanes]

    weights, biases = zip(*run_parallel(fit_some, range(0, classes, LANES)), strict=True)
    return Svm(scales, weights, np.concatenate(biases))


def fit_sparse(
    counts: sparse.csr_array, rows: Rows, labels: Rows, scales: Floats, *, ranking: Rows, cost: float, seed: int
) -> Svm:
    """As ``fit_dense``, under an L1 penalty. A large archive loses the terms that come last in ``ranking``."""
    from sklearn.exceptions import ConvergenceWarning
    from sklearn.svm import LinearSVC

    parts = np.array_split(rows, len(rows) // REPORTS_AT_ONCE + 1)
    reports_with = sum(np.bincount(counts[part].indices, minlength=len(scales)) for part in parts)
    offered = ranking[np.cumsum(np.take(reports_with, ranking)) <= _MOST_SPARSE_COUNTS]
    scaled = sparse.vstack([counts[part][:, offered] for part in parts], format="csr", dtype=np.float64)
    scaled.data *= scales[offered][scaled.indices]
    scaled.data *= np.repeat(_inverse_lengths(counts, scales)[rows], np.diff(scaled.indptr))
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", ConvergenceWarning)  # The tuning reports judge the result.
        warnings.filterwarnings("ignore", "The number of unique classes")  # Many rare codes are no mistake here.
        fitted = LinearSVC(C=cost, penalty="l1", dual=False, tol=0.01, random_state=seed).fit(scaled, labels)
    found, bias = fitted.coef_, fitted.intercept_
    if len(found) == 1:
        found, bias = np.vstack([-found, found]), np.hstack([-bias, bias])
    weights = np.zeros((len(scales), len(found)), dtype=np.float32)
    weights[offered] = found.T * scales[offered, None]
    return Svm(scales, (weights,), bias.astype(np.float32))


def _inverse_lengths(counts: sparse.csr_array, scales: Floats) -> Floats:
    lengths = _lengths(counts.indptr, counts.indices, counts.data, scales)
    return np.divide(1, lengths, out=np.zeros_like(lengths), where=lengths > 0)


@kernel
def _lengths(starts: Rows, terms: Rows, counts: Floats, scales: Floats) -> Floats:
    lengths = np.zeros(len(starts) - 1, dtype=np.float32)
    for row in range(len(lengths)):
        total = 0.0
        for place in range(starts[row], starts[row + 1]):
            total += (counts[place] * scales[terms[place]]) ** 2
        lengths[row] = np.sqrt(total)
    return lengths


@kernel
def _descend(
    starts: Rows,
    terms: Rows,
    counts: Floats,
    squared_scales: Floats,
    inverse_lengths: Floats,
    rows: Rows,
    labels: Rows,
    order: Rows,
    ridge: float,
    duals: Floats,
    weights: Floats,
    bias: Floats,
) -> float:
    """One pass over the reports in ``order``, for up to ``LANES`` classes at once. Gives the steepest gradient met."""
    sums, steps, steepest = np.zeros(LANES, dtype=np.float32), np.zeros(LANES, dtype=np.float32), 0.0
    for report in order:
        row = rows[report]
        shrink, total = inverse_lengths[row], full(LANES, np.float32(0))
        for place in range(starts[row], starts[row + 1]):
            total = multiply_add(counts[place], load(weights, terms[place] * LANES, LANES), total)
        store(sums, 0, total)
        curvature = (shrink > 0) + 1 + ridge  # the report's squared length, the bias's, and the loss's share
        for lane in range(duals.shape[1]):
            side, dual = 1.0 if labels[report] == lane else -1.0, duals[report, lane]
            gradient = side * (sums[lane] * shrink + bias[lane]) - 1 + ridge * dual
            steepest = max(steepest, abs(gradient) if dual > 0 else -gradient)
            duals[report, lane] = max(dual - gradient / curvature, 0.0)
            steps[lane] = side * (duals[report, lane] - dual)
            bias[lane] += steps[lane]
        if steps.any():
            step = load(steps, 0, LANES)
            for place in range(starts[row], starts[row + 1]):
                at, value = terms[place] * LANES, counts[place] * squared_scales[terms[place]] * shrink
                store(weights, at, multiply_add(value, step, load(weights, at, LANES)))
    return steepest
