import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from dac_core.errors import InputError
from dac_core.reports.splits import assign_roles, moved_reports

ROLES = ("train", "tuning", "calibration", "test", "external")


def reports(count, **columns):
    return pd.DataFrame({"text": [f"report {number}" for number in range(count)], **columns}, dtype=str)


def sizes(frame, **options):
    return assign_roles(frame, seed=0, **options).value_counts().to_dict()


@pytest.mark.parametrize("columns", [{}, {"patient_id": "", "split": ""}])
def test_the_default_is_60_20_20_with_validation_halved(columns):
    assert sizes(reports(100, **columns)) == {"train": 60, "tuning": 10, "calibration": 10, "test": 20}


def test_a_split_column_is_honoured_as_people_type_it():
    frame = reports(8, split=["Train ", "training", "TEST", "external", "tuning", "calibration", "val", "Validation"])
    roles = assign_roles(frame, seed=0).tolist()
    assert roles[:6] == ["train", "train", "test", "external", "tuning", "calibration"]
    assert sorted(roles[6:]) == ["calibration", "tuning"]
    assert not moved_reports(frame).any()


def test_missing_validation_is_carved_from_train():
    frame = reports(100, split=["train"] * 80 + ["test"] * 20)
    assert sizes(frame) == {"train": 60, "tuning": 10, "calibration": 10, "test": 20}
    assert (assign_roles(frame, seed=0)[80:] == "test").all()


def test_external_reports_stay_out_of_the_shares():
    frame = reports(130)
    counts = sizes(frame, external=pd.Series(frame.index >= 100))
    assert counts == {"train": 60, "tuning": 10, "calibration": 10, "test": 20, "external": 30}


def test_a_chain_of_patients_and_texts_leaves_training_together_and_is_counted():
    frame = pd.DataFrame(
        {
            "text": ["one", "Two  words", "two words\n", "three", "four"],
            "patient_id": ["a", "a", "b", "b", "c"],
            "split": ["train", "", "validation", "test", "train"],
        },
        index=[9, 9, 7, 6, 5],
    )
    assert assign_roles(frame, seed=0).tolist() == ["test"] * 4 + ["train"]
    assert moved_reports(frame).tolist() == [True, False, True, False, False]


def test_blank_texts_link_nobody():
    assert sizes(reports(10).assign(text=""))["train"] == 6


def test_roles_follow_the_seed_and_not_the_order_of_rows():
    frame = reports(60, patient_id=[str(number // 3) for number in range(60)])
    roles = assign_roles(frame, seed=1)
    assert assign_roles(frame.sample(frac=1, random_state=0), seed=1).sort_index().equals(roles)
    assert not assign_roles(frame, seed=2).equals(roles)


def test_an_unknown_split_is_named():
    with pytest.raises(InputError, match="'fold 1'"):
        assign_roles(reports(2, split=["train", "fold 1"]), seed=0)


ROWS = st.tuples(
    st.sampled_from("abcdefghijkl"), st.sampled_from(["", *"mnopqrstu"]), st.sampled_from(["", "validation", *ROLES])
)


@given(st.lists(ROWS, max_size=12))
def test_no_patient_and_no_text_has_two_roles(rows):
    frame = pd.DataFrame(rows, columns=["text", "patient_id", "split"], dtype=str)
    frame["role"] = assign_roles(frame, seed=0)
    assert frame["role"].isin(ROLES).all()
    assert (frame.groupby("text")["role"].nunique() == 1).all()
    assert (frame[frame["patient_id"] != ""].groupby("patient_id")["role"].nunique() == 1).all()
    assert not (frame["role"].eq("train") & ~frame["split"].isin(["", "train"])).any()
