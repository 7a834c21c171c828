import csv
import re

import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from dac_core.errors import InputError
from dac_core.reports.codes import NOT_REPORTABLE, is_paired, naaccr_spelling, normalise, read_label
from dac_core.reports.columns import RECOGNISED_TASKS, STANDARD_TASKS
from dac_core.reports.names import CodeNames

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
        ("histology", ["8500/3", "8500", "8500.0", "8500,0", "M-85003", "8500/2 DCIS"], "8500"),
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
