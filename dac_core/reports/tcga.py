"""Fetch the public TCGA pathology reports and their labels. This is the product's only use of the network."""

import csv
import functools
import gzip
import hashlib
import re
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from http.client import HTTPException
from importlib import resources
from pathlib import Path
from urllib.request import urlopen

import pandas as pd
import platformdirs

from dac_core.errors import InputError
from dac_core.files import make_private_folder, replacing
from dac_core.progress import Progress, silent
from dac_core.reports.codes import normalise, normalise_year, read_label
from dac_core.reports.columns import STANDARD_TASKS
from dac_core.reports.export import write_csv
from dac_core.reports.formats.table import Record
from dac_core.reports.laterality import is_paired
from dac_core.reports.options import read_options
from dac_core.reports.read import Account, Upload, read_tables

CREDIT = (
    "The reports and labels come from The Cancer Genome Atlas (TCGA), whose contributing sites abstracted the labels. "
    "The text is that of TCGA-Reports (Kefeli and Tatonetti, 2024; github.com/tatonetti-lab/tcga-path-reports, MIT "
    "licence). The labels are TCGA's clinical tables, as kept at github.com/paulgeeleher/tcgaData."
)

_TEXT_AT = "tatonetti-lab/tcga-path-reports/4e22e8a68dbcefca211a5c15905082da94bb66a5"
_TEXT_BLOB_ID = "afaffbc5bc0333aa6f56c0b4dfdfd618983edce8"
_LABELS_AT = "paulgeeleher/tcgaData/0e687963f59ae88b1dc8f13d7e281e92f92055c6"
_LABEL_FILE = "nationwidechildrens.org_clinical_patient_{}.txt"
_COLUMNS = ["report_id", "patient_id", "registry", "year", "cohort", *STANDARD_TASKS, "text"]
_TIMEOUT_SECONDS = 30
_SIDE_FIELDS = (
    "laterality",
    "anatomic_neoplasm_subdivision",
    "anatomic_organ_subdivision",
    "anatomic_neoplasm_subdivision_other",
)
_SIDE_WORDS = {
    "4": re.compile(r"\bbilateral\b"),
    "5": re.compile(r"\bmidline\b"),
    "1": re.compile(r"\b(right|rt|r-\w+|r[uml]l)\b"),
    "2": re.compile(r"\b(left|lt|l-\w+|l[ul]l|lingula)\b"),
}
_GRADE_WORDS = {"low grade": "2", "high grade": "4"}


def git_blob_id(data: bytes) -> str:
    return hashlib.sha1(b"blob %d\0" % len(data) + data, usedforsecurity=False).hexdigest()


@dataclass(frozen=True)
class PinnedFile:
    folder_url: str
    name: str
    checksum: str  # SHA-256; of the text, only git's own is known

    @property
    def url(self) -> str:
        return f"{self.folder_url}/{self.name}"

    def fits(self, data: bytes) -> bool:
        return self.checksum in (hashlib.sha256(data).hexdigest(), git_blob_id(data))


@dataclass(frozen=True)
class PinnedFiles:
    """The zip of report texts, and each cohort's table of labels."""

    text: PinnedFile
    labels: Mapping[str, PinnedFile]


def public_sources() -> PinnedFiles:
    host = "https://raw.githubusercontent.com"
    checksums = (resources.files("dac_core.reports") / "tcga_checksums.csv").read_text(encoding="utf-8")
    labels = {
        row["cohort"]: PinnedFile(f"{host}/{_LABELS_AT}", _LABEL_FILE.format(row["cohort"]), row["sha256"])
        for row in csv.DictReader(checksums.splitlines())
    }
    return PinnedFiles(PinnedFile(f"{host}/{_TEXT_AT}", "TCGA_Reports.csv.zip", _TEXT_BLOB_ID), labels)


def download_tcga(
    out: Path,
    *,
    progress: Progress = silent,
    source_folder: Path | None = None,
    sources: PinnedFiles | None = None,
    cache: Path | None = None,
) -> None:
    """Write the reports with their labels to `out`, a .csv or .csv.gz file.

    With `source_folder`, the files are taken from there and the network is not used. Otherwise each is fetched once
    and kept in `cache`, by default the user's cache folder.
    """
    if not out.name.lower().endswith((".csv", ".csv.gz")):
        raise InputError(f"The file to write must end in .csv or .csv.gz, which {out.name} doesn't.")
    sources = sources or public_sources()
    cache = cache or platformdirs.user_cache_path("dac-explorer", appauthor=False) / "tcga"
    files = [sources.text, *sources.labels.values()]
    contents = []
    for done, file in enumerate(files):
        report = functools.partial(progress, "Fetching the TCGA files", done, len(files))
        report()
        contents.append(_find(file, source_folder, sources) if source_folder else _fetch(file, cache, sources, report))
    progress("Fetching the TCGA files", len(files), len(files))
    progress("Joining reports and labels", 0, 1)
    reports = _join(Upload(sources.text.name, contents[0]), dict(zip(sources.labels, contents[1:], strict=True)))
    make_private_folder(out.parent)
    with (
        replacing(out) as partial,
        gzip.open(partial, "wb", compresslevel=3) if out.suffix.lower() == ".gz" else partial.open("wb") as stream,
    ):
        write_csv(reports, stream)  # type: ignore[arg-type]
    progress("Joining reports and labels", 1, 1)


def by_hand(sources: PinnedFiles) -> str:
    """What to do on a machine without the network."""
    label_folder = next(iter(sources.labels.values())).folder_url
    return (
        "On a machine with internet access, download into one folder:\n"
        f"1. {sources.text.url} (leave it zipped)\n"
        f"2. {label_folder}/{_LABEL_FILE.format('COHORT')} for each COHORT of {', '.join(sources.labels)}. "
        "The repository's own zip has them all: unpack it in the folder.\n"
        "Then run: dac download tcga --from FOLDER --out tcga.csv.gz"
    )


def _find(file: PinnedFile, folder: Path, sources: PinnedFiles) -> bytes:
    paths = sorted(path for path in folder.rglob(file.name) if path.is_file())
    if not paths:
        raise InputError(f"There is no {file.name} in {folder}. {by_hand(sources)}")
    for path in paths:
        if file.fits(data := path.read_bytes()):
            return data
    raise InputError(f"{paths[0]} doesn't have the expected checksum. Download it again from {file.url}.")


def _fetch(file: PinnedFile, cache: Path, sources: PinnedFiles, still_working: Callable[[], None]) -> bytes:
    if (path := cache / file.name).is_file() and file.fits(data := path.read_bytes()):
        return data
    blocks = []
    try:
        with urlopen(file.url, timeout=_TIMEOUT_SECONDS) as response:
            while block := response.read(1 << 18):
                blocks.append(block)
                still_working()  # which raises if the download was cancelled
    except (OSError, HTTPException) as error:
        raise InputError(f"Can't download {file.name} ({error}). {by_hand(sources)}") from error
    if not file.fits(data := b"".join(blocks)):
        cause = "A proxy may have changed it or cut it short."
        raise InputError(f"The download of {file.name} doesn't have the expected checksum. {cause} {by_hand(sources)}")
    cache.mkdir(parents=True, exist_ok=True)
    path.write_bytes(data)
    return data


def _join(texts: Upload, tables: Mapping[str, bytes]) -> pd.DataFrame:
    options = read_options(columns={"report_id": "patient_filename", "text": "text"})
    reports = pd.concat(read_tables(texts, options, None, Account()), ignore_index=True)
    reports = reports[["report_id", "text"]].assign(patient_id=reports["report_id"].str[: len("TCGA-00-0000")])
    labels = pd.DataFrame([row for cohort, table in tables.items() for row in _patient_labels(table, cohort)])
    return reports.merge(labels, on="patient_id", how="left", validate="m:1").reindex(columns=_COLUMNS).fillna("")


def _patient_labels(table: bytes, cohort: str) -> Iterator[Record]:
    """A record for each patient in one cohort's table."""
    rows = list(csv.DictReader(table.decode("latin-1").split("\n"), delimiter="\t", quoting=csv.QUOTE_NONE))
    # Two more header rows follow the first.
    for row in rows[2:]:
        known = {name: value.strip() for name, value in row.items() if value and not value.startswith("[")}
        codes = dict(read_label("subsite", known.get("icd_o_3_site", "")) or ())
        codes |= dict(read_label("histology", known.get("icd_o_3_histology", "")) or ())
        year = known.get("initial_pathologic_dx_year") or known.get("year_of_initial_pathologic_diagnosis", "")
        yield {
            "patient_id": known["bcr_patient_barcode"],
            "registry": known["bcr_patient_barcode"].split("-")[1],
            "year": normalise_year(year) or "",
            "cohort": cohort.upper(),
            **codes,
            "laterality": _laterality(known, codes.get("subsite", "")),
            "grade": _grade(known),
        }


def _laterality(row: Mapping[str, str], subsite: str) -> str:
    if not subsite:
        return ""
    if not is_paired(subsite):
        return "0"
    for field in _SIDE_FIELDS:
        sides = [code for code, words in _SIDE_WORDS.items() if words.search(row.get(field, "").lower())]
        if sides:
            return sides[0] if len(sides) == 1 else ""
    return ""


def _grade(row: Mapping[str, str]) -> str:
    if (gleason := row.get("gleason_score", "")).isdigit():
        return "1" if int(gleason) <= 6 else "2" if int(gleason) == 7 else "3"
    written = row.get("tumor_grade") or row.get("neoplasm_histologic_grade", "")
    return _GRADE_WORDS.get(written.lower()) or normalise("grade", written) or ""
