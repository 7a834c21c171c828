import shutil

import numpy as np
import pandas as pd
import pytest

from dac_core.store.comparisons import Comparison, scores_file
from dac_core.workflows.compare import standings as standings_module
from dac_core.workflows.compare.designs import cross_validation
from dac_core.workflows.compare.running import run_comparison
from dac_core.workflows.compare.standings import resample_ahead, standings

MODELS = ("svm", "linear")


@pytest.fixture
def folder(reports, toy, tmp_path):
    reports.loc[::7, "site"] = "C50"  # Errors, so that the resamples differ.
    design = cross_validation(reports, ["site", "laterality"], folds=3, seed=0)
    return run_comparison(design, tmp_path / "comparison", models=MODELS, settings=toy).path


def draws(folder, task="site", **options):
    return standings(Comparison(folder), task, "folds", **options).draws


def fresh(folder, **options):
    shutil.rmtree(folder / "cache")
    return draws(folder, **options)


def test_after_resampling_ahead_no_task_is_resampled_again(folder, monkeypatch):
    expected = {task: draws(folder, task) for task in ("site", "laterality")}
    shutil.rmtree(folder / "cache")
    resample_ahead(Comparison(folder))
    monkeypatch.delattr(standings_module, "resample")
    np.testing.assert_equal({task: draws(folder, task) for task in expected}, expected)


def test_models_that_are_resampled_apart_are_still_paired(folder):
    apart = {model: draws(folder, models=[model])[model] for model in MODELS}
    assert np.ptp(apart["svm"][0]) > 0
    np.testing.assert_equal(apart, fresh(folder))


def test_another_target_is_resampled_anew(folder):
    strict, loose = draws(folder, accuracy=0.99), draws(folder, accuracy=0.6)
    assert not np.array_equal(strict["svm"], loose["svm"], equal_nan=True)
    np.testing.assert_equal(loose, fresh(folder, accuracy=0.6))


def test_changed_scores_are_resampled_anew(folder):
    draws(folder)
    for fold in range(3):
        file = scores_file(folder, "svm", fold)
        pd.read_parquet(file).assign(**{"class1:site": "C99"}).to_parquet(file)
    assert standings(Comparison(folder), "site", "folds").resampled.estimate("svm", "micro_f").value == 0


def test_a_damaged_or_unwritable_cache_changes_nothing(folder):
    expected = draws(folder)
    for file in (folder / "cache").iterdir():
        file.write_text("half")
    np.testing.assert_equal(draws(folder), expected)
    shutil.rmtree(folder / "cache")
    (folder / "cache").write_text("in the way")
    np.testing.assert_equal(draws(folder), expected)
