import pytest
import streamlit as st

from dac_core.dashboard.common import selection
from dac_core.dashboard.common.selection import BATCH, MODEL, POLICY, STUDY

OWNERS = (STUDY, BATCH, MODEL, POLICY)
CHOICES = {"reviewer": "Kim", "site": "C50", "report": "7", "against": "svm", "at-site": "2.2"}


@pytest.fixture(autouse=True)
def chosen(monkeypatch):
    monkeypatch.setattr(st, "session_state", {})
    selection.remember(**dict.fromkeys(OWNERS, "first"), **CHOICES)
    for owner in OWNERS:
        selection.belongings(owner)["file"] = b"kept"


@pytest.mark.parametrize(
    ("owner", "left", "files_left"),
    [
        (STUDY, {"reviewer"}, set()),
        (BATCH, CHOICES.keys() - {"report"}, {STUDY, MODEL, POLICY}),
        (MODEL, {"reviewer", "site", "report"}, {STUDY, BATCH}),
        (POLICY, CHOICES.keys() - {"at-site"}, {STUDY, BATCH, MODEL}),
    ],
)
def test_a_choice_goes_with_what_it_belongs_to(owner, left, files_left):
    selection.settle(owner, "first")
    assert all(map(selection.recall, CHOICES))
    selection.settle(owner, "second")
    assert set(filter(selection.recall, CHOICES)) == left
    assert set(filter(selection.belongings, OWNERS)) == files_left


def test_one_call_chooses_a_batch_and_its_report():
    selection.remember(report="9", batch="second")
    assert selection.recall("report") == "9"


def test_the_address_names_the_policy_only_beside_a_slider():
    assert selection.address() == {**CHOICES, STUDY: "first", BATCH: "first", POLICY: "first"}
    selection.remember(**{"at-site": None})
    assert POLICY not in selection.address()
