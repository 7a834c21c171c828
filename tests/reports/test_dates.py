import json

import pytest

from dac_core.reports.dates import iso_date
from dac_core.reports.read import Upload
from dac_core.workflows.read import read_reports


@pytest.mark.parametrize(
    "written",
    [
        *("2024-03-25", "2024/3/25", "2024-03-25T23:30:00-05:00", "2024-03-25 08:00", "20240325", "20240325.0"),
        *("202403251430", "20240325143000.12-0500", "25/03/2024", "3/25/24 2:30 PM", "25.3.2024", "25. 3. 2024"),
        *("25 March 2024", "Mar 25, 2024", "25-MAR-24", "25MAR2024", "Monday, March 25, 2024", "45376", "45376.5"),
    ],
)
def test_every_spelling_of_a_day_gives_that_day(written):
    assert iso_date(written) == "2024-03-25"


@pytest.mark.parametrize(
    ("written", "date"),
    {
        **dict.fromkeys(("2024", "2024.0", "20249999", "01/02/2024", "1.2.24"), "2024"),
        **dict.fromkeys(("202403", "2024-03", "20240399", "March 2024", "03/2024", "2024-03-00"), "2024-03"),
        "03/03/2024": "2024-03-03",
        **dict.fromkeys(("", "N/A", "unknown"), ""),
        **dict.fromkeys(("2024-02-30", "99999999", "1900-01-01", "24-01-02", "Mar-24", "12", "soon", "010224"), None),
    }.items(),
)
def test_no_part_of_a_date_is_made_up(written, date):
    assert iso_date(written) == date


@pytest.mark.parametrize(
    ("other", "date", "said"),
    [("25/03/2024", "2024-02-01", "1 February"), ("03/25/2024", "2024-01-02", "2 January"), ("", "2024", "its year")],
)
def test_only_its_column_tells_what_an_ambiguous_date_means(other, date, said):
    read = read_reports(Upload("a.csv", f"Date Collected,text\n01/02/2024,a\n{other},b\nsoon,c\n".encode()))
    assert read.reports.specimen_date.tolist() == [date, other and "2024-03-25", ""]
    assert said in str(read.account)
    assert "specimen_date value blank as not understood: 'soon'" in str(read.account)


def test_naaccr_xml_gives_the_date_to_its_own_report_and_not_to_one_that_it_labels():
    items = {"patientIdNumber": "7", "pathDateSpecCollect1": "20240325", "primarySite": "C509", "textDxProcPath": "a"}
    tumor = "".join(f'<Item naaccrId="{name}">{value}</Item>' for name, value in items.items())
    xml = Upload("a.xml", f"<NaaccrData><Patient><Tumor>{tumor}</Tumor></Patient></NaaccrData>".encode())
    assert read_reports(xml).reports.loc[0, ["specimen_date", "year"]].tolist() == ["2024-03-25", "2024"]
    labelled = read_reports(Upload("a.csv", b"patient_id,text\n7,b\n"), labels=xml).reports
    assert (labelled.site[0], "specimen_date" in labelled) == ("C50", False)


@pytest.mark.parametrize(
    ("collection", "date"), [({"collectedDateTime": "2024-03-20"}, "2024-03-20"), ({}, "2024-03-25")]
)
def test_fhir_gives_the_specimens_date_or_else_the_reports(collection, date):
    report = {"resourceType": "DiagnosticReport", "effectiveDateTime": "2024-03-25T10:00:00Z", "conclusion": "a"}
    report |= {"specimen": [{"reference": "#s"}], "contained": [{"id": "s", "collection": collection}]}
    assert read_reports(Upload("a.json", json.dumps(report).encode())).reports.specimen_date[0] == date
