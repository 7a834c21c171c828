"""Figures of certification, as Markdown tables. It changes nothing in the studies.

python benchmarks/certification.py STUDY...    one study a seed
python benchmarks/certification.py             the simulation alone
"""

import argparse
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from dac_core.selective.rates import Rate
from dac_core.selective.sequence import Floats, Ladder, Sample, best_accuracy, loosest_passing
from dac_core.store.study import StudyFolder
from dac_core.triage.certification import Certificate, Goal, certify
from dac_core.triage.drift import FEWEST_PATIENTS, measure_drift
from dac_core.triage.evaluation import REGISTRY_FIELDS, performance
from dac_core.triage.outcomes import triage
from dac_core.triage.patients import patient_numbers
from dac_core.triage.policy import Policy
from dac_core.triage.scored import ScoredReports
from dac_core.views.guarantee import check_title, target
from dac_core.views.words import fraction, percent

GOALS = (Goal(("site",)), Goal(("site", "histology", "behavior")), Goal(REGISTRY_FIELDS))
BATCH_SIZES = (50, 200, 1000)

# The chance of an error, by a report's rank from the surest (0) to the least sure (1).
RISKS: dict[str, Callable[[Floats], Floats]] = {
    "5.1% at every score": lambda rank: 0.051 + 0 * rank,
    "from 4% to 8%": lambda rank: 0.04 + 0.04 * rank,
    "from 0.4% to 50%, as rank²": lambda rank: 0.004 + 0.496 * rank**2,
    "from 0.5% to 60%, as rank⁴": lambda rank: 0.005 + 0.595 * rank**4,
}

Row = Sequence[object]


def show(title: str, header: Row, rows: Iterable[Row]) -> None:
    print(f"\n### {title}\n")
    for row in (header, ["---"] * len(header), *rows):
        print(f"| {' | '.join(map(str, row))} |")


def simulation_rows(runs: int, patients: int = 650) -> Iterator[Row]:
    ranks = (np.arange(100_000) + 0.5) / 100_000
    for name, risk in RISKS.items():
        random = np.random.default_rng(0)
        true_accuracy = 1 - np.cumsum(risk(ranks)) / np.arange(1, len(ranks) + 1)
        coverages, false, false_after_settling = [], 0, 0
        for _ in range(runs):
            tuning, calibration = (
                Sample.of(-rank, random.random(patients) < risk(rank), patients)
                for rank in random.random((2, patients))
            )
            ladder = Ladder.of(tuning)
            tally = calibration.tally(ladder.thresholds)
            reached = loosest_passing(ladder, tally, 0.95, 0.95) is not None
            promised = 0.95 if reached else best_accuracy(ladder, tally, 0.95, 0.95) or 0.001
            coverage = -ladder.thresholds[loosest_passing(ladder, tally, promised, 0.95) or 0]
            broken = np.interp(coverage, ranks, true_accuracy) < promised
            false, false_after_settling = false + (broken and reached), false_after_settling + broken
            coverages += [coverage] * reached
        limit = np.mean(true_accuracy >= 0.95)
        shares = (percent(count / runs) for count in (len(coverages), false, false_after_settling))
        yield name, f"{limit:.2f}", f"{np.mean(coverages):.2f}", *shares


def certified(study: StudyFolder, goal: Goal) -> tuple[Policy | None, str]:
    result = certify(study.scored(roles=["tuning"]), study.scored(roles=["calibration"]), goal, seed=study.model.seed)
    if isinstance(result, Certificate):
        return result.policy("benchmark"), f"{result.evidence.wrong} wrong of {result.evidence.coded}"
    return None, f"not certified; best {target(result.best_accuracy or 0)}"


def measured(scored: ScoredReports, policy: Policy | None) -> list[str]:
    if policy is None:
        return ["", ""]
    row = performance(triage(scored, policy), policy.tasks)
    return [f"{row.coverage.value:.3f}", f"{row.retained_accuracy.value:.3f} ({fraction(row.retained_accuracy)})"]


def seed_rows(studies: Sequence[StudyFolder]) -> Iterator[Row]:
    for goal in GOALS:
        for study in studies:
            policy, evidence = certified(study, goal)
            cells = (cell for role in ("test", "external") for cell in measured(study.scored(roles=[role]), policy))
            yield ", ".join(goal.tasks), study.model.seed, evidence, *cells


def division_rows(study: StudyFolder, divisions: int) -> Iterator[Row]:
    validation = study.scored(roles=["tuning", "calibration"])
    patients = patient_numbers(validation)
    for goal in GOALS:
        random, coverages = np.random.default_rng(0), []
        for _ in range(divisions):
            tuning = (random.permutation(patients.max() + 1) % 2 == 0)[patients]
            result = certify(validation.take(tuning), validation.take(~tuning), goal)
            if isinstance(result, Certificate):
                coverages.append(performance(triage(validation, result.policy("")), goal.tasks).coverage.value)
        yield ", ".join(goal.tasks), fraction(Rate(len(coverages), divisions)), f"{pd.Series(coverages).mean():.2f}"


def drift_policy(study: StudyFolder) -> Policy:
    """The paper's three tasks if they certify, else site, else the model's own."""
    return certified(study, GOALS[1])[0] or certified(study, GOALS[0])[0] or Policy.own(study.tasks)


def drift_rows(studies: Sequence[StudyFolder], draws: int) -> Iterator[Row]:
    """How often random batches raise the alarm, over all studies, and on what the first study's whole set does."""
    alarms: dict[str, dict[int | None, list[bool]]] = {}
    signals: dict[str, str] = {}
    for study in studies:
        policy, reference = drift_policy(study), study.scored(roles=["calibration"])
        external, random = study.scored(roles=["external"]), np.random.default_rng(0)
        registries = external.column("registry")
        sets = {"test split": study.scored(roles=["test"])}
        for name, count in registries.value_counts().items():
            if count >= FEWEST_PATIENTS:
                sets[str(name)] = external.take(registries == name)
        for title, scored in sets.items():
            whole = measure_drift(reference, scored, policy).alarms
            signals.setdefault(title, ", ".join(check_title(check, policy) for check in whole))
            alarms.setdefault(title, {}).setdefault(None, []).append(bool(whole))
            for size in (size for size in BATCH_SIZES if size < len(scored)):
                batches = (scored.take(random.choice(scored.reports.index, size, replace=False)) for _ in range(draws))
                found = [bool(measure_drift(reference, batch, policy).alarms) for batch in batches]
                alarms[title].setdefault(size, []).extend(found)
    for title, by_size in alarms.items():
        rates = (fraction(Rate.of(by_size[size])) if size in by_size else "" for size in (*BATCH_SIZES, None))
        yield title, *rates, signals[title]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("studies", nargs="*", type=Path, metavar="STUDY")
    parser.add_argument("--runs", type=int, default=4000, help="of each simulation")
    parser.add_argument("--divisions", type=int, default=200, help="of the first study's validation split")
    parser.add_argument("--draws", type=int, default=40, help="random batches of each size, for each study")
    options = parser.parse_args()
    header = ["chance of an error", "best possible coverage", "coverage when certified", "certified", "false promises"]
    show("Simulation", [*header, "false after settling"], simulation_rows(options.runs))
    if studies := [StudyFolder(path) for path in options.studies]:
        splits = [f"{role} {measure}" for role in ("test", "external") for measure in ("coverage", "accuracy")]
        show("95% accuracy at 95% confidence", ["tasks", "seed", "calibration", *splits], seed_rows(studies))
        header = ["tasks", "certified in", "mean coverage of validation"]
        show("Other divisions of validation", header, division_rows(studies[0], options.divisions))
        header = ["reports", *(f"batches of {size:,}" for size in BATCH_SIZES), "all of them", "first study's alarms"]
        show("Drift alarms", header, drift_rows(studies, options.draws))


if __name__ == "__main__":
    main()
