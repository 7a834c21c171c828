import json
import os
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path

import pandas as pd
import pytest

from dac_core.registry.nights import Intake, labs_of
from dac_core.reports import inbox as reading
from dac_core.reports.files import as_upload
from dac_core.reports.options import read_options
from dac_core.store import entering
from dac_core.store.manifest import write_manifest
from dac_core.store.register import Register
from dac_core.store.study import StudyFolder
from dac_core.workflows import batches, intake
from dac_core.workflows.read import read_reports
from dac_core.workflows.review import Review

DUCTAL, LOBULAR, PROSTATE = "C50 8500", "C50 8520", "C61 8140"


def counts(result):
    return [result[name] for name in ("new", "repeated", "replaced", "unreadable")]


def version(text, status, day, **more):
    return {
        "report_id": "A",
        "patient_id": "P",
        "text": text,
        "report_status": status,
        "issued": f"2025-01-0{day}",
        **more,
    }


def test_only_what_is_new_is_taken_in_and_no_input_changes(night, inbox, exported, text_of):
    first, second, third = (("A", "P", text_of(DUCTAL)), ("B", "Q", text_of()), ("C", "R", text_of(PROSTATE)))
    assert counts(night()) == [0, 0, 0, 0]
    assert counts(night(first, second, first)) == [2, 1, 0, 0]
    before = {path: (path.read_bytes(), path.stat().st_mtime_ns) for path in inbox.iterdir()}
    assert counts(night()) == [0, 3, 0, 0]
    result = night(third, first)
    assert (counts(result), result["in_unchanged_files"], result["automatic"]) == ([1, 4, 0, 0], 3, 1)
    assert all((path.read_bytes(), path.stat().st_mtime_ns) == was for path, was in before.items())
    assert exported() == [["A", "automatic", "8500"], ["B", "open", ""], ["C", "automatic", "8140"]]


def test_a_file_that_changes_but_keeps_its_size_and_time_is_read_again(night, inbox, text_of):
    night(("A", "P", text_of(DUCTAL)))
    [file] = inbox.iterdir()
    before = file.stat()
    time.sleep(0.02)
    file.write_bytes(file.read_bytes().replace(b"\nA,P,", b"\nB,Q,"))
    os.utime(file, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert night()["new"] == (os.name != "nt")


@pytest.mark.parametrize("keys", [{}, {"id": "1"}, {"patient_id": "P"}])
def test_reports_that_only_share_a_place_in_their_files_replace_nothing(night, exported, text_of, keys):
    for codes in (DUCTAL, PROSTATE):
        assert night({**keys, "text": text_of(codes)})["new"] == 1
    assert sorted(histology for *_, histology in exported()) == ["8140", "8500"]


def test_equal_texts_without_ids_are_two_reports_in_one_file_and_repeats_in_another(night, text_of):
    twins = [{"text": text_of(DUCTAL)}] * 2
    assert [night(*twins)["new"] for _ in range(2)] == [2, 0]


@pytest.mark.parametrize("patient", ["P", ""])
def test_a_known_id_with_another_text_is_a_question_for_a_person(night, exported, text_of, study, patient):
    original = ("A", patient, text_of(DUCTAL))
    night(original)
    assert counts(night(("A", patient, text_of(PROSTATE)))) == [1, 1, 0, 0]
    assert counts(night(original)) == [0, 3, 0, 0]
    [tumor] = Review(study).find("A")
    assert (tumor.status, [report.current for report in tumor.reports]) == ("open", [True, True])
    assert "an earlier report has this id" in " ".join(tumor.reasons)


def test_the_question_is_put_also_of_a_text_that_is_held_anyway(night, study, text_of):
    night(("A", "", text_of(DUCTAL)), ("A", "", "Gallstones."))
    [tumor] = Review(study).find("A")
    assert "an earlier report has this id" in " ".join(tumor.reasons)


@pytest.mark.parametrize("order", [(0, 1, 2), (2, 1, 0), (1, 2, 0)])
def test_the_latest_version_wins_whichever_night_it_comes(night, study, text_of, order):
    versions = [
        version(text_of(DUCTAL, 1), "preliminary", 1),
        version(text_of(DUCTAL), "final", 2),
        version(text_of(LOBULAR), "corrected", 3),
    ]
    assert [night(versions[place])["replaced"] for place in order] == [0, 1, 1]
    [tumor] = Review(study).find("P")
    assert [report.codes["histology"] for report in tumor.reports if report.current] == ["8520"]
    # The earlier versions state another cancer, so a person sees it go, whenever they came.
    assert (tumor.status, "report A was corrected" in tumor.reasons) == ("open", True)


@pytest.mark.parametrize("step", [1, -1])
def test_a_withdrawal_holds_whichever_night_it_comes(night, exported, text_of, step):
    for one in [version(text_of(DUCTAL), "final", 1), version("", "cancelled", 2)][::step]:
        assert night(one)["unreadable"] == 0
    assert exported() == [["A", "withdrawn", ""]]


@pytest.mark.parametrize("step", [1, -1])
def test_an_addendum_joins_its_report_whichever_night_it_comes(night, study, text_of, step):
    addendum = "ADDENDUM: the stains confirm the diagnosis."
    for one in [version(text_of(DUCTAL), "final", 1), version(addendum, "addendum", 2)][::step]:
        night(one)
    review = Review(study)
    [tumor] = review.find("A")
    [current] = [report for report in tumor.reports if report.current]
    assert review.texts([current]).tolist() == [f"{text_of(DUCTAL)}\n\n{addendum}"]
    assert "histology" in current.guess
    assert counts(night(version(addendum, "addendum", 2)))[::2] == [0, 0]


def test_bad_and_unfinished_files_are_listed_and_taken_once_they_are_whole(night, inbox, text_of):
    (inbox / "scan.xlsx").write_bytes(b"PK half")
    (inbox / "late.txt.part").write_text(text_of(PROSTATE))
    (inbox / "quiet.csv").write_text("report_id,text\n")
    result = night(("A", "P", text_of(DUCTAL)), ("B", "Q", ""))
    assert counts(result) == [1, 0, 0, 2]
    assert (list(result["bad_files"]), result["unfinished_files"]) == (
        [str(inbox / "scan.xlsx")],
        [str(inbox / "late.txt.part")],
    )
    assert list(night()["bad_files"]) == [str(inbox / "scan.xlsx")]
    pd.DataFrame({"text": [text_of(LOBULAR)]}).to_excel(inbox / "scan.xlsx", index=False)
    (inbox / "late.txt.part").rename(inbox / "late.txt")
    assert counts(night()) == [2, 2, 0, 0]


@pytest.mark.parametrize("options", [[], ["--json"]])
def test_a_night_with_a_refused_file_takes_in_the_rest_and_fails(study, inbox, dac, exported, text_of, options):
    (inbox / "A.txt").write_text(text_of(DUCTAL))
    (inbox / "odd.csv").write_text("Nr,Befund\n1,Karzinom\n")
    status, _, said = dac("intake", study.path, inbox, "--audit", 0, *options)
    assert (status, "odd.csv" in said) == (3, True)
    assert exported() == [["A", "automatic", "8500"]]


def test_a_table_is_read_by_the_columns_of_training_if_it_has_them(study, night, exported, text_of):
    columns = {"text": ("Befund", "Zusatz"), "report_id": ("Nr",)}
    write_manifest(study.path, study.manifest.model_copy(update={"columns": columns}))
    night({"NR": "A", "Befund": text_of(DUCTAL), "Zusatz": ""})
    night(("B", "Q", text_of(PROSTATE)))
    assert exported() == [["A", "automatic", "8500"], ["B", "automatic", "8140"]]


def test_a_nights_outcomes_add_up_to_what_it_brought(night, text_of):
    night(version("ADDENDUM: margins are clear.", "addendum", 2, report_id="E"))
    result = night(
        version(text_of(DUCTAL), "final", 1),
        version("", "cancelled", 2),
        version(text_of(), "preliminary", 1, report_id="B"),
        version(text_of(PROSTATE), "final", 2, report_id="B"),
        version("", "final", 1, report_id="C"),
        version(text_of(LOBULAR), "final", 1, report_id="E"),
    )
    outcomes = [result[name] for name in ("automatic", "held", "set_aside", "withdrawn", "superseded")]
    assert (outcomes, result["brought"], result["recoded"]) == ([1, 1, 0, 2, 2], 6, 1)


def test_a_lab_that_goes_back_to_its_first_text_makes_that_current_again(night, inbox, study):
    for day, text in enumerate(["Colon: adenocarcinoma.", "Colon: polyp.", "Colon: adenocarcinoma."], start=1):
        (inbox / f"{day}.hl7").write_text(hl7("A", text).replace("20250101", f"2025010{day}1200"), newline="")
        night()

    def current():
        review = Review(StudyFolder(study.path))
        return review.texts([one for tumor in review.find("A") for one in tumor.reports if one.current]).tolist()

    assert current() == ["Colon: adenocarcinoma."]
    intake.take_back(study, 3, by="A")
    assert current() == ["Colon: polyp."]


def test_a_file_that_grows_while_the_intake_looks_is_left_for_the_next(night, inbox, text_of, monkeypatch):
    file, text = inbox / "growing.txt", text_of(DUCTAL)
    file.write_text(text[:50])
    with monkeypatch.context() as patch:
        patch.setattr(reading.time, "sleep", lambda _: file.write_text(text))
        assert night()["unfinished_files"] == [str(file)]
    assert counts(night()) == [1, 0, 0, 0]


def hl7(name, text, order="SP"):
    header = f"MSH|^~\\&|LIS|Lab|||20250101||ORU^R01|{name}|P|2.5.1\rPID|1||P{name}\r"
    return f"{header}OBR|1||{name}|{order}{'|' * 21}F\rOBX|1|TX|22637-3||{text}||||||F\r"


FEEDS = {
    "a.csv": "report_id,text,patient_id\nA,Left breast,PA\nB-100,Ductal carcinoma,PB\n",
    "a.jsonl": '{"report_id": "A", "text": "Left breast"}\n{"report_id": "B-100", "text": "Ductal carcinoma"}\n',
    "a.hl7": hl7("A", "Left breast") + hl7("B-100", "Ductal carcinoma"),
}


@pytest.mark.parametrize("name", FEEDS)
@pytest.mark.parametrize("before", ["100", "carcinoma"])
def test_a_writer_that_pauses_in_a_report_leaves_no_fragment(inbox, name, before):
    def look():
        return reading.read_inbox([inbox], read_options(columns=None), usual_columns={}, known={}, besides=Path())

    (inbox / name).write_text(FEEDS[name][: FEEDS[name].rindex(before)], newline="")
    found = look()
    assert (found.reports["report_id"].tolist(), found.unfinished_files, found.stamps) == (
        ["A"],
        [str(inbox / name)],
        {},
    )
    os.utime(inbox / name, (0, time.time() - 7200))
    assert "cut short" in look().reports["unreadable"][1]


def test_what_is_skipped_is_said(night, inbox):
    (inbox / "a.hl7").write_text(hl7("A", "Impression: a nodule.", order="1^CT chest"), newline="")
    (inbox / ".hidden.txt").write_text("Colon: adenocarcinoma.")
    (inbox / "quiet.csv").write_text("report_id,text\n")
    result = night()
    assert "Skipped 1 imaging report: 'A'." in result["skipped"]
    assert sorted(map(tuple, result["skipped_names"].values())) == [(".hidden.txt",), ("A",), ("quiet.csv",)]


def test_a_missing_folder_is_an_error_and_a_pattern_without_a_match_is_an_empty_night(study, inbox, dac):
    status, _, said = dac("intake", study.path, inbox / "gone")
    assert (status, "no file or folder" in said) == (1, True)
    assert dac("intake", study.path, inbox / "*.hl7")[:2] == (0, "Intake 1: nothing new.\n")
    assert dac("intake", study.path, study.path.parent)[:2] == (0, "Intake 2: nothing new.\n")


class KilledError(BaseException):
    pass


@pytest.mark.parametrize(
    ("owner", "step"),
    [(batches, "write_predictions"), (batches, "write_manifest"), (entering, "coded_reports"), (Register, "regather")],
)
def test_after_a_kill_at_any_step_every_report_is_there_once(night, exported, study, text_of, monkeypatch, owner, step):
    def die(*_):
        raise KilledError

    with monkeypatch.context() as patch, pytest.raises(KilledError):  # noqa: PT012
        patch.setattr(owner, step, die)
        night(("A", "P", text_of(DUCTAL)), ("B", "Q", text_of()))
    assert exported() == []
    assert counts(night()) == [2, 0, 0, 0]
    assert exported() == [["A", "automatic", "8500"], ["B", "open", ""]]
    names = [f"{batch.name}.parquet" for batch in StudyFolder(study.path).manifest.batches]
    assert (len(names), sorted(path.name for path in (study.path / "reports").glob("*.parquet"))) == (2, sorted(names))


def test_two_intakes_at_once_take_each_report_once(study, inbox, exported, text_of):
    (inbox / "A.txt").write_text(text_of(DUCTAL))
    start = threading.Barrier(2)

    def run(_):
        start.wait()
        return intake.take_in_files(StudyFolder(study.path), [inbox])[1].new

    with ThreadPoolExecutor(2) as pool:
        assert sorted(pool.map(run, range(2))) == [0, 1]
    assert exported() == [["A", "automatic", "8500"]]


def test_a_study_that_has_taken_reports_in_is_never_trained_over(night, study, inbox, dac, text_of):
    night({"text": text_of(), "site": "C50"})
    assert "has taken in" in dac("train", inbox, "--out", study.path, "--overwrite")[2]


def test_a_night_unlike_the_calibration_reports_is_warned_of(study, pool):
    breast = pool.loc[pool["model_site"] == "C50", ["text"]].head(40)
    _, taken = intake.take_in(study, read_reports(as_upload(breast)), title="Breast clinic")
    assert "drifted" in taken.drift


def test_a_lab_is_quiet_by_its_own_pace():
    def sends(night):
        return {"daily": True, "stopped": night < 27, "weekly": night % 7 == 1, "once": night == 0}

    time = datetime(2025, 1, 1, tzinfo=UTC)
    nights = [Intake(time, "", labs={lab: 2 for lab, sent in sends(night).items() if sent}) for night in range(29)]
    labs = labs_of([*nights, *[Intake(time, "")] * 9])
    assert [(lab.name, lab.reports, lab.nights_since) for lab in labs if lab.quiet] == [("stopped", 54, 2)]


def test_a_void_policy_holds_the_nights_reports_and_says_why(study, certificate, inbox, dac, text_of):
    study.policies.save(replace(certificate, goal=replace(certificate.goal, accuracy=0.9999)), name="void")
    pd.DataFrame({"report_id": ["A"], "text": [text_of(DUCTAL)]}).to_csv(inbox / "night.csv", index=False)
    _, out, said = dac("intake", study.path, inbox, "--json")
    assert "its test now fails" in said
    assert [json.loads(out)[key] for key in ("policy", "automatic", "held")] == ["void", 0, 1]
