import shutil
from pathlib import Path

import pytest

from dac_core.errors import InputError
from dac_core.reports.read import Upload
from dac_core.workflows.read import read_reports

SAMPLES = Path(__file__).parents[2] / "data_samples" / "formats"


def join(reports, labels, **options):
    return read_reports(
        Upload("reports.csv", reports.encode()), labels=Upload("labels.csv", labels.encode()), **options
    )


def test_abstracts_join_hl7_by_any_of_their_report_numbers():
    read = read_reports(SAMPLES / "reports.hl7", labels=SAMPLES / "naaccr.xml")
    assert read.reports.subsite.tolist() == ["C50.4", "C34.1"]
    assert read.reports.tumor_id.tolist() == ["01", "01"]
    assert "Joined 2 label rows by accession: 2 reports matched." in read.account.lines()


@pytest.mark.parametrize("on", [None, "accession"])
def test_documents_join_by_their_file_names(on):
    reports = read_reports(SAMPLES / "documents.zip", labels=SAMPLES / "labels.csv", on=on).reports
    assert dict(zip(reports.report_id, reports.site, strict=True))["S24-0102"] == "C34"
    assert (reports.patient_id != "").all()


def test_labels_that_lie_in_the_folder_are_not_read_as_reports(tmp_path):
    shutil.copy(SAMPLES / "labels.csv", tmp_path)
    (tmp_path / "S24-0101.txt").write_text("mass")
    assert read_reports(tmp_path, labels=tmp_path / "labels.csv").reports.site.tolist() == ["C50"]


def test_the_unmatched_and_the_ambiguous_are_counted_and_get_no_label():
    read = join(
        "patient,text\n1,a\n1,b\n2,c\n3,d\n4,e\n",
        "patient,tumor_id,site\n1,01,C50\n2,01,C34\n2,02,C18\n4,01,C61.9\n4,02,c619\n5,01,C20\n",
    )
    assert read.reports.site.tolist() == ["C50", "C50", "", "", "C61"]
    assert read.reports.tumor_id.tolist() == ["01", "01", "", "", ""]
    counts = read.account.join
    assert (counts.matched, counts.ambiguous, counts.unmatched, counts.unused_label_rows) == (3, ["2"], 1, 1)


@pytest.mark.parametrize("on", [None, "patient,tumor", ["Patient ID Number", "tumorRecordNumber"]])
def test_patient_and_tumor_match_even_after_a_spreadsheet_took_the_zeros(on):
    read = join(
        "patient_id,tumor_id,text\n007,01,a\n007,02,b\n007,03,c\n",
        "patientIdNumber,tumorRecordNumber,primarySite\n7,2,C341\n7,1,C509\n",
        on=on,
    )
    assert read.reports.site.tolist() == ["C50", "C34", ""]
    assert read.reports.patient_id[0] == "007"
    assert read.account.join.matched_loosely == 2


def test_an_exact_key_wins_over_a_loose_one():
    assert join("id,text\n07,a\n7,b\n", "id,site\n7,C34\n07,C50\n").reports.site.tolist() == ["C50", "C34"]


def test_a_report_that_its_accession_does_not_match_is_not_given_the_patients_tumor():
    read = join("accession,patient,text\nA,1,a\nB,1,b\n", "accession,patient,site\nA,1,C50\n")
    assert read.reports.site.tolist() == ["C50", ""]


def test_any_column_can_be_the_key_or_the_task():
    read = join("Case,text\nx,a\ny,b\n", "case,Stage\ny,II\n", on="Case", tasks="Stage")
    assert read.reports.Stage.tolist() == ["", "II"]


def test_the_labels_file_wins_and_the_account_says_so():
    read = join("id,text,site\n1,a,C34\n", "id,site\n1,C50\n")
    assert (read.reports.site[0], read.account.join.replaced) == ("C50", 1)


@pytest.mark.parametrize(
    ("labels", "on", "cause"),
    [
        ("report_id,site\n1,C50\n", None, "which the reports don't have"),
        ("report_id,site\n1,C50\n", "accession", "looked for 'accession'"),
        ("report_id,colour\n1,red\n", None, "no column that was recognised as a task"),
        ("", None, "labels.csv: the file is empty"),
    ],
)
def test_a_join_that_cannot_work_says_why(labels, on, cause):
    with pytest.raises(InputError, match=cause):
        join("text\nmass\n", labels, on=on)


@pytest.mark.parametrize("key", ["accession", "patient_id", "report_id"])
def test_an_id_joins_only_within_its_lab(key):
    read = join(f"{key},lab,text\n1,North,a\n1,South,b\n1,West,c\n", f"{key},lab,site\n1,south,C34\n1,North,C50\n")
    assert read.reports.site.tolist() == ["C50", "C34", ""]
    assert read.account.join.of_another == ["1"]


def test_a_row_that_two_labs_or_patients_claim_is_listed_unless_it_names_one():
    reports = "id,accession,lab,patient,text\nR1,S1,North,1,a\nR2,S1,South,2,b\nR3,S2,North,3,c\n"
    read = join(reports, "accession,site\nS1,C50\nS2,C34\n")
    assert read.reports.site.tolist() == ["", "", "C34"]
    assert "has the same id): 'R1', 'R2'" in str(read.account)
    one_lab = reports.replace("South", "North")
    assert join(one_lab, "accession,patient,site\nS1,2,C50\n").reports.site.tolist() == ["", "C50", ""]


def test_a_medical_record_number_joins_its_like_and_never_a_registrys_number():
    reports = "MRN,text\n1,a\n2,b\n"
    read = join(reports, "patientIdNumber,site\n1,C50\n")
    assert read.reports.site.tolist() == ["", ""]
    assert "an MRN is no patientIdNumber" in str(read.account)
    both = join(reports, "patientIdNumber,medicalRecordNumber,site\n1,2,C50\n")
    assert both.reports.site.tolist() == ["", "C50"]


def test_a_messages_patient_id_is_not_joined_to_an_abstracts_patient_number():
    read = read_reports(SAMPLES / "reports.hl7", labels=SAMPLES / "naaccr.xml", on="patient_id")
    assert read.reports.subsite.tolist() == ["", ""]
    assert read.account.join.of_another == ["S24-0101", "S24-0102"]


def test_labs_can_be_ignored_where_two_files_name_them_differently():
    files = ("id,lab,text\n1,North,a\n", "id,registry,site\n1,The state,C50\n")
    assert join(*files).reports.site[0] == ""
    assert join(*files, columns={"registry": ""}).reports.site[0] == "C50"
