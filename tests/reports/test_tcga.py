import dataclasses
import functools
import http.server
import shutil
import tarfile
import threading
import zipfile

import pandas as pd
import pytest

from dac_core.errors import InputError
from dac_core.reports.columns import STANDARD_TASKS
from dac_core.reports.tcga import PinnedFiles, download_tcga, git_blob_id, public_sources
from dac_core.workflows.read import read_reports

# The clinical tables hold this patient without ICD-O-3 codes; the reference has them from elsewhere.
WITHOUT_CODES = "TCGA-AY-6386"


@pytest.fixture(scope="module")
def reference(shared):
    columns = ["patient_id", "year", "cohort", *STANDARD_TASKS]
    return pd.read_csv(shared / "tcga" / "reports.csv.gz", usecols=columns, dtype=str, keep_default_na=False)


@pytest.fixture(scope="module")
def folder(shared, reference, tmp_path_factory):
    """The real label files, and a zip of made-up texts."""
    folder = tmp_path_factory.mktemp("sources")
    with tarfile.open(shared / "tcga" / "clinical_patient_files.tar.xz") as archive:
        for member in archive:
            if member.isfile():
                (folder / member.name.rpartition("/")[2]).write_bytes(archive.extractfile(member).read())
    texts = pd.DataFrame({"patient_filename": reference.patient_id + ".0a-1b", "text": "Made up, for a test."})
    with zipfile.ZipFile(folder / "TCGA_Reports.csv.zip", "w") as archive:
        archive.writestr("__MACOSX/._TCGA_Reports.csv", b"\0\5")
        archive.writestr("TCGA_Reports.csv", texts.to_csv(index=False))
    return folder


@pytest.fixture
def server(folder, monkeypatch):
    class Handler(http.server.SimpleHTTPRequestHandler):
        def log_request(self, *_):
            self.server.requests.append(self.path)

    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with http.server.HTTPServer(("127.0.0.1", 0), functools.partial(Handler, directory=folder)) as server:
        server.requests = []
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


def served(server, folder, cohorts=None):
    """The pinned sources at the loopback server. The label files keep their real checksums."""
    url = f"http://127.0.0.1:{server.server_port}"
    public = public_sources()
    checksum = git_blob_id((folder / public.text.name).read_bytes())
    labels = {cohort: dataclasses.replace(public.labels[cohort], folder_url=url) for cohort in cohorts or public.labels}
    return PinnedFiles(dataclasses.replace(public.text, folder_url=url, checksum=checksum), labels)


def test_downloaded_labels_agree_with_the_reference(server, folder, reference, tmp_path):
    steps = []
    download_tcga(
        tmp_path / "tcga.csv.gz",
        sources=served(server, folder),
        cache=tmp_path / "cache",
        progress=lambda *step: steps.append(step),
    )
    reports = read_reports(tmp_path / "tcga.csv.gz").reports[reference.columns]
    labelled = reports.site != ""
    assert (len(reports), (~labelled).sum()) == (len(reference), 6)
    assert WITHOUT_CODES in set(reports.patient_id[~labelled])
    pd.testing.assert_frame_equal(reports[labelled], reference[labelled])
    assert ("Fetching the TCGA files", 33, 33) in steps


def test_only_what_the_cache_lacks_or_holds_damaged_is_fetched(server, folder, tmp_path):
    sources = served(server, folder, ["acc"])
    download_tcga(tmp_path / "a.csv", sources=sources, cache=tmp_path / "cache")
    (tmp_path / "cache" / sources.labels["acc"].name).write_bytes(b"cut")
    server.requests.clear()
    download_tcga(tmp_path / "b.csv", sources=sources, cache=tmp_path / "cache")
    assert server.requests == [f"/{sources.labels['acc'].name}"]
    assert (tmp_path / "a.csv").read_bytes() == (tmp_path / "b.csv").read_bytes()


def test_a_file_with_the_wrong_checksum_is_neither_used_nor_kept(server, folder, tmp_path):
    sources = served(server, folder, ["acc"])
    sources = dataclasses.replace(sources, text=dataclasses.replace(sources.text, checksum="0"))
    with pytest.raises(InputError, match="expected checksum"):
        download_tcga(tmp_path / "a.csv", sources=sources, cache=tmp_path / "cache")
    assert [path for path in tmp_path.rglob("*") if path.is_file()] == []


def test_a_failed_download_says_what_to_fetch_by_hand(server, folder, tmp_path):
    sources = served(server, folder, ["acc"])
    sources = dataclasses.replace(sources, text=dataclasses.replace(sources.text, name="absent.zip"))
    with pytest.raises(InputError, match=r"(?s)Can't download absent\.zip.*patient_COHORT.*tcga --from FOLDER"):
        download_tcga(tmp_path / "a.csv", sources=sources, cache=tmp_path / "cache")


def test_files_fetched_by_hand_need_no_network(server, folder, tmp_path):
    sources = served(server, folder, ["acc"])
    (tmp_path / "unpacked").mkdir()
    shutil.copy(folder / sources.text.name, tmp_path)
    with pytest.raises(InputError, match=r"There is no nationwidechildrens\.org_clinical_patient_acc\.txt"):
        download_tcga(tmp_path / "a.csv", sources=sources, source_folder=tmp_path)
    shutil.copy(folder / sources.labels["acc"].name, tmp_path / "unpacked")
    download_tcga(tmp_path / "a.csv", sources=sources, source_folder=tmp_path)
    assert (read_reports(tmp_path / "a.csv").reports.site != "").sum() == 80
    assert server.requests == []


def test_the_checksum_of_the_text_is_gits_own():
    assert git_blob_id(b"") == "e69de29bb2d1d6434b8b29ae775ad8c2e48c5391"
