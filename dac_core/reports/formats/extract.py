"""Text together with what it lacks, and pieces of a page put in reading order."""

from collections.abc import Iterable
from typing import NamedTuple

from dac_core.reports.status import READ_BY_OCR


class Extract(NamedTuple):
    text: str = ""
    missing: tuple[str, ...] = ()
    """What the source holds that the text doesn't, each as a reason to show."""
    by_ocr: bool = False

    @classmethod
    def lacking(cls, reason: str) -> "Extract":
        return cls(missing=(reason,))

    @classmethod
    def join(cls, parts: Iterable["Extract"], joint: str = "\n") -> "Extract":
        parts = [part for part in parts if part.text or part.missing]
        if len(parts) <= 1:
            return parts[0] if parts else cls()
        missing = dict.fromkeys(reason for part in parts for reason in part.missing)
        text = joint.join(part.text for part in parts if part.text)
        return cls(text, tuple(missing), any(part.by_ocr for part in parts))

    def as_columns(self) -> dict[str, str]:
        columns = {"text": self.text, "unreadable": "; ".join(self.missing)}
        return columns | {READ_BY_OCR: "yes"} if self.by_ocr else columns


class PlacedText(NamedTuple):
    """``top`` and ``bottom`` count down from the top of the page."""

    left: float
    top: float
    bottom: float
    text: str


def in_reading_order(pieces: Iterable[PlacedText]) -> str:
    lines: list[list[PlacedText]] = []
    for piece in sorted(pieces, key=lambda piece: piece.top + piece.bottom):
        if lines and (piece.top + piece.bottom) / 2 < lines[-1][0].bottom:
            lines[-1].append(piece)
        else:
            lines.append([piece])
    return "\n".join(" ".join(piece.text for piece in sorted(line)) for line in lines)
