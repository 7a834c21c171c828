import json
import os
import shutil
import stat
from dataclasses import replace
from pathlib import Path

import pytest

import dac_core
from dac_core.errors import InputError, StudyError
from dac_core.files import write_text
from dac_core.models.cnn.settings import PRESETS
from dac_core.store.study import StudyFolder
from dac_core.store.word_index import containing
from dac_core.workflows.batches import add_batch
from dac_core.workflows.read import read_reports
from dac_core.workflows.train import create_study

BRIEF = replace(PRESETS["quick"], epochs=4, warmup_epochs=2)


def train(reports, out, **options):
    return create_study(reports, out, **{"tasks": ["site"], "preset": "quick", "settings": BRIEF, **options})


@pytest.mark.skipif(os.name == "nt", reason="Windows has no permission bits")
def test_only_the_owner_can_read_a_study(explained_study):
    paths = [explained_study, *explained_study.rglob("*")]
    assert [path for path in paths if stat.S_IMODE(path.stat().st_mode) & 0o077] == []


def test_a_study_holds_no_pickles(explained_study):
    suffixes = {path.suffix for path in explained_study.rglob("[!.]*") if path.is_file()}
    assert suffixes == {".json", ".parquet", ".safetensors", ".sqlite"}


def test_pages_never_see_training_or_calibration_reports(trained_study):
    study = StudyFolder(trained_study)
    assert set(study.explorable().reports["role"]) == {"tuning", "test", "external"}
    assert (study.reports().groupby("patient_id")["role"].nunique() == 1).all()


def test_a_newer_format_is_refused(study_copy):
    manifest = study_copy / "manifest.json"
    manifest.write_text(json.dumps({"format_version": 99, "layout": "unknown"}))
    with pytest.raises(StudyError, match="newer DAC Explorer"):
        dac_core.open_study(study_copy)


@pytest.mark.parametrize("damaged", ["manifest.json", "models/quick/weights.safetensors"])
def test_damage_is_named(study_copy, damaged):
    (study_copy / damaged).write_bytes(b"[]")
    with pytest.raises(StudyError, match="damaged"):
        dac_core.open_study(study_copy).predict("left breast biopsy")


def test_a_study_is_replaced_only_when_asked(study_copy, demo_read):
    reports = demo_read.reports.head(200)
    with pytest.raises(StudyError, match="already a study"):
        train(reports, study_copy)
    assert train(reports, study_copy, overwrite=True).tasks == ("site",)
    assert [path.name for path in study_copy.parent.iterdir()] == [study_copy.name]


def test_another_folder_is_never_replaced(tmp_path, demo_read):
    (tmp_path / "thesis.txt").write_text("keep me")
    with pytest.raises(StudyError, match="not a study"):
        train(demo_read.reports, tmp_path, overwrite=True)


def test_interrupted_training_leaves_the_old_study_and_nothing_else(study_copy, demo_read):
    def interrupt(stage, done, total):
        if stage == "Scoring":
            raise KeyboardInterrupt

    before = (study_copy / "manifest.json").read_bytes()
    with pytest.raises(KeyboardInterrupt):
        train(demo_read.reports.head(200), study_copy, overwrite=True, progress=interrupt)
    assert (study_copy / "manifest.json").read_bytes() == before
    assert list(study_copy.parent.iterdir()) == [study_copy]


def test_a_failed_write_keeps_the_old_file(tmp_path):
    write_text(tmp_path / "note", "old")
    with pytest.raises(UnicodeEncodeError):
        write_text(tmp_path / "note", "new \ud800")
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == {"note": "old"}


def test_a_task_is_held_at_a_site_where_training_had_no_label_for_it(tmp_path, demo_read):
    reports = demo_read.reports.query("site in ['C50', 'C34'] and planted == ''").head(500).reset_index(drop=True)
    reports = reports.assign(grade=reports["grade"].mask(reports["site"] == "C50", ""))
    study = dac_core.open_study(train(reports, tmp_path / "study", tasks=["site", "grade"]).path)
    table = study.predict(reports["text"])
    held = table["held_reason"].str.contains("no training labels for grade at C50")
    assert held.tolist() == (table["site"] == "C50").tolist()
    assert held.any()
    assert table.loc[held, "grade_abstained"].all()


def test_a_batch_gets_new_row_ids_and_is_searched_as_the_model_reads_it(study_copy, tmp_path):
    file = tmp_path / "new.csv"
    file.write_text(f"report_id,text\nA,Metastatic carcinoma in a lymph-node\nA,{'benign ' * 1500} metastasis\n")
    batch = add_batch(StudyFolder(study_copy), read_reports(file), title="January")
    study = StudyFolder(study_copy)
    assert batch.first_row == study.manifest.batches[0].rows
    assert "1 report is truncated: the model reads the first 1,500 words." in batch.account
    assert study.explorable(batch.name).reports["report_id"].tolist() == ["A", "A"]
    phrases = ["metast", "Lymph node", "static", "'; DROP TABLE x"]
    assert containing(study, batch.name, phrases).to_numpy().tolist() == [[True, True, False, False], [False] * 4]
    assert containing(study, batch.name, ["metast", "node"], whole=True).iloc[0].tolist() == [False, True]
    assert containing(study, batch.name, ["metast"], unread_too=True)["metast"].tolist() == [True, True]


def test_replacing_a_study_never_deletes_a_users_files_or_reviews(tmp_path, demo_read):
    study = shutil.copytree(Path(__file__).parent / "formats" / "1", tmp_path / "study")
    with pytest.raises(StudyError, match="review decisions"):
        train(demo_read.reports, study, overwrite=True)
    (study / "mine.csv").write_text("text")
    with pytest.raises(StudyError, match=r"would delete mine\.csv"):
        train(demo_read.reports, study, overwrite=True)


def test_reports_of_a_single_patient_are_refused(tmp_path, demo_read):
    with pytest.raises(InputError, match=r"left to tune on.*patient ids"):
        train(demo_read.reports.head(40).assign(patient_id="7", registry="A", split=""), tmp_path / "study")


def test_hidden_files_are_passed_over_and_damaged_ones_named(tmp_path):
    path = shutil.copytree(Path(__file__).parent / "formats" / "1", tmp_path / "study")
    store = StudyFolder(path).explanations("training")
    for stray in (store.folder / "._part.parquet", path / "models" / "quick" / "._model.json"):
        stray.write_bytes(b"left by macOS")
    assert len(store.samples_by_row()) == 2
    assert len(dac_core.open_study(path).predict("left breast biopsy")) == 1
    for damaged in (store.files()[0], path / "study.sqlite"):
        damaged.write_bytes(b"cut short" * 20)
    with pytest.raises(StudyError, match=f"explanation file .*{store.files()[0].name}"):
        store.samples_by_row()
    with pytest.raises(StudyError, match=r"study\.sqlite"):
        dac_core.open_study(path).predict("left breast biopsy")
