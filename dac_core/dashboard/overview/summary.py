"""Overview: the answer, the curve, and where the reports go."""

import streamlit as st

from dac_core.dashboard.common.charts import show_chart
from dac_core.dashboard.common.pieces import answer, download, plain
from dac_core.dashboard.common.view import View
from dac_core.dashboard.thresholds.workload_panel import promised_accuracy
from dac_core.store.manifest import TRAINING_BATCH
from dac_core.triage.evaluation import Evaluation, headline_tasks
from dac_core.triage.outcomes import destinations
from dac_core.views import overview
from dac_core.views.overview import NO_TEST_REPORTS
from dac_core.views.words import SPLIT_PHRASES, fraction, interval_text, listed, percent


def headline(view: View, evaluation: Evaluation) -> None:
    if evaluation.triaged:
        answer(overview.headline(evaluation, bold="**{}**", name=plain))
        st.caption(plain(overview.requirement(view.policy)))
        return
    answer("This study has no test reports that can measure its policy.")
    if view.policy.scope and view.policy.scope.registry:
        st.info(
            f"The policy is for {plain(view.policy.scope.registry)} alone, whose labelled reports went into certifying "
            "it. Thresholds shows that evidence, and the review queue's audit measures it afresh."
        )
    else:
        st.info(NO_TEST_REPORTS)


def curve(view: View, evaluation: Evaluation) -> None:
    tasks = headline_tasks(view.policy)
    if chart := overview.splits_chart(evaluation, tasks, target=promised_accuracy(view, tasks), height=380):
        st.subheader("Answering more against answering right", anchor=False)
        st.caption(
            plain(f"For {listed(tasks)}{' alone' if len(tasks) < len(view.policy.tasks) else ''}, with 95% bands.")
        )
        show_chart(chart, "coverage-accuracy")


def where_reports_go(view: View, evaluation: Evaluation) -> None:
    """Those of the added batch that is chosen in the sidebar, or else the test reports."""
    if view.batch != TRAINING_BATCH:
        whose, triaged = f"reports of {view.study.batch(view.batch).title}", view.triaged
    elif evaluation.triaged:
        split, triaged = next(iter(evaluation.triaged.items()))
        whose = SPLIT_PHRASES[split]
    else:
        return
    table = destinations(triaged)
    st.subheader("Where the reports go", anchor=False)
    st.caption(plain(f"The {len(triaged.scored):,} {whose}, each under its first reason."))
    with show_chart(overview.destinations_chart(table), "destinations"):
        download(table, "destinations")


def cards(evaluation: Evaluation) -> None:
    for column, (title, rates) in zip(st.columns(2), overview.cards(evaluation).items(), strict=False):
        with column.container(border=True, gap="xsmall"):
            st.markdown(f"**{title}**")
            for half, (measure, rate) in zip(st.columns(2), rates.items(), strict=True):
                with half.container(gap=None):
                    st.metric(measure, percent(rate.value))
                    st.caption(
                        f"{fraction(rate)}  \n95% interval {interval_text(rate)}" if rate.total else "No reports"
                    )
    if warning := overview.worse_outside(evaluation):
        st.warning(plain(warning), icon=":material/warning:")
