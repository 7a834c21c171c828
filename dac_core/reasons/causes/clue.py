"""Something in a report's text that may cause doubt, with the edit that would take it away."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field


@dataclass(frozen=True)
class Clue:
    """Without an edit it is an observation, which no test could add to."""

    reason: str
    finding: str  # a sentence on what the report says
    span: tuple[int, int] = (0, 0)  # of the passage that shows it
    change: str = ""  # the edit in words, as the subject of a sentence
    edit: Mapping[int, str] = field(default_factory=dict)  # by position, the new word, or "" to remove it
    is_stated: bool = False  # the report says so outright, and a modest effect is proof enough
    task: str = ""  # if it bears on one alone
    code: str = ""  # of that task, to which it points


def removal(positions: Iterable[int]) -> dict[int, str]:
    return dict.fromkeys(positions, "")
