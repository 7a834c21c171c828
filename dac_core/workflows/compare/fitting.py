"""Training one contender on one fold, and scoring the reports that it didn't train on.

Torch takes seconds to import, so only the networks import it.
"""

from dataclasses import replace

from dac_core.errors import InputError
from dac_core.models.cnn.settings import Scheme, Settings
from dac_core.models.linear.baselines import BaselineName, train_baseline
from dac_core.models.protocol import Model, score_texts
from dac_core.progress import Progress
from dac_core.selective.scores import Scores
from dac_core.workflows.compare.designs import Design, Fold

_BASELINES: dict[str, BaselineName] = {"svm": "svm", "linear": "linear"}
_SCHEMES: dict[str, Scheme] = {
    "multitask": "multitask",
    "single-task": "single-task",
    "coarse-to-fine": "coarse-to-fine",
}


def check_coarse_stage(design: Design) -> None:
    from dac_core.models.cnn.training import FEWEST_COMPLETE_REPORTS

    complete = (design.reports[list(design.tasks)] != "").all(axis=1)
    fewest = min(int(complete.loc[fold.train].sum()) for fold in design.folds)
    if fewest < FEWEST_COMPLETE_REPORTS:
        raise InputError(
            f"Coarse-to-fine training starts on the reports that have a label for every task. It needs "
            f"{FEWEST_COMPLETE_REPORTS} to train on, and there are {fewest}. Compare other models, or fewer tasks."
        )


def fit_and_score(name: str, design: Design, fold: Fold, settings: Settings, seed: int, progress: Progress) -> Scores:
    model = _fit(name, design, fold, settings, seed, progress)
    return score_texts(model, design.reports["text"].loc[fold.tuning.append(fold.judged)])


def _fit(name: str, design: Design, fold: Fold, settings: Settings, seed: int, progress: Progress) -> Model:
    train, tuning = design.reports.loc[fold.train], design.reports.loc[fold.tuning]
    if name in _BASELINES:
        return train_baseline(train, tuning, name=_BASELINES[name], tasks=design.tasks, seed=seed, progress=progress)
    from dac_core.models.cnn.training import train_classifier

    settings = replace(settings, scheme=_SCHEMES.get(name, settings.scheme), abstain=name == "dac")
    return train_classifier(
        train, tuning, tasks=design.tasks, settings=settings, seed=seed, progress=progress
    ).classifier
