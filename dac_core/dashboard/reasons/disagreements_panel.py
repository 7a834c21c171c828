"""Wording that the registry has coded in more than one way, and the coding rules that settle it."""

import pandas as pd
import streamlit as st

from dac_core.dashboard.common import selection
from dac_core.dashboard.common.charts import show_chart
from dac_core.dashboard.common.pieces import download, plain
from dac_core.dashboard.common.view import View
from dac_core.dashboard.reasons.advice_panel import apply_changes
from dac_core.dashboard.reasons.focus import WAIT, Focus, finder_of
from dac_core.reasons.abstentions import ALL_SITES
from dac_core.reasons.causes.precedents import READ_TASKS, Wording, wording_title
from dac_core.reports.codes import normalise
from dac_core.reports.coding_rules import CodingRule
from dac_core.store.manifest import TRAINING_BATCH
from dac_core.views.advice import rule_gives_up, rule_sentence
from dac_core.views.disagreements import NO_LAB, codes_by_lab, codes_by_lab_chart, disagreement_table
from dac_core.views.highlights import highlighted_text
from dac_core.views.words import counted
from dac_core.workflows.reasons import MOST_PRECEDENTS

_LABS_IN_THE_CHART = 15


def show_disagreements(focus: Focus) -> str:
    """Gives a sentence for the top of the page."""
    finder, names = finder_of(focus.view.study), focus.view.study.names
    _show_rules(focus.view)
    with st.spinner(WAIT):
        precedents = finder.precedents(focus.task)
    if not finder.study.diagnoses.is_on or focus.task not in READ_TASKS:
        st.info(f"Disagreements are found by reading each diagnosis, which doesn't give {plain(focus.task)} here.")
        return ""
    found = precedents.disagreements(None if focus.site == ALL_SITES else focus.site)
    proposed = {
        str(rule): (wording, rule)
        for rule, wording in finder.proposed_rules(focus.task).items()
        if focus.site in (ALL_SITES, rule.site)
    }
    others = [wording for wording in found["wording"] if wording not in dict(proposed.values())]
    choices: dict[str, tuple[Wording, CodingRule | None]] = {" ".join(one).strip(): (one, None) for one in others}
    if not (choices := {**proposed, **choices}):
        st.info("No wording was often coded in two ways here. Try all sites, or another data item.")
        return ""
    titles = {
        key: wording_title(wording, focus.task, names) + (f": rule {key} proposed" if rule else "")
        for key, (wording, rule) in choices.items()
    }
    key = selection.choose("Where the text states", "wording", titles)
    wording, rule = choices[key]
    reports = precedents.with_wording(wording)
    counts = codes_by_lab(reports, focus.label)
    show_chart(codes_by_lab_chart(counts.head(_LABS_IN_THE_CHART)), "codes-by-lab")
    if len(precedents.reports) == MOST_PRECEDENTS:
        st.caption(f"Counted in a random {MOST_PRECEDENTS:,} training reports.")
    download(counts.reset_index(), "codes-by-lab", f"Download the counts of {counted(len(counts), 'lab')}")
    _offer_reading(focus, reports, key)
    _offer_rule(focus, reports, rule, key)
    if found.empty:
        return ""
    st.header("All disagreements here", anchor=False)
    table = disagreement_table(found, focus.task, names)
    st.dataframe(table, hide_index=True)
    download(table, "coding-disagreements")
    top = table.iloc[0]
    return (
        f"The registry's widest disagreement is on **{plain(top['The text states'])}**: "
        f"{plain(top['Usually coded'])} or {plain(top['Also coded'])}."
    )


def _show_rules(view: View) -> None:
    for rule in view.study.rules:
        with st.container(horizontal=True, vertical_alignment="center"):
            st.markdown(f"**Rule in force:** {plain(rule_sentence(rule, view.study.names))}.")
            if st.button("Remove", key=f"remove-{rule}", type="tertiary", icon=":material/undo:"):
                apply_changes(view, remove=[rule])


def _offer_reading(focus: Focus, reports: pd.DataFrame, key: str) -> None:
    """The explorer shows no training report, so they open here."""
    with st.expander(f"Read these {counted(len(reports), 'report')}"):
        titles = reports["code"] + " · " + reports["lab"].replace("", NO_LAB) + " · " + reports["report_id"]
        row = st.selectbox(
            "Code, lab and report", titles.sort_values().index, None, titles.__getitem__, key=f"read-{key}"
        )
        if row is not None:
            st.html(highlighted_text(focus.view.study.texts(TRAINING_BATCH, [row]).iloc[0]))
        download(reports[["report_id", "lab", "stated_term", "code"]], "disputed-reports", "Download their list")


def _offer_rule(focus: Focus, reports: pd.DataFrame, proposed: CodingRule | None, key: str) -> None:
    """The widgets are keyed by the wording, so that a choice for one doesn't pass to the next."""
    if focus.task == "site":
        st.caption("A coding rule can't change the site. Agree on one with the coders, and correct these labels.")
        return
    codes, site = reports["code"].value_counts().index.tolist(), str(reports["site"].mode()[0])
    rule = proposed or CodingRule(site, focus.task, codes[min(1, len(codes) - 1)], codes[0])
    choices = list(dict.fromkeys([*codes, rule.code, rule.target]))
    with st.container(border=True):
        st.markdown(
            "Labs differ here, and the text doesn't tell the codes apart. No model can learn past that."
            if proposed
            else "**No rule is proposed**: the text may tell these codes apart, or the labs don't clearly differ. "
            "Read some reports first."
        )
        with st.container(horizontal=True, vertical_alignment="bottom"):
            code = st.selectbox(
                f"At {rule.site}, count", choices, choices.index(rule.code), focus.label, key=f"code-{key}"
            )
            typed = st.selectbox(
                "as", choices, choices.index(rule.target), focus.label, key=f"target-{key}", accept_new_options=True
            )
            rule = CodingRule(rule.site, focus.task, code, normalise(focus.task, typed) or typed)
            clicked = st.button("Add the rule", key=f"add-{key}", type="primary" if proposed else "secondary")
        st.caption(f"{plain(rule_gives_up(rule))} The labels as given are kept, and the rule can be removed.")
        if clicked:
            apply_changes(focus.view, add=[rule])
