"""Whatever may be part of a report is read, or the report is held."""

import base64
import io
import json

import docx
import openpyxl
import pypdfium2
import pytest

from dac_core.reports.formats.extract import Extract
from dac_core.reports.formats.text_clues import as_pathology, several_reports
from dac_core.reports.read import Upload
from dac_core.workflows.read import read_reports
from data_samples.formats.build import pdf_bytes

BENIGN, CANCER = "Skin, back: Seborrheic keratosis.", "On levels: Invasive melanoma."


def read(name, data, **options):
    return read_reports(Upload(name, data.encode() if isinstance(data, str) else data), **options)


def saved(document):
    stream = io.BytesIO()
    document.save(stream)
    return stream.getvalue()


def attachment(data, content_type="text/plain"):
    return {"contentType": content_type, "data": base64.b64encode(data).decode()}


def report(**fields):
    subject = {"reference": "Patient/1"}
    return {"resourceType": "DiagnosticReport", "id": "1", "subject": subject, "conclusion": BENIGN, **fields}


def document(text=CANCER, **fields):
    content = [{"attachment": attachment(text.encode())}]
    return {"resourceType": "DocumentReference", "id": "1", "status": "current", "content": content, **fields}


def read_bundle(*resources):
    return read("a.json", json.dumps({"resourceType": "Bundle", "entry": [{"resource": one} for one in resources]}))


@pytest.mark.parametrize("header", ["Addendum", "Amendment 2", "Supplemental Report", "corrected_dx", "Microscopic"])
@pytest.mark.parametrize("first", ["Report Text", "Final Diagnosis"])
def test_a_column_that_adds_to_the_report_is_read(first, header):
    found = read("a.csv", f'id,{first},{header}\n1,"{BENIGN}",{CANCER}\n2,"{BENIGN}",\n')
    assert (found.account.columns["text"], found.account.other_columns) == ([first, header], [])
    reports = found.reports
    assert reports.text[0].startswith(BENIGN)
    assert reports.text[0].endswith(CANCER)
    assert (reports.text[1], *reports.unreadable) == (BENIGN, "", "")


def test_an_addendum_gets_its_heading_unless_it_is_a_repeat_a_flag_or_a_date():
    rows = f"Mass.,{CANCER},2024\nMass. {CANCER},{CANCER},2024\nMass.,N,2024\nNo melanoma.,Melanoma.,2024\n"
    assert read("a.csv", f"text,Amended,Addendum Date\n{rows}").reports.text.tolist() == [
        f"Mass.\n\nADDENDUM:\n{CANCER}",
        f"Mass. {CANCER}",
        "Mass.",
        "No melanoma.\n\nADDENDUM:\nMelanoma.",
    ]


@pytest.mark.parametrize(
    ("header", "cell", "options", "held"),
    [
        ("Comment", "See levels", {}, True),
        ("Zusatz", CANCER, {}, True),
        ("Zusatz", "deeper levels show an invasive melanoma", {}, True),
        ("Group", "invasive ductal carcinoma", {}, False),
        ("Addendum", CANCER, {"columns": {"text": "text"}}, True),
        ("Addendum", CANCER, {"columns": {"text": "text", "remark": "Addendum"}}, False),
        ("Diagnosis", "seborrheic keratosis", {}, False),
        ("Diagnosis,Site", f"{CANCER},C44", {}, False),
        ("Diagnosis", CANCER, {"labels": Upload("b.csv", b"id,site\n1,C44\n")}, False),
        ("Diagnosis", CANCER, {"columns": {"text": "text"}}, False),
        ("Clinical History", "Prior melanoma", {}, False),
        ("Ward", "Oklahoma Cancer Center", {}, False),
    ],
)
def test_a_column_that_stays_out_holds_the_report_if_it_may_be_part_of_it(header, cell, options, held):
    found = read("a.csv", f'id,text,{header}\n1,"{BENIGN}",{cell}\n', **options).reports.iloc[0]
    assert (found.text, "may be part" in found.unreadable) == (BENIGN, held)


def test_an_addendum_beside_an_empty_text_is_held():
    assert "own text is empty" in read("a.csv", f"text,Addendum\n,{CANCER}\n").reports.unreadable[0]


def test_a_sheet_of_addenda_is_read_and_one_of_labels_is_listed():
    book = openpyxl.Workbook()
    sheets = {"Reports": ["id", "MRN", "lab", "text"], "Late": ["id", "Addendum"], "Codes": ["id", "Site", "Dx"]}
    for title, header in sheets.items():
        sheet = book.create_sheet(title)
        sheet.append(header)
        sheet.append([*["7"] * (len(header) - 1), f"from {title}"])
    found = read("a.xlsx", saved(book))
    assert found.reports.text.tolist() == ["from Reports", "from Late"]
    assert found.account.skipped_lines() == ["Skipped 1 sheet as hidden or without reports: 'Codes'."]


@pytest.mark.parametrize(
    "fields",
    [
        {"presentedForm": [attachment(BENIGN.encode()), attachment(pdf_bytes([CANCER]), "application/pdf")]},
        {"presentedForm": [attachment(BENIGN.encode())], "text": {"status": "additional", "div": CANCER}},
        {"note": [{"text": CANCER}]},
        {"media": [{"link": {"reference": "#m"}}], "contained": [{"id": "m", "content": attachment(CANCER.encode())}]},
    ],
)
def test_each_part_of_a_fhir_report_is_read_once(fields):
    assert sorted(read_bundle(report(**fields)).reports.text[0].split()) == sorted(f"{BENIGN} {CANCER}".split())


@pytest.mark.parametrize("second", [{"url": "Binary/absent"}, attachment(b"<ClinicalDocument/>", "text/xml")])
def test_a_second_attachment_that_cannot_be_read_holds_the_report(second):
    results = {"result": [{"reference": "#o"}], "contained": [{"id": "o", "valueString": "Skin"}]}
    assert read_bundle(report(presentedForm=[attachment(BENIGN.encode()), second], **results)).reports.unreadable[0]


@pytest.mark.parametrize(
    "resources",
    [
        [report(), document(subject={"reference": "Patient/1"}, type={"coding": [{"code": "11526-1"}]})],
        [report(contained=[document()])],
        [
            report(),
            report(resourceType="Composition", conclusion="", section=[{"section": [{"text": {"div": CANCER}}]}]),
        ],
    ],
)
def test_a_fhir_document_is_a_report_of_its_own(resources):
    reports = read_bundle(*resources).reports[["text", "patient_id", "status", "unreadable"]]
    assert reports.to_numpy().tolist() == [[text, "1", "final", ""] for text in (BENIGN, CANCER)]


def test_a_documents_kind_and_status_count():
    note = {"text": "Progress note"}
    found = read_bundle(
        document(id="a", docStatus="preliminary"),
        document(id="b", status="entered-in-error"),
        document(id="c", type=note),
        document("Feels well.", id="d", type=note),
    )
    assert found.reports.status.tolist() == ["preliminary", "withdrawn", "final"]
    assert "not pathology" in found.reports.unreadable[2]
    assert "Skipped 1 document of another kind: 'DocumentReference/d'." in found.account.lines()


@pytest.mark.parametrize(("value", "patient", "counts"), [(CANCER, 1, True), (CANCER, 2, False), ("70 kg", 1, False)])
def test_an_observation_of_no_report_joins_the_only_one_or_holds_several(value, patient, counts):
    subject = {"reference": f"Patient/{patient}"}
    stray = {"resourceType": "Observation", "id": "o", "subject": subject, "valueString": value}
    assert (value in read_bundle(report(), stray).reports.text[0]) == counts
    found = read_bundle(report(), report(id="2"), stray)
    assert bool(found.reports.unreadable[0]) == counts
    assert "Skipped 1 FHIR observation that no report refers to: 'o'." in found.account.lines()


@pytest.mark.parametrize(
    ("category", "title", "text", "outcome"),
    [
        ("", "US guided thyroid", CANCER, "read"),
        ("", "CT needle sampling, lung", CANCER, "read"),
        ("SP", "MRI breast", CANCER, "read"),
        ("", "MRI breast", "DCIS", "held"),
        ("", "Ultrasound thyroid", "Nodule: papillary carcinoma", "held"),
        ("RAD", "CT guided biopsy", "Four passes", "held"),
        ("RAD", "Chest", "Lung, biopsy: SCC", "held"),
        ("RAD", "Chest", "Suspicious for carcinoma. Biopsy is advised.", "skipped"),
        ("", "CT soft tissue neck", "IMPRESSION: no nodes", "skipped"),
    ],
)
def test_a_title_alone_never_skips_a_report(category, title, text, outcome):
    kept = as_pathology(Extract(text), [category], [title])
    assert ("skipped" if kept is None else "held" if kept.missing else "read") == outcome


@pytest.mark.parametrize(
    ("first", "second", "several"),
    [
        ("MRN: 61", "MRN 62", True),
        ("Patient: TEST, ONE", "Patient: TEST, TWO", True),
        ("Name: One Test", "Name: Two B. Test", True),
        ("DOB: 01.02.1950", "DOB: 01.03.1950", True),
        ("Accession #: X1", "Accession #: X2", True),
        ("S26-12", "S26-13", True),
        ("MRN\n61", "MRN\n62", True),
        ("Patient:\nTEST, ONE", "Patient:\nTEST, TWO", True),
        ("Ward 3  Name: One Test", "Ward 3  Name: Two Test", True),
        ("Surname: One", "Surname: Two", True),
        ("Chart # 40061", "Chart # 40062", True),
        ("Lab No: 26/0012", "Lab No: 26/0013", True),
        ("Specimen #: S26-12-A", "Specimen #: S26-12-B", False),
        ("Specimen #1", "Specimen #2", False),
        ("MRN: 61", "See the medical record\n2. Colon", False),
        ("Patient: TEST, ONE  MRN: 0061", "Patient: One Test  MRN: 61", False),
        ("MRN: 61  Accession: X1", "Outside MRN: 9  Prior accession: X0", False),
        ("A10-12 margins", "A13-15 nodes", False),
    ],
)
def test_two_headers_are_of_two_reports_unless_they_agree(first, second, several):
    assert bool(several_reports(f"{first}\nDIAGNOSIS: {CANCER}\n{second}\nDIAGNOSIS: {BENIGN}")) == several


def test_a_document_of_several_patients_is_held():
    found = read("a.pdf", pdf_bytes(["MRN: 61", CANCER, "MRN: 62", BENIGN])).reports.iloc[0]
    assert "several patients" in found.unreadable


def test_an_attachment_of_several_patients_is_held():
    both = attachment(f"MRN: 61\n{CANCER}\nMRN: 62\n{BENIGN}".encode())
    assert "several patients" in read_bundle(report(presentedForm=[both])).reports.unreadable[0]


def test_a_document_of_any_kind_that_cannot_be_read_is_held():
    scan = document(id="2", type={"text": "Outside record"}, content=[{"attachment": {"url": "Binary/absent"}}])
    assert "only points to its document" in read_bundle(report(), scan).reports.unreadable[1]


def test_an_hl7_note_before_the_order_that_names_a_tumor_holds_the_report():
    message = f"MSH|^~\\&|||||||ORU^R01\rPID|||1\rNTE|||{CANCER}\rOBR|||S1\rOBX|1|TX|||{BENIGN}||||||F\r"
    assert "outside any order" in read("a.hl7", message).reports.unreadable[0]


def test_a_terminals_colours_are_no_part_of_the_text():
    assert read("a.txt", "\x1b[1;31mInvasive\x1b[0m melanoma\x1b[K").reports.text[0] == "Invasive melanoma"


def test_a_table_without_rows_is_listed_as_skipped():
    found = read_reports([Upload("a.csv", b"id,text\n"), Upload("b.txt", CANCER.encode())])
    assert found.account.skipped_lines() == ["Skipped 1 file without a report: 'a.csv'."]


def test_a_comment_in_word_is_read():
    word = docx.Document()
    word.add_comment(word.add_paragraph(BENIGN).runs[0], CANCER)
    assert read("a.docx", saved(word)).reports.text[0] == f"{BENIGN}\n{CANCER}"


def test_a_document_that_holds_another_is_held():
    pdf = pypdfium2.PdfDocument(pdf_bytes([BENIGN]))
    pdf.new_attachment("addendum.txt").set_data(CANCER.encode())
    files = {
        "a.pdf": saved(pdf),
        "a.rtf": rf"{{\rtf1 {BENIGN}{{\footnote {CANCER}}}}}",
        "a.html": f'<html>{BENIGN}<iframe src="addendum.pdf"></iframe></html>',
    }
    for name, data in files.items():
        assert "was not read" in read(name, data).reports.unreadable[0]
