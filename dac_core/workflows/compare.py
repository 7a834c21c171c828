"""Training several models on the same reports, carrying on where a run stopped, and judging them side by side."""

import hashlib
import json
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import NamedTuple, cast

import numpy as np
import pandas as pd

from dac_core.errors import InputError, StudyError
from dac_core.files import sha256
from dac_core.models.cnn.settings import Scheme, Settings
from dac_core.models.contenders import CONTENDERS, OWN, check_models
from dac_core.models.protocol import Model, score_texts
from dac_core.models.scoring import score_column
from dac_core.progress import Progress, silent
from dac_core.reports.coding_rules import Rules, recode
from dac_core.reports.identity import linked_groups
from dac_core.reports.sites import sites_of
from dac_core.reports.training_set import prepare_reports
from dac_core.selective.paired import ModelResult
from dac_core.store.comparisons import SCORE_PARTS, ComparisonFolder, Plan, score_table
from dac_core.store.manifest import TRAINING_BATCH
from dac_core.store.study import StudyFolder
from dac_core.triage.outcomes import triage
from dac_core.triage.policy import Policy
from dac_core.views.comparison import RARE_BELOW

MOST_FOLDS = 100
_ONE_TUNES_IN = 7


class Fold(NamedTuple):
    """The reports that train, tune and judge."""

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


@dataclass(frozen=True, eq=False)
class Comparison:
    """Several models' scores on the same reports, by row id."""

    reports: pd.DataFrame  # as in a ``Design``, less the text; a study's also have their ``registry``
    tasks: tuple[str, ...]
    scores: Mapping[str, pd.DataFrame]  # each model's ``score_table``, with ``fold``
    class_sizes: pd.DataFrame
    target: float  # the accuracy that the models were made for
    text: Callable[[int], str]
    _results: dict[tuple[str, str], dict[str, ModelResult]] = field(default_factory=dict)

    @cached_property
    def splits(self) -> dict[str, tuple[str, ...]]:
        """The splits that are judged, each with the tasks that it has labels for."""
        labelled = (self.reports[list(self.tasks)] != "").groupby(self.reports["split"]).any()
        found = labelled.drop(index="", errors="ignore").sort_index(ascending=False)  # Test comes before external.
        return {str(split): tuple(flags.index[flags]) for split, flags in found.iterrows() if flags.any()}

    def results(self, task: str, split: str) -> dict[str, ModelResult]:
        if (task, split) not in self._results:
            self._results[task, split] = {model: self._result(model, task, split) for model in self.scores}
        return self._results[task, split]

    def _result(self, model: str, task: str, split: str) -> ModelResult:
        names = {score_column(task, part): name for name, part in SCORE_PARTS.items()}
        reports = self.reports[["report_id", "patient_id", "split"]].assign(truth=self.reports[task])
        rows = self.scores[model][[*names, "fold", "tuning"]].rename(columns=names).join(reports)
        rows = rows.assign(correct=rows["predicted"] == rows["truth"])[rows["truth"] != ""]
        judged = rows[~rows["tuning"] & (rows["split"] == split)].sort_index()
        common = self.class_sizes[(self.class_sizes["task"] == task) & (self.class_sizes["training"] >= RARE_BELOW)]
        return ModelResult(judged, rows[rows["tuning"]], self.target, set(judged["truth"]) - set(common["code"]))

    def paired(self, model: str, other: str, tasks: Sequence[str], split: str) -> pd.DataFrame:
        """The judged reports' patient_id, site and registry, and whether each model is right on all labelled tasks.

        ``correct`` is the model's and ``before`` the other's, as ``changes`` takes them.
        """
        flags = {
            name: pd.concat([self.results(task, split)[one].judged["correct"] for task in tasks]).groupby(level=0).all()
            for name, one in (("correct", model), ("before", other))
        }
        reports: pd.DataFrame = self.reports.loc[flags["correct"].index]
        return reports.filter(["patient_id", "registry"]).assign(site=sites_of(reports), **flags)


def open_folder(path: Path) -> Comparison:
    folder = ComparisonFolder(path)
    plan, scores = folder.plan(), folder.scores()
    if not scores:
        raise StudyError(f"The comparison in {path} has no results yet. If it has stopped, run it again.")
    target = plan.settings["target_accuracy"]
    return Comparison(folder.reports(), plan.tasks, scores, folder.class_sizes(), target, folder.text)


def alternatives_of(study: StudyFolder) -> ComparisonFolder:
    return ComparisonFolder(study.path / "comparisons" / study.model.name)


def open_study_comparison(study: StudyFolder) -> Comparison:
    """The open model comes first, then the study's others, newest first. The calibration half stays unread."""
    scored, folder = study.explorable(), alternatives_of(study)
    # Equal texts get equal margins, which links them without reading every text.
    texts = pd.util.hash_pandas_object(scored.scores.margin.join(scored.reports["word_count"]), index=False)
    tunes = scored.reports["role"] == "tuning"
    reports = scored.labels.assign(
        report_id=scored.column("report_id"),
        registry=scored.column("registry"),
        patient_id=linked_groups(scored.reports.assign(text=texts.astype(str))),
        split=scored.reports["role"].mask(tunes, ""),
    )
    if alternatives := folder.scores() if folder.exists else {}:
        reports = reports.loc[folder.reports().index]
        alternatives = {name: _recoded(table, study.rules, sites_of(reports)) for name, table in alternatives.items()}
    others = [one for one in study.each_model() if one.model.name != study.model.name]
    scores = {}
    for model in (study, *reversed(others)):
        own = model.explorable().take(reports.index)
        # It abstains wherever a hold bears on the item, as on every other page.
        margin = own.scores.margin.mask(triage(own, Policy.own(own.tasks)).abstained, np.inf)
        table = score_table(replace(own.scores, margin=margin), tunes.index[tunes])
        scores[OWN + model.model.name] = table.assign(fold=0)
    return Comparison(
        reports,
        study.tasks,
        scores | alternatives,
        count_classes(study.training_labels),
        study.model.settings["target_accuracy"],
        lambda row: str(study.texts(TRAINING_BATCH, [row]).iloc[0]),
    )


def _recoded(table: pd.DataFrame, rules: Rules, sites: pd.Series) -> pd.DataFrame:
    """Only an alternative's best code was kept, so the rules apply to that, at the report's true site."""
    columns = {score_column(rule.task, SCORE_PARTS["predicted"]): rule.task for rule in rules}
    recoded = recode(table.rename(columns=columns), rules, sites.reindex(table.index))
    return recoded.set_axis(table.columns, axis=1)


def compare_study(study: StudyFolder, models: Sequence[str], *, progress: Progress = silent) -> None:
    """Train alternatives to the study's model, with the same reports, settings and seed."""
    settings = Settings(**study.model.settings)
    notes = ["A study keeps no copy of its embeddings file, so the other networks start without it."]
    run_comparison(
        by_role(_reports_of(study), study.tasks, notes if settings.embeddings else ()),
        alternatives_of(study).path,
        models=models,
        settings=replace(settings, embeddings=None),
        seed=study.model.seed,
        study_model_sha256=study.model.sha256,
        progress=progress,
    )


def _reports_of(study: StudyFolder) -> pd.DataFrame:
    """Those that trained, tuned and judge its model. A batch that was taken back since has no texts to give."""
    reports = study.reports_with_text(filters=[("role", "!=", "calibration")])
    if not study.model.retraining_account:
        return reports
    labels, later = study.training_labels, study.later_training
    labels = labels[(labels != "").any(axis=1)]
    added = [study.reports_with_text(one.name) for one in study.manifest.batches if one.name in set(later["batch"])]
    known = pd.concat([reports, *added]).fillna("")
    trained = known[known.index.isin(labels.index)].assign(role="train", **dict(labels))
    return pd.concat([trained, reports[reports["role"] != "train"]]).fillna("")


def run_comparison(
    design: Design,
    out: Path,
    *,
    models: Sequence[str],
    settings: Settings,
    seed: int = 0,
    account: Sequence[str] = (),
    study_model_sha256: str | None = None,
    progress: Progress = silent,
) -> None:
    """Train what ``out`` doesn't hold yet. Models that an earlier run finished there stay in the comparison."""
    folder, labels = ComparisonFolder(out), design.reports[list(design.tasks)]
    check_models(models)
    folder.check_writable()
    if "coarse-to-fine" in models:
        _check_coarse_stage(labels, design.folds)
    plan = Plan(
        data_sha256=_data_hash(design, settings),
        tasks=design.tasks,
        folds=len(design.folds),
        seed=seed,
        settings=json.loads(json.dumps(settings.as_record())),
        models=tuple(model for model in CONTENDERS if model in models),
        study_model_sha256=study_model_sha256,
        account=(*account, *design.notes),
    )
    scored = np.unique(np.concatenate([rows for fold in design.folds for rows in (fold.tuning, fold.judged)]))
    class_sizes = count_classes(labels.loc[np.concatenate([fold.train for fold in design.folds])], plan.folds)
    with folder.lock():
        folder.begin(_resumed(folder, plan) if folder.exists else plan, design.reports.loc[scored], class_sizes)
        for model in plan.models:
            for number, fold in enumerate(design.folds):
                if not folder.scores_file(model, number).exists():
                    steps = _under(f"{CONTENDERS[model][0]}, fold {number + 1} of {plan.folds}", progress)
                    fitted = train_on_fold(model, design, fold, settings, seed, steps)
                    scores = score_texts(fitted, design.reports["text"].loc[fold.tuning.append(fold.judged)])
                    folder.write_scores(model, number, scores, fold.tuning)


def _under(title: str, progress: Progress) -> Progress:
    return lambda stage, done, total, /: progress(title, done, total)


def train_on_fold(name: str, design: Design, fold: Fold, settings: Settings, seed: int, progress: Progress) -> Model:
    train, tuning, tasks = design.reports.loc[fold.train], design.reports.loc[fold.tuning], design.tasks
    if name in ("svm", "linear"):
        from dac_core.models.linear import train_baseline

        return train_baseline(name, train, tuning, tasks, seed, progress)
    from dac_core.models.cnn.training import train_classifier  # Torch takes seconds to import.

    settings = replace(settings, scheme=settings.scheme if name == "dac" else cast(Scheme, name), abstain=name == "dac")
    return train_classifier(train, tuning, tasks=tasks, settings=settings, seed=seed, progress=progress).classifier


def _check_coarse_stage(labels: pd.DataFrame, folds: Sequence[Fold]) -> None:
    from dac_core.models.cnn.training import FEWEST_COMPLETE_REPORTS

    fewest = min(int((labels.loc[fold.train] != "").all(axis=1).sum()) for fold in folds)
    if fewest < FEWEST_COMPLETE_REPORTS:
        raise InputError(
            f"Coarse-to-fine training starts on the reports that have a label for every task. It needs "
            f"{FEWEST_COMPLETE_REPORTS} to train on, and there are {fewest}. Compare other models, or fewer tasks."
        )


def _resumed(folder: ComparisonFolder, plan: Plan) -> Plan:
    """The folder's plan with the new one's models, if the two are of one comparison."""
    earlier = folder.plan()
    # A study's model fixes its reports and settings, whatever version of the program began the comparison.
    if plan.study_model_sha256 is None or plan.study_model_sha256 != earlier.study_model_sha256:
        then, now = ({**one.model_dump(include={"tasks", "folds", "seed"}), **one.settings} for one in (earlier, plan))
        changes = [f"{name}: {then[name]}, now {now[name]}" for name in now if then.get(name, now[name]) != now[name]]
        if changes or (earlier.data_sha256, earlier.study_model_sha256) != (plan.data_sha256, plan.study_model_sha256):
            other = f"with other settings ({'; '.join(changes)})" if changes else "from other data"
            raise StudyError(f"{folder.path} was made {other}. For this run, choose another folder.")
    return earlier.model_copy(update={"models": tuple(dict.fromkeys((*earlier.models, *plan.models)))})


def _data_hash(design: Design, settings: Settings) -> str:
    digest = hashlib.sha256()
    for first in range(0, len(design.reports), 10_000):  # Hashing makes a copy of each text.
        part = design.reports.iloc[first : first + 10_000]
        digest.update(pd.util.hash_pandas_object(part, categorize=False).to_numpy().tobytes())
    for fold in design.folds:
        digest.update(json.dumps([rows.tolist() for rows in fold]).encode())
    if settings.embeddings is not None:
        digest.update(sha256(Path(settings.embeddings)).encode())
    return digest.hexdigest()
