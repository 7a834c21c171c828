import pytest

from dac_core.errors import InputError
from dac_core.workflows.read import read_reports

NO_TEXT = "has no report text"
# For each file, how many reports it holds and a word of the first, or else the cause of its refusal.
EXPECTED = {
    "BreastResBundleEx.json": (1, "papillary"),
    "Bundle-CPDSBundleA.json": (1, "carcinoma"),
    "DiagnosticReport-mii-exa-patho-report.json": (1, "prostata"),
    "MelanomaBundleEx.json": (1, "braf"),
    "diagnosticreport-example-gingival-mass.json": (1, "gingiva"),
    "24-11-000312-2.txt.hl7": (1, "thyroid"),
    "fake-naaccr-hl7.txt": (2, "marrow"),
    "naaccr_vol5_official_samples.txt": (5, "marrow"),
    "obx-Adrenal.hl7": (1, "adrenal"),
    "HL7_AS_NAACCR_XML_V18_ABS.XML": (1, "gross"),
    "HL7_AS_NAACCR_XML_V18_ABS_MULTI_LINES_DATA_1.XML": (1, "lines"),
    "naaccr-xml-items-260.csv": "no column was recognised",
    "naaccr-xml-sample-v180-abstract-10.xml.gz": NO_TEXT,
    "path-text-dictionary.xml": "NAACCR dictionary",
    "standard-file-extension.xml": NO_TEXT,
    "standard-file.xml": NO_TEXT,
    "test-cdata.xml": NO_TEXT,
    "test_Cp1252.xml": (1, "–"),
    "test_UTF-8_with_bom.xml": (1, "µ"),
    "valid_namespace-with-prefix-1.xml": NO_TEXT,
    "xml-reader-one-patient-two-tumors.xml": NO_TEXT,
    "Uterus.pdf": (1, "uterus"),
    "brain-1.pdf": (1, "astrocytoma"),
    "brain-2.pdf": (1, "glial"),
    "colon-1.pdf": (1, "colon"),
    "liver-1.pdf": (1, "liver"),
}


def test_every_public_example_has_an_expectation(shared):
    assert {path.name for path in (shared / "formats").glob("*/*")} == set(EXPECTED)


@pytest.mark.parametrize(("name", "expected"), EXPECTED.items())
def test_a_public_example_gives_its_reports_or_the_cause(shared, name, expected):
    path = next((shared / "formats").glob(f"*/{name}"))
    if isinstance(expected, str):
        with pytest.raises(InputError, match=expected):
            read_reports(path)
        return
    reports = read_reports(path).reports
    assert len(reports) == expected[0]
    assert expected[1] in reports.text[0].lower()
    # The German example comes without the observations that it refers to.
    assert (reports.unreadable != "").any() == ("mii" in name)


def test_no_patient_name_or_street_of_the_hl7_examples_is_read(shared):
    for path in (shared / "formats" / "hl7v2").iterdir():
        patients = [line.split("|") for line in path.read_text().splitlines() if line.startswith("PID")]
        personal = {field.split("^")[0] for fields in patients for field in fields[5:6] + fields[11:12]} - {""}
        table = read_reports(path).reports.to_csv()
        assert personal
        assert not [value for value in personal if value in table]
