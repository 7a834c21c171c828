"""An older study is migrated once, on opening. Nothing leaves it half done, or changes a read-only one."""

import json
import os
import shutil
import sqlite3
import stat
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext

import dac_core
from dac_core.errors import StudyError, WriteError
from dac_core.store import manifest
from dac_core.store.database import metadata
from dac_core.store.manifest import FORMAT_VERSION, format_of
from dac_core.store.migrations import opening
from dac_core.store.study import StudyFolder

FORMATS = Path(__file__).parent / "formats"


class Killed(BaseException):
    pass


@pytest.fixture(params=["1", "2"])
def older(request, tmp_path):
    return shutil.copytree(FORMATS / request.param, tmp_path / "older")


@pytest.fixture
def first(tmp_path):
    return shutil.copytree(FORMATS / "1", tmp_path / "first")


def contents(folder):
    return {path.relative_to(folder): path.read_bytes() for path in folder.rglob("[!.]*") if path.is_file()}


def rows(study):
    with closing(sqlite3.connect(study / "study.sqlite")) as database:
        return [
            database.execute(f"SELECT id, time FROM {name}").fetchall() for name in ("review_log", "policy_activations")
        ]


def make_read_only(study):
    for path in (study, *study.rglob("*")):
        path.chmod(0o555 if path.is_dir() else 0o444)


def test_it_is_migrated_by_the_first_opening_and_by_no_other(older):
    kept = rows(older)
    (older / "study.sqlite").chmod(0o640)
    StudyFolder(older)
    migrated = contents(older)
    assert (format_of(older), rows(older)) == (FORMAT_VERSION, kept)
    assert os.name == "nt" or stat.S_IMODE((older / "study.sqlite").stat().st_mode) == 0o640
    assert (StudyFolder(older).policies.active_name(), contents(older)) == ("signed", migrated)
    assert [path.name for path in older.glob(".*") if path.suffix != ".lock"] == []


def test_those_who_open_it_at_once_migrate_it_once(first, monkeypatch):
    migrations, upgrade_files = [], opening.upgrade_files
    monkeypatch.setattr(opening, "upgrade_files", lambda *given: migrations.append(upgrade_files(*given)))
    with ThreadPoolExecutor(4) as pool:  # Threads take the lock as processes do, each with a handle of its own.
        names = set(pool.map(lambda _: StudyFolder(first).policies.active_name(), range(4)))
    assert (names, len(migrations)) == ({"signed"}, 1)


@pytest.mark.parametrize("read_only_next", [False, True])
@pytest.mark.parametrize("renames", range(4))
def test_a_kill_between_any_two_renames_leaves_one_format_or_the_other(first, monkeypatch, renames, read_only_next):
    before, kept, done = contents(first), rows(first), []

    def move(source, target):
        if len(done) == renames:
            raise Killed
        done.append(source.replace(target))

    with monkeypatch.context() as patch:
        patch.setattr(opening, "move", move)
        with pytest.raises(Killed):
            StudyFolder(first)
    if format_of(first) == 1:
        assert {name: (first / name).read_bytes() for name in before} == before
    if read_only_next:
        make_read_only(first)
    study = StudyFolder(first)
    assert (study.policies.active_name(), study.concepts.load()) == ("signed", ())
    assert rows(study.database.path.parent) == kept
    with study.database.reading() as connection:
        assert connection.exec_driver_sql("SELECT count(*) FROM received").scalar() == 5


def test_a_migration_that_fails_changes_nothing(first):
    (first / "predictions" / "quick" / "training.parquet").write_bytes(b"cut short")
    before = contents(first)
    with pytest.raises(StudyError, match=r"training\.parquet is missing or can't be read"):
        StudyFolder(first)
    assert contents(first) == before


def test_a_first_study_that_never_had_a_database_gets_one(first):
    (first / "study.sqlite").unlink()
    assert (StudyFolder(first).policies.active_name(), (first / "study.sqlite").exists()) == ("model", True)


def test_a_later_one_that_lost_its_database_does_not(tmp_path):
    study = shutil.copytree(FORMATS / "2", tmp_path / "study", ignore=shutil.ignore_patterns("study.sqlite"))
    with pytest.raises(StudyError, match=r"study\.sqlite is missing"):
        StudyFolder(study)


def test_a_database_from_an_older_backup_is_migrated_too(tmp_path):
    study = StudyFolder(shutil.copytree(FORMATS / "2", tmp_path / "study"))
    shutil.copy(FORMATS / "2" / "study.sqlite", study.path)
    with StudyFolder(study.path).database.reading() as connection:
        assert MigrationContext.configure(connection).get_current_revision() == str(FORMAT_VERSION)


def test_a_reason_that_a_person_changed_is_kept(first):
    concepts = json.loads((first / "concepts.json").read_bytes())
    concepts[0]["words"].append("spread")
    (first / "concepts.json").write_text(json.dumps(concepts))
    assert [concept.name for concept in StudyFolder(first).concepts.load()] == ["Metastasis"]


@pytest.mark.parametrize("refusal", ["permissions", "the lock"])
def test_a_read_only_study_is_read_but_never_changed(dac, older, monkeypatch, refusal):
    def refuse(*arguments, **options):
        raise PermissionError(13, "Permission denied")

    before = contents(older)
    make_read_only(older) if refusal == "permissions" else monkeypatch.setattr(manifest, "FileLock", refuse)
    assert dac_core.open_study(older).predict("left breast biopsy")["policy"].tolist() == ["signed"]
    assert dac("evaluate", older)[0] == 0
    status, _, messages = dac("calibrate", older, "--use", "model")
    with pytest.raises(WriteError, match="work on a copy"):
        StudyFolder(older).concepts.reset()
    assert (status, contents(older), StudyFolder(older).policies.active_name()) == (1, before, "signed")
    assert f"Can't change the study {older}" in messages
    copy = StudyFolder(older).database.path.parent
    assert os.name == "nt" or not any(path.stat().st_mode & 0o077 for path in (copy, *copy.rglob("*")))


def test_the_private_copy_ends_with_the_process(first, tmp_path):
    (temporary := tmp_path / "temporary").mkdir()
    make_read_only(first)
    code = "import sys; from dac_core.store.study import StudyFolder; print(StudyFolder(sys.argv[1]).database.path)"
    told = subprocess.check_output([sys.executable, "-c", code, first], env=os.environ | {"TMPDIR": str(temporary)})
    assert (told.startswith(bytes(temporary)), list(temporary.iterdir())) == (True, [])


def test_the_migrations_make_the_tables_that_the_code_uses(older, study_copy):
    for study in (older, study_copy):
        with StudyFolder(study).database.reading() as connection:
            differences = compare_metadata(MigrationContext.configure(connection), metadata)
        # SQLite calls a primary key nullable unless it is told otherwise.
        assert [found for found in differences if found[0][0] != "modify_nullable"] == []


def test_the_columns_that_were_named_for_training_are_remembered(older):
    stored = json.loads((older / "manifest.json").read_bytes())
    line = "Columns taken: text from 'Befund', 'Zusatz'; report_id from 'Nr'; patient_id from 'MRN'; site."
    stored["batches"][0]["account"] = [line]
    (older / "manifest.json").write_text(json.dumps(stored))
    assert StudyFolder(older).manifest.columns == {"text": ("Befund", "Zusatz"), "report_id": ("Nr",)}
