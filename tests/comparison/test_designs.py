import numpy as np
import pandas as pd
import pytest

from dac_core.errors import InputError
from dac_core.reports.splits import assign_roles
from dac_core.workflows.compare import cross_validation, own_split

TASKS = ["site", "laterality"]


def test_each_report_is_judged_once_and_never_beside_its_patient_or_its_text(reports):
    reports.loc[range(0, 40, 4), "text"] = reports.loc[range(40, 80, 4), "text"].str.upper().to_numpy()
    design = cross_validation(reports, TASKS, folds=5, seed=0)
    assert sorted(np.concatenate([fold.judged for fold in design.folds])) == list(reports.index)
    for fold in design.folds:
        assert sorted(np.concatenate(fold)) == list(reports.index)
        assert all(len(part) for part in fold)
        for key in (reports["patient_id"], reports["text"].str.lower()):
            assert sum(key[part].nunique() for part in fold) == key.nunique()


def test_every_class_is_spread_evenly_over_the_folds_and_tuning_takes_none_away(reports):
    reports.loc[:39, "site"] = np.repeat([f"C{number:02}" for number in range(10)], 4)
    design = cross_validation(reports, TASKS, folds=4, seed=1)
    patients = pd.concat([reports.loc[fold.judged, "site"].value_counts() / 2 for fold in design.folds], axis=1).fillna(
        0
    )
    assert (patients.max(axis=1) - patients.min(axis=1)).max() == 1
    assert all(reports.loc[fold.train, "site"].nunique() == 13 for fold in design.folds)


def test_the_seed_decides_the_folds_and_the_order_of_rows_does_not(reports):
    def first_fold(table, seed):
        return set(table.loc[cross_validation(table, TASKS, folds=3, seed=seed).folds[0].judged, "report_id"])

    assert first_fold(reports, 0) == first_fold(reports.sample(frac=1, random_state=0, ignore_index=True), 0)
    assert first_fold(reports, 0) != first_fold(reports, 1)


def test_a_reviewed_label_and_its_patient_train_but_never_judge(reports):
    design = cross_validation(reports.assign(site_source=["reviewed"] + [""] * 119), TASKS, folds=3, seed=0)
    assert all({0, 1} <= {*fold.train, *fold.tuning} for fold in design.folds)
    assert "went through a review: 2" in design.notes[-1]


def test_the_own_split_is_that_of_training_without_the_calibration_half(reports):
    roles, design = assign_roles(reports, seed=3), own_split(reports, TASKS, seed=3)
    assert [set(roles[part]) for part in design.folds[0]] == [{"train"}, {"tuning"}, {"test"}]
    assert list(design.reports.index) == list(roles.index[roles != "calibration"])


@pytest.mark.parametrize(
    ("tasks", "folds", "message"),
    [([], 3, "no labels"), (TASKS, 1, "from 2 to 100"), (TASKS, 61, "there are 60"), (["grade"], 3, "label for grade")],
)
def test_a_design_that_cannot_work_is_refused(reports, tasks, folds, message):
    with pytest.raises(InputError, match=message):
        cross_validation(reports.assign(grade=["1"] + [""] * 119), tasks, folds=folds, seed=0)


def test_a_split_with_nothing_to_judge_on_is_refused(reports):
    with pytest.raises(InputError, match="nothing to judge"):
        own_split(reports.assign(split="train"), TASKS, seed=0)
