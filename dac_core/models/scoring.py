"""From text to the scores that a study stores, none of which depends on a threshold."""

from collections.abc import Mapping

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from dac_core.models.cnn.classifier import Classifier
from dac_core.models.familiarity import familiar_shares
from dac_core.models.protocol import Classes, Logits, class_probabilities, scores_from_logits
from dac_core.models.record import MIN_WORDS, ModelRecord
from dac_core.models.tokens import UNKNOWN
from dac_core.progress import Progress, silent
from dac_core.reports.coding_rules import Rules
from dac_core.reports.identity import column
from dac_core.reports.sites import sites_of
from dac_core.selective.scores import Scores

SUGGESTIONS = 6
TEXT_FACTS = ("word_count", "unknown_share", "unusable")
_REPORTS_AT_ONCE = 4096
_NEVER = -1e4  # a logit whose probability is 0, and which can still be subtracted


def score_column(task: str, part: str) -> str:
    """``part`` is "margin", or "class" or "confidence" with a rank from 1 to ``SUGGESTIONS``."""
    return f"{part}:{task}"


def score_reports(
    classifier: Classifier, model: ModelRecord, reports: pd.DataFrame, progress: Progress = silent, *, rules: Rules = ()
) -> pd.DataFrame:
    """A row for each report, under the same index: ``TEXT_FACTS``, and each task's margin and best classes."""
    parts = []
    for start in range(0, max(len(reports), 1), _REPORTS_AT_ONCE):
        progress("Scoring", start, len(reports))
        parts.append(_score_part(classifier, model, reports.iloc[start : start + _REPORTS_AT_ONCE], rules))
    progress("Scoring", len(reports), len(reports))
    return pd.concat(parts)


def _score_part(classifier: Classifier, model: ModelRecord, reports: pd.DataFrame, rules: Rules) -> pd.DataFrame:
    encoded = classifier.vocabulary.encode(reports["text"].tolist())
    word_counts = np.asarray(encoded.word_counts, dtype=np.int64)
    shares = familiar_shares(classifier.vocabulary, model.familiarity, encoded.ids)
    unusable = (word_counts < MIN_WORDS) | (shares < model.familiarity.floor)
    unusable |= (column(reports, "unreadable") != "").to_numpy()
    columns: dict[str, object] = {
        "word_count": word_counts,
        "unknown_share": np.array([np.count_nonzero(ids == UNKNOWN) / max(len(ids), 1) for ids in encoded.ids]),
        "unusable": unusable,
    }
    logits, codes = under_rules(classifier.logits(encoded.ids), classifier.classes, rules)
    scores = scores_from_logits(logits, codes)
    for task in scores.tasks:
        columns[score_column(task, "margin")] = scores.margin[task].to_numpy()
        # Blank classes stand in for the suggestions that a task with few classes lacks.
        confidence = np.pad(class_probabilities(logits[task]), ((0, 0), (0, SUGGESTIONS)))
        classes = pd.array([*codes[task], *[""] * SUGGESTIONS], dtype="str")
        each = np.arange(len(reports))
        for rank in range(1, SUGGESTIONS + 1):
            best = confidence.argmax(axis=1)
            columns[score_column(task, f"class{rank}")] = classes.take(best)
            columns[score_column(task, f"confidence{rank}")] = confidence[each, best]
            confidence[each, best] = -1
    return pd.DataFrame(columns, index=reports.index)


def under_rules(
    logits: Mapping[str, Logits], classes: Classes, rules: Rules, sites: pd.Series | None = None
) -> tuple[Mapping[str, Logits], Classes]:
    """A ruled code's probability goes to its target, which may be a new class. By default at the predicted sites."""
    if not rules:
        return logits, classes
    sites = sites_of(scores_from_logits(logits, classes).predicted) if sites is None else sites
    ruled, codes = dict(logits), {task: list(names) for task, names in classes.items()}
    for rule in (rule for rule in rules if rule.code in codes.get(rule.task, ())):
        values, names, here = ruled[rule.task].copy(), codes[rule.task], (sites == rule.site).to_numpy()
        if rule.target not in names:
            values = np.insert(values, len(names), _NEVER, axis=1)
            names.append(rule.target)
        code, target = names.index(rule.code), names.index(rule.target)
        values[here, target], values[here, code] = np.logaddexp(values[here, target], values[here, code]), _NEVER
        ruled[rule.task] = values
    return ruled, codes


def stored_scores(model: ModelRecord, table: pd.DataFrame) -> Scores:
    def per_task(part: str) -> pd.DataFrame:
        return pd.DataFrame({task: table[score_column(task, part)] for task in model.tasks})

    return Scores(per_task("class1"), per_task("confidence1"), per_task("margin"))


def ranked_codes(table: pd.DataFrame, task: str) -> tuple[NDArray[np.object_], NDArray[np.float64]]:
    """Each report's best classes and their confidences, best first. Where it has fewer, the confidence is 0."""
    codes, confidences = (
        table.reindex(columns=[score_column(task, f"{part}{rank}") for rank in range(1, SUGGESTIONS + 1)])
        for part in ("class", "confidence")
    )
    return codes.to_numpy(dtype=object), confidences.fillna(0).to_numpy(dtype=np.float64)


def suggestions(table: pd.DataFrame, row: int, task: str) -> list[tuple[str, float]]:
    """The best classes of one scored report with their confidences, best first."""
    (codes,), (confidences,) = ranked_codes(table.loc[[row]], task)
    return [(code, float(confidence)) for code, confidence in zip(codes, confidences, strict=True) if confidence]
