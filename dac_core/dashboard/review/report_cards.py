"""A tumor's reports at the desk, side by side where there is room."""

import streamlit as st

from dac_core.dashboard.common.pieces import plain
from dac_core.dashboard.reasons.report_reasons import show_report_reasons
from dac_core.dashboard.review.form import OpenTumor
from dac_core.registry.received import Received
from dac_core.registry.tumors import Tumor
from dac_core.reports.status import FINAL
from dac_core.views.highlights import highlighted_text, legend
from dac_core.views.review import report_codes
from dac_core.views.screen import stated_html
from dac_core.views.words import task_title
from dac_core.workflows.review import Review

_DETAILS = {"accession": "Accession", "registry": "Lab", "year": "Year"}
_STYLE = """<style>
.st-key-review-reports { display: grid; grid-template-columns: repeat(auto-fit, minmax(14rem, 1fr)); }
</style>"""
_SHORT_TEXT = 1200


def report_cards(review: Review, opened: OpenTumor) -> None:
    """The current reports come first, and last a correction that has taken a report to another tumor."""
    tumor, elsewhere = opened.tumor, {moved.report.row: moved.tumor for moved in opened.tumor.moved}
    reports = [*sorted(tumor.reports, key=lambda report: not report.current), *(one.report for one in tumor.moved)]
    texts = review.texts(reports)
    task, of_doubt = _choose_highlights(opened)
    st.html(_STYLE)
    with st.container(key="review-reports"):
        for report in reports:
            with st.container(border=True, gap="xsmall"):
                if report.row in elsewhere:  # It may be blind there, so nothing of the model's is shown.
                    where = f"tumor {elsewhere[report.row]} of patient {report.cell('patient_id') or 'not named'}"
                    st.markdown(f"**Report {plain(report.name)}** :blue-badge[Correction] Now in {plain(where)}")
                    st.html(highlighted_text(texts[report.row]))
                    continue
                _heading(review, tumor, report)
                _stated(review, tumor, report)
                explanation = review.explanation(tumor, report, task, of_doubt=of_doubt)
                if explanation:
                    label = review.codebook.names.label(task, explanation.output, report.guess.get("behavior", ""))
                    st.html(legend(explanation, label))
                elif task in report.guess:
                    st.caption("No highlights yet: this report is still to be explained.")
                text = texts[report.row]
                height = 560 if len(text) * len(tumor.reports) > _SHORT_TEXT else "content"
                with st.container(height=height, border=False, key=f"review-text-{opened.screen.token}-{report.row}"):  # type: ignore[arg-type]
                    st.html(highlighted_text(text or "This report has no text.", explanation))


def report_reasons(review: Review, tumor: Tumor) -> None:
    """Why the model left each report to a person. A blind tumor has no decisions to show."""
    held = [report for report in tumor.cited if report.held]
    for report in held:
        if triaged := review.triaged(tumor, report):
            if len(tumor.reports) > 1:
                st.caption(f"Report {plain(report.name)}")
            study, text = review.study_of(report.queue), review.texts([report])[report.row]
            show_report_reasons(study, triaged, report.row, text, batch=report.queue.batch, tasks=triaged.policy.tasks)


def _heading(review: Review, tumor: Tumor, report: Received) -> None:
    status = "" if report.status == FINAL else f" :red-badge[{report.status.capitalize()}]"
    details = [f"{title}: {plain(value)}" for key, title in _DETAILS.items() if (value := report.cell(key))]
    st.markdown(f"**Report {plain(report.name)}**{status}")
    st.caption(" · ".join([*details, f"Taken in {report.queue.created.astimezone():%Y-%m-%d}"]))
    if not tumor.is_blind and len(tumor.reports) > 1:
        named = (
            "not reportable"
            if report.set_aside or report.no_cancer
            else report_codes(report, tumor, review.codebook.names)
        )
        st.caption(f"**{'Decided' if report.decided else 'Read'} as:** {plain(named or 'nothing that can be coded')}")


def _stated(review: Review, tumor: Tumor, report: Received) -> None:
    triaged = review.triaged(tumor, report) if report.current else None
    if triaged and (stated := stated_html(triaged, report.row, review.codebook.names)):
        with st.expander("What the text states", type="compact"):
            st.html(stated)


def _choose_highlights(opened: OpenTumor) -> tuple[str, bool]:
    """The task whose words are shaded, and whether for the model's doubt."""
    tumor = opened.tumor
    tasks = list(dict.fromkeys(task for report in tumor.cited for task in report.guess))
    if tumor.is_blind or not tasks:
        return "", False
    in_question = (
        task for one in tumor.cited for task in (*one.label_doubts, *(t for t in one.unsure if t in one.required))
    )
    with st.container(horizontal=True, vertical_alignment="center", gap="xsmall"):
        task = st.selectbox(
            "Highlight",
            tasks,
            format_func=lambda task: f"Highlight {task_title(task).lower()}",
            index=next((tasks.index(task) for task in in_question if task in tasks), 0),
            key=f"review-highlight-{opened.screen.token}",
            label_visibility="collapsed",
            width=175,
        )
        why = "Shade the words behind the model's doubt, not its code."
        return task, st.toggle("Show doubt", key="review-doubt", help=why)
