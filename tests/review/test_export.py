import json

import pandas as pd
import pytest

from dac_core.errors import InputError
from dac_core.reports.export import to_csv_bytes, to_xlsx_bytes
from dac_core.reports.read import Upload
from dac_core.reports.training_set import prepare_reports
from dac_core.store.study import StudyFolder
from dac_core.triage.policy import OWN_POLICY
from dac_core.workflows.batches import add_batch
from dac_core.workflows.intake import take_in
from dac_core.workflows.read import read_reports
from dac_core.workflows.review import Review, reviewed_reports

HELD_OUT = ["calibration", "test", "external"]


def test_the_table_of_reports_tells_automatic_reviewed_and_open_ones_apart(review, tumors):
    coded, waiting, skipped, untouched = tumors("held")[:4]
    overruled, unaudited = tumors("audit")[:2]
    for tumor in (coded, overruled):
        review.record(tumor.shown, "A", "coded", {"subsite": "C69.2", "histology": "8720"})
    review.record(waiting.shown, "A", "needs records", note="ask the lab")
    review.record(skipped.shown, "A", "skipped")
    table, scored = review.report_table(), review.study.scored("batch-1")
    rows = [tumor.reports[0].row for tumor in (coded, overruled, waiting, skipped, untouched, unaudited)]

    assert table[["report_id", "patient_id"]].equals(scored.reports[["report_id", "patient_id"]])
    assert table.loc[rows, ["review_status", "site", "site_source", "review_note"]].to_numpy().tolist() == [
        *[["reviewed", "C69", "reviewed", ""]] * 2,
        ["open: needs records", "", "", "ask the lab"],
        *[["open", "", "", ""]] * 2,
        ["automatic", scored.scores.predicted.at[rows[-1], "site"], "automatic", ""],
    ]
    automatic = table["review_status"] == "automatic"
    assert (table.loc[automatic, ["subsite", "behavior", "laterality", "grade", "uncertified_fields"]] == "").all(
        axis=None
    )
    assert reviewed_reports(review.study)[["row", "site"]].to_numpy().tolist() == [
        [row, "C69"] for row in sorted(rows[:2])
    ]


def test_without_a_certified_policy_every_automatic_field_is_marked(study, pool):
    study.policies.activate(OWN_POLICY)
    take_in(study, read_reports(csv("new.csv", text=pool["text"].head(30))), title="New")
    table = Review(study).report_table("automatic")
    assert set(table["uncertified_fields"]) == {", ".join(study.tasks)}


@pytest.mark.parametrize(("name", "write"), [("final.csv", to_csv_bytes), ("final.xlsx", to_xlsx_bytes)])
def test_the_reader_takes_the_table_of_reports_back(review, tumors, name, write):
    review.record(tumors("held")[0].shown, "A", "coded", {"subsite": "C69.2", "histology": "8720"})
    review.record(tumors("held")[1].shown, "A", "not reportable")
    table = review.report_table(text=True).reset_index(drop=True)
    read = read_reports(Upload(name, write(table)))
    assert read.tasks == review.study.tasks
    assert read.reports.rename(columns={"status": "report_status"})[list(table)].equals(table)


def csv(name, **columns):
    return Upload(name, to_csv_bytes(pd.DataFrame(columns)))


@pytest.fixture
def files():
    """Forty given reports, and a reviewed batch of thirty whose first patient is among them."""
    old, new = [f"old {n}" for n in range(40)], [f"new {n}" for n in range(30)]
    keys = {"report_id": new, "patient_id": ["old 0", *new[1:]], "split": ["test", "calibration", "external"] * 10}
    codes = {
        "subsite": ["C509"] * 10 + ["C341"] * 15 + [""] * 5,
        "subsite_source": ["reviewed"] * 10 + ["Automatic"] * 15 + [""] * 5,
        "review_status": ["reviewed"] * 10 + ["automatic"] * 15 + ["open"] * 5,
    }
    splits = ["test", "train", "tuning", "calibration"] * 10
    return {
        "original": csv("original.csv", report_id=old, patient_id=old, text=old, subsite="C61.9", split=splits),
        "batch": csv("batch.csv", **keys, text=new),
        "labelled batch": csv("batch.csv", **keys, text=new, subsite="C61.9"),
        "export": csv("export.csv", **keys, **codes),
        "export with text": csv("export.csv", **keys, **codes, text=new),
    }


def prepared(files, sources, labels=None, **options):
    read = read_reports([files[name] for name in sources], labels=files.get(labels))
    reports, notes = prepare_reports(read.reports, read.tasks, seed=0, **options)
    return reports, " ".join(notes)


@pytest.mark.parametrize("keep", [False, True])
@pytest.mark.parametrize("original", [[], ["original"]])
@pytest.mark.parametrize(("source", "labels"), [("export with text", None), ("batch", "export")])
def test_a_reviews_patients_only_train_or_tune_whatever_the_split_says(files, source, labels, original, keep):
    reports, notes = prepared(files, [*original, source], labels, keep_automatic=keep)
    from_review = reports[reports["report_id"].str.startswith("new") | (reports["patient_id"] == "old 0")]
    assert not from_review["role"].isin(HELD_OUT).any()
    assert {"train", "tuning"} <= set(reports["role"])
    assert (reports["role"] == "test").sum() == (9 if original else 0)
    for task in ("site", "subsite"):
        counts = reports[f"{task}_source"].value_counts()
        assert [counts.get(name, 0) for name in ("given", "reviewed", "automatic")] == [
            40 * len(original),
            10,
            15 * keep,
        ]
    assert ("Automatic labels kept: 30." if keep else "ignored (--keep-automatic keeps them): 30.") in notes
    assert ("no calibration and no test reports" in notes) != bool(original)


@pytest.mark.parametrize("keep", [False, True])
@pytest.mark.parametrize(("more", "labels"), [(["export with text"], None), ([], "export")])
def test_a_reviewed_label_replaces_a_given_one_and_an_automatic_one_never_does(files, more, labels, keep):
    reports, _ = prepared(files, ["labelled batch", *more], labels, keep_automatic=keep)
    assert reports.groupby(["subsite", "subsite_source"]).size().to_dict() == {
        ("C50.9", "reviewed"): 10,
        ("C61.9", "given"): 20,
    }
    assert not reports["role"].isin(HELD_OUT).any()


def test_an_export_does_not_label_another_patients_report_of_the_same_id():
    export = csv("export.csv", report_id=["1"], patient_id="P2", site="C50", review_status="reviewed")
    reports = csv("both.csv", report_id=["1", "1"], patient_id=["P1", "P2"], text=["a", "b"], site=["C34", ""])
    assert read_reports(reports, labels=export).reports["site"].tolist() == ["C34", "C50"]


def test_automatic_labels_alone_are_refused_with_the_way_out():
    read = read_reports(csv("export.csv", text=["a", "b"], site="C50", site_source="automatic"))
    with pytest.raises(InputError, match="--keep-automatic"):
        prepare_reports(read.reports, read.tasks, seed=0)


def test_dac_train_takes_an_export_and_says_what_it_ignored(review, tumors, dac, tmp_path):
    for tumor in tumors("held")[:12]:
        review.record(tumor.shown, "A", "coded", tumor.shown.offer)
    table = review.report_table(text=True).loc[
        [tumor.reports[0].row for tumor in (*tumors("held")[:14], *tumors("audit")[:6])]
    ]
    (tmp_path / "final.csv").write_bytes(to_csv_bytes(table))
    options = ["--out", tmp_path / "next", "--preset", "quick", "--tasks", "site", "--overwrite"]
    automatic = (table["site_source"] == "automatic").sum()
    for flag, fate, labels in [([], "keeps them)", 12), (["--keep-automatic"], "kept", 12 + automatic)]:
        status, _, said = dac("train", tmp_path / "final.csv", *options, *flag)
        assert (status, len(StudyFolder(tmp_path / "next").reports())) == (0, labels)
        assert f"{fate}: {automatic}." in " ".join(said.split())


def test_measures_count_given_labels_alone(study, demo_read, dac, tmp_path):
    sources = ["given", "", "automatic", "reviewed", "Reviewed"] * 4
    path = tmp_path / "mixed.csv"
    path.write_bytes(to_csv_bytes(demo_read.reports[["text", "site"]].head(20).assign(site_source=sources)))
    measured = json.loads(dac("evaluate", study.path, path, "--json")[1])["splits"]["files"][0]
    assert (measured["tasks"], measured["accuracy"]["total"]) == (["site"], 8)
    batch = add_batch(study, read_reports(path), title="Mixed")
    assert StudyFolder(study.path).scored(batch.name).labelled["site"].sum() == 8
