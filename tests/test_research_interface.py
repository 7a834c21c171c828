"""Measuring, certifying and drawing from Python."""

import json
import runpy
from dataclasses import replace

import pandas as pd
import pytest

import dac_core
from dac_core.locations import APP_ROOT
from dac_core.models.cnn.settings import PRESETS


def test_evaluate_gives_the_commands_figures(trained_study, dac):
    table = dac_core.open_study(trained_study).evaluate().set_index(["split", "tasks"]).sort_index()
    splits = json.loads(dac("evaluate", trained_study, "--json")[1])["splits"]
    assert len(table) == sum(map(len, splits.values()))
    for split, rows in splits.items():
        for row in rows:
            ours, retained = table.loc[split, ", ".join(row["tasks"])], row["retained_accuracy"]
            assert ours["abstention"] == row["abstention"]["value"]
            assert (ours["retained"], ours["retained_accuracy_low"]) == (retained["total"], retained["low"])


def test_evaluate_reads_a_tables_codes_as_a_files_and_warns_of_training_reports(trained_study, demo_read):
    study, reports = dac_core.open_study(trained_study), demo_read.reports.query("split == 'train' and histology != ''")
    reports = reports[["text", "histology"]].head(50)
    with pytest.warns(UserWarning, match="50 of these reports, which flatters it"):
        table = study.evaluate(reports.astype({"histology": float})).set_index("tasks")
    right = study.predict(reports)["histology_suggested"].to_numpy() == reports["histology"].to_numpy()
    assert table.loc["histology", ["split", "reports", "accuracy"]].tolist() == ["files", 50, right.mean()]
    with pytest.raises(dac_core.DacError, match="no held-out labels"):
        study.evaluate(pd.DataFrame({"text": ["Left breast, a carcinoma that nobody coded"]}))


def test_certify_activates_a_policy_or_says_what_is_within_reach(study_copy):
    study = dac_core.open_study(study_copy)
    policy = study.certify(tasks=["site"], accuracy=0.85)
    with pytest.raises(dac_core.DacError, match="The best accuracy that can be certified is"):
        study.certify("site", accuracy=0.9999)
    assert study.predict("Left breast: invasive ductal carcinoma")["policy"][0] == policy.name == "site-85"
    with pytest.warns(UserWarning, match="allows 50% of the automatic codes to be wrong"):
        study.certify("site", accuracy=0.5)


def test_the_example_makes_the_papers_tables_and_figure(explained_study, tmp_path, monkeypatch, capsys):
    monkeypatch.setitem(PRESETS, "quick", replace(PRESETS["quick"], epochs=2, warmup_epochs=0))
    runpy.run_path(str(APP_ROOT / "examples" / "first_paper.py"))["main"](explained_study, tmp_path)
    first, second, third = (pd.read_csv(tmp_path / f"table{number}.csv") for number in (1, 2, 3))
    assert set(first["tasks"]) == set(dac_core.open_study(explained_study).tasks)
    site = first.set_index(["split", "tasks"]).loc["test", "site"]
    assert 0.5 < site["baseline_accuracy"] < site["baseline_retained_accuracy"]
    assert f"{site['baseline_accuracy']:.1%}" in capsys.readouterr().out
    assert "site, behavior, histology" in set(second["tasks"])
    assert third["pickup_p"].min() < 0.001
    assert "Other labs or years" in (tmp_path / "coverage.svg").read_text(encoding="utf-8")
