"""Which words drove this decision?"""

import streamlit as st

from dac_core.dashboard.common import selection
from dac_core.dashboard.common.pieces import answer, lead_on, plain
from dac_core.dashboard.common.shell import current_view
from dac_core.dashboard.explorer.report_list import choose_report
from dac_core.dashboard.explorer.report_panel import choose_target, output_name, rerun_button, show_explanation, verdict
from dac_core.dashboard.explorer.what_if_panel import what_if
from dac_core.dashboard.overview.exports import export_report
from dac_core.dashboard.reasons.reason_panel import filter_by_reason
from dac_core.explain.explanation import BULK_SAMPLES
from dac_core.explain.what_if import Case
from dac_core.reasons.abstentions import ALL_SITES, browsing_sites
from dac_core.reasons.keywords import parse_keywords
from dac_core.selective.policy import OUTCOMES
from dac_core.store.explanations import kind_of
from dac_core.views.decisions import decision_table
from dac_core.views.highlights import summary
from dac_core.views.words import counted
from dac_core.workflows.browsing import ANY, matching_rows, registries, report_list

view = current_view()
decisions = view.decisions

top = st.container()
with st.container(horizontal=True):
    task = selection.choose("Task", "task", view.task_titles)
    sites = [ALL_SITES, *sorted(set(browsing_sites(view.scored).unique()) - {""})]
    site = selection.choose("True site", "site", {site: view.site_label(site) for site in sites})
    outcome = selection.choose("Outcome", "outcome", {ANY: "Any"} | {name: name.capitalize() for name in OUTCOMES})
    registry = selection.choose("Registry", "registry", {ANY: "Any"} | {name: name for name in registries(decisions)})
    words = parse_keywords(selection.type_in("Words", "words", help="Reports with words that start like all of these."))
    rows = matching_rows(decisions, task=task, site=site, outcome=outcome, registry=registry)
    rows = filter_by_reason(view, rows, task, outcome)

if words:
    rows = rows[view.containing(words, unread_too=True).loc[rows].all(axis=1)]

if rows.empty:
    with top:
        answer("No report matches these filters.")
    filters = dict.fromkeys(("site", "outcome", "registry", "words", "reason"))
    st.info("Try another outcome or site, or fewer words.")
    st.button("Clear the filters", on_click=lambda: selection.remember(**filters))
else:
    row = choose_report(rows, lambda listed: report_list(decisions, listed, task, view.study.names))
    report_id = plain(view.scored.reports.at[row, "report_id"])
    with st.container(horizontal=True, vertical_alignment="bottom"):
        st.header(f"Report {report_id}", anchor=False)
        target = choose_target(decisions, row, task)
    text = view.text(row)
    explanation = view.store.get(row, task, kind_of(target.output)) or view.explain(text, target, BULK_SAMPLES)
    name = output_name(view, view.scored, row, target)
    with top:
        answer(f"**{counted(len(rows), 'report')}** found. In {report_id}, {plain(summary(explanation, name))}")
    case = Case(view.study, decisions, row, text)
    show_explanation(text, explanation, name)
    with st.container(horizontal=True):
        rerun_button(view, row, explanation)
        export_report(case, explanation, name)
    st.markdown(verdict(decisions, row))
    st.html(decision_table(decisions, row, view.study.names))
    what_if(view, case, explanation)

lead_on("explain", "What does it make of my report?")
