from dac_core.reports.read import Upload
from dac_core.workflows.read import read_reports


def read(text):
    return read_reports(Upload("reports.csv", text.encode())).reports


def test_not_reportable_in_one_column_fills_the_blank_ones():
    reports = read("text,site,histology,grade\na,Not reportable,,\nb,not reportable,8500,\nc,,,\n")
    assert reports["histology"].tolist() == ["not reportable", "8500", ""]
    assert reports["grade"].tolist() == ["", "", ""]


def test_a_placeholder_is_no_patient():
    assert read("text,patient_id\na,N/A\nb,Unknown\nc,007\n")["patient_id"].tolist() == ["", "", "007"]


def test_columns_named_like_a_studys_own_are_kept():
    assert read("text,role,row\na,consult,7\n").loc[0, ["role (as given)", "row (as given)"]].tolist() == [
        "consult",
        "7",
    ]
