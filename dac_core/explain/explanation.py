"""What to explain, and the explanation that comes back."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property, lru_cache
from typing import Any

import pandas as pd
from numpy.typing import NDArray

CONFIDENCE = "confidence"
ENGINES = ("exact", "lime")
MIN_SAMPLES = 2
MAX_SAMPLES = 1_000_000
MAX_SEED = 2**32 - 1

# The default of `dac explain`. With far fewer, many explanations have no stable word: see benchmarks/stability.py.
BULK_SAMPLES = 20_000


@dataclass(frozen=True)
class Target:
    """One output of one task.

    ``output`` is a class or "abstain", both columns of the full softmax, or "confidence": the probability, among the
    real classes alone, of the class that is best on the unmasked text.

    ``counts_as`` maps some classes to the code that each counts as, which need not be a class. A code's probability is
    then the sum of its members', and "confidence" is that of the best code.
    """

    task: str
    output: str
    counts_as: Mapping[str, str] = field(default_factory=dict, hash=False)

    def members(self, classes: Sequence[str]) -> Mapping[str, Sequence[int]]:
        """Each code, with the places of the classes that count as it."""
        return _members(tuple(classes), tuple(self.counts_as.items()))


@lru_cache(maxsize=256)
def _members(classes: tuple[str, ...], counts_as: tuple[tuple[str, str], ...]) -> dict[str, list[int]]:
    members: dict[str, list[int]] = {}
    codes = dict(counts_as)
    for place, name in enumerate(classes):
        members.setdefault(codes.get(name, name), []).append(place)
    return members


@dataclass(frozen=True, eq=False)
class Explanation:
    """The words that move one output most. A positive weight means that the word raises the output."""

    task: str
    output: str
    samples: int
    seed: int
    engine: str
    probability: float  # on the unmasked text
    fit: float  # weighted R² of the top words on fresh samples; NaN where the output doesn't vary
    unread_from: int | None  # where the first word past the model's limit starts
    columns: Mapping[str, NDArray[Any]]  # start, end, word, weight, std_error, stable; strongest first

    @cached_property
    def words(self) -> pd.DataFrame:
        """A row for each top word, strongest first. ``text[start:end]`` is the word as written."""
        return pd.DataFrame(dict(self.columns)).astype({"word": str})
