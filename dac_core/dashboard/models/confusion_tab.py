"""Which codes a model mixes up, and the reports on which it does."""

from typing import Any

import pandas as pd
import streamlit as st

from dac_core.dashboard.common import selection
from dac_core.dashboard.common.pieces import clickable, download, plain
from dac_core.dashboard.models.opening import Focus
from dac_core.dashboard.models.report_list import show_reports
from dac_core.selective.answers import confusions
from dac_core.views.comparison import in_sentence
from dac_core.views.confusion import ELSEWHERE, FEW, all_classes, confusion_chart, most_confused
from dac_core.views.words import counted

_ANY_WRONG = "abstain"  # No class can have this name.


def confusion_tab(focus: Focus) -> None:
    cells = confusions(focus.standings.answers[focus.subject])
    errors = cells[cells["true"] != cells["predicted"]]
    st.markdown(_commonest_error(focus, errors))
    classes = all_classes(cells)
    if len(classes) > FEW:
        ways = {"confused": f"The {FEW} most confused codes", "all": f"All {len(classes):,} codes"}
        if selection.switch("Codes", "classes", ways, label_visibility="collapsed") == "confused":
            classes = most_confused(cells)
    ink = "#fafafa" if st.context.theme.type == "dark" else "#31333f"
    clickable(confusion_chart(cells, classes, focus.label, ink), "confusion", _open_cell)
    st.caption(
        "Each row adds up to 100% of a true code's reports: blue is right, pink wrong. Click a cell to read them."
    )
    named = {f"{side}_name": cells[side].map(focus.label) for side in ("true", "predicted")}
    download(cells.assign(**named), "confusions")
    _cell_reports(focus, cells, (errors if len(errors) else cells).iloc[0])


def _commonest_error(focus: Focus, errors: pd.DataFrame) -> str:
    if errors.empty:
        return f"There is no mistake by {in_sentence(focus.subject)} on these reports."
    first = errors.iloc[0]
    return (
        f"The commonest mistake of {in_sentence(focus.subject)} is to code **{plain(focus.label(first['true']))}** as "
        f"**{plain(focus.label(first['predicted']))}**: {first['reports']:,} of that code's "
        f"{counted(first['total'], 'report')}."
    )


def _open_cell(cell: dict[str, Any]) -> None:
    # They may lie off the screen, where a click would seem to do nothing.
    st.toast("That cell's reports are listed below the matrix.", icon=":material/arrow_downward:")
    selection.remember(true=cell["true"], coded=_ANY_WRONG if cell["predicted"] == ELSEWHERE else cell["predicted"])


def _cell_reports(focus: Focus, cells: pd.DataFrame, first: pd.Series) -> None:
    st.subheader("The reports in a cell", anchor=False)
    with st.container(horizontal=True):
        titles = {code: focus.label(code) for code in sorted(set(cells["true"]))}
        true = selection.choose("True code", "true", titles, default=first["true"])
        row = cells[cells["true"] == true].set_index("predicted")["reports"]
        titles = {str(code): f"{focus.label(str(code))} ({count:,})" for code, count in row.items()}
        wrong = row.drop(true, errors="ignore")
        if len(wrong):
            titles[_ANY_WRONG] = f"Any wrong code ({wrong.sum():,})"
        coded = selection.choose("Coded as", "coded", titles, default=next(iter(wrong.index), true))
    answers = focus.standings.answers[focus.subject]
    in_cell = (answers.truth == true) & (
        answers.predicted != true if coded == _ANY_WRONG else answers.predicted == coded
    )
    show_reports(focus, answers.truth.index[in_cell])
