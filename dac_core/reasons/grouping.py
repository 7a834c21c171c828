"""A batch's abstentions, or its retained errors, grouped into reasons, and what is shown of each reason."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from dac_core.models.scoring import score_column
from dac_core.reasons.abstentions import ALL_SITES, Subject, TopWords, browsing_sites, driving_words
from dac_core.reasons.concepts import Concept
from dac_core.reasons.groups import Grouping, group_reports
from dac_core.selective.policy import Decisions
from dac_core.selective.rates import exact_interval
from dac_core.selective.scores import ScoredReports, sites_of
from dac_core.store.study import StudyFolder

_PASSAGE_REACH = 110  # characters on each side of the strongest word
_NO_ORGAN_OF_THEIR_OWN = {"", "C55", "C77", "C80"}  # uterus not otherwise specified, lymph nodes, unknown


def find_reasons(
    study: StudyFolder,
    decisions: Decisions,
    top_words: TopWords,
    explained: pd.Index,
    concepts: Sequence[Concept],
    *,
    task: str,
    subject: Subject = "abstained",
) -> Grouping:
    """The explained reports with that outcome, at all sites, so that a reason means the same at each."""
    reports = decisions.scored.reports
    members = (decisions.outcomes(task) == subject) & reports.index.isin(explained)
    words = driving_words(top_words, decisions, task, subject)
    return group_reports(words, reports["word_count"][members], concepts, _organs(study))


def _organs(study: StudyFolder) -> list[str]:
    """The words for the sites that the model knows."""
    classes = {task: pd.Series(codes, dtype=str) for task, codes in study.model.classes.items()}
    sites = set(sites_of(pd.DataFrame(classes)).dropna()) - _NO_ORGAN_OF_THEIR_OWN
    return sorted({study.names.keyword(site) for site in sites} - {""})


def at_site(grouping: Grouping, scored: ScoredReports, site: str) -> Grouping:
    return grouping if site == ALL_SITES else grouping.take(scored.reports.index[browsing_sites(scored) == site])


def reason_shares(grouping: Grouping) -> pd.DataFrame:
    """A row a reason, the unexplained last: found, reports, total, and the share with its interval."""
    table = grouping.reasons.value_counts(sort=False).rename_axis("reason").reset_index(name="reports")
    table = table.astype({"reason": str}).assign(total=len(grouping.reasons))
    table.insert(1, "found", table["reason"].isin(grouping.found))
    table["share"] = table["reports"] / table["total"]
    table["low"], table["high"] = exact_interval(table["reports"], table["total"])
    named = table.iloc[:-1].sort_values("reports", ascending=False, kind="stable")
    return pd.concat([named, table.iloc[-1:]], ignore_index=True)


def reasons_by_site(grouping: Grouping, scored: ScoredReports) -> pd.DataFrame:
    """A row for each site and reason: reports, the site's total, and the share. All sites, then the fullest, first."""
    sites = browsing_sites(scored).loc[grouping.reasons.index]
    counts = grouping.reasons.groupby([sites, grouping.reasons], observed=True).size().unstack(fill_value=0)
    counts = counts.drop(index="", errors="ignore").reindex(columns=grouping.reasons.cat.categories, fill_value=0)
    counts = counts.loc[counts.sum(axis=1).sort_values(ascending=False, kind="stable").index]
    overall = grouping.reasons.value_counts(sort=False).to_numpy()
    values = np.vstack([overall, counts.to_numpy(dtype=int)])
    cells = pd.MultiIndex.from_product([[ALL_SITES, *counts.index], counts.columns], names=["site", "reason"])
    table = pd.DataFrame({"reports": values.ravel(), "total": values.sum(axis=1).repeat(len(overall))}, index=cells)
    table = table.reset_index()
    return table.assign(share=table["reports"] / table["total"], found=table["reason"].isin(grouping.found))


def reason_words(grouping: Grouping, reason: str) -> pd.Series:
    """In how many of the reason's reports each word is evidence for it, commonest first."""
    evidence = grouping.evidence[grouping.evidence["reason"] == reason]
    return evidence.drop_duplicates(["row", "word"])["word"].astype(str).value_counts()


def rival_codes(
    study: StudyFolder, batch: str, scored: ScoredReports, rows: pd.Index, *, task: str, subject: Subject = "abstained"
) -> pd.DataFrame:
    """Pairs of codes, commonest first: first, second and reports.

    For abstentions they are the model's two best, in either order. For errors, the code given and the true one.
    """
    if subject == "wrong":
        pairs = np.column_stack([scored.scores.predicted[task].loc[rows], scored.labels[task].loc[rows]])
    else:
        best = study.score_table(batch).loc[rows, [score_column(task, "class1"), score_column(task, "class2")]]
        pairs = np.sort(best.to_numpy(dtype=str), axis=1)
    table = pd.DataFrame(pairs, columns=["first", "second"], dtype=str)
    return table[(table != "").all(axis=1)].value_counts().reset_index(name="reports")


@dataclass(frozen=True)
class Passage:
    row: int
    text: str
    marks: tuple[tuple[int, int], ...]  # the reason's words in ``text``, in order
    cut_before: bool
    cut_after: bool


def typical_passages(study: StudyFolder, batch: str, grouping: Grouping, reason: str, count: int = 4) -> list[Passage]:
    """From the reports in which the reason's commonest words weigh most. Where it has no words, their openings."""
    evidence = grouping.evidence[grouping.evidence["reason"] == reason]
    commonness = evidence["word"].astype(str).map(reason_words(grouping, reason)).astype(float)
    evidence = evidence.assign(typical=evidence["weight"] * commonness).sort_values("typical", ascending=False)
    ranked = pd.Index(evidence["row"]).append(grouping.rows(reason)).unique()
    # Spare reports stand in for passages that repeat one another.
    texts = study.texts(batch, ranked[: 5 * count].tolist())
    passages: dict[str, Passage] = {}
    for row, text in zip(texts.index, texts, strict=True):
        own = evidence[evidence["row"] == row]
        passage = _passage(row, text, list(zip(own["start"], own["end"], strict=True)))
        passages.setdefault(passage.text, passage)
    return list(passages.values())[:count]


def _passage(row: int, text: str, spans: Sequence[tuple[int, int]]) -> Passage:
    """Around the first span, cut between words."""
    first, last = spans[0] if spans else (0, _PASSAGE_REACH)
    start, end = max(first - _PASSAGE_REACH, 0), min(last + _PASSAGE_REACH, len(text))
    if start > 0:
        start = max(text.find(" ", start, first) + 1, start)
    if end < len(text) and (space := text.rfind(" ", last, end)) >= 0:
        end = space
    marks = sorted((low - start, high - start) for low, high in spans if start <= low and high <= end)
    return Passage(row, text[start:end], tuple(marks), start > 0, end < len(text))
