"""What the open study holds and where it lies, the names of its codes, and opening another study."""

import pandas as pd
import streamlit as st

from dac_core.dashboard.common.caching import cached
from dac_core.dashboard.common.pieces import download, plain
from dac_core.dashboard.common.view import View, open_folder
from dac_core.dashboard.data.batches import download_predictions
from dac_core.dashboard.data.job_cards import open_study
from dac_core.dashboard.data.sources import typed_path
from dac_core.errors import InputError, StudyError
from dac_core.reports.identity import IDENTITY_COLUMNS, patient_keys
from dac_core.reports.names import CodeNames
from dac_core.reports.read import Upload
from dac_core.store.manifest import MANIFEST, TRAINING_BATCH
from dac_core.store.study import StudyFolder
from dac_core.views.words import counted, listed
from dac_core.workflows.library import is_study, studies_folder

_LATEST_BATCHES = 10
_USES = {
    "train": "The model learnt from these",
    "tuning": "Steered training, and show what a threshold would do",
    "calibration": "Read only to certify thresholds",
    "test": "Measure accuracy on reports like those it learnt from",
    "external": "Measure accuracy at other labs or in later years",
}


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
    st.dataframe(splits, hide_index=True, column_config=numbers, width="content")
    download(splits, "splits")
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
