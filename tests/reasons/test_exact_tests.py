import csv
import math
from dataclasses import astuple
from decimal import ROUND_DOWN, ROUND_HALF_UP, Decimal

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats

from dac_core.errors import InputError
from dac_core.reasons.exact_tests import MAX_REPORTS, KeywordCounts, fisher_log10_p, keyword_tests, sign_log10_p

COUNTS = ("reports", "containing", "highlighted", "positive")
P_VALUES = ("occurrence_p", "pickup_p", "correct_sign_p", "abstained_sign_p")


def enumerated_log10_p(first_row, second_row):
    """Every table, in whole numbers, so that ties are exact."""
    totals = [above + below for above, below in zip(first_row, second_row, strict=True)]
    first, second, third = ([math.comb(total, cell) for cell in range(total + 1)] for total in totals)
    size = sum(first_row)
    ways = [
        first[a] * second[b] * third[size - a - b]
        for a in range(len(first))
        for b in range(len(second))
        if 0 <= size - a - b < len(third)
    ]
    observed = first[first_row[0]] * second[first_row[1]] * third[first_row[2]]
    return math.log10(sum(way for way in ways if way <= observed)) - math.log10(sum(ways))


def rows(width, largest):
    return st.tuples(*[st.integers(0, largest)] * width)


@settings(max_examples=200)
@given(rows(3, 5) | rows(3, 40), rows(3, 5) | rows(3, 40))
def test_three_columns_match_enumeration(first, second):
    assert fisher_log10_p(first, second) == pytest.approx(enumerated_log10_p(first, second), abs=1e-10)


@pytest.mark.parametrize(
    ("first", "second"),
    [
        ((150, 160, 170), (170, 160, 150)),
        ((100, 101, 300), (101, 100, 300)),
        ((0, 190, 900), (200, 3, 10)),
        ((40, 25, 9000), (9, 1, 30)),
        ((0, 0, 1500), (90, 90, 0)),
    ],
)
def test_large_and_tied_tables_match_enumeration(first, second):
    assert fisher_log10_p(first, second) == pytest.approx(enumerated_log10_p(first, second), abs=1e-9)


@given(rows(2, 300), rows(2, 300))
def test_two_columns_match_scipy(first, second):
    expected = stats.fisher_exact([first, second]).pvalue
    assert 10 ** fisher_log10_p(first, second) == pytest.approx(expected, rel=1e-8, abs=0)


@given(st.integers(0, 400), st.integers(1, 400))
def test_signs_match_scipy(positive, negative):
    expected = stats.binomtest(positive, positive + negative).pvalue
    assert 10 ** sign_log10_p(positive, positive + negative) == pytest.approx(expected, rel=1e-8, abs=0)


def test_huge_balanced_groups_approach_the_chi_squared_test():
    table = [(16_000, 17_000, 17_000), (16_400, 16_900, 16_700)]
    assert 10 ** fisher_log10_p(*table) == pytest.approx(stats.chi2_contingency(table).pvalue, rel=0.01)


def test_p_values_too_small_for_a_float_keep_their_logarithm():
    size = 5000
    tests = keyword_tests(correct=KeywordCounts(size, size, size, size), abstained=KeywordCounts(size, 0, 0, 0))
    two_tables = math.log10(2) - math.log10(math.comb(2 * size, size))
    assert tests.occurrence_p == 0
    assert astuple(tests)[4:] == pytest.approx((two_tables, two_tables, (1 - size) * math.log10(2), 0))


@pytest.mark.parametrize("other", [KeywordCounts(0, 0, 0, 0), KeywordCounts(30, 20, 10, 5)])
def test_an_empty_group_gives_p_of_one(other):
    tests = keyword_tests(correct=other, abstained=KeywordCounts(0, 0, 0, 0))
    assert [getattr(tests, name) for name in P_VALUES] == [1, 1, 1, 1]


def test_narrow_numpy_counts_give_the_same_result():
    counts = (250, 200, 150, 10), (240, 230, 220, 200)
    narrow = [KeywordCounts(*np.array(group, dtype=np.uint8)) for group in counts]
    plain = [KeywordCounts(*group) for group in counts]
    assert keyword_tests(correct=narrow[0], abstained=narrow[1]) == keyword_tests(correct=plain[0], abstained=plain[1])


@pytest.mark.parametrize(
    ("counts", "message"),
    [
        ((5, 6, 0, 0), "'containing' .* can't exceed 'reports'"),
        ((5, 3, 4, 0), "'highlighted' .* can't exceed 'containing'"),
        ((5, 3, 2, 3), "'positive' .* can't exceed 'highlighted'"),
        ((5, 3, 2, -1), "'positive' must be a whole number"),
        ((5.5, 3, 2, 1), "'reports' must be a whole number"),
        (("5", 3, 2, 1), "'reports' must be a whole number"),
        ((5, True, 0, 0), "'containing' must be a whole number"),
        ((MAX_REPORTS + 1, 0, 0, 0), "at most 1,000,000 reports"),
    ],
)
def test_impossible_counts_are_refused(counts, message):
    with pytest.raises(InputError, match=message):
        KeywordCounts(*counts)


def test_plain_tuples_are_refused():
    with pytest.raises(InputError, match="KeywordCounts"):
        keyword_tests(correct=(5, 3, 2, 1), abstained=KeywordCounts(5, 3, 2, 1))


def agrees_with_print(p, printed):
    """The paper rounds most of its p-values, and cuts a few short."""
    return printed in {Decimal(p).quantize(printed, rounding) for rounding in (ROUND_HALF_UP, ROUND_DOWN)}


def test_the_papers_p_values_are_reproduced(shared):
    with (shared / "papers" / "table3.csv").open(encoding="utf-8", newline="") as file:
        table = list(csv.DictReader(file))
    differences = {}
    for row in table:
        correct, abstained = (
            KeywordCounts(*(int(row[f"{group}_{count}"]) for count in COUNTS)) for group in ("correct", "abstained")
        )
        tests = keyword_tests(correct=correct, abstained=abstained)
        for name in P_VALUES:
            if not agrees_with_print(getattr(tests, name), Decimal(row[name])):
                differences[row["site"], row["word"], name] = getattr(tests, name)
    # A misprint: the paper gives 0.295 for 6 positive of 8, which is 2 * (1 + 8 + 28) / 2**8 = 0.289.
    assert differences == {("breast", "lymph", "correct_sign_p"): pytest.approx(74 / 256)}
