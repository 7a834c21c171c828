"""A site's reasons, ranked by the reviews that they cost; their editor; what to label next; and each lab's share."""

from collections.abc import Sequence
from functools import partial

import pandas as pd
import streamlit as st

from dac_core.dashboard.common import selection
from dac_core.dashboard.common.charts import clickable, clickable_figure, show_chart
from dac_core.dashboard.common.pieces import download, plain, showing_errors
from dac_core.dashboard.reasons.advice_panel import apply_changes
from dac_core.dashboard.reasons.focus import Focus, finder_of, say_none, shown_reasons
from dac_core.reasons.abstentions import ALL_SITES, browsing_sites
from dac_core.reasons.causes import catalogue
from dac_core.reasons.causes import shares as counting
from dac_core.reasons.concepts import Concept, parse_words
from dac_core.reports.coding_rules import CodingRule
from dac_core.store.study import StudyFolder
from dac_core.views import reasons as views
from dac_core.views.advice import rule_gives_up, rule_sentence
from dac_core.views.flows import UNTESTED, reasons_treemap
from dac_core.views.reasons import rare_codes_chart
from dac_core.views.words import counted, listed, percent
from dac_core.workflows.reasons import reason_listing

# The view that helps with a reason's action.
_NEXT_VIEWS = {
    catalogue.RIVAL_CODES: ("disagreements", "See the disagreements"),
    catalogue.RARE_CODE: ("label", "See what to label"),
    catalogue.UNFAMILIAR_WORDING: ("labs", "See which labs"),
    catalogue.DAMAGED_TEXT: ("labs", "See which labs"),
}
_BLANKS = {"name": "", "words": "", "several_organs": False, "shorter_than": 0}
_CODES_IN_THE_CHART = 12
_REPORTS_SHOWN = 50
_LABS_AT_FIRST = 15


def show_reasons(focus: Focus) -> str:
    if focus.rows.empty:
        say_none(focus)
        if focus.subject == "abstained":
            st.button("Look at its least confident reports", on_click=lambda: selection.remember(view="keywords"))
        _offer_editing(focus.view.study)
        return ""
    view, table = focus.view, shown_reasons(focus)
    if focus.site == ALL_SITES:
        _show_sites(focus, table)
    if table.empty:
        return ""
    shares = counting.reason_shares(table)
    clickable(
        views.shares_chart(shares, focus.subject), "reasons-chart", lambda bar: focus.list_reports(reason=bar["reason"])
    )
    if focus.task not in view.policy.tasks and focus.subject == "abstained":
        st.caption(f"The policy in force doesn't ask for {plain(focus.task)}, so this alone sends no report to review.")
    by_reason = {reason: table[table["reason"] == reason] for reason in shares["reason"]}
    examples = {reason: counting.example_of(reports) for reason, reports in by_reason.items()}
    texts = view.study.texts(view.batch, list(examples.values()))
    for reason, row in examples.items():
        _show_reason(focus, by_reason[reason], row, texts[row])
    with st.container(horizontal=True):
        if focus.untested.empty:  # Until then the file would lack reports, and the editor would be closed.
            listing = partial(reason_listing, view.triaged, focus.task, table)
            download(listing, "reasons", "Download each report's reason")
            _offer_editing(view.study)
    return "" if len(focus.untested) else views.reasons_summary(shares, lambda title: f"**{plain(title)}**")


def _show_sites(focus: Focus, table: pd.DataFrame) -> None:
    sites = browsing_sites(focus.view.scored)
    reasons = table["reason"].reindex(focus.sampled, fill_value=UNTESTED)
    if not sites.any():
        return
    with st.container(horizontal=True, vertical_alignment="center"):
        st.caption(
            f"Area counts {views.SUBJECT_NOUNS[focus.subject]}s, and a stronger colour is a larger share of the site's "
            "reports. **Click a reason** to list its reports, or a site to see it alone."
        )
        if focus.untested.empty:
            download(lambda: counting.reasons_by(table, sites).rename(columns={"group": "site"}), "reasons-by-site")
    figure = reasons_treemap(reasons, sites, partial(focus.view.study.names.label, "site"), focus.subject)
    match clickable_figure(figure, "treemap"):
        case [site, reason] if reason not in ("", UNTESTED):
            focus.list_reports(site=site, reason=reason)
        case [site, _]:
            selection.remember(site=site)
            st.rerun()


def _show_reason(focus: Focus, reports: pd.DataFrame, example: int, text: str) -> None:
    reason = str(reports["reason"].iloc[0])
    described = catalogue.describe(reason)
    about, shown = st.container(border=True).columns([2, 3], gap="medium")
    with about:
        st.subheader(f"{plain(described.title)}: {len(reports):,}", anchor=False)
        st.markdown(f"{plain(described.meaning)} {plain(views.codes_sentence(reports, focus.label))}")
        if action := reports["action"].mode()[0]:
            st.markdown(f"**What to do:** {plain(action)}.")
        with st.container(horizontal=True, gap="small"):
            if st.button(f"List {counted(len(reports), 'report')}", key=f"list-{reason}"):
                focus.list_reports(reason=reason)
            if reason in _NEXT_VIEWS:
                name, label = _NEXT_VIEWS[reason]
                st.button(label, key=f"next-{reason}", on_click=selection.remember, kwargs={"view": name})
            elif reason == catalogue.CAUTIOUS and st.button("Open Thresholds"):
                selection.go_to("thresholds")
        for rule in _rules_called_for(focus, reports) if reason == catalogue.RIVAL_CODES else ():
            said = f"{rule_sentence(rule, focus.view.study.names)}. {rule_gives_up(rule)}"
            if st.button(f"Add the rule {plain(rule)}", key=f"rule-{rule}", type="primary", help=plain(said)):
                apply_changes(focus.view, add=[rule])
    with shown:
        st.caption(f"For example, report {plain(focus.view.scored.reports.at[example, 'report_id'])}")
        st.html(views.evidence_html(reports.loc[[example]].iloc[0], text))


def _rules_called_for(focus: Focus, reports: pd.DataFrame) -> list[CodingRule]:
    """The proposed rules that some of these reports' rival codes would fall under."""
    rivals = set(zip(focus.view.scored.predicted_sites.loc[reports.index], reports["codes"], strict=True))
    proposed = finder_of(focus.view.study).proposed_rules(focus.task)
    return [rule for rule in proposed if (rule.site, "|".join(sorted([rule.code, rule.target]))) in rivals]


def _offer_editing(study: StudyFolder) -> None:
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


def show_labelling(focus: Focus) -> str:
    if focus.rows.empty:
        say_none(focus)
        return ""
    view, scored, table = focus.view, focus.view.scored, shown_reasons(focus)
    if len(focus.untested):
        return ""
    code_counts = finder_of(view.study).precedents(focus.task).code_counts
    st.header("Rare codes", anchor=False)
    rare = counting.rare_codes(table, code_counts)
    if rare.empty:
        st.info("No report here fails for a rare code.")
    else:
        st.caption("Beside each code: its training reports, at all sites. A common code can still be rare at one site.")
        show_chart(rare_codes_chart(rare.head(_CODES_IN_THE_CHART), focus.label), "rare-codes")
        download(rare.assign(name=[view.study.names.name(focus.task, code) for code in rare["code"]]), "rare-codes")
    st.header("Uncoded reports that would teach most", anchor=False)
    uncoded = table[~scored.labelled[focus.task].loc[table.index]]
    rows = counting.most_instructive(
        uncoded, scored.scores.predicted[focus.task], scored.column("registry"), code_counts
    )
    if rows.empty:
        st.info(
            "Every report here that more labels would help is coded already. Add uncoded reports on the Data page, "
            "and choose them in the sidebar."
        )
    else:
        st.caption("Code them from the top. Reports that would teach the same thing are spread down the list.")
        listing = reason_listing(view.triaged, focus.task, table.loc[rows])[["report_id", "site", "reason", "evidence"]]
        shown = listing.head(_REPORTS_SHOWN).assign(
            reason=views.titled(listing["reason"]), site=listing["site"].map(view.site_label)
        )
        st.dataframe(shown.set_axis(["Report", "Site", "Reason", "Evidence"], axis=1), hide_index=True)
        download(listing, "reports-to-label", f"Download the list of {counted(len(rows), 'report')}")
    first = [f"**{plain(focus.label(code))}**" for code in rare["code"].head(2)]
    return f"More labels would help most for {listed(first)}." if first else ""


def show_labs(focus: Focus) -> str:
    view, among = focus.view, focus.site_rows
    labs = view.scored.column("registry")
    if focus.subject == "wrong":
        among = among[view.triaged.item_outcomes(focus.task).loc[among].isin(["correct", "wrong"])]
    rates = counting.rates_by_lab(pd.Series(among.isin(focus.rows), index=among), labs)
    if rates.empty:
        named = (labs != "").any()
        st.info(
            f"No lab has {counting.FEWEST_REPORTS_A_LAB} reports here. Try all sites."
            if named
            else "These reports don't name their labs. A column named registry or lab would."
        )
        return ""
    every = len(rates) <= _LABS_AT_FIRST or selection.toggle(f"Show all {len(rates)} labs", "every-lab")
    shown = rates if every else rates.nlargest(_LABS_AT_FIRST, "reports").sort_index()
    st.caption(f"Labs with at least {counting.FEWEST_REPORTS_A_LAB} reports. **Click a bar** to list its reports.")
    clickable(
        views.lab_rates_chart(shown, focus.subject), "labs-chart", lambda bar: focus.list_reports(registry=bar["lab"])
    )
    download(rates, "rates-by-lab")
    table = shown_reasons(focus)
    if len(table := table[labs.loc[table.index].isin(shown["lab"])]):
        st.header("Each lab's reasons", anchor=False)
        cells, noun = counting.reasons_by(table, labs), views.SUBJECT_NOUNS[focus.subject]
        st.caption(f"The stronger the colour, the more of the lab's {noun}s. **Click a cell** for its reports.")
        ink = "#fafafa" if st.context.theme.type == "dark" else "#31333f"
        chart = views.reasons_heat_map(cells, str, subject=focus.subject, ink=ink)
        clickable(chart, "reasons-by-lab", lambda at: focus.list_reports(registry=at["group"], reason=at["reason"]))
        download(cells.rename(columns={"group": "lab"}), "reasons-by-lab")
    if len(rates) < 2:
        return ""
    high, low = (f"**{percent(lab.rate, 0)}** at {plain(lab.lab)}" for lab in (rates.iloc[0], rates.iloc[-1]))
    return f"By lab, the share runs from {low} to {high}."
