"""Are the reasons true, and quick? ``python -m benchmarks.reasons STUDY [ROLE...]``, on a copy of the study.

It gives each reason's share of the held reports, the reasons found for planted causes, and the CPU time of all held-out
reports' reasons from an empty cache. ``--train`` times a training on the same reports beside it.
"""

import argparse
import shutil
import tempfile
import time
from pathlib import Path
from random import Random

import pandas as pd

import dac_core
from benchmarks.plantings import PLANTINGS
from dac_core.store.manifest import HELD_OUT_ROLES, TRAINING_BATCH
from dac_core.store.study import StudyFolder
from dac_core.triage.outcomes import Triage, triage
from dac_core.triage.policy import Policy
from dac_core.workflows.predict import score_new
from dac_core.workflows.reasons import ReasonFinder, rows_needing_reasons

TASKS = ("site", "histology")


def natural(finder: ReasonFinder, triaged: Triage, tasks: tuple[str, ...]) -> pd.DataFrame:
    """A row for each held report and task."""
    wanted = {task: rows_needing_reasons(triaged, task) for task in tasks}
    tables = finder.of_stored(TRAINING_BATCH, triaged, wanted)
    return pd.concat(tables, names=["task", "row"]).reset_index()


def planted(finder: ReasonFinder, triaged: Triage, *, reports: int, seed: int) -> pd.DataFrame:
    """A row for each report and task that was answered rightly, and on which the model abstains after a planting."""
    study, scored, dice = finder.study, triaged.scored, Random(seed)
    right = pd.DataFrame({task: triaged.item_outcomes(task) == "correct" for task in TASKS})
    rows = right[right.any(axis=1)].sample(frac=1, random_state=seed).index[:reports]
    texts, sites, tables = study.texts(TRAINING_BATCH, rows.tolist()), scored.true_sites.loc[rows], {}
    others = [texts[dice.choice(rows[sites != site].tolist())] for site in sites]
    for cause, plant in PLANTINGS.items():
        changed = pd.Series([plant(text, other, dice) for text, other in zip(texts, others, strict=True)], dtype=str)
        after = triage(score_new(study, [changed.to_frame("text")]), triaged.policy)
        wanted = {task: changed.index[after.abstained[task] & right[task].loc[rows].to_numpy()] for task in TASKS}
        for task, table in finder.of_texts(changed, after, wanted).items():
            tables[task, cause] = table.assign(text=changed)
    return pd.concat(tables, names=["task", "planted", "row"]).reset_index()


def confusion(found: pd.DataFrame) -> pd.DataFrame:
    table = pd.crosstab([found["task"], found["planted"]], found["reason"])
    by_cause = (found["reason"] == found["planted"]).groupby([found["task"], found["planted"]])
    return table.assign(all=by_cause.size(), right=by_cause.mean().round(2))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("study", type=Path)
    parser.add_argument("roles", nargs="*", default=HELD_OUT_ROLES)
    parser.add_argument("--plant-in", type=int, default=800, metavar="REPORTS")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--train", action="store_true")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        copy = shutil.copytree(options.study, Path(folder, "study"), ignore=shutil.ignore_patterns("cache"))
        began, study = time.process_time(), StudyFolder(copy)
        finder, triaged = ReasonFinder(study), triage(study.scored(roles=options.roles), Policy.own(study.tasks))
        found = natural(finder, triaged, study.tasks)
        seconds = time.process_time() - began
        print(pd.crosstab(found["reason"], found["task"], margins=True).to_string(), end="\n\n")
        print("Unexplained:", (found["reason"] == "unexplained").groupby(found["task"]).mean().round(3).to_dict())
        print(confusion(planted(finder, triaged, reports=options.plant_in, seed=options.seed)).to_string())
        print(f"\nReasons of {len(triaged.scored):,} reports for every task: {seconds:.0f} s of CPU")
        if options.train:
            reports = study.reports()
            reports = reports.assign(text=study.texts(TRAINING_BATCH, reports.index.tolist()))
            began = time.process_time()
            given = reports.filter(["report_id", "patient_id", "split", "text", *study.tasks])
            dac_core.train(given, Path(folder, "again"), preset=study.model.preset)
            training = time.process_time() - began
            print(f"Training: {training:.0f} s of CPU. Reasons take {seconds / training:.2f} of that.")


if __name__ == "__main__":
    main()
