"""The values of templates/reasons.html. Evidence quotes reports, so it is shown only for the examples given."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import pandas as pd

from dac_core.reasons.abstentions import browsing_sites
from dac_core.reasons.causes.catalogue import describe
from dac_core.reasons.causes.shares import reason_shares, reasons_by
from dac_core.reasons.discovery import Discovery
from dac_core.reports.names import CodeNames
from dac_core.selective.rates import Rate
from dac_core.triage.outcomes import Triage
from dac_core.views import html
from dac_core.views.disagreements import disagreement_table
from dac_core.views.discovery import DIRECTION_TITLES, METHOD, discovery_summary, effects_chart, tested_terms
from dac_core.views.document import drawn
from dac_core.views.keywords import NO_PROOF_OF_CAUSE, evidence_chart, evidence_summary, keyword_statistics
from dac_core.views.reasons import codes_sentence, evidence_html, reasons_heat_map, reasons_summary

_SITES_SHOWN = 10
_TERMS_SHOWN = 8
_DISAGREEMENTS_SHOWN = 5


def reasons_section(parts: Sequence[dict[str, Any]], samples: pd.Series) -> dict[str, Any]:
    """``samples`` has the sample count of each explained report."""
    notes = {"discovery_method": METHOD, "no_proof_of_cause": NO_PROOF_OF_CAUSE}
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
    tested = {direction: tested_terms(discovery, direction) for direction in discovery.confirming}
    return {
        "confirmed": discovery_summary(discovery) if discovery.terms["confirmed"].any() or not withheld else "",
        "withheld": withheld,
        "effects": {
            DIRECTION_TITLES[direction]: drawn(effects_chart(terms.head(_TERMS_SHOWN), direction))
            for direction, terms in tested.items()
            if len(terms)
        },
    }


def keywords_part(site: str, table: pd.DataFrame) -> dict[str, str]:
    chart = drawn(evidence_chart(table))
    return {"site": site, "table": keyword_statistics(table), "summary": evidence_summary(table), "chart": chart}
