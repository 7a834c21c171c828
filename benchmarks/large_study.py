"""A registry-sized corpus and study, made from a small real one."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa

from dac_core.cli.train import train
from dac_core.files import write_table
from dac_core.models.cnn.settings import PRESETS
from dac_core.reports.columns import STANDARD_TASKS
from dac_core.store.manifest import TRAINING_BATCH
from dac_core.store.study import StudyFolder
from dac_core.workflows.explain import explain_reports, fair_order
from dac_core.workflows.reasons import ReasonFinder, TrialRunner

# A fifth is held out for the pages: the test split and the tuning half of validation.
SPLITS = {"train": 0.7, "validation": 0.2, "test": 0.1}
HELD_OUT_ORIGINALS = 300
RARE_WORDS = 60_000
FILES = 64


def write_corpus(source: Path, size: int, out: Path, most_in_training: int | None = None) -> None:
    """Each report is a real one and a line of rare words, which makes it unique and fills the vocabulary."""
    real = pd.read_csv(source, dtype=str, keep_default_na=False)
    real = real[["registry", "year", *STANDARD_TASKS, "split", "text"]].assign(original=real.index)
    random = np.random.default_rng(0)
    held_out = real[real["split"] == "validation"].sample(HELD_OUT_ORIGINALS, random_state=random)
    counts = {split: round(share * size) for split, share in SPLITS.items()}
    counts["train"] = min(counts["train"], most_in_training or size)
    parts = [
        (real[real["split"] == "train"] if split == "train" else held_out)
        .sample(count, replace=True, random_state=random)
        .assign(split=split)
        for split, count in counts.items()
    ]
    corpus = pd.concat(parts, ignore_index=True)
    endings = [f"\nx{one} x{two} x{three}" for one, two, three in random.integers(RARE_WORDS, size=(len(corpus), 3))]
    corpus.assign(report_id=corpus.index, text=corpus["text"] + pd.Series(endings)).to_csv(out, index=False)


def train_one_epoch(corpus: Path, out: Path) -> None:
    """All that ``dac train`` does with the paper's network, for one epoch of its eighteen."""
    PRESETS["paper"] = replace(PRESETS["paper"], epochs=1, warmup_epochs=0)
    train([corpus], out, "paper", overwrite=True)


def fill_explanations(path: Path) -> None:
    """Explain one copy of each original, and store the result for all its copies: as many rows as a full job."""
    study = StudyFolder(path)
    scored = study.explorable()
    originals = scored.reports["original"]
    firsts = originals.drop_duplicates()
    texts = study.texts(TRAINING_BATCH, firsts.index.tolist())
    explained = explain_reports(study.classifier, texts, scored.scores.predicted.loc[firsts.index], 4000)
    outputs = len(explained) // len(firsts)
    store = study.explanations(TRAINING_BATCH)
    for rows in np.array_split(fair_order(originals.index), FILES):
        starts = pd.Index(firsts).get_indexer(pd.Index(originals.loc[rows])) * outputs
        copies = explained.take((starts[:, None] + np.arange(outputs)).ravel())
        store.add(copies.set_column(0, "row", pa.array(np.repeat(rows, outputs))))


def fill_reasons(path: Path) -> None:
    """The same for the tests of reasons, which ``dac explain`` also stores."""
    study = StudyFolder(path)
    originals, runner = study.explorable().reports["original"], TrialRunner(study)
    trials = runner.of_stored(TRAINING_BATCH, originals.drop_duplicates().index, ())
    by_original = trials.assign(original=trials["row"].map(originals)).drop(columns="row")
    copies = originals.rename_axis("row").reset_index().merge(by_original).drop(columns="original")
    write_table(runner.file(TRAINING_BATCH), copies)
    ReasonFinder(study).precedents(study.tasks[0])
