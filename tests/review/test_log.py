import sqlite3
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from datetime import timedelta

import pytest

from dac_core.errors import InputError
from dac_core.review import steering
from dac_core.workflows.review import Review
from dac_core.workflows.review_worksheets import issue_worksheet, take_back

APPEND_ONLY = ("review_queues", "review_items", "review_log", "review_worksheets", "review_worksheet_returns")
BREAST = {"site": "C50", "histology": "8500"}
LUNG = {"site": "C34", "histology": "8140"}


def outcome(review, row):
    found = review.histories()[row].outcome
    return found and (found.status, found.codes)


def test_an_entry_names_its_reviewer_time_model_and_policy(review, rows):
    first, second = rows("held")[:2]
    review.record(first, " A  B ", "coded", review.worklist.proposal(first))
    review.record(second, "A B", "coded", {"subsite": "c619", "histology": "8140/3"}, note="see addendum")
    review.record(rows("audit")[0], "A B", "coded", BREAST)
    table = review.log_table()
    assert table["action"].tolist() == ["coded", "corrected", "accepted"]
    assert table.loc[1, ["site", "subsite", "behavior", "entry_note"]].tolist() == ["C61", "C61.9", "3", "see addendum"]
    provenance = table[["reviewer", "policy", "model_sha256"]].drop_duplicates().to_numpy().tolist()
    assert provenance == [["A B", "signed", review.study.model.sha256]]
    assert table["time"].str.endswith("+00:00").all()


@pytest.mark.parametrize("change", ["UPDATE {0} SET id = id", "DELETE FROM {0}", "REPLACE INTO {0} SELECT * FROM {0}"])
def test_the_database_itself_refuses_to_change_what_is_written(review, rows, change):
    review.record(rows("held")[0], "A", "skipped")
    take_back(review, issue_worksheet(review, "B", size=1))
    with closing(sqlite3.connect(review.study.path / "study.sqlite")) as database:
        for table in APPEND_ONLY:
            with pytest.raises(sqlite3.IntegrityError, match="append-only"):
                database.execute(change.format(table))


def test_undo_adds_an_entry_and_brings_back_what_stood_before(review, rows):
    row = rows("held")[0]
    review.record(row, "A", "coded", BREAST)
    review.record(row, "A", "coded", LUNG, replaces=[1])
    assert review.undo("B") is None
    assert outcome(review, row) == ("coded", LUNG)
    review.undo("a")
    assert outcome(review, row) == ("coded", BREAST)
    review.undo("A")
    assert (outcome(review, row), review.undo("A")) == (None, None)
    assert review.log_table()["undoes"].tolist() == ["1", "2", "", ""]


def test_two_decisions_that_differ_are_both_kept_until_one_settles_them(review, rows):
    agreed, disputed = rows("held")[:2]
    review.record(disputed, "A", "coded", BREAST)
    review.record(disputed, "B", "coded", LUNG)
    review.record(agreed, "A", "coded", BREAST)
    review.record(agreed, "B", "coded", BREAST | {"grade": "2"})
    review.record(disputed, "C", "skipped", replaces=[1, 2])
    assert review.worklist.conflicts(review.histories()) == [disputed]
    assert outcome(review, agreed) == ("coded", BREAST | {"grade": "2"})
    review.record(disputed, "C", "coded", LUNG, replaces=[1, 2])
    assert (review.worklist.conflicts(review.histories()), outcome(review, disputed)) == ([], ("coded", LUNG))


def test_reviewers_at_once_get_different_tumors_and_lose_nothing(review):
    def work(name):
        own, done = Review(review.study, review.queue), []
        for _ in range(6):
            done.append(own.take_next(name, own.worklist.items))
            own.record(done[-1], name, "not reportable")
        return done

    with ThreadPoolExecutor(3) as pool:
        worked = list(pool.map(work, "ABC"))
    assert len({row for done in worked for row in done}) == len(review.log_table()) == 18
    tumors = review.worklist.groups
    assert sum(tumors[done].nunique() for done in worked) == tumors[[row for done in worked for row in done]].nunique()


def test_a_claim_lapses_and_a_skipped_report_comes_last(review, monkeypatch):
    first, second = review.worklist.groups[list(review.worklist.items)].drop_duplicates().index[:2]
    assert [review.take_next(name, [first, second]) for name in "ABaC"] == [first, second, first, None]
    assert review.take_next("C", [first], from_others=True) == first
    review.record(first, "A", "skipped")
    assert review.take_next("A", [first, second], from_others=True) == second
    monkeypatch.setattr(steering, "CLAIM_LASTS", timedelta(0))
    for name in "ABC":
        review.take_next(name, [first, second], from_others=True)
    assert review.take_next("D", [first, second]) == first


def test_a_kill_in_mid_write_keeps_every_finished_entry_and_no_other(review, rows):
    review.record(rows("held")[0], "A", "not reportable")
    half_written = """import os, sqlite3, sys
database = sqlite3.connect(sys.argv[1])
database.execute("PRAGMA cache_size = 1")
for _ in range(12):
    database.execute("INSERT INTO review_log SELECT NULL, time, 'B', model, model_sha256, policy, queue, batch, row, "
                     "action, record FROM review_log")
os._exit(9)"""
    assert subprocess.run([sys.executable, "-c", half_written, review.study.path / "study.sqlite"]).returncode == 9
    assert Review(review.study, review.queue).log_table()["reviewer"].tolist() == ["A"]


@pytest.mark.parametrize(
    ("reviewer", "codes", "message"),
    [
        (" ", BREAST, "name or initials"),
        ("A", {"site": "C50"}, "missing for: histology"),
        ("A", BREAST | {"site": "C27"}, "'C27' is not a site code"),
        ("A", BREAST | {"subsite": "C50"}, "not a whole subsite code"),
        ("A", BREAST | {"subsite": "C34.1"}, "site C50 and the subsite C34.1 contradict"),
        ("A", {"site": "C50", "histology": "8500/2", "behavior": "3"}, "contradict"),
        ("A", BREAST | {"site": "not reportable"}, "not both"),
    ],
)
def test_a_faulty_decision_is_refused_and_leaves_no_entry(review, reviewer, codes, message):
    with pytest.raises(InputError, match=message):
        review.record(next(iter(review.worklist.items)), reviewer, "coded", codes)
    assert review.log_table().empty


def test_any_valid_code_can_be_chosen_and_what_it_implies_follows(review):
    codebook = review.worklist.codebook
    assert "C69.2" in set(codebook.choices("subsite")) - set(review.study.model.classes["subsite"])
    assert codebook.read({"subsite": "C692", "laterality": "Left", "grade": "G II"}) == {
        "site": "C69",
        "subsite": "C69.2",
        "laterality": "2",
        "grade": "2",
    }
