"""Finding the terms that drive abstentions or errors: proposed on one half of the patients, confirmed on the other."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.special import logsumexp

from dac_core.models.cnn.classifier import Classifier
from dac_core.models.protocol import scores_from_logits
from dac_core.models.tokens import TokenIds
from dac_core.reasons.abstentions import ALL_SITES, Subject, browsing_sites, groups_at
from dac_core.reasons.candidates import propose
from dac_core.reasons.confirmation import with_verdicts
from dac_core.reasons.masking import masking_effects
from dac_core.selective.scores import ScoreName
from dac_core.triage.checks import unsure_tasks
from dac_core.triage.outcomes import Triage
from dac_core.triage.patients import draw_one_a_patient, patient_numbers
from dac_core.triage.scored import ScoredReports

# For abstaining, in abstained reports; against it, in answered ones; and for the wrong code, in retained errors.
Direction = Literal["for", "against", "misleads"]

DIRECTIONS: dict[Subject, tuple[Direction, ...]] = {"abstained": ("for", "against"), "wrong": ("misleads",)}
MOST_PATIENTS_A_HALF = 2000


@dataclass(frozen=True)
class Discovery:
    """``terms`` has a row for each direction and term, the confirmed first, by effect."""

    terms: pd.DataFrame
    proposing: Mapping[Direction, int]  # patients
    confirming: Mapping[Direction, int]

    def confirmed(self, direction: Direction) -> list[str]:
        return list(self.terms["term"][self.terms["confirmed"] & (self.terms["direction"] == direction)])


def discover(
    classifier: Classifier,
    triaged: Triage,
    words: pd.DataFrame,
    texts_of: Callable[[list[int]], pd.Series],
    *,
    task: str,
    site: str,
    subject: Subject,
    terms: Sequence[str] | None = None,
) -> Discovery:
    """``words`` are the ``driving_words``. ``terms`` are tested in place of those that they propose."""
    explained = triaged.scored.reports.index.isin(words["row"].unique())
    tables, proposing, confirming = [], {}, {}
    for direction in DIRECTIONS[subject]:
        members = _members(triaged, classifier.classes[task], task, site, direction)
        first, second = halves(triaged.scored, members, explained)
        proposing[direction], confirming[direction] = len(first), len(second)
        seen = words[words["row"].isin(first)]
        if direction == "against":
            seen = seen.assign(weight=-seen["weight"])
        table = masking_effects(
            propose(seen) if terms is None else terms,
            texts_of(second.tolist()),
            classifier.vocabulary,
            _DirectedScore(classifier, triaged, task, direction),
        )
        table.insert(0, "direction", direction)
        tables.append(table)
    return Discovery(with_verdicts(pd.concat(tables, ignore_index=True)), proposing, confirming)


def halves(scored: ScoredReports, members: pd.Series, explained: NDArray[np.bool_]) -> tuple[pd.Index, pd.Index]:
    """The rows that propose and those that confirm, one a patient. No threshold, task or site moves a patient over."""
    proposes = pd.util.hash_array(patient_numbers(scored)) % 2 == 0
    return (
        draw_one_a_patient(scored, members & proposes & explained)[:MOST_PATIENTS_A_HALF],
        draw_one_a_patient(scored, members & ~proposes)[:MOST_PATIENTS_A_HALF],
    )


def _members(triaged: Triage, classes: Sequence[str], task: str, site: str, direction: Direction) -> pd.Series:
    scored, outcomes = triaged.scored, groups_at(triaged, task, ALL_SITES)
    if direction == "misleads":
        # The network has no output for a true code that training never saw.
        members = (outcomes == "wrong") & scored.labels[task].isin(classes)
    else:
        members = outcomes.isin(["abstained"] if direction == "for" else ["correct", "wrong", "unlabelled"])
    return members if site == ALL_SITES else members & (browsing_sites(scored) == site)


@dataclass(frozen=True)
class _DirectedScore:
    """The log-odds that a term of this direction raises: a ``Scorer``."""

    classifier: Classifier
    triaged: Triage
    task: str
    direction: Direction

    def __call__(self, rows: pd.Index, reports: Sequence[TokenIds]) -> tuple[NDArray[np.float64], NDArray[np.bool_]]:
        logits = {task: values.astype(np.float64) for task, values in self.classifier.logits(reports).items()}
        if self.direction == "misleads":
            return self._lead_of_wrong_code(rows, logits[self.task])
        policy = self.triaged.policy
        doubt = doubt_log_odds(
            logits[self.task], policy.score if policy.doubt_output(self.task) != "abstain" else "margin"
        )
        unsure = unsure_tasks(scores_from_logits(logits, self.classifier.classes), policy)[self.task].to_numpy()
        return (doubt, ~unsure) if self.direction == "for" else (-doubt, unsure)

    def _lead_of_wrong_code(
        self, rows: pd.Index, logits: NDArray[np.float64]
    ) -> tuple[NDArray[np.float64], NDArray[np.bool_]]:
        scored, classes = self.triaged.scored, pd.Index(self.classifier.classes[self.task])
        wrong, true = (
            classes.get_indexer(pd.Index(codes[self.task].loc[rows]))
            for codes in (scored.scores.predicted, scored.labels)
        )
        each = np.arange(len(rows))
        return logits[each, wrong] - logits[each, true], logits[:, :-1].argmax(axis=1) == true


def doubt_log_odds(logits: NDArray[np.float64], score: ScoreName) -> NDArray[np.float64]:
    """A policy's score on a scale where higher is less sure, and nothing is squeezed against 0 or 1."""
    real = np.sort(logits[:, :-1], axis=1)
    rivals = {"margin": [logits[:, -1:]], "confidence": [real[:, :-1]], "combined": [real[:, :-1], logits[:, -1:]]}
    others = np.hstack(rivals[score])
    # A task with a single class is always fully confident.
    doubt: NDArray[np.float64] = logsumexp(others, axis=1) - real[:, -1] if others.size else np.zeros(len(logits))
    return doubt
