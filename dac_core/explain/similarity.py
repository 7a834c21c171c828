"""The training reports that look most like a text to the model."""

from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from itertools import chain
from pathlib import Path

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from safetensors import SafetensorError
from safetensors.numpy import load, save

from dac_core.files import make_private_folder, replacing
from dac_core.progress import Progress, silent
from dac_core.store.manifest import TRAINING_BATCH
from dac_core.store.study import StudyFolder, reports_file

# Half a kilobyte a report, however wide the network is.
COMPONENTS = 128

_FITTED_ON = 4096
_REPORTS_AT_ONCE = 2048

Floats = NDArray[np.float32]


@dataclass(frozen=True, eq=False)
class Neighbours:
    """Training reports, the most similar first."""

    reports: pd.DataFrame  # by row id: report_id, and a label for each task
    similarities: Floats  # cosines


@dataclass(frozen=True, eq=False)
class TrainingIndex:
    """Each training report's pooled features, centred, on their principal axes, and of unit length."""

    rows: NDArray[np.int64]
    centre: Floats  # (features,)
    axes: Floats  # (components, features)
    points: Floats  # (reports, components)

    def nearest(self, study: StudyFolder, text: str, count: int = 5) -> Neighbours:
        similarities = self.points @ _placed(_features(study, [text]), self.centre, self.axes)[0]
        best = np.argsort(-similarities, kind="stable")[:count]
        rows, columns = self.rows[best].tolist(), ["row", "report_id", *study.tasks]
        stored = pd.read_parquet(
            reports_file(study.path, TRAINING_BATCH), columns=columns, filters=[("row", "in", rows)]
        )
        return Neighbours(stored.set_index("row").loc[rows], similarities[best].clip(-1, 1))


def training_index(study: StudyFolder, progress: Progress = silent) -> TrainingIndex:
    """Made on first use, and kept in the study's cache folder if that can be written."""
    path = cache_file(study)
    with suppress(OSError, SafetensorError):
        return TrainingIndex(**load(path.read_bytes()))
    index = _build(study, progress)
    with suppress(OSError):
        make_private_folder(path.parent)
        with replacing(path) as draft:
            draft.write_bytes(save(vars(index)))
    return index


def cache_file(study: StudyFolder) -> Path:
    return study.path / "cache" / f"similarity-{study.model.sha256[:16]}.safetensors"


def _build(study: StudyFolder, progress: Progress) -> TrainingIndex:
    roles = pd.read_parquet(reports_file(study.path, TRAINING_BATCH), columns=["row", "role"])
    rows = roles["row"][roles["role"] == "train"].to_numpy(dtype=np.int64)
    stage = "Indexing the training reports"
    progress(stage, 0, len(rows))
    # Evenly spread, since a file may be sorted by site or by year.
    sample = rows[:: -(-len(rows) // _FITTED_ON)]
    features = _features(study, chain.from_iterable(study.texts_in_parts(TRAINING_BATCH, sample, _REPORTS_AT_ONCE)))
    centre = features.mean(axis=0)
    centred = features - centre
    axes = np.ascontiguousarray(np.linalg.eigh(centred.T @ centred).eigenvectors.T[::-1][:COMPONENTS])
    if len(sample) == len(rows):
        return TrainingIndex(rows, centre, axes, _placed(features, centre, axes))
    points, done = np.empty((len(rows), len(axes)), dtype=np.float32), 0
    for texts in study.texts_in_parts(TRAINING_BATCH, rows, _REPORTS_AT_ONCE):
        points[done : done + len(texts)] = _placed(_features(study, texts), centre, axes)
        done += len(texts)
        progress(stage, done, len(rows))
    return TrainingIndex(rows, centre, axes, points)


def _features(study: StudyFolder, texts: Iterable[str]) -> Floats:
    return study.classifier.features(study.classifier.vocabulary.encode(texts).ids)


def _placed(features: Floats, centre: Floats, axes: Floats) -> Floats:
    points = (features - centre) @ axes.T
    lengths = np.linalg.norm(points, axis=1, keepdims=True)
    unit: Floats = points / np.maximum(lengths, np.finfo(np.float32).tiny)
    return unit
