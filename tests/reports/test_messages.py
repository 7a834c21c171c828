import base64
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from dac_core.errors import InputError
from dac_core.reports.formats import naaccr_xml
from dac_core.reports.read import Upload
from dac_core.workflows.read import read_reports
from data_samples.formats.build import pdf_bytes

SAMPLES = Path(__file__).parents[2] / "data_samples" / "formats"
HEADER = "MSH|^~\\&|LIS|Lab|||2024||ORU^R01|1|T|2.5.1"
PATIENT = "PID|1||111223333^^^^SS~0042^^^^MR||SURNAME^GIVEN||19000101|F|||1 SAMPLE STREET"


def read_hl7(*segments):
    return read_reports(Upload("a.hl7", "\r".join([HEADER, PATIENT, *segments]).encode()))


def read_diagnosis(value):
    return read_hl7("OBR|1||S1", f"OBX|1|FT|22637-3^Diagnosis^LN||{value}||||||F").reports.text[0]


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
    assert "Skipped 1 withdrawn HL7 observation: 'S1'." in read.account.lines()


def test_messages_saved_with_their_transport_framing_are_read():
    message = f"\x0b{HEADER}\r{PATIENT}\rOBR|1||S1\rOBX|1|TX|22637-3||mass\r\x1c\r"
    assert read_reports(Upload("a.dat", message.encode() * 2)).reports.text.tolist() == ["mass", "mass"]


def test_an_embedded_pdf_gives_its_text_not_its_base64():
    data = base64.b64encode(pdf_bytes(["Ductal carcinoma"])).decode()
    assert read_hl7("OBR|1||S1", f"OBX|1|ED|X||^AP^PDF^Base64^{data}").reports.text[0] == "Ductal carcinoma"


def read_results(*segments):
    return read_hl7("OBR|1||S1", *segments).reports.iloc[0]


@pytest.mark.parametrize(
    ("segments", "text"),
    [
        (["OBX|1|TX|22637-3||duc", "ADD|tal carci", "ADD|noma||||||F"], "ductal carcinoma"),
        (["OBX|1|TX|22637-3||ductal||||||F", "ADD| carcinoma"], "ductal carcinoma"),
        (["OBX|1|TX|22637-3||A | left | ductal | G2|||N|||F|||2024"], "A | left | ductal | G2"),
        (["OBX|1|TX|22637-3||A | left | ductal"], "A | left | ductal"),
        (["OBX|1|ST|X^Type||ductal|lobular||||||F"], "Type: ductal|lobular"),
        (["OBX|1|TX|22637-3||ductal|||Abnormal|||F"], "ductal"),
        (["NTE|1||left | ductal", "NTE|2||lobular|RE"], "left | ductal\nlobular"),
        ([r"OBX|1|TX|22637-3||ductal\X01\carcinoma"], "ductal carcinoma"),
        (
            ["OBX|1|TX|X^Result||one", "OBX|2|TX|X^Result||two", "OBX|3|TX|Y^Note||three"],
            "Result: one\ntwo\nNote: three",
        ),
        (
            [r"OBX|1|FT|22637-3||{\E\rtf1 duc\E", r"OBX|2|FT|22637-3||\b tal\E\par", "OBX|3|FT|22637-3||G2}"],
            "ductal\nG2",
        ),
        ([r"OBX|1|FT|22637-3||{\rtf1 one}", r"OBX|2|FT|22637-3||{\rtf1 two}"], "one\ntwo"),
        (["OBX|1|TX|22637-3||<p>H&amp;E: <del>ductal</del></p>", "OBX|2|TX|22637-3||<p>lobular</p>"], "H&E:\nlobular"),
        (["OBX|1|ED|X||^TEXT^PLAIN^A^ductal 10^3"], "ductal 10^3"),
        ([f"OBX|1|ED|X||^text^html^Hex^{b'<b>ductal</b>'.hex()}"], "ductal"),
        (["OBX|1|CWE|X^Type||8520/3^^ICDO3"], "Type: Invasive lobular carcinoma (8520/3)"),
    ],
)
def test_hl7_results_are_read_whole(segments, text):
    report = read_results(*segments)
    assert (report.text, report.unreadable, report.status) == (text, "", "final")


@pytest.mark.parametrize("encode", [bytes.hex, lambda data: base64.b64encode(data).decode()], ids=["Hex", "Base64"])
@pytest.mark.parametrize("each_by_itself", [False, True])
def test_documents_in_parts_are_joined(encode, each_by_itself):
    parts = []
    for data in (pdf_bytes(["Ductal carcinoma"]), pdf_bytes(["Margins clear"])):
        whole = data if each_by_itself else encode(data)
        parts += [whole[at : at + 301] for at in range(0, len(whole), 301)]
    name = "Hex" if encode is bytes.hex else "Base64"
    report = read_results(*(f"OBX|1|ED|X||^AP^PDF^{name}^{encode(one) if each_by_itself else one}" for one in parts))
    assert (report.text, report.unreadable) == ("Ductal carcinoma\nMargins clear", "")


@pytest.mark.parametrize(
    ("segments", "missing"),
    [
        (["OBX|2|ED|X||^AP^PDF^Base64^JVBERi0xLjQK||||||F"], "an attachment can't be read"),
        (["OBX|2|ED|X||^AP^PDF^Hex^2550ZZ||||||F"], "damaged or cut short"),
        (["OBX|2|RP|X||report.pdf^^AP^PDF||||||F"], "only points to a document"),
        (["OBX|2|CWE|X^Type||82711006^^SCT||||||F"], "only as a code"),
        (["OBX|2|TX|22637-3||Invasive duc"], "cut short"),
        (["DSC|next"], "one of several parts"),
    ],
)
def test_an_hl7_report_that_is_read_in_part_says_what_is_missing(segments, missing):
    report = read_results("OBX|1|TX|22636-5||Breast mass||||||F", *segments)
    assert report.text.startswith("Breast mass")
    assert missing in report.unreadable


def test_a_message_goes_on_in_the_one_that_its_pointer_names():
    report = read_results("OBX|1|TX|22637-3||duc", "ADD", "DSC|P7", f"{HEADER}||P7", "ADD|tal||||||F")
    assert (report.text, report.unreadable) == ("ductal", "")


def test_each_message_is_read_in_its_own_character_set():
    data = b"".join(
        f"{HEADER}||||||{stated}\rOBR|1||{stated}\rOBX|1|TX|22637-3||{text}\r".encode(encoding)
        for stated, encoding, text in [
            ("8859/2", "iso8859-2", r"złośliwy \XB3\ "),
            ("UNICODE UTF-8", "utf-8", "4 µm"),
            ("8859/5", "iso8859-5", "рак"),
            ("", "cp1252", "“lésion”"),
        ]
    )
    assert read_reports(Upload("a.hl7", data)).reports.text.tolist() == ["złośliwy ł", "4 µm", "рак", "“lésion”"]


@pytest.mark.parametrize(
    ("identifiers", "patient"),
    [
        ('""', ""),
        ("111223333^^^USSSA", ""),
        ("111-22-3333~7^^^^PI", "7"),
        ("111-22-3333^^^^MR", ""),
        ("111223333^^^&2.16.840.1.113883.4.1&ISO~7", "7"),
        ("111223333^^^^MR" + "|" * 16 + "111-22-3333", ""),
    ],
)
def test_neither_a_null_nor_a_social_security_number_is_a_patient_id(identifiers, patient):
    message = f'{HEADER}\rPID|1||{identifiers}\rOBR|1||""\rOBX|1|TX|22637-3||mass'
    report = read_reports(Upload("a.hl7", message.encode())).reports.iloc[0]
    assert (report.patient_id, report.accession, report.report_id) == (patient, "", "1")


def test_hl7_names_the_issuer_of_each_id():
    message = f"{HEADER.replace('Lab', '^12D3456789^CLIA')}\rPID|1||7^^^General\rOBR|1||S1\rOBX|1|TX|22637-3||mass"
    report = read_reports(Upload("a.hl7", message.encode())).reports.iloc[0]
    assert (report.registry, report.report_issuer, report.patient_issuer) == ("12D3456789", "12D3456789", "General")


def test_imaging_orders_are_skipped_and_counted_but_a_guided_biopsy_is_not():
    read = read_hl7(
        "OBR|1||R1|X^Chest" + "|" * 20 + "RAD", "OBX|1|TX|X||nodule", "OBR|2||S1|X^CT guided biopsy", "OBX|1|TX|X||mass"
    )
    assert read.reports.text.tolist() == ["mass"]
    assert "Skipped 1 imaging report: 'R1'." in read.account.lines()


@pytest.mark.parametrize("title", ["Ultrasound guided sampling", "MRI liver", "PET CT"])
def test_a_cancer_is_never_skipped_for_its_orders_title(title):
    [text] = read_hl7(f"OBR|1||S1|X^{title}", "OBX|1|TX|22637-3||Liver: hepatocellular carcinoma.").reports.text
    assert text == "Liver: hepatocellular carcinoma."


def test_a_cancer_outside_an_order_or_in_a_document_message_is_held():
    stray = read_hl7("OBX|1|TX|X||Melanoma", "OBR|1||S1", "OBX|1|TX|22637-3||Nevus").reports
    assert "outside any order" in stray.unreadable[0]
    document = f"{HEADER.replace('ORU^R01', 'MDM^T02')}\r{PATIENT}\rTXA|1|SP\rOBX|1|TX|X||Melanoma\r"
    both = read_reports(Upload("a.hl7", f"{document}{HEADER}\rOBR|1||S1\rOBX|1|TX|X||Nevus".encode())).reports
    assert "of type MDM" in both.unreadable[0]


@pytest.mark.parametrize("between", ["", "\ufeff", "\x1c\x0b", " "])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
def test_messages_that_run_together_are_read_apart(between, encoding):
    messages = [f"{HEADER}\rPID|1||P{at}\rOBR|1||S{at}\rOBX|1|TX|22637-3||MSH2 kept {at}||||||F" for at in range(3)]
    reports = read_reports(Upload("a.hl7", between.join(messages).encode(encoding))).reports
    found = reports[["patient_id", "text", "status", "unreadable"]].to_numpy().tolist()
    assert found == [[f"P{at}", f"MSH2 kept {at}", "final", ""] for at in range(3)]


def test_a_message_that_breaks_off_where_the_next_starts_is_held():
    whole = f"{HEADER}\rOBR|1||S1\rOBX|1|TX|22637-3||Invasive carcinoma||||||F"
    reports = read_reports(Upload("a.hl7", (whole[:-16] + whole.replace("S1", "S2")).encode())).reports
    assert ["breaks off" in reason for reason in reports.unreadable] == [True, False]


@pytest.mark.parametrize(
    ("observed", "collected", "date"),
    [
        ("20240305101500", "", "2024-03-05"),
        ("202403", "", "2024-03"),
        ("20240305", "202403012330-0500^20240302", "2024-03-01"),
    ],
)
def test_hl7_gives_the_specimens_date(observed, collected, date):
    read = read_hl7(f"OBR|1||S1||||{observed}", "OBX|1|TX|22637-3||mass", f"SPM|1{'|' * 16}{collected}")
    assert read.reports[["specimen_date", "registry"]].iloc[0].tolist() == [date, "Lab"]


def test_a_message_that_states_no_character_set_is_read_in_the_one_that_the_user_names():
    data = f"{HEADER}\rOBR|1||S1\rOBX|1|TX|22637-3||rak złośliwy".encode("cp1250")
    assert read_reports(Upload("a.hl7", data), encoding="windows-1250").reports.text[0] == "rak złośliwy"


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


@pytest.mark.parametrize("control", ["\x0b", "\x00", "\x1f", "&#11;", "&#x1;"])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
def test_a_control_character_in_naaccr_xml_costs_no_tumor(control, encoding, monkeypatch):
    monkeypatch.setattr(naaccr_xml, "_BLOCK_CHARACTERS", 7)
    source = (SAMPLES / "naaccr.xml").read_text().replace("Left breast", f"4&#10;µm &amp;{control}breast")
    reports = read_reports(Upload("a.xml", source.replace("UTF-8", encoding).encode(encoding))).reports
    assert reports.text[0].startswith("4\nµm & breast")
    assert len(reports) == 2


def test_a_pdf_is_read_though_it_comes_as_text():
    encoded = base64.b64encode(pdf_bytes(["Ductal carcinoma"])).decode()
    for value in (encoded, f"^AP^PDF^Base64^{encoded}"):
        assert read_results(f"OBX|1|TX|X||{value}||||||F").text == "Ductal carcinoma"


def test_an_item_keeps_its_text_after_an_element_or_a_pdfs_hyphen():
    item = '<Item naaccrId="textDxProcPath">Left<br/>lobular carci\ufffenoma</Item>'
    data = f"<NaaccrData><Patient><Tumor>{item}</Tumor></Patient></NaaccrData>".encode()
    assert read_reports(Upload("a.xml", data)).reports.text[0] == "Left\nlobular carci-\nnoma"
