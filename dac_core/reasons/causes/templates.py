"""The standard wording that one lab's reports share."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

SAMPLE = 40  # reports of a lab, which are enough to tell

_RUN = 3
_FEWEST_REPORTS = 4
_LEAST_SHARE = 0.3


@dataclass(frozen=True)
class Template:
    runs: frozenset[tuple[str, ...]] = frozenset()

    @classmethod
    def of(cls, reports: Sequence[Sequence[str]]) -> "Template":
        """From the words of some of the lab's reports."""
        counts = Counter(run for words in reports for run in set(_runs(words)))
        fewest = max(_FEWEST_REPORTS, _LEAST_SHARE * len(reports))
        return cls(frozenset(run for run, count in counts.items() if count >= fewest))

    def positions(self, words: Sequence[str]) -> set[int]:
        return {at + step for at, run in enumerate(_runs(words)) if run in self.runs for step in range(_RUN)}


def _runs(words: Sequence[str]) -> Iterator[tuple[str, ...]]:
    return zip(*(words[step:] for step in range(_RUN)), strict=False)
