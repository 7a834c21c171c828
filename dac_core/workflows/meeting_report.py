"""A study as one file for a quality meeting. Each function gives the values of one part of templates/study.html."""

from collections.abc import Sequence
from typing import Any

import pandas as pd
from markupsafe import Markup

from dac_core.progress import Progress, silent
from dac_core.reports.splits import ROLES
from dac_core.selective.breakdown import Measure, breakdown, groupings
from dac_core.selective.curves import coverage_curve
from dac_core.selective.evaluation import performance
from dac_core.selective.policy import OWN_POLICY, Decisions, Policy, decide
from dac_core.selective.scores import SCORE_TITLES, all_of
from dac_core.selective.workload import REVIEW_MINUTES
from dac_core.store.manifest import TRAINING_BATCH
from dac_core.store.study import StudyFolder
from dac_core.views import guarantee, html
from dac_core.views.curves import curves_chart, policy_point
from dac_core.views.discovery import METHOD
from dac_core.views.document import drawn, plotted, render
from dac_core.views.failures import groups_figure
from dac_core.views.findings import findings_part
from dac_core.views.keywords import NO_PROOF_OF_CAUSE
from dac_core.views.performance import SPLIT_TITLES, performance_table, training_aim
from dac_core.views.policies import facts_table, workload_table
from dac_core.views.words import counted, listed
from dac_core.workflows.evaluate import headline_tasks, measure, unseen_splits
from dac_core.workflows.findings import task_findings
from dac_core.workflows.rare_words import FEWEST_PATIENTS_TO_SHARE

_ROLE_USES = {
    "train": "The model learned from them",
    "tuning": "Chose the epoch, and the score of a policy",
    "calibration": "Read only to certify a threshold",
    "test": "Played no part in any choice",
    "external": "From registries or years that the model never saw",
}
_BREAKDOWNS: tuple[tuple[str, Measure], ...] = (
    ("site", "coverage"),
    ("site", "accuracy"),
    ("registry", "accuracy"),
    ("year", "accuracy"),
)
_GROUPS_SHOWN = 10
_SMALL_GROUP = 10


def study_document(
    study: StudyFolder, policy: Policy, *, include_text: bool = False, progress: Progress = silent
) -> str:
    """Without ``include_text`` it has no passage, no report or patient id, and no rare word."""
    tasks = headline_tasks(policy if policy.certified else study.policies.find())
    held_out = decide(study.explorable(), policy)
    saved = study.policies.saved(policy.name) if policy.certified else None
    goal = saved.certificate.goal if saved else None
    return render(
        "study.html",
        study,
        include_text=include_text,
        fewest_patients=FEWEST_PATIENTS_TO_SHARE,
        tasks=tasks,
        held_out=len(held_out.scored),
        promise=guarantee.promise(goal) if goal else "",
        data=_data_table(study),
        model=_model_table(study),
        policy=policy,
        policy_facts=_policy_table(study, policy),
        accuracy=_accuracy(study, policy, tasks, goal.accuracy if goal else None),
        curves=_curves(held_out, tasks),
        failures=_failures(study, held_out, tasks, goal.accuracy if goal else None),
        small_group=_SMALL_GROUP,
        reasons=_reasons(study, held_out, tasks, include_text, progress),
    )


def _data_table(study: StudyFolder) -> Markup:
    reports = study.reports()
    by_role = [(role, reports[reports["role"] == role]) for role in ROLES]
    counted_columns = {"patient_id": "Patients", "registry": "Registries"}
    known = [name for name in counted_columns if name in reports and (reports[name] != "").any()]
    rows = [
        [
            role.capitalize(),
            _ROLE_USES[role],
            f"{len(part):,}",
            *(f"{part[name][part[name] != ''].nunique():,}" for name in known),
        ]
        for role, part in by_role
        if len(part)
    ]
    return html.table("Split", {"": ["Use", "Reports", *map(counted_columns.__getitem__, known)]}, rows, text=["Use"])


def _model_table(study: StudyFolder) -> Markup:
    model = study.model
    tasks = [f"{task} ({counted(len(codes), 'code')})" for task, codes in model.classes.items()]
    return facts_table(
        {
            "Kind": "A convolutional network that reads a report's words, and gives a code or abstains on each task.",
            "Tasks": f"{listed(tasks)}.",
            "Training": f"The preset {model.preset} with seed {model.seed}, on {model.created:%Y-%m-%d}. "
            + training_aim(model.settings),
            "Fingerprints": f"Model {model.sha256[:12]}, data {model.data_sha256[:12]}.",
        }
    )


def _policy_table(study: StudyFolder, policy: Policy) -> Markup:
    saved = study.policies.saved(policy.name) if policy.certified else None
    if saved:
        facts = {
            "Name": f"{saved.name}, saved on {saved.created:%Y-%m-%d}.",
            **guarantee.certificate_facts(saved.certificate, study.tasks),
            "Tries": guarantee.tries_sentence(study.policies.distinct_tries()),
        }
        sites = [study.names.label("site", site) for site in saved.certificate.scope.sites if site]
        return facts_table(facts | ({"Sites in scope": " · ".join(sites)} if sites else {}))
    if policy.name == OWN_POLICY:
        rule = "The model's own abstention: it answers a task when its best code beats abstaining."
    else:
        together = {} if policy.joint_threshold is None else {listed(policy.tasks): policy.joint_threshold}
        lines = [f"{task} {threshold:.4g}" for task, threshold in {**policy.thresholds, **together}.items()]
        rule = f"Thresholds moved by hand. {SCORE_TITLES[policy.score]}: {'; '.join(lines)}."
    return facts_table({"Rule": rule, "Evidence": "None. No accuracy is promised until a threshold is certified."})


def _accuracy(study: StudyFolder, policy: Policy, tasks: Sequence[str], promised: float | None) -> dict[str, Any]:
    decided = {split: decide(scored, policy) for split, scored in unseen_splits(study, policy).items()}
    headlines = {SPLIT_TITLES[split]: performance(decisions, tasks) for split, decisions in decided.items()}
    headlines = {title: row for title, row in headlines.items() if row.coverage.total}
    measured, count = {split: measure(decisions) for split, decisions in decided.items()}, len(study.tasks)
    tables = {
        title: performance_table({split: rows[part] for split, rows in measured.items()})
        for title, part in (("Table 1. Task by task", slice(count)), ("Table 2. Tasks together", slice(count, None)))
        if any(rows[part] for rows in measured.values())
    }
    test, external = (headlines.get(title) for title in SPLIT_TITLES.values())
    return {
        "headlines": headlines,
        "tables": tables,
        "workload": workload_table(headlines, REVIEW_MINUTES, promised) if headlines else None,
        "review_minutes": REVIEW_MINUTES,
        "has_external": external is not None,
        "worse_outside": test and external and external.retained_accuracy.interval[1] < test.retained_accuracy.value,
        "under_target": [title for title, row in headlines.items() if row.retained_accuracy.value < (promised or 0)],
    }


def _curves(decisions: Decisions, tasks: Sequence[str]) -> Markup | None:
    scored = decisions.scored
    if not all_of(scored.labelled, tasks).any():
        return None
    points = [policy_point(decisions, tasks)]
    curves = {title: coverage_curve(scored, tasks, score) for score, title in SCORE_TITLES.items()}
    return drawn(curves_chart(curves, points, height=300))


def _failures(
    study: StudyFolder, decisions: Decisions, tasks: Sequence[str], promised: float | None
) -> dict[str, Markup]:
    """By title. A grouping with fewer than two large groups has nothing to compare."""
    ways, figures = groupings(decisions.scored), {}
    for by, worst in _BREAKDOWNS:
        if by not in ways:
            continue
        table = breakdown(decisions, tasks, ways[by], worst=worst)
        large = table[table["reports"] >= _SMALL_GROUP]
        if len(large) > 1:
            shown = large.head(_GROUPS_SHOWN)
            shown = shown.set_axis(pd.Index([study.names.label(by, code) or "Not given" for code in shown.index]))
            order = "least often coded" if worst == "coverage" else "least accurate"
            title = f"By {by}, the {order} first ({len(shown)} of {len(large)})"
            # On a page, the counts need more of the width between the panels.
            panels = {"xaxis_domain": [0, 0.38], "xaxis2_domain": [0.62, 1]}
            figures[title] = plotted(groups_figure(shown, promised).update_layout(**panels))
    return figures


def _reasons(
    study: StudyFolder, decisions: Decisions, tasks: Sequence[str], include_text: bool, progress: Progress
) -> dict[str, Any]:
    samples = study.explanations(TRAINING_BATCH).samples_by_row()
    parts, stage = [], "Finding the reasons of each task"
    for done, task in enumerate(tasks):
        progress(stage, done, len(tasks))
        findings = task_findings(study, decisions, samples.index, task, include_text=include_text)
        parts.append(
            {
                "task": task,
                "abstained": int((decisions.outcomes(task) == "abstained").sum()),
                "found": findings_part(study, decisions.scored, task, findings) if findings else None,
            }
        )
    progress(stage, len(tasks), len(tasks))
    notes = {"discovery_method": METHOD, "no_proof_of_cause": NO_PROOF_OF_CAUSE}
    return {"explained": len(samples), "fewest_samples": samples.min(), "tasks": parts, **notes}
