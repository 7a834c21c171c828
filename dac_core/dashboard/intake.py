"""The Intake page: each night's and each lab's counts, what needs attention, and taking reports in or back."""

import streamlit as st

from dac_core.dashboard.common import selection
from dac_core.dashboard.common.charts import show_chart
from dac_core.dashboard.common.pieces import download, plain, progress_bar, show_table, showing_errors
from dac_core.dashboard.data.sources import typed_path
from dac_core.dashboard.data.studies import explain_in_background
from dac_core.errors import InputError
from dac_core.registry.nights import labs_of
from dac_core.store.manifest import now
from dac_core.store.study import StudyFolder
from dac_core.views import intake as views
from dac_core.views.review import local_time
from dac_core.views.words import counted, listed
from dac_core.workflows.intake import IntakeLog, take_back, take_in_files

_SAID = "intake-said"
_DAYS_OF_SILENCE = 5  # longer than a holiday weekend


def headline(log: IntakeLog) -> str:
    if not log.standing:
        return "Nothing has been taken in yet. Give a folder of reports below, or run `dac intake` each night."
    last = log.standing[max(log.standing)]
    brought = f"**{counted(last.brought, 'report')}**" + (f": {views.outcome_words(last)}" if last.brought else "")
    backlog = views.backlog_sentence(log.backlog, now())
    return f"The last intake, at {local_time(last.time)}, brought {brought}. {backlog}"


def warnings(log: IntakeLog) -> None:
    if _SAID in st.session_state:
        said, intake = st.session_state.pop(_SAID)
        # Green only if all could be read.
        if intake and intake.unreadable:
            st.warning(plain(said), icon=":material/warning:")
        elif intake and (intake.unfinished_files or not intake.brought):
            st.info(plain(said), icon=":material/info:")
        else:
            st.success(plain(said), icon=":material/check:")
    intakes = list(log.standing.values())
    with_reports = [intake for intake in intakes if intake.brought]
    found = []
    if with_reports and (days := (now() - with_reports[-1].time).days) >= _DAYS_OF_SILENCE:
        found.append(f"**No report has come for {days} days.** Check that the nightly job runs.")
    if quiet := [
        f"{plain(lab.name)} (last on {lab.last.astimezone():%Y-%m-%d})" for lab in labs_of(intakes) if lab.quiet
    ]:
        found.append(f"**Gone quiet:** {listed(quiet)}.")
    if with_reports and with_reports[-1].drift:
        found.append(f"**Drift.** {plain(with_reports[-1].drift)}")
    if intakes and (lines := views.file_lines(intakes[-1])):
        found.append("**Files that the last intake left:**\n" + "\n".join(f"- {plain(line)}" for line in lines))
    if intakes and intakes[-1].assumed:
        found.append(plain(" ".join(intakes[-1].assumed)))
    for warning in found:
        st.warning(warning, icon=":material/warning:")


def nights(study: StudyFolder, log: IntakeLog) -> None:
    left, right = st.columns([3, 2], gap="medium")
    with left:
        if any(intake.brought for intake in list(log.standing.values())[-views.NIGHTS_DRAWN :]):
            show_chart(views.nights_chart(log.standing), "intakes")
        else:
            st.info("No recent intake has brought a report. Check the folder that it is given, and the remarks below.")
    with right:
        if log.backlog:
            show_chart(views.backlog_chart(log.backlog, now()), "backlog")
        else:
            st.info("No tumor waits for review, so there is no backlog to draw.")
    show_table(views.nights_table(log.intakes, log.taken_back), "intakes")
    _skipped(log)
    _taking_back(study, log)


def labs(log: IntakeLog) -> None:
    intakes = [intake for intake in log.standing.values() if intake.labs]
    if not intakes:
        st.info("No report has been taken in.")
        return
    show_chart(views.labs_chart(log.standing), "labs")
    table = views.labs_table(labs_of(intakes), intakes[-1])
    st.dataframe(table, hide_index=True)
    with st.container(horizontal=True):
        download(table, "labs")
        download(
            lambda: views.lab_nights_table(log.standing), "labs-by-night", "Download each lab's count for each night"
        )
    st.caption("A lab is quiet when, at its own pace, so long a silence had under one chance in a hundred.")


def taking_in(study: StudyFolder) -> None:
    st.subheader("Take in now", anchor=False)
    with st.form("intake-now", border=False), st.container(horizontal=True, vertical_alignment="bottom"):
        typed = st.text_input("A folder or file of reports on this computer")
        pressed = st.form_submit_button("Take in what is new", type="primary")
    st.caption(
        "Nothing in it is moved or changed. To upload files or choose their columns, use Add a batch on the Data page."
    )
    if pressed:
        with showing_errors():
            with st.spinner("Reading and coding the reports"), progress_bar() as progress:
                number, intake = take_in_files(study, [typed_path(typed)], progress=progress)
                if intake.batch:
                    explain_in_background(study)
            st.session_state[_SAID] = views.intake_lines(number, intake)[0], intake
            st.rerun()


def _skipped(log: IntakeLog) -> None:
    last = [intake.skipped for intake in log.standing.values()][-1:]
    table = views.skipped_table(log.standing)
    if any(last) or len(table):
        with st.expander("What was skipped as no pathology report"):
            if any(last):
                st.markdown("In the last intake:\n" + "\n".join(f"- {plain(line)}" for line in last[0]))
            if len(table):
                show_table(table, "skipped")


def _taking_back(study: StudyFolder, log: IntakeLog) -> None:
    titles = {
        number: f"{number}: {local_time(one.time)}, removes {counted(log.removable.get(number, 0), 'report')}"
        for number, one in reversed(log.standing.items())
        if one.brought or one.repeated
    }
    if not titles:
        return
    with st.expander("Take an intake back"), st.form("intake-back", border=False, clear_on_submit=True):
        st.caption(f"Its reports are erased from the study. The log keeps who did it, and why. {views.WHAT_STAYS}")
        number = st.selectbox("Intake", list(titles), index=None, format_func=titles.__getitem__)
        name, reason = st.text_input("Your name", selection.recall("reviewer")), st.text_input("Why")
        if st.form_submit_button("Take it back"):
            with showing_errors():
                if number is None:
                    raise InputError("Choose the intake to take back.")
                with st.spinner("Erasing its reports"):
                    taken_back = take_back(study, number, by=name, reason=reason)
                st.session_state[_SAID] = views.taken_back_sentence(number, taken_back), None
                st.rerun()
