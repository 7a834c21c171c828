import shutil

import numpy as np
import pandas as pd

from dac_core.store import draw_cache
from dac_core.store.comparisons import ComparisonFolder
from dac_core.workflows.compare.opening import open_folder


def draws(folder, task="laterality", **options):
    return open_folder(folder).standings(task, "folds", **options).draws


def fresh(folder, **options):
    shutil.rmtree(folder / "cache")
    return draws(folder, **options)


def test_after_resampling_ahead_no_task_is_resampled_again(folder, monkeypatch):
    expected = {task: draws(folder, task) for task in ("site", "laterality")}
    shutil.rmtree(folder / "cache")
    open_folder(folder).resample_ahead()
    monkeypatch.delattr(draw_cache, "resample")
    np.testing.assert_equal({task: draws(folder, task) for task in expected}, expected)


def test_models_that_are_resampled_apart_are_still_paired(folder):
    draws(folder)
    next((folder / "cache").iterdir()).unlink()
    apart = draws(folder)
    assert np.ptp(apart["svm"][0]) > 0
    np.testing.assert_equal(apart, fresh(folder))


def test_another_target_is_resampled_anew(folder):
    strict, loose = draws(folder, accuracy=0.99), draws(folder, accuracy=0.6)
    assert not np.array_equal(strict["svm"], loose["svm"], equal_nan=True)
    np.testing.assert_equal(loose, fresh(folder, accuracy=0.6))


def test_changed_scores_are_resampled_anew(folder):
    draws(folder)
    for fold in range(3):
        file = ComparisonFolder(folder).scores_file("svm", fold)
        pd.read_parquet(file).assign(**{"class1:site": "C99"}).to_parquet(file)
    assert open_folder(folder).standings("site", "folds").estimate("svm", "micro_f").value == 0


def test_a_damaged_or_unwritable_cache_changes_nothing(folder):
    expected = draws(folder)
    for file in (folder / "cache").iterdir():
        file.write_text("half")
    np.testing.assert_equal(draws(folder), expected)
    shutil.rmtree(folder / "cache")
    (folder / "cache").write_text("in the way")
    np.testing.assert_equal(draws(folder), expected)
