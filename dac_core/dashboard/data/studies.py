"""What the open study holds, adding a batch to it, the jobs that make studies, and opening another."""

from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import pandas as pd
import streamlit as st

from dac_core.dashboard.common import selection
from dac_core.dashboard.common.pieces import download, job_progress, plain, progress_bar, show_table, showing_errors
from dac_core.dashboard.common.shell import use_study
from dac_core.dashboard.common.view import View, cached, open_folder
from dac_core.dashboard.data.reading import Checked, ask_for_reports
from dac_core.dashboard.data.sources import typed_path
from dac_core.errors import InputError, StudyError
from dac_core.jobs.job import Job, Status, all_jobs
from dac_core.progress import Progress
from dac_core.reports.identity import IDENTITY_COLUMNS, patient_keys
from dac_core.reports.names import CodeNames
from dac_core.reports.read import Read, Upload
from dac_core.store.manifest import MANIFEST, TRAINING_BATCH
from dac_core.store.study import StudyFolder
from dac_core.triage.outcomes import triage
from dac_core.views.intake import intake_lines
from dac_core.views.words import counted, listed
from dac_core.workflows.batches import add_batch
from dac_core.workflows.intake import take_in
from dac_core.workflows.library import demo_path, is_study, recently_used, studies_folder
from dac_core.workflows.predict import prediction_table

_LATEST_BATCHES = 10
_USES = {
    "train": "The model learnt from these",
    "tuning": "Steered training, and show what a threshold would do",
    "calibration": "Read only to certify thresholds",
    "test": "Measure accuracy on reports like those it learnt from",
    "external": "Measure accuracy at other labs or in later years",
}
# For a job's state: before its study exists, and after.
_RUNNING = (
    "Training {}. You can close this tab: the job goes on, and you will find it on this page.",
    "{} is ready to use, while its explanations fill in.",
)
_HEADLINES = {
    "done": ("{} is trained and explained.",) * 2,
    "cancelled": (
        "Training {} was cancelled, and no study was made.",
        "Explaining {} was cancelled. The study can be used, and the rest explained later.",
    ),
    "failed": ("Training {} failed, and no study was made.", "Explaining {} failed, but the study can be used."),
}
_ADDED = "batch-added"
_LONGEST_TITLE = 60


def describe_study(view: View) -> None:
    study, model = view.study, view.study.model
    st.write(
        f"**{plain(study.path.name)}** codes {plain(listed(study.tasks))}. It was trained on "
        f"{model.created.astimezone():%Y-%m-%d} with the {plain(model.preset)} preset, and lies in this folder:"
    )
    st.code(str(study.path), language=None, wrap_lines=True)
    st.warning(
        "A study holds the full text of its reports, with their other columns, and its model holds their words. "
        "Store, copy and delete the folder as you would the patient records themselves.",
        icon=":material/lock:",
    )
    st.subheader("Splits", anchor=False)
    splits = _splits(study)
    numbers = dict.fromkeys(("Reports", "Patients"), st.column_config.NumberColumn(format="localized"))
    show_table(splits, "splits", column_config=numbers, width="content")
    st.subheader("Batches", anchor=False)
    _show_batches(view)
    st.subheader("Code names", anchor=False)
    _choose_code_names(study)


@cached(8)
def _splits(study: StudyFolder) -> pd.DataFrame:
    reports = study.reports(only=["role", *IDENTITY_COLUMNS])
    table = pd.DataFrame({"Reports": reports["role"].value_counts()})
    if "patient_id" in reports:
        table["Patients"] = patient_keys(reports)[reports["patient_id"] != ""].groupby(reports["role"]).nunique()
    table = table.reindex(list(_USES)).fillna(0).astype(int).assign(Use=pd.Series(_USES))
    return table.rename(index=str.capitalize).reset_index(names="Split")


def _show_batches(view: View) -> None:
    training, *added = view.study.manifest.batches
    if len(added) > _LATEST_BATCHES:
        st.caption(f"The latest {_LATEST_BATCHES} of {len(added):,} batches, and the one chosen in the sidebar.")
    for batch in dict.fromkeys([training, view.study.batch(view.batch), *added[: -_LATEST_BATCHES - 1 : -1]]):
        title = "The reports it was made from" if batch.name == TRAINING_BATCH else batch.title
        label = f"{title}: {counted(batch.rows, 'report')}, added on {batch.created.astimezone():%Y-%m-%d}"
        with st.expander(plain(label), icon=":material/fact_check:"):
            st.markdown("\n".join(f"- {plain(line)}" for line in batch.account) or "No account of the read was kept.")
            download_predictions(view, batch.name, "predictions")
            if batch.name == TRAINING_BATCH:
                st.caption("The predictions are those of the held-out reports.")


def open_another_study() -> None:
    st.write("Studies that you have made or opened are under *Study* in the sidebar. To add one, give its folder.")
    with st.form("open-study", border=False), st.container(horizontal=True, vertical_alignment="bottom"):
        typed = st.text_input("The study's folder")
        pressed = st.form_submit_button("Open", type="primary")
    st.caption("Studies that are trained on this page lie in:")
    st.code(str(studies_folder()), language=None, wrap_lines=True)
    if pressed:
        path = typed_path(typed)
        path = path.parent if path.name == MANIFEST else path
        if not is_study(path):
            raise StudyError(f"There is no study at {path}. A study's folder holds a file called {MANIFEST}.")
        open_folder(path).policies.find()  # A damaged study is refused before it becomes the one that opens first.
        open_study(path)


def _choose_code_names(study: StudyFolder) -> None:
    own = study.code_names
    st.write(
        f"This study shows codes with {'**your own** names, and else ' if own.has_own else ''}the built-in names. "
        "To change some, download the table, edit it, and upload it as CSV."
    )
    with st.container(horizontal=True, vertical_alignment="center"):
        download(lambda: names_table(study), "code_names", "Download the names")
        if own.has_own:
            st.button("Return to the built-in names", on_click=own.reset, type="tertiary")
    with st.form("code-names", clear_on_submit=True, border=False):
        file = st.file_uploader("A CSV with the columns task, code and name", type="csv")
        pressed = st.form_submit_button("Use these names")
    if pressed:
        if file is None:
            raise InputError("Upload a file of names first.")
        own.replace(Upload(file.name, file.getvalue()))
        st.rerun()


def names_table(study: StudyFolder) -> pd.DataFrame:
    """The names of the study's classes, and any that the user gave before, in the form that is read back."""
    names, built_in = study.names, CodeNames.load()
    classes = {(task, code) for task, codes in study.model.classes.items() for code in codes}
    # A histology is named together with its behavior.
    listed = {(task, code) for task, code in names.names if (task, code.partition("/")[0]) in classes}
    unlisted = classes - {(task, code.partition("/")[0]) for task, code in listed} - listed
    own = {key for key, name in names.names.items() if built_in.names.get(key) != name}
    rows = [
        (task, code, names.name(task, code), names.keywords.get(code, ""))
        for task, code in sorted(listed | unlisted | own)
    ]
    return pd.DataFrame(rows, columns=["task", "code", "name", "keyword"])


def show_jobs(current: Path, *, besides: Job | None) -> None:
    """A job that went well is news only until its study has been opened."""
    opened = {current, demo_path(), *recently_used()}
    for job in all_jobs():
        status = job.status()
        if status and job != besides and (status.state != "done" or (job.study not in opened and is_study(job.study))):
            job_card(job, current)


def job_card(job: Job, current: Path) -> None:
    if (status := job.status()) is None:
        return
    usable = is_study(job.study)
    with st.container(border=True, key=f"job-{job.name}"):
        without_study, with_study = _HEADLINES.get(status.state, _RUNNING)
        headline = (with_study if usable else without_study).format(f"**{plain(job.study.name)}**")
        with st.container(horizontal=True, vertical_alignment="center"), showing_errors():
            if status.state == "failed":
                st.error(f"{headline} {plain(status.message)}", icon=":material/error:")
            else:
                st.markdown(headline, width="stretch")
            _buttons(job, status, current, usable=usable)
        if status.active:
            job_progress(job, job.name)


def _buttons(job: Job, status: Status, current: Path, *, usable: bool) -> None:
    if usable and job.study != current and st.button("Open this study", key=f"open-{job.name}", type="primary"):
        open_study(job.study)
    if usable and status.state in ("failed", "cancelled") and st.button("Resume explaining", key=f"resume-{job.name}"):
        job.start()
        st.rerun()
    if not status.active:
        st.button("Dismiss", key=f"dismiss-{job.name}", on_click=job.forget, type="tertiary")


def open_study(path: Path) -> None:
    use_study(path)
    selection.go_to("overview")


class _Added(NamedTuple):
    batch: str  # blank if nothing was new
    lines: list[str]  # of its intake
    unreadable: int


def add_a_batch(view: View) -> None:
    st.write(
        f"Code new reports with the model of **{plain(view.study.path.name)}**, as a nightly intake does: what it has "
        "already is passed over, and what it holds back joins the review queue. The model doesn't learn from them."
    )
    checked = ask_for_reports("batch", view.study)
    if checked is None:
        return
    st.subheader("3\\. Add them", anchor=False)
    added: dict[object, _Added] = selection.belongings(selection.STUDY).setdefault(_ADDED, {})
    key = (view.study.model.created, checked.key)
    if key in added and added[key].batch not in (batch.name for batch in view.study.manifest.removed_batches):
        _show_added(view, *added[key])
    elif asked := _ask_how(view, checked):
        with st.spinner("Coding the reports"), progress_bar() as progress:
            batch, *_ = added[key] = _add(view.study, checked.read, *asked, progress)
            if batch:
                explain_in_background(view.study)
                selection.remember(batch=batch)
        st.rerun()


def explain_in_background(study: StudyFolder) -> None:
    with suppress(StudyError):  # A job that is running goes on to the new batch or model.
        Job(study.path).start()


def download_predictions(view: View, batch: str, place: str) -> None:
    def table() -> pd.DataFrame:
        return prediction_table(triage(view.study.explorable(batch), view.policy))

    download(table, f"{batch}-{place}", "Download the predictions")


def _ask_how(view: View, checked: Checked) -> tuple[str, bool] | None:
    """Once the button is pressed: the batch's title, and whether it is only to measure on."""
    if view.study.manifest.synthetic:
        st.warning("This study learnt from synthetic reports, so its codes for real ones can't be relied on.")
    with st.form("batch-add", border=False):
        to_measure = False
        if labelled := [task for task in view.study.tasks if task in checked.read.tasks]:
            st.caption(f"They have labels for {plain(listed(labelled))}, to compare with the model's codes.")
            to_measure = st.checkbox("Only to measure or certify on: keep them out of the queue and the export")
        else:
            st.caption("They have no labels for this study's data items, so their codes can't be checked.")
        with st.container(horizontal=True, vertical_alignment="bottom"):
            typed = st.text_input("Batch name", checked.name[:_LONGEST_TITLE], max_chars=_LONGEST_TITLE, width=360)
            label = f"Add {counted(len(checked.read.reports), 'report')}"
            if not st.form_submit_button(label, type="primary", icon=":material/add:"):
                return None
    title = " ".join(typed.split())
    if not title:
        raise InputError("Give the batch a name.")
    if title.casefold() in (batch.title.casefold() for batch in view.study.manifest.batches):
        raise InputError(f"This study already has a batch called '{title}'. If these are new, choose another name.")
    return title, to_measure


def _add(study: StudyFolder, read: Read, title: str, to_measure: bool, progress: Progress) -> _Added:
    unreadable = read.account.unreadable.total()
    if to_measure:
        return _Added(add_batch(study, read, title=title, progress=progress).name, [], unreadable)
    number, intake = take_in(study, read, title=title, progress=progress)
    return _Added(intake.batch, intake_lines(number, intake), unreadable)


def _show_added(view: View, name: str, lines: list[str], unreadable: int) -> None:
    if not name:
        st.info(f"The study has all of these already. {plain(' '.join(lines))}")
        return
    said = (
        f"Added **{plain(view.study.batch(name).title)}**. {plain(' '.join(lines))} Choose it under *Reports* in the "
        "sidebar at any time. Its explanations are made in the background."
    )
    if unreadable:
        st.warning(f"No text was found for {counted(unreadable, 'report')}. {said}", icon=":material/warning:")
    else:
        st.success(said, icon=":material/check:")
    with st.container(horizontal=True, vertical_alignment="center"):
        download_predictions(view, name, "codes")
        selection.link_to("reports", "Explore the reports")
        if lines:
            selection.link_to("review", "Review what was held")
