"""The training reports that look most like a text to the model."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import NDArray

# Half a kilobyte a report, however wide the network is.
COMPONENTS = 128

Floats = NDArray[np.float32]


@dataclass(frozen=True, eq=False)
class SimilarityIndex:
    """Each report's pooled features, centred, on their principal axes, and of unit length."""

    rows: NDArray[np.int64]
    centre: Floats  # (features,)
    axes: Floats  # (components, features)
    points: Floats  # (reports, components)

    @classmethod
    def fit(cls, rows: NDArray[np.int64], sample: Floats, parts: Iterable[Floats]) -> "SimilarityIndex":
        """``parts`` are the features of ``rows``, in order. The axes are those of ``sample``."""
        from sklearn.decomposition import PCA

        pca = PCA(min(COMPONENTS, *sample.shape), svd_solver="covariance_eigh").fit(sample)
        centre, axes = pca.mean_, np.ascontiguousarray(pca.components_)
        return cls(rows, centre, axes, np.vstack([_placed(part, centre, axes) for part in parts]))

    def nearest(self, features: Floats, count: int) -> pd.Series:
        """By row, the cosines of the reports nearest to one report's features, the most similar first."""
        cosines = self.points @ _placed(features[None], self.centre, self.axes)[0]
        return pd.Series(cosines.clip(-1, 1), index=self.rows).nlargest(count)


def _placed(features: Floats, centre: Floats, axes: Floats) -> Floats:
    points = (features - centre) @ axes.T
    lengths = np.linalg.norm(points, axis=1, keepdims=True)
    unit: Floats = points / np.maximum(lengths, np.finfo(np.float32).tiny)
    return unit
