"""HTML files that carry all that they need. Each function gives the values of a part of a template.

Evidence quotes reports, so it is shown only for the examples given.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import partial
from importlib.metadata import version
from typing import Any

import pandas as pd
from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup, escape

from dac_core.models.record import ModelRecord
from dac_core.reasons.abstentions import browsing_sites
from dac_core.reasons.causes.catalogue import describe
from dac_core.reasons.causes.shares import reason_shares, reasons_by
from dac_core.reasons.discovery import Discovery
from dac_core.reports.identity import patient_keys
from dac_core.reports.names import CodeNames
from dac_core.selective.rates import Rate
from dac_core.selective.scores import SCORE_TITLES
from dac_core.triage.breakdown import SMALL_GROUP, RankedBy, breakdown, groupings, is_small, pool_small_groups
from dac_core.triage.certification import CalibrationResult
from dac_core.triage.evaluation import REVIEW_MINUTES, Evaluation, headline_tasks
from dac_core.triage.outcomes import Triage
from dac_core.triage.policy import OWN_POLICY
from dac_core.triage.saved import SavedPolicy, Try
from dac_core.views import guarantee, html, keywords, performance, words
from dac_core.views.charts import drawn
from dac_core.views.failures import GROUPING_TITLES, groups_chart, named_groups
from dac_core.views.flows import flow_bars, flow_of
from dac_core.views.reasons import codes_sentence, disagreement_table, evidence_html, reasons_heat_map, reasons_summary
from dac_core.views.words import SPLIT_PHRASES, SPLIT_TITLES, counted, listed

_ROLE_USES = {
    "train": ("Training", "The model learned from them"),
    "tuning": ("Tuning", "Guided training, and the choice of a policy's score"),
    "calibration": ("Calibration", "Read only to certify a threshold"),
    "test": (SPLIT_TITLES["test"], "Played no part in any choice"),
    "external": (SPLIT_TITLES["external"], "From labs or years that the model never saw"),
}
_BREAKDOWNS: tuple[tuple[str, RankedBy], ...] = (
    ("site", "coverage"),
    ("site", "accuracy"),
    ("registry", "accuracy"),
    ("year", "accuracy"),
)
_GROUPS_SHOWN = 10
_SITES_SHOWN = 10
_TERMS_SHOWN = 8
_DISAGREEMENTS_SHOWN = 5


@dataclass(frozen=True)
class Meeting:
    name: str
    synthetic: bool
    model: ModelRecord
    names: CodeNames
    reports: pd.DataFrame  # that the study was made from, with their roles
    saved: SavedPolicy | None  # None unless the policy is certified
    retested: CalibrationResult | None  # the saved policy's test, as it comes out today
    tries: Sequence[Try]
    evaluation: Evaluation
    held_out: Triage
    reasons: Mapping[str, Any]  # for templates/reasons.html
    include_text: bool
    fewest_patients: int  # whose reports a word must stand in, to be shown without ``include_text``

    @property
    def promised(self) -> float | None:
        return self.saved.certificate.goal.accuracy if self.saved else None


def render(template: str, *, model_sha256: str, synthetic: bool, **content: Any) -> str:
    """Fill a file of templates/. Whatever is not ``Markup`` is escaped."""
    environment = Environment(loader=PackageLoader(__package__), autoescape=True, undefined=StrictUndefined)
    for helper in (words.percent, words.fraction, words.interval_text, words.counted, words.listed, words.task_title):
        environment.filters[helper.__name__] = helper
    environment.globals |= {"made": datetime.now(UTC), "version": version("dac-explorer"), "style": Markup(html.STYLE)}
    return environment.get_template(template).render(model_sha256=model_sha256, synthetic=synthetic, **content)


def meeting_document(meeting: Meeting) -> str:
    evaluation, saved, held_out = meeting.evaluation, meeting.saved, meeting.held_out.scored
    tasks = headline_tasks(evaluation.policy)
    curves = performance.splits_chart(evaluation, tasks, target=meeting.promised, height=300)
    parts = {"Table 1. Each data item": evaluation.by_task, "Table 2. Data items together": evaluation.together}
    return render(
        "study.html",
        model_sha256=meeting.model.sha256,
        synthetic=meeting.synthetic,
        meeting=meeting,
        tasks=tasks,
        held_out=len(held_out),
        flattered=guarantee.flattery_caveat(saved, held_out.reports.index),
        promise=guarantee.promise(saved.certificate.goal) if saved else "",
        mixed=guarantee.mix_caveat(saved) if saved else "",
        notices=list(filter(None, [evaluation.policy.void, guarantee.rules_caveat(held_out.rules)])),
        summary=_summary(meeting),
        data=_data_table(meeting.reports),
        model=_model_table(meeting.model),
        policy_facts=_policy_table(meeting),
        tables={title: performance.performance_table(part) for title, part in parts.items() if any(part.values())},
        paper_terms=performance.PAPER_TERMS,
        curves=curves and drawn(curves),
        failures=_failures(meeting),
        small_group=SMALL_GROUP,
    )


def _summary(meeting: Meeting) -> dict[str, Any] | None:
    evaluation, promised = meeting.evaluation, meeting.promised
    if not evaluation.triaged:
        return None
    split, first = next(iter(evaluation.triaged.items()))
    overall = evaluation.overall
    under_target = [name for name, row in overall.items() if row.retained_accuracy.value < (promised or 0)]
    titled = {SPLIT_TITLES[name]: row for name, row in overall.items()}
    return {
        "headline": Markup(performance.headline(evaluation, bold="<b>{}</b>", name=escape)),
        "requirement": performance.requirement(evaluation.policy),
        "cards": performance.cards(evaluation),
        "whose": SPLIT_PHRASES[split],
        "destinations": drawn(flow_bars(flow_of(first))),
        "workload": guarantee.workload_table(titled, REVIEW_MINUTES, promised),
        "review_minutes": REVIEW_MINUTES,
        "has_external": "external" in overall,
        "worse_outside": performance.worse_outside(evaluation),
        "under_target": [SPLIT_PHRASES[name] for name in under_target],
    }


def _data_table(reports: pd.DataFrame) -> Markup:
    keys = pd.DataFrame({"Patients": patient_keys(reports), "Labs": reports.get("registry", "")})
    known = keys.where(keys != "").dropna(axis="columns", how="all")
    rows = [
        [*use, f"{members.sum():,}", *(f"{count:,}" for count in known[members].nunique())]
        for role, use in _ROLE_USES.items()
        if (members := reports["role"] == role).any()
    ]
    return html.table("Part", {"": ["Use", "Reports", *known.columns]}, rows, text=["Use"])


def _model_table(model: ModelRecord) -> Markup:
    tasks = [f"{task} ({counted(len(codes), 'code')})" for task, codes in model.classes.items()]
    training = f"The preset {model.preset} with seed {model.seed}, on {model.created:%Y-%m-%d}."
    facts = {
        "Kind": "A network that reads a report's words, and gives a code or abstains on each data item.",
        "Data items": f"{listed(tasks)}.",
        "Training": f"{training} {performance.training_aim(model.settings)}",
        "Fingerprints": f"Model {model.sha256[:12]}, data {model.data_sha256[:12]}.",
    }
    return guarantee.facts_table(facts)


def _policy_table(meeting: Meeting) -> Markup:
    policy, saved = meeting.evaluation.policy, meeting.saved
    if saved and meeting.retested:
        facts = {
            "Name": saved.name,
            **guarantee.policy_facts(saved, meeting.retested, meeting.model.tasks, meeting.held_out.scored.rules),
            "Tries": guarantee.tries_sentence(meeting.tries),
        }
        sites = [meeting.names.label("site", site) for site in saved.certificate.scope.sites if site]
        return guarantee.facts_table(facts | ({"Sites in scope": " · ".join(sites)} if sites else {}))
    if policy.name == OWN_POLICY:
        rule = "The model's own rule: it answers a data item when its best code beats abstaining."
    else:
        together = {} if policy.joint_threshold is None else {listed(policy.tasks): policy.joint_threshold}
        lines = [f"{task} {threshold:.4g}" for task, threshold in [*together.items(), *policy.thresholds.items()]]
        rule = f"Thresholds moved by hand. {SCORE_TITLES[policy.score]}: {'; '.join(lines)}."
    return guarantee.facts_table(
        {"Rule": rule, "Evidence": "None. No accuracy is promised until a threshold is certified."}
    )


def _failures(meeting: Meeting) -> dict[str, Markup]:
    """By title. A grouping with fewer than two rows has nothing to compare."""
    triaged, figures = meeting.held_out, {}
    ways, tasks = groupings(triaged.scored), headline_tasks(triaged.policy)
    for by, worst in _BREAKDOWNS:
        if by not in ways:
            continue
        table = named_groups(breakdown(triaged, tasks, ways[by], worst=worst), by, meeting.names)
        shown, large = pool_small_groups(table, worst, most=_GROUPS_SHOWN), int((~is_small(table, worst)).sum())
        if len(shown) > 1:
            order = "least often answered" if worst == "coverage" else "least accurate"
            title = f"By {GROUPING_TITLES.get(by, by)}, the {order} first ({min(large, _GROUPS_SHOWN)} of {large})"
            figures[title] = drawn(groups_chart(shown, meeting.promised))
    return figures


def reasons_section(parts: Sequence[dict[str, Any]], samples: pd.Series) -> dict[str, Any]:
    """``samples`` has the sample count of each explained report."""
    notes = {"discovery_method": keywords.METHOD, "no_proof_of_cause": keywords.NO_PROOF_OF_CAUSE}
    return {"tasks": parts, "explained": len(samples), "fewest_samples": samples.min(), **notes}


def reasons_part(
    triaged: Triage,
    task: str,
    held: int,
    table: pd.DataFrame,
    examples: pd.Series,
    disagreements: pd.DataFrame,
    names: CodeNames,
) -> dict[str, Any]:
    """``table`` is the ``reason_table`` of some or all ``held`` reports, and ``examples`` has some of their texts."""
    shares, scored, rows = reason_shares(table), triaged.scored, []
    for reason, count in shares[["reason", "reports"]].to_numpy():
        reports, described = table[table["reason"] == reason], describe(reason)
        meaning = html.with_note(described.meaning, codes_sentence(reports, partial(names.label, task)))
        rows.append([described.title, html.rate_cell(Rate(count, len(table))), meaning, reports["action"].mode()[0]])
    cells = reasons_by(table, browsing_sites(scored))
    cells = cells[cells["group"].isin(cells["group"].unique()[:_SITES_SHOWN])]
    disputed = disagreement_table(disagreements.head(_DISAGREEMENTS_SHOWN), task, names).astype(str)
    text = ["Meaning", "What to do", "Usually coded", "Also coded"]
    named = table.loc[examples.index].join(scored.reports["report_id"])
    return {
        "task": task,
        "held": held,
        "counted": len(table),
        "summary": reasons_summary(shares),
        "table": html.table("Reason", {"": ["Share", *text[:2]]}, rows, text=text) if rows else None,
        "heat_map": drawn(reasons_heat_map(cells, partial(names.label, "site"))) if len(cells) else None,
        "disagreements": html.frame_table(disputed, text=text) if len(disputed) else None,
        "examples": [
            (describe(reason["reason"]).title, reason["report_id"], evidence_html(reason, text))
            for (_, reason), text in zip(named.iterrows(), examples, strict=True)
        ],
        "discovery": None,
        "keywords": None,
    }


def discovery_part(discovery: Discovery, *, withheld: int) -> dict[str, Any]:
    effects = {
        keywords.DIRECTION_TITLES[direction]: drawn(keywords.effects_chart(terms.head(_TERMS_SHOWN), direction))
        for direction in discovery.confirming
        if len(terms := keywords.tested_terms(discovery, direction))
    }
    confirmed = keywords.discovery_summary(discovery) if discovery.terms["confirmed"].any() or not withheld else ""
    return {"confirmed": confirmed, "withheld": withheld, "effects": effects}


def keywords_part(site: str, table: pd.DataFrame) -> dict[str, str]:
    statistics, chart = keywords.keyword_statistics(table), drawn(keywords.evidence_chart(table))
    return {"site": site, "table": statistics, "summary": keywords.evidence_summary(table), "chart": chart}
