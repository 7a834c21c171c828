import pandas as pd
import pytest

import dac_core
from dac_core.errors import InputError
from dac_core.workflows.train import plan_training


def reports(count, **columns):
    texts = [f"specimen {number} of the {('breast', 'lung')[number % 2]}" for number in range(count)]
    return pd.DataFrame({"report_id": texts, "text": texts, "site": ["C50", "C34"] * (count // 2), **columns})


def test_it_says_what_the_sample_can_certify():
    assert (
        "calibration: 50. Even without one error, they can certify at most 94.1% accuracy; 95% needs at least 59."
        in " ".join(plan_training(reports(500), ["site"]).warnings())
    )
    assert plan_training(reports(1000), ["site"]).warnings() == []


@pytest.mark.parametrize(
    ("columns", "advice", "not_advice"),
    [
        ({"text": "See the attached report"}, "right column was read as the text", "patient ids"),
        ({"patient_id": "7"}, "Check the patient ids", "split column"),
        ({"split": "test"}, "check the split column", "patient ids"),
    ],
)
def test_a_sample_that_cannot_be_split_gets_advice_on_its_own_cause(columns, advice, not_advice):
    with pytest.raises(InputError, match=advice) as raised:
        plan_training(reports(40, **columns), ["site"]).check()
    assert not_advice not in str(raised.value)


def test_python_trains_on_a_table_as_the_shell_does_on_its_file(dac, tmp_path):
    table = reports(40).assign(site=["c509", "C34.1"] * 20, Histology=[8500.0, None, "8140", 8500] * 10)
    table.to_csv(tmp_path / "reports.csv", index=False)
    with pytest.warns(UserWarning, match="too few reports|calibration"):
        study = dac_core.train(table, tmp_path / "python", preset="quick", seed=3)
    messages = dac("train", tmp_path / "reports.csv", "--out", tmp_path / "shell", "--preset", "quick", "--seed", 3)[2]
    assert messages.index("95% needs at least 59") < messages.index("Training")
    assert list(study.predict_proba("lung", "histology")) == ["8140", "8500", "abstain"]
    shell = dac_core.open_study(tmp_path / "shell")
    pd.testing.assert_frame_equal(study.predict(table["text"]), shell.predict(table["text"]))
