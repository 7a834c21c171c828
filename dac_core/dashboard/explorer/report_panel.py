"""One report: its decisions, its explanation, and what can be tried on it."""

import streamlit as st

from dac_core.dashboard.common import selection
from dac_core.dashboard.common.pieces import plain, showing_errors
from dac_core.dashboard.common.view import View
from dac_core.dashboard.explorer.explanation_panel import choose_target, output_name, show_explanation
from dac_core.dashboard.explorer.filters import Found
from dac_core.dashboard.explorer.what_if_panel import what_if
from dac_core.dashboard.reasons.report_reasons import show_report_reasons
from dac_core.explain.explanation import BULK_SAMPLES, MAX_SAMPLES, Explanation, Target
from dac_core.store.explanations import kind_of
from dac_core.views.highlights import highlighted_text, passage, summary
from dac_core.views.outcomes import decision_table, verdict_sentence
from dac_core.workflows.explain import explain_again
from dac_core.workflows.what_if import DecidedReport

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
    if _shown_as_unusable(report):
        return ""
    target = choose_target(report, task)
    explanation = view.store.get(row, task, kind_of(target.output)) or view.explain(report.text, target, BULK_SAMPLES)
    show_explanation(report, explanation, sought)
    with st.container(horizontal=True):
        _offer_rerun(view, row, explanation)
        _offer_export(report, explanation)
    st.html(decision_table(report.triaged, report.row, view.study.names))
    what_if(view, report, explanation)
    return f"In {report_id}, {summary(report.text, explanation, output_name(report, explanation))}"


def show_own_report(view: View, report: DecidedReport) -> None:
    """A report that was pasted or uploaded."""
    show_report_reasons(view.study, report.triaged, report.row, report.text, tasks=report.triaged.policy.tasks)
    if _shown_as_unusable(report):
        return
    st.html(decision_table(report.triaged, report.row, view.study.names))
    with st.container(horizontal=True, gap="large"):
        task = selection.switch("Data item", "task", {task: plain(title) for task, title in view.task_titles.items()})
        target = choose_target(report, task)
    explanation = view.explain(report.text, target, _OWN_SAMPLES)
    show_explanation(report, explanation)
    _offer_export(report, explanation)
    what_if(view, report, explanation)


def _shown_as_unusable(report: DecidedReport) -> bool:
    unusable = bool(report.triaged.scored.reports.at[report.row, "unusable"])
    if unusable:
        st.caption("The model's guesses would mean nothing here, so they are not shown.")
        st.html(highlighted_text(report.text))
    return unusable


def _offer_rerun(view: View, row: int, explanation: Explanation) -> None:
    samples = next((count for count in _RERUN_SAMPLES if count >= 2 * explanation.samples), None)
    if samples is None or not explanation.words["weight"].any():
        return
    note = "More samples narrow the intervals and make more words stable. The new explanation is kept in the study."
    if st.button(f"Rerun with {samples:,} samples", icon=":material/refresh:", help=note):
        with showing_errors(), st.spinner(f"Explaining at {samples:,} samples"):
            explain_again(view.study, view.batch, row, Target(explanation.task, explanation.output), samples=samples)
            st.rerun()


def _offer_export(report: DecidedReport, explanation: Explanation) -> None:
    def document() -> str:
        from dac_core.workflows.report_document import report_document

        return report_document(report, explanation, output_name(report, explanation))

    st.download_button(
        "Export with its text",
        document,
        "explained-report.html",
        "text/html",
        on_click="ignore",
        icon=":material/download:",
        help="One file with the decisions and this explanation, which opens offline. It holds the report's full text.",
    )
