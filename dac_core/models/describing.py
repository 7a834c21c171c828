"""The record of a model that has just been trained."""

import pandas as pd

from dac_core.models.cnn.settings import Settings
from dac_core.models.cnn.training import Trained
from dac_core.models.familiarity import fit_familiarity
from dac_core.models.record import ModelRecord
from dac_core.selective.scores import sites_of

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
        untrained_sites=_untrained_sites(train[list(classifier.tasks)]),
        unproven_tasks=trained.unproven,
        familiarity=fit_familiarity(vocabulary, vocabulary.encode(sample).ids),
    )


def _untrained_sites(labels: pd.DataFrame) -> dict[str, tuple[str, ...]]:
    sites = sites_of(labels)
    known = set(sites) - {""}
    return {task: tuple(sorted(known - set(sites[labels[task] != ""]))) for task in labels.columns}
