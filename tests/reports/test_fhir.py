import base64
import json
from pathlib import Path

import pytest

from dac_core.errors import InputError
from dac_core.reports.read import Upload
from dac_core.workflows.read import read_reports
from data_samples.formats.build import pdf_bytes

SAMPLES = Path(__file__).parents[2] / "data_samples" / "formats"


def report(**fields):
    return {"resourceType": "DiagnosticReport", **fields}


def observation(name, value, **fields):
    return {"resourceType": "Observation", "id": name, "code": {"text": "Type"}, "valueString": value, **fields}


def attachment(text, content_type="text/plain"):
    return {"contentType": content_type, "data": base64.b64encode(text.encode()).decode()}


def ndjson(name, *resources):
    return Upload(name, "\n".join(map(json.dumps, resources)).encode())


def read_fhir(**fields):
    return read_reports(ndjson("a.json", report(**fields)))


def read_bundle(*resources):
    return read_reports(ndjson("a.json", {"resourceType": "Bundle", "entry": [{"resource": one} for one in resources]}))


def test_a_fhir_bundle_gives_its_findings_and_conclusion():
    assert read_reports(SAMPLES / "fhir.json").reports.text.tolist() == [
        "Tumor site: Left breast, upper outer quadrant\nTumor size: 18 mm\nInvasive ductal carcinoma, grade 2."
    ]


def test_a_printed_fhir_report_is_read_without_the_patients_name():
    form = {"contentType": "application/pdf", "data": base64.b64encode(pdf_bytes(["GIVEN SURNAME", "Mass"])).decode()}
    assert read_fhir(subject={"display": "Given Surname"}, presentedForm=[form]).reports.text[0] == "Mass"


def test_fhir_observations_that_loop_or_are_absent_are_handled():
    loop = {"id": "a", "code": {"text": "Margin"}, "valueString": "clear", "hasMember": [{"reference": "#a"}]}
    read = read_fhir(contained=[loop], result=[{"reference": "#a"}, {"reference": "Observation/absent"}])
    assert read.reports.text[0] == "Margin: clear"
    assert "1 of the report's observations can't be found" in read.reports.unreadable[0]


def test_a_fhir_narrative_is_the_last_resort():
    assert read_fhir(text={"div": "<div><p>Ductal</p><p>&lt; 2 cm</p></div>"}).reports.text[0] == "Ductal\n< 2 cm"


def test_the_printed_report_is_read_beside_the_observations_and_once():
    forms = [attachment("<p>Lobular</p>", "text/html"), attachment("Lobular"), attachment("Addendum")]
    read = read_fhir(contained=[observation("a", "solid")], result=[{"reference": "#a"}], presentedForm=forms)
    assert read.reports.text[0] == "Lobular\n\nAddendum\nType: solid"


def test_a_binary_is_read_and_a_link_to_elsewhere_holds_the_report():
    reports = read_bundle(
        report(id="1", presentedForm=[{"url": "Binary/b"}]),
        report(id="2", presentedForm=[{"url": "Binary/absent"}], conclusion="See the report"),
        {"resourceType": "Binary", "id": "b", **attachment("Lobular")},
    ).reports
    assert reports.text.tolist() == ["Lobular", "See the report"]
    assert [bool(reason) for reason in reports.unreadable] == [False, True]


def test_a_bulk_export_is_resolved_across_its_files_and_within_its_folder():
    files = []
    for lab, finding in (("north", "ductal"), ("south", "lobular")):
        patient = {"resourceType": "Patient", "id": "p", "identifier": [{"system": f"urn:{lab}", "value": "7"}]}
        links = {"subject": {"reference": "Patient/p"}, "result": [{"reference": "Observation/o"}]}
        files += [
            ndjson(f"{lab}/DiagnosticReport.ndjson", report(id="1", **links)),
            ndjson(f"{lab}/Observation.ndjson", observation("o", finding)),
            ndjson(f"{lab}/Patient.ndjson", patient),
        ]
    reports = read_reports(files).reports
    assert reports[["text", "patient_id", "patient_issuer", "status"]].to_numpy().tolist() == [
        ["Type: ductal", "7", "urn:north", "final"],
        ["Type: lobular", "7", "urn:south", "final"],
    ]


@pytest.mark.parametrize(
    "observations",
    [
        [observation("o", "ductal"), observation("o", "lobular")],
        [observation("o", "ductal", subject={"reference": "Patient/other"})],
    ],
)
def test_an_observation_that_is_ambiguous_or_of_another_patient_is_not_taken(observations):
    one = report(subject={"reference": "Patient/p"}, result=[{"reference": "Observation/o"}], conclusion="Mass")
    found = read_reports([ndjson("a.ndjson", one), ndjson("b.ndjson", *observations)]).reports.iloc[0]
    assert found.text == "Mass"
    assert "can't be found" in found.unreadable


@pytest.mark.parametrize(
    ("code", "text", "held"),
    [("C50.4", "(C50.4)", False), ("8520/3", "lobular", False), ("82711006", "82711006", True)],
)
def test_a_coding_without_a_display_is_kept(code, text, held):
    found = read_fhir(conclusionCode=[{"coding": [{"code": code}]}]).reports.iloc[0]
    assert text in found.text
    assert bool(found.unreadable) == held


def test_radiology_is_skipped_and_counted():
    scans = [report(category=[{"coding": [{"code": "RAD"}]}], conclusion="a"), report(code={"text": "CT chest"})]
    read = read_bundle(*scans, report(code={"text": "Surgical pathology, CT guided"}, conclusion="mass"))
    assert read.reports.text.tolist() == ["mass"]
    assert "Skipped 2 imaging reports." in read.account.lines()
    with pytest.raises(InputError, match=r"no pathology report.*2 imaging reports"):
        read_bundle(*scans)


def test_the_resource_type_may_come_last():
    late = {"subject": {"display": "Given Surname"}, "conclusion": "mass " * 2000, "resourceType": "DiagnosticReport"}
    reports = read_reports(Upload("a.json", json.dumps(late, indent=1).encode())).reports
    assert "Surname" not in reports.to_csv()
    assert reports.text[0].startswith("mass")


@pytest.mark.parametrize(
    ("subject", "patient"),
    [
        ({"reference": "Patient/7/_history/1"}, "7"),
        ({"reference": "Patient?identifier=http://lab.example/mrn|7"}, "7"),
        ({"reference": "#patient"}, ""),
        ({"identifier": {"system": "urn:oid:2.16.840.1.113883.4.1", "value": "111223333"}}, ""),
        ({"identifier": {"value": "111-22-3333"}}, ""),
    ],
)
def test_the_patient_id_is_the_patients_own(subject, patient):
    assert read_fhir(subject=subject, conclusion="mass").reports.patient_id[0] == patient


@pytest.mark.parametrize(
    ("stated", "status"),
    {
        "final": "final",
        "amended": "final",
        "appended": "final",
        "partial": "preliminary",
        "unknown": "preliminary",
        "cancelled": "withdrawn",
        "entered-in-error": "withdrawn",
    }.items(),
)
def test_the_status_is_read(stated, status):
    assert read_fhir(id="1", status=stated, conclusion="mass").reports.status[0] == status


def test_an_amended_report_replaces_its_original_under_either_id():
    accession = [{"system": "urn:lab", "value": "S1"}]
    reports = read_bundle(
        report(id="2", identifier=accession, status="amended", issued="2024-03-02T00:00:00Z", conclusion="lobular"),
        report(id="1", identifier=accession, status="final", issued="2024-03-01T00:00:00Z", conclusion="ductal"),
        report(id="3", status="final", meta={"versionId": "10"}, conclusion="new", subject={"reference": "Patient/1"}),
        report(id="3", status="final", meta={"versionId": "9"}, conclusion="old", subject={"reference": "Patient/1"}),
    ).reports
    assert reports.status.tolist() == ["final", "superseded", "final", "superseded"]


@pytest.mark.parametrize(("size", "held"), [(4, False), (8, False), (20, True)])
def test_an_attachment_is_held_against_its_stated_size(size, held):
    assert bool(read_fhir(presentedForm=[attachment("Mass") | {"size": size}]).reports.unreadable[0]) == held


def test_a_group_is_no_patient():
    assert read_fhir(conclusion="Mass", subject={"reference": "Group/1"}).reports.patient_id[0] == ""
