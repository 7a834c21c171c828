"""Thresholds: the diagnosis rules, their switch and the registry's own terms."""

import streamlit as st

from dac_core.dashboard.common.pieces import download, plain, showing_errors
from dac_core.dashboard.common.view import View
from dac_core.reports.files import Upload
from dac_core.store.diagnoses import Switch
from dac_core.views.screen import rules_frame, rules_table, state_sentence
from dac_core.views.words import counted

_SWITCH_TITLES: dict[Switch, str] = {"auto": "On if they fit this study", "on": "On", "off": "Off"}


def rules_tab(view: View) -> str:
    """Draw the tab, and give the sentence for the top of the page."""
    left, right = st.columns([3, 2], gap="large")
    with left:
        st.caption(
            "Apart from the model, each report's diagnosis is read as a registrar would. Under every policy, a report "
            "that isn't reportable is set aside, and one that is in doubt or contradicts the model is held."
        )
        if len(counts := rules_frame(view.triaged)):
            st.html(rules_table(counts, len(view.scored)))
            st.caption(f"Of the {counted(len(view.scored), 'report')} on these pages. A report may meet several rules.")
            download(counts, "rules")
        else:
            st.info("No rule holds any of these reports.")
    with right, st.container(border=True):
        _switch(view)
        _terms(view)
    return plain(state_sentence(view.study.diagnoses.switch, view.study.diagnoses.fit))


def _switch(view: View) -> None:
    diagnoses = view.study.diagnoses
    with st.form("rules-switch", border=False):
        place = list(_SWITCH_TITLES).index(diagnoses.switch)
        chosen = st.radio("The rules are", list(_SWITCH_TITLES), place, format_func=_SWITCH_TITLES.__getitem__)
        if view.saved_policy.certified:
            st.caption("After a change, the active policy's test is repeated. If it fails, nothing is coded.")
        if st.form_submit_button("Save for this study"):
            with showing_errors():
                diagnoses.set_switch(chosen)
                st.rerun()


def _terms(view: View) -> None:
    diagnoses = view.study.diagnoses
    hint = "A CSV file with the columns term, code (such as 8500/3) and, if wanted, site. It replaces the last one."
    with st.form("rules-terms", border=False, clear_on_submit=True):
        file = st.file_uploader(f"The registry's own tumor terms: {len(diagnoses.terms):,} so far", help=hint)
        if st.form_submit_button("Use these terms"):
            if file is None:
                st.error("Choose a file first.")
            else:
                _set_terms(view, Upload(file.name, file.getvalue()))
    if diagnoses.terms:
        st.download_button("Download the terms", diagnoses.terms_file.read_bytes, "terms.csv", type="tertiary")
        with st.popover("Remove the terms", type="tertiary"):
            if st.button(f"Remove {counted(len(diagnoses.terms), 'term')} for everyone"):
                _set_terms(view, None)


def _set_terms(view: View, upload: Upload | None) -> None:
    with showing_errors():
        view.study.diagnoses.set_terms(upload)
        st.rerun()
