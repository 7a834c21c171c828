"""The public TCGA reports, fetched on request."""

from pathlib import Path

import streamlit as st

from dac_core.dashboard.common.job_status import progress_bar
from dac_core.dashboard.common.pieces import plain
from dac_core.dashboard.data.sources import Given, on_disk, typed_path
from dac_core.errors import InputError
from dac_core.files import make_private_folder
from dac_core.locations import home
from dac_core.reports import tcga

TCGA = "The public TCGA reports"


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
                _fetch(table, sources, typed_path(typed) if by_hand else None)
            except InputError as error:
                cause = str(error).removesuffix(tcga.by_hand(sources))
                st.error(plain(f"{cause} How to fetch the files by hand is below."), icon=":material/cloud_off:")
    return None


def _fetch(table: Path, sources: tcga.PinnedFiles, folder: Path | None) -> None:
    make_private_folder(table.parent)
    with progress_bar() as progress:
        tcga.download_tcga(table, progress=progress, source_folder=folder, sources=sources)
    st.rerun()
