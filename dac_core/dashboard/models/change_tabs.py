"""What one model fixes and breaks, and what it would have done on recent nights."""

import pandas as pd
import streamlit as st

from dac_core.dashboard.common import selection
from dac_core.dashboard.common.charts import show_chart
from dac_core.dashboard.common.job_status import progress_bar
from dac_core.dashboard.common.pieces import download, plain
from dac_core.dashboard.models.opening import Focus, open_model
from dac_core.dashboard.models.report_list import show_reports
from dac_core.models.contenders import study_model_name
from dac_core.selective.paired import SIGNIFICANT, changes, changes_by
from dac_core.views import model_change as words
from dac_core.views.comparison import in_sentence
from dac_core.views.words import listed
from dac_core.workflows.compare.candidates import recent_nights
from dac_core.workflows.promote import prospect

_GROUPS_SHOWN = 12


def changes_tab(focus: Focus) -> None:
    outcomes = focus.comparison.tables.outcomes(focus.subject, focus.reference, [focus.task], focus.split)
    st.markdown(
        f"On {plain(focus.task)}, in place of {in_sentence(focus.reference)}, {in_sentence(focus.subject)} "
        + words.changes_sentence(changes(outcomes))
    )
    changed = outcomes[outcomes["correct"] != outcomes["before"]]
    if changed.empty:
        return
    groups = {name: title for name, title in words.GROUP_TITLES.items() if name in outcomes and outcomes[name].any()}
    if groups:
        _by_group(focus, outcomes, selection.switch("By", "changes-by", groups, label_visibility="collapsed"))
    st.subheader("The reports", anchor=False)
    kinds = {"broken": changed.index[changed["before"]], "fixed": changed.index[changed["correct"]]}
    titles = {kind: f"{kind.capitalize()} ({len(rows):,})" for kind, rows in kinds.items() if len(rows)}
    show_reports(focus, kinds[selection.switch("Reports", "change", titles, label_visibility="collapsed")])


def _by_group(focus: Focus, outcomes: pd.DataFrame, group: str) -> None:
    label = focus.view.site_label if group == "site" else str
    table = changes_by(outcomes, group)
    show_chart(words.changes_chart(words.most_changed(table, _GROUPS_SHOWN, label)), "changes")
    worse = table.index[(table["p_holm"] < SIGNIFICANT) & (table["net"] < 0)]
    noun = words.GROUP_TITLES[group].lower()
    named = f"It is clearly worse at {plain(listed([label(one) for one in worse]))}." if len(worse) else ""
    st.caption(
        f"The {noun}s that change most, with both models answering every report. "
        + (named or f"No {noun} loses more than chance could explain, though a small one can hide a loss.")
    )
    download(table.reset_index(names=group), "changes", f"Download all {noun}s")


def nights_tab(focus: Focus) -> None:
    study = focus.view.study
    name = next((name for name in map(study_model_name, focus.pair) if name not in (None, study.model.name)), None)
    if name is None:
        st.info("Choose one of the study's other models above, to see what it would have done.")
        return
    other = open_model(study, name)
    with progress_bar() as progress:
        nights = recent_nights(study, other, progress)
    if len(nights):
        st.markdown(plain(words.nights_sentence(nights, name, study.model.name)))
        st.html(words.as_html(words.nights_table(nights)))
        st.caption(f"Each model follows its own policy. {words.NIGHTS_NOTE}")
        download(nights, "nights")
    elif len(study.manifest.batches) == 1:
        st.info("The study has taken in no new reports yet, so there are no nights to look back on.")
    else:
        st.warning(plain(words.prospect_sentence(prospect(study, other), name)))
