"""What surrounds every page: navigation, the sidebar with the study picker, and the first start."""

import os
import runpy
from collections import Counter
from hashlib import sha256
from pathlib import Path

import streamlit as st
from altair.utils.schemapi import disable_debug_mode

from dac_core.dashboard.common import selection
from dac_core.dashboard.common.pieces import PAGE_RULES, job_progress, plain, progress_bar, showing_errors
from dac_core.dashboard.common.server import STUDY_VARIABLE, RequireKey
from dac_core.dashboard.common.view import View, open_folder, policy_on_screen, reset_sliders
from dac_core.dashboard.reasons.focus import read_ahead
from dac_core.jobs.job import Job
from dac_core.locations import APP_ROOT
from dac_core.store.manifest import TRAINING_BATCH
from dac_core.triage.policy import OWN_POLICY
from dac_core.views.guarantee import rules_caveat
from dac_core.views.html import STYLE
from dac_core.workflows.demo import certify_demo
from dac_core.workflows.library import demo_path, is_study, known_studies, note_use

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


def _studies() -> dict[str, Path]:
    """By a name that says no more of the path than it takes to tell them apart."""
    first = [Path(os.environ[STUDY_VARIABLE])] if STUDY_VARIABLE in os.environ else []
    paths = list(dict.fromkeys([*first, *known_studies()]))
    names = Counter(path.name for path in paths)
    return {path.name if names[path.name] == 1 or path == demo_path() else str(path): path for path in paths}


def use_study(path: Path) -> None:
    note_use(path)
    selection.remember(study=next((name for name, known in _studies().items() if known == path), None))


def pick_study() -> Path:
    studies = _studies()
    name = selection.recall("study", next(iter(studies)))
    if name not in studies:
        st.sidebar.warning(f"There is no study named {plain(name)} here. Open it on the Data page.")
        name = next(iter(studies))
    selection.settle(selection.STUDY, name)
    with st.sidebar:
        titles = {one: one for one in sorted(studies)}
        selection.choose("Study", "study", titles, key="study-picker", act=lambda new: use_study(studies[new]))
    return studies[name]


def pick_view(path: Path) -> View:
    study = open_folder(path)
    if path == demo_path():
        certify_demo(study)
    saved = study.policies.find()
    selection.settle(selection.MODEL, study.model.sha256)
    selection.settle(selection.POLICY, sha256(f"{study.model.sha256}{saved!r}".encode()).hexdigest()[:8])
    with st.sidebar:
        training, *added = study.manifest.batches
        batches = {batch.name: batch.title for batch in (training, *reversed(added))}
        batch = selection.choose("Reports", "batch", batches) if len(batches) > 1 else TRAINING_BATCH
        view = View(study, batch, saved, policy_on_screen(saved, study.tasks))
        _policy_status(view)
        if study.rules:
            st.caption(plain(rules_caveat(study.rules)))
        _explanation_status(view)
    # An older study's diagnoses are read on its first visit, which must not look like a hang.
    if view.study.diagnoses.is_on:
        with progress_bar() as progress:
            view.study.diagnoses.read(view.batch, view.scored.reports.index, progress)
    return view


def _policy_status(view: View) -> None:
    if view.policy is not view.saved_policy:
        st.badge("Moved by hand: uncertified", color="orange", icon=":material/tune:")
        st.button("Return to the saved policy", on_click=reset_sliders, args=(view.study.tasks,), width="stretch")
    elif view.policy.name == OWN_POLICY:
        st.caption("Policy: the model's own rule")
    else:
        if view.policy.void:
            st.badge("Void: codes nothing", color="orange", icon=":material/warning:")
        else:
            st.badge("Certified", color="blue", icon=":material/verified:")
        st.caption(f"Policy: {plain(view.policy.name)}")


def _explanation_status(view: View) -> None:
    job = Job(view.study.path)
    status = job.status()
    if status and status.active:
        job_progress(job, "sidebar")
    elif len(view.explained) < len(view.scored):
        st.caption(f"Explained: {len(view.explained):,} of {len(view.scored):,} reports")
        if status and status.state == "failed":
            st.caption(plain(status.message))
        if st.button("Explain the rest", icon=":material/play_arrow:", width="stretch"):
            with showing_errors():
                job.start()
                st.rerun()
