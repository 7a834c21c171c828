"""The files that leave a study to be read: the report for a meeting, and one explained report."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import cache
from typing import Any

import pandas as pd

from dac_core.explain.explanation import Explanation
from dac_core.progress import Progress, silent
from dac_core.reasons.abstentions import ALL_SITES, FEWEST_TO_TEST, TopWords, abstentions_by_site
from dac_core.reasons.causes.shares import example_of
from dac_core.reasons.keywords import default_keywords
from dac_core.reports.identity import key_numbers
from dac_core.store.manifest import TRAINING_BATCH
from dac_core.store.study import StudyFolder
from dac_core.store.word_index import containing
from dac_core.triage.evaluation import Evaluation, headline_tasks
from dac_core.triage.outcomes import Triage, triage
from dac_core.triage.policy import Policy
from dac_core.views.charts import drawn
from dac_core.views.documents import (
    Meeting,
    discovery_part,
    keywords_part,
    meeting_document,
    reasons_part,
    reasons_section,
    render,
)
from dac_core.views.guarantee import rules_note
from dac_core.views.highlights import highlighted_text, legend, summary, weights_chart
from dac_core.views.outcomes import decision_table, verdict_sentence
from dac_core.workflows.evaluate import unseen_splits
from dac_core.workflows.keywords import discover_words, keyword_groups
from dac_core.workflows.reasons import ReasonFinder, rows_needing_reasons
from dac_core.workflows.what_if import DecidedReport

FEWEST_PATIENTS_TO_SHARE = 10  # A word of fewer patients can be a name, or point to one.


def study_document(
    study: StudyFolder, policy: Policy, *, include_text: bool = False, progress: Progress = silent
) -> str:
    """One HTML file. Without ``include_text`` it has no passage, no report or patient id, and no rare word."""
    held_out = triage(study.explorable(), policy)
    saved = study.policies.saved(policy.name) if policy.certified else None
    meeting = Meeting(
        name=study.path.name,
        synthetic=study.manifest.synthetic,
        model=study.model,
        names=study.names,
        reports=study.reports(),
        saved=saved,
        retested=study.policies.retested(saved) if saved else None,
        tries=study.policies.distinct_tries(),
        evaluation=Evaluation.of(policy, unseen_splits(study, policy)),
        held_out=held_out,
        reasons=_findings(study, held_out, headline_tasks(policy), include_text=include_text, progress=progress),
        include_text=include_text,
        fewest_patients=FEWEST_PATIENTS_TO_SHARE,
    )
    return meeting_document(meeting)


def _findings(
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


def common_terms(study: StudyFolder, terms: Iterable[str]) -> set[str]:
    """The words and phrases that stand, whole, in the held-out reports of enough different patients."""
    wanted, scored = sorted(set(terms)), study.explorable()
    if not wanted:
        return set()
    found = containing(study, TRAINING_BATCH, wanted, whole=True).loc[scored.reports.index]
    # By the id alone: the same id at two labs may be one person.
    patients = found.groupby(pd.Series(key_numbers(scored.column("patient_id")), index=found.index)).any().sum()
    return set(patients.index[patients >= FEWEST_PATIENTS_TO_SHARE])


def report_document(report: DecidedReport, explanation: Explanation) -> str:
    """One explained report as a file. It holds the report's whole text."""
    triaged, row, output_name = report.triaged, report.row, report.output_name(explanation)
    return render(
        "report.html",
        model_sha256=report.study.model.sha256,
        synthetic=report.study.manifest.synthetic,
        report_id=triaged.scored.reports.at[row, "report_id"],
        policy=triaged.policy,
        rules=rules_note(triaged.scored.rules),
        verdict=verdict_sentence(triaged, row),
        codes=decision_table(triaged, row, report.study.names),
        explanation=explanation,
        output_name=output_name,
        summary=summary(report.text, explanation, output_name),
        legend=legend(explanation, output_name),
        text=highlighted_text(report.text, explanation),
        weights=drawn(weights_chart(explanation), 520) if explanation.words["weight"].any() else None,
    )
