"""Patients, their tumors and their reports, as the rows of the demo file."""

import csv
import gzip
import io
from collections.abc import Iterator
from itertools import count
from pathlib import Path

from data_samples.generator import styles
from data_samples.generator.causes import draw_cause, draw_handling_words, tumors_as_seen
from data_samples.generator.dice import Dice
from data_samples.generator.sections import write_sections
from data_samples.generator.sites import SITE_WEIGHTS
from data_samples.generator.specimens import draw_case
from data_samples.generator.tumors import Tumor, draw_site, draw_tumor, registry_labels

CORPUS_PATH = Path(__file__).parents[1] / "demo_reports.csv.gz"
COLUMNS = (
    *("report_id", "patient_id", "tumor_id", "accession", "split", "registry", "year"),
    *("site", "subsite", "histology", "behavior", "laterality", "grade", "planted", "text"),
)
SEED = 1
PATIENTS = 2900
EXTERNAL_REGISTRY = "Registry Island"

_REGISTRY_STYLES: dict[str, dict[styles.Style, float]] = {
    "Registry North": {styles.classic: 7, styles.synoptic: 3},
    "Registry South": {styles.synoptic: 6, styles.narrative: 2, styles.classic: 2},
    "Registry East": {styles.narrative: 6, styles.classic: 4},
    "Registry West": {styles.teletype: 4, styles.classic: 3, styles.synoptic: 3},
    EXTERNAL_REGISTRY: {styles.island: 1},
}
_SPLITS = {"train": 54.0, "validation": 18.0, "test": 18.0, "external": 10.0}
_REPORTS_PER_TUMOR = {1: 73.0, 2: 20.0, 3: 7.0}
_SECOND_TUMOR_RATE = 0.03


def generate_reports(*, patients: int = PATIENTS, seed: int = SEED) -> list[dict[str, str]]:
    dice, serials = Dice(seed), count(1)
    return [row for number in range(1, patients + 1) for row in _patient_reports(dice, f"P{number:04}", serials)]


def corpus_csv() -> bytes:
    text = io.StringIO()
    writer = csv.DictWriter(text, COLUMNS, lineterminator="\n")
    writer.writeheader()
    writer.writerows(generate_reports())
    return text.getvalue().encode("utf-8")


def write_corpus(path: Path = CORPUS_PATH) -> None:
    # With no name or time in its header, the file is the same on every run.
    with path.open("wb") as file, gzip.GzipFile(filename="", mode="wb", fileobj=file, mtime=0) as archive:
        archive.write(corpus_csv())


def _patient_reports(dice: Dice, patient_id: str, serials: Iterator[int]) -> Iterator[dict[str, str]]:
    split = dice.weighted(_SPLITS)
    internal = [name for name in _REGISTRY_STYLES if name != EXTERNAL_REGISTRY]
    registry = EXTERNAL_REGISTRY if split == "external" else dice.choice(internal)
    sites = [dice.weighted(SITE_WEIGHTS)]
    sex, age, year = dice.choice(sites[0].sexes), dice.randint(42, 86), dice.randint(2016, 2023)
    if dice.chance(_SECOND_TUMOR_RATE):
        sites.append(draw_site(dice, sex, SITE_WEIGHTS, besides=tuple(sites)))

    for later, site in enumerate(sites):
        tumor = draw_tumor(dice, site)
        labels = registry_labels(dice, tumor)
        for _ in range(dice.weighted(_REPORTS_PER_TUMOR)):
            serial, cause = next(serials), draw_cause(dice, tumor)
            style = dice.weighted(_REGISTRY_STYLES[registry])
            yield {
                "report_id": f"R{serial:05}",
                "patient_id": patient_id,
                "tumor_id": f"{patient_id}-T{later + 1}",
                "accession": f"S{(year + later) % 100}-{serial:05}",
                "split": split,
                "registry": registry,
                "year": str(year + later),
                **labels,
                "planted": cause,
                "text": _report_text(dice, tumor, cause, style, sex=sex, age=age + later),
            }


def _report_text(dice: Dice, tumor: Tumor, cause: str, style: styles.Style, *, sex: str, age: int) -> str:
    case = draw_case(dice, tumors_as_seen(dice, tumor, cause, sex), cause)
    text = style(write_sections(dice, case, age))
    # Every report has this line, so that only the words in it vary.
    return f"{text}\n\nHandling: {', '.join(['registered', *draw_handling_words(dice, text), 'signed'])}."
