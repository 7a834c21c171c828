"""The second paper's experiment on TCGA: ``python -m benchmarks.second_paper REPORTS.csv FOLDER``.

It resumes, and leaves a comparison for each experiment in the folder, which the Models page can open.
"""

import sys
from pathlib import Path

from dac_core.cli.output import print_table, showing_progress
from dac_core.models.cnn.settings import Settings
from dac_core.views.comparison import measures_text
from dac_core.workflows.compare import Design, cross_validation, open_folder, own_split, run_comparison
from dac_core.workflows.read import read_reports

# The paper's filters, dropout, class weights and stop-word removal. Its 300-wide embeddings are narrowed to save time.
SETTINGS = Settings(
    filters=100,
    dropout=0.5,
    class_weights=True,
    remove_stop_words=True,
    embedding_width=64,
    epochs=18,
    warmup_epochs=3,
    fine_epochs=12,
    learning_rate=6e-3,
    weight_decay=0.01,
    word_dropout=0.15,
)
MODELS = ("svm", "linear", "multitask", "single-task", "coarse-to-fine")
PAPERS_REPORTS = 942


def designs(file: Path) -> dict[str, Design]:
    """No breast or lung report has a grade, so the paper's three tasks meet only in the other cohorts."""
    read = read_reports(file)
    reports = read.reports
    breast_and_lung = reports[reports["site"].isin(("C50", "C34"))]
    graded = reports[reports["grade"] != ""].sample(PAPERS_REPORTS, random_state=0)
    return {
        "breast-and-lung": cross_validation(breast_and_lung, ("subsite", "laterality"), folds=10, seed=0),
        "graded": cross_validation(graded, ("subsite", "laterality", "grade"), folds=10, seed=0),
        "whole-corpus": own_split(reports, read.tasks, seed=0),
    }


def run(file: Path, folder: Path) -> None:
    for name, design in designs(file).items():
        with showing_progress() as progress:
            run_comparison(design, folder / name, models=MODELS, settings=SETTINGS, progress=progress)
        comparison = open_folder(folder / name)
        for split, tasks in comparison.splits.items():
            for task in tasks:
                print_table(measures_text(comparison.results(task, split), "multitask"), f"{name}, {split}: {task}")


if __name__ == "__main__":
    run(*map(Path, sys.argv[1:]))
