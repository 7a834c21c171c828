"""What the model would make of a report with other words, and which training reports are most like it."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from dac_core.errors import InputError
from dac_core.explain.doubt_words import MOST_CANDIDATES, DoubtWords, MaskableText, blamed_words, fewest_words
from dac_core.explain.explanation import BULK_SAMPLES, CONFIDENCE, Explanation, Target
from dac_core.explain.similarity import Floats, SimilarityIndex
from dac_core.progress import Progress, silent
from dac_core.reports.coding_rules import recode
from dac_core.reports.identity import tumor_keys
from dac_core.reports.limits import REPORT_CHARACTERS
from dac_core.selective.scores import ScoreName, all_of, sureness
from dac_core.store.cache import Arrays, cached_arrays
from dac_core.store.manifest import TRAINING_BATCH
from dac_core.store.study import StudyFolder
from dac_core.triage.holds import Hold
from dac_core.triage.outcomes import Triage, triage
from dac_core.triage.scored import ScoredReports
from dac_core.workflows.predict import prediction_table, score_new

_FITTED_ON = 4096
_REPORTS_AT_ONCE = 2048


@dataclass(frozen=True)
class DecidedReport:
    """One report with its text, and the decisions of which it is the row ``row``."""

    study: StudyFolder
    triaged: Triage
    row: int
    text: str

    def target_of(self, explanation: Explanation) -> Target:
        return self.triaged.scored.target(self.row, explanation.task, explanation.output)

    @cached_property
    def maskable(self) -> MaskableText:
        return MaskableText(self.study.classifier.vocabulary, self.text)

    def output_name(self, explanation: Explanation) -> str:
        """The explained code with its name, which for a histology depends on the predicted behavior."""
        behavior = str(self.triaged.scored.scores.predicted.loc[self.row].get("behavior", ""))
        return self.study.names.label(explanation.task, explanation.output, behavior)


def decide_edited(report: DecidedReport, text: str) -> Triage:
    """The decisions if the report had this text. Its tumor's other reports come along, for the policy's rules."""
    if len(text) > REPORT_CHARACTERS:
        raise InputError(f"That is over the limit of {REPORT_CHARACTERS:,} characters for one report.")
    scored, row = report.triaged.scored, report.row
    tumors = tumor_keys(scored.reports)
    others = scored.take((tumors == tumors[row]) & (tumors != "") & (tumors.index != row))
    edited = _score(report, [text]).renumbered([row])
    described = scored.reports.loc[[row]].assign(
        **{name: edited.reports[name] for name in edited.reports.columns}, unreadable=""
    )
    return triage(replace(edited, reports=described).joined(others), report.triaged.policy)


def _score(report: DecidedReport, texts: Sequence[str]) -> ScoredReports:
    """Other texts for this report, each taken alone, indexed from zero."""
    described = report.triaged.scored.reports.loc[[report.row] * len(texts)]
    alone = described.drop(columns=["tumor_id", "unreadable"], errors="ignore")
    return score_new(report.study, [alone.assign(text=texts).reset_index(drop=True)])


def explain_masked(report: DecidedReport, words: Collection[str], target: Target, *, samples: int) -> Explanation:
    from dac_core.explain.engines import explain_text

    found = explain_text(report.study.classifier, report.maskable.masked(words), [target], samples=samples)[0]
    return report.maskable.on_original(found, words)


def codes_side_by_side(sides: Mapping[str, Triage], row: int) -> pd.DataFrame:
    """A report's row of the prediction table under each of its texts."""
    table = pd.concat([prediction_table(triaged).loc[[row]] for triaged in sides.values()])
    table.insert(0, "text", list(sides), allow_duplicates=True)
    return table


def find_doubt_words(report: DecidedReport, task: str) -> DoubtWords:
    """Greedy among the words that LIME blames, then pruned. Each step is scored by the network itself."""
    from dac_core.explain.engines import explain_text

    triaged, row, policy = report.triaged, report.row, report.triaged.policy
    # Under a joint threshold, answering one task alone would only pass the blame to the next weakest.
    tasks = policy.tasks if policy.joint_threshold is not None and task in policy.tasks else (task,)
    rules = [held for other in tasks for held in triaged.holds_of(row, other) if held.hold != Hold.UNSURE]
    rule = rules[0].evidence if rules else ""
    has_doubt_to_lift = triaged.doubted.loc[row, list(tasks)].any() and all_of(triaged.scored.answerable, tasks)[row]
    if rule and not has_doubt_to_lift:
        return DoubtWords("held by a rule", tasks, rule=rule)
    if triaged.answered(tasks)[row]:
        return DoubtWords("already answered", tasks)
    score: ScoreName = policy.score if policy.doubt_output(tasks[0]) == CONFIDENCE else "margin"

    def best_set(word_sets: Sequence[list[str]]) -> tuple[list[str], bool]:
        scored = _score(report, [report.maskable.masked(words) for words in word_sets])
        answered = all_of(triage(scored, policy).answering, tasks).to_numpy()
        best = np.lexsort((sureness(score, scored.scores.joint(score, tasks).to_numpy()), answered))[-1]
        return word_sets[best], bool(answered[best])

    unsure = [other for other in tasks if triaged.unsure.at[row, other]]
    targets = [triaged.scored.target(row, other, output) for other in unsure for output in ("abstain", CONFIDENCE)]
    classifier = report.study.classifier
    explanations = explain_text(classifier, report.text, targets, samples=BULK_SAMPLES)
    blamed = blamed_words(explanations, classifier.vocabulary.spell)
    candidates = [word for word in blamed if word in report.maskable.words][:MOST_CANDIDATES]
    words = fewest_words(candidates, best_set)
    places = len(report.maskable.spans_of(words))
    return DoubtWords("found" if words else "not found", tasks, tuple(words), places, len(candidates), rule)


def similar_reports(study: StudyFolder, index: SimilarityIndex, text: str, count: int = 5) -> pd.DataFrame:
    """By row, the most similar first: report_id, similarity, and a label for each task under the coding rules."""
    cosines = index.nearest(_features(study, [text])[0], count)
    reports = recode(study.reports(only=["report_id", *study.tasks]).loc[cosines.index], study.rules)
    return reports.assign(similarity=cosines)[["report_id", "similarity", *study.tasks]]


def training_index(study: StudyFolder, progress: Progress = silent) -> SimilarityIndex:
    """Made on first use, which reads every training report."""

    def features_of(rows: NDArray[np.int64], progress: Progress) -> Iterator[Floats]:
        done = 0
        for texts in study.texts_in_parts(TRAINING_BATCH, rows, _REPORTS_AT_ONCE):
            progress("Indexing the training reports", done, len(rows))
            yield _features(study, texts.tolist())
            done += len(texts)

    def build() -> Arrays:
        roles = study.reports(only=["role"])["role"]
        rows = roles.index[roles == "train"].to_numpy(dtype=np.int64)
        if len(rows) <= _FITTED_ON:
            features = np.vstack(list(features_of(rows, progress)))
            return vars(SimilarityIndex.fit(rows, features, [features]))
        # Evenly spread, since a file may be sorted by site or by year.
        sample = np.vstack(list(features_of(rows[:: -(-len(rows) // _FITTED_ON)], silent)))
        return vars(SimilarityIndex.fit(rows, sample, features_of(rows, progress)))

    path = study.cache / f"similarity-{study.model.sha256[:16]}.safetensors"
    return SimilarityIndex(**cached_arrays(path, build))


def _features(study: StudyFolder, texts: list[str]) -> Floats:
    return study.classifier.features(study.classifier.vocabulary.encode(texts).ids)
