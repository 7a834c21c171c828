"""A study's models: training another, and switching between them."""

from contextlib import suppress

import streamlit as st

from dac_core.dashboard.common import selection
from dac_core.dashboard.common.caching import cached
from dac_core.dashboard.common.job_status import job_progress, progress_bar
from dac_core.dashboard.common.pieces import download, go_to, plain, showing_errors
from dac_core.errors import StudyError
from dac_core.jobs.job import Job, RetrainingRequest
from dac_core.models.cnn.settings import PRESETS
from dac_core.models.contenders import OWN
from dac_core.store.study import StudyFolder
from dac_core.triage.certification import Forecast
from dac_core.triage.saved import SavedPolicy
from dac_core.views import model_change as words
from dac_core.workflows.compare.candidates import list_models, recent_nights
from dac_core.workflows.promote import promote, prospect
from dac_core.workflows.retrain import check_model_name, gather_lessons

OPEN_FOLDER = "comparison-folder"


def close_folder(**choices: str | None) -> None:
    """Return to the study's own comparison, with some choices made."""
    selection.belongings(selection.MODEL).pop(OPEN_FOLDER, None)
    selection.remember(**choices)


def retraining_job(study: StudyFolder) -> Job:
    """Named by the folder of models, so that it can run beside the study's own job."""
    return Job(study.path / "models")


def job_notice(job: Job, what: str) -> bool:
    """Show the progress of a job that trains ``what``, or why it stopped. True while it runs."""
    status = job.status()
    if status is None or status.state == "done":
        return False
    if status.active:
        with st.container(border=True):
            st.markdown(f"Training the {what}. You can leave this page or close the tab: the work goes on.")
            job_progress(job, what)
    elif status.state == "failed":
        st.error(f"Training the {what} failed. {plain(status.message)}", icon=":material/error:")
    else:
        st.info(f"Training the {what} was cancelled. Any model that was finished is kept.")
    return status.active


def models_answer(study: StudyFolder) -> str:
    others = len(study.manifest.models) - 1
    rest = "It can switch to another below." if others else "A new one can learn from what your registrars have coded."
    return f"This study codes with **model {plain(study.model.name)}**. {rest}"


def show_models(study: StudyFolder) -> None:
    listing = list_models(study)
    st.html(words.as_html(words.models_table(listing)))
    download(listing, "study-models")
    if others := listing["model"][~listing["active"]].tolist():
        st.subheader("Switch to another model", anchor=False)
        _switch(study, selection.choose("Model", "candidate", {name: name for name in reversed(others)}, width=260))
    st.subheader("Train a new model", anchor=False)
    if not job_notice(retraining_job(study), "new model"):
        _training_form(study)


def _switch(study: StudyFolder, name: str) -> None:
    other = _open_model(study, name)
    st.caption(plain(" ".join(other.model.retraining_account) or "The study's first model."))
    found = _prospect(study, other, study.policies.active_name(), other.policies.active_name())
    st.markdown(plain(words.prospect_sentence(found, name)))
    with st.container(horizontal=True):
        choices = {"part": None, "look": "Fixed and broken", "model": OWN + name, "against": OWN + study.model.name}
        st.button("See what it fixes and breaks", on_click=close_folder, kwargs=choices)
        # The key names both models, so that a click can't land on a choice that has changed meanwhile.
        key = f"promote-{study.model.name}-{name}"
        clicked = st.button(f"Code with model {plain(name)}", key=key, type="primary")
    st.caption("New reports get its codes. Earlier codes, queues and decisions stay, and you can switch back here.")
    if clicked:
        with showing_errors():
            promote(study, name)
            with suppress(StudyError):  # A job that is running goes on to the new model.
                Job(study.path).start()
            st.rerun()
    if len(study.manifest.batches) > 1 and st.toggle("What would it have done on recent nights?"):
        with progress_bar() as progress:
            nights = recent_nights(study, other, progress)
        st.markdown(plain(words.nights_sentence(nights, name, study.model.name)))
        st.html(words.as_html(words.nights_table(nights)))
        st.caption(f"Each model follows its own policy. {words.NIGHTS_NOTE}")
        download(nights, "nights")


@cached(2)
def _open_model(study: StudyFolder, name: str) -> StudyFolder:
    return study.reopen(name)


@cached(4, spinner="Forecasting the active policy's goal")
def _prospect(study: StudyFolder, other: StudyFolder, *policies: str) -> SavedPolicy | Forecast | None:
    return prospect(study, other)


def _training_form(study: StudyFolder) -> None:
    st.markdown(
        "It learns from all that the first model did, from reviewed codes, and from the labels of added reports. "
        "Patients who test or certify a model never train one. Nothing changes until you switch to it."
    )
    if st.button("Add labelled reports first", icon=":material/upload_file:", type="tertiary"):
        go_to("data", data="Add a batch")
    with st.form("retrain", border=False):
        with st.container(horizontal=True):
            name = st.text_input("Name", f"v{len(study.manifest.models) + 1}", max_chars=40, width=260).strip()
            presets: dict[str | None, str] = {None: f"Those of model {study.model.name}"}
            presets |= [(preset, f"The {preset} preset") for preset in PRESETS]
            preset = st.selectbox("Settings", list(presets), format_func=presets.__getitem__, width=260)
        with st.container(horizontal=True):
            start = st.form_submit_button("Train it", type="primary", icon=":material/play_arrow:")
            count = st.form_submit_button("Count the labels first")
    with showing_errors():
        if count:
            with st.spinner("Counting"):
                st.markdown("\n".join(f"- {plain(note)}" for note in gather_lessons(study).notes))
        if start:
            check_model_name(study.manifest, name)
            retraining_job(study).start_beside(RetrainingRequest(study=study.path, name=name, preset=preset))
            st.rerun()
