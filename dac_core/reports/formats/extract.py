"""Text together with what it lacks."""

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
