"""One explained report as a file. It holds the report's whole text."""

from dac_core.explain.explanation import Explanation
from dac_core.explain.what_if import Case
from dac_core.views.decisions import decision_table, verdict_sentence
from dac_core.views.document import drawn, render
from dac_core.views.highlights import highlighted_text, legend, summary, weights_chart


def report_document(case: Case, explanation: Explanation, output_name: str) -> str:
    decisions, row = case.decisions, case.row
    return render(
        "report.html",
        case.study,
        report_id=decisions.scored.reports.at[row, "report_id"],
        policy=decisions.policy,
        verdict=verdict_sentence(decisions, row),
        decisions=decision_table(decisions, row, case.study.names),
        explanation=explanation,
        output_name=output_name,
        summary=summary(explanation, output_name),
        legend=legend(explanation, output_name),
        text=highlighted_text(case.text, explanation),
        weights=drawn(weights_chart(explanation), 520) if explanation.words["weight"].any() else None,
    )
