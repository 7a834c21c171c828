"""Training one contender on one fold, and scoring the reports that it didn't train on."""

from dataclasses import replace

import numpy as np
import pandas as pd
from scipy.special import softmax

from dac_core.errors import InputError
from dac_core.models.cnn.classifier import Classifier
from dac_core.models.cnn.settings import Scheme, Settings
from dac_core.models.cnn.training import FEWEST_COMPLETE_REPORTS, train_classifier
from dac_core.models.linear.baselines import BaselineName, train_baseline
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
    complete = (design.reports[list(design.tasks)] != "").all(axis=1)
    fewest = min(int(complete.loc[fold.train].sum()) for fold in design.folds)
    if fewest < FEWEST_COMPLETE_REPORTS:
        raise InputError(
            f"Coarse-to-fine training starts on the reports that have a label for every task. It needs "
            f"{FEWEST_COMPLETE_REPORTS} to train on, and there are {fewest}. Compare other models, or fewer tasks."
        )


def fit_and_score(model: str, design: Design, fold: Fold, settings: Settings, seed: int, progress: Progress) -> Scores:
    train, tuning = design.reports.loc[fold.train], design.reports.loc[fold.tuning]
    texts = design.reports["text"].loc[fold.tuning.append(fold.judged)]
    if model in _BASELINES:
        name = _BASELINES[model]
        return train_baseline(train, tuning, name=name, tasks=design.tasks, seed=seed, progress=progress).score(texts)
    settings = replace(settings, scheme=_SCHEMES.get(model, settings.scheme), abstain=model == "dac")
    trained = train_classifier(train, tuning, tasks=design.tasks, settings=settings, seed=seed, progress=progress)
    return _network_scores(trained.classifier, texts)


def _network_scores(classifier: Classifier, texts: pd.Series) -> Scores:
    predicted, confidence, margin = {}, {}, {}
    for task, logits in classifier.logits(classifier.vocabulary.encode(texts.tolist()).ids).items():
        real = logits[:, :-1].astype(np.float64)
        predicted[task] = np.array(classifier.classes[task])[real.argmax(axis=1)]
        confidence[task] = softmax(real, axis=1).max(axis=1)
        margin[task] = logits[:, -1] - real.max(axis=1)
    return Scores(*(pd.DataFrame(part, index=texts.index) for part in (predicted, confidence, margin)))
