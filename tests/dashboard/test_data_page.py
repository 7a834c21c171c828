"""The Data page without a browser. Jobs are requested here, but get no process."""

import functools
import hashlib
import http.server
import io
import threading
import zipfile
from dataclasses import replace
from pathlib import Path

import pandas as pd
import pytest
from streamlit.testing.v1 import AppTest

from dac_core.dashboard.data import reading
from dac_core.dashboard.data.sources import PATH, TCGA
from dac_core.dashboard.data.studies import names_table
from dac_core.dashboard.data.training import class_counts
from dac_core.jobs.job import Job, Status, all_jobs
from dac_core.models.cnn.settings import PRESETS
from dac_core.reports import tcga
from dac_core.reports.export import to_csv_bytes
from dac_core.reports.names import CodeNames
from dac_core.reports.read import Upload
from dac_core.store.manifest import write_manifest
from dac_core.store.study import StudyFolder
from dac_core.workflows.library import recently_used, studies_folder
from dac_core.workflows.train import create_study

ROOT = Path(__file__).parents[2]
SAMPLES = ROOT / "data_samples" / "formats"
REPORTS = pd.DataFrame(
    {
        "Nr": ["007", "008", "009", "010"],
        "Befund": ["Ductal carcinoma", "Lung adenocarcinoma", "Lobular carcinoma", "Lung tumor"],
        "Topo": ["C50.9", "c341", "C50.4", "C34.1"],
        "Side": ["L", "L", "L", "L"],
        "ER status": ["positive", "negative", "positive", ""],
        "Hospital": ["North", "North", "South", "North"],
        "Year": ["2020", "2021", "2021", "2022"],
    }
)
RECOGNISABLE = REPORTS.rename(columns={"Befund": "Report text", "Topo": "Topography"})


@pytest.fixture
def open_page(tmp_path, monkeypatch, study_copy, app_around_pages):
    monkeypatch.setenv("DAC_HOME", str(tmp_path / "home"))
    monkeypatch.setenv("DAC_STUDY", str(study_copy))
    monkeypatch.setattr(Job, "_spawn", lambda job: None)

    def open_page():
        app = AppTest.from_file(ROOT / "app.py", default_timeout=120)
        return run(app.switch_page("pages/data.py"))

    return open_page


@pytest.fixture
def page(open_page):
    return open_page()


def run(changed):
    app = changed.run()
    assert not app.exception
    return app


def labelled(widgets, label):
    return next(widget for widget in widgets if widget.label == label)


def press(page, label):
    return run(labelled(page.button, label).click())


def upload(page, key, table, name="export.csv"):
    return run(page.file_uploader(key=f"{key}-files").set_value([(name, to_csv_bytes(table), "text/csv")]))


def said(elements):
    return " ".join(element.value for element in elements).replace("\\", "").replace(":red[]", "")


def requested():
    [job] = all_jobs()
    return job, job.request().training, pd.read_parquet(job.reports_file)


def test_every_choice_reaches_the_job_when_no_column_was_recognised(page):
    more = REPORTS.head(2).assign(Nr=["011", "012"], Befund=["Tubular carcinoma", "Lung carcinoid"])
    upload(page, "train", pd.concat([REPORTS, more]))
    assert "Which column holds the reports?" in said(page.info)
    labelled(page.multiselect, "Report text").set_value(["Befund"])
    labelled(page.selectbox, "Report id").set_value("Nr")
    labelled(page.selectbox, "Subsite").set_value("Topo")
    labelled(page.multiselect, "Other columns to learn").set_value(["ER status"])
    run(page)
    assert "too few reports" in said(page.warning)
    assert "fewer than two codes: laterality" in said(page.caption)
    labelled(page.multiselect, "Data items").unselect("subsite")
    labelled(page.radio, "Model").set_value("quick")
    labelled(page.slider, "Target accuracy").set_value(95.5)
    labelled(page.slider, "Most abstention").set_value(30)
    labelled(page.multiselect, "Labs to hold out").set_value(["South"])
    labelled(page.selectbox, "Latest years to hold out").set_value(1)
    labelled(page.text_input, "Study name").set_value("Mine 1")
    press(page, "Train")

    job, training, reports = requested()
    assert job.study == studies_folder() / "Mine 1"
    assert (training.columns["text"], training.columns["report_id"]) == (("Befund",), ("Nr",))
    assert (training.preset, training.tasks) == ("quick", ("site", "ER status"))
    assert (training.settings.target_accuracy, training.settings.max_abstention) == (0.955, 0.3)
    assert training.account[-1] == "Held out: 2 of 6 reports, from South and the latest 1 year."
    assert reports["report_id"].tolist() == [*REPORTS["Nr"], *more["Nr"]]
    assert reports["site"].tolist() == ["C50", "C34"] * 3
    assert reports["split"].tolist() == ["", "", "external", "external", "", ""]


def test_the_encoding_is_asked_for_only_where_it_was_assumed(page):
    upload(page, "train", pd.DataFrame({"text": ["złośliwy"]}))
    assert "Encoding" not in [box.label for box in page.selectbox]
    run(page.file_uploader(key="train-files").set_value([("a.csv", "text\nzłośliwy".encode("cp1250"), "text/csv")]))
    assert "Assumed the encoding" in said(page.markdown)
    run(labelled(page.selectbox, "Encoding").set_value("windows-1250"))
    assert "Assumed the encoding" not in said(page.markdown)
    assert [table.value["text"][0] for table in page.dataframe if "text" in table.value] == ["złośliwy"] * 2


def test_a_site_column_of_words_can_be_learnt_as_it_is_written(page):
    upload(page, "train", RECOGNISABLE.drop(columns="Topography").assign(Site=["Breast", "Lung"] * 2))
    labelled(page.selectbox, "Site").set_value("")
    labelled(page.multiselect, "Other columns to learn").set_value(["Site"])
    press(run(page), "Train")
    _, training, reports = requested()
    assert training.tasks == ("Site as written",)
    assert reports["Site as written"].tolist() == ["Breast", "Lung"] * 2


def test_labels_join_from_a_file_that_calls_the_key_differently(page):
    upload(page, "train", RECOGNISABLE[["Nr", "Report text"]])
    assert "no labels" in said(page.info)
    run(page.toggle(key="train-labels").set_value(True))
    upload(page, "train-labels", RECOGNISABLE[["Nr", "Topography"]][::-1].rename(columns={"Nr": "Fall"}))
    assert "no column to join by" in said(page.error)
    labelled(page.multiselect, "Accession").set_value(["Nr", "Fall"])
    page.selectbox(key="train-labels-on").set_value("accession")
    run(page)
    assert "by accession: 4 reports matched" in said(page.markdown)
    press(page, "Train")
    assert requested()[2]["subsite"].tolist() == ["C50.9", "C34.1", "C50.4", "C34.1"]


def test_a_path_is_read_once_until_its_file_changes(page, tmp_path, monkeypatch):
    reads, read = [], reading.read_reports
    monkeypatch.setattr(reading, "read_reports", lambda *a, **k: reads.append(1) or read(*a, **k))
    run(page.segmented_control(key="train-way").set_value(PATH))
    run(page.text_input(key="train-path").set_value(f' "{tmp_path / "my export.csv"}" '))
    assert "There is no file or folder" in said(page.error)
    RECOGNISABLE.to_csv(tmp_path / "my export.csv", index=False)
    run(labelled(run(page).selectbox, "Codes of").set_value("subsite"))
    assert len(reads) == 1
    RECOGNISABLE.head(3).to_csv(tmp_path / "my export.csv", index=False)
    assert "The first 3 of 3" in said(run(page).caption)


def test_an_export_is_counted_as_training_would_use_it(page, demo_read):
    export = demo_read.reports.query("site != ''").head(90)[["text", "site"]]
    upload(page, "train", export.assign(site_source=["reviewed", "automatic", "automatic"] * 30))
    assert "dependable model: 30 with text and a label" in said(page.warning)
    run(labelled(page.checkbox, "Also learn from the codes that a model gave").check())
    assert "dependable model: 90 with text and a label" in said(page.warning)


def test_an_upload_outlasts_a_look_at_a_path_and_at_another_page(page):
    upload(page, "train", RECOGNISABLE)
    run(page.segmented_control(key="train-way").set_value(PATH))
    run(page.segmented_control(key="train-way").set_value("Upload"))
    run(run(page.switch_page("pages/explain.py")).switch_page("pages/data.py"))
    assert "The first 4 of 4" in said(page.caption)
    assert "The first 4 of 4" not in said(press(page, "Forget them").caption)


def test_a_study_is_never_overwritten(page):
    (studies_folder() / "Export").mkdir(parents=True)
    upload(page, "train", RECOGNISABLE)
    assert labelled(page.text_input, "Study name").value == "export-2"
    labelled(page.text_input, "Study name").set_value("export")
    assert "already a study called 'export'" in said(press(page, "Train").error)
    assert all_jobs() == []


def test_a_new_tab_finds_a_job_cancels_it_and_says_when_it_failed(open_page):
    job = Job(studies_folder() / "Mine")
    job.start()
    page = press(open_page(), "Cancel")
    assert job.cancelling
    job.report(Status(state="failed", message="The disk is full."))
    assert said(run(page).error) == "Training **Mine** failed, and no study was made. The disk is full."
    assert not press(page, "Dismiss").error


def test_an_unlabelled_batch_is_added_once_picked_and_sent_to_be_explained(page, study_copy):
    file = ("documents.zip", (SAMPLES / "documents.zip").read_bytes(), "application/zip")
    run(page.file_uploader(key="batch-files").set_value([file]))
    add = next(button.label for button in page.button if button.label.startswith("Add "))
    press(page, add)
    batch = StudyFolder(study_copy).manifest.batches[-1]
    assert (batch.title, add) == ("documents.zip", f"Add {batch.rows} reports")
    assert labelled(page.sidebar.selectbox, "Reports").value == batch.name
    assert Job(study_copy).active
    assert add not in [button.label for button in page.button]


def test_a_batch_is_read_by_the_columns_of_training_and_a_report_without_text_is_warned_of(open_page, study_copy):
    manifest = StudyFolder(study_copy).manifest
    write_manifest(study_copy, manifest.model_copy(update={"columns": {"text": ("Befund",), "report_id": ("Nr",)}}))
    page = upload(open_page(), "batch", pd.DataFrame({"Nr": ["S-1", "S-2"], "Befund": ["Lung carcinoid", ""]}))
    press(page, "Add 2 reports")
    assert StudyFolder(study_copy).reports_with_text("batch-1")["report_id"].tolist() == ["S-1", "S-2"]
    assert ("No text was found for 1 report" in said(page.warning), len(page.success)) == (True, 0)


def test_cancelled_explaining_is_resumed_from_the_page(page, study_copy):
    job = Job(study_copy)
    job.start()
    job.report(Status(state="cancelled"))
    press(run(page), "Resume explaining")
    assert job.active


def test_a_batch_and_the_code_names_follow_a_study_with_tasks_of_its_own(open_page, demo_read, tmp_path, monkeypatch):
    own = {"Site as written": ["Breast", "=Lung, left"] * 12, "histology": ["8500", "not reportable"] * 12}
    reports = demo_read.reports.head(24).assign(split=["train", "train", "validation", "test"] * 6, **own)
    toy = replace(PRESETS["quick"], embedding_width=8, filters=8, epochs=1, warmup_epochs=0)
    study = create_study(reports, tmp_path / "own", tasks=list(own), preset="quick", settings=toy)
    monkeypatch.setenv("DAC_STUDY", str(study.path))
    press(upload(open_page(), "batch", RECOGNISABLE.assign(SITE=["Breast", "Lung"] * 2)), "Add 4 reports")
    assert StudyFolder(study.path).reports("batch-1")["Site as written"].tolist() == ["Breast", "Lung"] * 2

    study.code_names.replace(Upload("names.csv", to_csv_bytes(names_table(study).assign(name="Mine"))))
    names = StudyFolder(study.path).names
    assert {names.name(task, code) for task, codes in own.items() for code in codes} == {"Mine"}


def test_code_names_are_replaced_only_by_a_file_that_can_be_read(page, study_copy):
    def give(table):
        labelled(page.file_uploader, "A CSV with the columns task, code and name").set_value(
            ("mine.csv", to_csv_bytes(table), "text/csv")
        )
        press(page, "Use these names")
        return StudyFolder(study_copy).names

    table = names_table(StudyFolder(study_copy))
    table.loc[table["code"] == "C50", "name"] = "Mamma"
    assert give(table).names == {**CodeNames.load().names, ("site", "C50"): "Mamma"}
    assert give(table.drop(columns="name")).name("site", "C50") == "Mamma"
    assert "code names in mine.csv: it needs the columns" in said(page.error)
    press(page, "Return to the built-in names")
    assert StudyFolder(study_copy).names.name("site", "C50") == "Breast"


def test_another_study_opens_by_its_path_unless_it_is_none_or_damaged(page, tmp_path, trained_study):
    (tmp_path / "damaged").mkdir()
    (tmp_path / "damaged" / "manifest.json").write_text("{", encoding="utf-8")
    for path, cause in ((tmp_path, "There is no study"), (tmp_path / "damaged", "is damaged")):
        labelled(page.text_input, "The study's folder").set_value(str(path))
        assert cause in said(press(page, "Open").error)
    labelled(page.text_input, "The study's folder").set_value(str(trained_study))
    press(page, "Open")
    assert recently_used() == [trained_study]
    assert page.sidebar.selectbox(key="study-picker").value == trained_study.name


def test_a_histology_is_counted_under_the_name_of_its_usual_behavior():
    names = CodeNames.load()
    reports = pd.DataFrame(
        {"text": ["a", "b", "c", "", "d"], "histology": ["8500"] * 4 + [""], "behavior": ["2", "2", "3", "3", ""]}
    )
    assert class_counts(reports, "histology", names).to_numpy().tolist() == [
        [names.label("histology", "8500", "2"), 3, 1.0]
    ]


@pytest.fixture
def tcga_files(tmp_path, monkeypatch):
    """Made-up TCGA files in a folder. The page's sources are a loopback server, whose folder starts empty."""
    folder, served = tmp_path / "by hand", tmp_path / "served"
    folder.mkdir()
    served.mkdir()
    texts = io.BytesIO()
    with zipfile.ZipFile(texts, "w") as archive:
        archive.writestr("reports.csv", "patient_filename,text\nTCGA-00-0001.a,Breast\nTCGA-00-0002.b,Lung\n")
    contents = {"texts.zip": texts.getvalue(), "labels.txt": b"made up"}
    blank = dict.fromkeys(("registry", "year", "cohort", *tcga.STANDARD_TASKS), "")
    rows = [blank | {"patient_id": f"TCGA-00-000{at}", "site": site} for at, site in ((1, "C50"), (2, "C34"))]
    monkeypatch.setattr(tcga, "_patient_labels", lambda *_: rows)
    monkeypatch.setattr(tcga.platformdirs, "user_cache_path", lambda *_, **__: tmp_path / "cache")
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    handler = functools.partial(http.server.SimpleHTTPRequestHandler, directory=served)
    with http.server.HTTPServer(("127.0.0.1", 0), handler) as server:
        url = f"http://127.0.0.1:{server.server_port}"
        text, labels = (tcga.PinnedFile(url, name, hashlib.sha256(data).hexdigest()) for name, data in contents.items())
        monkeypatch.setattr(tcga, "public_sources", lambda: tcga.PinnedFiles(text, {"acc": labels}))
        for name, data in contents.items():
            (folder / name).write_bytes(data)
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield folder, served
        server.shutdown()


@pytest.mark.parametrize("by_hand", [False, True])
def test_tcga_says_how_to_fetch_by_hand_and_is_read_either_way(tcga_files, page, by_hand):
    folder, served = tcga_files
    run(page.segmented_control(key="train-way").set_value(TCGA))
    assert "Can't download texts.zip" in said(press(page, "Download the TCGA reports").error)
    assert "/texts.zip (leave it zipped)" in said(page.code)
    if by_hand:
        page.text_input(key="tcga-folder").set_value(str(folder))
        press(page, "Use these files")
    else:
        served.rmdir()
        folder.rename(served)
        press(page, "Download the TCGA reports")
    assert "Kefeli and Tatonetti" in said(page.caption)
    assert labelled(page.multiselect, "Data items").value == ["site"]
    assert next(table.value for table in page.dataframe if "site" in table.value)["site"].tolist() == ["C50", "C34"]
