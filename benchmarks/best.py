"""``best`` on TCGA, with and without coding rules: ``python -m benchmarks.best REPORTS.csv OUT [--seeds 0 1 2]``.

Each seed's study stays in OUT, and a second run reuses it. Policies and rules go into a copy.
"""

import argparse
import shutil
import tempfile
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from dac_core import train
from dac_core.reports.coding_rules import parse_rule
from dac_core.store.study import StudyFolder
from dac_core.triage.certification import Certificate, Goal, Shortfall
from dac_core.triage.evaluation import performance
from dac_core.triage.outcomes import triage
from dac_core.triage.shortlists import shortlists
from dac_core.workflows.certify import calibrate, certify_study, change_rules, forecaster_of

GOAL = Goal(("site", "histology", "behavior"))
RULES = tuple(map(parse_rule, ["C25:8140=8500", "C61:8550=8140", "C64:8312=8310", "C67:8130=8120"]))
SPLITS = ("test", "external")

Figures = dict[str, float]


def accuracies(study: StudyFolder) -> Figures:
    triaged = {split: triage(study.scored(roles=[split]), study.policies.find()) for split in SPLITS}
    return {
        f"{split}: {task}": performance(triaged[split], [task]).accuracy.value
        for split in SPLITS
        for task in study.tasks
    }


def certified(study: StudyFolder, label: str) -> Figures:
    """Certify the goal, and measure the policy."""
    if isinstance(certify_study(study, GOAL).result, Shortfall):
        return {f"{label}: certified": 0}
    figures: Figures = {f"{label}: certified": 1}
    for split in SPLITS:
        measured = performance(triage(study.scored(roles=[split]), study.policies.find()), GOAL.tasks)
        figures[f"{label}, {split}: coded"] = measured.answered.value
        figures[f"{label}, {split}: right"] = measured.retained_accuracy.value
    return figures


def held_reports(study: StudyFolder) -> Figures:
    """Of the test split: the share that rules hold, and the short lists of those held."""
    triaged = triage(study.scored(roles=["test"]), study.policies.find())
    figures = {"held by a rule": float(triaged.held_by_rule_on(GOAL.tasks).mean())}
    for task in study.tasks:
        pairs = zip(shortlists(triaged, task), triaged.scored.labels[task], strict=True)
        if lists := [(len(codes), label in codes) for codes, label in pairs if codes and label]:
            figures[f"short list, {task}: codes"], figures[f"short list, {task}: right"] = np.mean(lists, axis=0)
    return figures


def forecast_errors(study: StudyFolder) -> Figures:
    """For some advice, the share of the test reports that it codes, less the share that was forecast."""
    forecaster, figures = forecaster_of(study), {}
    changes = {
        "a target of 93%": replace(GOAL, accuracy=0.93),
        "no histology": replace(GOAL, tasks=("site", "behavior")),
    }
    for label, goal in changes.items():
        if isinstance(result := calibrate(study, goal), Certificate):
            coded = triage(study.scored(roles=["test"]), result.policy("")).auto_coded.mean()
            figures[f"off the forecast, {label}: test"] = coded - forecaster.of(goal).coded
            figures[f"off the forecast, {label}: tuning"] = (
                forecaster.coded(result.policy("")) - forecaster.of(goal).coded
            )
    return figures


def measure(study: StudyFolder) -> Figures:
    figures = accuracies(study) | certified(study, "no rules") | held_reports(study) | forecast_errors(study)
    expected, ruled = forecaster_of(study).of(GOAL, RULES).coded, change_rules(study, add=RULES)
    figures |= certified(ruled, "four rules")
    if figures["four rules: certified"]:
        figures["off the forecast, four rules: test"] = figures["four rules, test: coded"] - expected
        figures["off the forecast, four rules: tuning"] = forecaster_of(ruled).coded(ruled.policies.find()) - expected
    return figures


def run(reports: Path, out: Path, seeds: Sequence[int]) -> pd.DataFrame:
    """A column a seed, and their mean."""
    columns = {}
    for seed in seeds:
        if not (path := out / f"seed-{seed}").exists():
            train(reports, path, "best", seed)
        with tempfile.TemporaryDirectory() as folder:
            columns[f"seed {seed}"] = measure(StudyFolder(shutil.copytree(path, Path(folder) / path.name)))
    table = pd.DataFrame(columns)
    return table.assign(mean=table.mean(axis=1))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("reports", type=Path)
    parser.add_argument("out", type=Path)
    parser.add_argument("--seeds", type=int, nargs="+", default=range(5))
    print(run(**vars(parser.parse_args())).to_string(float_format="{:.3f}".format, na_rep=""))
