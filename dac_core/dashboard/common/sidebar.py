"""The study picker, and what holds for every page."""

import os
from collections import Counter
from hashlib import sha256
from pathlib import Path

import streamlit as st

from dac_core.dashboard.common import selection
from dac_core.dashboard.common.job_status import job_progress, progress_bar
from dac_core.dashboard.common.pieces import plain, showing_errors
from dac_core.dashboard.common.server import STUDY_VARIABLE
from dac_core.dashboard.common.sliders import policy_on_screen, reset_sliders
from dac_core.dashboard.common.view import View, open_folder
from dac_core.jobs.job import Job
from dac_core.store.manifest import TRAINING_BATCH
from dac_core.triage.policy import OWN_POLICY
from dac_core.views.guarantee import rules_caveat
from dac_core.workflows.demo import certify_demo
from dac_core.workflows.library import demo_path, known_studies, note_use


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
    st.session_state["study-picker"] = name
    st.sidebar.selectbox(
        "Study",
        sorted(studies),
        key="study-picker",
        on_change=lambda: use_study(studies[st.session_state["study-picker"]]),
    )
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
    _read_diagnoses(view)
    return view


def _read_diagnoses(view: View) -> None:
    """An older study's are read on its first visit, which must not look like a hang."""
    if view.study.diagnoses.is_on:
        with progress_bar() as progress:
            view.study.diagnoses.read(view.batch, view.scored.reports.index, progress)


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
