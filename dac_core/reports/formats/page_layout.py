"""Pieces of text with their places on a page, put in reading order."""

from collections.abc import Iterable
from typing import NamedTuple


class Placed(NamedTuple):
    """``top`` and ``bottom`` count down from the top of the page."""

    left: float
    top: float
    bottom: float
    text: str


def in_reading_order(pieces: Iterable[Placed]) -> str:
    lines: list[list[Placed]] = []
    for piece in sorted(pieces, key=lambda piece: piece.top + piece.bottom):
        if lines and (piece.top + piece.bottom) / 2 < lines[-1][0].bottom:
            lines[-1].append(piece)
        else:
            lines.append([piece])
    return "\n".join(" ".join(piece.text for piece in sorted(line)) for line in lines)
