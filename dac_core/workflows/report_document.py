"""One explained report as a file. It holds the report's whole text."""

from dac_core.explain.explanation import Explanation
from dac_core.views.document import drawn, render
from dac_core.views.highlights import highlighted_text, legend, summary, weights_chart
from dac_core.views.outcomes import decision_table, verdict_sentence
from dac_core.workflows.what_if import DecidedReport


def report_document(report: DecidedReport, explanation: Explanation, output_name: str) -> str:
    triaged, row = report.triaged, report.row
    return render(
        "report.html",
        model_sha256=report.study.model.sha256,
        synthetic=report.study.manifest.synthetic,
        report_id=triaged.scored.reports.at[row, "report_id"],
        policy=triaged.policy,
        verdict=verdict_sentence(triaged, row),
        codes=decision_table(triaged, row, report.study.names),
        explanation=explanation,
        output_name=output_name,
        summary=summary(report.text, explanation, output_name),
        legend=legend(explanation, output_name),
        text=highlighted_text(report.text, explanation),
        weights=drawn(weights_chart(explanation), 520) if explanation.words["weight"].any() else None,
    )
