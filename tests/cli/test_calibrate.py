import io
import re

import pandas as pd
import pytest

from dac_core.store.study import StudyFolder

EASY = ("--tasks", "site", "--accuracy", "0.85")


@pytest.fixture
def split_file(demo_read, tmp_path):
    def write(split, change=lambda reports: reports):
        reports = demo_read.reports
        change(reports[reports["split"] == split][:250]).to_csv(tmp_path / f"{split}.csv", index=False)
        return tmp_path / f"{split}.csv"

    return write


def test_predict_applies_the_certified_policy_and_records_it(dac, study_copy, split_file):
    status, out, _ = dac("calibrate", study_copy, *EASY, "--name", "Signed", "--review-minutes", "6")
    assert status == 0
    assert "With 95% confidence, at least 85% of the automatically coded reports have site right." in out
    coded, hours = (int(number.replace(",", "")) for number in re.search(r"about (\S+) are.*saves (\S+)", out).groups())
    assert hours == pytest.approx(coded / 10, abs=0.5)
    _, out, err = dac("predict", study_copy, split_file("test"))
    table = pd.read_csv(io.StringIO(out), keep_default_na=False)
    assert set(table["policy"]) == {"Signed"}
    assert (table["auto_coded"] == (table["held_reason"] == "")).all()
    assert table["held_reason"].str.contains("disagree on site").any()
    assert "drift" not in err


def test_a_target_out_of_reach_changes_nothing_and_offers_one_that_works(dac, study_copy):
    dac("calibrate", study_copy, *EASY)
    status, _, err = dac("calibrate", study_copy, "--accuracy", "0.999")
    assert status == 1
    assert "subsite, histology, laterality and behavior is out of reach" in err
    assert "labelled reports" in err
    assert "as low as 90%" in err
    assert StudyFolder(study_copy).policies.active_name() == "site-85"
    best = float(re.search(r"can be certified is ([\d.]+)%", err)[1]) / 100
    assert dac("calibrate", study_copy, "--accuracy", f"{best:.3f}")[0] == 0
    assert dac("calibrate", study_copy, "--use", "model")[0] == 0
    assert StudyFolder(study_copy).policies.active_name() == "model"


def test_a_target_that_promises_little_is_certified_with_a_warning(dac, study_copy):
    status, _, err = dac("calibrate", study_copy, "--tasks", "site", "--accuracy", "0.0095")
    assert (status, "Warning: A target of 0.95% allows 99.05%" in err) == (0, True)


def test_predict_warns_of_drift_and_still_codes(dac, study_copy, split_file):
    dac("calibrate", study_copy, *EASY)
    status, out, err = dac("predict", study_copy, split_file("external"))
    assert status == 0
    assert re.search("Warning: .* unknown words.* the guarantee may not carry over", err)
    assert len(out.splitlines()) == 251


def test_a_registry_recalibrates_on_a_file_of_its_own(dac, study_copy, split_file):
    def anonymous(reports):
        reports = reports.assign(patient_id="new " + reports["patient_id"], text=reports["text"] + " Signed out.")
        return reports.drop(columns="registry")

    file = split_file("test", anonymous)
    for _ in range(2):
        assert dac("calibrate", study_copy, file, "--tasks", "site", "--accuracy", "0.7", "--registry", "Ours")[0] == 0
    study = StudyFolder(study_copy)
    assert (len(study.manifest.batches), len(study.policies.distinct_tries())) == (2, 1)
    _, out, err = dac("predict", study_copy, file)
    assert "taken to be from Ours" in err
    assert pd.read_csv(io.StringIO(out))["auto_coded"].mean() > 0.5
    assert "can't be compared with themselves" in err
    _, out, err = dac("predict", study_copy, split_file("external"))
    assert not pd.read_csv(io.StringIO(out))["auto_coded"].any()
    assert "outside the policy's scope: 250" in err


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (("--tasks", "stage"), "no data item 'stage'"),
        (("--tasks", ","), "at least one data item"),
        (("--accuracy", "95"), "between 0 and 1"),
        (("--name", "model"), "reserved"),
        (("--use", "lost"), "no policy named 'lost'"),
        (("--use", "model", "--tasks", "site"), "only switches"),
        (("--review-minutes", "-1"), "more than 0"),
    ],
)
def test_a_mistake_gives_a_message_and_costs_no_try(dac, study_copy, arguments, message):
    status, _, err = dac("calibrate", study_copy, *arguments)
    assert status == 1
    assert message in err
    assert StudyFolder(study_copy).policies.distinct_tries() == []
