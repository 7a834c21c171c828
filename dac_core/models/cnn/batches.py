"""Reports laid end to end, without padding."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from dac_core.models.tokens import TokenIds


@dataclass(frozen=True)
class Batch:
    """Report ``i`` is ``ids[starts[i] : starts[i + 1]]``."""

    ids: TokenIds
    starts: NDArray[np.int64]

    @classmethod
    def of(cls, reports: Sequence[TokenIds]) -> "Batch":
        ids = np.concatenate([np.empty(0, dtype=np.int32), *reports], dtype=np.int32)
        return cls(ids, np.cumsum([0, *map(len, reports)], dtype=np.int64))

    def __len__(self) -> int:
        return len(self.starts) - 1

    def distinct(self) -> tuple[NDArray[np.intp], "Batch"]:
        """The ids that occur, and this batch with each id replaced by its place among them."""
        occurs = np.bincount(self.ids) > 0
        places = np.cumsum(occurs, dtype=np.int32) - np.int32(1)
        return np.flatnonzero(occurs), Batch(places[self.ids], self.starts)

    def followed_by(self, other: "Batch") -> "Batch":
        return Batch(
            np.concatenate([self.ids, other.ids]), np.concatenate([self.starts, other.starts[1:] + len(self.ids)])
        )
