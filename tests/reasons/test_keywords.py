import math

import pytest

from dac_core.reasons.exact_tests import KeywordCounts, keyword_tests
from dac_core.reasons.keywords import TESTS, default_keywords, format_p, keyword_table, parse_keywords

NOTHING = KeywordCounts(0, 0, 0, 0)


def test_default_keywords_start_with_the_site_and_repeat_nothing():
    general = ["metast", "primary", "origin", "lymph", "node", "cancer", "malignan"]
    assert default_keywords("Breast") == ["breast", *general]
    assert default_keywords("") == general
    assert sorted(default_keywords("lymph")) == sorted(general)


@pytest.mark.parametrize(
    "text",
    [
        "metast, lymph, node",
        "Metast;LYMPH ;node;",
        "metast\r\nlymph\r\n\r\nnode\r\n",
        "\ufeffmetast\tlymph\u00a0node",
        "['metast', \"lymph\", “node”]",
        "- metast*\n• lymph\n* node.",
        "metast, lymph node, Lymph",
    ],
)
def test_a_list_reads_the_same_however_it_is_typed(text):
    assert parse_keywords(text) == ["metast", "lymph", "node"]


def test_keywords_end_where_the_models_words_do():
    assert parse_keywords("non-small, HER2, 1.5, Sézary") == ["non", "small", "her2", "1.5", "sézary"]


def test_a_list_without_words_is_empty():
    assert parse_keywords(" ,;\n*") == []


def test_the_table_holds_each_keywords_counts_and_tests():
    correct, abstained = KeywordCounts(90, 40, 30, 4), KeywordCounts(70, 60, 50, 45)
    table = keyword_table({"node": (NOTHING, NOTHING), "metast": (correct, abstained)})
    row, tests = table.iloc[1], keyword_tests(correct=correct, abstained=abstained)
    assert list(table["keyword"]) == ["node", "metast"]
    assert list(row["correct_reports":"abstained_positive"]) == [90, 40, 30, 4, 70, 60, 50, 45]
    for column in [f"{test}_{part}" for test in TESTS for part in ("p", "log10_p")]:
        assert row[column] == getattr(tests, column)


@pytest.mark.parametrize(
    ("all_positive", "rows", "mark"),
    [(5, 1, ""), (6, 1, "*"), (8, 1, "**"), (11, 1, "***"), (6, 2, ""), (11, 8, "**"), (5000, 8, "***")],
)
def test_marks_get_stricter_with_more_rows(all_positive, rows, mark):
    counts = {f"word{row}": (KeywordCounts(*[all_positive] * 4), NOTHING) for row in range(rows)}
    assert set(keyword_table(counts)["correct_sign_mark"]) == {mark}


def test_no_keywords_give_an_empty_table_with_the_same_columns():
    empty = keyword_table({})
    assert empty.empty
    assert empty.dtypes.equals(keyword_table({"node": (NOTHING, NOTHING)}).dtypes)


@pytest.mark.parametrize(
    ("log10_p", "text"),
    [
        (0.0, "1.0"),
        (math.log10(0.999), "1.0"),
        (math.log10(0.3), "0.30"),
        (math.log10(0.0625001), "0.063"),
        (math.log10(0.000999), "0.0010"),
        (math.log10(0.00062), "6.2e-4"),
        (math.log10(9.97e-41), "1.0e-40"),
        (math.log10(4.3) - 1700, "4.3e-1700"),
    ],
)
def test_p_values_are_shown_to_two_digits(log10_p, text):
    assert format_p(log10_p) == text
