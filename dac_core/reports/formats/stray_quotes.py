"""Tell a quoted cell of several lines from several rows that a stray quotation mark has run together."""

import re
from itertools import pairwise

_LONGEST_ID = 40
_RANDOM_ID = re.compile(r"(?=\D*\d)[\w-]{6,64}")  # as hashes and UUIDs are


def look_like_rows(lines: list[str], separator: str, width: int) -> bool:
    """Whether each line has all the table's cells, and an id of one pattern at its start or its end."""
    if width < 2 or not all(line.count(separator) >= width - 1 for line in lines if line.strip()):
        return False
    rows = [line.strip("\n").split(separator) for line in lines if line.strip()]
    return len(rows) > 1 and any(all(_alike(one[at], other[at]) for one, other in pairwise(rows)) for at in (0, -1))


def _alike(first: str, second: str) -> bool:
    if len(first) == len(second) and _RANDOM_ID.fullmatch(first) and _RANDOM_ID.fullmatch(second):
        return True
    patterns = {re.sub(r"\d+", "9", re.sub(r"[^\W\d]+", "a", cell)) for cell in (first, second)}
    is_short = len(first) <= _LONGEST_ID and abs(len(first) - len(second)) <= 1
    return is_short and len(patterns) == 1 and "9" in patterns.pop()
