"""Saved policies, tries and workloads as tables."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict

import pandas as pd
from markupsafe import Markup

from dac_core.reports.coding_rules import written
from dac_core.triage.evaluation import REPORTS, Performance, workload
from dac_core.triage.saved import Try
from dac_core.views import colours, html
from dac_core.views.guarantee import target
from dac_core.views.words import CODED, fraction, interval_text, percent


def facts_table(facts: Mapping[str, str]) -> Markup:
    rows = Markup("").join(
        Markup('<tr><th scope="row">{}</th><td class="text">{}</td></tr>').format(*fact) for fact in facts.items()
    )
    return Markup('<table class="dac-table">{}</table>').format(rows)


def workload_table(
    measured: Mapping[str, Performance], review_minutes: float, promised: float | None, *, kept: str = CODED
) -> Markup:
    """A row for each set of reports. ``kept`` titles the answered ones. Accuracy under the promised is marked."""
    rows = []
    for title, row in measured.items():
        coverage, accuracy = row.answered, row.retained_accuracy
        load = workload(coverage, accuracy, review_minutes=review_minutes)
        aside = round(REPORTS * row.set_aside.value)
        errors = f"{load.wrong or 0:,}"
        wrong = html.tag(errors, colours.WRONG) if accuracy.value < (promised or 0) else errors
        right = f"{percent(accuracy.value)} right ({interval_text(accuracy)})"
        coded = html.with_note(f"{load.coded:,}", f"{percent(coverage.value)} · {fraction(coverage)}")
        among = html.with_note(wrong, right, fraction(accuracy)) if accuracy.total else "–"
        left = html.with_note(f"{load.held - aside:,}", f"besides {aside:,} set aside" if aside else "")
        rows.append([title, coded, among, left, f"{load.hours_saved:,.0f}"])
    headers = [kept, "Wrong among those", "Left for review", "Review hours saved"]
    return html.table(f"Of {REPORTS:,} reports like", {"": headers}, rows)


def workload_frame(measured: Mapping[str, Performance], review_minutes: float) -> pd.DataFrame:
    loads = (workload(row.answered, row.retained_accuracy, review_minutes=review_minutes) for row in measured.values())
    return pd.DataFrame(
        {"like": title, "of": REPORTS, **asdict(load)} for title, load in zip(measured, loads, strict=True)
    )


def tries_frame(tries: Sequence[Try]) -> pd.DataFrame:
    return pd.DataFrame(
        {
            "Time (UTC)": f"{one.time:%Y-%m-%d %H:%M}",
            "Data items": ", ".join(one.goal.tasks),
            "Accuracy": f"best at {target(wish)} coded" if (wish := one.goal.coverage) else target(one.goal.accuracy),
            "Confidence": target(one.goal.confidence),
            "Score": one.goal.score or "automatic",
            "Lab": one.goal.registry or "any",
            "Model": one.model,
            "Coding rules": written(one.rules),
            "Added batches": len(one.batches),
            "Result": "certified" if one.certified else "out of reach",
        }
        for one in tries
    )
