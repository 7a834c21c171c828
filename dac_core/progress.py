"""How long-running work says where it stands, leaving the display to its caller."""

from typing import Protocol


class Progress(Protocol):
    """Called now and then with the work done so far. Raising from it stops the work."""

    def __call__(self, stage: str, done: int, total: int, /) -> None: ...


def silent(stage: str, done: int, total: int, /) -> None:
    """Show no progress."""
