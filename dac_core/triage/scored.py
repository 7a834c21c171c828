"""Reports, and what a model and the diagnosis reader make of them, before any policy."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, fields, replace
from functools import cached_property
from typing import Any

import pandas as pd

from dac_core.explain.explanation import Target
from dac_core.models.record import ModelRecord
from dac_core.models.scoring import TEXT_FACTS, stored_scores
from dac_core.reports.codes import NOT_REPORTABLE
from dac_core.reports.coding_rules import Rules, counts_as, recode
from dac_core.reports.label_sources import given_labels_only
from dac_core.reports.sites import at_sites, sites_of
from dac_core.reports.status import SUPERSEDED, WITHDRAWN, is_final_and_whole, status_of
from dac_core.selective.scores import Scores
from dac_core.triage.contradictions import find_contradictions
from dac_core.triage.holds import Flag


@dataclass(frozen=True)
class Screen:
    """The diagnosis reader, as one study and model use it."""

    max_words: int | None  # that the model reads
    model_screens_too: bool  # it has learnt a class "not reportable"
    summaries: Callable[[pd.Index], pd.DataFrame]  # of these rows; asked for only when a hold needs them


@dataclass(frozen=True)
class ScoredReports:
    """Reports without their text, and what one model makes of them. All tables share an index.

    ``reports`` has the keys, metadata and any labels ("" where missing), and ``word_count``, ``unknown_share`` and
    ``unusable``: the text is missing, unreadable or unlike a report, so that no threshold makes the model answer.
    """

    reports: pd.DataFrame
    scores: Scores
    untrained: pd.DataFrame  # training had no label for the task at the predicted site
    unproven: Mapping[str, str] = field(default_factory=dict)  # why the model's own rule holds some tasks
    screen: Screen | None = None  # None where it is off
    model: str = ""  # its name in the study
    real_codes: Mapping[str, Sequence[str]] = field(default_factory=dict)  # as in ``ModelRecord``
    rules: Rules = ()  # the labels, the scores and what the texts state all follow them
    ranked: pd.DataFrame = field(default_factory=pd.DataFrame)  # as ``ranked_codes`` takes it, of these rows at least
    flags: dict[tuple[str, ...], list[Flag]] = field(default_factory=dict, init=False, repr=False, compare=False)

    @property
    def tasks(self) -> tuple[str, ...]:
        return self.scores.tasks

    def __len__(self) -> int:
        return len(self.reports)

    @cached_property
    def labels(self) -> pd.DataFrame:
        return self.reports.reindex(columns=list(self.tasks), fill_value="").astype(str)

    @cached_property
    def labelled(self) -> pd.DataFrame:
        return self.labels != ""

    @cached_property
    def correct(self) -> pd.DataFrame:
        """False where the label is missing, and where it is a class that training never saw."""
        return self.scores.predicted == self.labels

    @cached_property
    def true_sites(self) -> pd.Series:
        return sites_of(self.labels)

    @cached_property
    def predicted_sites(self) -> pd.Series:
        return sites_of(self.scores.predicted)

    @property
    def usable(self) -> pd.Series:
        return ~self.reports["unusable"]

    @cached_property
    def answerable(self) -> pd.DataFrame:
        """False where no threshold would make the model answer."""
        return pd.DataFrame({task: ~self.untrained[task] & self.usable for task in self.tasks})

    @cached_property
    def stated(self) -> pd.DataFrame | None:
        """What each text states, as ``diagnosis.summary`` has it; None where the screen is off.

        A "no" that something speaks against is "unsure", lest a cancer be lost.
        """
        if self.screen is None:
            return None
        stated = self.screen.summaries(self.reports.index)
        finds_one = (self.scores.predicted != NOT_REPORTABLE).all(axis=1)
        doubts = {
            "Some of the report could not be read.": self.column("unreadable") != "",
            "The text states no reportable tumor, but the model finds one.": finds_one & self.screen.model_screens_too,
        }
        for why, doubted in doubts.items():
            unsure = doubted & (stated["reportable"] == "no")
            stated = stated.assign(
                reportable=stated["reportable"].mask(unsure, "unsure"),
                reportable_why=stated["reportable_why"].mask(unsure, why),
            )
        return _under_rules(stated, self.rules, self.predicted_sites)

    @cached_property
    def reportable(self) -> pd.Series:
        """Each is "yes", "no" or "unsure"; blank where the screen is off."""
        return pd.Series("", index=self.reports.index, dtype=str) if self.stated is None else self.stated["reportable"]

    @cached_property
    def screened_out(self) -> pd.Series:
        """The final reports that state nothing reportable."""
        says_no = self.reportable == "no"
        return says_no & is_final_and_whole(self.reports) if says_no.any() else says_no

    def answers(self, tasks: Sequence[str]) -> pd.DataFrame:
        """The codes that the text is held against: those of these tasks, and the others that the model is sure of."""
        given = (self.scores.margin <= 0).assign(**dict.fromkeys(tasks, True))
        return self.scores.predicted.where(given & self.answerable, "")

    def is_backed(self, task: str) -> pd.Series:
        """Of a task that lessons taught: a real training report had the code at this site, or the text states it."""
        codes = self.scores.predicted
        backed = at_sites(codes, task).isin(self.real_codes[task])
        return backed if self.stated is None else backed | (self.stated[f"stated_{task}"] == codes[task])

    @cached_property
    def contradictions(self) -> list[Flag]:
        """Among these reports alone: decide before taking some of a tumor's reports, not after."""
        counts = ~status_of(self.reports).isin((SUPERSEDED, WITHDRAWN)) & ~self.screened_out
        answerable = self.answerable.where(counts, False, axis=0)
        return list(find_contradictions(self.scores.predicted, answerable, self.reports))

    def target(self, row: int, task: str, output: str) -> Target:
        """One of a report's outputs, to be explained under the coding rules of its site."""
        return Target(task, output, counts_as(self.rules, self.predicted_sites[row], task))

    def column(self, name: str) -> pd.Series:
        """A column of ``reports``, blank if they have none of that name."""
        return self.reports[name] if name in self.reports else pd.Series("", index=self.reports.index, dtype=str)

    def take(self, rows: Any) -> "ScoredReports":
        return replace(
            self, reports=self.reports.loc[rows], scores=self.scores.take(rows), untrained=self.untrained.loc[rows]
        )

    def renumbered(self, rows: Sequence[int]) -> "ScoredReports":
        return _joined([self], lambda tables: tables[0].set_axis(pd.Index(rows)))

    def joined(self, *others: "ScoredReports") -> "ScoredReports":
        """With other reports of the same model, which have other row ids."""
        return _joined([self, *others], pd.concat)


def _under_rules(stated: pd.DataFrame, rules: Rules, sites: pd.Series) -> pd.DataFrame:
    for rule in rules:
        here = sites == rule.site
        if (main := f"stated_{rule.task}") in stated:
            stated = stated.assign(**{main: stated[main].mask(here & (stated[main] == rule.code), rule.target)})
        if rule.task == "histology":
            # The ruled code stays among them: a general one is also grounds for its finer kinds.
            named = stated["stated_histologies"]
            grounds = named.str.replace(rule.code, f"{rule.code} {rule.target}", regex=False)
            stated = stated.assign(stated_histologies=grounds.where(here, named))
    return stated


def _joined(parts: Sequence[ScoredReports], join: Callable[[list[pd.DataFrame]], pd.DataFrame]) -> ScoredReports:
    def summaries(rows: pd.Index) -> pd.DataFrame:
        return join([part.stated for part in parts if part.stated is not None]).loc[rows]

    first = parts[0]
    return replace(
        first,
        reports=join([part.reports for part in parts]).fillna(""),
        scores=Scores(*(join([getattr(part.scores, table.name) for part in parts]) for table in fields(Scores))),
        untrained=join([part.untrained for part in parts]),
        ranked=join([part.ranked.reindex(part.reports.index) for part in parts]),
        screen=first.screen and replace(first.screen, summaries=summaries),
    )


def as_scored(
    model: ModelRecord, reports: pd.DataFrame, table: pd.DataFrame, screen: Screen | None, rules: Rules = ()
) -> ScoredReports:
    """Join reports, less their text, to their rows of ``score_reports`` under the rules. Only given labels are kept."""
    scores = stored_scores(model, table)
    sites = sites_of(scores.predicted)
    untrained = pd.DataFrame({task: sites.isin(model.untrained_sites[task]) for task in model.tasks})
    facts = table[list(TEXT_FACTS)].astype({"unusable": bool})
    described = reports.drop(columns=["text", *TEXT_FACTS], errors="ignore").join(facts)
    labelled = given_labels_only(described, model.tasks)
    true_sites = sites_of(labelled.filter(model.tasks))
    labelled = recode(labelled, rules, true_sites.where(true_sites != "", sites))
    real_codes = {
        task: (*real, *(f"{r.site} {r.target}" for r in rules if r.task == task and f"{r.site} {r.code}" in real))
        for task, real in model.real_codes.items()
    }
    return ScoredReports(
        labelled, scores, untrained, model.unproven_tasks, screen, model.name, real_codes, rules, table
    )
