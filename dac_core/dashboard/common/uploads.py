"""Uploads that outlast their field. Streamlit's own forgets its files whenever it is out of sight."""

from collections.abc import Sequence
from dataclasses import dataclass
from textwrap import shorten
from typing import Any

import streamlit as st
from streamlit.runtime.uploaded_file_manager import UploadedFile

from dac_core.dashboard.common import selection
from dac_core.dashboard.common.pieces import plain
from dac_core.reports.read import Upload


@dataclass(frozen=True)
class Uploads:
    files: list[Upload]
    ids: tuple[str, ...]  # change when the files do


def as_uploads(files: Sequence[UploadedFile]) -> list[Upload]:
    return [Upload(file.name, file.getvalue()) for file in files]


def ask_for_uploads(label: str, key: str, **options: Any) -> Uploads | None:
    """The files last given under ``key``, until the user removes them or opens another study."""
    kept = selection.belongings(selection.STUDY)
    shown = st.file_uploader(
        label, accept_multiple_files=True, key=key, on_change=kept.pop, args=(key, None), **options
    )
    if shown and key not in kept:
        kept[key] = Uploads(as_uploads(shown), tuple(file.file_id for file in shown))
    uploads: Uploads | None = kept.get(key)
    if uploads and not shown:
        with st.container(horizontal=True, vertical_alignment="center"):
            names = shorten(", ".join(file.name for file in uploads.files), 100, placeholder=" …")
            st.caption(f"Using {plain(names)}, uploaded earlier. New files replace them.", width="content")
            st.button("Forget them", key=f"forget-{key}", on_click=kept.pop, args=(key, None), type="tertiary")
    return uploads
