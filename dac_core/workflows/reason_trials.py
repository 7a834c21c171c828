"""Testing the causes in reports' texts. It is the costly part of their reasons, and depends on no threshold."""

import hashlib
from collections.abc import Callable, Iterator, Sequence
from functools import cached_property, partial
from pathlib import Path

import pandas as pd

from dac_core.models.scoring import ranked_codes
from dac_core.progress import Progress, silent
from dac_core.reasons.causes.clue import Clue
from dac_core.reasons.causes.search import CLUES_VERSION, ClueFinder, concept_clues
from dac_core.reasons.causes.templates import SAMPLE, Template
from dac_core.reasons.causes.trials import LEAST_WEIGHED, run_trials
from dac_core.reasons.concepts import Concept
from dac_core.store.cache import cached_rows, rows_in
from dac_core.store.study import StudyFolder
from dac_core.triage.scored import ScoredReports

_REPORTS_AT_ONCE = 256
_MOST_WEIGHED = 3
_STAGE = "Testing causes of doubt"


class TrialRunner:
    def __init__(self, study: StudyFolder) -> None:
        self._study = study

    def of_stored(
        self, batch: str, rows: pd.Index, concepts: Sequence[Concept], progress: Progress = silent
    ) -> pd.DataFrame:
        """They are kept in the study's cache: those of the named reasons apart, since people edit these."""
        texts_of, scored = partial(self._study.texts, batch), self._study.scored(batch)

        def built_in(missing: pd.Index) -> pd.DataFrame:
            return self._built_in(missing, scored, texts_of, progress)

        def named(missing: pd.Index) -> pd.DataFrame:
            return self._named(texts_of(missing.tolist()), concepts)

        parts = [cached_rows(self.file(batch), rows, built_in)]
        parts += [cached_rows(self.file(batch, *concepts), rows, named)] if concepts else []
        return pd.concat([part[part["row"].isin(rows)] for part in parts], ignore_index=True)

    def of_texts(
        self, texts: pd.Series, rows: pd.Index, scored: ScoredReports, concepts: Sequence[Concept]
    ) -> pd.DataFrame:
        """For some ``rows`` of reports that are not in the study. Nothing of them is kept."""
        parts = [self._built_in(rows, scored, texts.loc.__getitem__, silent)]
        parts += [self._named(texts.loc[rows], concepts)] if concepts else []
        return pd.concat(parts, ignore_index=True)

    def tested_rows(self, batch: str) -> pd.Index:
        return rows_in(self.file(batch))

    def file(self, batch: str, *concepts: Concept) -> Path:
        study = self._study
        basis = (
            CLUES_VERSION,
            study.rules,
            study.diagnoses.fingerprint,
            study.model.sha256,
            study.batch(batch).sha256,
            concepts,
        )
        return study.cache / f"trials-{batch}-{hashlib.sha256(repr(basis).encode()).hexdigest()[:16]}.parquet"

    @cached_property
    def _clue_finder(self) -> ClueFinder:
        return ClueFinder(self._study.classifier.vocabulary, self._study.names, self._study.diagnoses.terms)

    def _built_in(
        self, rows: pd.Index, scored: ScoredReports, texts_of: Callable[[list[int]], pd.Series], progress: Progress
    ) -> pd.DataFrame:
        """``scored`` has every report that came with these: a lab's first reports tell its template."""
        classifier, labs, weighed = self._study.classifier, scored.column("registry"), _weighed_codes(scored, rows)
        samples = labs[labs.isin(labs.loc[rows]) & (labs != "")].groupby(labs).head(SAMPLE)
        by_lab = texts_of(samples.index.tolist()).groupby(samples)
        templates = {lab: Template.of(list(map(classifier.vocabulary.split, sample))) for lab, sample in by_lab}

        def clues(texts: pd.Series) -> Iterator[tuple[int, Sequence[str], Sequence[Clue]]]:
            for row, text in zip(texts.index, texts, strict=True):
                yield row, *self._clue_finder.find(text, templates.get(labs[row], Template()), weighed[row])

        parts, in_order = [], rows.sort_values().tolist()
        for start in range(0, max(len(rows), 1), _REPORTS_AT_ONCE):
            progress(_STAGE, start, len(rows))
            parts.append(
                run_trials(classifier, clues(texts_of(in_order[start : start + _REPORTS_AT_ONCE])), scored.rules)
            )
        progress(_STAGE, len(rows), len(rows))
        return pd.concat(parts, ignore_index=True)

    def _named(self, texts: pd.Series, concepts: Sequence[Concept]) -> pd.DataFrame:
        classifier = self._study.classifier
        found = (concept_clues(text, classifier.vocabulary, concepts) for text in texts)
        return run_trials(
            classifier, ((row, *each) for row, each in zip(texts.index, found, strict=True)), self._study.rules
        )


def _weighed_codes(scored: ScoredReports, rows: pd.Index) -> dict[int, list[tuple[str, str]]]:
    """For each report, the codes that the model weighs, each after its task."""
    weighed: dict[int, list[tuple[str, str]]] = {row: [] for row in rows}
    for task in scored.tasks:
        for row, codes, confidences in zip(rows, *ranked_codes(scored.ranked.loc[rows], task), strict=True):
            weighed[row] += [(task, code) for code in codes[confidences >= LEAST_WEIGHED][:_MOST_WEIGHED]]
    return weighed
