import shutil
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from dac_core.models.cnn.settings import PRESETS
from dac_core.workflows.compare.designs import cross_validation
from dac_core.workflows.compare.running import run_comparison
from dac_core.workflows.train import create_study

ORGANS = {"C50": "breast", "C34": "lung", "C61": "prostate"}
SIDES = {"1": "right", "2": "left"}


@pytest.fixture(scope="session")
def toy():
    return replace(PRESETS["quick"], embedding_width=8, filters=8, epochs=2, warmup_epochs=1, fine_epochs=1)


@pytest.fixture(scope="session")
def make_reports():
    """Reports that name their organ and side among other words, two to a patient."""

    def made(count=120, seed=0):
        random = np.random.default_rng(seed)
        sites = np.repeat(np.resize(list(ORGANS), count // 2), 2)
        sides = np.repeat(random.choice(list(SIDES), count // 2), 2)
        filler = [" ".join(f"w{number}" for number in random.integers(40, size=8)) for _ in sites]
        texts = [
            f"the {SIDES[side]} {ORGANS[site]} {rest}" for site, side, rest in zip(sites, sides, filler, strict=True)
        ]
        keys = {
            "report_id": [f"r{row}" for row in range(count)],
            "patient_id": [f"p{row // 2}" for row in range(count)],
        }
        return pd.DataFrame({**keys, "text": texts, "site": sites, "laterality": sides}, dtype=str)

    return made


@pytest.fixture
def reports(make_reports):
    return make_reports()


@pytest.fixture(scope="session")
def made_folder(make_reports, toy, tmp_path_factory):
    reports, out = make_reports(), tmp_path_factory.mktemp("made") / "comparison"
    reports.loc[[0, 6], "site"], reports.loc[::5, "laterality"] = "C34", "1"  # Errors, so that the resamples differ.
    design = cross_validation(reports, ["site", "laterality"], folds=3, seed=0)
    run_comparison(design, out, models=["svm", "linear"], settings=toy)
    return out


@pytest.fixture
def folder(made_folder, tmp_path):
    """A three-fold comparison of the two baselines."""
    return shutil.copytree(made_folder, tmp_path / "my folder")


@pytest.fixture(scope="session")
def made_study(make_reports, toy, tmp_path_factory):
    out = tmp_path_factory.mktemp("made") / "study"
    return create_study(make_reports(), out, tasks=["site", "laterality"], preset="quick", settings=toy).path
