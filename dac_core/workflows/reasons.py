"""Finding the main reason of each report that is held, or answered wrongly."""

import hashlib
from collections import Counter, defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import cache, cached_property, partial
from pathlib import Path

import pandas as pd

from dac_core.progress import Progress, silent
from dac_core.reasons.abstentions import Subject, browsing_sites
from dac_core.reasons.causes.main_reason import Reasoner
from dac_core.reasons.causes.precedents import Precedents, precedent_rows, stated_codes, wordings
from dac_core.reasons.causes.reason_table import no_reasons, reason_table, stated_in
from dac_core.reasons.causes.search import CLUES_VERSION, LAB_SAMPLE, ClueFinder, Run, concept_clues, standard_runs
from dac_core.reasons.causes.trials import run_trials, weighed_codes
from dac_core.reasons.concepts import Concept
from dac_core.reasons.rule_proposals import propose_rules
from dac_core.reports.coding_rules import recode
from dac_core.reports.identity import column
from dac_core.reports.label_sources import AUTOMATIC, source_of
from dac_core.reports.sites import sites_of
from dac_core.selective.rates import Rate
from dac_core.store.cache import cached_rows, rows_in
from dac_core.store.manifest import TRAINING_BATCH
from dac_core.store.study import StudyFolder
from dac_core.triage.outcomes import Triage, triage
from dac_core.triage.policy import Policy
from dac_core.triage.scored import ScoredReports
from dac_core.workflows.predict import score_new

_REPORTS_AT_ONCE = 256
_STAGE = "Testing causes of doubt"

TextsOf = Callable[[list[int]], pd.Series]
MOST_TESTED_FOR_A_VIEW = 2000

Wanted = Mapping[str, pd.Index]  # for each task, the rows whose reasons are sought
Test = Callable[[pd.Index, Sequence[Concept]], pd.DataFrame]  # gives the trials of some rows
Standard = dict[str, set[Run]]  # each lab's standard wording, as far as it has been needed


class TrialRunner:
    """Tests the causes in reports' texts. That is the costly part of their reasons, and depends on no threshold."""

    def __init__(self, study: StudyFolder) -> None:
        self._study = study
        self._standard: dict[str, Standard] = defaultdict(dict)  # by batch, since a page tests a portion at a time

    def of_stored(
        self, batch: str, rows: pd.Index, concepts: Sequence[Concept], progress: Progress = silent
    ) -> pd.DataFrame:
        """They are kept in the study's cache: those of the named reasons apart, since people edit these."""
        scored, texts_of = self._study.scored(batch), partial(self._study.texts, batch)
        test = partial(self._test, scored, texts_of, self._standard[batch], progress)
        parts = [cached_rows(self.file(batch, *named), rows, partial(test, named)) for named in _apart(concepts)]
        return pd.concat([part[part["row"].isin(rows)] for part in parts], ignore_index=True)

    def of_texts(
        self, texts: pd.Series, scored: ScoredReports, rows: pd.Index, concepts: Sequence[Concept]
    ) -> pd.DataFrame:
        """For some ``rows`` of reports that are not in the study. Nothing of them is kept."""
        parts = [self._test(scored, texts.loc.__getitem__, {}, silent, named, rows) for named in _apart(concepts)]
        return pd.concat(parts, ignore_index=True)

    def file(self, batch: str, *concepts: Concept) -> Path:
        study = self._study
        reading = (CLUES_VERSION, study.diagnoses.fingerprint, study.rules, concepts)
        basis = repr((reading, study.model.sha256, study.batch(batch).sha256))
        return study.cache / f"trials-{batch}-{hashlib.sha256(basis.encode()).hexdigest()[:16]}.parquet"

    @cached_property
    def _clue_finder(self) -> ClueFinder:
        return ClueFinder(self._study.classifier.vocabulary, self._study.names, self._study.diagnoses.terms)

    def _test(
        self,
        scored: ScoredReports,
        texts_of: TextsOf,
        standard: Standard,
        progress: Progress,
        named: Sequence[Concept],
        rows: pd.Index,
    ) -> pd.DataFrame:
        """The ``named`` reasons or, without any, the built-in ones. ``scored`` has all that came with these rows."""
        classifier, labs, weighed = self._study.classifier, scored.column("registry"), weighed_codes(scored, rows)
        samples = labs[labs.isin(set(labs.loc[rows]) - {"", *standard})].groupby(labs).head(LAB_SAMPLE)
        by_lab = texts_of(samples.index.tolist()).groupby(samples)
        standard |= {str(lab): standard_runs(list(map(classifier.vocabulary.split, sample))) for lab, sample in by_lab}
        parts, in_order = [], rows.sort_values().tolist()
        for start in range(0, max(len(rows), 1), _REPORTS_AT_ONCE):
            progress(_STAGE, start, len(rows))
            some = in_order[start : start + _REPORTS_AT_ONCE]
            found = (
                concept_clues(text, classifier.vocabulary, named)
                if named
                else self._clue_finder.find(text, standard.get(labs[row], ()), weighed[row])
                for row, text in zip(some, texts_of(some), strict=True)
            )
            parts.append(run_trials(classifier, zip(some, found, strict=True), scored.rules))
        progress(_STAGE, len(rows), len(rows))
        return pd.concat(parts, ignore_index=True)


def _apart(concepts: Sequence[Concept]) -> list[Sequence[Concept]]:
    return [(), concepts] if concepts else [()]


def rows_needing_reasons(triaged: Triage, task: str, subject: Subject = "abstained") -> pd.Index:
    outcomes = triaged.item_outcomes(task)
    return outcomes.index[outcomes == subject]


class ReasonFinder:
    """Keep one for as long as its study is open: it remembers what it has read of the training reports."""

    def __init__(self, study: StudyFolder) -> None:
        self.study = study
        self._trials = TrialRunner(study)
        self._tested: set[int] = set()
        self.precedents = cache(self._precedents)
        self.proposed_rules = cache(lambda task: propose_rules(self.precedents(task)))

    def of_stored(
        self,
        batch: str,
        triaged: Triage,
        wanted: Wanted,
        subject: Subject = "abstained",
        progress: Progress = silent,
    ) -> dict[str, pd.DataFrame]:
        """For each task, the ``reason_table`` of some of a batch's ``rows_needing_reasons``."""
        tables = self._tables(triaged, wanted, subject, partial(self._trials.of_stored, batch, progress=progress))
        self._tested = self._tested.union(*wanted.values())
        return tables

    def of_texts(
        self, texts: pd.Series, triaged: Triage, wanted: Wanted, subject: Subject = "abstained"
    ) -> dict[str, pd.DataFrame]:
        """The same for reports that are not in the study. Nothing of them is kept."""
        return self._tables(triaged, wanted, subject, partial(self._trials.of_texts, texts, triaged.scored))

    def affordable(self, batch: str, rows: pd.Index) -> pd.Index:
        """All of the rows, unless a person would wait too long for them. Then a random part, which sliders keep."""
        if len(self.untested(batch, rows)) <= MOST_TESTED_FOR_A_VIEW // 10:
            return rows
        return _shuffled(rows)[:MOST_TESTED_FOR_A_VIEW].sort_values()

    def untested(self, batch: str, rows: pd.Index) -> pd.Index:
        """In random order. What this finder has tested counts, even if the cache could not be written."""
        return _shuffled(rows[~rows.isin(rows_in(self._trials.file(batch))) & ~rows.isin(self._tested)])

    def _precedents(self, task: str) -> Precedents:
        """The first training's reports, with the labels that people gave them, under the coding rules."""
        study, rules = self.study, self.study.rules
        reports = study.reports()
        reports = reports.loc[precedent_rows(reports["role"])] if study.diagnoses.is_on else reports.iloc[:0]
        labels = pd.DataFrame({one: reports[one].mask(source_of(reports, one) == AUTOMATIC, "") for one in study.tasks})
        table = study.diagnoses.summaries(TRAINING_BATCH, reports.index).assign(
            report_id=reports["report_id"], lab=column(reports, "registry"), site=sites_of(labels)
        )
        table = recode(table, tuple(replace(rule, task=f"stated_{rule.task}") for rule in rules), table["site"])
        return Precedents(table.assign(code=recode(labels, rules)[task]), task, Counter(study.training_labels[task]))

    def _tables(self, triaged: Triage, wanted: Wanted, subject: Subject, test: Test) -> dict[str, pd.DataFrame]:
        study, policy, concepts = self.study, triaged.policy, self.study.concepts.load()
        tables = dict.fromkeys(wanted, no_reasons())
        if not any(map(len, wanted.values())):
            return tables
        trials = test(pd.Index(sorted(set[int]().union(*wanted.values()))), concepts)
        for task, rows in wanted.items():
            if len(rows):
                proposed, record = partial(self.proposed_rules, task), cache(partial(self._when_agreed, policy, task))
                precedents, is_read = self.precedents(task), study.diagnoses.is_on
                reasoner = Reasoner(task, study.names, precedents, is_read, policy.certified, proposed, record)
                tables[task] = reason_table(reasoner, triaged, rows, trials, subject, concepts)
        return tables

    def _when_agreed(self, policy: Policy, task: str) -> Rate:
        """On the held-out reports that the model doubts, though their text gives its code in an undisputed wording."""
        triaged, precedents = triage(self.study.explorable(), policy), self.precedents(task)
        scored = triaged.scored
        stated = stated_in(triaged, scored.reports.index[triaged.doubted[task] & scored.labelled[task]])
        agreed = stated[stated_codes(stated, task) == scored.scores.predicted[task].loc[stated.index]]
        worded = wordings(agreed.assign(site=browsing_sites(scored).loc[agreed.index]), task)
        right = scored.correct[task].loc[agreed.index[[not precedents.is_disputed(wording) for wording in worded]]]
        return Rate(int(right.sum()), len(right))


def _shuffled(rows: pd.Index) -> pd.Index:
    return rows[pd.util.hash_array(rows.to_numpy()).argsort()]


def list_reasons(
    finder: ReasonFinder,
    policy: Policy,
    tasks: Sequence[str],
    reports: pd.DataFrame | None = None,
    progress: Progress = silent,
) -> pd.DataFrame:
    """A row for each report and task, indexed by the report's place; the reason is blank where nothing holds it.

    Without ``reports``, those are the study's held-out reports.
    """
    study = finder.study
    triaged = triage(study.explorable() if reports is None else score_new(study, [reports]), policy)
    wanted = {task: triaged.abstained.index[triaged.abstained[task]] for task in tasks}
    if reports is None:
        tables = finder.of_stored(TRAINING_BATCH, triaged, wanted, progress=progress)
    else:
        tables = finder.of_texts(reports["text"].reset_index(drop=True), triaged, wanted)
    listings = [reason_listing(triaged, task, table.reindex(triaged.unsure.index)) for task, table in tables.items()]
    return pd.concat(listings).join(triaged.outcome.astype(str).rename("outcome")).sort_index(kind="stable")


def reason_listing(triaged: Triage, task: str, table: pd.DataFrame) -> pd.DataFrame:
    """A ``reason_table`` as users get it."""
    scored = triaged.scored
    sites = browsing_sites(scored).where(scored.labelled.any(axis=1) | scored.usable, "")
    about = pd.DataFrame({"report_id": scored.reports["report_id"], "site": sites, "task": task}).loc[table.index]
    said = table[["reason", "evidence", "action"]].fillna("")
    return pd.concat([about, said, table[["doubt_before", "doubt_after", "doubt_control"]]], axis=1)


def prepare_reasons(study: StudyFolder, progress: Progress = silent) -> None:
    """Fill the cache for the held-out reports that the active policy holds, so that no page has to wait."""
    list_reasons(ReasonFinder(study), study.policies.find(), study.tasks, progress=progress)
