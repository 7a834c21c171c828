"""One tumor at a time: its reports on the left, the decision on the right, and splitting or merging it."""

from collections.abc import Sequence

import streamlit as st

from dac_core.dashboard.common.pieces import plain, showing_errors
from dac_core.dashboard.reasons.focus import show_report_reasons
from dac_core.dashboard.review.session import OpenTumor, ReviewSession, coding_form
from dac_core.registry.coding import completed
from dac_core.registry.log import CONFLICT, Entry, conclusion_of, once_each
from dac_core.registry.primaries import Codes
from dac_core.registry.received import Received
from dac_core.registry.tumors import OPEN, Tumor
from dac_core.reports.names import CodeNames
from dac_core.reports.status import FINAL
from dac_core.views import review as views
from dac_core.views.highlights import highlighted_text, legend
from dac_core.views.outcomes import stated_html
from dac_core.views.words import listed, task_title
from dac_core.workflows.review import Review

_DETAILS = {"accession": "Accession", "registry": "Lab", "year": "Year"}
_STYLE = """<style>
.st-key-review-reports { display: grid; grid-template-columns: repeat(auto-fit, minmax(14rem, 1fr)); }
</style>"""
_SHORT_TEXT = 1200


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
                    f"**Primary {place}**, saved with this one: {plain(views.codes_text(codes, review.codebook.names))}"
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
        for report in tumor.reports:
            version = report.name if report.current else f"{report.name}, {report.status}"
            presets[f"Use the codes of {version}"] = completed({}, report.best_codes)
    if tumor.label_doubt:
        presets["Use the given codes"] = {task: tumor.cell(task) for task in tasks}
    return {title: codes for title, codes in presets.items() if codes}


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
    if doubt := views.label_doubt_text(tumor, names):
        st.markdown(f":red-badge[Label in doubt] {plain(doubt)}")
    if others:
        described = (plain(views.tumor_text(other, names, blind=tumor.is_blind)) for other in others)
        st.caption(f"**The patient also has** {' · '.join(described)}")
    if (decided := conclusion_of(tumor.seen)) and decided.status == CONFLICT:
        about = f" on {plain(listed(tasks))}" if (tasks := views.differences(tumor.seen)) else ""
        st.warning(f"These decisions disagree{about}. Yours will settle it.\n{_bullets(tumor.seen, names, tasks)}")
    elif decided:
        st.info(f"A new decision will replace this one.\n{_bullets(tumor.seen, names)}")


def _bullets(entries: Sequence[Entry], names: CodeNames, tasks: Sequence[str] = ()) -> str:
    return "\n".join(f"- {plain(views.entry_text(entry, names, tasks))}" for entry in once_each(entries))


def report_cards(review: Review, opened: OpenTumor) -> None:
    """The current reports come first, and last a correction that has taken a report to another tumor."""
    tumor, elsewhere = opened.tumor, {moved.report.row: moved.tumor for moved in opened.tumor.moved}
    reports = [*sorted(tumor.reports, key=lambda report: not report.current), *(one.report for one in tumor.moved)]
    texts = review.texts(reports)
    task, of_doubt = _choose_highlights(opened)
    st.html(_STYLE)
    with st.container(key="review-reports"):
        for report in reports:
            with st.container(border=True, gap="xsmall"):
                if report.row in elsewhere:  # It may be blind there, so nothing of the model's is shown.
                    where = f"tumor {elsewhere[report.row]} of patient {report.cell('patient_id') or 'not named'}"
                    st.markdown(f"**Report {plain(report.name)}** :blue-badge[Correction] Now in {plain(where)}")
                    st.html(highlighted_text(texts[report.row]))
                    continue
                _heading(review, tumor, report)
                triaged = review.triaged(tumor, report) if report.current else None
                if triaged and (stated := stated_html(triaged, report.row, review.codebook.names)):
                    with st.expander("What the text states", type="compact"):
                        st.html(stated)
                explanation = review.explanation(tumor, report, task, of_doubt=of_doubt)
                if explanation:
                    label = review.codebook.names.label(task, explanation.output, report.guess.get("behavior", ""))
                    st.html(legend(explanation, label))
                elif task in report.guess:
                    st.caption("No highlights yet: this report is still to be explained.")
                text = texts[report.row]
                height = 560 if len(text) * len(tumor.reports) > _SHORT_TEXT else "content"
                with st.container(height=height, border=False, key=f"review-text-{opened.screen.token}-{report.row}"):  # type: ignore[arg-type]
                    st.html(highlighted_text(text or "This report has no text.", explanation))


def report_reasons(review: Review, tumor: Tumor) -> None:
    """Why the model left each report to a person. A blind tumor has no decisions to show."""
    held = [report for report in tumor.cited if report.held]
    for report in held:
        if triaged := review.triaged(tumor, report):
            if len(tumor.reports) > 1:
                st.caption(f"Report {plain(report.name)}")
            study, text = review.study_of(report.queue), review.texts([report])[report.row]
            show_report_reasons(study, triaged, report.row, text, batch=report.queue.batch, tasks=triaged.policy.tasks)


def _heading(review: Review, tumor: Tumor, report: Received) -> None:
    status = "" if report.status == FINAL else f" :red-badge[{report.status.capitalize()}]"
    details = [f"{title}: {plain(value)}" for key, title in _DETAILS.items() if (value := report.cell(key))]
    st.markdown(f"**Report {plain(report.name)}**{status}")
    st.caption(" · ".join([*details, f"Taken in {report.queue.created.astimezone():%Y-%m-%d}"]))
    if not tumor.is_blind and len(tumor.reports) > 1:
        named = (
            "not reportable"
            if report.set_aside or report.no_cancer
            else views.report_codes(report, tumor, review.codebook.names)
        )
        st.caption(f"**{'Decided' if report.decided else 'Read'} as:** {plain(named or 'nothing that can be coded')}")


def _choose_highlights(opened: OpenTumor) -> tuple[str, bool]:
    """The task whose words are shaded, and whether for the model's doubt."""
    tumor = opened.tumor
    tasks = list(dict.fromkeys(task for report in tumor.cited for task in report.guess))
    if tumor.is_blind or not tasks:
        return "", False
    in_question = (
        task for one in tumor.cited for task in (*one.label_doubts, *(t for t in one.unsure if t in one.required))
    )
    with st.container(horizontal=True, vertical_alignment="center", gap="xsmall"):
        task = st.selectbox(
            "Highlight",
            tasks,
            format_func=lambda task: f"Highlight {task_title(task).lower()}",
            index=next((tasks.index(task) for task in in_question if task in tasks), 0),
            key=f"review-highlight-{opened.screen.token}",
            label_visibility="collapsed",
            width=175,
        )
        why = "Shade the words behind the model's doubt, not its code."
        return task, st.toggle("Show doubt", key="review-doubt", help=why)


@st.dialog("Split or merge", width="medium")
def split_or_merge(session: ReviewSession, opened: OpenTumor) -> None:
    """A dialog takes the keyboard. Every key has the token, so that no click can reach the next tumor."""
    tumor, token, names = opened.tumor, opened.screen.token, session.review.codebook.names
    with showing_errors():
        if len(tumor.reports) > 1:
            with st.form(f"review-split-{token}", border=False):
                st.markdown("**Reports that are of another tumor**")
                ticked = [
                    report.row
                    for report in tumor.reports
                    if st.checkbox(
                        plain(views.report_text(report, tumor, names)), key=f"review-split-{token}-{report.row}"
                    )
                ]
                if st.form_submit_button("Split them off"):
                    session.split(opened, ticked)
                    st.rerun()
        typed = st.text_input(
            "**Merge with another tumor.** Two labs can know one patient by different ids.",
            key=f"review-merge-{token}",
            placeholder="Its report or patient id, and Enter",
        ).strip()
        found = session.review.find(typed) if typed else session.review.others_of_patient(tumor)
        others = [other for other in found if other.id != tumor.id]
        if typed and not others:
            st.caption(f"No other tumor has the id {plain(typed)}.")
        for other in others:
            title = plain(views.tumor_text(other, names, blind=tumor.is_blind))
            if st.button(f"Merge with {title}", key=f"review-merge-{token}-{other.shown.rows}"):
                session.merge(opened, other)
                st.rerun()
