import csv
import re

import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from dac_core.errors import InputError
from dac_core.reports.codes import NOT_REPORTABLE, naaccr_spelling, normalise, read_label
from dac_core.reports.columns import RECOGNISED_TASKS, STANDARD_TASKS
from dac_core.reports.laterality import forbidden_lateralities, is_paired
from dac_core.reports.names import CodeNames
from dac_core.reports.read import Upload
from dac_core.workflows.read import read_reports

NAMES = CodeNames.load()
SUBSITES = [code for task, code in NAMES.names if task == "subsite"]
MORPHOLOGIES = [code for task, code in NAMES.names if task == "histology"]


def reference(shared, name):
    with (shared / "codes" / f"{name}.csv").open(encoding="utf-8") as stream:
        return {row["code"]: row["name"] for row in csv.DictReader(stream)}


@pytest.mark.parametrize(
    ("task", "spellings", "code"),
    [
        ("subsite", ["C50.9", "c509", "C50,9", " C 50.9 ", "509", "50.9", "C50.9 - Breast, NOS"], "C50.9"),
        ("subsite", ["C61", "C619"], "C61.9"),
        ("site", ["C50", "c509", "50", "50.0", "C50 Breast"], "C50"),
        ("histology", ["8500/3", "8500", "8500.0", "8500,0", "8,500", "M-85003", "8500/2 DCIS"], "8500"),
        ("laterality", ["Left", "L", "2", "2.0", "lt", "2 - Left", "2 Left"], "2"),
        ("grade", ["G2", "II", "2", "Grade II", "g 2", "Moderately differentiated", "moderately-differentiated"], "2"),
        ("grade", ["GX", "9", "unknown"], "9"),
        ("behavior", ["2", "/2", "In situ", "in-situ"], "2"),
        ("grade_pathological", ["h", "H"], "H"),
        ("laterality", ["Not Reportable", "non-reportable", "not_reportable"], NOT_REPORTABLE),
        ("histology", ["", "NA", "#N/A", "null"], ""),
        ("subsite", ["19", "C99.9", "Breast", "C50.91", "C50.9 C34.1", "C50.9 and C34.1"], None),
        ("histology", ["850", "7500", "8500/4", "8500.5", "8500 or 8520"], None),
        ("grade", ["2-3", "II/III", "high", "0", "2 - 3"], None),
        ("laterality", ["7", "left right"], None),
        ("grade_clinical", ["well differentiated"], None),
    ],
)
def test_spellings_of_a_code_are_one_class(task, spellings, code):
    assert {written: normalise(task, written) for written in spellings} == dict.fromkeys(spellings, code)


@given(st.sampled_from(SUBSITES), st.sampled_from([".", ",", ""]), st.sampled_from([str.lower, str.upper]))
def test_any_subsite_in_any_spelling_gives_itself_and_its_site(code, mark, case):
    assert dict(read_label("subsite", case(code.replace(".", mark)))) == {"site": code[:3], "subsite": code}
    assert normalise("subsite", naaccr_spelling("subsite", code)) == code


@given(st.sampled_from(MORPHOLOGIES), st.sampled_from(["/", " / ", ""]), st.sampled_from(["", "M", "M-"]))
def test_any_full_morphology_gives_its_histology_and_behavior(code, mark, prefix):
    stated = dict(read_label("histology", prefix + code.replace("/", mark)))
    assert stated == {"histology": code[:4], "behavior": code[-1]}


@given(st.sampled_from(RECOGNISED_TASKS), st.text("CcGgLRIV0123589./,- ", max_size=6))
def test_normalising_twice_changes_nothing(task, written):
    once = normalise(task, written)
    assert once is None or normalise(task, once) == once


def test_naaccr_spelling_drops_the_point():
    assert [naaccr_spelling("subsite", "C50.9"), naaccr_spelling("histology", "8500")] == ["C509", "8500"]


def test_a_site_whose_subsites_differ_cannot_be_told_paired():
    codes = ["C50", "C61", "C71", "C71.1", "C71.9", "C44.4", "", NOT_REPORTABLE]
    assert [is_paired(code) for code in codes] == [True, False, None, True, False, None, None, None]


def test_paired_sites_agree_with_the_published_list(shared):
    assert {code for code in SUBSITES if is_paired(code)} == set(reference(shared, "paired_sites"))


@pytest.mark.parametrize(
    ("code", "forbidden"),
    {
        "C73.9": "5",
        "C50.9": "05",
        "C50": "05",
        "C34.1": "05",
        "C34.2": "0245",
        "C34.0": "5",
        "C34": "5",
        "C80.9": "123459",
        "C71.1": "0",
        "C71.9": "5",
        "C71": "",
        "C44.5": "0",
        "C44.4": "",
        NOT_REPORTABLE: "",
    }.items(),
)
def test_laterality_follows_seers_manual(code, forbidden):
    assert forbidden_lateralities(code) == set(forbidden)


def read_labels(header, *values):
    return read_reports(Upload("a.csv", "\n".join([f"text,{header}", *(f"mass,{one}" for one in values)]).encode()))


def test_codes_that_a_registry_cannot_report_are_listed_and_become_no_class():
    read = read_labels("subsite,histology,behavior", "C43.9,8720,3", "C78.0,8140/6,", "C50.7,8500,6", "C50.8,8500,3")
    assert read.reports.subsite.tolist() == ["", "", "", "C50.8"]
    assert read.reports.site.tolist() == ["", "", "", "C50"]
    assert read.reports.behavior.tolist() == ["3", "", "", "3"]
    assert "3 subsite values blank ('C43.9', 'C78.0', 'C50.7'): ICD-O-3 has no such site" in str(read.account)
    assert "2 behavior values blank ('8140/6', '6')" in str(read.account)


@pytest.mark.parametrize("written", ["8500/32", "M-8500/32", "850032", "8500/3/2"])
def test_a_morphology_may_have_its_grade_digit(written):
    assert dict(read_label("histology", written)) == {"histology": "8500", "behavior": "3", "grade": "2"}


@pytest.mark.parametrize("date", ["8500-03-01", "8500-03", "8500/03", "3/1/8500", "01.03.8500", "Mar-00", "2410656"])
def test_a_morphology_that_excel_made_a_date_is_left_blank_with_the_cause(date):
    read = read_labels("histology", date)
    assert read.reports.histology[0] == ""
    assert "Excel has turned a code" in str(read.account)


def stems(name):
    return {word[:4] for word in re.findall("[a-z]{3,}", name.lower())} - {"nos", "and", "with", "the"}


@pytest.mark.parametrize(
    ("task", "table"),
    [
        ("subsite", "icdo3_topography"),
        ("histology", "seer_morphology_names"),
        ("laterality", "naaccr_410_laterality"),
        ("behavior", "naaccr_523_behavior"),
        ("grade", "naaccr_440_grade"),
    ],
)
def test_every_published_code_has_a_name_that_shares_a_word_with_the_published_one(shared, task, table):
    published = reference(shared, table)
    assert [code for code, name in published.items() if not stems(name) & stems(NAMES.name(task, code))] == []


def test_no_topography_code_is_invented(shared):
    assert set(SUBSITES) == set(reference(shared, "icdo3_topography"))


def test_every_tcga_label_has_its_own_name_and_is_already_in_our_spelling(shared):
    labels = pd.read_csv(shared / "tcga" / "reports.csv.gz", usecols=STANDARD_TASKS, dtype=str, keep_default_na=False)
    assert set(labels.histology + "/" + labels.behavior) <= set(MORPHOLOGIES)
    for task in STANDARD_TASKS:
        assert all(NAMES.name(task, code) and normalise(task, code) == code for code in set(labels[task]) - {""})


def test_a_histology_is_named_by_its_behavior():
    assert NAMES.label("histology", "8500") == "8500 Invasive ductal carcinoma"
    assert NAMES.name("histology", "8500", "2") == "Ductal carcinoma in situ"
    assert NAMES.name("histology", "8140", "6") == "Adenocarcinoma (coded as metastatic)"
    assert NAMES.name("histology", "9531") == "Meningothelial meningioma"


def test_an_unknown_code_is_shown_bare():
    assert [NAMES.label("site", "C50"), NAMES.label("site", "C43"), NAMES.name("stage", "II")] == [
        "C50 Breast",
        "C43",
        "",
    ]
    assert [NAMES.keyword(code) for code in ("C50.4", "C61", "C43")] == ["breast", "prostat", ""]


def test_a_users_table_replaces_and_adds_names(tmp_path):
    path = tmp_path / "names.csv"
    rows = "Task;Code;Name;Keyword\nsite;c50;Brüste;Mamma\n;8500/2;DCIS;\nstage;II;Regional;\n"
    path.write_text(rows, encoding="cp1252")
    names = CodeNames.load(path)
    assert (names.name("site", "C50"), names.keyword("C50"), names.name("site", "C34")) == ("Brüste", "mamma", "Lung")
    assert (names.name("histology", "8500", "2"), names.name("stage", "II")) == ("DCIS", "Regional")
    assert CodeNames.load().name("site", "C50") == "Breast"


@pytest.mark.parametrize(
    ("rows", "cause"), [("a,b\n1,2\n", "needs the columns"), ("task,code,name\nsite,X1,Y\n", "'X1' is not a site code")]
)
def test_a_bad_table_of_names_is_refused(tmp_path, rows, cause):
    (tmp_path / "names.csv").write_text(rows)
    with pytest.raises(InputError, match=cause):
        CodeNames.load(tmp_path / "names.csv")
