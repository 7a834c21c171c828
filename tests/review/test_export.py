import json

import pandas as pd
import pytest

from dac_core.errors import InputError
from dac_core.reports.export import to_csv_bytes, to_xlsx_bytes
from dac_core.reports.read import Upload, read_reports
from dac_core.reports.roles import prepare_reports
from dac_core.selective.policy import OWN_POLICY
from dac_core.store.study import StudyFolder
from dac_core.workflows.batches import add_batch
from dac_core.workflows.review import Review, make_queue

HELD_OUT = ["calibration", "test", "external"]


def test_the_export_tells_automatic_reviewed_and_open_reports_apart(review, rows):
    coded, waiting, skipped, untouched = rows("held")[:4]
    overruled, unaudited = rows("audit")[:2]
    for row in (coded, overruled):
        review.record(row, "A", "coded", {"subsite": "C69.2", "histology": "8720"})
    review.record(waiting, "A", "needs records", note="ask the lab")
    review.record(skipped, "A", "skipped")
    table = review.final_codes()

    keys = ["report_id", "patient_id", "tumor_id", "accession"]
    assert table[keys].equals(review.worklist.decisions.scored.reports[keys])
    columns = ["review_status", "site", "site_source", "grade_source", "uncertified_fields"]
    assert table.loc[[coded, overruled, waiting, skipped, untouched], columns].to_numpy().tolist() == [
        *[["reviewed", "C69", "reviewed", "", ""]] * 2,
        ["open: needs records", "", "", "", ""],
        *[["open", "", "", "", ""]] * 2,
    ]
    assert table.at[waiting, "review_note"] == "ask the lab"
    assert table.loc[unaudited, ["site", "site_source", "uncertified_fields"]].tolist() == [
        review.worklist.decisions.scored.scores.predicted.at[unaudited, "site"],
        "automatic",
        "subsite, laterality, behavior, grade",
    ]
    automatic = table["review_status"] == "automatic"
    assert (table["grade"][automatic] == "").equals(review.worklist.decisions.abstained["grade"][automatic])
    assert review.final_codes(naaccr=True).at[coded, "subsite"] == "C692"


def test_an_empty_or_unreadable_report_gets_no_code_from_the_model(study):
    files = [
        csv("new.csv", report_id=["empty", "foreign"], text=["", "zzq xxv qqj " * 20]),
        Upload("scan.pdf", b"%PDF-1.4"),
    ]
    batch = add_batch(study, read_reports(files), title="New").name
    study = StudyFolder(study.path)
    review = Review(study, make_queue(study, batch, audit_share=1))
    table = review.final_codes()
    assert table[["review_status", *study.tasks]].to_numpy().tolist() == [["open", *[""] * len(study.tasks)]] * 3
    assert not any(review.worklist.proposal(row) for row in table.index)


def test_without_a_certified_policy_every_automatic_field_is_marked(study):
    study.policies.activate(OWN_POLICY)
    table = Review(study, make_queue(study, "training")).final_codes()
    assert set(table["uncertified_fields"][table["review_status"] == "automatic"]) == {", ".join(study.tasks)}


@pytest.mark.parametrize(("name", "write"), [("final.csv", to_csv_bytes), ("final.xlsx", to_xlsx_bytes)])
def test_the_reader_takes_the_export_back_in_naaccr_spelling_too(review, rows, name, write):
    review.record(rows("held")[0], "A", "coded", {"subsite": "C69.2", "histology": "8720"})
    review.record(rows("held")[1], "A", "not reportable")
    read = read_reports(
        Upload(name, write(review.final_codes(naaccr=True, text=True).loc[list(review.worklist.items)]))
    )
    expected = review.final_codes(text=True).loc[list(review.worklist.items)].reset_index(drop=True)
    assert read.tasks == review.study.tasks
    assert read.reports[list(expected)].equals(expected)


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


def test_dac_train_takes_an_export_and_says_what_it_ignored(review, rows, dac, tmp_path):
    for row in rows("held")[:12]:
        review.record(row, "A", "coded", review.worklist.proposal(row))
    table = review.final_codes(text=True).loc[[*rows("held")[:14], *rows("audit")[:6]]]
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
