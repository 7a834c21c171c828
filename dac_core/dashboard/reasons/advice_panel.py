"""What would code more reports, each one click from being done; and the coding rules that settle disagreements."""

from collections.abc import Sequence

import pandas as pd
import streamlit as st

from dac_core.dashboard.common import selection
from dac_core.dashboard.common.charts import show_chart
from dac_core.dashboard.common.pieces import download, plain, show_table, showing_errors
from dac_core.dashboard.common.view import View, cached
from dac_core.dashboard.reasons.focus import WAIT, Focus, finder_of
from dac_core.reasons.abstentions import ALL_SITES
from dac_core.reasons.advice import Advice
from dac_core.reasons.causes.precedents import MOST_PRECEDENTS, READ_TASKS, Wording, wording_title
from dac_core.reports.codes import normalise
from dac_core.reports.coding_rules import CodingRule
from dac_core.store.manifest import TRAINING_BATCH
from dac_core.store.study import StudyFolder
from dac_core.triage.certification import Goal, Shortfall
from dac_core.triage.policy import Policy
from dac_core.views import advice as words
from dac_core.views.advice import rule_gives_up, rule_sentence
from dac_core.views.guarantee import shortfall_lines
from dac_core.views.highlights import highlighted_text
from dac_core.views.reasons import NO_LAB, codes_by_lab, codes_by_lab_chart, disagreement_table
from dac_core.views.words import counted, percent
from dac_core.workflows.certify import Outlook, active_batches, advise_study, certify_study, change_rules

_RESULT = "advice-result"
_SHOWN_AT_FIRST = 4
_LABS_IN_THE_CHART = 15


def show_advice(view: View) -> None:
    study = view.study
    if result := selection.belongings(selection.MODEL).get(_RESULT):
        show, said, policy = result
        if policy == view.saved_policy.name:
            show(plain(said))
    outlook = _outlook(study, view.saved_policy)
    table = words.advice_table(outlook.advice, study.names, str(study.path), is_certified=outlook.is_certified)
    with st.container(border=True, gap="xsmall"):
        st.markdown(
            f"**What would code more.** {words.outlook_sentence(outlook.coded, outlook.reports, outlook.advice)}"
        )
        rest = None
        listed = zip(outlook.advice, table.to_dict("records"), strict=True)
        # Certifying gives nothing up, so it is never folded away.
        for place, (advice, row) in enumerate(sorted(listed, key=lambda each: each[0].kind != "certify")):
            if place == _SHOWN_AT_FIRST:
                rest = st.expander(f"{len(table) - place} more")
            gain, said, buttons = (rest or st).columns([3, 17, 4], vertical_alignment="center")
            gain.markdown(f"**+{percent(advice.freed, 0)}**, to {percent(advice.forecast.coded, 0)}")
            said.markdown(f"{plain(row['action'])}. :gray[{plain(row['gives_up'])}]")
            with buttons.container(horizontal=True, horizontal_alignment="right", gap="small"):
                _offer(view, advice, row["command"])
        if len(table):
            with rest or st.container():
                download(table, "advice")


def _offer(view: View, advice: Advice, key: str) -> None:
    """``key`` tells the advice from any other, so that a click can't land on one that has taken its place."""
    if len(advice.rules) == 1:
        rule = advice.rules[0]
        choices = {"view": "disagreements", "task": rule.task, "site": rule.site, "wording": str(rule)}
        st.button("By lab", key=f"labs-{key}", type="tertiary", on_click=selection.remember, kwargs=choices)
    if advice.kind == "label-more":
        if st.button("Add them", key=key):
            selection.go_to("data", data="Add a batch")
    elif st.button("Do it", key=key, help="It certifies a new active policy, which is one more try."):
        apply_changes(view, add=advice.rules, goal=advice.forecast.goal)


def apply_changes(
    view: View, *, add: Sequence[CodingRule] = (), remove: Sequence[CodingRule] = (), goal: Goal | None = None
) -> None:
    """Change the rules, and certify under them: that goal, or else the active policy's, if there is one."""
    with showing_errors(), st.spinner("Applying it"):
        study = change_rules(view.study, add=add, remove=remove)
        saved, show = study.policies.saved(), st.success
        said = [f"Added the rule {rule}." for rule in add] + [f"Removed the rule {rule}." for rule in remove]
        if goal := goal or (saved.certificate.goal if saved else None):
            done = certify_study(study, goal, batches=active_batches(study))
            if isinstance(done.result, Shortfall):
                stays = study.policies.find().void or "The active policy stays."
                show, said = st.warning, [*said, *shortfall_lines(done.result), stays]
            else:
                said += [f"Certified the policy {done.result.name}.", *done.notes]
        selection.belongings(selection.MODEL)[_RESULT] = show, " ".join(said), study.policies.active_name()
        st.rerun()


@cached(4, spinner="Forecasting what would code more")
def _outlook(study: StudyFolder, policy: Policy) -> Outlook:
    return advise_study(finder_of(study))


def show_disagreements(focus: Focus) -> str:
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
    show_table(table, "coding-disagreements")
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
