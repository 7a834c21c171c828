import itertools

import pytest

from dac_core.registry.primaries import histology_group, most_specific, refines, relation
from dac_core.reports.names import CodeNames


def codes(written):
    return dict(zip(("site", "histology", "behavior"), written.split(), strict=False))


@pytest.mark.parametrize(
    ("one", "other", "expected"),
    [
        ("C50 8500", "C50 8520", "same"),
        ("C50 8500 2", "C50 8500 3", "same"),
        ("C65 8130", "C67 8120", "same"),
        ("C19 8140", "C20 8480", "same"),
        ("C01 8070", "C02 8071", "same"),
        ("C34 8010", "C34 8070", "same"),
        ("C49 8000", "C49 8890", "same"),
        ("C16 9680", "C77 9690", "same"),
        ("C77 9590", "C42 9861", "same"),
        ("C44 9140", "C05 9140", "same"),
        ("C42 9811", "C77 9811", "same"),
        ("C18 8140", "C20 8140", "different"),
        ("C64 8120", "C65 8120", "different"),
        ("C09 8070", "C11 8070", "different"),
        ("C34 8070", "C34 8140", "different"),
        ("C34 8041", "C34 8140", "different"),
        ("C73 8260", "C73 8340", "different"),
        ("C49 8010", "C49 8890", "different"),
        ("C77 9680", "C77 9650", "different"),
        ("C16 9680", "C16 8140", "different"),
        ("C16 9811", "C16 8140", "different"),
        ("C80 8720", "C34 8140", "different"),
        ("C50", "C34 8140", "different"),
        ("C80 8140", "C34 8140", "doubtful"),
        ("C77 8070", "C09 8070", "doubtful"),
        ("C55 8380", "C54 8380", "doubtful"),
        ("C34 8046", "C34 8140", "doubtful"),
        ("C10 8085", "C10 8070", "doubtful"),
        ("C16 8000", "C77 9680", "doubtful"),
        ("C70 9530 0", "C70 9530 3", "doubtful"),
        ("C50", "C50 8500", "doubtful"),
        ("", "", "doubtful"),
    ],
)
def test_iarcs_rules_tell_one_primary_from_two_in_either_order(one, other, expected):
    assert relation(codes(one), codes(other)) == relation(codes(other), codes(one)) == expected


def test_to_iarc_the_side_plays_no_part_and_a_subsite_stands_for_its_site():
    left, right = ({"subsite": f"C50.{n}", "histology": "8500", "laterality": n} for n in "21")
    assert relation(left, right) == "same"


def test_each_group_of_the_table_has_its_usual_histology():
    usual = "8070 8090 8140 8041 8010 8890 9050 9861 9680 9702 9650 9740 9751 9590 9140 8720 8000"
    assert [histology_group(code) for code in usual.split()] == list(range(1, 18))
    assert [histology_group(code) for code in ("8085", "8023", "", "other")] == [None] * 4


@pytest.mark.parametrize(
    ("task", "vague", "specific"),
    [
        ("histology", "8010", "8500"),
        ("histology", "8140", "8480"),
        ("histology", "8046", "8070"),
        ("histology", "8312", "8310"),
        ("histology", "8720", "8743"),
        ("subsite", "C50.9", "C50.4"),
        ("site", "C80", "C34"),
        ("behavior", "2", "3"),
        ("laterality", "9", "2"),
        ("grade", "9", "2"),
    ],
)
def test_the_more_specific_code_is_kept(task, vague, specific):
    assert most_specific([{task: vague}, {task: specific}, {task: vague}]) == {task: [specific]}


@pytest.mark.parametrize(
    ("task", "rivals"),
    [("histology", ["8500", "8520"]), ("subsite", ["C50.9", "C34.1"]), ("laterality", ["1", "2"]), ("own", ["9", "1"])],
)
def test_neither_of_two_rivals_is_chosen(task, rivals):
    assert most_specific({task: code} for code in rivals) == {task: rivals}


def test_no_two_codes_refine_each_other():
    for task in ("histology", "site"):
        known = {code[:4] for its_task, code in CodeNames.load().names if its_task == task}
        for one, other in itertools.combinations(known, 2):
            assert not (refines(task, one, other) and refines(task, other, one)), (one, other)
