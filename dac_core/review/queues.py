"""Which reports enter a queue, which of them are blind, and in what order."""

import math
from dataclasses import dataclass
from datetime import datetime

import numpy as np
import pandas as pd

from dac_core.reports.identity import key_numbers, patient_keys, tumor_keys
from dac_core.selective.patients import draw_one_a_patient
from dac_core.selective.policy import Decisions

MAIN_LIST, DISAGREEMENT_LIST = "queue", "disagreements"

HELD = "held"
AUDIT = "audit"  # coded automatically, and drawn for the estimate of accuracy
COMPANION = "companion"  # coded automatically, and queued only because its tumor is blind
DISAGREEMENT = "disagreement"

CONFIDENT = 0.9
USUAL_AUDIT_SHARE = 0.05


@dataclass(frozen=True)
class Queue:
    """Part of the stored format: fields may be added only with a default."""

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
    """One report in a list. Nothing but ``row`` may be shown of a blind one."""

    row: int
    kind: str
    blind: bool
    reason: str


def related_groups(reports: pd.DataFrame) -> pd.Series:
    """A number shared by the reports that are read together: a tumor's, or a patient's where no tumor is named."""
    tumors = tumor_keys(reports)
    return pd.Series(key_numbers(tumors.where(tumors != "", patient_keys(reports))), index=reports.index)


def choose_items(decisions: Decisions, *, audit_share: float, seed: int) -> list[Item]:
    """The held reports and the audit, tumor by tumor in random order.

    Blindness covers whole tumors, with all their reports: the model's view of one report would give away its view of
    the next, and a tumor that came in part would show which kind it is.
    """
    scored, automatic = decisions.scored, decisions.auto_coded
    random, tumors = np.random.default_rng(seed), related_groups(scored.reports)
    # One report a patient is what a certificate speaks of, and what an exact interval needs.
    drawn = draw_one_a_patient(scored, seed=seed)
    audit = drawn[automatic[drawn].to_numpy()][: math.ceil(round(audit_share * automatic.sum(), 6))]
    # A report that can't be read is plainly no audit report, so it would hide none.
    readable = tumors[~automatic & (scored.reports["unusable"] == "")].unique()
    decoys = random.permutation(readable)[: min(len(audit), math.ceil(len(readable) / 2))]
    table = pd.DataFrame(
        {
            "kind": np.select([~automatic, tumors.index.isin(audit)], [HELD, AUDIT], COMPANION),
            "blind": tumors.isin([*tumors[audit], *decoys]),
            "reason": decisions.held_reason,
            "place": random.permutation(len(tumors))[pd.factorize(tumors)[0]],
        }
    )
    queued = table[~automatic | table["blind"]].sort_values("place", kind="stable").drop(columns="place")
    return [Item(*values) for values in queued.itertuples(name=None)]


def disputed_labels(decisions: Decisions) -> pd.DataFrame:
    """For each report and task, whether a confident answer differs from the given label."""
    scored = decisions.scored
    return scored.labelled & ~scored.correct & ~decisions.abstained & (scored.scores.confidence >= CONFIDENT)


def choose_disagreements(decisions: Decisions, queued: list[Item]) -> list[Item]:
    """The reports with a disputed label, surest first. Never a blind one."""
    disputed = disputed_labels(decisions)
    surest = decisions.scored.scores.confidence.where(disputed, 0).max(axis=1)[disputed.any(axis=1)]
    surest = surest.drop([item.row for item in queued if item.blind], errors="ignore")
    return [
        Item(row, DISAGREEMENT, False, f"disagrees on {', '.join(disputed.columns[disputed.loc[row]])}")
        for row in surest.sort_values(ascending=False, kind="stable").index.tolist()
    ]
