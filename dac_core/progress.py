"""How long-running work says where it stands, leaving the display to its caller."""

import math
import time
from typing import Protocol


class Progress(Protocol):
    """Called now and then with the work done so far. Raising from it stops the work."""

    def __call__(self, stage: str, done: int, total: int, /) -> None: ...


def silent(stage: str, done: int, total: int, /) -> None:
    """Show no progress."""


class Pace:
    """Estimates the time left in a stage from how fast it has gone since it was first seen."""

    def __init__(self) -> None:
        self._starts: dict[str, tuple[float, int]] = {}

    def seconds_left(self, stage: str, done: int, total: int) -> float | None:
        now = time.monotonic()
        began, done_before = self._starts.setdefault(stage, (now, done))
        return (now - began) * (total - done) / (done - done_before) if total > done > done_before else None


def describe(stage: str, done: int, total: int, seconds_left: float | None) -> str:
    counts = f": {done:,} of {total:,}" if total else ""
    if seconds_left is None:
        return f"{stage}{counts}"
    left = f"{seconds_left / 60:.0f} min" if seconds_left > 90 else f"{math.ceil(seconds_left)} s"
    return f"{stage}{counts}, about {left} left"
