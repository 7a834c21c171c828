"""A policy as a study keeps it, and the tries to certify one."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime

from dac_core.errors import InputError
from dac_core.reports.coding_rules import Rules
from dac_core.triage.certification import Certificate, Goal
from dac_core.triage.policy import HAND_MOVED, OWN_POLICY

_NAME = re.compile(r"\w[\w .+%-]{0,79}")


@dataclass(frozen=True)
class SavedPolicy:
    """Part of the stored format, as is all that it holds: fields may be added only with a default."""

    name: str
    certificate: Certificate
    batches: tuple[str, ...]  # the added batches that calibration read
    model_sha256: str
    created: datetime


@dataclass(frozen=True)
class Try:
    goal: Goal
    batches: tuple[str, ...]
    certified: bool
    time: datetime
    screen: str = ""  # tells the reader that was in force from others
    rules: Rules = ()
    model: str = ""  # by name


def check_name(name: str) -> None:
    if not _NAME.fullmatch(name):
        raise InputError(
            "A policy's name starts with a letter or digit, and has up to 80 of them, spaces and . + % - _"
        )
    if name.lower() in (OWN_POLICY, HAND_MOVED):
        raise InputError(f"The name {name!r} is reserved. Choose another.")


def default_name(goal: Goal) -> str:
    parts = [goal.registry or "", "+".join(goal.tasks), f"{goal.accuracy * 100:g}"]
    return re.sub(r"[^\w.+]+", "-", " ".join(parts)).strip("-.+")


def joint_confidence(tries: Sequence[Try]) -> float:
    """A floor on the chance that none of the tries certifies something false: their risks add up, at worst."""
    return max(0.0, 1 - sum(1 - attempt.goal.confidence for attempt in tries))
