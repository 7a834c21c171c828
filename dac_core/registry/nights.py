"""The record of an intake, and which labs have gone quiet."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from typing import NamedTuple

NO_LAB = "(no lab named)"

_FEWEST_NIGHTS = 3
_FALSE_ALARMS = 0.01


@dataclass(frozen=True)
class Intake:
    """Part of the stored format, as is ``TakenBack``: fields may be added only with a default.

    Each report that was read is one of ``new``, ``repeated``, ``replaced`` and ``unreadable``, and so is a bad file.
    """

    time: datetime
    title: str
    batch: str = ""  # none on a night with nothing new
    model: str = ""
    policy: str = ""
    new: int = 0
    repeated: int = 0
    replaced: int = 0  # a correction, addendum or withdrawal, or an older version that came late
    unreadable: int = 0
    automatic: int = 0
    held: int = 0
    set_aside: int = 0
    withdrawn: int = 0
    recoded: int = 0  # earlier reports that read otherwise beside these
    labs: Mapping[str, int] = field(default_factory=dict)  # their reports, without the repeats
    bad_files: Mapping[str, str] = field(default_factory=dict)  # and what is wrong with each
    unfinished_files: tuple[str, ...] = ()  # still being written
    in_unchanged_files: int = 0  # reports of files that an earlier intake read, and that this one passed over
    skipped: tuple[str, ...] = ()  # a sentence for each kind of thing that was read and is no report
    skipped_names: Mapping[str, Sequence[str]] = field(default_factory=dict)  # for each kind, all that have one
    assumed: tuple[str, ...] = ()  # a sentence for each thing that the files left open
    drift: str = ""  # the warning, if there was one

    @property
    def brought(self) -> int:
        """Each of these reports is automatic, held, set aside, withdrawn or superseded."""
        return self.new + self.replaced + self.unreadable - len(self.bad_files)

    @property
    def superseded(self) -> int:
        return max(self.brought - self.automatic - self.held - self.set_aside - self.withdrawn, 0)


@dataclass(frozen=True)
class TakenBack:
    time: datetime
    by: str
    reason: str
    reports: int


class Lab(NamedTuple):
    name: str
    reports: int
    nights: int
    last: datetime
    nights_since: int
    quiet: bool


def labs_of(intakes: Sequence[Intake]) -> list[Lab]:
    """A lab is quiet when, at its own pace, so long a silence had under one chance in a hundred.

    Only the nights on which some lab sent reports count, so that weekends and holidays raise no alarm.
    """
    nights = [intake for intake in intakes if intake.labs]
    labs = []
    for name in sorted({name for night in nights for name in night.labs}):
        sent = [place for place, night in enumerate(nights) if name in night.labs]
        span, since = sent[-1] - sent[0] + 1, len(nights) - 1 - sent[-1]
        # The chance of each further silent night, with every pace taken as equally likely before the first.
        chance = math.prod((span - len(sent) + silent + 1) / (span + silent + 2) for silent in range(since))
        quiet = len(sent) >= _FEWEST_NIGHTS and chance < _FALSE_ALARMS
        reports = sum(nights[place].labs[name] for place in sent)
        labs.append(Lab(name, reports, len(sent), nights[sent[-1]].time, since, quiet))
    return labs
