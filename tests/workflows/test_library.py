import pandas as pd
import pytest

from dac_core.errors import InputError
from dac_core.jobs.job import Job
from dac_core.workflows.library import demo_path, known_studies, new_study_path, note_use, studies_folder, suggest_name


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    monkeypatch.setenv("DAC_HOME", str(tmp_path / "home"))
    return tmp_path / "home"


def study_at(path):
    path.mkdir(parents=True)
    (path / "manifest.json").touch()
    return path


@pytest.mark.parametrize("name", ["Breast 2024", "Zürich (v1.2)", "console", "東京"])
def test_a_usual_name_is_the_name_of_the_folder(name):
    assert new_study_path(f" {name} ") == studies_folder() / name


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        (" ", "Give the study a name"),
        *((f"a{mark}b", "can't hold") for mark in '/\\:*?"<>|\t'),
        *((name, "full stop") for name in ("..", ".hidden", "last.")),
        *((name, "Windows keeps") for name in ("CON", "nul.txt", "Com1", "lpt²", "aux .x")),
        ("x" * 51, "up to 50"),
        ("Demo", "already"),
    ],
)
def test_a_name_that_some_system_would_not_take_is_refused(name, cause):
    with pytest.raises(InputError, match=cause):
        new_study_path(name)


def test_a_name_is_taken_in_any_case_and_from_the_start_of_training(monkeypatch):
    study_at(studies_folder() / "Lung")
    monkeypatch.setattr(Job, "_spawn", lambda job: None)
    Job(new_study_path("lung-2")).start(reports=pd.DataFrame({"text": ["a"]}))
    for name in ("LUNG", "lung-2"):
        with pytest.raises(InputError, match="already a study"):
            new_study_path(name)
    assert suggest_name("lung.csv.gz") == "lung-3"


@pytest.mark.parametrize("file", ["con.csv", ".csv", "a&b: c?.xlsx", "x" * 200, "demo.csv", ""])
def test_a_suggested_name_is_accepted(file):
    assert new_study_path(suggest_name(file)).parent == studies_folder()


def test_the_last_study_used_comes_first_and_one_on_an_absent_drive_comes_back(tmp_path):
    made, away, last = map(study_at, (studies_folder() / "made", tmp_path / "drive" / "away", tmp_path / "last"))
    note_use(away)
    (tmp_path / "drive").rename(tmp_path / "unplugged")
    note_use(last)
    assert known_studies() == [last, made, demo_path()]
    (tmp_path / "unplugged").rename(tmp_path / "drive")
    assert known_studies() == [last, away, made, demo_path()]


def test_a_damaged_list_of_recent_studies_does_not_stop_the_dashboard(home):
    made = study_at(studies_folder() / "made")
    (home / "recent.json").write_text("[", encoding="utf-8")
    assert known_studies() == [made, demo_path()]
