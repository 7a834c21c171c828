"""Reports, and what a model and the diagnosis reader make of them, before any policy."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, fields, replace
from functools import cached_property
from typing import Any

import pandas as pd

from dac_core.models.record import ModelRecord
from dac_core.models.scoring import TEXT_FACTS, stored_scores
from dac_core.reports.label_sources import given_labels_only
from dac_core.reports.sites import at_sites, sites_of
from dac_core.reports.status import SUPERSEDED, WITHDRAWN, status_of, why_held
from dac_core.selective.scores import Scores, all_of
from dac_core.triage.contradictions import Contradictions, find_contradictions
from dac_core.triage.holds import ONLY_FROM_LESSONS, Screen, diagnosis_holds, status_holds


@dataclass(frozen=True)
class ScoredReports:
    """Reports without their text, and what one model makes of them. All tables share an index.

    ``reports`` has the keys, metadata and any labels ("" where missing), and ``word_count``, ``unknown_share`` and
    ``unusable``: why no task can be answered whatever the thresholds, or "".
    """

    reports: pd.DataFrame
    scores: Scores
    untrained: pd.DataFrame  # training had no label for the task at the predicted site
    unproven: Mapping[str, str] = field(default_factory=dict)  # why the model's own rule holds some tasks
    screen: Screen | None = None  # None where it is off
    model: str = ""  # its name in the study
    real_codes: Mapping[str, Sequence[str]] = field(default_factory=dict)  # as in ``ModelRecord``
    _holds: dict[tuple[str, ...], pd.DataFrame] = field(default_factory=dict, init=False, repr=False, compare=False)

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

    @cached_property
    def answerable(self) -> pd.DataFrame:
        """False where no threshold would make the model answer."""
        usable = (self.reports["unusable"] == "").to_numpy()
        return pd.DataFrame({task: ~self.untrained[task] & usable for task in self.tasks})

    @cached_property
    def stated(self) -> pd.DataFrame | None:
        """What each text states, as ``diagnosis.summary`` has it; None where the screen is off."""
        return self.screen.stated(self.reports, self.scores.predicted) if self.screen else None

    @cached_property
    def reportable(self) -> pd.Series:
        """Each is "yes", "no" or "unsure"; blank where the screen is off."""
        return pd.Series("", index=self.reports.index, dtype=str) if self.stated is None else self.stated["reportable"]

    @cached_property
    def screened_out(self) -> pd.Series:
        """The final reports that state nothing reportable."""
        says_no = self.reportable == "no"
        return says_no & (why_held(self.reports) == "") if says_no.any() else says_no

    def answers(self, tasks: Sequence[str]) -> pd.DataFrame:
        """The codes that the text is held against: those of these tasks, and the others that the model is sure of."""
        given = (self.scores.margin <= 0).assign(**dict.fromkeys(tasks, True))
        return self.scores.predicted.where(given & self.answerable, "")

    def holds(self, tasks: tuple[str, ...]) -> pd.DataFrame:
        """What holds single reports under any policy for these tasks: a column a rule, named by what it says."""
        if tasks not in self._holds:
            rules = status_holds(self.reports)
            if self.screen and self.stated is not None:
                rules |= diagnosis_holds(self.stated, self.answers(tasks), self.screen.max_words)
            if taught := [task for task in tasks if task in self.real_codes]:
                rules[ONLY_FROM_LESSONS] = ~all_of(self._backed, taught)
            self._holds[tasks] = pd.DataFrame(rules, index=self.reports.index)
        return self._holds[tasks]

    @cached_property
    def _backed(self) -> pd.DataFrame:
        """For each taught task, whether a real training report had the code at this site, or the text states it."""
        codes = self.scores.predicted
        backed = pd.DataFrame({task: at_sites(codes, task).isin(real) for task, real in self.real_codes.items()})
        if self.stated is None:
            return backed
        return backed | pd.DataFrame({task: self.stated[f"stated_{task}"] == codes[task] for task in self.real_codes})

    @cached_property
    def contradictions(self) -> Contradictions:
        """Among these reports alone: decide before taking some of a tumor's reports, not after."""
        counts = ~status_of(self.reports).isin((SUPERSEDED, WITHDRAWN)) & ~self.screened_out
        return find_contradictions(self.scores.predicted, self.answerable.where(counts, False, axis=0), self.reports)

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


def _joined(parts: Sequence[ScoredReports], join: Callable[[list[pd.DataFrame]], pd.DataFrame]) -> ScoredReports:
    def summaries(rows: pd.Index) -> pd.DataFrame:
        return join([part.stated for part in parts if part.stated is not None]).loc[rows]

    first = parts[0]
    return replace(
        first,
        reports=join([part.reports for part in parts]).fillna(""),
        scores=Scores(*(join([getattr(part.scores, table.name) for part in parts]) for table in fields(Scores))),
        untrained=join([part.untrained for part in parts]),
        screen=first.screen and replace(first.screen, summaries=summaries),
    )


def as_scored(model: ModelRecord, reports: pd.DataFrame, table: pd.DataFrame, screen: Screen | None) -> ScoredReports:
    """Join reports, whose text is left behind, to their rows of ``score_reports``. Only given labels are kept."""
    scores = stored_scores(model, table)
    sites = sites_of(scores.predicted)
    untrained = pd.DataFrame({task: sites.isin(model.untrained_sites[task]) for task in model.tasks})
    described = reports.drop(columns=["text", *TEXT_FACTS], errors="ignore").join(table[list(TEXT_FACTS)])
    labelled = given_labels_only(described, model.tasks)
    return ScoredReports(labelled, scores, untrained, model.unproven_tasks or {}, screen, model.name, model.real_codes)
