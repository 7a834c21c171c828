"""One report: its decisions, its explanation, and what can be tried on it."""

import streamlit as st

from dac_core.dashboard.common import selection
from dac_core.dashboard.common.charts import show_chart
from dac_core.dashboard.common.pieces import download, plain, showing_errors
from dac_core.dashboard.common.view import View
from dac_core.dashboard.explorer.filters import Found
from dac_core.dashboard.explorer.what_if_panel import what_if
from dac_core.dashboard.reasons.report_reasons import show_report_reasons
from dac_core.explain.explanation import BULK_SAMPLES, MAX_SAMPLES, Explanation, Target
from dac_core.store.explanations import KINDS, kind_of
from dac_core.views.highlights import Spans, highlighted_text, legend, passage, provenance, summary, weights_chart
from dac_core.views.outcomes import decision_table, has_codes, verdict_sentence
from dac_core.workflows.documents import report_document
from dac_core.workflows.explain import explain_again
from dac_core.workflows.what_if import DecidedReport

_PROVENANCE_HELP = (
    "A sample is a copy of the report with random words masked. A word is stable if its weight stands clear of the "
    "noise of sampling. The fit is how much of the model's behavior on other samples the weights account for."
)
_OWN_SAMPLES = 100_000
_RERUN_SAMPLES = (100_000, 300_000, MAX_SAMPLES)


def show_stored_report(view: View, row: int, found: Found) -> str:
    """A report of the study. Gives a sentence for the top of the page."""
    report, task = DecidedReport(view.study, view.triaged, row, view.text(row)), found.task
    report_id = str(view.scored.reports.at[row, "report_id"])
    st.header(f"Report {plain(report_id)}", anchor=False)
    st.markdown(plain(verdict_sentence(view.triaged, row)))
    if sought := found.spans(report.text, view.study.classifier.vocabulary):
        st.html(passage(report.text, sought))
    for subject in ("abstained", "wrong"):
        show_report_reasons(
            view.study, view.triaged, row, report.text, batch=view.batch, tasks=(task,), subject=subject
        )
    if _shown_without_codes(report):
        return ""
    target = _choose_target(report, task)
    explanation = view.store.get(row, task, kind_of(target.output)) or view.explain(report.text, target, BULK_SAMPLES)
    _show_explanation(report, explanation, sought)
    with st.container(horizontal=True):
        _offer_rerun(view, row, explanation)
        _offer_export(report, explanation)
    st.html(decision_table(report.triaged, report.row, view.study.names))
    what_if(view, report, explanation)
    return f"In {report_id}, {summary(report.text, explanation, report.output_name(explanation))}"


def show_own_report(view: View, report: DecidedReport) -> None:
    """A report that was pasted or uploaded."""
    show_report_reasons(view.study, report.triaged, report.row, report.text, tasks=report.triaged.policy.tasks)
    if _shown_without_codes(report):
        return
    st.html(decision_table(report.triaged, report.row, view.study.names))
    with st.container(horizontal=True, gap="large"):
        task = selection.switch("Data item", "task", {task: plain(title) for task, title in view.task_titles.items()})
        target = _choose_target(report, task)
    explanation = view.explain(report.text, target, _OWN_SAMPLES)
    _show_explanation(report, explanation)
    _offer_export(report, explanation)
    what_if(view, report, explanation)


def _shown_without_codes(report: DecidedReport) -> bool:
    triaged, row = report.triaged, report.row
    if has_codes(triaged)[row]:
        return False
    if triaged.set_aside[row]:
        st.markdown(plain(triaged.holds_of(row)[0].evidence))
    if triaged.scored.labelled.loc[row].any():
        st.html(decision_table(triaged, row, report.study.names))
    st.caption("The model's guesses would mean nothing here, so they are not shown.")
    st.container(border=True).html(highlighted_text(report.text))
    return True


def _offer_rerun(view: View, row: int, explanation: Explanation) -> None:
    samples = next((count for count in _RERUN_SAMPLES if count >= 2 * explanation.samples), None)
    if samples is None or not explanation.words["weight"].any():
        return
    note = "More samples narrow the intervals and make more words stable. The new explanation is kept in the study."
    if st.button(f"Rerun with {samples:,} samples", icon=":material/refresh:", help=note):
        with showing_errors(), st.spinner(f"Explaining at {samples:,} samples"):
            explain_again(
                view.study,
                view.batch,
                row,
                view.scored.target(row, explanation.task, explanation.output),
                samples=samples,
            )
            st.rerun()


def _offer_export(report: DecidedReport, explanation: Explanation) -> None:
    st.download_button(
        "Export with its text",
        lambda: report_document(report, explanation),
        "explained-report.html",
        on_click="ignore",
        icon=":material/download:",
        help="One file with the decisions and this explanation, which opens offline. It holds the report's full text.",
    )


def _choose_target(report: DecidedReport, task: str) -> Target:
    """The switch between the best code and abstention. It starts on whichever the model chose for this report."""
    triaged, row = report.triaged, report.row
    default = triaged.policy.doubt_output(task) if triaged.unsure.at[row, task] else "class"
    titles = dict(zip(KINDS, ("The best code", "Abstaining", "Confidence"), strict=True))
    kind = selection.switch("Shade the words behind", "explain", titles, default=default)
    return triaged.scored.target(
        row, task, str(triaged.scored.scores.predicted.at[row, task]) if kind == "class" else kind
    )


def _show_explanation(report: DecidedReport, explanation: Explanation, underlined: Spans = ()) -> None:
    name = report.output_name(explanation)
    left, right = st.columns([3, 2], gap="medium")
    with left:
        st.html(legend(explanation, name))
        with st.container(border=True, height=560 if len(report.text) > 1500 else "content", key="report-text"):
            st.html(highlighted_text(report.text, explanation, underlined=underlined))
    with right:
        st.caption(provenance(explanation, plain(name)), help=_PROVENANCE_HELP)
        if explanation.words["weight"].any():
            show_chart(weights_chart(explanation), "word-weights")
            download(explanation.words, "word-weights", "Download the word weights")
        else:
            st.info("No word moves this output.")
