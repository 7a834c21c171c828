import sqlite3
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from datetime import timedelta

import pytest

from dac_core.errors import InputError
from dac_core.store import reviews
from dac_core.store.study import StudyFolder
from dac_core.workflows.export import log_export, plan_export
from dac_core.workflows.review import Review, issue_worksheet, take_back

APPEND_ONLY = (
    "review_queues",
    "intakes",
    "exports",
    "exported",
    "review_log",
    "review_worksheets",
    "review_worksheet_returns",
)
BREAST = {"site": "C50", "histology": "8500"}
LUNG = {"site": "C34", "histology": "8140"}


def now(review, tumor):
    return review.tumor_of(tumor.reports[0].row)


def outcome(review, tumor):
    latest = now(review, tumor)
    return latest.status, latest.codes


def test_an_entry_names_its_reviewer_time_model_and_policy(review, tumors):
    first, second = (tumor.shown for tumor in tumors("held")[:2])
    review.record(first, " A  B ", "coded", first.offer)
    review.record(second, "A B", "coded", {"subsite": "c619", "histology": "8140/3"}, note="see addendum")
    review.record(tumors("audit")[0].shown, "A B", "coded", BREAST)
    table = review.log_table()
    assert table["action"].tolist() == ["coded", "corrected", "accepted"]
    assert table.loc[1, ["site", "subsite", "behavior", "entry_note"]].tolist() == ["C61", "C61.9", "3", "see addendum"]
    provenance = table[["reviewer", "policy", "model_sha256"]].drop_duplicates().to_numpy().tolist()
    assert provenance == [["A B", "signed", review.study.model.sha256]]
    assert table["time"].str.endswith("+00:00").all()


@pytest.mark.parametrize("change", ["UPDATE {0} SET id = id", "DELETE FROM {0}", "REPLACE INTO {0} SELECT * FROM {0}"])
def test_the_database_itself_refuses_to_change_what_is_written(review, tumors, change):
    review.record(tumors("held")[0].shown, "A", "skipped")
    take_back(review, issue_worksheet(review, "B", size=1))
    log_export(review.study, plan_export(review.study, ".csv"))
    with closing(sqlite3.connect(review.study.path / "study.sqlite")) as database:
        for table in APPEND_ONLY:
            with pytest.raises(sqlite3.IntegrityError, match="append-only"):
                database.execute(change.format(table))


def test_undo_adds_an_entry_and_brings_back_what_stood_before(review, tumors):
    tumor = tumors("held")[0]
    review.record(tumor.shown, "A", "coded", BREAST)
    review.record(now(review, tumor).shown, "A", "coded", LUNG)
    assert review.undo("B") is None
    assert outcome(review, tumor) == ("reviewed", LUNG)
    review.undo("a")
    assert outcome(review, tumor) == ("reviewed", BREAST)
    review.undo("A")
    assert (outcome(review, tumor), review.undo("A")) == (("open", {}), None)
    assert review.log_table()["undoes"].tolist() == ["1", "2", "", ""]


def test_two_decisions_that_differ_are_both_kept_until_one_settles_them(review, tumors):
    agreed, disputed = tumors("held")[:2]
    review.record(disputed.shown, "A", "coded", BREAST)
    review.record(disputed.shown, "B", "coded", LUNG)
    review.record(agreed.shown, "A", "coded", BREAST)
    review.record(agreed.shown, "B", "coded", BREAST | {"grade": "2"})
    review.record(now(review, disputed).shown, "C", "skipped")
    assert review.listed("conflicts") == [disputed.id]
    assert outcome(review, agreed) == ("reviewed", BREAST | {"grade": "2"})
    review.record(now(review, disputed).shown, "C", "coded", LUNG)
    assert (review.listed("conflicts"), outcome(review, disputed)) == ([], ("reviewed", LUNG))


def test_reviewers_at_once_get_different_tumors_and_lose_nothing(review):
    def work(name):
        own, done = Review(StudyFolder(review.study.path)), []
        for _ in range(6):
            done.append(own.take_next(name, "queue"))
            own.record(done[-1].shown, name, "not reportable")
        return done

    with ThreadPoolExecutor(3) as pool:
        worked = list(pool.map(work, "ABC"))
    assert len({tumor.id for done in worked for tumor in done}) == len(review.log_table()) == 18


def test_a_claim_lapses_and_a_skipped_tumor_comes_last(review, monkeypatch):
    first, second, third = review.tumors(review.listed("queue")[:3])
    assert [review.take_next(name, "queue").id for name in "ABaC"] == [first.id, second.id, first.id, third.id]
    assert review.take_next("C", "queue", from_others=True).id == first.id
    review.record(first.shown, "A", "skipped")
    assert review.take_next("A", "queue", from_others=True).id == second.id
    monkeypatch.setattr(reviews, "_CLAIM_LASTS", timedelta(0))
    for name in "ABC":
        review.take_next(name, "queue", from_others=True)
    assert review.take_next("D", "queue").id == first.id


def test_tumors_that_wait_for_records_come_round_in_turn(review, tumors):
    waiting, taken = tumors("held")[:2], []
    for tumor in waiting:
        review.record(tumor.shown, "A", "needs records")
    for _ in range(3):
        taken.append(review.take_next("A", "waiting"))
        review.record(taken[-1].shown, "A", "needs records")
    assert [tumor.id for tumor in taken] == [waiting[0].id, waiting[1].id, waiting[0].id]


def test_a_kill_in_mid_write_keeps_every_finished_entry_and_no_other(review, tumors):
    review.record(tumors("held")[0].shown, "A", "not reportable")
    half_written = """import os, sqlite3, sys
database = sqlite3.connect(sys.argv[1])
database.execute("PRAGMA cache_size = 1")
for _ in range(12):
    database.execute("INSERT INTO review_log SELECT NULL, time, 'B', model, model_sha256, policy, queue, batch, row, "
                     "action, record FROM review_log")
os._exit(9)"""
    assert subprocess.run([sys.executable, "-c", half_written, review.study.path / "study.sqlite"]).returncode == 9
    assert review.log_table()["reviewer"].tolist() == ["A"]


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
        ("A", BREAST | {"histology": "8499/3"}, "8499 is not in the list"),
        ("A", BREAST | {"laterality": "0"}, "can't be right for C50 Breast"),
        ("A", LUNG | {"subsite": "C34.2", "laterality": "left"}, "It can be: 1, 3, 9"),
    ],
)
def test_a_faulty_decision_is_refused_and_leaves_no_entry(review, reviewer, codes, message):
    with pytest.raises(InputError, match=message):
        review.record(review.take_next("A", "queue").shown, reviewer, "coded", codes)
    assert review.log_table().empty


def test_any_valid_code_can_be_chosen_and_what_it_implies_follows(review):
    codebook = review.codebook
    assert "C69.2" in set(codebook.choices("subsite")) - set(review.study.model.classes["subsite"])
    assert codebook.read({"subsite": "C692", "laterality": "Left", "grade": "G II"}) == {
        "site": "C69",
        "subsite": "C69.2",
        "laterality": "2",
        "grade": "2",
    }
