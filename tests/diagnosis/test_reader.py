import subprocess
import sys

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from dac_core import DacError, read_diagnosis
from dac_core.diagnosis.terms import organ_terms, plausible_subsites, tumor_terms
from dac_core.diagnosis.vocabulary import is_real_word

REPORT = """CLINICAL HISTORY: Melanoma of the back.
FINAL DIAGNOSIS:
A. Left breast, core biopsy: Invasive ductal carcinoma. Negative for lobular carcinoma in situ.
B. Left axillary lymph node, biopsy: Metastatic carcinoma. Lymphoma cannot be excluded.
ADDENDUM: The diagnosis is amended to invasive lobular carcinoma."""


def test_each_term_has_its_status_and_the_cue_that_gave_it():
    found = [(f.term, f.status, f.cue and REPORT[slice(*f.cue)]) for f in read_diagnosis(REPORT).findings]
    assert found == [
        ("Melanoma", "history", None),
        ("Invasive ductal carcinoma", "replaced", None),
        ("lobular carcinoma in situ", "negated", "Negative for"),
        ("carcinoma", "replaced", None),
        ("Lymphoma", "hedged", "cannot be excluded"),
        ("invasive lobular carcinoma", "affirmed", None),
    ]


def test_sections_and_specimens():
    diagnosis = read_diagnosis(REPORT)
    assert [section.kind for section in diagnosis.sections] == ["history", "diagnosis", "addendum"]
    assert REPORT[diagnosis.sections[-1].start :].startswith("ADDENDUM")
    assert [specimen.heading for specimen in diagnosis.specimens] == [
        "A. Left breast, core biopsy",
        "B. Left axillary lymph node, biopsy",
    ]
    ductal = diagnosis.findings[1]
    assert (ductal.site, ductal.side, ductal.specimen, ductal.section) == ("C50", "left", 0, "diagnosis")


def test_an_amended_tumor_keeps_its_organ_and_side():
    (tumor,) = read_diagnosis(REPORT).tumors
    assert (tumor.subsite, tumor.histology, tumor.behavior, tumor.laterality) == ("C50.9", "8520", "3", "2")


@pytest.mark.parametrize(
    ("written", "mended"),
    [
        ("adenocarcinoma", ""),
        ("ADENO-\nCARCINOMA", ""),
        ("adeno\xadcarci\xad\nnoma", ""),
        ("ade\u0301nocarcinoma", ""),
        ("adenocarcinomas", ""),
        ("adenocarcinorna", "adenocarcinoma"),
        ("aden0carcinoma", "adenocarcinoma"),
        ("adenocarcnoma", "adenocarcinoma"),
    ],
)
def test_offsets_fit_the_text_as_written(written, mended):
    text = f"Colon, \ufb01ne biopsy: {written}."
    (finding,) = read_diagnosis(text).findings
    assert (text[finding.start : finding.end], finding.histology, finding.mended) == (written, "8140", mended)


@pytest.mark.parametrize("word", ["hematoma", "sarcoid", "melanosis", "blastema", "keratoma", "pseudosarcoma"])
def test_a_real_word_is_not_mended_into_a_tumor(word):
    assert read_diagnosis(f"Biopsy: {word}.").findings == ()


def test_real_words_are_told_from_slips():
    assert all(map(is_real_word, ["polypectomy", "Coll", "Branchial", "tumours", "sialadenitis", "abscesses"]))
    assert not any(map(is_real_word, ["carcinorna", "colectorny", "squamoue", "lyhph"]))


def test_coll_is_a_slip_only_after_a_kind_of_cell():
    assert read_diagnosis("Lung: Small coll carcinoma.").tumors[0].histology == "8041"
    assert [finding.mended for finding in read_diagnosis("Date Coll Adenocarcinoma").findings] == [""]


def test_every_listed_term_is_read_as_its_own_code():
    organs = {organ.subsite: organ.text for organ in reversed(organ_terms()) if organ.kind == "name"}
    misread = []
    for term in (term for term in tumor_terms() if term.histology > "8001"):
        organ = next((organs[subsite] for subsite in plausible_subsites(term) if subsite in organs), "Tissue")
        findings = read_diagnosis(f"{organ}, biopsy: {term.text}.").findings
        if not any((f.histology, f.behavior, f.counts) == (term.histology, term.behavior, True) for f in findings):
            misread.append(term.text)
    assert misread == []


PIECES = [
    *REPORT.split(" "),
    *("no", "or", "[ ]", "[x]", "yes", ":", ";", "?", "-\n", "\n", "non", "in", "situ", "skin", "with", "a", "of"),
    *("Addendum:", "tumor", "blasts", "²", "١", "\u0301", "\xad", "\ud800", "ALL", "Specimen:", "Histologic type:"),  # noqa: RUF001
]


@settings(max_examples=200, derandomize=True, deadline=None)
@given(st.lists(st.sampled_from(PIECES) | st.text(max_size=4), max_size=25).map(" ".join))
def test_any_text_is_read_and_its_offsets_hold(text):
    diagnosis = read_diagnosis(text)
    assert all(text[finding.start : finding.end] == finding.term != "" for finding in diagnosis.findings)
    assert all(0 <= part.start < part.end <= len(text) for part in (*diagnosis.sections, *diagnosis.specimens))
    if diagnosis.reportable == "yes":
        assert diagnosis.tumors[0].reportable == "yes"


BENIGN_REMARKS = [
    "No lymphovascular invasion",
    "Margins are negative for carcinoma",
    "Perineural invasion: No",
    "Necrosis: not identified",
    "Lymph node, biopsy: no tumor seen",
    "Status post chemotherapy",
    "Previous biopsy site changes",
    "Chronic inflammation without atypia",
]


@pytest.mark.parametrize("cancer", ["Invasive ductal carcinoma", "Adenocarcinoma", "Melanoma", "Hodgkin lymphoma"])
def test_no_neighbouring_remark_loses_a_cancer(cancer):
    texts = [
        change(between.join(pair))
        for remark in BENIGN_REMARKS
        for pair in ((remark, cancer), (cancer, remark))
        for between in (". ", "\n", " ", ", ", "; ", " - ")
        for change in (str, str.upper, str.lower)
    ]
    assert [text for text in texts if read_diagnosis(text).reportable == "no"] == []


@pytest.mark.parametrize("text", ["", " \n", "12345", "Biopsia de mama: tejido sin alteraciones."])
def test_a_text_with_no_diagnosis_is_never_set_aside(text):
    assert read_diagnosis(text).reportable == "unsure"


def test_what_is_not_text_is_refused():
    with pytest.raises(DacError, match="must be a string"):
        read_diagnosis(None)


def test_reading_a_diagnosis_needs_no_heavy_library():
    code = "import sys, dac_core; dac_core.read_diagnosis('x'); print({'pandas', 'torch'} & set(sys.modules))"
    assert subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stdout.strip() == "set()"
