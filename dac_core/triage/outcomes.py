"""The one function that says what becomes of each report, and why."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from itertools import groupby
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from dac_core.diagnosis.agreement import is_site_at_fault
from dac_core.reports.names import CodeNames
from dac_core.selective.scores import all_of
from dac_core.triage.checks import raise_flags, unsure_tasks
from dac_core.triage.holds import MEANINGS, Flag, Hold, Outcome, ReportHold
from dac_core.triage.policy import Policy
from dac_core.triage.scored import ScoredReports

ITEM_OUTCOMES = ("correct", "wrong", "abstained", "held by another task", "unlabelled", "set aside", "not current")

_NOT_CURRENT = (Hold.WITHDRAWN, Hold.SUPERSEDED)


def triage(scored: ScoredReports, policy: Policy) -> "Triage":
    """Every prediction, certification, intake, reason and count comes from here."""
    unsure = unsure_tasks(scored.scores, policy)
    flags = raise_flags(scored, policy)
    flags += [
        Flag(Hold.UNSURE, unsure[task].to_numpy() & ~scored.untrained[task].to_numpy(), task) for task in scored.tasks
    ]
    uncoded = _on_any(scored, (flag for flag in flags if flag.task in ("", *policy.tasks)))
    flags.append(Flag(Hold.SET_ASIDE, scored.screened_out.to_numpy() & uncoded))
    raised = sorted((flag for flag in flags if flag.on.any()), key=lambda flag: flag.hold.value)
    return Triage(scored, policy, unsure, raised)


@dataclass(frozen=True)
class Triage:
    """What a policy does with scored reports. Tables have a row a report and a column a task."""

    scored: ScoredReports
    policy: Policy
    unsure: pd.DataFrame  # the score falls short
    flags: Sequence[Flag]  # the weightiest first

    @cached_property
    def outcome(self) -> pd.Series:
        """An ``Outcome`` for each report."""
        cases = {
            Outcome.NOT_CURRENT: self.raised(*_NOT_CURRENT),
            Outcome.SET_ASIDE: self.raised(Hold.SET_ASIDE),
            Outcome.HELD: ~self.answered(self.policy.tasks),
        }
        return self._choice(cases, Outcome.CODED, list(Outcome))

    @cached_property
    def auto_coded(self) -> pd.Series:
        return self.outcome == Outcome.CODED

    @cached_property
    def set_aside(self) -> pd.Series:
        return self.outcome == Outcome.SET_ASIDE

    @cached_property
    def abstained(self) -> pd.DataFrame:
        """A hold bears on the item, so its code is not given. A report is coded when none of the policy's items is."""
        held = {task: self._on(flag for flag in self.flags if task in self._bearing(flag)) for task in self.unsure}
        return pd.DataFrame(held)

    @cached_property
    def answering(self) -> pd.DataFrame:
        """The model is sure of the item, though a rule may hold it."""
        return ~self.unsure & self.scored.answerable

    @cached_property
    def doubted(self) -> pd.DataFrame:
        """The model is unsure of an item that it could answer."""
        return self.unsure & self.scored.answerable

    @property
    def certified_tasks(self) -> tuple[str, ...]:
        return self.policy.tasks if self.policy.certified and not self.policy.void else ()

    def raised(self, *holds: Hold) -> pd.Series:
        """The reports that one of these holds keeps from being coded."""
        return self._on(flag for flag in self._of_reports if flag.hold in holds)

    def answered(self, tasks: Sequence[str]) -> pd.Series:
        return all_of(~self.abstained, tasks)

    def held_by_rule_on(self, tasks: Sequence[str]) -> pd.Series:
        """No threshold would free all of these tasks."""
        rules = (flag for flag in self.flags if flag.hold not in (Hold.UNSURE, Hold.SET_ASIDE))
        return self._on(flag for flag in rules if set(tasks) & set(self._bearing(flag)))

    def item_outcomes(self, task: str) -> pd.Series:
        """One of ``ITEM_OUTCOMES`` for each report."""
        # Without a joint threshold each item stands alone, though another's doubt holds the report.
        together = self.policy.joint_threshold is not None
        held = ~self.auto_coded if together else self.held_by_rule_on(self.policy.tasks)
        cases = {
            "not current": self.outcome == Outcome.NOT_CURRENT,
            "set aside": self.set_aside,
            "abstained": self.abstained[task],
            "held by another task": held & (task in self.policy.tasks),
            "unlabelled": ~self.scored.labelled[task],
            "correct": self.scored.correct[task],
        }
        return self._choice(cases, "wrong", ITEM_OUTCOMES)

    @cached_property
    def main_hold(self) -> pd.Series:
        """The weightiest ``Hold`` of each report; missing where it is coded."""
        return self._choice({flag.hold: self.raised(flag.hold) for flag in self._of_reports}, None, list(Hold))

    @cached_property
    def held_reason(self) -> pd.Series:
        """Why each report is not coded, in words; empty when it is."""
        alike = np.zeros(len(self.scored), dtype=np.intp)
        for flag in self._of_reports:
            detail = 0 if isinstance(flag.detail, str) else pd.factorize(flag.detail)[0]
            alike = pd.factorize(alike * (len(alike) + 1) + flag.on * (1 + detail))[0]
        words = pd.array([self._words(place) for place in np.unique(alike, return_index=True)[1]], dtype="str")
        return pd.Series(words.take(alike), index=self.unsure.index)

    def holds_of(self, row: int, task: str | None = None) -> list[ReportHold]:
        """What keeps a report, or one of its items, from being coded: the weightiest first."""
        place = int(self.unsure.index.get_indexer(pd.Index([row]))[0])
        flags = self._of_reports if task is None else [flag for flag in self.flags if task in self._bearing(flag)]
        holds = []
        for hold, tasks, facts in self._raised_at(place, flags):
            if evidence := MEANINGS[hold].evidence:
                sentence = evidence.format_map(facts | self._stated_at(row))
            else:
                words = _words_of(hold, facts)
                sentence = f"{words[:1].upper()}{words[1:].rstrip('.')}."
            holds.append(ReportHold(hold, tasks, sentence))
        return holds

    @cached_property
    def _of_reports(self) -> list[Flag]:
        return [flag for flag in self.flags if flag.task in ("", *self.policy.tasks)]

    def _bearing(self, flag: Flag) -> tuple[str, ...]:
        if flag.task:
            return (flag.task,)
        named = tuple(task for task in self.scored.tasks if task in (MEANINGS[flag.hold].tasks or self.scored.tasks))
        # A fault in an item that the policy leaves out still casts doubt on the report's others.
        return named if set(named) & set(self.policy.tasks) else (*named, *self.policy.tasks)

    def _raised_at(self, place: int, flags: Sequence[Flag]) -> list[tuple[Hold, tuple[str, ...], dict[str, str]]]:
        """Each hold of one report, with the items that it bears on and the values for its templates."""
        raised = []
        for hold, same in groupby((flag for flag in flags if flag.on[place]), lambda flag: flag.hold):
            alike = list(same)
            tasks = tuple(task for flag in alike for task in self._bearing(flag))
            details = dict.fromkeys(f.detail if isinstance(f.detail, str) else f.detail.iloc[place] for f in alike)
            raised.append((hold, tasks, {"tasks": ", ".join(tasks), "detail": "; ".join(details)}))
        return raised[:1] if raised and MEANINGS[raised[0][0]].final else raised

    def _words(self, place: int) -> str:
        raised = sorted(self._raised_at(place, self._of_reports), key=lambda one: one[0] != Hold.UNSURE)
        return "; ".join(_words_of(hold, facts) for hold, _, facts in raised)

    def _stated_at(self, row: int) -> dict[str, Any]:
        """What a report's text states and what the model gives, with the codes' names."""
        if self.scored.stated is None:
            return {}
        stated: dict[Any, Any] = self.scored.stated.loc[row].to_dict()
        codes, label = self.scored.scores.predicted.loc[row].to_dict(), _built_in_names().label
        site, histology = codes.get("site", ""), codes.get("histology", "")
        organ = (
            "site" if "subsite" not in codes or is_site_at_fault(stated["stated_sites"], site, histology) else "subsite"
        )
        return stated | {
            "stated_site": label("site", stated["stated_site"]),
            "stated_histology": label("histology", stated["stated_histology"], stated["stated_behavior"]),
            "stated_behavior": label("behavior", stated["stated_behavior"]),
            "site": label(organ, codes.get(organ, "")),
            "histology": label("histology", histology),
            "behavior": label("behavior", codes.get("behavior", "")),
        }

    def _on(self, flags: Iterable[Flag]) -> pd.Series:
        return pd.Series(_on_any(self.scored, flags), index=self.unsure.index)

    def _choice(self, cases: dict[Any, pd.Series], otherwise: Any, choices: Sequence[Any]) -> pd.Series:
        """For each report, the first case that is true of it."""
        codes = np.full(len(self.scored), -1 if otherwise is None else choices.index(otherwise))
        for choice, true in reversed(cases.items()):
            codes[true.to_numpy()] = choices.index(choice)
        return pd.Series(pd.Categorical.from_codes(codes, pd.Index(choices)), index=self.unsure.index)


_built_in_names = cache(CodeNames.load)


def _words_of(hold: Hold, facts: dict[str, str]) -> str:
    return (MEANINGS[hold].words or MEANINGS[hold].title).format_map(facts)


def _on_any(scored: ScoredReports, flags: Iterable[Flag]) -> NDArray[np.bool_]:
    raised: NDArray[np.bool_] = np.logical_or.reduce([np.zeros(len(scored), dtype=bool), *(flag.on for flag in flags)])
    return raised


def destination_of(triaged: Triage) -> pd.DataFrame:
    """Each report's ``outcome`` and, if it is held, its weightiest hold in words as ``why``."""
    unsure = triaged.unsure[list(triaged.policy.tasks)]
    doubt = ("unsure of " + unsure.idxmax(axis=1).astype(str)).mask(
        unsure.sum(axis=1) > 1, "unsure of several data items"
    )
    titles = triaged.main_hold.map({hold: meaning.title for hold, meaning in MEANINGS.items()}).astype(str)
    why = titles.mask(triaged.main_hold == Hold.UNSURE, doubt).where(triaged.outcome == Outcome.HELD, "")
    return pd.DataFrame({"outcome": triaged.outcome, "why": why})


def destinations(triaged: Triage) -> pd.DataFrame:
    """Where the reports go: rows of ``outcome``, ``why`` for the held, ``reports`` and ``total``. Each counts once."""
    counts = destination_of(triaged).groupby(["outcome", "why"], observed=True).size()
    table = counts.reset_index(name="reports").sort_values(["outcome", "reports"], ascending=[True, False])
    return table.assign(total=len(triaged.scored)).reset_index(drop=True)
