"""Certifying a policy, choosing the active one, and what guards it: the checks for drift and the diagnosis rules."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import streamlit as st

from dac_core.dashboard.common import selection
from dac_core.dashboard.common.charts import show_chart
from dac_core.dashboard.common.pieces import download, plain, show_table, showing_errors
from dac_core.dashboard.common.view import View, cached, reset_sliders
from dac_core.dashboard.thresholds.measuring import workload_panel
from dac_core.reports.files import Upload
from dac_core.selective.scores import SCORE_TITLES
from dac_core.store.manifest import TRAINING_BATCH
from dac_core.store.settings import Switch
from dac_core.store.study import StudyFolder
from dac_core.triage.certification import Forecast, Goal, Shortfall, usual_accuracy
from dac_core.triage.drift import FALSE_ALARM_RATE, SMALLEST_SHIFT, Drift
from dac_core.triage.policy import OWN_POLICY, Policy
from dac_core.triage.saved import SavedPolicy
from dac_core.views import guarantee
from dac_core.views.advice import alternative_phrase
from dac_core.views.failures import drift_chart, drift_frame, drift_table
from dac_core.views.guarantee import check_title, drift_warning, facts_table, too_few_sentence, tries_frame
from dac_core.views.outcomes import rules_frame, rules_table, state_sentence
from dac_core.views.words import counted, task_title
from dac_core.workflows.certify import Certification, certify_study, registries, required_tasks
from dac_core.workflows.evaluate import ReportSet, comparable_sets, drift_from_calibration

_LAST = "last-certification"
_FURTHER_CHOICES = ("certify-score", "certify-for", "certify-on", "without-sites", "without-labs")
_PICKER, _AWAITING = "active-policy", "policy-awaiting-a-yes"
_SWITCH_TITLES: dict[Switch, str] = {"auto": "On if they fit this study", "on": "On", "off": "Off"}


@dataclass(frozen=True)
class _Form:
    goal: Goal
    batches: tuple[str, ...]
    name: str | None

    def with_goal(self, **changes: Any) -> "_Form":
        return replace(self, goal=replace(self.goal, **changes))


@dataclass(frozen=True)
class _Attempt:
    request: _Form
    done: Certification | None  # None while a goal that promises little awaits the user's word


def certify_tab(view: View) -> str:
    saved = view.study.policies.saved(view.saved_policy.name)
    left, right = st.columns([2, 3], gap="large")
    with left, st.container(border=True):
        request = _ask(view)
        if st.button("Certify", type="primary", icon=":material/verified:", width="stretch") and request:
            _certify(view, request)
    with right:
        with st.container():
            _last_attempt(view, request)
        policy_panel(view, saved)
    if saved is None:
        return "Nothing is certified yet. Say what must be right, and how often, to get a threshold that promises it."
    if view.saved_policy.void:
        return "The active policy is void, and codes nothing. Certify again."
    workload_panel(replace(view, policy=view.saved_policy), view.saved_policy.tasks)
    return plain(guarantee.promise(saved.certificate.goal))


def fill_in_goal(goal: Goal) -> None:
    shares = {"least": goal.accuracy, "coverage": goal.coverage} if goal.coverage else {"accuracy": goal.accuracy}
    percents = {name: f"{share * 100:.10g}" for name, share in (shares | {"confidence": goal.confidence}).items()}
    percents["aim"] = "coverage" if goal.coverage else "accuracy"
    left_out = {"without-sites": "|".join(goal.without_sites), "without-labs": "|".join(goal.without_labs)}
    selection.remember(certify="|".join(goal.tasks), **percents, **left_out, **{"certify-score": goal.score})


def _ask(view: View) -> _Form | None:
    """None while a field is not filled in as it must be."""
    default = required_tasks(view.study)
    tasks = selection.choose_several("Data items that must all be right", "certify", view.task_titles, default=default)
    if not tasks:
        st.error("Choose at least one data item.")
    hint = "The least share of automatically coded reports that have all these data items right."
    coverage: float | None = 0
    if selection.switch("Aim for", "aim", {"accuracy": "An accuracy", "coverage": "A share coded"}) == "coverage":
        coverage = selection.choose_number("Share of reports to code (%)", "coverage", 75.0, 1.0, 99.9, step=1.0)
        hint = "You get the best accuracy that can be certified with that much coded, unless it is under this."
        least = 100 * usual_accuracy(1)
        accuracy = selection.choose_number("Least accuracy (%)", "least", least, 0.1, 99.99, step=0.5, help=hint)
    else:
        accuracy = selection.choose_number("Target accuracy (%)", "accuracy", 95.0, 0.1, 99.99, step=0.5, help=hint)
    hint = "At 95%, at most one certification in twenty promises an accuracy that isn't there."
    confidence = selection.choose_number("Confidence (%)", "confidence", 95.0, 50.0, 99.99, help=hint)
    in_use = any(selection.recall(choice) for choice in _FURTHER_CHOICES)
    with st.expander("Score, sites, labs and name", expanded=in_use):
        titles = {str(score): title for score, title in SCORE_TITLES.items()}
        chosen = selection.choose("Score", "certify-score", {"auto": "The one that best finds errors", **titles})
        batches = _choose_batches(view)
        registry = _choose_registry(view, batches)
        left_out = _choose_left_out(view)
        name = st.text_input("Save as", placeholder="Named after the goal", key="policy-name")
    if not tasks or accuracy is None or confidence is None or coverage is None:
        return None
    score = next((score for score in SCORE_TITLES if score == chosen), None)
    goal = Goal(tuple(tasks), round(accuracy / 100, 8), round(confidence / 100, 8), score, registry, *left_out)
    return _Form(replace(goal, coverage=round(coverage / 100, 8) or None), batches, name.strip() or None)


def _choose_batches(view: View) -> tuple[str, ...]:
    titles = {batch.name: batch.title for batch in view.study.manifest.batches if batch.name != TRAINING_BATCH}
    hint = "Batches from the Data page. Their labels must come from a random sample, not from the review queue."
    label = "Also calibrate on"
    return tuple(selection.choose_several(label, "certify-on", titles, default=(), help=hint)) if titles else ()


def _choose_registry(view: View, batches: tuple[str, ...]) -> str | None:
    counts = registries(view.study, batches)
    if counts.empty:
        return None
    titles = {"": "Any", **{str(name): f"{name} ({count:,} reports)" for name, count in counts.items()}}
    hint = "Certify on one lab's own labelled reports. The policy then holds every other lab's."
    return selection.choose("Lab", "certify-for", titles, help=hint) or None


def _choose_left_out(view: View) -> tuple[tuple[str, ...], tuple[str, ...]]:
    scored = view.study.explorable()
    sites = {site: view.site_label(site) for site in sorted(set(scored.predicted_sites.unique()) - {""})}
    labs = {lab: lab for lab in sorted(set(scored.column("registry").unique()) - {""})}
    return (
        tuple(selection.choose_several("Leave out the sites", "without-sites", sites, default=())) if sites else (),
        tuple(selection.choose_several("Leave out the labs", "without-labs", labs, default=())) if labs else (),
    )


def _certify(view: View, request: _Form, *, confirmed: bool = False) -> None:
    fill_in_goal(request.goal)
    with showing_errors():
        done = None
        if confirmed or not request.goal.promises_little:
            done = certify_study(view.study, request.goal, batches=request.batches, name=request.name)
            if not isinstance(done.result, Shortfall):
                reset_sliders(view.study.tasks)
        selection.belongings(selection.MODEL)[_LAST] = _Attempt(request, done)
        st.rerun()


def _last_attempt(view: View, on_screen: _Form | None) -> None:
    """What came of the last click, for as long as it is true of the form and the active policy."""
    kept = selection.belongings(selection.MODEL)
    last: _Attempt | None = kept.get(_LAST)
    if last is None:
        return
    result = last.done and last.done.result
    replaced = result and not isinstance(result, Shortfall) and result.name != view.saved_policy.name
    if replaced or last.request != on_screen:
        del kept[_LAST]
    elif last.done is None:
        _confirm(view, last.request)
    else:
        if isinstance(result, Shortfall):
            _out_of_reach(view, last.request, result, last.done.alternatives)
        else:
            st.success("Certified and saved. Predictions now follow this policy.", icon=":material/verified:")
        for note in last.done.notes:
            st.caption(note)


def _confirm(view: View, request: _Form) -> None:
    goal = request.goal
    st.warning(
        f"**Are you sure?** {guarantee.weak_goal_warning(goal)} Nothing has changed yet.", icon=":material/help:"
    )
    with st.container(horizontal=True):
        meant = round(goal.accuracy * 100, 8)
        if meant < 1 and st.button(f"I meant {guarantee.target(meant)}", type="primary"):
            _certify(view, request.with_goal(accuracy=meant))
        if st.button(f"Certify {guarantee.target(goal.accuracy)} anyway"):
            _certify(view, request, confirmed=True)
        st.button("Cancel", on_click=selection.belongings(selection.MODEL).pop, args=(_LAST, None))


def _out_of_reach(view: View, request: _Form, shortfall: Shortfall, alternatives: Sequence[Forecast]) -> None:
    headline, *advice = map(plain, guarantee.shortfall_lines(shortfall))
    st.warning(f"**{headline}** The active policy stays as it was.\n\n{' '.join(advice)}", icon=":material/block:")
    if shortfall.best_accuracy and st.button(f"Settle for {guarantee.target(shortfall.best_accuracy)}"):
        _certify(view, request.with_goal(accuracy=shortfall.best_accuracy))
    for other in alternatives:
        if st.button(f"Certify {plain(alternative_phrase(other))}"):
            _certify(view, request.with_goal(tasks=other.goal.tasks))


def policy_panel(view: View, saved: SavedPolicy | None) -> None:
    _pick_policy(view)
    if saved is None:
        st.caption(
            "The model's own rule promises nothing. Certifying tests ever looser thresholds on labelled reports that "
            "played no part in training, and keeps the loosest that still shows your target beyond chance."
        )
    else:
        if warning := guarantee.weak_goal_warning(saved.certificate.goal):
            st.warning(warning, icon=":material/warning:")
        facts = guarantee.policy_facts(saved, view.study.policies.retested(saved), view.study.tasks, view.study.rules)
        st.html(facts_table(facts))
        if sites := [view.site_label(site) for site in saved.certificate.scope.sites if site]:
            st.expander("The sites in scope").caption(plain(" · ".join(sites)))
    tries = view.study.policies.distinct_tries()
    st.caption(guarantee.tries_sentence(tries))
    if tries:
        with st.expander(f"Tries so far: {len(tries)}"):
            show_table(tries_frame(tries), "tries")


def warn_if_void(view: View) -> None:
    if view.saved_policy.void:
        st.warning(plain(view.saved_policy.void), icon=":material/warning:")


def _pick_policy(view: View) -> None:
    warnings = {
        other.name: guarantee.weak_goal_warning(other.certificate.goal) for other in view.study.policies.all_saved()
    }

    def activate(name: str) -> None:
        with showing_errors():
            view.study.policies.activate(name)
            reset_sliders(view.study.tasks)

    def picked(name: str) -> None:
        if warnings.get(name):
            st.session_state[_AWAITING] = name
        else:
            activate(name)

    titles = {OWN_POLICY: "The model's own rule (uncertified)", **{name: name for name in warnings}}
    hint = "The one that predictions, exports and these pages apply."
    options: dict[str, Any] = {"options": list(titles), "format_func": titles.__getitem__, "help": hint}
    selection.bound(st.selectbox, "Active policy", _PICKER, view.saved_policy.name, key=_PICKER, act=picked, **options)
    if (name := st.session_state.pop(_AWAITING, None)) in warnings:
        st.warning(f"**Are you sure?** {warnings[name]} Nothing has changed yet.", icon=":material/help:")
        st.button(f"Activate {plain(name)} anyway", on_click=activate, args=(name,))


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
            _drift_checks(view, drift)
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
        _drift_detail(view, drift)
    if not drift.alarms:
        return f"**{name}**: no sign of drift from the calibration reports. Only labels can show that accuracy holds."
    with left:
        if source.registry or source.batch != TRAINING_BATCH:
            st.button("Recalibrate on these reports", on_click=_prepare_recalibration, args=(view, source))
    return f"**{name}**. {plain(drift_warning(drift, view.saved_policy))}"


def _drift_checks(view: View, drift: Drift) -> None:
    st.html(drift_table(drift.checks, view.saved_policy))
    st.caption(
        f"On one report each of {counted(drift.patients, 'patient')}, without labels. The shift is the share of "
        f"reports that would have to change for the two sets to match. An alarm takes a shift of {SMALLEST_SHIFT:.0%}, "
        f"and a p-value under {FALSE_ALARM_RATE:g} over the number of checks."
    )
    download(drift_frame(drift.checks, view.saved_policy), "drift")


def _drift_detail(view: View, drift: Drift) -> None:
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
        _rules_switch(view)
        _terms(view)
    return plain(state_sentence(view.study.diagnoses.switch, view.study.diagnoses.fit))


def _rules_switch(view: View) -> None:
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
