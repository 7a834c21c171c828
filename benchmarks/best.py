"""``best`` and the demo on TCGA, beside a released checkout: ``python -m benchmarks.best REPORTS.csv RELEASED OUT``.

Both sides train, certify and predict through the ``dac`` command. Studies stay in OUT, and a second run reuses them.
The short diagnoses are the synthetic ones of the diagnosis reader's tests, from which no lesson was made.
"""

import argparse
import json
import os
import re
import subprocess
import sys
import time
from collections.abc import Sequence
from pathlib import Path

import pandas as pd

from dac_core.locations import DEMO_REPORTS
from dac_core.reports.columns import STANDARD_TASKS
from dac_core.workflows.demo import DEMO_PRESET, DEMO_SETTINGS
from dac_core.workflows.read import read_reports
from dac_core.workflows.train import create_study

HERE = Path(__file__).parents[1]
TOGETHER = ["site", "histology", "behavior"]
CASE = re.compile(r"^(?:no|(C\d\d)\S* (\d{4})/(\d)(?: \d)?(?: metastatic)?) \| (.*)", re.MULTILINE)

Figures = dict[str, float]


def dac(checkout: Path, *arguments: object) -> float:
    """Run the command of one checkout, and give its seconds."""
    command = [sys.executable, "-c", "from dac_core.cli.main import main; main()", *map(str, arguments)]
    began = time.perf_counter()
    run = subprocess.run(command, cwd=checkout, env=os.environ | {"PYTHONPATH": str(checkout)}, capture_output=True)
    if run.returncode and arguments[0] != "calibrate":  # A goal out of reach is a result.
        raise RuntimeError(run.stderr.decode())
    return time.perf_counter() - began


def judged_reports(reports: Path) -> pd.DataFrame:
    """The test and external splits, and the short diagnoses as the splits "short" and "benign"."""
    real = pd.read_csv(reports, dtype=str, keep_default_na=False).query("split in ('test', 'external')")
    cases = CASE.findall((HERE / "tests" / "diagnosis" / "cases.txt").read_text(encoding="utf-8"))
    short = pd.DataFrame(cases, columns=[*TOGETHER, "text"])
    short["text"] = short["text"].str.replace("\\n", "\n")
    short["split"] = (short["site"] == "").map({True: "benign", False: "short"})
    return pd.concat([real, short], ignore_index=True).fillna("")


def predict(checkout: Path, study: Path, judged: pd.DataFrame) -> pd.DataFrame:
    texts, codes = study.with_suffix(".texts.csv"), study.with_suffix(".codes.csv")
    judged[["text"]].rename_axis("report_id").to_csv(texts)
    codes.unlink(missing_ok=True)
    dac(checkout, "predict", study, texts, "--out", codes)
    table = pd.read_csv(codes, dtype=str, keep_default_na=False)
    table = table.assign(**{task: table.get(f"{task}_suggested", table[task]) for task in STANDARD_TASKS})
    return table.set_index(table["report_id"].astype(int)).loc[judged.index]


def accuracy(codes: pd.DataFrame, judged: pd.DataFrame, tasks: Sequence[str]) -> float:
    labelled = judged[(judged[list(tasks)] != "").all(axis=1)]
    return float((codes.loc[labelled.index, list(tasks)] == labelled[list(tasks)]).all(axis=1).mean())


def measure_best(checkout: Path, reports: Path, judged: pd.DataFrame, study: Path, seed: int) -> Figures:
    timing = study.with_suffix(".json")
    if not timing.exists():
        seconds = dac(checkout, "train", reports, "--out", study, "--preset", "best", "--seed", seed, "--overwrite")
        dac(checkout, "calibrate", study, "--tasks", ",".join(TOGETHER), "--accuracy", 0.95)
        timing.write_text(json.dumps(seconds))
    codes, splits = predict(checkout, study, judged), dict(list(judged.groupby("split")))
    coded = (codes["auto_coded"].str.lower() == "true") & (codes["policy"] != "model")
    figures: Figures = {}
    for name in ("test", "external"):
        split = splits[name]
        figures |= {f"{name}: {task}": accuracy(codes, split, [task]) for task in STANDARD_TASKS}
        figures[f"{name}: coded under a policy certified at 95%"] = float(coded[split.index].mean())
        figures[f"{name}: of those, all three right"] = accuracy(codes, split[coded[split.index]], TOGETHER)
    set_aside = codes.reindex(columns=["reportable"])["reportable"] == "no"
    return figures | {
        "TCGA reports set aside": float(set_aside[judged["split"].isin(["test", "external"])].mean()),
        "short diagnoses: all three right": accuracy(codes, splits["short"], TOGETHER),
        "short, not reportable: set aside": float(set_aside[splits["benign"].index].mean()),
        "short, not reportable: coded": float(coded[splits["benign"].index].mean()),
        "training, seconds": json.loads(timing.read_text()),
    }


def measure_demo(checkout: Path, judged: pd.DataFrame, study: Path) -> Figures:
    if not study.exists() and checkout == HERE:
        demo = read_reports(DEMO_REPORTS)
        create_study(demo.reports, study, tasks=demo.tasks, preset=DEMO_PRESET, settings=DEMO_SETTINGS, synthetic=True)
    elif not study.exists():
        dac(checkout, "train", "data_samples/demo_reports.csv.gz", "--out", study, "--preset", "quick")
    codes = predict(checkout, study, judged)
    test, short = (judged[judged["split"] == name] for name in ("test", "short"))
    figures = {f"demo on test: {task}": accuracy(codes, test, [task]) for task in TOGETHER}
    return figures | {"demo on short diagnoses: all three right": accuracy(codes, short, TOGETHER)}


def run(reports: Path, released: Path, out: Path, seeds: Sequence[int], released_seeds: Sequence[int]) -> pd.DataFrame:
    """Each figure's mean over the seeds, and its standard deviation."""
    out.mkdir(parents=True, exist_ok=True)
    judged = judged_reports(reports)
    columns: dict[str, pd.Series] = {}
    for side, checkout, own_seeds in (("released", released, released_seeds), ("now", HERE, seeds)):
        demo = measure_demo(checkout, judged, out / f"{side}-demo")  # First, since it also compiles the kernels.
        runs = pd.DataFrame([measure_best(checkout, reports, judged, out / f"{side}-{n}", n) for n in own_seeds])
        columns |= {side: pd.concat([runs.mean(), pd.Series(demo)]), f"{side} ±": runs.std()}
    table = pd.DataFrame(columns).reindex(columns["now"].index)
    seconds = table.loc["training, seconds"]
    table.loc["training, against the release", "now"] = seconds["now"] / seconds["released"]
    return table


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    for argument in ("reports", "released", "out"):
        parser.add_argument(argument, type=lambda path: Path(path).resolve())
    for option in ("--seeds", "--released-seeds"):
        parser.add_argument(option, type=int, nargs="+", default=[0, 1, 2])
    print(run(**vars(parser.parse_args())).to_string(float_format="{:.3f}".format, na_rep=""))
