"""Which reports train, tune and judge in each fold."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd

from dac_core.errors import InputError
from dac_core.reports.identity import linked_groups
from dac_core.reports.training_set import prepare_reports

MOST_FOLDS = 100
_ONE_TUNES_IN = 7


class Fold(NamedTuple):
    train: pd.Index
    tuning: pd.Index
    judged: pd.Index


@dataclass(frozen=True)
class Design:
    """In ``reports``, ``patient_id`` is a number that linked reports share.

    ``split`` is "test", "external" or "folds" for those that are judged, and "" for those that only train or tune.
    """

    reports: pd.DataFrame
    tasks: tuple[str, ...]
    folds: tuple[Fold, ...]
    notes: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        for fold in self.folds:
            labelled = (self.reports.loc[fold.train, list(self.tasks)] != "").any()
            if not labelled.all():
                raise InputError(
                    f"Too few reports have a label for {', '.join(labelled.index[~labelled])}: none is left to train "
                    "on. Choose tasks with --tasks."
                )
        if not (self.reports.loc[self.reports["split"] != "", list(self.tasks)] != "").any(axis=None):
            raise InputError("No test or external report has a label, so there is nothing to judge the models on.")


def count_classes(labels: pd.DataFrame, folds: int = 1) -> pd.DataFrame:
    """Task, code, and ``training``: its reports in the mean fold. ``labels`` has a column for each task."""
    counts = pd.concat({task: labels[task].value_counts().drop("", errors="ignore") for task in labels})
    return (counts / folds).rename_axis(["task", "code"]).rename("training").reset_index()


def own_split(reports: pd.DataFrame, tasks: Sequence[str], *, seed: int) -> Design:
    """The split that ``dac train`` makes with this seed."""
    _check_tasks(tasks)
    reports, notes = prepare_reports(reports, tasks, seed=seed)
    return by_role(reports, tasks, notes)


def by_role(reports: pd.DataFrame, tasks: Sequence[str], notes: Sequence[str] = ()) -> Design:
    """One fold, of reports that have their roles. The calibration half is left out."""
    reports = reports[reports["role"] != "calibration"]
    role, has_text = reports["role"], reports["text"] != ""
    judged = role.isin(("test", "external"))
    train, tuning = (reports.index[has_text & (role == name)] for name in ("train", "tuning"))
    fold = Fold(train, tuning, reports.index[judged])
    return Design(_essentials(reports, tasks, role.where(judged, "")), tuple(tasks), (fold,), tuple(notes))


def cross_validation(reports: pd.DataFrame, tasks: Sequence[str], *, folds: int, seed: int) -> Design:
    """Each report is judged once, by models that saw neither its patient nor its text."""
    _check_tasks(tasks)
    if not 2 <= folds <= MOST_FOLDS:
        raise InputError(f"The number of folds must be from 2 to {MOST_FOLDS}, not {folds}.")
    # With every report offered as a test, those that are turned down are the ones that a review has touched.
    offered, _ = prepare_reports(reports.assign(split="test"), tasks, seed=seed)
    split = pd.Series(np.where(offered["role"] == "test", "folds", ""), index=offered.index, dtype=str)
    table = _essentials(offered, tasks, split)
    random = np.random.default_rng(seed)
    patients = _sorted_by_class(table[split != ""], tasks, random).index
    if len(patients) < folds:
        raise InputError(
            f"{folds} folds need as many patients, and there are {len(patients)} whose labels can judge a model. "
            "Reports with the same text count as one, and reports from a review don't count."
        )
    dealt = [_fold(table, tasks, table["patient_id"].isin(patients[first::folds]), random) for first in range(folds)]
    notes = [f"Dealt {len(patients):,} patients into {folds} folds, stratified by class."]
    if "split" in reports and (reports["split"] != "").any():
        notes.append("The data's own split is ignored.")
    if reviewed := int((split == "").sum()):
        notes.append(f"Reports that only train or tune, because they went through a review: {reviewed:,}.")
    if left_out := len(reports) - len(table):
        notes.append(f"Reports of a review that are left out, having no label of their own: {left_out:,}.")
    return Design(table, tuple(tasks), tuple(dealt), tuple(notes))


def _check_tasks(tasks: Sequence[str]) -> None:
    if not tasks:
        raise InputError(
            "The reports have no labels to compare models on. Add a column such as site or histology, name one with "
            "--tasks, or join a file of labels with --labels."
        )


def _essentials(reports: pd.DataFrame, tasks: Sequence[str], split: pd.Series) -> pd.DataFrame:
    table = reports[["report_id", "text", *tasks]].assign(patient_id=linked_groups(reports), split=split)
    return table.astype({"text": object})  # Each fold's selections then share the texts, where Arrow would copy them.


def _sorted_by_class(reports: pd.DataFrame, tasks: Sequence[str], random: np.random.Generator) -> pd.DataFrame:
    """A row of class numbers for each patient, alike ones together, so that every n-th row is a stratified sample.

    Scikit-learn's ``StratifiedGroupKFold`` balances one task only, and takes minutes on a registry's patients.
    """
    finest_first = sorted(tasks, key=lambda task: (-reports[task].nunique(), task))
    numbers = pd.DataFrame({task: pd.factorize(reports[task], sort=True)[0] for task in finest_first})
    patients = numbers.groupby(reports["patient_id"].to_numpy()).max()
    return patients.iloc[random.permutation(len(patients))].sort_values(finest_first, kind="stable")


def _fold(reports: pd.DataFrame, tasks: Sequence[str], judged: pd.Series, random: np.random.Generator) -> Fold:
    rest = reports[~judged & (reports["text"] != "")]
    patients = _sorted_by_class(rest, tasks, random)
    drawn = np.arange(len(patients)) % _ONE_TUNES_IN == random.integers(_ONE_TUNES_IN)
    # The first patient of each class stays, so that tuning doesn't take a class away from training.
    spare = np.logical_and.reduce([patients[task].duplicated() for task in tasks])
    tunes = rest["patient_id"].isin(patients.index[drawn & spare])
    return Fold(rest.index[~tunes], rest.index[tunes], reports.index[judged])
