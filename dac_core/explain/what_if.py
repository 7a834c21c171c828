"""What the model would make of a report with other words. Nothing here is stored."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import chain, count

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from dac_core.errors import InputError
from dac_core.explain.explanation import Explanation, Target
from dac_core.models.scoring import as_scored, score_reports
from dac_core.models.tokens import UNKNOWN, Tokens
from dac_core.reports.limits import REPORT_CHARACTERS
from dac_core.selective.policy import Decisions, decide
from dac_core.selective.scores import ScoredReports, Scores
from dac_core.store.study import StudyFolder


@dataclass(frozen=True)
class Case:
    """One report with its text, and the decisions that it is the row ``row`` of."""

    study: StudyFolder
    decisions: Decisions
    row: int
    text: str

    @cached_property
    def _tokens(self) -> Tokens:
        return self.study.classifier.vocabulary.tokenize(self.text)

    @cached_property
    def _read_words(self) -> list[str]:
        return [self.text[start:end].lower() for start, end in self._tokens.spans.tolist()]

    @cached_property
    def maskable_words(self) -> list[str]:
        """The distinct words that the model reads and knows, in lower case and in order of appearance."""
        known = self._tokens.ids != UNKNOWN
        return list(dict.fromkeys(word for word, is_known in zip(self._read_words, known, strict=True) if is_known))

    @cached_property
    def stand_in(self) -> str:
        """One word that the model doesn't know, and that can't run into its neighbours."""
        vocabulary = self.study.classifier.vocabulary
        spellings = chain(["masked"], (f"masked{number}" for number in count(1)))
        return f"[{next(word for word in spellings if vocabulary.ids([word])[0] == UNKNOWN)}]"

    def spans_of(self, words: Collection[str]) -> NDArray[np.int32]:
        """Every place where the model reads one of these lower-case words, shape (places, 2)."""
        return self._tokens.spans.compress([word in words for word in self._read_words], axis=0)

    def masked_text(self, words: Collection[str]) -> str:
        """The text with these words unknown to the model, and every other word in its position."""
        cuts = [0, *self.spans_of(words).ravel().tolist(), len(self.text)]
        return self.stand_in.join(self.text[start:end] for start, end in zip(cuts[::2], cuts[1::2], strict=True))

    def explain_masked(self, words: Collection[str], target: Target, *, samples: int) -> Explanation:
        """The explanation of ``masked_text``, placed on the original text and without the masked words."""
        from dac_core.explain.engines import explain_text

        classifier, text = self.study.classifier, self.masked_text(words)
        found = explain_text(classifier, text, [target], samples=samples)[0]
        positions = np.searchsorted(classifier.vocabulary.tokenize(text).spans[:, 0], found.columns["start"])
        spans = self._tokens.spans[positions]
        kept = ~np.isin(spans[:, 0], self.spans_of(words)[:, 0])
        columns = {**found.columns, "start": spans[:, 0], "end": spans[:, 1]}
        return replace(
            found, unread_from=self._tokens.unread_from, columns={name: cells[kept] for name, cells in columns.items()}
        )

    def score(self, texts: Sequence[str]) -> ScoredReports:
        """Other texts for this report, each taken alone, indexed from zero."""
        described = self.decisions.scored.reports.loc[[self.row] * len(texts)].reset_index(drop=True)
        reports = described.drop(columns=["tumor_id", "unreadable"], errors="ignore").assign(text=texts)
        return as_scored(self.study.model, reports, score_reports(self.study.classifier, self.study.model, reports))

    def decide(self, text: str) -> Decisions:
        """The decisions if the report had this text. Its patient's other reports come along, for the policy's rules."""
        if len(text) > REPORT_CHARACTERS:
            raise InputError(f"That is over the limit of {REPORT_CHARACTERS:,} characters for one report.")
        scored, changed = self.decisions.scored, self.score([text])
        patients = scored.column("patient_id")
        others = scored.take((patients == patients[self.row]) & (patients != "") & (patients.index != self.row))

        def joined(ours: pd.DataFrame, theirs: pd.DataFrame) -> pd.DataFrame:
            return pd.concat([ours.set_axis([self.row]), theirs])

        reports = changed.reports.assign(tumor_id=scored.column("tumor_id")[self.row])
        scores = Scores(
            joined(changed.scores.predicted, others.scores.predicted),
            joined(changed.scores.confidence, others.scores.confidence),
            joined(changed.scores.margin, others.scores.margin),
        )
        together = ScoredReports(joined(reports, others.reports), scores, joined(changed.untrained, others.untrained))
        return decide(together, self.decisions.policy)
