import pandas as pd

from dac_core.reports.identity import (
    key_numbers,
    linked_groups,
    may_share_patient,
    patient_keys,
    report_keys,
    text_keys,
    tumor_keys,
)


def table(**columns):
    return pd.DataFrame(columns, dtype=str)


def numbers(keys):
    return key_numbers(keys).tolist()


def test_equal_ids_of_two_issuers_are_two_patients_and_two_reports():
    reports = table(patient_id=["1", "1", "1 ", "", ""], report_id="S1", registry=["A", "B", "a", "A", "A"])
    assert numbers(patient_keys(reports)) == [0, 1, 0, 2, 3]
    assert numbers(report_keys(reports)) == [0, 1, 0, 0, 0]


def test_a_stated_issuer_counts_for_more_than_the_lab_that_sent_the_id():
    reports = table(patient_id="1", patient_issuer=["Hospital", "Hospital", "Clinic"], registry=["A", "B", "A"])
    assert numbers(patient_keys(reports)) == [0, 0, 1]


def test_a_registrys_number_spans_hospitals_and_is_no_medical_record_number():
    types = ["registry number", "registry number", "MRN"]
    assert numbers(patient_keys(table(patient_id="1", patient_id_type=types, registry=["A", "B", ""]))) == [0, 0, 1]


def test_a_tumor_needs_its_patient_and_its_own_number():
    reports = table(patient_id=["1", "1", "1", "1", ""], tumor_id=["1", "1", "2", "", "1"])
    assert numbers(tumor_keys(reports)) == [0, 0, 1, 2, 3]
    assert (tumor_keys(reports) == "").tolist() == [False, False, False, True, True]


def test_a_table_without_keys_has_only_blank_ones():
    reports = table(text=["a", "b"])
    assert [keys(reports).tolist() for keys in (patient_keys, report_keys, tumor_keys)] == [["", ""]] * 3


def test_case_and_spacing_make_no_other_text():
    assert numbers(text_keys(pd.Series(["Two  words", "two words\n", "other", "", " "]))) == [0, 0, 1, 2, 3]


def test_a_patient_may_be_shared_unless_two_issuers_differ():
    known = table(patient_id=["1", "2", ""], registry=["A", "", "A"])
    new = table(patient_id=["1", "1", "1", "2", "3", ""], registry=["A", "B", "", "B", "A", "A"])
    assert may_share_patient(new, known).tolist() == [True, False, True, True, False, False]
    assert may_share_patient(new.assign(patient_issuer="Hospital"), known).tolist()[:2] == [True, False]


def test_splits_keep_apart_the_patients_of_two_labs_but_not_an_id_without_an_issuer():
    reports = table(text=list("abcde"), patient_id=list("11222"), registry=["A", "B", "A", "B", ""])
    assert pd.factorize(linked_groups(reports))[0].tolist() == [0, 1, 2, 2, 2]
