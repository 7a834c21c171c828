"""Why the model abstains, gathered for a file that leaves the study."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cache
from typing import Any

import pandas as pd

from dac_core.progress import Progress, silent
from dac_core.reasons.abstentions import ALL_SITES, FEWEST_TO_TEST, TopWords, abstentions_by_site
from dac_core.reasons.causes.shares import example_of
from dac_core.reasons.keywords import default_keywords
from dac_core.store.manifest import TRAINING_BATCH
from dac_core.store.study import StudyFolder
from dac_core.store.word_index import containing
from dac_core.triage.outcomes import Triage
from dac_core.views.findings import discovery_part, keywords_part, reasons_part, reasons_section
from dac_core.workflows.keywords import discover_words, keyword_groups
from dac_core.workflows.rare_words import common_terms
from dac_core.workflows.reasons import ReasonFinder, rows_needing_reasons


def gather_findings(
    study: StudyFolder, triaged: Triage, tasks: Sequence[str], *, include_text: bool, progress: Progress = silent
) -> dict[str, Any]:
    """The values of templates/reasons.html, from the decisions on the held-out reports.

    Without ``include_text`` they have no passage, no id, and of the reports' words only ``common_terms``.
    """
    finder, samples = ReasonFinder(study), study.explanations().samples_by_row()
    held = {task: rows_needing_reasons(triaged, task) for task in tasks}
    affordable = finder.affordable(TRAINING_BATCH, pd.Index([], dtype="int64").append(list(held.values())).unique())
    wanted = {task: rows.intersection(affordable) for task, rows in held.items()}
    parts = []
    for task, table in finder.of_stored(TRAINING_BATCH, triaged, wanted, progress=progress).items():
        examples = [example_of(reports) for _, reports in table.groupby("reason")] if include_text else []
        texts, disagreements = study.texts(TRAINING_BATCH, examples), finder.precedents(task).disagreements()
        part = reasons_part(triaged, task, len(held[task]), table, texts, disagreements, study.names)
        if (
            (triaged.item_outcomes(task) == "abstained") & triaged.unsure.index.isin(samples.index)
        ).sum() >= FEWEST_TO_TEST:
            top_words = cache(study.explanations().top_words)
            part["discovery"] = _discovery(study, triaged, top_words, task, include_text=include_text)
            part["keywords"] = _keyword_tests(study, triaged, top_words, samples.index, task)
        parts.append(part)
    return reasons_section(parts, samples)


def _discovery(
    study: StudyFolder, triaged: Triage, top_words: TopWords, task: str, *, include_text: bool
) -> dict[str, Any]:
    discovery = discover_words(study, TRAINING_BATCH, triaged, top_words, task=task)
    terms = discovery.terms
    shown = terms["term"].isin(terms["term"] if include_text else common_terms(study, terms["term"]))
    return discovery_part(replace(discovery, terms=terms[shown]), withheld=int(terms["confirmed"][~shown].sum()))


def _keyword_tests(
    study: StudyFolder, triaged: Triage, top_words: TopWords, explained: pd.Index, task: str
) -> dict[str, Any] | None:
    """The paper's keywords, which come from no report, at the site with most to test, or else at all sites."""
    by_site = abstentions_by_site(triaged, task).set_index("site")
    fullest = str(by_site[["abstained", "correct"]].min(axis=1).idxmax())
    for site in (fullest or ALL_SITES, ALL_SITES):
        groups = keyword_groups(triaged, top_words, explained, task=task, site=site)
        if groups.testable:
            keywords = default_keywords(study.names.keyword(site))
            table = groups.table(keywords, containing(study, TRAINING_BATCH, keywords))
            return keywords_part("All sites" if site == ALL_SITES else study.names.label("site", site), table)
    return None
