"""A policy's result in a manager's units."""

from dataclasses import dataclass

from dac_core.selective.rates import Rate

REPORTS = 10_000
REVIEW_MINUTES = 5.0


@dataclass(frozen=True)
class Workload:
    """Of ``REPORTS`` reports. One that is held for any task costs a whole review."""

    coded: int
    wrong: int | None  # None if no coded report has labels
    hours_saved: float

    @property
    def held(self) -> int:
        return REPORTS - self.coded


def workload(coverage: Rate, accuracy: Rate, *, review_minutes: float = REVIEW_MINUTES) -> Workload:
    if not coverage.count:
        return Workload(0, 0, 0.0)
    coded = round(REPORTS * coverage.value)
    return Workload(coded, round(coded * (1 - accuracy.value)) if accuracy.total else None, coded * review_minutes / 60)
