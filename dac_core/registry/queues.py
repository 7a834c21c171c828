"""Which of a batch's reports join the queue, and which of them are blind."""

import math
from dataclasses import dataclass
from datetime import datetime

import numpy as np
import pandas as pd

from dac_core.reports.codes import NOT_REPORTABLE
from dac_core.reports.status import why_held
from dac_core.triage.outcomes import Triage
from dac_core.triage.patients import draw_one_a_patient

HELD = "held"
AUDIT = "audit"  # coded automatically, and drawn for the estimate of accuracy
SCREENED = "screened"  # set aside as not reportable; the blind ones are the audit's sample of these

CONFIDENT = 0.9
USUAL_AUDIT_SHARE = 0.05


@dataclass(frozen=True)
class Queue:
    """How one batch joined the standing queue. Part of the stored format: fields may be added only with a default."""

    id: str
    batch: str
    model: str
    model_sha256: str
    policy: str  # by name, since a saved policy never changes
    audit_share: float
    seed: int
    created: datetime


@dataclass(frozen=True, slots=True)
class Item:
    """A report that is not simply coded automatically."""

    kind: str
    blind: bool
    reason: str


def choose_items(triaged: Triage, *, audit_share: float, seed: int) -> dict[int, Item]:
    """The held reports, those set aside, and the audit, by row id."""
    scored, random = triaged.scored, np.random.default_rng(seed)
    whole = why_held(scored.reports) == ""
    answers = scored.scores.predicted[list(triaged.policy.tasks)]
    screened = triaged.set_aside | (whole & triaged.auto_coded & (answers == NOT_REPORTABLE).all(axis=1))
    automatic = whole & triaged.auto_coded & ~screened
    held = ~automatic & ~screened
    # One report a patient is what a certificate speaks of, and what an interval needs.
    drawn = draw_one_a_patient(scored, seed=seed)

    def sample(among: pd.Series) -> pd.Index:
        # Rounded at random, so that a report has the same chance on a quiet night as on a busy one.
        return drawn[among[drawn].to_numpy()][: math.floor(audit_share * among.sum() + random.random())]

    audit = sample(automatic).union(sample(screened))
    # A report that can't be read, or isn't final, is plainly no audit report, so it would hide none.
    plausible = held.index[held & whole & (scored.reports["unusable"] == "")]
    decoys = random.permutation(plausible.to_numpy(copy=True))[: min(len(audit), math.ceil(len(plausible) / 2))]
    table = pd.DataFrame(
        {
            "kind": np.select([held, screened], [HELD, SCREENED], AUDIT),
            "blind": held.index.isin([*audit, *decoys]),
            "reason": triaged.held_reason.where(whole, why_held(scored.reports)),
        }
    )
    return {row: Item(*values) for row, *values in table[~automatic | table["blind"]].itertuples(name=None)}


def label_doubts(triaged: Triage) -> pd.DataFrame:
    """For each report and task, the confidence of an answer that differs from the given label; 0 unless it is high."""
    scored = triaged.scored
    disputed = scored.labelled & ~scored.correct & triaged.answering & (scored.scores.confidence >= CONFIDENT)
    return scored.scores.confidence.where(disputed, 0)
