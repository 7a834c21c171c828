"""Finding the training reports that look most like a text."""

from collections.abc import Iterator

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from dac_core.explain.similarity import Floats, SimilarityIndex
from dac_core.progress import Progress, silent
from dac_core.store.cache import Arrays, cached_arrays
from dac_core.store.manifest import TRAINING_BATCH
from dac_core.store.study import StudyFolder

_FITTED_ON = 4096
_REPORTS_AT_ONCE = 2048


def similar_reports(study: StudyFolder, index: SimilarityIndex, text: str, count: int = 5) -> pd.DataFrame:
    """By row, the most similar first: report_id, similarity, and a label for each task."""
    cosines = index.nearest(_features(study, [text])[0], count)
    reports = study.reports(only=["report_id", *study.tasks]).loc[cosines.index]
    return reports.assign(similarity=cosines)[["report_id", "similarity", *study.tasks]]


def training_index(study: StudyFolder, progress: Progress = silent) -> SimilarityIndex:
    """Made on first use, which reads every training report."""

    def features_of(rows: NDArray[np.int64], progress: Progress) -> Iterator[Floats]:
        done = 0
        for texts in study.texts_in_parts(TRAINING_BATCH, rows, _REPORTS_AT_ONCE):
            progress("Indexing the training reports", done, len(rows))
            yield _features(study, texts.tolist())
            done += len(texts)

    def build() -> Arrays:
        roles = study.reports(only=["role"])["role"]
        rows = roles.index[roles == "train"].to_numpy(dtype=np.int64)
        if len(rows) <= _FITTED_ON:
            features = np.vstack(list(features_of(rows, progress)))
            return vars(SimilarityIndex.fit(rows, features, [features]))
        # Evenly spread, since a file may be sorted by site or by year.
        sample = np.vstack(list(features_of(rows[:: -(-len(rows) // _FITTED_ON)], silent)))
        return vars(SimilarityIndex.fit(rows, sample, features_of(rows, progress)))

    path = study.cache / f"similarity-{study.model.sha256[:16]}.safetensors"
    return SimilarityIndex(**cached_arrays(path, build))


def _features(study: StudyFolder, texts: list[str]) -> Floats:
    return study.classifier.features(study.classifier.vocabulary.encode(texts).ids)
