"""Nothing is lost or mixed up, whatever is refused, killed or run at the same time."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import dac_core
from dac_core import files
from dac_core.errors import StudyError
from dac_core.locations import EXAMPLE_REPORTS
from dac_core.reasons.concepts import Concept
from dac_core.reports.files import Upload
from dac_core.store.lifecycle import explaining_alone
from dac_core.store.study import StudyFolder
from dac_core.workflows.batches import add_batch
from dac_core.workflows.explain import explain_study

RELEASED = Path(__file__).parent / "formats" / "1"
LUNG = EXAMPLE_REPORTS / "lung.txt"


@pytest.fixture
def released(tmp_path):
    return shutil.copytree(RELEASED, tmp_path / "released")


@pytest.fixture
def retrain(dac, tmp_path_factory, demo_read):
    file = tmp_path_factory.mktemp("few") / "reports.csv"
    demo_read.reports.head(30)[["text", "site"]].to_csv(file, index=False)
    return lambda out: dac("train", file, "--out", out, "--preset", "quick", "--overwrite")


def contents(folder):
    return {path.relative_to(folder): path.read_bytes() for path in folder.rglob("[!.]*") if path.is_file()}


def killed_in(code, *arguments):
    prelude = "import os, sys; from pathlib import Path; die = lambda *_, **__: os._exit(9)\n"
    assert subprocess.run([sys.executable, "-c", prelude + code, *map(str, arguments)], check=False).returncode == 9


@pytest.mark.parametrize("refused", ["the new study", "anything"])
def test_a_refused_rename_loses_neither_study(study_copy, retrain, monkeypatch, refused):
    before, replace = contents(study_copy), Path.replace

    def scanner(source, target):
        if target == study_copy and (refused == "anything" or source.suffix == ".tmp"):
            raise PermissionError(13, "Access is denied", str(source))
        return replace(source, target)

    monkeypatch.setattr(Path, "replace", scanner)
    monkeypatch.setattr(files.time, "sleep", lambda seconds: None)
    status, _, messages = retrain(study_copy)
    [new] = study_copy.parent.glob("study-new-*")
    [old] = {*study_copy.parent.iterdir()} - {new}
    assert (status, contents(old), dac_core.open_study(new).tasks) == (1, before, ("site",))
    assert f"whole, at {old}. The new study was kept at {new}." in messages


def test_a_replaced_study_passes_on_what_its_users_set(study_copy, retrain):
    old = StudyFolder(study_copy)
    old.concepts.save([Concept("Treated", ("neoadjuv*",))], edited_from=())
    old.code_names.replace(Upload("names.csv", b"task,code,name\nsite,C50,Mamma\n"))
    old.diagnoses.set_terms(Upload("terms.csv", (RELEASED.parent / "2" / "terms.csv").read_bytes()))
    old.diagnoses.set_switch("off")
    assert retrain(study_copy)[0] == 0
    new = StudyFolder(study_copy)
    assert (new.tasks, new.names.name("site", "C50"), new.concepts.load()[0].name) == (("site",), "Mamma", "Treated")
    assert (new.diagnoses.switch, len(new.diagnoses.terms)) == ("off", 1)


@pytest.mark.parametrize("work", ["its certified policies", "the reports that were added", "a newer DAC Explorer"])
def test_a_study_with_work_that_cannot_be_passed_on_is_not_replaced(dac, study_copy, retrain, work):
    if "policies" in work:
        assert dac("calibrate", study_copy, "--accuracy", "0.8", "--tasks", "site")[0] == 0
    elif "added" in work:
        add_batch(StudyFolder(study_copy), dac_core.read_reports(LUNG), title="Lung")
    else:
        (study_copy / "manifest.json").write_text('{"format_version": 99}')
    before = contents(study_copy)
    status, _, messages = retrain(study_copy)
    assert (status, work in messages, contents(study_copy)) == (1, True, before)


def test_a_study_that_is_being_explained_is_not_replaced(study_copy, retrain):
    with explaining_alone(study_copy):
        status, _, messages = retrain(study_copy)
    assert (status, len(dac_core.open_study(study_copy).tasks)) == (1, 6)
    assert "already explaining" in messages


def test_nothing_of_a_replaced_study_lands_in_the_new_one(study_copy, retrain):
    old = StudyFolder(study_copy)
    explain_study(old, samples=100, limit=1)
    assert retrain(study_copy)[0] == 0
    for change in (lambda: explain_study(old, samples=100, limit=2), lambda: old.policies.activate("model")):
        with pytest.raises(StudyError, match="replaced by another"):
            change()
    assert StudyFolder(study_copy).explanations().files() == []


@pytest.mark.parametrize("state", ["missing", "empty"])
def test_a_lost_database_is_never_taken_for_no_policy(dac, released, state):
    assert dac("calibrate", released, "--use", "signed")[0] == 0
    database = released / "study.sqlite"
    database.unlink() if state == "missing" else database.write_bytes(b"")
    for command in (("predict", released, LUNG), ("calibrate", released, "--use", "model")):
        status, output, messages = dac(*command)
        assert (status, output) == (1, "")
        assert f"{database} is {state}" in messages


@pytest.mark.parametrize("out", ["inbox/march.csv", "inbox/2024/april.csv", "link.csv"])
def test_predictions_never_replace_a_file_of_an_input_folder(dac, trained_study, tmp_path, out):
    (tmp_path / "inbox" / "2024").mkdir(parents=True)
    for name in ("inbox/march.csv", "inbox/2024/april.csv"):
        (tmp_path / name).write_text("text\nLeft breast: carcinoma\n")
    os.link(tmp_path / "inbox/march.csv", tmp_path / "link.csv")
    status, _, messages = dac("predict", trained_study, tmp_path / "inbox", "--out", tmp_path / out)
    assert (status, (tmp_path / out).read_text()) == (1, "text\nLeft breast: carcinoma\n")
    assert "also an input" in messages


def test_the_next_run_clears_what_a_kill_left_but_not_what_is_in_use(dac, released, retrain, tmp_path):
    code = """from dac_core.files import drafting
with drafting(Path(sys.argv[1])) as out, drafting(Path(sys.argv[2])) as study, drafting(Path(sys.argv[3])) as batch:
    out.write_text("patient text"), study.mkdir(), (study / "reports").touch(), batch.touch(), die()"""
    for folder in ("out", "studies"):
        (tmp_path / folder).mkdir()
    killed_in(code, tmp_path / "out/monday.csv", tmp_path / "studies/first", released / "reports/batch-2.parquet")
    assert len(list(tmp_path.rglob("*.tmp"))) == 3
    with files.drafting(tmp_path / "out" / "busy.csv") as in_use:
        in_use.touch()
        dac("predict", released, LUNG, "--out", tmp_path / "out" / "tuesday.csv")
        dac("calibrate", released, "--use", "model")
        retrain(tmp_path / "studies" / "second")
        assert list(tmp_path.rglob("*.tmp")) == [in_use]


def test_a_failed_write_names_its_file(dac, trained_study, tmp_path, monkeypatch):
    def full(descriptor):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(os, "fsync", full)
    status, _, messages = dac("predict", trained_study, LUNG, "--out", tmp_path / "codes.csv")
    assert (status, list(tmp_path.iterdir())) == (1, [])
    assert f"Can't write {tmp_path / 'codes.csv'}: No space left on device." in messages


def test_a_moved_study_is_named_and_not_made_anew(released, tmp_path):
    public, folder = dac_core.open_study(released), StudyFolder(released)
    released.rename(tmp_path / "elsewhere")
    for use in (lambda: public.predict("lung"), lambda: folder.texts("training", [0]), folder.concepts.reset):
        with pytest.raises(StudyError, match="moved") as raised:
            use()
        assert str(released) in str(raised.value)
    assert not released.exists()
