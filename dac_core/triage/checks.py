"""Finding the holds of many reports at once."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from dac_core.diagnosis.agreement import disagreements
from dac_core.models.record import MIN_WORDS
from dac_core.reports.codes import NOT_REPORTABLE
from dac_core.reports.status import PRELIMINARY, SUPERSEDED, WITHDRAWN, status_of
from dac_core.selective.scores import Scores, sureness
from dac_core.triage.holds import Flag, Hold
from dac_core.triage.policy import Policy, Scope
from dac_core.triage.scored import ScoredReports


def raise_flags(scored: ScoredReports, policy: Policy) -> list[Flag]:
    """All but the model's doubt. None of them depends on a threshold, so a slider finds most of them ready."""
    if policy.tasks not in scored.flags:
        scored.flags[policy.tasks] = [*_of_report(scored), *_of_text(scored, policy.tasks), *_of_training(scored)]
    flags = list(scored.flags[policy.tasks])
    everywhere = np.ones(len(scored), dtype=bool)
    if policy.certified and policy.void:
        flags.append(Flag(Hold.VOID_POLICY, everywhere, detail=policy.void))
    # A slider on the margin only shifts the model's own rule, and must not lift this hold by being stricter.
    if policy.joint_threshold is None and policy.score == "margin":
        flags += [Flag(Hold.UNPROVEN, everywhere, task, why) for task, why in scored.unproven.items()]
    if policy.scope:
        flags += [*_of_scope(scored, policy.scope), *scored.contradictions]
    return flags


def in_scope(scored: ScoredReports, scope: Scope | None) -> pd.Series:
    """The readable reports that a policy speaks for."""
    flags = _of_scope(scored, scope) if scope else ()
    inside: pd.Series = scored.usable & ~np.logical_or.reduce([flag.on for flag in flags], dtype=bool)
    return inside


def unsure_tasks(scores: Scores, policy: Policy) -> pd.DataFrame:
    """Where each task's score falls short. A stricter threshold never answers more, and moves no other task."""
    values = scores.values(policy.score)
    sure = {task: sureness(policy.score, values[task].to_numpy()) for task in {*policy.tasks, *policy.thresholds}}
    unsure = {task: scores.margin[task].to_numpy() > 0 for task in scores.tasks}
    if policy.joint_threshold is not None:
        limit = sureness(policy.score, policy.joint_threshold)
        short = sureness(policy.score, scores.joint(policy.score, policy.tasks).to_numpy()) < limit
        # The weakest task answers for a joint shortfall, so that every held report has a task to explain.
        weakest = np.minimum.reduce([sure[task] for task in policy.tasks])
        for task in policy.tasks:
            unsure[task] = (sure[task] < limit) | (short & (sure[task] == weakest))
    for task, threshold in policy.thresholds.items():
        below = sure[task] < sureness(policy.score, threshold)
        unsure[task] = below if policy.joint_threshold is None else below | unsure[task]
    return pd.DataFrame(unsure, index=values.index)


def text_holds(stated: pd.DataFrame, codes: pd.DataFrame, max_words: int | None) -> dict[Hold, pd.Series]:
    """What the texts leave in doubt, and where they contradict ``codes``, which are blank where there is no answer."""
    unsure, disagree = stated["reportable"] == "unsure", disagreements(stated, codes)
    # A model that has learnt the class still codes it, where the text agrees.
    benign = (stated["reportable"] == "no") & ~(codes == NOT_REPORTABLE).any(axis=1).to_numpy()
    return {
        Hold.NOT_REPORTABLE: benign,
        Hold.ONLY_HISTORY: unsure & stated["only_history"],
        Hold.MAY_NOT_BE_REPORTABLE: unsure,
        Hold.AMENDED: stated["amended"],
        Hold.SEVERAL_TUMORS: stated["other_tumors"] != "",
        Hold.ONLY_METASTASIS: stated["only_metastasis"],
        Hold.ADDENDUM_UNREAD: stated["addendum_word"] > (np.inf if max_words is None else max_words),
        Hold.OTHER_SITE: disagree["site"],
        Hold.OTHER_HISTOLOGY: disagree["histology"],
        Hold.OTHER_BEHAVIOR: disagree["behavior"],
        Hold.IMPOSSIBLE_PAIR: disagree["impossible"],
    }


def _of_report(scored: ScoredReports) -> Iterator[Flag]:
    status, unread, doubt = status_of(scored.reports), scored.column("unreadable"), scored.column("version_doubt")
    yield Flag.of(Hold.WITHDRAWN, status == WITHDRAWN)
    yield Flag.of(Hold.SUPERSEDED, status == SUPERSEDED)
    yield Flag.of(Hold.PRELIMINARY, status == PRELIMINARY)
    yield Flag.of(Hold.VERSION_DOUBT, doubt != "", detail=doubt)
    yield Flag.of(Hold.UNREADABLE, unread != "", detail=unread)
    words = scored.reports["word_count"]
    yield Flag.of(Hold.NO_TEXT, words == 0)
    yield Flag.of(Hold.TOO_SHORT, (words > 0) & (words < MIN_WORDS))
    yield Flag.of(Hold.UNFAMILIAR, ~scored.usable & (words >= MIN_WORDS) & (unread == ""))


def _of_text(scored: ScoredReports, tasks: tuple[str, ...]) -> Iterator[Flag]:
    if scored.screen and scored.stated is not None:
        limit = scored.screen.max_words
        for hold, on in text_holds(scored.stated, scored.answers(tasks), limit).items():
            yield Flag.of(hold, on, detail=f"{limit:,}" if hold == Hold.ADDENDUM_UNREAD and limit else "")


def _of_training(scored: ScoredReports) -> Iterator[Flag]:
    for task in scored.tasks:
        yield Flag.of(Hold.UNTRAINED, scored.untrained[task], task, scored.predicted_sites)
    for task in scored.real_codes:
        yield Flag.of(Hold.ONLY_FROM_LESSONS, ~scored.is_backed(task), task)


def _of_scope(scored: ScoredReports, scope: Scope) -> Iterator[Flag]:
    yield Flag.of(Hold.SITE_OUT_OF_SCOPE, ~scored.predicted_sites.isin(scope.sites))
    if scope.registry is not None:
        yield Flag.of(
            Hold.LAB_OUT_OF_SCOPE, ~scored.column("registry").isin((scope.registry, "")), detail=scope.registry
        )
    if scope.without_labs:
        yield Flag.of(Hold.LAB_LEFT_OUT, scored.column("registry").isin((*scope.without_labs, "")))
