"""Why does it abstain on this cancer site?"""

import streamlit as st

from dac_core.dashboard import selection
from dac_core.dashboard.keyword_panel import groups_note, say_too_few, show_keyword_tests, show_leading_words
from dac_core.dashboard.pieces import answer, clickable, download, lead_on, plain
from dac_core.dashboard.shell import current_view
from dac_core.reasons.highlights import leading_words, tally
from dac_core.study.abstentions import ALL_SITES, abstentions_by_site, compare, fullest_view
from dac_core.views.keywords import sites_chart
from dac_core.views.words import counted, listed

PAPERS_CAP = 320

view = current_view()
if not selection.recall("task") and (fullest := fullest_view(view.decisions)):
    selection.remember(task=fullest[0], site=selection.recall("site", fullest[1]))

top = st.container()
with st.container(horizontal=True, vertical_alignment="bottom", gap="medium"):
    task = selection.choose("Task", "task", view.task_titles, width=220)
    by_site = abstentions_by_site(view.decisions, task)
    by_site["label"] = by_site["site"].map(view.site_label)
    sites = {ALL_SITES: "All sites"} | {site: view.site_label(site) for site in sorted(by_site["site"]) if site}
    site = selection.choose("True site", "site", sites, width=340, help="The predicted site, where there is no label.")
    stable_only = selection.toggle("Stable words only", "stable", help="Leave out weights within sampling noise.")
    capped = selection.toggle(f"At most {PAPERS_CAP} a group", "cap", help="A random sample, as in the paper.")

comparison = compare(
    view.decisions,
    view.top_words,
    view.explained.index,
    task=task,
    site=site,
    cap=PAPERS_CAP if capped else None,
    stable_only=stable_only,
)
leading = leading_words(tally(comparison.abstained.words), 3)
culprits = [f"“{plain(word)}”" for word in leading["word"][leading["for"] > leading["against"]]]
with top:
    answer(
        f"The model abstains on {plain(task)} for **{comparison.outcomes['abstained']:,} of "
        f"{counted(comparison.outcomes.sum(), 'report')}** at {plain(sites[site]).replace('All', 'all')}"
        + (f", most often pushed by **{listed(culprits)}**." if culprits and comparison.testable else ".")
    )
st.caption(groups_note(view, comparison))
if not comparison.testable:
    say_too_few(view, comparison, task, site)

left, right = st.columns(2, gap="large")
with left:
    st.header("Where abstentions concentrate", anchor=False)
    st.caption("Click a bar to choose its site.")
    if by_site["abstained"].any():
        chart = sites_chart(by_site[by_site["abstained"] > 0].head(15), site)
        clickable(chart, "sites-chart", lambda picked: selection.remember(site=picked["site"]))
        download(by_site, "abstentions-by-site", "Download all the sites")
    else:
        st.info("The model never abstains on this task at these thresholds.")
with right:
    st.header("Words for and against abstaining", anchor=False)
    st.caption("Click a bar to list its reports.")
    show_leading_words(comparison, task, site)

if comparison.testable:
    st.header("Keyword tests", anchor=False)
    show_keyword_tests(view, comparison, task, site)

lead_on("reports", "Which words drove this decision?")
