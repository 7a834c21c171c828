import pandas as pd
import pytest

from dac_core.errors import InputError
from dac_core.reasons.concepts import DEFAULT_CONCEPTS, UNEXPLAINED, Concept, check_concepts, parse_words
from dac_core.reasons.groups import group_reports


def grouped(*reports, concepts=DEFAULT_CONCEPTS, length=300, stable=True):
    rows = [(row, 0, 1, word, weight, stable) for row, words in enumerate(reports) for word, weight in words.items()]
    words = pd.DataFrame(rows, columns=["row", "start", "end", "word", "weight", "stable"])
    words = words.astype({"row": int, "word": "category", "weight": "float32", "stable": bool})
    return group_reports(words, pd.Series(length, index=range(len(reports))), concepts, ["breast", "lung"])


@pytest.mark.parametrize(
    ("words", "reason"),
    [
        ({"metastatic": 0.5, "node": 0.3}, "Metastasis"),
        ({"metastatic": 0.5, "lymph": 0.3, "node": 0.3}, "Lymph-node specimen"),
        ({"lobular": 0.5, "metastatic": 0.05}, UNEXPLAINED),
        ({"metastatic": -0.5}, UNEXPLAINED),
        ({"lymphovascular": 0.5}, UNEXPLAINED),
        ({"lung": 0.5, "breast": 0.2}, "Several sites"),
        ({"lung": 0.5, "breast": 0.02}, UNEXPLAINED),
        ({"lung": 0.5, "breast": -0.2}, UNEXPLAINED),
        ({"lung": 0.5, "lungs": 0.2}, UNEXPLAINED),
        ({}, UNEXPLAINED),
    ],
)
def test_a_report_has_the_reason_that_its_explanation_rests_on(words, reason):
    assert grouped(words).reasons.tolist() == [reason]


def test_sampling_noise_gives_no_reason():
    assert grouped({"metastatic": 0.5}, stable=False).reasons.tolist() == [UNEXPLAINED]


def test_shortness_is_the_reason_only_where_no_concept_is():
    assert grouped({"metastatic": 0.5}, {"tumor": 0.5}, length=20).reasons.tolist() == ["Metastasis", "Too little text"]


@pytest.mark.parametrize("concepts", [DEFAULT_CONCEPTS, ()])
def test_groups_are_found_among_the_reports_left_over(concepts):
    reports = [{"with": 0.9, "lobular": 0.5}] * 6 + [{"mucinous": 0.5}] * 2
    grouping = grouped(*reports, concepts=concepts)
    assert grouping.found == ("“lobular”",)
    assert grouping.reasons.tolist() == ["“lobular”"] * 6 + [UNEXPLAINED] * 2


def test_words_are_read_as_people_type_them():
    assert parse_words('Metast*,mets;  "non-small*"\n• origin *') == ("metast*", "mets", "non", "small*", "origin")


@pytest.mark.parametrize(
    ("concepts", "message"),
    [
        ([Concept("", ("a",))], "needs a name"),
        ([Concept("Mixed")], "at least one word"),
        ([Concept("unexplained", ("a",))], "is kept"),
        ([Concept("Mixed", ("a",)), Concept("mixed", ("b",))], "Two reasons"),
    ],
)
def test_unusable_concepts_are_refused(concepts, message):
    with pytest.raises(InputError, match=message):
        check_concepts(concepts)
