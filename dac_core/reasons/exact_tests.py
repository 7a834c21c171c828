"""Exact two-sided tests of how a keyword differs between correct and abstained reports.

Everything is summed in log space: on a registry's data a p-value is often too small for a float.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, fields
from itertools import pairwise
from numbers import Integral

import numpy as np
from numpy.typing import NDArray
from scipy.special import gammaln, logsumexp

from dac_core.errors import InputError

Integers = NDArray[np.int64]
Floats = NDArray[np.float64]

MAX_REPORTS = 1_000_000
# Tables as likely as the observed one count as extreme, and rounding must not break such a tie.
_TIE_TOLERANCE = 1e-7
_NEGLIGIBLE_TERM = 1e-16


@dataclass(frozen=True)
class KeywordCounts:
    """How one keyword shows in one group of reports. Each count is a part of the one before it."""

    reports: int
    containing: int
    highlighted: int
    positive: int

    def __post_init__(self) -> None:
        names = [field.name for field in fields(self)]
        for name in names:
            count = getattr(self, name)
            if isinstance(count, bool) or not isinstance(count, Integral) or count < 0:
                raise InputError(f"'{name}' must be a whole number, 0 or more, not {count!r}.")
            # Narrow NumPy integers would overflow in the sums.
            object.__setattr__(self, name, int(count))
        for whole, part in pairwise(names):
            if getattr(self, part) > getattr(self, whole):
                raise InputError(f"'{part}' ({getattr(self, part)}) can't exceed '{whole}' ({getattr(self, whole)}).")
        if self.reports > MAX_REPORTS:
            raise InputError(f"A group can hold at most {MAX_REPORTS:,} reports, not {self.reports:,}.")


@dataclass(frozen=True)
class KeywordTests:
    """The four p-values of a keyword. A `_p` is 0.0 below about 1e-323, where its `_log10_p` still holds."""

    occurrence_p: float  # do the groups contain the keyword equally often?
    pickup_p: float  # is it highlighted for, highlighted against and not highlighted equally often in both?
    correct_sign_p: float  # in correct reports, is its weight positive as often as negative?
    abstained_sign_p: float  # and in abstained ones?
    occurrence_log10_p: float
    pickup_log10_p: float
    correct_sign_log10_p: float
    abstained_sign_log10_p: float


def keyword_tests(*, correct: KeywordCounts, abstained: KeywordCounts) -> KeywordTests:
    """Test one keyword. A test that has no reports to go on gives p = 1."""
    if not (isinstance(correct, KeywordCounts) and isinstance(abstained, KeywordCounts)):
        raise InputError("'correct' and 'abstained' must both be KeywordCounts.")
    groups = correct, abstained
    occurrence = [(one.containing, one.reports - one.containing) for one in groups]
    pickup = [(one.positive, one.highlighted - one.positive, one.reports - one.highlighted) for one in groups]
    signs = [sign_log10_p(one.positive, one.highlighted) for one in groups]
    logs = [fisher_log10_p(*occurrence), fisher_log10_p(*pickup), *signs]
    return KeywordTests(*(math.pow(10, log) for log in logs), *logs)


def sign_log10_p(positive: int, trials: int) -> float:
    """The two-sided exact binomial test against one half."""
    rarer = min(positive, trials - positive)
    if 2 * rarer + 1 >= trials:
        return 0.0
    tail = np.arange(rarer + 1)
    log_ways = logsumexp(gammaln(trials + 1) - gammaln(tail + 1) - gammaln(trials - tail + 1))
    return _as_log10_p(log_ways - (trials - 1) * math.log(2))


def fisher_log10_p(first_row: Sequence[int], second_row: Sequence[int]) -> float:
    """The two-sided Fisher (2x2) or Fisher-Freeman-Halton (2x3) test.

    It sums the tables with the observed margins that are no more likely than the observed one. Fixing the first cell
    leaves a slice of tables with one peak, so a slice counts either whole or by its two tails.
    """
    columns = sorted((above + below, above) for above, below in zip(first_row, second_row, strict=True))
    # A 2x2 table is a 2x3 table with an empty column. The smallest column comes first, for the fewest slices.
    (first, seen_first), (second, seen_second), (third, seen_third) = [(0, 0)] * (3 - len(columns)) + columns
    row_total = seen_first + seen_second + seen_third
    log_factorials = gammaln(np.arange(first + second + third + 1) + 1.0)

    def log_choose(total: int, chosen: Integers | int) -> Floats:
        return np.asarray(log_factorials[total] - log_factorials[chosen] - log_factorials[total - chosen])

    observed = log_choose(first, seen_first) + log_choose(second, seen_second) + log_choose(third, seen_third)
    first_cells = np.arange(max(0, row_total - second - third), min(first, row_total) + 1)
    rests = row_total - first_cells
    log_first_ways = log_choose(first, first_cells)
    ceilings = observed + _TIE_TOLERANCE - log_first_ways

    peaks = _peaks(second, third, rests)
    whole = log_choose(second, peaks) + log_choose(third, rests - peaks) <= ceilings
    if whole.all():
        return 0.0
    parts = [log_first_ways[whole] + log_choose(second + third, rests[whole])]
    # One column's lower tail is the other's upper tail.
    for near, far in ((second, third), (third, second)):
        parts.append(log_first_ways[~whole] + _log_upper_tails(near, far, rests[~whole], ceilings[~whole], log_choose))
    return _as_log10_p(logsumexp(np.concatenate(parts)) - float(log_choose(first + second + third, row_total)))


def _peaks(near: int, far: int, rests: Integers) -> Integers:
    """The likeliest cell of column `near` when each of `rests` is shared between two columns."""
    return (rests + 1) * (near + 1) // (near + far + 2)


def _log_upper_tails(
    near: int, far: int, rests: Integers, ceilings: Floats, log_choose: Callable[[int, Integers], Floats]
) -> Floats:
    """For each slice, the log of the ways past its peak to fill two columns, over tables at or below its ceiling."""
    last = np.minimum(near, rests)
    above, start = _peaks(near, far, rests), last + 1
    while (start - above > 1).any():
        middle = (above + start) // 2
        extreme = log_choose(near, middle) + log_choose(far, rests - middle) <= ceilings
        above, start = np.where(extreme, above, middle), np.where(extreme, middle, start)

    tails = np.full(len(rests), -np.inf)
    has_tail = start <= last
    start, rests = start[has_tail], rests[has_tail]
    log_first_terms = log_choose(near, start) + log_choose(far, rests - start)
    tails[has_tail] = log_first_terms + np.log(_relative_tail_sums(near, far, rests, start))
    return tails


def _relative_tail_sums(near: int, far: int, rests: Integers, start: Integers) -> Floats:
    """Each tail's sum over its first term. Terms shrink ever faster, so a tail ends once they add nothing."""
    sums, terms = np.ones(len(start)), np.ones(len(start))
    unfinished, cells = np.arange(len(start)), start.astype(np.float64)
    while len(unfinished):
        others = rests[unfinished] - cells
        terms *= (near - cells) * others / ((cells + 1) * (far - others + 1))
        sums[unfinished] += terms
        going = terms > _NEGLIGIBLE_TERM
        unfinished, cells, terms = unfinished[going], cells[going] + 1, terms[going]
    return sums


def _as_log10_p(log_p: float) -> float:
    return min(0.0, float(log_p) / math.log(10))
