"""Testing the causes in reports' texts. It is the costly part of their reasons, and depends on no threshold."""

import hashlib
from collections.abc import Callable, Sequence
from functools import cached_property, partial
from pathlib import Path

import pandas as pd

from dac_core.progress import Progress, silent
from dac_core.reasons.causes.search import CLUES_VERSION, LAB_SAMPLE, ClueFinder, concept_clues, standard_runs
from dac_core.reasons.causes.trials import run_trials, weighed_codes
from dac_core.reasons.concepts import Concept
from dac_core.store.cache import cached_rows
from dac_core.store.study import StudyFolder
from dac_core.triage.scored import ScoredReports

_REPORTS_AT_ONCE = 256
_STAGE = "Testing causes of doubt"

TextsOf = Callable[[list[int]], pd.Series]


class TrialRunner:
    def __init__(self, study: StudyFolder) -> None:
        self._study = study

    def of_stored(
        self, batch: str, rows: pd.Index, concepts: Sequence[Concept], progress: Progress = silent
    ) -> pd.DataFrame:
        """They are kept in the study's cache: those of the named reasons apart, since people edit these."""
        test = partial(self._test, self._study.scored(batch), partial(self._study.texts, batch), progress)
        parts = [cached_rows(self.file(batch, *named), rows, partial(test, named)) for named in _apart(concepts)]
        return pd.concat([part[part["row"].isin(rows)] for part in parts], ignore_index=True)

    def of_texts(
        self, texts: pd.Series, scored: ScoredReports, rows: pd.Index, concepts: Sequence[Concept]
    ) -> pd.DataFrame:
        """For some ``rows`` of reports that are not in the study. Nothing of them is kept."""
        parts = [self._test(scored, texts.loc.__getitem__, silent, named, rows) for named in _apart(concepts)]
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
        self, scored: ScoredReports, texts_of: TextsOf, progress: Progress, named: Sequence[Concept], rows: pd.Index
    ) -> pd.DataFrame:
        """The ``named`` reasons or, without any, the built-in ones. ``scored`` has all that came with these rows."""
        classifier, labs, weighed = self._study.classifier, scored.column("registry"), weighed_codes(scored, rows)
        samples = labs[labs.isin(labs.loc[rows]) & (labs != "")].groupby(labs).head(LAB_SAMPLE)
        by_lab = texts_of(samples.index.tolist()).groupby(samples)
        standard = {lab: standard_runs(list(map(classifier.vocabulary.split, sample))) for lab, sample in by_lab}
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
