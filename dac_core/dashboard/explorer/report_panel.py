"""One report: its decisions, its highlighted text and its top words."""

import math

import streamlit as st

from dac_core.dashboard.common import selection
from dac_core.dashboard.common.pieces import download, plain, showing_errors
from dac_core.dashboard.common.view import View
from dac_core.explain.explanation import MAX_SAMPLES, Explanation, Target
from dac_core.selective.policy import Decisions
from dac_core.selective.scores import ScoredReports
from dac_core.store.explanations import KINDS
from dac_core.views.highlights import highlighted_text, legend, weights_chart
from dac_core.workflows.explain import explain_again

_RERUN_SAMPLES = (100_000, 300_000, MAX_SAMPLES)


def verdict(decisions: Decisions, row: int) -> str:
    """A sentence in Markdown."""
    if decisions.auto_coded[row]:
        return "**Coded automatically.**"
    return f"**Held for review:** {plain(decisions.held_reason[row])}."


def choose_target(decisions: Decisions, row: int, task: str) -> Target:
    """The switch between the best code and abstention. It starts on whichever the model chose for this report."""
    scored: ScoredReports = decisions.scored
    default = decisions.policy.doubt_output(task) if decisions.unsure.at[row, task] else "class"
    titles = dict(zip(KINDS, ("The best code", "Abstention", "Confidence"), strict=True))
    kind = selection.switch("Explain", "explain", titles, default=default)
    return Target(task, str(scored.scores.predicted.at[row, task]) if kind == "class" else kind)


def output_name(view: View, scored: ScoredReports, row: int, target: Target) -> str:
    """The explained code with its name, which for a histology depends on the predicted behavior."""
    behavior = str(scored.scores.predicted.loc[row].get("behavior", ""))
    return view.study.names.label(target.task, target.output, behavior)


def show_explanation(text: str, explanation: Explanation, name: str) -> None:
    left, right = st.columns([3, 2], gap="medium")
    with left:
        st.html(legend(explanation, name))
        with st.container(border=True, height=560 if len(text) > 1500 else "content", key="report-text"):
            st.html(highlighted_text(text, explanation))
    with right:
        st.caption(provenance(explanation, name))
        if explanation.words["weight"].any():
            st.altair_chart(weights_chart(explanation), width="stretch")
            download(explanation.words, "word-weights", "Download the word weights")
        else:
            st.info("No word moves this output.")


def rerun_button(view: View, row: int, explanation: Explanation) -> None:
    """For a report of the study, whose new explanation is stored."""
    samples = next((count for count in _RERUN_SAMPLES if count >= 2 * explanation.samples), None)
    if samples is None or not explanation.words["weight"].any():
        return
    note = "More samples narrow the intervals and make more words stable. The new explanation is kept in the study."
    if st.button(f"Rerun with {samples:,} samples", icon=":material/refresh:", help=note):
        with showing_errors(), st.spinner(f"Explaining at {samples:,} samples"):
            explain_again(view.study, view.batch, row, Target(explanation.task, explanation.output), samples=samples)
            st.rerun()


def provenance(explanation: Explanation, name: str) -> str:
    subject = {"abstain": "Probability of abstaining", "confidence": "Confidence"}.get(explanation.output)
    words = explanation.words
    fit = "" if math.isnan(explanation.fit) else f" Fit on held-out samples: R² {explanation.fit:.2f}."
    return (
        f"{subject or f'Probability of {plain(name)}'}: **{explanation.probability:.1%}**. "
        f"From **{explanation.samples:,} samples**; "
        f"{words['stable'].sum()} of the top {len(words)} words are stable.{fit}"
    )
