"""The record of a model that has just been trained."""

import pandas as pd

from dac_core.models.cnn.settings import Settings
from dac_core.models.cnn.training import Trained
from dac_core.models.familiarity import fit_familiarity
from dac_core.models.record import ModelRecord
from dac_core.reports.sites import at_sites, sites_of

_FAMILIARITY_SAMPLE = 2000


def describe_model(
    trained: Trained,
    train: pd.DataFrame,
    *,
    name: str,
    preset: str,
    settings: Settings,
    seed: int,
    sha256: str,
    data_sha256: str,
) -> ModelRecord:
    """``train`` holds the reports that it learnt from. The two hashes are of its files and of its study's reports."""
    classifier, vocabulary = trained.classifier, trained.classifier.vocabulary
    sample = train["text"].sample(min(len(train), _FAMILIARITY_SAMPLE), random_state=0).tolist()
    return ModelRecord(
        name=name,
        preset=preset,
        settings=settings.as_record(),
        seed=seed,
        sha256=sha256,
        data_sha256=data_sha256,
        tokenizer_version=vocabulary.tokenizer_version,
        max_words=vocabulary.max_words,
        classes=dict(classifier.classes),
        untrained_sites=_untrained_sites(trained, train),
        real_codes={task: _real_codes(train[list(classifier.classes)], task) for task in trained.taught_tasks},
        unproven_tasks=trained.unproven,
        familiarity=fit_familiarity(vocabulary, vocabulary.encode(sample).ids, trained.lesson_words),
    )


def _real_codes(labels: pd.DataFrame, task: str) -> tuple[str, ...]:
    return tuple(sorted(at_sites(labels[labels[task] != ""], task).unique()))


def _untrained_sites(trained: Trained, train: pd.DataFrame) -> dict[str, tuple[str, ...]]:
    classes = trained.classifier.classes
    sites = sites_of(train[list(classes)])
    known = set(sites).union(*(sites_of(pd.DataFrame({task: codes})) for task, codes in classes.items())) - {""}
    return {
        task: () if task in trained.taught_tasks else tuple(sorted(known - set(sites[train[task] != ""])))
        for task in classes
    }
