"""Which comparison is on screen, and what is worked out from it."""

from dataclasses import dataclass
from pathlib import Path

import streamlit as st

from dac_core.dashboard.common.caching import cached
from dac_core.dashboard.common.view import View
from dac_core.dashboard.data.sources import typed_path
from dac_core.selective.standings import Standings
from dac_core.store.comparisons import ComparisonFolder
from dac_core.store.study import StudyFolder
from dac_core.workflows.compare.opening import OpenComparison, alternatives_of, open_folder, open_study_comparison

_FOLDER, _TYPED = "comparison-folder", "comparison-folder-typed"


def ask_for_folder() -> str:
    """The path stays out of the URL, so that no link can make the dashboard open a folder.

    It is taken from the field only when that is submitted: a closed popover's field sends its old text with any click.
    """
    with st.popover("Open a comparison", icon=":material/folder_open:"), st.form("open-comparison", border=False):
        typed = st.text_input("A folder that `dac compare` made", key=_TYPED, placeholder="Type or paste its path")
        if st.form_submit_button("Open"):
            st.session_state[_FOLDER] = typed.strip()
    return str(st.session_state.get(_FOLDER, ""))


def close_folder_button() -> None:
    st.button(
        "Return to this study's comparison",
        on_click=lambda: st.session_state.pop(_FOLDER, None),
        icon=":material/close:",
        type="tertiary",
    )


def open_typed(typed: str) -> OpenComparison:
    path = typed_path(typed)
    return _open_folder(path, ComparisonFolder(path).stamp)


def open_own(study: StudyFolder) -> OpenComparison:
    return _open_own(study, alternatives_of(study).stamp)


@cached(2)
def open_model(study: StudyFolder, name: str) -> StudyFolder:
    return StudyFolder(study.path, name)


@cached(2)
def _open_folder(path: Path, stamp: tuple[int, ...]) -> OpenComparison:
    return open_folder(path)


@cached(2, spinner="Reading the models' scores")
def _open_own(study: StudyFolder, stamp: tuple[int, ...]) -> OpenComparison:
    return open_study_comparison(study)


@dataclass(frozen=True)
class Focus:
    """What the tabs look at: two of a comparison's models, on one task and split."""

    view: View
    comparison: OpenComparison
    of_open_study: bool
    task: str
    split: str
    subject: str
    reference: str
    accuracy: float

    @property
    def standings(self) -> Standings:
        return self.comparison.standings(self.task, self.split, self.accuracy)

    @property
    def pair(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys((self.subject, self.reference)))

    def label(self, code: str) -> str:
        return self.view.study.names.label(self.task, code)
