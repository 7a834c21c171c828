import io
import re

import docx
import pypdfium2
import pytest
from docx.shared import Inches
from PIL import Image, ImageDraw, ImageFont, ImageOps

from dac_core.errors import InputError
from dac_core.reports.formats import scans
from dac_core.reports.read import Upload
from dac_core.workflows.read import read_reports
from data_samples.formats.build import pdf_bytes

WHOLE_PAGE = "612 0 0 792 0 0 cm /Gray Do"


@pytest.fixture
def without_ocr(monkeypatch):
    monkeypatch.setattr(scans, "has_ocr", lambda: False)


@pytest.fixture
def with_ocr():
    if not scans.has_ocr():
        pytest.skip("the OCR extra is not installed")


def read_pdf(lines, **extras):
    return read_reports(Upload("a.pdf", pdf_bytes(lines, **extras))).reports.iloc[0]


def field(kind, value, top):
    return f"<< /Subtype /Widget /FT /{kind} /T (f{top}) /V ({value}) /Rect [200 {top - 12} 500 {top}] >>"


def fax(kind):
    image = Image.new("L", (600, 600), 255)
    ImageDraw.Draw(image).text((20, 15), "Left breast\nInvasive ductal carcinoma", font=ImageFont.load_default(32))
    stream = io.BytesIO()
    image.save(stream, kind)
    return stream.getvalue()


def test_form_fields_are_read_under_their_headings():
    report = read_pdf(["History:", "Diagnosis:"], annotations=field("Tx", "lobular", 732) + field("Tx", "mass", 746))
    assert (report.text, report.unreadable) == ("History: mass\nDiagnosis: lobular", "")


@pytest.mark.parametrize(
    ("annotation", "missing"),
    [(field("Btn", "Off", 746), "tick boxes"), ("<< /Subtype /StrikeOut /Rect [50 735 90 745] >>", "struck out")],
)
def test_marks_that_change_what_the_text_means_hold_the_report(annotation, missing):
    assert missing in read_pdf(["Carcinoma"], annotations=annotation).unreadable


def test_a_hyphen_at_the_end_of_a_line_stays_there():
    assert read_pdf(["Ductal carci-", "noma"]).text == "Ductal carci-\nnoma"


@pytest.mark.usefixtures("without_ocr")
def test_without_the_extra_a_scan_says_how_to_install_it():
    for upload in (Upload("a.pdf", pdf_bytes([], drawing=WHOLE_PAGE)), Upload("a.tif", fax("TIFF"))):
        with pytest.raises(InputError, match=r"scan.*pip install \"\.\[ocr\]"):
            read_reports(upload)


@pytest.mark.usefixtures("without_ocr")
def test_a_scan_under_a_fax_header_or_in_word_is_held():
    assert (
        "page 1 of the PDF is a scan" in read_pdf(["From the lab, page 1 of 1 " * 3] * 3, drawing=WHOLE_PAGE).unreadable
    )
    document, stream = docx.Document(), io.BytesIO()
    document.add_paragraph("See below").add_run().add_picture(io.BytesIO(fax("PNG")), Inches(6), Inches(8))
    document.save(stream)
    assert "may be a scan" in read_reports(Upload("a.docx", stream.getvalue())).reports.unreadable[0]


@pytest.mark.usefixtures("without_ocr")
@pytest.mark.parametrize(
    ("lines", "drawing"),
    [
        (["Carcinoma"], "100 0 0 50 400 700 cm /Gray Do"),
        (["Invasive ductal carcinoma"] * 20, WHOLE_PAGE),
        ([], f"{WHOLE_PAGE} Q q BT 3 Tr /F1 10 Tf 50 400 Td (Carcinoma) Tj ET"),
    ],
    ids=["logo", "background", "searchable scan"],
)
def test_an_image_that_hides_no_text_holds_nothing(lines, drawing):
    assert read_pdf(lines, drawing=drawing).unreadable == ""


@pytest.mark.usefixtures("with_ocr")
def test_a_scan_is_read_by_ocr_and_marked(monkeypatch):
    monkeypatch.setattr(scans, "LONGEST_SIDE", 600)
    read = read_reports([Upload("a.pdf", fax("PDF")), Upload("b.tif", fax("TIFF")), Upload("c.txt", b"mass")])
    assert read.reports.text.tolist() == ["Left breast\nInvasive ductal carcinoma"] * 2 + ["mass"]
    assert read.reports.read_by_ocr.tolist() == ["yes", "yes", ""]
    assert (read.reports.unreadable == "").all()
    assert "Read 2 reports by OCR" in str(read.account)


@pytest.mark.usefixtures("with_ocr")
@pytest.mark.parametrize("degrees", [90, 180, 270])
def test_a_real_scan_is_read_upright_however_it_lies(shared, degrees):
    """The top of a page, without its text layer. The whole page would take many seconds."""
    page = pypdfium2.PdfDocument(shared / "formats" / "pdf" / "colon-1.pdf")[0]
    image, stream = page.render(scale=2, crop=(80, 545, 250, 142)).to_pil(), io.BytesIO()
    ImageOps.pad(image, (image.width, image.width), color="white").rotate(degrees).save(stream, "PNG")
    report = read_reports(Upload("a.png", stream.getvalue())).reports.iloc[0]
    assert re.search(r"(?is)specimen.*proximal margin.*clinical notes.*left colon.*gross", report.text)
    assert report.unreadable == ""
