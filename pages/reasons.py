"""Why does it abstain on this cancer site?"""

import streamlit as st

from dac_core.dashboard.common import selection
from dac_core.dashboard.common.pieces import answer, lead_on, plain
from dac_core.dashboard.common.shell import current_view
from dac_core.dashboard.reasons.concept_editor import offer_editing
from dac_core.dashboard.reasons.discovery_panel import discovery_of, show_discovery
from dac_core.dashboard.reasons.keyword_panel import show_keywords
from dac_core.dashboard.reasons.reason_panel import (
    choose_task_and_site,
    first_task,
    grouping_of,
    note_missing,
    show_heat_map,
    show_reasons,
)
from dac_core.reasons.abstentions import ALL_SITES, Subject, outcomes_at
from dac_core.reasons.grouping import at_site, reason_shares
from dac_core.views.discovery import discovery_summary
from dac_core.views.reasons import reasons_summary
from dac_core.views.words import counted

VIEWS = {"map": "Reasons by site", "reason": "One reason", "discover": "Discover words", "keywords": "Keyword tests"}
SUBJECTS = {"abstained": "Abstentions", "wrong": "Retained errors"}

view = current_view()
if not selection.recall("task"):
    selection.remember(task=first_task(view))

top = st.container()
with st.container(horizontal=True, vertical_alignment="bottom", gap="medium"):
    task, site = choose_task_and_site(view)
    subject: Subject = "wrong" if selection.switch("Explain", "subject", SUBJECTS) == "wrong" else "abstained"
# The paper's tests compare abstentions with correct answers, and have no place for errors.
views = {name: title for name, title in VIEWS.items() if name != "keywords" or subject == "abstained"}
shown = selection.switch("View", "view", views, label_visibility="collapsed", width="stretch")

outcomes = outcomes_at(view.decisions, task, site)
where = "all sites" if site == ALL_SITES else plain(view.site_label(site))
if subject == "abstained":
    count = f"abstains on {plain(task)} for **{(outcomes == subject).sum():,} of {counted(len(outcomes), 'report')}**"
else:
    answers = counted(outcomes.isin(["correct", "wrong"]).sum(), "labelled answer")
    count = f"is wrong on {plain(task)} in **{(outcomes == subject).sum():,} of {answers}**"
fact = f"The model {count} at {where}."
members = outcomes.index[outcomes == subject]
any_explained = members.isin(view.explained.index).any()
if shown != "keywords":
    note_missing(view, members, task, site, subject)

if shown == "keywords":
    sentence = show_keywords(view, task, site)
    with top:
        answer(f"{fact} {sentence}")
elif shown == "discover":
    discovery = discovery_of(view, task, site, subject) if any_explained else None
    with top:
        answer(f"{fact} {discovery_summary(discovery, lambda term: f'**“{plain(term)}”**') if discovery else ''}")
    if discovery:
        show_discovery(discovery, task, site)
else:
    everywhere = grouping_of(view, task, subject)
    here = at_site(everywhere, view.scored, site)
    with top:
        answer(f"{fact} {reasons_summary(reason_shares(here), lambda reason: f'**{plain(reason)}**')}")
    if shown == "map" and len(everywhere.reasons):
        show_heat_map(view, everywhere, site, subject)
    elif any_explained:
        show_reasons(view, here, task, site, subject)
    offer_editing(view.study)

lead_on("reports", "Which words drove this decision?")
