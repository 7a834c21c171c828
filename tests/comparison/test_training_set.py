import pandas as pd
import pytest

from dac_core.reports.retraining import TEXT_KEY, choose_training_set, identities

COLUMNS = ["report_id", "patient_id", "registry", "text", "site"]
FIRST = pd.DataFrame(
    [
        ["a", "trains", "North", "left lung", "C34", "train"],
        ["b", "tunes", "North", "right lung", "C34", "tuning"],
        ["c", "calibrates", "North", "left breast", "C50", "calibration"],
        ["d", "tests", "North", "right breast", "C50", "test"],
        ["e", "", "South", "prostate", "C61", "external"],
    ],
    columns=[*COLUMNS, "role"],
)
NOTHING = pd.DataFrame(columns=[TEXT_KEY], dtype=str)


def learn(*rows, reserved=(), learnt=NOTHING, **columns):
    offered = pd.DataFrame(rows, columns=COLUMNS).assign(**columns)
    flags = offered["report_id"].isin(reserved)
    training_set = choose_training_set(FIRST, offered, ["site"], reserved=flags, learnt=learnt)
    return training_set.reports[~training_set.repeats].set_index("report_id")["site"].to_dict()


@pytest.mark.parametrize(
    ("row", "columns"),
    [
        (["x", "tunes", "North", "new words", "C34"], {}),
        (["x", "calibrates", "north", "new words", "C34"], {}),
        (["x", "tests", "", "new words", "C34"], {}),
        (["x", "tests", "North", "new words", "C34"], {"patient_issuer": "North General Hospital"}),
        (["x", "other", "West", " Right\nBREAST", "C50"], {}),
        (["e", "", "South", "prostate, corrected", "C61"], {}),
    ],
)
def test_a_held_out_patient_text_or_report_that_comes_back_never_trains(row, columns):
    assert learn(row, **columns) == {"a": "C34"}


def test_nor_does_another_report_of_a_patient_who_has_a_held_out_text():
    rows = [["x", "new", "West", "right breast", "C50"], ["y", "new", "West", "new words", "C50"]]
    assert learn(*rows) == {"a": "C34"}


def test_new_patients_train_as_does_another_labs_patient_with_the_same_id():
    rows = [["x", "new", "North", "colon", "C18"], ["y", "tests", "West", "rectum", "C20"]]
    assert learn(*rows) == {"a": "C34", "x": "C18", "y": "C20"}


def test_a_reserved_report_holds_its_patient_out_unless_a_model_has_learnt_from_them():
    rows = [["x", "new", "North", "colon", "C18"], ["y", "new", "North", "rectum", "C20"]]
    assert learn(*rows, reserved=["x"]) == {"a": "C34"}
    earlier = identities(pd.DataFrame(rows[1:], columns=COLUMNS))
    assert set(learn(*rows, reserved=["x"], learnt=earlier)) == {"a", "x", "y"}
    assert set(learn(["x", "trains", "North", "colon", "C18"], reserved=["x"])) == {"a", "x"}


def test_automatic_codes_teach_nothing():
    assert learn(["x", "new", "North", "colon", "C18"], site_source="automatic") == {"a": "C34"}


def test_a_report_that_comes_again_trains_once_with_its_most_trusted_and_latest_label():
    again = [[name, "trains", "North", "left lung", code] for name, code in (("x", "C38"), ("y", "C39"))]
    assert learn(*again) == {"y": "C39"}
    assert learn(*again, site_source=["reviewed", ""]) == {"y": "C38"}
