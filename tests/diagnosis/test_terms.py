import re
from collections import defaultdict
from pathlib import Path

import pandas as pd

from dac_core import diagnosis
from dac_core.diagnosis.terms import (
    CODES,
    TumorTerm,
    codes_in,
    is_possible,
    organ_terms,
    plausible_subsites,
    regions,
    tumor_terms,
)
from dac_core.diagnosis.vocabulary import WORDS
from dac_core.reports.names import CodeNames


def test_every_term_has_a_site_at_which_it_is_possible():
    for term in tumor_terms():
        subsites = plausible_subsites(term)
        assert subsites, term
        assert all(is_possible(subsite, term.histology) for subsite in subsites), term


def test_a_term_has_one_code_at_a_site():
    codes = defaultdict(set)
    for term in tumor_terms():
        for subsite in plausible_subsites(term):
            codes[term.text.lower(), subsite].add((term.histology, term.behavior))
    assert {key: found for key, found in codes.items() if len(found) > 1} == {}


def test_a_term_is_not_offered_where_it_means_another_code():
    assert "C73.9" in plausible_subsites(TumorTerm("medullary carcinoma", "8345", "3", ("C73",)))
    assert "C50.9" in plausible_subsites(TumorTerm("carcinoma", "8010", "3"))
    assert "C50.9" not in plausible_subsites(TumorTerm("invasive carcinoma", "8010", "3"))


def test_every_organ_has_a_real_code():
    names = CodeNames.load()
    subsites = {organ.subsite for organ in organ_terms()} | {code for region in regions() for code in region[1:]}
    assert [subsite for subsite in subsites if not names.name("subsite", subsite)] == []


def test_impossible_pairs():
    assert not is_possible("C50", "9440")
    assert not is_possible("C71.9", "8140")
    assert is_possible("C16", "9680")
    assert is_possible("C50", "1234")


def test_ranges_are_written_out():
    assert codes_in("C08-C10 C22.1 8500-8501") == ("C08", "C09", "C10", "C22.1", "8500", "8501")


def test_every_published_histology_has_a_term(shared):
    published = pd.read_csv(shared / "codes" / "icdo3_morphology_terms.csv", dtype=str)
    merged_into_other_codes = {"9670", "9728", "9729", "9836"}
    assert set(published["histology"]) - {term.histology for term in tumor_terms()} == merged_into_other_codes


def test_each_row_that_the_code_asks_for_is_in_its_table():
    code = "".join(file.read_text(encoding="utf-8") for file in Path(diagnosis.__file__).parent.glob("*.py"))
    assert set() < set(re.findall(r'CODES\["(.+?)"', code)) <= set(CODES)
    assert set() < set(re.findall(r'WORDS\["(.+?)"', code)) <= set(WORDS)
