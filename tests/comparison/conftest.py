import shutil
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from dac_core.cli.models import retrain
from dac_core.models.cnn.settings import PRESETS
from dac_core.triage.certification import Goal
from dac_core.workflows.certify import certify_study
from dac_core.workflows.compare import cross_validation, run_comparison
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


@pytest.fixture(scope="session")
def new_patients(make_reports):
    def made(letter, seed, *, thyroid=False):
        reports = make_reports(60, seed)
        if thyroid:
            reports = reports.assign(
                text=reports["text"].replace("|".join(ORGANS.values()), "thyroid", regex=True), site="C73"
            )
        return reports.assign(**{key: letter + reports[key] for key in ("report_id", "patient_id")})

    return made


@pytest.fixture(scope="session")
def thyroid(new_patients):
    return new_patients("y", 2, thyroid=True)


@pytest.fixture(scope="session")
def made_two_models(make_reports, thyroid, toy, tmp_path_factory):
    out = tmp_path_factory.mktemp("made") / "study"
    reports = make_reports(300).assign(registry=np.resize(["North", "North", "South", "South"], 300))
    settings = replace(toy, epochs=8, learning_rate=0.03)
    study = create_study(reports, out, tasks=["site", "laterality"], preset="quick", settings=settings)
    certify_study(study, Goal(("site",), accuracy=0.6))
    thyroid.to_csv(out.parent / "thyroid.csv", index=False)
    retrain(out, "v2", [out.parent / "thyroid.csv"])
    return out


@pytest.fixture
def two_models(made_two_models, tmp_path):
    """A certified study, and its candidate "v2", which has also learnt from a batch of thyroid reports."""
    return shutil.copytree(made_two_models, tmp_path / "study")
