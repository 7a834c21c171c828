"""Tumors across nights, with people's decisions, and what is exported of them."""

import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pandas as pd
import pytest
from lxml import etree

from dac_core.errors import InputError
from dac_core.store.study import StudyFolder
from dac_core.workflows import intake
from dac_core.workflows.export import export_again, log_export, plan_export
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
    assert exported("--changed") == [["A; C", "open", ""], ["B", "automatic", "8140"]]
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
    assert exported() == [["A; B", "open", ""]]
    assert desk.find("A")[0].codes == MUCINOUS


def test_a_decision_speaks_only_for_the_reports_that_were_on_screen(night, exported, desk, text_of):
    night(("A", "P", text_of(DUCTAL)))
    on_screen = shown(desk, "A")
    night(("B", "P", text_of(LOBULAR)))
    desk.record(on_screen, "R", "coded", on_screen.offer)
    assert exported() == [["A; B", "open", ""]]
    on_screen = shown(desk, "A")
    intake.take_back(desk.study, 2, by="S")
    with pytest.raises(TumorChangedError):
        desk.record(on_screen, "R", "coded", MUCINOUS)
    assert exported() == [["A", "reviewed", "8500"]]


def test_a_split_and_a_merge_keep_ids_stable_and_can_be_undone(night, exported, desk, text_of):
    night(("A", "P", text_of(DUCTAL)), ("B", "P", text_of(LOBULAR)), ("C", "other", text_of(DUCTAL)))
    both, at_first = shown(desk, "A"), exported(columns=IDS)
    with pytest.raises(InputError, match="not all"):
        desk.split(both, both.rows, "R")
    desk.split(both, both.rows[1:], "R")
    a, b, c = apart = exported("--changed", columns=IDS)
    assert (a[:3], b[2:], c) == ([*at_first[0][:2], "A"], ["B", "automatic"], at_first[1])
    assert (a[0] != b[0], a[1] != b[1]) == (True, True)
    desk.merge(shown(desk, "A"), shown(desk, "C"), "R")
    assert exported("--changed", columns=IDS) == [[*a[:2], "A; C", "automatic"], [*c[:3], "withdrawn"]]
    assert (desk.undo("R").decision.action, exported(columns=IDS)) == ("merged", apart)
    assert desk.others_of_patient(desk.find("C")[0]) == []
    assert desk.undo("R").decision.action == "split"
    assert sorted(len(tumor.reports) for tumor in desk.find("P") + desk.find("other")) == [1, 2]


def test_an_id_that_a_release_gave_stays_and_comes_back_when_a_merge_is_undone(tmp_path):
    desk = Review(StudyFolder(shutil.copytree(Path(__file__).parents[1] / "store/formats/2", tmp_path / "old")))
    before = plan_export(desk.study, ".csv").table
    assert sorted(before["tumor_id"]) == [f"T{number}" for number in range(1, 9)]
    assert before["tumor_number"].tolist() == export_again(desk.study, 1).table["tumor_number"].tolist()
    assert not plan_export(desk.study, ".csv", only_changed=True).table["tumor_id"].isin(["T1", "T2"]).any()
    desk.merge(shown(desk, "T1"), shown(desk, "T2"), "R")
    both = shown(desk, "T1")
    desk.split(both, both.rows[1:], "R")
    assert desk.others_of_patient(desk.find("T2")[0]) == []
    desk.undo("R")
    assert (shown(desk, "T1").rows, desk.find("T2")) == (both.rows, [])
    desk.undo("R")
    assert plan_export(desk.study, ".csv").table.equals(before)


def test_a_restored_study_gives_the_same_ids_and_numbers_again(night, exported, study, inbox, text_of, tmp_path):
    backup = shutil.copytree(study.path, tmp_path / "backup")
    night(("B", "P", text_of(PROSTATE)), ("D", "Q", text_of(DUCTAL)))
    night(("A", "P", text_of(DUCTAL)), ("C", "R", text_of()))
    sent = exported(columns=IDS)
    shutil.rmtree(study.path)
    backup.rename(study.path)
    (inbox / "night-0.csv").rename(inbox / "read-last.csv")
    night()
    assert exported(columns=IDS) == sent


def test_a_take_back_leaves_no_tumor_with_its_patients_ids(night, desk, text_of):
    night(("A", "P", text_of(DUCTAL)), ("B", "Q", text_of(DUCTAL)))
    desk.merge(shown(desk, "A"), shown(desk, "B"), "R")
    intake.take_back(desk.study, 1, by="S")
    with closing(sqlite3.connect(desk.study.path / "study.sqlite")) as database:
        assert database.execute("SELECT * FROM tumors").fetchall() == []


def test_two_sides_go_to_a_person_and_after_the_split_each_keeps_its_later_reports(night, exported, desk, text_of):
    left, right = (text_of(DUCTAL, side=side) for side in "21")
    night(("A", "P", left), ("B", "P", right))
    tumor = desk.take_next("R", "queue")
    assert "they are of different sides" in " ".join(tumor.reasons)
    desk.split(tumor.shown, tumor.shown.rows[1:], "R")
    night(("C", "P", f"{right} "), ("D", "P", f"{left} "))
    assert exported() == [["A; D", "automatic", "8500"], ["B; C", "automatic", "8500"]]


def test_the_xml_has_each_reports_date_and_lab_and_years_between_two_open_their_tumor(
    night, study, dac, text_of, tmp_path
):
    def report(name, patient, day):
        return {"report_id": name, "patient_id": patient, "lab": "Lakeside", "specimen date": day, "text": text}

    text = text_of(PROSTATE)
    night(report("a; b", "P", "2026-03-14"), report("C", "Q", "2019-01-20"), report("D", "Q", "2026-02-20"))
    dac("export", study.path, "--out", tmp_path / "out.xml")
    [tumor] = etree.parse(tmp_path / "out.xml").iter("{*}Tumor")
    items = {item.get("naaccrId"): item.text for item in tumor}
    assert [items.pop(f"path{name}1") for name in ("ReportNumber", "DateSpecCollect", "ReportingFacId")] == [
        "a; b",
        "2026-03-14",
        "Lakeside",
    ]
    coded = {"primarySite", "histologicTypeIcdO3"}
    assert set(items) == {"tumorRecordNumber", "medicalRecordNumber", "textRemarks", *coded}


def test_years_between_two_reports_open_their_tumor_whatever_gives_the_dates(night, exported, inbox, text_of):
    text, days = text_of(PROSTATE), ("2019-01-20", "2026-02-20")
    for header in ("report_date", "Date received", "Signed out on", "year"):
        rows = [{"report_id": f"{header} {day}", "patient_id": header, header: day, "text": text} for day in days]
        pd.DataFrame(rows).to_csv(inbox / f"{header}.csv", index=False)
    night(*({"patient_id": "no report id", "specimen_date": day, "text": text} for day in days))
    assert exported(columns=["review_status"]) == [["open"]] * 5


def test_a_withdrawal_gives_way_when_its_cancellation_is_taken_back(night, exported, desk, text_of):
    night(("A-1", "P", text_of(DUCTAL)))
    desk.record(shown(desk, "P"), "R", "coded", MUCINOUS)
    night({"report_id": "A-1", "patient_id": "P", "text": "", "report_status": "withdrawn"})
    desk.record(shown(desk, "P"), "R", "withdrawn")
    intake.take_back(desk.study, 2, by="S")
    assert exported() == [["A-1", "open", ""]]


def test_a_correction_to_another_cancer_or_to_no_readable_one_opens_in_one_night_too(night, exported, text_of):
    later = {"A": text_of(PROSTATE), "B": "", "C": "FINAL DIAGNOSIS: Breast, left: atypical cells, see comment."}
    night(
        *(
            {"report_id": f"{name}-1", "patient_id": name, "text": text, "report_status": status}
            for name in later
            for text, status in ((text_of(DUCTAL), "final"), (later[name], "corrected"))
        )
    )
    assert exported() == [[f"{name}-1", "open", ""] for name in later]


def test_a_blind_audit_that_agrees_takes_nothing_from_the_record(night, exported, desk, text_of):
    night(("A", "P", text_of(DUCTAL)), audit=1)
    before = exported(columns=desk.study.tasks)
    desk.record(desk.take_next("R", "queue").shown, "R", "coded", {"site": "C50", "histology": "8500"})
    assert (exported(columns=desk.study.tasks), exported()) == (before, [["A", "reviewed", "8500"]])


@pytest.mark.parametrize("same_night", [False, True])
def test_a_held_cancer_that_a_correction_calls_benign_opens_with_both_texts(night, desk, text_of, same_night):
    benign = "FINAL DIAGNOSIS: Breast, left, core biopsy: fibroadenoma."
    first, second = (
        {"report_id": "A", "patient_id": "P", "text": text, "report_status": status}
        for text, status in ((text_of(), "final"), (benign, "corrected"))
    )
    for reports in [[first, second]] if same_night else [[first], [second]]:
        night(*reports)
    tumor = desk.take_next("R", "queue")
    assert (tumor.reasons, len(set(desk.texts(tumor.reports)))) == (("report A was corrected",), 2)


def test_a_report_that_moves_to_another_patient_is_exported_once(night, exported, desk, text_of):
    night(("A-1", "P", text_of(DUCTAL)))
    desk.record(shown(desk, "P"), "R", "coded", MUCINOUS)
    night({"report_id": "A-1", "patient_id": "Q", "text": text_of(DUCTAL), "report_status": "corrected"})
    [old], [new] = desk.find("P"), desk.find("Q")
    assert (old.reasons, old.shown.gone) == ((f"report A-1 now belongs to tumor {new.name} (patient Q)",), True)
    desk.record(old.shown, "R", "withdrawn")
    assert exported() == [["A-1", "withdrawn", ""], ["A-1", "automatic", "8500"]]


@pytest.mark.parametrize("name", ["out.xml", "out.csv", "out.xlsx"])
def test_only_changed_moves_the_mark_and_no_export_replaces_its_file(night, study, dac, text_of, tmp_path, name):
    def export(*options):
        status, _, said = dac("export", study.path, "--out", out, *options)
        return " ".join(said.split()) if status == 0 else None

    out = tmp_path / name
    night(("A", "P", text_of(DUCTAL)))
    assert all("Wrote 1 tumor" in export(*options) for options in ([], [], ["--changed"]))
    waiting = out.read_bytes()
    assert "Nothing has changed" in export("--changed")
    night(("B", "Q", text_of(DUCTAL)))
    assert [export(*options) for options in ([], ["--changed"], ["--again", 1])] == [None] * 3
    assert out.read_bytes() == waiting
    out.unlink()
    assert "Wrote 1 tumor" in export("--changed")


def test_changes_spare_a_file_that_the_log_does_not_know(night, study, dac, text_of, tmp_path):
    night(("A", "P", text_of(DUCTAL)))
    (out := tmp_path / "out.csv").write_text("the changes of a night that a restore has lost")
    assert (dac("export", study.path, "--out", out, "--changed")[0], out.read_text()[:11]) == (1, "the changes")


def test_a_file_of_changes_to_tumors_that_were_sent_has_record_type_m(night, desk, text_of):
    def changes():
        log_export(desk.study, made := plan_export(desk.study, ".xml", only_changed=True))
        return etree.fromstring(made.data).get("recordType"), len(made.notes)

    night(("A", "P", text_of(DUCTAL)))
    log_export(desk.study, plan_export(desk.study, ".xml"))
    assert changes() == ("A", 0)
    desk.record(shown(desk, "A"), "R", "coded", MUCINOUS)
    assert changes() == ("M", 0)
    desk.undo("R")
    night(("B", "Q", text_of(DUCTAL)))
    assert changes() == ("A", 1)


def test_a_given_tumor_id_gathers_and_names(night, exported, text_of):
    reports = [("A", "02", DUCTAL), ("B", "L", DUCTAL), ("C", "02", DUCTAL)]
    for name, tumor, codes in reports:
        night({"report_id": name, "patient_id": "P", "tumor_id": tumor, "text": text_of(codes)})
    numbered, lettered = exported(columns=IDS)
    assert (numbered, lettered[0], lettered[2:]) == (["02", "2", "A; C", "automatic"], "L", ["B", "automatic"])


def test_a_report_of_two_primaries_gives_two_records_and_no_training_label(night, exported, desk, text_of):
    night(("A", "P", text_of()))
    desk.record(shown(desk, "A"), "R", "coded", LUNG, earlier=[MUCINOUS])
    names, numbers, histologies = zip(*exported(columns=("tumor_id", "tumor_number", "histology")), strict=True)
    assert (names[1], len(set(numbers)), histologies) == (f"{names[0]}-2", 2, ("8480", "8070"))
    assert desk.counts("status") == {"reviewed": 2}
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
    assert "Left out as open, not reportable or withdrawn: 1" in dac("export", study.path, "--out", out, "--changed")[2]
    read = read_reports(out).reports[["patient_id", "site", "histology", "histology_source"]]
    assert read.to_numpy().tolist() == [
        ["P", "C50", "8500", "automatic"],
        ["R", "C61", "8140", "automatic"],
    ]
    assert not beside.exists()

    night({"report_id": "C", "patient_id": "R", "text": "", "report_status": "withdrawn"})
    out.unlink()
    for _ in range(2):
        assert dac("export", study.path, "--out", out, "--changed")[0] == 0
        assert not list(etree.parse(out).iter("{*}Tumor"))
        assert pd.read_csv(beside)[["report_ids", "review_status"]].to_numpy().tolist() == [["C", "withdrawn"]]


@pytest.mark.parametrize("name", ["out.xml", "out.csv"])
def test_a_lost_export_is_made_again_as_it_was(night, study, dac, text_of, tmp_path, name):
    def export(*options):
        for file in tmp_path.glob("out.*"):
            file.unlink()
        assert dac("export", study.path, "--out", tmp_path / name, *options)[0] == 0
        return (tmp_path / name).read_bytes()

    night(("A", "P", text_of(DUCTAL)), ("B", "Q", text_of(PROSTATE)))
    made = [export("--changed")]
    night(("C", "P", text_of(LOBULAR)), ("D", "R", text_of(DUCTAL)))
    made += [export("--changed"), export()]
    night(("E", "S", text_of(DUCTAL)))
    assert [export("--again", number) for number in (1, 2, 3)] == made
    assert Review(study).find("E")[0].name.encode() in export("--changed")
    assert "numbered 1 to 4" in dac("export", study.path, "--out", tmp_path / name, "--again", 9)[2]


def test_an_export_that_could_not_be_written_does_not_count(night, exported, study, dac, text_of, tmp_path):
    night(("A", "P", text_of(DUCTAL)))
    for out in (tmp_path / "absent" / "out.csv", tmp_path / "out.json"):
        assert dac("export", study.path, "--out", out, "--changed")[0] == 1
    assert [exported("--changed") for _ in range(2)] == [[["A", "automatic", "8500"]], []]
