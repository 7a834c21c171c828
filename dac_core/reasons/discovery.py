"""Finding the terms that drive abstentions or errors: proposed on one half of the patients, confirmed on the other."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Literal

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.special import logsumexp

from dac_core.models.cnn.classifier import Classifier
from dac_core.models.protocol import scores_from_logits
from dac_core.models.scoring import under_rules
from dac_core.models.tokens import TokenIds
from dac_core.reasons.abstentions import ALL_SITES, Subject, browsing_sites, groups_at
from dac_core.reasons.confirmation import LONGEST_PHRASE, masking_effects, with_verdicts
from dac_core.selective.scores import ScoreName
from dac_core.triage.checks import unsure_tasks
from dac_core.triage.outcomes import Triage
from dac_core.triage.patients import draw_one_a_patient, patient_numbers
from dac_core.triage.scored import ScoredReports

# For abstaining, in abstained reports; against it, in answered ones; and for the wrong code, in retained errors.
Direction = Literal["for", "against", "misleads"]

DIRECTIONS: dict[Subject, tuple[Direction, ...]] = {"abstained": ("for", "against"), "wrong": ("misleads",)}
MOST_PATIENTS_A_HALF = 2000

MOST_WORDS, MOST_PHRASES = 20, 8

_FEWEST_REPORTS = 2
# Of the phrase's strongest word. Below it, a word is only that word's neighbour.
_LEAST_PART = 0.25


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
            partial(_directed_score, classifier, triaged, task, direction),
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


def _directed_score(
    classifier: Classifier, triaged: Triage, task: str, direction: Direction, rows: pd.Index, ids: Sequence[TokenIds]
) -> tuple[NDArray[np.float64], NDArray[np.bool_]]:
    """The log-odds that a term of this direction raises. Given all but the last two arguments, it is a ``Scorer``."""
    scored, policy = triaged.scored, triaged.policy
    # As in an explanation, a masked report keeps the coding rules of its own site.
    sites = scored.predicted_sites.loc[rows]
    logits, codes = under_rules(classifier.logits(ids), classifier.classes, scored.rules, sites)
    own = logits[task].astype(np.float64)
    if direction == "misleads":
        classes, each = pd.Index(codes[task]), np.arange(len(rows))
        given = scored.scores.predicted, scored.labels
        wrong, true = (classes.get_indexer(pd.Index(table[task].loc[rows])) for table in given)
        return own[each, wrong] - own[each, true], own[:, :-1].argmax(axis=1) == true
    doubt = doubt_log_odds(own, policy.score if policy.doubt_output(task) != "abstain" else "margin")
    unsure = unsure_tasks(scores_from_logits(logits, codes), policy)[task].to_numpy()
    return (doubt, ~unsure) if direction == "for" else (-doubt, unsure)


def doubt_log_odds(logits: NDArray[np.float64], score: ScoreName) -> NDArray[np.float64]:
    """A policy's score on a scale where higher is less sure, and nothing is squeezed against 0 or 1."""
    real = np.sort(logits[:, :-1], axis=1)
    rivals = {"margin": [logits[:, -1:]], "confidence": [real[:, :-1]], "combined": [real[:, :-1], logits[:, -1:]]}
    others = np.hstack(rivals[score])
    # A task with a single class is always fully confident.
    doubt: NDArray[np.float64] = logsumexp(others, axis=1) - real[:, -1] if others.size else np.zeros(len(logits))
    return doubt


def propose(words: pd.DataFrame) -> list[str]:
    """The words, and then the phrases, with the most evidence of a positive weight.

    ``words`` has a row for each highlighted word: row, start, end, word and weight.
    """
    return _best(words.assign(term=words["word"]), MOST_WORDS) + _best(_phrases(words), MOST_PHRASES)


def _best(weights: pd.DataFrame, count: int) -> list[str]:
    by_report = weights.groupby(["term", "row"], observed=True)["weight"].sum()
    totals = by_report.groupby("term", observed=True).agg(["sum", "size"])
    totals = totals[(totals["size"] >= _FEWEST_REPORTS) & (totals["sum"] > 0)]
    # Between the sum, which favours common terms, and the mean, which favours flukes.
    evidence = totals["sum"] / np.sqrt(totals["size"])
    return [str(term) for term in evidence.nlargest(count).index]


def _phrases(words: pd.DataFrame) -> pd.DataFrame:
    """Runs of neighbouring words that each carry a fair part of a positive weight."""
    ordered = words[words["weight"] > 0].sort_values(["row", "start"])
    rows, weights, spellings = (ordered[name].to_numpy() for name in ("row", "weight", "word"))
    gaps = ordered["start"].to_numpy()[1:] - ordered["end"].to_numpy()[:-1]
    joined = (rows[1:] == rows[:-1]) & (gaps == 1)
    found = []
    for length in range(2, LONGEST_PHRASE + 1):
        runs = np.arange(len(rows) - length + 1)[:, None] + np.arange(length)
        runs = runs[joined[runs[:, :-1]].all(axis=1)]
        runs = runs[weights[runs].min(axis=1) >= _LEAST_PART * weights[runs].max(axis=1)]
        terms = [" ".join(phrase) for phrase in spellings[runs]]
        found.append(pd.DataFrame({"term": terms, "row": rows[runs[:, 0]], "weight": weights[runs].sum(axis=1)}))
    return pd.concat(found)
