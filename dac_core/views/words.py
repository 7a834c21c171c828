"""Numbers and names as they are written for people."""

import math
from collections.abc import Sequence

from dac_core.selective.rates import Rate

CODED = "Coded automatically"
RATE_TITLES = {
    "accuracy": "Accuracy without abstaining",
    "abstention": "Abstention rate",
    "retained_accuracy": "Accuracy on retained",
}
SPLIT_TITLES = {"test": "Test reports", "external": "Other labs or years", "files": "The given reports"}
SPLIT_PHRASES = {"test": "test reports", "external": "reports from other labs or years"}


def percent(share: float, digits: int = 1) -> str:
    """Never rounds up to 100% or down to 0%, since either would say that there are no exceptions."""
    if math.isnan(share):
        return "–"
    step = 10.0 ** -(digits + 2)
    if 1 - step / 2 <= share < 1:
        return f">{1 - step:.{digits}%}"
    return f"<{step:.{digits}%}" if 0 < share < step / 2 else f"{share:.{digits}%}"


def interval_text(rate: Rate) -> str:
    low, high = rate.interval
    return f"{low * 100:.1f}–{high:.1%}" if rate.total else ""


def fraction(rate: Rate) -> str:
    return f"{rate.count:,} of {rate.total:,}"


def p_text(p: float) -> str:
    return "<0.001" if p < 0.001 else f"{p:.2g}"


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def listed(items: Sequence[str]) -> str:
    """As in "site, behavior and histology"."""
    return " and ".join(filter(None, [", ".join(items[:-1]), *items[-1:]]))


def task_title(task: str) -> str:
    words = task.replace("_", " ")
    return words[:1].upper() + words[1:]


def axis_label(text: str) -> str:
    """Vega takes a few words for code when an axis is sorted by them, and then draws nothing."""
    return f"{text} " if text in ("if", "constructor") else text
