"""The Overview page: the answer, the curve and where the reports go; then the paper's tables and the report."""

import streamlit as st

from dac_core.dashboard.common import selection
from dac_core.dashboard.common.charts import clickable_figure, show_chart
from dac_core.dashboard.common.pieces import answer, download, plain, progress_bar, showing_errors
from dac_core.dashboard.common.view import View, cached
from dac_core.dashboard.thresholds.measuring import promised_accuracy
from dac_core.store.study import StudyFolder
from dac_core.triage.certification import Forecast, Shortfall
from dac_core.triage.evaluation import Evaluation, headline_tasks
from dac_core.triage.outcomes import destinations
from dac_core.triage.policy import OWN_POLICY, Policy
from dac_core.views import performance
from dac_core.views.flows import flow_figure, flow_of, rows_that_went
from dac_core.views.guarantee import shortfall_lines
from dac_core.views.words import fraction, interval_text, listed, percent
from dac_core.workflows.certify import certifiable, certify_study
from dac_core.workflows.documents import FEWEST_PATIENTS_TO_SHARE, study_document

_MOST_OFFERS = 3


def headline(view: View) -> None:
    """Until a policy is certified, the answer is what could be: nobody would use the model's own rule."""
    offers = _offers(view.study) if view.policy.name == OWN_POLICY else []
    if offers:
        answer(performance.outlook(offers[0], name=plain))
        _offer_certifying(view.study, offers)
    if view.evaluation.triaged:
        measured = performance.headline(view.evaluation, bold="**{}**", name=plain)
        if offers:
            st.caption(f"Until then the model's own rule applies, as below: {measured}")
        else:
            answer(measured)
            st.caption(plain(performance.requirement(view.policy)))
        return
    (st.markdown if offers else answer)("This study has no test reports that can measure its policy.")
    if view.policy.scope and view.policy.scope.registry:
        st.info(
            f"The policy is for {plain(view.policy.scope.registry)} alone, whose labelled reports went into certifying "
            "it. Thresholds shows that evidence, and the review queue's audit measures it afresh."
        )
    else:
        st.info(performance.NO_TEST_REPORTS)


@cached(4, spinner="Forecasting what can be certified")
def _offers(study: StudyFolder) -> list[Forecast]:
    """The usual data items first, if they are likely to certify. A weak model is offered a lower target."""
    usual = set(headline_tasks(Policy.own(study.tasks)))
    forecasts = certifiable(study, 0.95) or certifiable(study, 0.9)
    return sorted(forecasts, key=lambda forecast: set(forecast.goal.tasks) != usual)[:_MOST_OFFERS]


def _offer_certifying(study: StudyFolder, offers: list[Forecast]) -> None:
    with st.container(horizontal=True):
        clicked = [
            offer.goal
            for offer in offers
            if st.button(
                plain(f"Certify {listed(offer.goal.tasks)}: about {percent(offer.coded, 0)} coded"),
                type="primary" if offer is offers[0] else "secondary",
            )
        ]
        if st.button("Choose another goal", type="tertiary"):
            selection.go_to("thresholds", tab="Certify")
    st.caption("These are forecasts from the tuning reports. Certifying tests one on other reports, and is one try.")
    for goal in clicked:
        with showing_errors():
            result = certify_study(study, goal).result
            if not isinstance(result, Shortfall):
                st.rerun()
            st.warning(plain(" ".join(shortfall_lines(result))), icon=":material/block:")


def curve(view: View) -> None:
    tasks = headline_tasks(view.policy)
    if chart := performance.splits_chart(view.evaluation, tasks, target=promised_accuracy(view, tasks), height=380):
        st.subheader("Answering more against answering right", anchor=False)
        alone = " alone" if len(tasks) < len(view.policy.tasks) else ""
        st.caption(plain(f"For {listed(tasks)}{alone}, with 95% bands."))
        show_chart(chart, "coverage-accuracy")


def where_reports_go(view: View) -> None:
    if view.flowing is None or not len(view.flowing[1].scored):
        return
    whose, triaged = view.flowing
    st.subheader("Where the reports go", anchor=False)
    with st.container(horizontal=True, vertical_alignment="center"):
        st.caption(f"The {plain(whose)}, each under its first reason. **Click a band** to list its reports.")
        download(lambda: destinations(triaged), "destinations")
    flow = flow_of(triaged)
    if went := clickable_figure(flow_figure(flow), "flow"):
        abstained = triaged.abstained.loc[rows_that_went(flow, went), list(view.policy.tasks)]
        selection.list_reports(went=went, task=str(abstained.sum().idxmax()))


def cards(evaluation: Evaluation) -> None:
    for title, rates in performance.cards(evaluation).items():
        with st.container(border=True, gap="xsmall"):
            st.markdown(f"**{title}**")
            for half, (measure, rate) in zip(st.columns([2, 3]), rates.items(), strict=True):
                with half.container(gap=None):
                    st.metric(plain(measure), percent(rate.value))
                    detail = f"{fraction(rate)}  \n95% interval {interval_text(rate)}" if rate.total else "No reports"
                    st.caption(detail)
    if warning := performance.worse_outside(evaluation):
        st.warning(plain(warning), icon=":material/warning:")


def paper_tables(evaluation: Evaluation) -> None:
    together = "One abstention holds back the report, and all must be right. Reports without a label are left out."
    for title, name, measured, note in (
        ("Each data item: the paper's Table 1", "tasks", evaluation.by_task, performance.PAPER_TERMS),
        ("Data items together: the paper's Table 2", "combinations", evaluation.together, together),
    ):
        if any(measured.values()):
            with st.expander(title):
                st.caption(note)
                st.html(performance.performance_table(measured))
                download(performance.performance_frame(measured), name)


def training_history(study: StudyFolder) -> None:
    fold = st.expander("How training went", key="training-history", on_change="rerun")
    if not fold.open:
        return
    note, measures = performance.describe_history(study.history, study.model.settings)
    with fold:
        st.caption(note)
        columns = st.columns(2, gap="large")
        for place, (name, title) in enumerate(measures.items()):
            with columns[place % 2]:
                st.markdown(f"**{title}**")
                show_chart(performance.history_chart(study.history, name), f"history-{name}")
        download(study.history, "history")


def export_study(view: View) -> None:
    with st.popover("Report for a meeting", icon=":material/description:"):
        st.markdown(
            "One file that opens offline and prints: data, model, policy, accuracy, where it fails, reasons and limits."
        )
        _offer(view, include_text=False)
        st.caption(
            f"No passages, no ids, and no word found in fewer than {FEWEST_PATIENTS_TO_SHARE} patients' reports."
        )
        _offer(view, include_text=True)
        st.caption("Adds passages, report ids and rare words. Keep that file as patient data.")


def _offer(view: View, *, include_text: bool) -> None:
    """Each kind of file has its own buttons and its own name, so that no click can give the other.

    It is made before it is offered, since a download can't wait for a large study's. It is offered only until the page
    is drawn again, so it is never out of date.
    """
    what, ending = ("it with patient text", "report-with-patient-text") if include_text else ("the report", "report")
    place = st.empty()
    if place.button(f"Make {what}", type="secondary" if include_text else "primary"):
        with showing_errors(), st.spinner("Making the report"), progress_bar() as progress:
            document = study_document(view.study, view.policy, include_text=include_text, progress=progress)
            name, icon = f"{view.study.path.name}-{ending}.html", ":material/download:"
            place.download_button(f"Download {what}", document, name, on_click="ignore", type="primary", icon=icon)
