"""Editing the named reasons of a study."""

from collections.abc import Sequence

import pandas as pd
import streamlit as st

from dac_core.dashboard.common.pieces import download, showing_errors
from dac_core.reasons.concepts import Concept, parse_words
from dac_core.store.study import StudyFolder

_BLANKS = {"name": "", "words": "", "several_organs": False, "shorter_than": 0}


def offer_editing(study: StudyFolder) -> None:
    if st.button("Edit the reasons", icon=":material/edit:", type="tertiary"):
        _edit(study, study.concepts.load())


@st.dialog("Edit the reasons", width="large")
def _edit(study: StudyFolder, opened: tuple[Concept, ...]) -> None:
    """The table shows ``opened`` for as long as the dialog does: it would forget its edits if its data changed."""
    st.caption(
        "Name a reason of your own by its words. A report gets it, before any built-in reason, when removing those "
        r"words clearly lowers the doubt. A star stands for any ending, as in neoadjuv\*. Add one in the last row. "
        "They are kept with the study, for everyone who opens it."
    )
    columns = {
        "name": st.column_config.TextColumn("Reason"),
        "words": st.column_config.TextColumn("Words", width="large"),
        "several_organs": st.column_config.CheckboxColumn(
            "Several tumors", help="Also takes the reports that are held for several tumors."
        ),
        "shorter_than": st.column_config.NumberColumn(
            "Shorter than", min_value=0, step=1, help="Also takes reports with fewer words than this."
        ),
    }
    edited = st.data_editor(_as_table(opened), column_config=columns, num_rows="dynamic", hide_index=True)
    stored = study.concepts.load()
    if stored != opened:
        st.warning("Someone else has saved these reasons meanwhile, and yours are not saved yet. Theirs are:")
        st.dataframe(_as_table(stored), column_config=columns, hide_index=True)
    with st.container(horizontal=True):
        # A button for each stored version, so that a click replaces only what its user has seen.
        label = "Save" if stored == opened else "Replace theirs with mine"
        save = st.button(label, type="primary", key=f"save-reasons-{hash(stored)}")
        with st.popover("Return to the built-in reasons"):
            st.write("This deletes the reasons that anyone has named in this study. It can't be undone.")
            reset = st.button("Delete them for everyone", key=f"reset-reasons-{hash(stored)}")
        download(_as_table(stored), "named-reasons")
    if save or reset:
        with showing_errors():
            if save:
                study.concepts.save(_as_concepts(edited), edited_from=stored)
            else:
                study.concepts.reset()
            st.rerun()


def _as_table(concepts: Sequence[Concept]) -> pd.DataFrame:
    rows = [(each.name, " ".join(each.words), each.several_organs, each.shorter_than) for each in concepts]
    return pd.DataFrame(rows, columns=list(_BLANKS)).astype({name: type(blank) for name, blank in _BLANKS.items()})


def _as_concepts(table: pd.DataFrame) -> list[Concept]:
    concepts = [
        Concept(" ".join(name.split()), parse_words(words), bool(organs), int(shorter))
        for name, words, organs, shorter in table.fillna(_BLANKS).to_numpy()
    ]
    return [concept for concept in concepts if concept != Concept("")]
