"""The XML is checked against NAACCR's own schema and dictionary too."""

import io

import pytest
from lxml import etree

from dac_core.registry.naaccr import list_cell, write_naaccr
from dac_core.reports.names import CodeNames
from dac_core.reports.read import Upload
from dac_core.workflows.read import read_reports

BREAST = {
    "patient_id": "A-17",
    "patient_issuer": "Lakeside",
    "tumor_id": "T9",
    "tumor_number": "1",
    "site": "C50",
    "subsite": "C50.4",
    "histology": "8500",
    "histology_source": "automatic",
    "behavior": "3",
    "laterality": "2",
    "grade": "2",
    "grade_clinical": "L",
    "grade_pathological": "H",
    "review_status": "automatic",
    "report_ids": "; ".join(f"S-{number}" for number in range(7)),
    "specimen_dates": "2017-11-30; ; 2018-02",
    "report_labs": "Lakeside; Hillside",
}
AWKWARD = [
    BREAST,
    BREAST | {"tumor_id": "T12", "tumor_number": "2", "site": "C34"},
    BREAST | {"patient_issuer": "Hillside", "site": "C22", "subsite": ""},
    BREAST | {"patient_id": "1234", "patient_id_type": "registry number", "patient_issuer": ""},
    BREAST | {"patient_id": "x" * 16, "report_ids": "y" * 21, "tumor_number": "100", "grade": "high"},
    BREAST | {"patient_id": "<a>&\x01", "review_note": "z" * 5000},
    *[{"tumor_id": "T20", "site": "C61"}] * 2,
]


def written(records, *record_type):
    stream = io.BytesIO()
    notes = write_naaccr(records, stream, *record_type)
    return stream.getvalue(), " ".join(notes)


def items(element):
    return {item.get("naaccrId"): item.text for item in element.iterfind("{*}Item")}


def test_each_patient_has_its_tumors_and_each_code_its_item():
    root = etree.fromstring(written(AWKWARD)[0])
    assert [len(patient.findall("{*}Tumor")) for patient in root.iterfind("{*}Patient")] == [2, 1, 1, 1, 1, 1, 1]
    tumors = [items(tumor) for tumor in root.iter("{*}Tumor")]
    assert [tumor.get("primarySite") for tumor in tumors[:3]] == ["C504", "C349", None]
    names = ("tumorRecordNumber", "medicalRecordNumber", "histologicTypeIcdO3", "pathReportNumber5")
    assert [tumors[0][name] for name in names] == ["01", "A-17", "8500", "S-4"]
    numbers = [items(patient).get("patientIdNumber") for patient in root.iterfind("{*}Patient")]
    assert numbers[:4] == [None, None, "00001234", None]


def only_tumor(**cells):
    [tumor] = map(items, etree.fromstring(written([BREAST | cells])[0]).iter("{*}Tumor"))
    return tumor


def test_each_report_has_its_number_its_date_and_its_lab_under_one_place():
    tumor = only_tumor(report_ids=list_cell(["a; b", '"c"', "d"]))
    assert {name: value for name, value in tumor.items() if name.startswith("path")} == {
        "pathReportNumber1": "a; b",
        "pathDateSpecCollect1": "2017-11-30",
        "pathReportingFacId1": "Lakeside",
        "pathReportNumber2": '"c"',
        "pathReportingFacId2": "Hillside",
        "pathReportNumber3": "d",
        "pathDateSpecCollect3": "2018-02",
    }


@pytest.mark.parametrize(
    ("issuer", "number"), [("Lakeside", None), ("12D3456789", None), ("7", None), ("Lakeside / 6431234", "0006431234")]
)
def test_only_a_facilitys_number_is_a_reporting_facility(issuer, number):
    assert only_tumor(patient_issuer=issuer).get("reportingFacility") == number


@pytest.mark.parametrize(("dates", "grade"), [("2017", "2"), ("2018-01-01", None), ("2018", None), ("", None)])
def test_item_440_is_only_for_cases_known_to_be_from_before_2018(dates, grade):
    assert only_tumor(specimen_dates=dates).get("grade") == grade


def test_what_does_not_fit_is_named_and_never_cut_short():
    data, notes = written(AWKWARD[4:5])
    [tumor] = map(items, etree.fromstring(data).iter("{*}Tumor"))
    for name in ("medicalRecordNumber", "pathReportNumber", "tumorRecordNumber", "grade "):
        assert name in notes
    assert not {"medicalRecordNumber", "pathReportNumber1", "tumorRecordNumber", "grade"} & set(tumor)
    assert written([BREAST])[1] == ""


def test_it_reads_back_with_its_own_ids_and_where_each_code_came_from():
    read = read_reports(Upload("out.xml", written(AWKWARD)[0])).reports
    for name in ("tumor_id", "site", "histology", "histology_source", "report_ids"):
        assert read[name].tolist() == [record.get(name, "") for record in AWKWARD]
    assert read["patient_id"].tolist()[2:5] == ["A-17", "00001234", "x" * 16]


def test_a_site_alone_becomes_a_subsite_that_exists():
    names = CodeNames.load().names
    data, _ = written([{"site": code} for task, code in names if task == "site"])
    sites = [items(tumor).get("primarySite") for tumor in etree.fromstring(data).iter("{*}Tumor")]
    assert sites.count(None) == 6
    assert all(("subsite", f"{site[:3]}.{site[3]}") in names for site in sites if site)


@pytest.mark.parametrize(("records", "record_type"), [(AWKWARD, "A"), (AWKWARD, "M"), ([], "A")])
def test_it_obeys_naaccrs_schema_and_dictionary(records, record_type, shared):
    folder, root = shared / "codes", etree.fromstring(written(records, record_type)[0])
    etree.XMLSchema(file=folder / "naaccr_data_1.8.xsd").assertValid(root)
    dictionary = etree.parse(folder / "naaccr-dictionary-260.xml").getroot()
    assert root.get("baseDictionaryUri") == dictionary.get("dictionaryUri")
    defined = {item.get("naaccrId"): item.attrib for item in dictionary.iter("{*}ItemDef")}
    for item in root.iter("{*}Item"):
        rule = defined[item.get("naaccrId")]
        assert etree.QName(item.getparent()).localname == rule["parentXmlElement"]
        assert root.get("recordType") in rule["recordTypes"]
        assert len(item.text) <= int(rule["length"])
        assert rule.get("dataType") != "digits" or (item.text.isdigit() and len(item.text) == int(rule["length"]))
