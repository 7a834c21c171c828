"""What guards a policy without labels: the checks for drift, and the diagnosis rules."""

from functools import partial

import streamlit as st

from dac_core.dashboard.common import selection
from dac_core.dashboard.common.charts import show_chart
from dac_core.dashboard.common.pieces import download, plain, showing_errors
from dac_core.dashboard.common.view import View, cached
from dac_core.dashboard.thresholds.certifying import fill_in_goal
from dac_core.reports.files import Upload
from dac_core.store.diagnoses import Switch
from dac_core.store.manifest import TRAINING_BATCH
from dac_core.store.study import StudyFolder
from dac_core.triage.drift import FALSE_ALARM_RATE, SMALLEST_SHIFT, Drift
from dac_core.triage.policy import Policy
from dac_core.views.failures import drift_chart, drift_frame, drift_table
from dac_core.views.guarantee import check_title, drift_warning, too_few_sentence
from dac_core.views.screen import rules_frame, rules_table, state_sentence
from dac_core.views.words import counted, task_title
from dac_core.workflows.drift import ReportSet, comparable_sets, drift_from_calibration

_SWITCH_TITLES: dict[Switch, str] = {"auto": "On if they fit this study", "on": "On", "off": "Off"}


def warn_of_drift(view: View) -> None:
    """For any page that shows an added batch."""
    if view.batch == TRAINING_BATCH:
        return
    if warning := drift_warning(_drift(view.study, view.saved_policy, ReportSet(view.batch)), view.saved_policy):
        st.warning(plain(warning), icon=":material/warning:")


def drift_tab(view: View) -> str:
    sources = comparable_sets(view.study)
    if not sources:
        return "There are no reports to compare with the calibration reports. Add a batch on the Data page."
    by_key = {source.key: source for source in sources}
    left, right = st.columns(2, gap="large")
    with left:
        titles = {source.key: title for source, title in sources.items()}
        default = view.batch if view.batch in by_key else None
        source = by_key[selection.choose("Compare with the calibration reports", "compare", titles, default=default)]
        drift = _drift(view.study, view.saved_policy, source)
        if drift.checks:
            _checks(view, drift)
        if drift.outside_scope:
            st.caption(
                f"Held as outside the policy's scope, and not compared: {counted(drift.outside_scope, 'report')}."
            )
        if drift.calibrating and drift.checks:
            st.caption(f"Of the calibration patients, and not compared: {counted(drift.calibrating, 'report')}.")
    name = plain(sources[source])
    if not drift.checks:
        return f"**{name}**. {too_few_sentence(drift)}"
    with right:
        _detail(view, drift)
    if not drift.alarms:
        return f"**{name}**: no sign of drift from the calibration reports. Only labels can show that accuracy holds."
    with left:
        if source.registry or source.batch != TRAINING_BATCH:
            st.button("Recalibrate on these reports", on_click=_prepare_recalibration, args=(view, source))
    return f"**{name}**. {plain(drift_warning(drift, view.saved_policy))}"


def _checks(view: View, drift: Drift) -> None:
    st.html(drift_table(drift.checks, view.saved_policy))
    st.caption(
        f"On one report each of {counted(drift.patients, 'patient')}, without labels. The shift is the share of "
        f"reports that would have to change for the two sets to match. An alarm takes a shift of {SMALLEST_SHIFT:.0%}, "
        f"and a p-value under {FALSE_ALARM_RATE:g} over the number of checks."
    )
    download(drift_frame(drift.checks, view.saved_policy), "drift")


def _detail(view: View, drift: Drift) -> None:
    checks = {check_title(check, view.saved_policy): check for check in drift.checks}
    worst = max(checks, key=lambda title: (checks[title].alarm, checks[title].shift))
    title = selection.choose("Look at", "signal", {title: task_title(title) for title in checks}, default=worst)
    axis = {"length": "Words in a report", "unknown words": "Share of words that the model doesn't know"}
    name_class = partial(view.study.names.label, checks[title].task)
    show_chart(drift_chart(checks[title], axis.get(title, task_title(title)), name_class), "drift")


def _prepare_recalibration(view: View, source: ReportSet) -> None:
    """Fill in the active policy's whole goal, for these reports."""
    batch = None if source.batch == TRAINING_BATCH else source.batch
    selection.remember(tab="Certify", **{"certify-for": source.own_registry(view.study), "certify-on": batch})
    if saved := view.study.policies.saved(view.saved_policy.name):
        fill_in_goal(saved.certificate.goal)


@cached(32)
def _drift(study: StudyFolder, policy: Policy, source: ReportSet) -> Drift:
    return drift_from_calibration(study, policy, source.reports(study))


def rules_tab(view: View) -> str:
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
