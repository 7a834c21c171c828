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

    def also_lacking(self, *reasons: str) -> "Extract":
        return self._replace(missing=tuple(dict.fromkeys(filter(None, (*self.missing, *reasons)))))

    @classmethod
    def join(cls, parts: Iterable["Extract"], joint: str = "\n") -> "Extract":
        parts = [part for part in parts if part.text or part.missing]
        if len(parts) <= 1:
            return parts[0] if parts else cls()
        missing = dict.fromkeys(reason for part in parts for reason in part.missing)
        text = joint.join(part.text for part in parts if part.text)
        return cls(text, tuple(missing), any(part.by_ocr for part in parts))

    def repeats(self, other: "Extract") -> bool:
        """Whether the other has this text as whole sentences: "No carcinoma" doesn't say "Carcinoma"."""
        ours, theirs = (" ".join(one.text.casefold().split()).rstrip(".") for one in (self, other))
        return any(f"{mark} {ours}." in f". {theirs}." for mark in ".:")

    @classmethod
    def join_new(cls, parts: Iterable["Extract"], joint: str = "\n") -> "Extract":
        """Joined, without a text that an earlier part has already."""
        kept: list[Extract] = []
        for part in parts:
            kept.append(cls(missing=part.missing) if any(map(part.repeats, kept)) else part)
        return cls.join(kept, joint)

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
