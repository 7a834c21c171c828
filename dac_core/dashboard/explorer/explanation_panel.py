"""One explanation: the choice of what to explain, the highlighted text, and the top words."""

import math

import streamlit as st

from dac_core.dashboard.common import selection
from dac_core.dashboard.common.charts import show_chart
from dac_core.dashboard.common.pieces import download, plain
from dac_core.explain.explanation import Explanation, Target
from dac_core.store.explanations import KINDS
from dac_core.views.highlights import Spans, highlighted_text, legend, weights_chart
from dac_core.workflows.what_if import DecidedReport


def choose_target(report: DecidedReport, task: str) -> Target:
    """The switch between the best code and abstention. It starts on whichever the model chose for this report."""
    triaged, row = report.triaged, report.row
    default = triaged.policy.doubt_output(task) if triaged.unsure.at[row, task] else "class"
    titles = dict(zip(KINDS, ("The best code", "Abstaining", "Confidence"), strict=True))
    kind = selection.switch("Shade the words behind", "explain", titles, default=default)
    return Target(task, str(triaged.scored.scores.predicted.at[row, task]) if kind == "class" else kind)


def output_name(report: DecidedReport, explanation: Explanation) -> str:
    """The explained code with its name, which for a histology depends on the predicted behavior."""
    behavior = str(report.triaged.scored.scores.predicted.loc[report.row].get("behavior", ""))
    return report.study.names.label(explanation.task, explanation.output, behavior)


def show_explanation(report: DecidedReport, explanation: Explanation, underlined: Spans = ()) -> None:
    name = output_name(report, explanation)
    left, right = st.columns([3, 2], gap="medium")
    with left:
        st.html(legend(explanation, name))
        with st.container(border=True, height=560 if len(report.text) > 1500 else "content", key="report-text"):
            st.html(highlighted_text(report.text, explanation, underlined=underlined))
    with right:
        st.caption(provenance(explanation, name), help=_PROVENANCE_HELP)
        if explanation.words["weight"].any():
            show_chart(weights_chart(explanation), "word-weights")
            download(explanation.words, "word-weights", "Download the word weights")
        else:
            st.info("No word moves this output.")


_PROVENANCE_HELP = (
    "A sample is a copy of the report with random words masked. A word is stable if its weight stands clear of the "
    "noise of sampling. The fit is how much of the model's behavior on other samples the weights account for."
)


def provenance(explanation: Explanation, name: str) -> str:
    subject = {"abstain": "Probability of abstaining", "confidence": "Confidence"}.get(explanation.output)
    words = explanation.words
    fit = "" if math.isnan(explanation.fit) else f" Fit: R² {explanation.fit:.2f}."
    return (
        f"{subject or f'Probability of {plain(name)}'}: **{explanation.probability:.1%}**. "
        f"From **{explanation.samples:,} samples**; "
        f"{words['stable'].sum()} of the top {len(words)} words are stable.{fit}"
    )
