"""The scores, curves, class sizes and abstention of a comparison."""

import streamlit as st

from dac_core.dashboard.common.charts import show_chart
from dac_core.dashboard.common.pieces import download, plain
from dac_core.dashboard.models.opening import Focus
from dac_core.models.contenders import PLAIN_NETWORK
from dac_core.selective.rates import Rate
from dac_core.selective.standings import RARE_BELOW
from dac_core.views.comparison import (
    difference_text,
    differences_table,
    first_table,
    first_table_frame,
    in_sentence,
    scores_table,
)
from dac_core.views.comparison_charts import MOST_CURVES, class_size_chart, curves_frame, models_chart, size_bands_table
from dac_core.views.words import fraction, percent


def scores_tab(focus: Focus) -> None:
    standings = focus.standings
    st.html(scores_table(standings))
    st.caption(
        "**Right** is the share of reports coded rightly (micro F). **Mean F** weighs every code the same (macro F), "
        f"and **rare** codes have fewer than {RARE_BELOW} training reports. **Answered** is the share that a model is "
        "sure enough of (coverage), at a threshold that met the target on other reports. **Mean risk** is the share of "
        "wrong answers, averaged over all thresholds: lower is better. Each has its 95% interval."
    )
    if len(standings.answers) > 1:
        st.subheader(f"Difference from {in_sentence(focus.reference)}", anchor=False)
        st.html(differences_table(standings, focus.reference))
        st.caption(
            "In percentage points, on the same reports. A difference is marked when chance is unlikely to explain it: "
            "by the paired test for Right, and elsewhere when its interval is clear of zero. Among many differences a "
            "few will be marked by chance, and training again would move them a little."
        )
    download(lambda: standings.table(focus.reference), "models", "Download these tables")


def coverage_tab(focus: Focus) -> None:
    standings = focus.standings
    sentences = []
    for model in focus.pair:
        rates = standings.rates[model]
        coverage, accuracy = rates["coverage"], rates["retained_accuracy"]
        right = f", with {percent(accuracy.value)} right" if accuracy.total else ""
        sentences.append(f"**{percent(coverage.value)}** for {in_sentence(model)} ({fraction(coverage)}{right})")
    st.markdown(f"Aiming at {standings.accuracy * 100:g}% accuracy, the share answered is {', and '.join(sentences)}.")
    shown = list(dict.fromkeys((*focus.pair, *standings.answers)))[:MOST_CURVES]
    show_chart(models_chart(standings, shown), "model-curves")
    st.caption(
        "Each model answers the reports that it is surest of first, so higher is better. A dot marks the threshold "
        "that met the target on other reports: on these it may fall short."
    )
    download(lambda: curves_frame(standings), "model-curves", "Download the curves")


def class_size_tab(focus: Focus) -> None:
    standings = focus.standings
    if standings.rare.empty:
        st.markdown(f"No code of {plain(focus.task)} is rare: each has {RARE_BELOW} training reports or more.")
    else:
        st.markdown(
            f"Of {len(standings.training):,} codes, {len(standings.rare):,} had fewer than {RARE_BELOW} training "
            f"reports. Their mean F is {_rare_scores(focus)}."
        )
    show_chart(class_size_chart(standings, focus.pair, focus.label), "rare-codes")
    st.caption(
        "A mark for each code. F is 100% when all reports that should get the code do, and no others. It is rough "
        "for a code with few reports to judge, and zero for one that training lacked."
    )
    st.subheader("Mean F by number of training reports", anchor=False)
    st.html(size_bands_table(standings))
    download(lambda: standings.classes.assign(name=standings.classes["code"].map(focus.label)), "classes")


def _rare_scores(focus: Focus) -> str:
    standings = focus.standings
    values = [f"**{percent(standings.estimate(one, 'rare_f').value)}** for {in_sentence(one)}" for one in focus.pair]
    difference = standings.difference(focus.subject, focus.reference, "rare_f")
    points, interval = difference_text(difference)
    judgement = "a clear difference" if difference.sign else "too close to call"
    versus = f": {judgement} ({points} points, 95% interval {interval})" if len(values) > 1 else ""
    return " and ".join(values) + versus


def abstention_tab(focus: Focus) -> None:
    comparison = focus.comparison.tables
    dac = next((model for model in (focus.subject, *comparison.abstaining) if model in comparison.abstaining), None)
    if dac is None or PLAIN_NETWORK not in comparison.models:
        st.info(
            "This table sets a network that abstains beside the plain multitask network, and the comparison lacks one "
            "of the two. Add it under **Add models** below, or with `dac compare --models dac,multitask`."
        )
        return
    tasks = comparison.splits[focus.split]
    rows = {task: comparison.first_table_row(dac, PLAIN_NETWORK, task, focus.split) for task in tasks}
    st.markdown(_abstention_sentence(rows[focus.task], focus.task, dac))
    st.html(first_table(rows, dac))
    st.caption(
        "The first paper's Table 1. The deep abstaining classifier (DAC) retains the reports that it answers, here "
        "by its own rule and not a saved policy. If the plain network does as well on those, the DAC's gain comes "
        "from setting hard reports aside. If it does as well on its own surest, a threshold on confidence sets them "
        "aside as well. Intervals are exact, at 95%."
    )
    download(first_table_frame(rows), "abstention")


def _abstention_sentence(rates: dict[str, Rate], task: str, dac: str) -> str:
    retained = rates["retained_accuracy"]
    if not retained.total:
        return f"On {plain(task)}, {in_sentence(dac)} abstains on every report."
    return (
        f"On {plain(task)}, {in_sentence(dac)} answers {retained.total:,} of {rates['accuracy'].total:,} reports and "
        f"is right on **{percent(retained.value)}** of them. On those same reports, the plain network is right on "
        f"**{percent(rates['plain_on_retained'].value)}**."
    )
