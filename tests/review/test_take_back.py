import io
import shutil

import pyarrow.parquet as pq
import pytest

from dac_core.errors import StudyError
from dac_core.reports.codes import NOT_REPORTABLE
from dac_core.store import entering
from dac_core.store.study import StudyFolder, write_training
from dac_core.store.word_index import word_index
from dac_core.workflows import intake
from dac_core.workflows.explain import explain_study
from dac_core.workflows.intake import intake_log
from dac_core.workflows.retrain import added_labels
from dac_core.workflows.review import Review, issue_worksheet
from tests.review.test_intake import DUCTAL, LOBULAR, PROSTATE, KilledError, version

MARK = "zqxplanted"


def files_with_the_mark(study):
    def content(path):
        if path.suffix != ".parquet":
            return path.read_bytes()
        return repr(pq.read_table(io.BytesIO(path.read_bytes())).to_pydict()).encode() + path.read_bytes()

    files = (path for path in study.path.rglob("*") if path.is_file())
    return sorted(str(path.relative_to(study.path)) for path in files if MARK.encode() in content(path).lower())


def planted(text_of, count=30):
    text = f"{MARK} {text_of()}"
    return [
        {"report_id": f"{MARK}-{at}", "patient_id": f"p{MARK}{at}", "text": text, "site": "C50"} for at in range(count)
    ]


def test_an_intake_that_is_taken_back_leaves_the_study_as_it_was_and_a_line_in_the_log(
    night, exported, study, dac, text_of
):
    night(("A", "P", text_of(DUCTAL)))
    wrong = night(
        version(text_of(LOBULAR), "corrected", 2), {"report_id": "B", "patient_id": "Q", "text": text_of(PROSTATE)}
    )
    assert exported("--changed") == [["A", "open", ""], ["B", "automatic", "8140"]]
    assert dac("intake", study.path, "--take-back", 2, "--reason", "another state's")[0] == 0
    assert exported("--changed") == [["A", "automatic", "8500"], ["B", "withdrawn", ""]]
    assert not list(study.path.rglob(f"*{wrong['batch']}*"))
    assert [(back.reason, back.reports) for back in intake_log(study).taken_back.values()] == [("another state's", 2)]
    assert "already" in dac("intake", study.path, "--take-back", 2)[2]


def test_what_was_taken_back_comes_in_again_only_in_a_file_of_another_name(night, study, inbox, text_of):
    night(("A", "P", text_of(DUCTAL)))
    intake.take_back(study, 1, by="A")
    assert night()["new"] == 0
    [file] = inbox.iterdir()
    file.write_text(file.read_text() + "B,Q,Colon: adenocarcinoma.\n")
    grown = night()
    assert (grown["new"], grown["skipped"]) == (1, ["Skipped 1 report of an intake that was taken back."])
    shutil.copy(file, inbox / "again.csv")
    assert night()["new"] == 1


@pytest.mark.parametrize("comes_again", [False, True])
def test_what_is_removed_is_in_no_file_of_the_study(night, study, inbox, text_of, comes_again):
    (inbox / f".{MARK}").write_text("")
    kept = {"report_id": "A", "patient_id": "P", "text": text_of(DUCTAL), "site": "C50"}
    batch = night(kept, *planted(text_of), version(f"{MARK} {text_of(LOBULAR)}", "final", 1, report_id="E"))["batch"]
    (inbox / f".{MARK}").unlink()
    night(*[kept] * comes_again, version("ADDENDUM: margins are clear.", "addendum", 2, report_id="E"))
    opened = StudyFolder(study.path)
    explain_study(opened, samples=50, limit=4)
    explained = pq.read_table(opened.explanations(batch).files()[0])
    word_index(opened, batch)
    write_training(
        study.path,
        opened.model.name,
        opened.reports(batch).reset_index().assign(batch=batch).filter(["row", "batch", "report_id", "patient_id"]),
    )
    review = Review(opened)
    [tumor] = review.find(f"{MARK}-0")
    review.record(tumor.shown, "A", NOT_REPORTABLE, note=f"{MARK} is benign")
    issue_worksheet(review, "B", size=5)
    assert len(files_with_the_mark(study)) >= 6

    offered = intake_log(study).removable[1]
    assert intake.take_back(study, 1, by="A").reports == offered == 32 - comes_again
    assert files_with_the_mark(study) == []
    after = StudyFolder(study.path)
    batches = [one.name for one in after.manifest.batches[1:]]
    assert {name for one in batches for name in after.explorable(one).reports["report_id"]} == {
        "E",
        "A" if comes_again else "E",
    }
    assert added_labels(after, batches)["text"].tolist() == [kept["text"]] * comes_again
    with pytest.raises(StudyError, match="taken back"):
        opened.explanations(batch).add(explained)
    assert night(("C", "R", text_of(PROSTATE)))["new"] == 1
    assert files_with_the_mark(study) == []


def test_an_exported_tumor_is_forgotten_once_its_withdrawal_is_exported(night, study, exported, text_of):
    night((f"{MARK}-1", f"p{MARK}", text_of(DUCTAL)))
    exported("--changed")
    intake.take_back(study, 1, by="A")
    night()
    assert exported("--changed") == [[f"{MARK}-1", "withdrawn", ""]]
    night()
    assert (files_with_the_mark(study), exported("--changed")) == ([], [])


def test_the_next_intake_finishes_a_take_back_that_was_killed(night, study, text_of, monkeypatch):
    def die(*_):
        raise KilledError

    kept = {"report_id": "A", "patient_id": "P", "text": text_of(DUCTAL)}
    night(kept, *planted(text_of, 3))
    night(kept)
    with monkeypatch.context() as patch, pytest.raises(KilledError):  # noqa: PT012
        patch.setattr(entering, "write_table", die)
        intake.take_back(study, 1, by="A")
    night()
    assert (files_with_the_mark(study), StudyFolder(study.path).manifest.batches[1].rows) == ([], 1)


def test_a_report_stays_as_long_as_any_intake_that_brought_it(night, exported, study, text_of):
    both = ("A", "P", text_of(DUCTAL))
    night(both, ("B", "Q", text_of()))
    night(both)
    intake.take_back(study, 1, by="A")
    assert Review(study).report_table(text=True)["text"].tolist() == [text_of(DUCTAL)]
    intake.take_back(study, 2, by="A")
    assert (exported(), len(StudyFolder(study.path).manifest.batches)) == ([], 1)


@pytest.mark.parametrize("step", [1, -1])
@pytest.mark.parametrize("number", [1, 2])
def test_no_code_rests_on_words_that_were_taken_back(night, study, text_of, step, number):
    versions = [version(text_of(DUCTAL), "final", 1), version("ADDENDUM: margins are clear.", "addendum", 2)][::step]
    for one in versions:
        night(one)
    intake.take_back(study, number, by="A")
    review = Review(StudyFolder(study.path))
    [tumor] = review.find("A")
    assert review.texts(tumor.cited).tolist() == [versions[2 - number]["text"]]
    if versions[2 - number]["report_status"] == "final":
        assert tumor.status == "automatic"
    else:
        assert (tumor.status, "only adds" in " ".join(tumor.reasons)) == ("open", True)
