import io
import json
import socket

import pandas as pd
import pytest

from dac_core.locations import DEMO_REPORTS, EXAMPLE_REPORTS
from dac_core.store.study import StudyFolder
from dac_core.workflows.read import read_reports


def table_of(output):
    return pd.read_csv(io.StringIO(output), dtype=str, keep_default_na=False)


def test_train_joins_labels_and_learns_a_column_of_the_users_own(dac, tmp_path, demo_read):
    reports = demo_read.reports.query("site in ['C50', 'C34'] and planted == ''").head(240)
    reports[["report_id", "registry", "text"]].rename(columns={"text": "Befund"}).to_csv(
        tmp_path / "r.csv", index=False
    )
    organs = reports["site"].map({"C50": "breast", "C34": "lung"})
    reports[["report_id"]].assign(organ=organs).to_csv(tmp_path / "labels.csv", index=False)
    status, output, messages = dac(
        *("train", tmp_path / "r.csv", "--out", tmp_path / "study", "--preset", "quick", "--column", "text=Befund"),
        *("--labels", tmp_path / "labels.csv", "--on", "report_id", "--tasks", "organ"),
        *("--hold-out-registry", "registry east"),
    )
    assert (status, output) == (0, "")
    assert "Read 240 reports" in messages
    assert "external" in messages
    _, output, _ = dac("predict", tmp_path / "study", EXAMPLE_REPORTS / "lung.txt", EXAMPLE_REPORTS / "breast.txt")
    assert table_of(output)["organ"].tolist() == ["lung", "breast"]
    joined = ("--column", "text=Befund", "--labels", tmp_path / "labels.csv", "--json")
    _, output, messages = dac("evaluate", tmp_path / "study", tmp_path / "r.csv", *joined)
    assert json.loads(output)["splits"]["files"][0]["accuracy"]["total"] == 240
    assert "flatters it" in messages
    assert StudyFolder(tmp_path / "study").manifest.columns == {"text": ("Befund",)}


def test_predict_gives_a_row_for_each_report_in_order(dac, trained_study, tmp_path):
    (tmp_path / "a.csv").write_text('report_id,text\n007,""\n=1+1,"Left breast: invasive ductal carcinoma"\n')
    (tmp_path / "b.pdf").write_bytes(b"%PDF-1.4 cut short")
    status, output, messages = dac("predict", trained_study, tmp_path / "a.csv", tmp_path / "b.pdf")
    table = table_of(output)
    assert status == 0
    assert table["report_id"].tolist() == ["007", "'=1+1", "b"]
    assert table.at[1, "site"] == "C50"
    assert "empty" in table.at[0, "held_reason"]
    assert "b.pdf" in table.at[2, "held_reason"]
    assert table.loc[[0, 2], ["site", "histology", "site_confidence"]].eq("").all(axis=None)
    assert "Read 1 report from 2 files; 2 more could not be read." in messages


@pytest.mark.parametrize("name", ["codes.csv", "codes.xlsx"])
def test_predict_writes_a_file(dac, trained_study, tmp_path, name):
    status, output, _ = dac("predict", trained_study, EXAMPLE_REPORTS / "lung.txt", "--out", tmp_path / name)
    written = (
        pd.read_excel(tmp_path / name, engine="openpyxl") if name.endswith("xlsx") else pd.read_csv(tmp_path / name)
    )
    assert (status, output, written["site"].tolist()) == (0, "", ["C34"])


def test_evaluate_counts_what_predict_gives(dac, trained_study, tmp_path):
    reports = read_reports(DEMO_REPORTS).reports.query("split == 'external' and site != ''")
    reports.iloc[0, reports.columns.get_loc("site")] = "C69"  # A class that training never saw is an error.
    reports.drop(columns="subsite").to_csv(tmp_path / "labelled.csv", index=False)
    predicted = table_of(dac("predict", trained_study, tmp_path / "labelled.csv")[1])
    right = predicted["site_suggested"] == reports["site"].to_numpy()
    retained = predicted["site_abstained"] == "False"
    site = json.loads(dac("evaluate", trained_study, tmp_path / "labelled.csv", "--json")[1])["splits"]["files"][0]
    assert site["tasks"] == ["site"]
    assert (site["accuracy"]["count"], site["accuracy"]["total"]) == (right.sum(), len(reports))
    assert site["retained_accuracy"]["value"] == pytest.approx(right[retained].mean())


def test_evaluate_defaults_to_the_test_and_external_splits(dac, trained_study):
    assert list(json.loads(dac("evaluate", trained_study, "--json")[1])["splits"]) == ["test", "external"]
    assert "Accuracy on" in dac("evaluate", trained_study)[1]


def test_the_reports_that_certified_a_registrys_policy_never_measure_it(dac, study_copy):
    assert dac("calibrate", study_copy, "--tasks", "site", "--accuracy", "0.7", "--registry", "Registry Island")[0] == 0
    status, _, messages = dac("evaluate", study_copy)
    assert status == 1
    assert "certified the policy" in messages


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("train {tmp}/none.csv --out {tmp}/new", "none.csv"),
        ("train {lung} --out {tmp}/new", "no labels"),
        ("train {demo} --out {study}", "--overwrite"),
        ("train {demo} --out {tmp}/new --preset huge", "Choose from"),
        ("train {demo} --out {tmp}/new --accuracy 95", "at most 1"),
        ("train {demo} --out {tmp}/new --column text", "NAME=HEADER"),
        ("train {demo} --out {tmp}/new --hold-out-registry Atlantis", "Atlantis"),
        ("explain {tmp}/none", "no study at"),
        ("explain {study} --samples 0", "samples"),
        ("predict {tmp} {lung}", "not a study"),
        ("predict {study} {lung} --out {tmp}/none/codes.csv", "does not exist"),
        ("predict {study} {lung} --out {lung}", "also an input"),
        ("predict {study} {lung} --out {tmp}/codes.parquet", ".csv or .xlsx"),
        ("evaluate {study} {lung}", "labels"),
        ("app {tmp}/none", "no study at"),
    ],
)
def test_a_mistake_gives_one_plain_message(dac, study_copy, tmp_path, arguments, message):
    lung = tmp_path / "lung.txt"
    lung.write_bytes((EXAMPLE_REPORTS / "lung.txt").read_bytes())
    places = {"tmp": tmp_path, "study": study_copy, "demo": DEMO_REPORTS, "lung": lung}
    status, output, messages = dac(*(argument.format(**places) for argument in arguments.split()))
    assert (status, output) == (1, "")
    assert messages.splitlines()[-1].startswith("Error: ")
    assert message in messages.splitlines()[-1]
    assert not (tmp_path / "new").exists()


def test_app_names_a_port_that_is_taken(dac, trained_study):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        status, _, messages = dac("app", trained_study, "--port", taken.getsockname()[1])
    assert status == 1
    assert "is not free" in messages
