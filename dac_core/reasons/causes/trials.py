"""Testing clues: the network reads the edited report, and the report after harmless edits of the same size."""

from collections.abc import Iterable, Mapping, Sequence
from random import Random
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import logit

from dac_core.models.cnn.classifier import Classifier
from dac_core.models.protocol import scores_from_logits
from dac_core.models.scoring import ranked_codes, under_rules
from dac_core.reasons.causes.passages import Clue, diagnosis_words, removal
from dac_core.reports.coding_rules import Rules
from dac_core.selective.scores import Scores
from dac_core.triage.checks import unsure_tasks
from dac_core.triage.policy import Policy
from dac_core.triage.scored import ScoredReports

CONTROLS = 2
LEAST_WEIGHED = 0.03  # the confidence from which a code is one that the model weighs

# In log-odds, beyond the harmless edits' effect: what it takes where the edit makes the model answer, and where not.
_LEAST_FALL = {True: (0.7, 0.8), False: (1.5, 3.0)}  # by whether the report states the cause outright
# An edit that doesn't make the model answer must also take it this part of the way.
_LEAST_PART = {True: 0.4, False: 0.7}
_MOST_WEIGHED = 3
_HARMLESS_WORDS = 300
_SCORES = ("predicted", "confidence", "margin")
_CLUE_COLUMNS = {
    "row": "int64",
    "reason": "str",
    "finding": "str",
    "start": "int64",
    "end": "int64",
    "change": "str",
    "is_stated": "bool",
    "task": "str",
    "points_to": "str",
}


def weighed_codes(scored: ScoredReports, rows: pd.Index) -> dict[int, list[tuple[str, str]]]:
    """For each report, the codes that the model weighs, each after its task."""
    weighed: dict[int, list[tuple[str, str]]] = {row: [] for row in rows}
    for task in scored.tasks:
        for row, codes, confidences in zip(rows, *ranked_codes(scored.ranked.loc[rows], task), strict=True):
            weighed[row] += [(task, code) for code in codes[confidences >= LEAST_WEIGHED][:_MOST_WEIGHED]]
    return weighed


def run_trials(
    classifier: Classifier, reports: Iterable[tuple[int, tuple[list[str], list[Clue]]]], rules: Rules
) -> pd.DataFrame:
    """From each report's row, words and clues: a row a clue, with the scores after its edit and after each control.

    Nothing in it depends on a threshold. A report without clues gets a blank row, which says that it was looked at.
    """
    vocabulary = classifier.vocabulary
    fillers = [word for word in vocabulary.words[:_HARMLESS_WORDS] if word not in diagnosis_words()] or ["?"]
    records, edited = [], []
    for row, (words, clues) in reports:
        for clue in clues or [Clue("", "")]:
            change = clue.change if clue.edit else ""
            records.append((row, clue.reason, clue.finding, *clue.span, change, clue.is_stated, clue.task, clue.code))
            if clue.edit:
                dice = Random(f"{len(words)} {clue.finding}")  # The same for a text wherever it is met.
                edits = [clue.edit, *(_harmless(words, clue.edit, fillers, dice) for _ in range(CONTROLS))]
                edited += [vocabulary.ids(_applied(words, edit)) for edit in edits]
    table = pd.DataFrame(records, columns=list(_CLUE_COLUMNS)).astype(_CLUE_COLUMNS)
    scores, tested = (
        scores_from_logits(*under_rules(classifier.logits(edited), classifier.classes, rules)),
        table.index[table["change"] != ""],
    )
    parts = [
        getattr(scores, name).iloc[run :: CONTROLS + 1].set_axis(tested).add_prefix(f"{name}{run}:")
        for run in range(CONTROLS + 1)
        for name in _SCORES
    ]
    return pd.concat([table, *parts], axis=1)


def _applied(words: Sequence[str], edit: Mapping[int, str]) -> list[str]:
    edited = list(words)
    for at, word in edit.items():
        edited[at] = word
    return list(filter(None, edited))


def _harmless(words: Sequence[str], edit: Mapping[int, str], fillers: Sequence[str], dice: Random) -> dict[int, str]:
    """Mended words become common ones that mean nothing here. For a removal, as many others go, from one stretch."""
    if any(edit.values()):
        return {at: word and dice.choice(fillers) for at, word in edit.items()}
    telling = diagnosis_words()
    others = [at for at, word in enumerate(words) if at not in edit and word not in telling]
    start = dice.randrange(len(others) or 1)
    return removal([*others[start:], *others[:start]][: len(edit)])


def doubt(scores: Scores, policy: Policy, task: str) -> pd.Series:
    """The score that the policy holds the task by, as log-odds: higher is less sure."""
    if policy.doubt_output(task) == "abstain":
        return scores.margin[task].astype(float)
    return pd.Series(_log_odds_against(scores.values(policy.score)[task]))


def causes_of_doubt(trials: pd.DataFrame, scores: Scores, policy: Policy, task: str) -> pd.DataFrame:
    """The clues whose edit lowers the doubt clearly more than the harmless ones do, a report's strongest first.

    They gain ``before``, ``after`` and ``control`` (the lowest doubt after a harmless edit), and the ``code`` after.
    """
    tested, (after, *controls) = _runs(trials, scores)
    tested = tested.assign(
        before=doubt(scores, policy, task).loc[tested["row"]].to_numpy(),
        after=doubt(after, policy, task),
        control=np.minimum.reduce([doubt(control, policy, task) for control in controls]),
        code=after.predicted[task],
        answers=~unsure_tasks(after, policy)[task],
    )
    fall = tested[["before", "control"]].min(axis=1) - tested["after"]
    way = tested["before"] - _limit(policy, task)
    least = [
        _LEAST_FALL[stated][0] if answers else max(_LEAST_FALL[stated][1], _LEAST_PART[stated] * distance)
        for stated, answers, distance in zip(tested["is_stated"], tested["answers"], way, strict=True)
    ]
    return tested.assign(fall=fall)[fall >= least].sort_values(["is_stated", "answers", "fall"], ascending=False)


def _limit(policy: Policy, task: str) -> float:
    """The doubt at which the policy begins to hold the task."""
    threshold = policy.thresholds.get(task, policy.joint_threshold if task in policy.tasks else None) or 0.0
    return threshold if policy.doubt_output(task) == "abstain" else float(_log_odds_against(threshold))


def _log_odds_against(probability: Any) -> Any:
    return -logit(np.clip(probability, 1e-12, 1 - 1e-12))


def causes_of_error(trials: pd.DataFrame, scores: Scores, truth: pd.Series, task: str) -> pd.DataFrame:
    """The clues whose edit gives the true ``code`` where no harmless one does, a report's surest first."""
    tested, (after, *controls) = _runs(trials, scores)
    wanted = truth.loc[tested["row"]].to_numpy()
    righted = np.logical_and.reduce(
        [after.predicted[task] == wanted, *(run.predicted[task] != wanted for run in controls)]
    )
    tested = tested.assign(code=after.predicted[task], sure=after.confidence[task])
    return tested[righted].sort_values(["is_stated", "sure"], ascending=False)


def _runs(trials: pd.DataFrame, scores: Scores) -> tuple[pd.DataFrame, list[Scores]]:
    tested = trials[trials["change"] != ""]

    def table(name: str, run: int) -> pd.DataFrame:
        return tested[[f"{name}{run}:{task}" for task in scores.tasks]].set_axis(list(scores.tasks), axis=1)

    return tested[list(_CLUE_COLUMNS)], [Scores(*(table(name, run) for name in _SCORES)) for run in range(CONTROLS + 1)]
