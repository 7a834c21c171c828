"""What would code more reports, each one click from being done; and changing the coding rules."""

from collections.abc import Sequence

import streamlit as st

from dac_core.dashboard.common import selection
from dac_core.dashboard.common.caching import cached
from dac_core.dashboard.common.pieces import download, go_to, plain, showing_errors
from dac_core.dashboard.common.view import View
from dac_core.dashboard.reasons.focus import finder_of
from dac_core.reasons.advice import Advice
from dac_core.reports.coding_rules import CodingRule
from dac_core.store.study import StudyFolder
from dac_core.triage.certification import Goal, Shortfall
from dac_core.triage.policy import Policy
from dac_core.views import advice as words
from dac_core.views.guarantee import shortfall_lines
from dac_core.views.words import percent
from dac_core.workflows.advice import Outlook, advise_study, change_rules
from dac_core.workflows.certify import active_batches, certify_study

_RESULT = "advice-result"
_SHOWN_AT_FIRST = 4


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
        for place, (advice, row) in enumerate(zip(outlook.advice, table.to_dict("records"), strict=True)):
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
            go_to("data", data="Add a batch")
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
