"""The scores, curves, class sizes and abstention of a comparison."""

import streamlit as st

from dac_core.dashboard.common.pieces import download, figure, plain
from dac_core.dashboard.models.opening import Focus
from dac_core.models.contenders import PLAIN_NETWORK
from dac_core.selective.bootstrap import Measure
from dac_core.selective.rates import Rate
from dac_core.views.comparison import (
    difference_text,
    differences_table,
    first_table,
    first_table_frame,
    in_sentence,
    scores_table,
)
from dac_core.views.comparison_charts import class_size_chart, curves_figure, curves_frame, size_bands_table
from dac_core.views.words import fraction, percent
from dac_core.workflows.compare.standings import RARE_BELOW, abstaining_model, first_table_row


def scores_tab(focus: Focus) -> None:
    standings = focus.standings
    st.html(scores_table(standings))
    st.caption(
        "**Micro F** is the share of reports coded rightly. **Macro F** weighs every class the same, and **rare** "
        f"classes have fewer than {RARE_BELOW} training reports. **Coverage** is the share that a model is sure enough "
        "of, at the confidence that met the target on the tuning reports. **Mean risk** is the error rate among the "
        "retained, averaged over all coverages: lower is better. Each has its 95% interval, from resampling patients."
    )
    if len(standings.answers) > 1:
        st.subheader(f"Difference from {in_sentence(focus.reference)}", anchor=False)
        st.html(differences_table(standings, focus.reference))
        st.caption(
            "In percentage points, on the same reports. A difference is marked when its 95% interval is clear of zero. "
            "Among many differences a few will be marked by chance, and training again would move them a little."
        )
    download(lambda: standings.table(focus.reference), "models", "Download these tables")


def coverage_tab(focus: Focus) -> None:
    standings = focus.standings
    sentences = []
    for model in focus.pair:
        rates = standings.resampled.rates[model]
        coverage, accuracy = rates["coverage"], rates["retained_accuracy"]
        right = f", with {percent(accuracy.value)} right" if accuracy.total else ""
        sentences.append(f"**{percent(coverage.value)}** for {in_sentence(model)} ({fraction(coverage)}{right})")
    st.markdown(f"Aiming at {standings.accuracy * 100:g}% accuracy, coverage is {', and '.join(sentences)}.")
    figure(curves_figure(standings), "model-curves")
    st.caption(
        "Each model keeps its most confident reports first, so higher is better. A dot marks the threshold that met "
        "the target on the tuning reports: on these it may fall short. Click a name to hide its curve."
    )
    download(lambda: curves_frame(standings), "model-curves", "Download the curves")


def class_size_tab(focus: Focus) -> None:
    standings = focus.standings
    if standings.rare.empty:
        st.markdown(f"No class of {plain(focus.task)} is rare: each has {RARE_BELOW} training reports or more.")
    else:
        st.markdown(
            f"Of {len(standings.training):,} classes, {len(standings.rare):,} had fewer than {RARE_BELOW} training "
            f"reports. Their mean F is {_for_pair(focus, 'rare_f')}."
        )
    st.altair_chart(class_size_chart(standings, focus.pair, focus.label), width="stretch")
    st.caption(
        "A mark for each class. F is 100% when all of a class's reports get its code, and no others do. It is rough "
        "for a class with few reports to judge, and zero for one that training lacked."
    )
    st.subheader("Mean F by class size", anchor=False)
    st.html(size_bands_table(standings))
    download(lambda: standings.classes.assign(name=standings.classes["code"].map(focus.label)), "classes")


def _for_pair(focus: Focus, measure: Measure) -> str:
    resampled = focus.standings.resampled
    values = [f"**{percent(resampled.estimate(one, measure).value)}** for {in_sentence(one)}" for one in focus.pair]
    difference = resampled.difference(focus.subject, focus.reference, measure)
    points, interval = difference_text(difference)
    judgement = "a clear difference" if difference.sign else "too close to call"
    versus = f": {judgement} ({points} points, 95% interval {interval})" if len(values) > 1 else ""
    return " and ".join(values) + versus


def abstention_tab(focus: Focus) -> None:
    comparison = focus.comparison
    dac = abstaining_model(comparison)
    if dac is None or PLAIN_NETWORK not in comparison.models:
        st.info(
            "This table sets a network that abstains beside the plain multitask network, and the comparison lacks one "
            "of the two. Add it under **Add models** below, or with `dac compare --models dac,multitask`."
        )
        return
    rows = {task: first_table_row(comparison, dac, task, focus.split) for task in comparison.splits[focus.split]}
    st.markdown(_abstention_sentence(rows[focus.task], focus.task, dac))
    st.html(first_table(rows, dac))
    st.caption(
        "The deep abstaining classifier (DAC) follows its own rule here, not a saved policy. If the plain network "
        "does as well on the retained reports, the DAC's gain comes from setting hard reports aside. If it does as "
        "well on its own surest, a threshold on confidence sets them aside as well. Intervals are exact, at 95%."
    )
    download(first_table_frame(rows), "abstention")


def _abstention_sentence(rates: dict[str, Rate], task: str, dac: str) -> str:
    retained = rates["retained_accuracy"]
    if not retained.total:
        return f"On {plain(task)}, {in_sentence(dac)} abstains on every report."
    return (
        f"On {plain(task)}, {in_sentence(dac)} retains {retained.total:,} of {rates['accuracy'].total:,} reports and "
        f"is right on **{percent(retained.value)}** of them. On those same reports, the plain network is right on "
        f"**{percent(rates['plain_on_retained'].value)}**."
    )
