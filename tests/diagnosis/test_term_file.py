import pytest

from dac_core import DacError, read_diagnosis
from dac_core.diagnosis.summary import fingerprint
from dac_core.diagnosis.term_file import read_terms


@pytest.mark.parametrize(
    "saved",
    [
        b"term,code\nB\xc3\xa9gin's tumour,8140/3\n",
        b"\xef\xbb\xbfTerm,Code,Site\r\nB\xc3\xa9gin's tumour,M-81403,\r\n,,\r\n",
        b"term;code\r\nB\xe9gin's tumour; 8140/3 \r\n",
        "term\tcode\r\nBégin's tumour\t8140/3\r\n".encode("utf-16"),
    ],
)
def test_a_file_as_excel_saves_it_adds_its_terms(tmp_path, saved):
    (tmp_path / "terms.csv").write_bytes(saved)
    text = "Colon, biopsy: Begin tumor."
    assert read_diagnosis(text).tumors == ()
    assert read_diagnosis(text, terms=tmp_path / "terms.csv").tumors[0].histology == "8140"
    assert read_diagnosis("No Begin tumor.", terms=read_terms(saved)).reportable == "no"


def test_a_registry_s_code_replaces_ours_at_its_sites():
    terms = read_terms(b"term,code,site\nacinar adenocarcinoma,8550/3,C61\ninvasive carcinoma,8010/3,\n")
    read = {
        text: read_diagnosis(text, terms=terms).tumors[0].histology
        for text in ("Prostate: Acinar adenocarcinoma", "Lung: Acinar adenocarcinoma", "Breast: Invasive carcinoma")
    }
    assert list(read.values()) == ["8550", "8551", "8010"]
    assert fingerprint(terms) != fingerprint() == fingerprint(())


@pytest.mark.parametrize(
    ("saved", "cause"),
    [
        (b"name,number\nx,1\n", "term"),
        (b"term,code\nodd tumor,8140\n", "needs a histology and a behavior"),
        (b"term,code\n,8140/3\n", "has no term"),
        (b"term,code,site\nodd tumor,8140/3,colon\n", "not a code such as C50"),
        (b"term,code\ntumor, odd,8140/3\n", "too many cells|cells"),
        (b"term,code\nodd tumor,8140/3\nOdd tumor,8070/3\n", "two different codes"),
    ],
)
def test_a_fault_in_the_file_is_named(saved, cause):
    with pytest.raises(DacError, match=cause):
        read_terms(saved)


def test_a_missing_file_is_named(tmp_path):
    with pytest.raises(DacError, match=r"nowhere\.csv"):
        read_diagnosis("x", terms=tmp_path / "nowhere.csv")
