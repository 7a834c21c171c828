"""Tumors across nights, with people's decisions, and what is exported of them."""

import pandas as pd
import pytest
from lxml import etree

from dac_core.errors import InputError
from dac_core.workflows import intake
from dac_core.workflows.read import read_reports
from dac_core.workflows.review import Review, TumorChangedError

DUCTAL, LOBULAR, PROSTATE = "C50 8500", "C50 8520", "C61 8140"
MUCINOUS, LUNG = {"site": "C50", "histology": "8480"}, {"site": "C34", "histology": "8070"}
IDS = ("tumor_id", "tumor_number", "report_ids", "review_status")


@pytest.fixture
def desk(study):
    return Review(study)


def shown(desk, report_id):
    [tumor] = desk.find(report_id)
    return tumor.shown


def test_two_nights_reports_make_one_tumor_that_is_decided_once(night, exported, desk, text_of):
    night(("A", "P", text_of(DUCTAL)), ("B", "P", text_of(PROSTATE)))
    night(("C", "P", text_of(LOBULAR)))
    assert exported(columns=IDS) == [["T1", "1", "A; C", "open"], ["T2", "2", "B", "automatic"]]
    tumor = desk.take_next("R", "queue")
    assert ("its reports disagree on histology" in tumor.reasons, "histology" in tumor.shown.offer) == (True, False)
    assert {"8500", "8520"} <= set(dict(desk.suggestions(tumor)["histology"]))
    desk.record(tumor.shown, "R", "coded", {"site": "C50", "histology": "8522"})
    assert (exported("--changed"), desk.take_next("R", "queue")) == ([["A; C", "reviewed", "8522"]], None)
    desk.undo("R")
    assert exported("--changed") == [["A; C", "open", ""]]


def test_any_automatic_code_can_be_corrected_and_no_later_report_undoes_that(night, exported, desk, text_of):
    night(("A", "P", text_of(DUCTAL)))
    assert desk.record(shown(desk, "A"), "R", "coded", MUCINOUS).action == "corrected"
    night(("B", "P", text_of(DUCTAL, 1)))
    assert exported() == [["A; B", "open", "8480"]]


def test_a_decision_speaks_only_for_the_reports_that_were_on_screen(night, exported, desk, text_of):
    night(("A", "P", text_of(DUCTAL)))
    on_screen = shown(desk, "A")
    night(("B", "P", text_of(LOBULAR)))
    desk.record(on_screen, "R", "coded", on_screen.offer)
    assert exported() == [["A; B", "open", "8500"]]
    on_screen = shown(desk, "A")
    intake.take_back(desk.study, 2, by="S")
    with pytest.raises(TumorChangedError):
        desk.record(on_screen, "R", "coded", MUCINOUS)
    assert exported() == [["A", "reviewed", "8500"]]


def test_a_split_and_a_merge_keep_ids_stable_and_can_be_undone(night, exported, desk, text_of):
    night(("A", "P", text_of(DUCTAL)), ("B", "P", text_of(LOBULAR)), ("C", "other", text_of(DUCTAL)))
    both = shown(desk, "A")
    with pytest.raises(InputError, match="not all"):
        desk.split(both, both.rows, "R")
    desk.split(both, both.rows[1:], "R")
    apart = [["T1", "1", "A", "automatic"], ["T3", "2", "B", "automatic"], ["T2", "1", "C", "automatic"]]
    assert exported(columns=IDS) == apart
    desk.merge(shown(desk, "A"), shown(desk, "C"), "R")
    assert exported("--changed", columns=IDS) == [["T1", "1", "A; C", "automatic"], ["T2", "1", "C", "withdrawn"]]
    assert [desk.undo("R").decision.action for _ in range(2)] == ["merged", "split"]
    assert sorted(len(tumor.reports) for tumor in desk.find("P") + desk.find("other")) == [1, 2]


def test_a_given_tumor_id_gathers_and_names(night, exported, text_of):
    reports = [("A", "02", DUCTAL), ("B", "L", DUCTAL), ("C", "02", DUCTAL)]
    for name, tumor, codes in reports:
        night({"report_id": name, "patient_id": "P", "tumor_id": tumor, "text": text_of(codes)})
    assert exported(columns=IDS) == [["02", "2", "A; C", "automatic"], ["L", "1", "B", "automatic"]]


def test_a_report_of_two_primaries_gives_two_records_and_no_training_label(night, exported, desk, text_of):
    night(("A", "P", text_of()))
    desk.record(shown(desk, "A"), "R", "coded", LUNG, earlier=[MUCINOUS])
    assert exported(columns=("tumor_id", "tumor_number", "histology")) == [["T1", "1", "8480"], ["T1-2", "2", "8070"]]
    assert desk.report_table()["histology"].tolist() == [""]


def test_the_queue_outlives_a_change_of_policy_and_each_code_names_its_own(night, exported, study, text_of):
    night(("A", "P", text_of(DUCTAL)), ("B", "Q", text_of()))
    study.policies.activate("model")
    night(("C", "R", text_of(PROSTATE)))
    table = exported(columns=("review_status", "model", "policy", "uncertified_fields"))
    assert [row[:3] for row in table[:2]] == [["automatic", "quick", "signed"], ["open", "quick", "signed"]]
    assert (table[2][2], "histology" in table[0][3]) == ("model", False)


def test_the_xml_has_finished_tumors_and_a_list_beside_it_has_those_it_had_and_has_lost(
    night, study, dac, text_of, tmp_path
):
    out, beside = tmp_path / "out.xml", tmp_path / "out.withdrawn.csv"
    night(("A", "P", text_of(DUCTAL)), ("B", "Q", text_of()), ("C", "R", text_of(PROSTATE)))
    assert "Left out as open, not reportable or withdrawn: 1" in dac("export", study.path, "--out", out)[2]
    read = read_reports(out).reports[["patient_id", "tumor_id", "site", "histology", "histology_source"]]
    assert read.to_numpy().tolist() == [
        ["P", "T1", "C50", "8500", "automatic"],
        ["R", "T3", "C61", "8140", "automatic"],
    ]
    assert not beside.exists()

    night({"report_id": "C", "patient_id": "R", "text": "", "report_status": "withdrawn"})
    for listed in (["C withdrawn"], []):
        dac("export", study.path, "--out", out, "--changed")
        assert not list(etree.parse(out).iter("{*}Tumor"))
        assert [f"{row.report_ids} {row.review_status}" for row in pd.read_csv(beside).itertuples()] == listed


@pytest.mark.parametrize("name", ["out.xml", "out.csv"])
def test_a_lost_export_is_made_again_as_it_was(night, study, dac, text_of, tmp_path, name):
    def export(*options):
        assert dac("export", study.path, "--out", tmp_path / name, *options)[0] == 0
        return (tmp_path / name).read_bytes()

    night(("A", "P", text_of(DUCTAL)), ("B", "Q", text_of(PROSTATE)))
    made = [export()]
    night(("C", "P", text_of(LOBULAR)), ("D", "R", text_of(DUCTAL)))
    made += [export("--changed"), export()]
    night(("E", "S", text_of(DUCTAL)))
    assert [export("--again", number) for number in (1, 2, 3)] == made
    assert b"T4" in export("--changed")
    assert "numbered 1 to 4" in dac("export", study.path, "--out", tmp_path / name, "--again", 9)[2]


def test_an_export_that_could_not_be_written_does_not_count(night, exported, study, dac, text_of, tmp_path):
    night(("A", "P", text_of(DUCTAL)))
    for out in (tmp_path / "absent" / "out.csv", tmp_path / "out.json"):
        assert dac("export", study.path, "--out", out, "--changed")[0] == 1
    assert [exported("--changed") for _ in range(2)] == [[["A", "automatic", "8500"]], []]
