"""Where reports and labels come from: an upload, or a path on this computer."""

import os
from collections.abc import Callable, Hashable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

import streamlit as st

from dac_core.dashboard.common.pieces import showing_errors
from dac_core.dashboard.common.uploads import ask_for_uploads
from dac_core.errors import InputError
from dac_core.reports.files import as_sources
from dac_core.reports.read import Source

UPLOAD, PATH = "Upload", "A path on this computer"
_KEPT = "data-kept"

Value = TypeVar("Value")


@dataclass(frozen=True)
class Given:
    """Files that the user gave. The key changes when they do."""

    name: str
    key: Hashable
    source: Callable[[], Source]


def choose_way(label: str, form: str, *more: str) -> str:
    ways = [UPLOAD, PATH, *more]
    return (
        st.segmented_control(label, ways, default=UPLOAD, required=True, key=f"{form}-way", persist_state="session")
        or UPLOAD
    )


def ask_for_files(label: str, form: str, way: str, *, hint: str) -> Given | None:
    if way == UPLOAD:
        uploads = ask_for_uploads(label, f"{form}-files", label_visibility="collapsed")
        st.caption(hint)
        return Given(uploads.files[0].name, uploads.ids, lambda: uploads.files) if uploads else None
    with st.container(horizontal=True, vertical_alignment="bottom"):
        typed = st.text_input(f"{label}: the path of a file or folder", key=f"{form}-path", persist_state="session")
        st.button("Read again", key=f"{form}-again", on_click=forget_kept, icon=":material/refresh:")
    st.caption(f"For big exports and whole folders. {hint}")
    # Shown here, so that the rest of the step is still drawn, and keeps its uploads.
    with showing_errors():
        return on_disk(typed_path(typed)) if typed.strip() else None
    return None


def typed_path(typed: str) -> Path:
    """Windows' "Copy as path" puts quotes around it."""
    bare = typed.strip().strip("\"'")
    if not bare:
        raise InputError("Type or paste a path.")
    return Path(os.path.abspath(os.path.expanduser(bare)))  # noqa: PTH100, PTH111 - pathlib raises on an unknown ~user


def on_disk(path: Path) -> Given:
    as_sources(path)
    facts = path.stat()
    return Given(path.name, (path, facts.st_mtime_ns, facts.st_size), lambda: path)


def kept(name: str, key: Hashable, make: Callable[[], Value], doing: str) -> Value:
    """Slow work, done again only when its key changes. A refusal is kept too. Only this session sees it."""
    store: dict[str, tuple[Hashable, Any, str]] = st.session_state.setdefault(_KEPT, {})
    if name not in store or store[name][0] != key:
        store.pop(name, None)  # Two big reads need not be in memory at once.
        with st.spinner(doing, show_time=True):
            try:
                store[name] = key, make(), ""
            except InputError as error:
                store[name] = key, None, str(error)
    value: Value = store[name][1]
    if refusal := store[name][2]:
        raise InputError(refusal)
    return value


def forget_kept(form: str = "") -> None:
    """Let go of what one form has read, or by default of everything."""
    store = st.session_state.get(_KEPT, {})
    for name in [name for name in store if name.startswith(form)]:
        del store[name]
