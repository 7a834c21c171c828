"""How much can be coded automatically, and how accurately?"""

import streamlit as st

from dac_core.dashboard.common.pieces import answer, download, lead_on, plain
from dac_core.dashboard.common.shell import current_view
from dac_core.dashboard.overview.exports import export_study
from dac_core.selective.evaluation import performance
from dac_core.selective.policy import decide
from dac_core.selective.rates import Rate
from dac_core.views.performance import (
    SPLIT_TITLES,
    describe_history,
    history_chart,
    performance_frame,
    performance_table,
)
from dac_core.views.words import fraction, interval_text, listed, percent
from dac_core.workflows.evaluate import headline_tasks, measure, unseen_splits

view = current_view()
decisions = {split: decide(scored, view.policy) for split, scored in unseen_splits(view.study, view.policy).items()}

top, beside = st.columns([4, 1], vertical_alignment="center")
with beside.container(horizontal_alignment="right"):
    export_study(view)

if decisions:
    tasks = headline_tasks(view.saved_policy)
    headlines = {split: performance(decided, tasks) for split, decided in decisions.items()}
    split, headline = next(iter(headlines.items()))
    with top:
        answer(
            f"On the {split} split, the model answers {plain(listed(tasks))} for "
            f"**{percent(headline.coverage.value)}** of reports, "
            f"and **{percent(headline.retained_accuracy.value)}** of those are entirely right."
        )
        if set(tasks) != set(view.policy.tasks):
            st.caption(
                f"Until you certify the fields that you need on Thresholds, a report is coded automatically only if "
                f"all {len(view.policy.tasks)} tasks are answered: {fraction(Rate.of(decisions[split].auto_coded))}."
            )
    with st.container(horizontal=True):
        for split, row in headlines.items():
            for title, rate in (("answered", row.coverage), ("right when answered", row.retained_accuracy)):
                with st.container(border=True, gap=None):
                    st.metric(f"{SPLIT_TITLES[split]}: {title}", percent(rate.value))
                    st.caption(f"{fraction(rate)} · 95% interval {interval_text(rate)}" if rate.total else "No reports")
    if len(headlines) == 2 and headlines["external"].retained_accuracy.interval[1] < headline.retained_accuracy.value:
        st.warning(
            "Accuracy is clearly lower on the external split, whose reports come from registries or years that the "
            "model never saw. Check it on labelled reports of your own before you rely on it.",
            icon=":material/warning:",
        )

    measured = {split: measure(decided) for split, decided in decisions.items()}
    count = len(view.study.tasks)
    sections = (
        ("Task by task", "tasks", slice(count), "Each rate has its exact 95% interval and its count below it."),
        (
            "Tasks together",
            "combinations",
            slice(count, None),
            "One abstention holds back the report, and all must be right.",
        ),
    )
    for title, name, rows, note in sections:
        part = {split: every[rows] for split, every in measured.items()}
        if any(part.values()):
            st.header(title, anchor=False)
            st.caption(f"{note} Reports without a label are left out.")
            st.html(performance_table(part))
            download(performance_frame(part), name)
else:
    with top:
        answer("This study has no test or external reports that can measure its policy.")
    if view.policy.scope and view.policy.scope.registry:
        st.info(
            f"The policy is for {plain(view.policy.scope.registry)} alone, whose labelled reports went into certifying "
            "it. Thresholds shows that evidence, and the review queue's audit measures it afresh."
        )
    else:
        st.info("Train it again with some reports marked as test, or without a split column.")

st.header("Training history", anchor=False)
note, measures = describe_history(view.study.history, view.study.model.settings)
st.caption(note)
for column, (name, title) in zip(st.columns(len(measures)), measures.items(), strict=True):
    column.markdown(f"**{title}**")
    column.altair_chart(history_chart(view.study.history, name), width="stretch")
download(view.study.history, "history")

lead_on("thresholds", "What do I gain and lose by moving the line?")
