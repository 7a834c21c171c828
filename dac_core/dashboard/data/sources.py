"""Where reports and labels come from: an upload, a path on this computer, or the public TCGA reports."""

import os
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass
from pathlib import Path
from textwrap import shorten
from typing import Any, TypeVar

import streamlit as st
from streamlit.runtime.uploaded_file_manager import UploadedFile

from dac_core.dashboard.common import selection
from dac_core.dashboard.common.pieces import plain, progress_bar, showing_errors
from dac_core.errors import InputError
from dac_core.files import make_private_folder
from dac_core.locations import home
from dac_core.reports import tcga
from dac_core.reports.files import as_sources
from dac_core.reports.formats.choose import needs_encoding
from dac_core.reports.read import Source, Upload

UPLOAD, PATH = "Upload", "A path on this computer"
_ENCODINGS = {
    "windows-1252": "Western European",
    "windows-1250": "Central European",
    "windows-1251": "Cyrillic",
    "windows-1253": "Greek",
    "windows-1254": "Turkish",
    "windows-1257": "Baltic",
    "iso-8859-2": "Latin-2",
}
_KEPT = "data-kept"

Value = TypeVar("Value")
TCGA = "The public TCGA reports"


@dataclass(frozen=True)
class Given:
    """Files that the user gave. The key changes when they do."""

    name: str
    key: Hashable
    source: Callable[[], Source]


def as_uploads(files: Sequence[UploadedFile]) -> list[Upload]:
    return [Upload(file.name, file.getvalue()) for file in files]


def ask_for_uploads(label: str, key: str, **options: Any) -> Given | None:
    """The files last given under ``key``. Streamlit's own field forgets them whenever it is out of sight."""
    given = selection.belongings(selection.STUDY)
    shown = st.file_uploader(
        label, accept_multiple_files=True, key=key, on_change=given.pop, args=(key, None), **options
    )
    if shown and key not in given:
        files = as_uploads(shown)
        names = shorten(", ".join(file.name for file in files), 100, placeholder=" …")
        given[key] = Given(files[0].name, tuple(file.file_id for file in shown), lambda: files), names
    last: tuple[Given | None, str] = given.get(key, (None, ""))
    uploads, names = last
    if uploads and not shown:
        with st.container(horizontal=True, vertical_alignment="center"):
            st.caption(f"Using {plain(names)}, uploaded earlier. New files replace them.", width="content")
            st.button("Forget them", key=f"forget-{key}", on_click=given.pop, args=(key, None), type="tertiary")
    return uploads


def choose_way(label: str, form: str, *more: str) -> str:
    ways = [UPLOAD, PATH, *more]
    return st.segmented_control(label, ways, default=UPLOAD, required=True, key=f"{form}-way", persist_state="session")


def ask_for_files(label: str, form: str, way: str, *, hint: str) -> Given | None:
    if way == UPLOAD:
        uploads = ask_for_uploads(label, f"{form}-files", label_visibility="collapsed")
        st.caption(hint)
        return uploads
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


def ask_for_encoding(form: str, key: Hashable, sources: Sequence[Callable[[], Source]]) -> str:
    """The name that the user gives, or "". The question only shows for files that raise it."""
    if not kept(f"{form}-encoding", key, lambda: any(needs_encoding(one()) for one in sources), "Looking at the files"):
        return ""
    chosen = st.selectbox(
        "Encoding",
        list(_ENCODINGS),
        index=None,
        format_func=lambda name: f"{name} ({_ENCODINGS[name]})" if name in _ENCODINGS else name,
        key=f"{form}-encoding",
        help="Some text is not Unicode. If its accented letters come out wrong, choose or type its encoding.",
        placeholder="windows-1252 is assumed",
        accept_new_options=True,
        persist_state="session",
        width=360,
    )
    return chosen or ""


def kept(name: str, key: Hashable, make: Callable[[], Value], doing: str) -> Value:
    """Slow work, done again only when its key changes. A refusal is kept too. Only this session sees it."""
    store: dict[str, tuple[Hashable, Any, str]] = selection.belongings(selection.STUDY).setdefault(_KEPT, {})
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
    store = selection.belongings(selection.STUDY).get(_KEPT, {})
    for name in [name for name in store if name.startswith(form)]:
        del store[name]


def ask_for_tcga() -> Given | None:
    """The joined table, once it is on this computer."""
    table = home() / "tcga.csv.gz"
    if table.exists():
        st.caption(plain(tcga.CREDIT))
        return on_disk(table)
    sources = tcga.public_sources()
    st.write("Real, labelled reports from GitHub. This is the only use of the internet, and none of your data is sent.")
    st.caption(plain(tcga.CREDIT))
    download = st.button("Download the TCGA reports", type="primary", icon=":material/cloud_download:")
    outcome = st.container()
    with st.expander("No internet here? Fetch the files by hand"):
        steps, _, _command = tcga.by_hand(sources).rpartition("\n")
        st.code(steps, language=None, wrap_lines=True)
        typed = st.text_input("The folder that holds them", key="tcga-folder")
        by_hand = st.button("Use these files")
    if download or by_hand:
        with outcome:
            try:
                folder = typed_path(typed) if by_hand else None
                make_private_folder(table.parent)
                with progress_bar() as progress:
                    tcga.download_tcga(table, progress=progress, source_folder=folder, sources=sources)
                st.rerun()
            except InputError as error:
                cause = str(error).removesuffix(tcga.by_hand(sources))
                st.error(plain(f"{cause} How to fetch the files by hand is below."), icon=":material/cloud_off:")
    return None
