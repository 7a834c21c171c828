"""A user's own reports: pasted, uploaded, or one of the examples. They live in the session's memory alone."""

from collections.abc import Sequence

import pandas as pd
import streamlit as st

from dac_core.dashboard.common import selection
from dac_core.dashboard.common.pieces import plain
from dac_core.dashboard.common.uploads import ask_for_uploads
from dac_core.dashboard.common.view import View
from dac_core.dashboard.data.sources import ask_for_encoding, forget_kept, kept
from dac_core.locations import EXAMPLE_REPORTS
from dac_core.reports.limits import REPORT_CHARACTERS
from dac_core.store.batches import truncation_lines
from dac_core.triage.scored import ScoredReports
from dac_core.workflows.predict import score_new
from dac_core.workflows.read import read_reports

FORMATS = "Text, PDF, Word, RTF, CSV, Excel, Parquet, JSON Lines, HL7, NAACCR XML, FHIR, or a zip of them."


def show_account(lines: Sequence[str], *, expanded: bool = False) -> None:
    with st.expander(plain(lines[0]), expanded=expanded, icon=":material/fact_check:"):
        st.markdown("\n".join(f"- {plain(line)}" for line in lines[1:]) or "Nothing was skipped.")


def own_reports(view: View) -> tuple[pd.Series, ScoredReports] | None:
    """The texts and their scores, or None until there is something to explain."""
    source = selection.switch("Source", "source", {"paste": "Paste", "upload": "Upload"}, label_visibility="collapsed")
    return _pasted(view) if source == "paste" else _uploaded(view)


def _pasted(view: View) -> tuple[pd.Series, ScoredReports] | None:
    text = st.text_area("Report text", key="pasted", height=150, persist_state="session", placeholder="Paste a report")
    with st.container(horizontal=True, vertical_alignment="center"):
        asked = st.button("Explain", type="primary")
        st.caption("or try a synthetic example:", width="content")
        for path in sorted(EXAMPLE_REPORTS.glob("*.txt")):
            example = {"pasted": path.read_text(encoding="utf-8")}
            title = path.stem.replace("_", " ").capitalize()
            st.button(title, on_click=st.session_state.update, args=(example,), type="tertiary")
    if len(text) > REPORT_CHARACTERS:
        st.error(f"That is over the limit of {REPORT_CHARACTERS:,} characters for one report.")
    elif text.strip():
        reports = pd.DataFrame({"report_id": ["pasted text"], "text": [text]}, dtype=str)
        with st.spinner("Loading the model"):
            return reports["text"], score_new(view.study, [reports])
    elif asked:
        st.info("The box is empty. Paste the text of a report first.")
    return None


def _uploaded(view: View) -> tuple[pd.Series, ScoredReports] | None:
    uploads, model = ask_for_uploads("Reports", "uploader", help=FORMATS), view.study.model
    if uploads is None:
        forget_kept("upload")
        st.caption(FORMATS)
        return None
    encoding = ask_for_encoding("upload", uploads.ids, [lambda: uploads.files])
    read = kept(
        "upload-read", (uploads.ids, encoding), lambda: read_reports(uploads.files, encoding=encoding), "Reading"
    )
    basis = (uploads.ids, encoding, view.study.stamp, model.sha256)
    scored = kept("upload-scores", basis, lambda: score_new(view.study, [read.reports]), "Scoring")
    show_account([*read.account.lines(), *truncation_lines(scored.reports["word_count"], model.max_words)])
    return read.reports["text"], scored
