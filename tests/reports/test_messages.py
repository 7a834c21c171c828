import base64
import json
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from dac_core.errors import InputError
from dac_core.reports.read import Upload, read_reports
from data_samples.formats.build import pdf_bytes

SAMPLES = Path(__file__).parents[2] / "data_samples" / "formats"
HEADER = "MSH|^~\\&|LIS|Lab|||2024||ORU^R01|1|T|2.5.1"
PATIENT = "PID|1||111223333^^^^SS~0042^^^^MR||SURNAME^GIVEN||19000101|F|||1 SAMPLE STREET"


def read_hl7(*segments):
    return read_reports(Upload("a.hl7", "\r".join([HEADER, PATIENT, *segments]).encode()))


def read_diagnosis(value):
    return read_hl7("OBR|1||S1", f"OBX|1|FT|22637-3^Diagnosis^LN||{value}||||||F").reports.text[0]


def read_fhir(**fields):
    return read_reports(Upload("a.json", json.dumps({"resourceType": "DiagnosticReport", **fields}).encode()))


def test_an_hl7_batch_gives_prose_and_synoptic_reports():
    reports = read_reports(SAMPLES / "reports.hl7").reports
    assert reports.accession.tolist() == ["S24-0101", "S24-0102"]
    assert reports.text[0].endswith("lumpectomy.\nInvasive ductal carcinoma, grade 2.\nMargins are clear on H&E.")
    assert reports.text[1].endswith("laterality: Right\nHistologic type: Adenocarcinoma\nTumor size: 2.4 cm")


@pytest.mark.parametrize("name", ["reports.hl7", "naaccr.xml", "fhir.json"])
def test_names_addresses_and_birth_dates_are_in_no_column(name):
    reports = read_reports(SAMPLES / name).reports
    assert reports.patient_id[0] == "00000101"
    assert not [word for word in ("SURNAME", "GIVEN", "STREET", "1900") if word in reports.to_csv()]


@given(st.text("ab |^~\\&\n", min_size=1).map(lambda text: f"a{text}z"))
def test_any_escaped_hl7_text_is_decoded(text):
    escapes = {"|": "F", "^": "S", "~": "R", "\\": "E", "&": "T", "\n": ".br"}
    assert read_diagnosis("".join(f"\\{escapes[c]}\\" if c in escapes else c for c in text)) == text


@pytest.mark.parametrize(
    ("value", "text"),
    [
        (r"one\X0D\\X0A\two", "one\ntwo"),
        (r"4 \XC2\\XB5\m", "4 µm"),
        (r"\H\bold\N\ plain", "bold plain"),
        ("H&E, 10^3, left\\right", "H&E, 10^3, left\\right"),
        ("one~two", "one\ntwo"),
        ("one\ntwo", "one\ntwo"),
    ],
)
def test_hl7_text_as_senders_write_it_loses_nothing(value, text):
    assert read_diagnosis(value) == text


def test_orders_make_one_report_an_accession_without_what_was_withdrawn_or_personal():
    read = read_hl7(
        "OBR|1||S1",
        "OBX|1|TX|22637-3||Surname, Given: first",
        "OBX|2|ST|X^Patient name||SOMEONE",
        "OBX|3|TX|22637-3||wrong||||||D",
        "OBR|2||S2",
        "OBX|1|TX|22637-3||other",
        "OBR|3||S1",
        "NTE|1||addendum",
    )
    assert read.reports.text.tolist() == [": first\naddendum", "other"]
    assert read.reports.patient_id.tolist() == ["0042", "0042"]
    assert "Skipped 1 withdrawn HL7 observation." in read.account.lines()


def test_messages_saved_with_their_transport_framing_are_read():
    message = f"\x0b{HEADER}\r{PATIENT}\rOBR|1||S1\rOBX|1|TX|22637-3||mass\r\x1c\r"
    assert read_reports(Upload("a.dat", message.encode() * 2)).reports.text.tolist() == ["mass", "mass"]


def test_an_embedded_pdf_gives_its_text_not_its_base64():
    data = base64.b64encode(pdf_bytes(["Ductal carcinoma"])).decode()
    assert read_hl7("OBR|1||S1", f"OBX|1|ED|X||^AP^PDF^Base64^{data}").reports.text[0] == "Ductal carcinoma"


def test_naaccr_xml_gives_the_report_text_without_the_registrars_titles():
    read = read_reports(SAMPLES / "naaccr.xml")
    assert read.tasks == ("site", "subsite", "histology", "laterality", "behavior", "grade_pathological")
    assert read.reports.subsite.tolist() == ["C50.4", "C34.1"]
    assert read.reports.text[0] == "Left breast, upper outer quadrant: invasive ductal carcinoma, grade 2."


def test_naaccr_items_can_be_chosen_like_columns():
    read = read_reports(SAMPLES / "naaccr.xml", columns={"text": "textHistologyTitle"}, tasks=["pathReportNumber2"])
    assert read.reports.text[0] == "Duct carcinoma"
    assert read.reports.pathReportNumber2.tolist() == ["", "S24-0102"]


@pytest.mark.parametrize(
    ("xml", "cause"),
    [
        ('<!DOCTYPE NaaccrData [<!ENTITY a "b">]><NaaccrData>&a;</NaaccrData>', "DOCTYPE"),
        ("<NaaccrData>" + "<a>" * 101 + "</a>" * 101 + "</NaaccrData>", "limit of 100 levels"),
        ("<Other/>", "its root is <Other>"),
        ("<NaaccrData><Patient>", "damaged"),
    ],
)
def test_xml_that_is_not_naaccr_is_refused_with_the_cause(xml, cause):
    with pytest.raises(InputError, match=cause):
        read_reports(Upload("a.xml", xml.encode()))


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
    assert "1 FHIR observation that a report refers to but the file lacks" in str(read.account)


def test_a_fhir_narrative_is_the_last_resort():
    assert read_fhir(text={"div": "<div><p>Ductal</p><p>&lt; 2 cm</p></div>"}).reports.text[0] == "Ductal\n< 2 cm"
