"""One task's reasons, confirmed words and keyword tests, for templates/reasons.html."""

from functools import partial
from typing import Any

from markupsafe import Markup

from dac_core.reasons.abstentions import ALL_SITES
from dac_core.reasons.grouping import reason_shares, reasons_by_site, rival_codes
from dac_core.selective.rates import Rate
from dac_core.selective.scores import ScoredReports
from dac_core.store.manifest import TRAINING_BATCH
from dac_core.store.study import StudyFolder
from dac_core.views import html
from dac_core.views.discovery import DIRECTION_TITLES, discovery_summary, effects_chart, tested_terms
from dac_core.views.document import drawn
from dac_core.views.keywords import evidence_chart, evidence_summary, keyword_statistics
from dac_core.views.reasons import passages_html, reasons_heat_map, reasons_summary
from dac_core.workflows.findings import Findings, KeywordTests

_SITES_SHOWN = 11
_TERMS_SHOWN = 8


def findings_part(study: StudyFolder, scored: ScoredReports, task: str, findings: Findings) -> dict[str, Any]:
    by_site = reasons_by_site(findings.grouping, scored)
    by_site = by_site[by_site["site"].isin(by_site["site"].unique()[:_SITES_SHOWN])]
    by_site = by_site[by_site["reason"].isin(findings.words)]
    tested = {direction: tested_terms(findings.discovery, direction) for direction in findings.discovery.confirming}
    return {
        "summary": reasons_summary(reason_shares(findings.grouping)),
        "table": _reasons_table(study, scored, task, findings),
        "heat_map": drawn(reasons_heat_map(by_site, partial(_site_label, study))),
        "passages": {
            reason: passages_html(passages, scored.reports["report_id"], subject="abstained")
            for reason, passages in findings.passages.items()
        },
        "confirmed": discovery_summary(findings.discovery) if findings.discovery.terms["confirmed"].any() else "",
        "withheld": findings.withheld_terms,
        "effects": {
            DIRECTION_TITLES[direction]: drawn(effects_chart(terms.head(_TERMS_SHOWN), direction))
            for direction, terms in tested.items()
            if len(terms)
        },
        "keywords": _keywords(study, findings.keyword_tests) if findings.keyword_tests else None,
    }


def _site_label(study: StudyFolder, site: str) -> str:
    return "All sites" if site == ALL_SITES else study.names.label("site", site)


def _reasons_table(study: StudyFolder, scored: ScoredReports, task: str, findings: Findings) -> Markup:
    rows = []
    for reason, reports, total in reason_shares(findings.grouping)[["reason", "reports", "total"]].to_numpy():
        if reports:
            rivals = rival_codes(study, TRAINING_BATCH, scored, findings.grouping.rows(reason), task=task)
            common = rivals[rivals["reports"] > 1].head(1).to_numpy()
            torn: list[str] = [
                html.with_note(" or ".join(study.names.label(task, code) for code in codes), f"{count} of {reports}")
                for *codes, count in common
            ]
            words = ", ".join(findings.words[reason].index)
            rows.append([reason, html.rate_cell(Rate(reports, total)), words or "–", *(torn or ["–"])])
    text = ["Its words", "Most often torn between"]
    return html.table("Reason", {"": ["Share", *text]}, rows, text=text)


def _keywords(study: StudyFolder, tests: KeywordTests) -> dict[str, str]:
    return {
        "site": _site_label(study, tests.site),
        "table": keyword_statistics(tests.table),
        "summary": evidence_summary(tests.table),
        "chart": drawn(evidence_chart(tests.table)),
    }
