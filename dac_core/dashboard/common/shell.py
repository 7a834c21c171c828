"""What surrounds every page: navigation, the study picker and the first start."""

import runpy
from pathlib import Path

import streamlit as st
from altair.utils.schemapi import disable_debug_mode

from dac_core.dashboard.common import selection
from dac_core.dashboard.common.access import RequireKey
from dac_core.dashboard.common.job_status import job_progress
from dac_core.dashboard.common.pieces import PAGE_RULES, plain, showing_errors
from dac_core.dashboard.common.sidebar import pick_study, pick_view
from dac_core.dashboard.common.view import View
from dac_core.dashboard.reasons.reading_ahead import read_ahead
from dac_core.jobs.job import Job
from dac_core.locations import APP_ROOT
from dac_core.views.html import STYLE
from dac_core.workflows.library import demo_path, is_study

_VIEW = "view"
_PAGES_OF_RECORDS = ("intake", "review", "data")  # These show codes as they were given, whatever today's rules.
_ICON, _LOGO = (str(Path(__file__).with_name(name)) for name in ("icon.svg", "logo.svg"))
_PAGE_STYLE = """
[data-testid="stMainBlockContainer"] { padding: 2.6rem 3rem 4rem; max-width: 92rem; }
[data-testid="stHeader"] { background: transparent; }
.st-key-pages [data-testid="stElementContainer"] { margin: 0; }
.st-key-answer p { font-size: 1.2rem; line-height: 1.5; }
/* Streamlit's own CSV export doesn't guard formulas, so each table has a button of ours. */
[data-testid="stElementToolbarButton"]:has(button[aria-label="Download as CSV"]) { display: none; }
"""


def run(pages: list[st.Page]) -> None:
    disable_debug_mode()  # Altair checks a chart when it is drawn, and need not check each part as well.
    st.set_page_config(layout="wide", page_icon=_ICON)
    st.logo(_LOGO, icon_image=_ICON, size="large")
    page = st.navigation(pages, position="hidden")
    st.set_page_config(page_title=f"{page.title} · DAC Explorer")
    st.html(f"<style>{STYLE}{_PAGE_STYLE}</style>")
    selection.adopt_address()
    links = st.sidebar.container(key="pages", gap=None)
    path = pick_study()
    for each in pages:
        # Unlike Streamlit's own menu, these carry the choices, so a change of page is one step of the history.
        links.page_link(each, query_params=selection.address(), width="stretch")
    if path == demo_path() and not is_study(path):
        _build_demo()
        return
    with showing_errors():
        view = st.session_state[_VIEW] = pick_view(path)
        st.session_state[PAGE_RULES] = () if page.url_path in _PAGES_OF_RECORDS else view.study.rules
        with st.container(horizontal=True, vertical_alignment="center"):
            st.title(page.title, anchor=False, width="content")
            if view.study.manifest.synthetic:
                st.badge("Synthetic demo data: its figures say nothing of real reports", color="violet")
        page.run()
        read_ahead(view)
    selection.publish_address()


def current_view() -> View:
    """A page's first call."""
    if _VIEW not in st.session_state:
        if st.context.headers and not RequireKey.guards_this_server:
            st.error("A page that is started by itself has no key to guard its data. Stop it, and run `dac app`.")
            st.stop()
        # When a page's URL is the server's first request, Streamlit runs that page without app.py.
        runpy.run_path(str(APP_ROOT / "app.py"), run_name="__main__")
        st.stop()
    view: View = st.session_state[_VIEW]
    return view


def _build_demo() -> None:
    from dac_core.workflows.demo import start_building_demo

    st.title("Welcome to DAC Explorer", anchor=False)
    st.write("Training a small model on synthetic reports, to show you around. This happens only once.")
    job = Job(demo_path())
    status = job.status()
    if status and status.state == "failed" and st.session_state.get("demo-started"):
        st.error(plain(status.message))
        if not st.button("Try again"):
            return
    if not job.active and not is_study(job.study):
        start_building_demo()
    st.session_state["demo-started"] = True
    if is_study(job.study):
        st.rerun()
    job_progress(job, "demo", cancellable=False)
