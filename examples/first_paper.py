"""Tables 1 to 3 of "Why I'm not Answering", and a figure of accuracy against coverage, for any study.

python examples/first_paper.py STUDY FOLDER

Table 1 holds the model against the same network trained without abstaining, so this takes as long as a training.
"""

import json
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import pandas as pd

import dac_core


def baseline_columns(study_path: str) -> pd.DataFrame:
    """For each split and task: the plain network's accuracy on all reports, and on those that the study retains."""
    study = dac_core.open_study(study_path)
    manifest = json.loads((study.path / "manifest.json").read_text(encoding="utf-8"))
    [model] = (model for model in manifest["models"] if model["name"] == manifest["active_model"])
    preset = "best" if model["preset"] == "demo" else model["preset"]
    stored = pd.read_parquet(study.path / "reports" / "training.parquet")
    reports = stored[["text", *study.tasks]].assign(split=stored["role"])
    held_out = reports[reports["split"].isin(["test", "external"])].reset_index(drop=True)
    with TemporaryDirectory() as folder:
        plain = dac_core.train(reports, Path(folder, "plain"), preset, model["seed"], tasks=study.tasks, abstain=False)
        guesses = {task: plain.predict_proba(held_out, task).idxmax(axis=1) for task in study.tasks}

    answers, rows = study.predict(held_out, policy="model"), []
    for task in study.tasks:
        for split, labels in held_out[held_out[task] != ""].groupby("split")[task]:
            right = guesses[task][labels.index] == labels
            retained = right[~answers[f"{task}_abstained"]]
            rows.append((split, task, right.mean(), retained.mean()))
    return pd.DataFrame(rows, columns=["split", "tasks", "baseline_accuracy", "baseline_retained_accuracy"])


def main(study_path: str, folder: str) -> None:
    study, out = dac_core.open_study(study_path), Path(folder)
    out.mkdir(parents=True, exist_ok=True)

    measured = study.evaluate(policy="model")
    single = measured["tasks"].isin(study.tasks)
    first = measured[single].merge(baseline_columns(study_path), how="left")
    first.to_csv(out / "table1.csv", index=False)
    shown = ["baseline_accuracy", "abstention", "baseline_retained_accuracy", "retained_accuracy"]
    print(first.set_index(["split", "tasks"])[shown].to_string(float_format="{:.1%}".format))  # noqa: T201
    measured[~single].to_csv(out / "table2.csv", index=False)

    # The paper's keywords, on the reports of all sites. For one site, add site="C34".
    study.keyword_table(task=study.tasks[0], policy="model").to_csv(out / "table3.csv", index=False)

    study.coverage_chart(policy="model").save(out / "coverage.svg")


if __name__ == "__main__":
    main(*sys.argv[1:])
