"""Which comparison is on screen, and what is worked out from it."""

from dataclasses import dataclass
from pathlib import Path

import streamlit as st

from dac_core.dashboard.common.view import View
from dac_core.dashboard.data.sources import typed_path
from dac_core.selective.bootstrap import difference
from dac_core.store.comparisons import PLAN, Comparison
from dac_core.workflows.compare.standings import Standings, standings


def ask_for_folder() -> str:
    """The typed path stays out of the URL, so that no link can make the dashboard open a folder."""
    with st.popover("Open a comparison", icon=":material/folder_open:"):
        typed = st.text_input("A folder that `dac compare` made", key="comparison-folder", persist_state="session")
        st.caption("Type or paste its path, and press Enter.")
    return typed.strip()


def close_folder_button() -> None:
    st.button(
        "Return to this study's comparison",
        on_click=lambda: st.session_state.update({"comparison-folder": ""}),
        icon=":material/close:",
        type="tertiary",
    )


def open_typed(typed: str) -> Comparison:
    return open_comparison(typed_path(typed))


def open_comparison(path: Path) -> Comparison:
    """Shared by all sessions, and opened anew when a fold has been added."""
    files = sorted([*path.glob(PLAN), *path.glob("scores/*/*.parquet")])
    return _open(path, tuple(file.stat().st_mtime_ns for file in files))


@st.cache_resource(max_entries=4, show_spinner=False)
def _open(path: Path, changed: tuple[int, ...]) -> Comparison:
    return Comparison(path)


@dataclass(frozen=True)
class Focus:
    """What the tabs look at: two of a comparison's models, on one task and split."""

    view: View
    comparison: Comparison
    task: str
    split: str
    subject: str
    reference: str
    accuracy: float

    @property
    def standings(self) -> Standings:
        return self._standings(self.task, self.accuracy, self.comparison.models)

    @property
    def pair(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys((self.subject, self.reference)))

    @property
    def of_open_study(self) -> bool:
        return self.comparison.plan.study_model_sha256 == self.view.study.model.sha256

    def accuracy_signs(self) -> dict[str, int]:
        """For each task, whether the subject is clearly more accurate than the reference, or clearly less."""
        each = {task: self._standings(task, None, self.pair) for task in self.comparison.splits[self.split]}
        return {
            task: difference(one.draws[self.subject], one.draws[self.reference], "micro_f").sign
            for task, one in each.items()
        }

    def label(self, code: str) -> str:
        return self.view.study.names.label(self.task, code)

    def _standings(self, task: str, accuracy: float | None, models: tuple[str, ...]) -> Standings:
        key = (str(self.comparison.path), self.comparison.plan.model_dump_json())
        return _cached_standings(key, task, self.split, accuracy, models, self.comparison)


@st.cache_resource(max_entries=48, show_spinner=False)
def _cached_standings(
    key: tuple[str, str],
    task: str,
    split: str,
    accuracy: float | None,
    models: tuple[str, ...],
    _comparison: Comparison,
) -> Standings:
    return standings(_comparison, task, split, accuracy=accuracy, models=models)
