"""The search for a few words whose masking makes the model answer. A diagnosis: it changes nothing."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np
import pandas as pd

from dac_core.explain.explanation import BULK_SAMPLES, CONFIDENCE, Target
from dac_core.explain.what_if import Case
from dac_core.selective.policy import Policy, decide
from dac_core.selective.scores import ScoreName, all_of, sureness

MOST_WORDS = 10
MOST_CANDIDATES = 30


@dataclass(frozen=True)
class Freeing:
    """``words`` is empty unless the outcome is "found". No one of them can be left unmasked."""

    outcome: Literal["found", "not found", "already answered", "held by a rule"]
    tasks: tuple[str, ...]
    words: tuple[str, ...] = ()
    candidates: int = 0


def find_freeing_words(case: Case, task: str) -> Freeing:
    """Greedy among the words that LIME blames, then pruned. Each step is scored by the network itself."""
    decisions, row = case.decisions, case.row
    tasks = _tasks_to_free(decisions.policy, task)
    outcome = decisions.outcomes(task)[row]
    if outcome == "held by a rule" or any(decisions.ruled_out.at[row, other] for other in tasks):
        return Freeing("held by a rule", tasks)
    if outcome not in ("abstained", "held by another task"):
        return Freeing("already answered", tasks)
    candidates = _blamed_words(case, [other for other in tasks if decisions.unsure.at[row, other]])
    words = _pruned(case, tasks, _grown(case, tasks, candidates))
    return Freeing("found" if words else "not found", tasks, tuple(words), len(candidates))


def _tasks_to_free(policy: Policy, task: str) -> tuple[str, ...]:
    """Under a joint threshold, freeing one task alone would only pass the blame to the next weakest."""
    return policy.tasks if policy.joint_threshold is not None and task in policy.tasks else (task,)


def _blamed_words(case: Case, tasks: Sequence[str]) -> list[str]:
    """The words that raise abstention or lower confidence, most blamed first."""
    from dac_core.explain.engines import explain_text

    targets = [Target(task, output) for task in tasks for output in ("abstain", CONFIDENCE)]
    blames = []
    for found in explain_text(case.study.classifier, case.text, targets, samples=BULK_SAMPLES):
        weights = pd.Series(found.columns["weight"], index=[word.lower() for word in found.columns["word"]])
        blame = weights if found.output == "abstain" else -weights
        blames.append(blame[blame > 0].groupby(level=0).sum() / weights.abs().max())
    ranked = pd.concat(blames).sort_values(ascending=False, kind="stable").index.unique()
    return [word for word in ranked if word in case.maskable_words][:MOST_CANDIDATES]


def _best_of(case: Case, tasks: Sequence[str], word_sets: Sequence[list[str]]) -> tuple[list[str], bool]:
    """The set whose masking leaves the model surest, one that makes it answer first; and whether it does."""
    policy = case.decisions.policy
    scored = case.score([case.masked_text(words) for words in word_sets])
    answered = all_of(~decide(scored, policy).abstained, tasks).to_numpy()
    score: ScoreName = policy.score if policy.doubt_output(tasks[0]) == CONFIDENCE else "margin"
    best = np.lexsort((sureness(score, scored.scores.joint(score, tasks).to_numpy()), answered))[-1]
    return word_sets[best], bool(answered[best])


def _grown(case: Case, tasks: Sequence[str], candidates: Sequence[str]) -> list[str]:
    words: list[str] = []
    for _ in range(min(MOST_WORDS, len(candidates))):
        words, answered = _best_of(case, tasks, [[*words, word] for word in candidates if word not in words])
        if answered:
            return words
    return []


def _pruned(case: Case, tasks: Sequence[str], words: list[str]) -> list[str]:
    while len(words) > 1:
        fewer, answered = _best_of(case, tasks, [[word for word in words if word != spared] for spared in words])
        if not answered:
            break
        words = fewer
    return words
