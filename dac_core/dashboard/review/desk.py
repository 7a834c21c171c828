"""One tumor at a time: its reports on the left, and the decision on the right."""

from collections.abc import Sequence

import streamlit as st

from dac_core.dashboard.common.pieces import plain
from dac_core.dashboard.review.form import OpenTumor, coding_form
from dac_core.dashboard.review.regrouping import split_or_merge
from dac_core.dashboard.review.report_cards import report_cards, report_reasons
from dac_core.dashboard.review.session import ReviewSession
from dac_core.registry.coding import completed
from dac_core.registry.log import CONFLICT, Entry, conclusion_of, once_each
from dac_core.registry.primaries import Codes
from dac_core.registry.received import Received
from dac_core.registry.tumors import OPEN, Tumor
from dac_core.reports.names import CodeNames
from dac_core.views.review import codes_text, differences, entry_text, label_doubt_text, tumor_text
from dac_core.views.words import listed


def desk(session: ReviewSession, name: str) -> None:
    """Work through a list. Any other tumor can be looked up and decided too."""
    review = session.review
    with st.container(horizontal=True, vertical_alignment="center"):
        last_action = st.container()
        with st.form("review-look-up", clear_on_submit=True, border=False, width=330), st.container(horizontal=True):
            hint = "Report, patient or tumor id"
            wanted = st.text_input("Find any tumor", key="review-find", placeholder=hint, label_visibility="collapsed")
            asked = st.form_submit_button("Find :gray[:small[Alt+I]]")
        if st.button("Undo", shortcut="Alt+Z"):
            session.undo(name)
    last_action.caption(session.last_action)
    opened = session.current(name)
    if asked and wanted.strip():
        opened = _look_up(session, name, wanted.strip(), opened)
    if opened:
        tumor = opened.tumor
        left, right = st.columns([4, 3] if len(tumor.reports) + len(tumor.moved) > 1 else 2, gap="medium")
        with left:
            _context(session, opened)
            report_cards(review, opened)
        with right:
            for place, codes in enumerate(opened.screen.earlier, start=1):
                st.caption(
                    f"**Primary {place}**, saved with this one: {plain(codes_text(codes, review.codebook.names))}"
                )
            if opened.screen.earlier and st.button("Start again with one primary"):
                session.open(name, tumor, [tumor.shown.offer])
                st.rerun()
            coding_form(review, opened, _presets(tumor, review.codebook.tasks), session.answered)
            report_reasons(review, tumor)  # Last, so that nobody waits for them.
    elif not review.listed(name):
        st.success("Nothing is open in this list.", icon=":material/done_all:")
    else:
        st.info("The open tumors are with other reviewers, or out on worksheets.")
        if st.button("Take one anyway") and (taken := review.take_next(session.reviewer, name, from_others=True)):
            session.open(name, taken)
            st.rerun()


def _look_up(session: ReviewSession, name: str, wanted: str, opened: OpenTumor | None) -> OpenTumor | None:
    """Ids can repeat, and a patient can have several tumors, so asking again goes on to the next."""
    found = session.review.find(wanted)
    if not found:
        st.toast(f"No report, patient or tumor in this queue has the id {plain(wanted)}.")
        return opened
    place = next((at + 1 for at, tumor in enumerate(found) if opened and tumor.id == opened.tumor.id), 0) % len(found)
    if len(found) > 1:
        st.toast(f"Tumor {place + 1} of {len(found)} with that id. Ask again for the next.")
    return session.open(name, found[place])


def _presets(tumor: Tumor, tasks: Sequence[str]) -> dict[str, Codes]:
    presets = {f"Use {entry.reviewer}'s codes": entry.decision.codes for entry in tumor.seen}
    if not tumor.is_blind and len(tumor.reports) > 1:
        presets |= {f"Use the codes of {_version(one)}": completed({}, one.best_codes) for one in tumor.reports}
    if tumor.label_doubt:
        presets["Use the given codes"] = {task: tumor.cell(task) for task in tasks}
    return {title: codes for title, codes in presets.items() if codes}


def _version(report: Received) -> str:
    return report.name if report.current else f"{report.name}, {report.status}"


def _context(session: ReviewSession, opened: OpenTumor) -> None:
    tumor, names = opened.tumor, session.review.codebook.names
    others = session.review.others_of_patient(tumor)
    with st.container(horizontal=True, vertical_alignment="center"):
        patient = f" of patient {plain(tumor.cell('patient_id'))}" if tumor.cell("patient_id") else ""
        st.subheader(f"Tumor {plain(tumor.name)}{patient}", anchor=False)
        if st.button("Split or merge", shortcut="Alt+X"):
            split_or_merge(session, opened)
    if tumor.is_blind:
        st.markdown(":violet-badge[Blind] Code this tumor from its text alone.")
    elif tumor.reasons:
        badge = "Reopened because" if tumor.seen else "Held because"
        st.markdown(f":orange-badge[{badge}] {plain('; '.join(tumor.reasons))}")
    elif not tumor.status.startswith(OPEN):
        st.markdown(f":blue-badge[{tumor.status.capitalize()}] Your decision will take the place of this.")
    if opened.also_with:
        st.markdown(f":red-badge[In other hands] It is also open with {plain(listed(opened.also_with))}.")
    if doubt := label_doubt_text(tumor, names):
        st.markdown(f":red-badge[Label in doubt] {plain(doubt)}")
    if others:
        described = (plain(tumor_text(other, names, blind=tumor.is_blind)) for other in others)
        st.caption(f"**The patient also has** {' · '.join(described)}")
    if (decided := conclusion_of(tumor.seen)) and decided.status == CONFLICT:
        about = f" on {plain(listed(tasks))}" if (tasks := differences(tumor.seen)) else ""
        st.warning(f"These decisions disagree{about}. Yours will settle it.\n{_bullets(tumor.seen, names, tasks)}")
    elif decided:
        st.info(f"A new decision will replace this one.\n{_bullets(tumor.seen, names)}")


def _bullets(entries: Sequence[Entry], names: CodeNames, tasks: Sequence[str] = ()) -> str:
    return "\n".join(f"- {plain(entry_text(entry, names, tasks))}" for entry in once_each(entries))
