"""Wording that the registry has coded in more than one way, and the reports to recode once it has a rule."""

import pandas as pd
import streamlit as st

from dac_core.dashboard.common import selection
from dac_core.dashboard.common.charts import show_chart
from dac_core.dashboard.common.pieces import download, plain
from dac_core.dashboard.reasons.focus import WAIT, Focus, finder_of
from dac_core.reasons.abstentions import ALL_SITES
from dac_core.reasons.causes.precedents import READ_TASKS, Wording, wording_title
from dac_core.views.disagreements import codes_by_lab, codes_by_lab_chart, disagreement_table
from dac_core.views.words import counted
from dac_core.workflows.reasons import MOST_PRECEDENTS

_LABS_IN_THE_CHART = 15


def show_disagreements(focus: Focus) -> str:
    """Gives a sentence for the top of the page."""
    finder, names = finder_of(focus.view.study), focus.view.study.names
    with st.spinner(WAIT):
        precedents = finder.precedents(focus.task)
    if not finder.study.diagnoses.is_on or focus.task not in READ_TASKS:
        st.info(f"Disagreements are found by reading each diagnosis, which doesn't give {plain(focus.task)} here.")
        return ""
    found = precedents.disagreements(None if focus.site == ALL_SITES else focus.site)
    if found.empty:
        st.info("No wording was often coded in two ways here. Try all sites, or another data item.")
        return ""
    wordings: dict[str, Wording] = {" ".join(wording).strip(): wording for wording in found["wording"]}
    titles = {key: wording_title(wording, focus.task, names) for key, wording in wordings.items()}
    wording = wordings[selection.choose("Where the text states", "wording", titles)]
    reports = precedents.with_wording(wording)
    counts = codes_by_lab(reports, focus.label)
    show_chart(codes_by_lab_chart(counts.head(_LABS_IN_THE_CHART)), "codes-by-lab")
    st.caption(
        "Where labs differ, the cause is a coding habit, and no model can learn past it. Where each lab is mixed, read "
        "some reports: they may say more than this wording."
    )
    if len(precedents.reports) == MOST_PRECEDENTS:
        st.caption(f"Counted in a random {MOST_PRECEDENTS:,} training reports.")
    _offer_recoding(focus, wording, reports)
    download(counts.reset_index(), "codes-by-lab", f"Download the counts of {counted(len(counts), 'lab')}")
    st.header("All disagreements here", anchor=False)
    table = disagreement_table(found, focus.task, names)
    st.dataframe(table, hide_index=True)
    download(table, "coding-disagreements")
    top = table.iloc[0]
    return (
        f"The registry's widest disagreement is on **{plain(top['The text states'])}**: "
        f"{plain(top['Usually coded'])} or {plain(top['Also coded'])}."
    )


def _offer_recoding(focus: Focus, wording: Wording, reports: pd.DataFrame) -> None:
    codes = reports["code"].value_counts()
    with st.container(horizontal=True, vertical_alignment="bottom", border=True):
        rule = selection.choose("Your rule: always code it", "rule", {code: focus.label(code) for code in codes.index})

        def to_recode() -> pd.DataFrame:
            every = finder_of(focus.view.study).reports_with(focus.task, wording)
            listed = every.loc[every["code"] != rule, ["report_id", "lab", "stated_term", "code"]]
            return listed.rename(columns={"stated_term": "text_states", "code": "coded_as"}).assign(recode_as=rule)

        download(to_recode, "reports-to-recode", f"Download {counted(len(reports) - codes[rule], 'report')} to recode")
