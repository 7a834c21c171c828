"""What to label next: the rare codes, and the uncoded reports that would teach the model most."""

import streamlit as st

from dac_core.dashboard.common.charts import show_chart
from dac_core.dashboard.common.pieces import download, plain
from dac_core.dashboard.reasons.focus import Focus, finder_of, say_none, shown_reasons
from dac_core.reasons.causes.shares import most_instructive, rare_codes
from dac_core.views.disagreements import rare_codes_chart
from dac_core.views.reasons import titled
from dac_core.views.words import counted, listed
from dac_core.workflows.reasons import reason_listing

_CODES_IN_THE_CHART = 12
_REPORTS_SHOWN = 50


def show_labelling(focus: Focus) -> str:
    """Gives a sentence for the top of the page."""
    if focus.rows.empty:
        say_none(focus)
        return ""
    view, scored, table = focus.view, focus.view.scored, shown_reasons(focus)
    if len(focus.untested):
        return ""
    code_counts = finder_of(view.study).precedents(focus.task).code_counts
    st.header("Rare codes", anchor=False)
    rare = rare_codes(table, code_counts)
    if rare.empty:
        st.info("No report here fails for a rare code.")
    else:
        st.caption("Beside each code: its training reports, at all sites. A common code can still be rare at one site.")
        show_chart(rare_codes_chart(rare.head(_CODES_IN_THE_CHART), focus.label), "rare-codes")
        download(rare.assign(name=[view.study.names.name(focus.task, code) for code in rare["code"]]), "rare-codes")
    st.header("Uncoded reports that would teach most", anchor=False)
    uncoded = table[~scored.labelled[focus.task].loc[table.index]]
    rows = most_instructive(uncoded, scored.scores.predicted[focus.task], scored.column("registry"), code_counts)
    if rows.empty:
        st.info(
            "Every report here that more labels would help is coded already. Add uncoded reports on the Data page, "
            "and choose them in the sidebar."
        )
    else:
        st.caption("Code them from the top. Reports that would teach the same thing are spread down the list.")
        listing = reason_listing(view.triaged, focus.task, table.loc[rows])[["report_id", "site", "reason", "evidence"]]
        shown = listing.head(_REPORTS_SHOWN).assign(
            reason=titled(listing["reason"]), site=listing["site"].map(view.site_label)
        )
        st.dataframe(shown.set_axis(["Report", "Site", "Reason", "Evidence"], axis=1), hide_index=True)
        download(listing, "reports-to-label", f"Download the list of {counted(len(rows), 'report')}")
    first = [f"**{plain(focus.label(code))}**" for code in rare["code"].head(2)]
    return f"More labels would help most for {listed(first)}." if first else ""
