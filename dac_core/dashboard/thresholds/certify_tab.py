"""Thresholds: certifying a policy, and the ones that are saved."""

from dataclasses import dataclass, replace

import streamlit as st

from dac_core.dashboard.common import selection
from dac_core.dashboard.common.controls import choose_number
from dac_core.dashboard.common.pieces import download, plain, showing_errors
from dac_core.dashboard.common.sliders import reset_sliders
from dac_core.dashboard.common.view import View
from dac_core.dashboard.thresholds.workload_panel import workload_panel
from dac_core.selective.certification import Goal, Shortfall
from dac_core.selective.policy import OWN_POLICY
from dac_core.selective.saved import SavedPolicy, check_name
from dac_core.selective.scores import SCORE_TITLES
from dac_core.store.manifest import TRAINING_BATCH
from dac_core.views import guarantee
from dac_core.views.policies import facts_table, tries_frame
from dac_core.workflows import certify as calibrating

_LAST = "last-certification"


@dataclass(frozen=True)
class _Request:
    goal: Goal
    batches: tuple[str, ...]
    name: str | None


@dataclass(frozen=True)
class _Outcome:
    model_sha256: str
    request: _Request
    shortfall: Shortfall | None
    left_out: int


def certify_tab(view: View) -> str:
    """Draw the tab, and give the sentence for the top of the page."""
    saved = view.study.policies.saved(view.saved_policy.name)
    left, right = st.columns([2, 3], gap="large")
    with left, st.container(border=True):
        request = _ask(view)
        if st.button("Certify", type="primary", icon=":material/verified:", width="stretch", disabled=not request):
            _certify(view, request)
    with right:
        _last_outcome(view)
        _active_policy(view, saved)
        _tries(view)
    if saved is None:
        return "Nothing is certified yet. Say what must be right, and how often, to get a threshold that promises it."
    workload_panel(replace(view, policy=view.saved_policy), view.saved_policy.tasks)
    return plain(guarantee.promise(saved.certificate.goal))


def _ask(view: View) -> _Request | None:
    study = view.study
    default = calibrating.required_tasks(study)
    tasks = selection.choose_several("Tasks that must all be right", "certify", view.task_titles, default=default)
    first, second = st.columns(2)
    with first:
        hint = "The least share of automatically coded reports that have all these tasks right."
        accuracy = choose_number("Target accuracy (%)", "accuracy", 95.0, 0.1, 99.99, step=0.5, help=hint)
    with second:
        hint = "At 95%, at most one certification in twenty promises an accuracy that isn't there."
        confidence = choose_number("Confidence (%)", "confidence", 95.0, 50.0, 99.99, step=1.0, help=hint)
    in_use = any(selection.recall(choice) for choice in ("certify-score", "certify-for", "certify-on"))
    with st.expander("Score, registry and name", expanded=in_use):
        titles = {str(score): title for score, title in SCORE_TITLES.items()}
        chosen = selection.choose("Score", "certify-score", {"auto": "The best on the tuning reports", **titles})
        batches = _choose_batches(view)
        registry = _choose_registry(view, batches)
        name = st.text_input("Save as", placeholder="A name made of the tasks and the target", key="policy-name")
    if not tasks or accuracy is None or confidence is None:
        return None
    score = next((score for score in SCORE_TITLES if score == chosen), None)
    goal = Goal(tuple(tasks), round(accuracy / 100, 8), round(confidence / 100, 8), score, registry)
    return _Request(goal, batches, name.strip() or None)


def _choose_batches(view: View) -> tuple[str, ...]:
    titles = {batch.name: batch.title for batch in view.study.manifest.batches if batch.name != TRAINING_BATCH}
    hint = "Batches from the Data page. Their labels must come from a random sample, not from the review queue."
    label = "Also calibrate on"
    return tuple(selection.choose_several(label, "certify-on", titles, default=(), help=hint)) if titles else ()


def _choose_registry(view: View, batches: tuple[str, ...]) -> str | None:
    counts = calibrating.registries(view.study, batches)
    if counts.empty:
        return None
    titles = {"": "Any", **{str(name): f"{name} ({count:,} reports)" for name, count in counts.items()}}
    hint = "Certify on one registry's own labelled reports. The policy then holds every other registry's."
    return selection.choose("Registry", "certify-for", titles, help=hint) or None


def _certify(view: View, request: _Request | None) -> None:
    if request is None:
        return
    study, batches = view.study, request.batches
    with showing_errors():
        if request.name:
            check_name(request.name)
        result = calibrating.calibrate(study, request.goal, batches=batches)
        if not isinstance(result, Shortfall):
            study.policies.save(result, name=request.name, batches=batches)
            _follow_saved_policy(view)
        left_out = calibrating.count_left_out(study, registry=request.goal.registry, batches=batches)
        shortfall = result if isinstance(result, Shortfall) else None
        st.session_state[_LAST] = _Outcome(study.model.sha256, request, shortfall, left_out)
        st.rerun()


def _follow_saved_policy(view: View) -> None:
    reset_sliders(view.study.tasks)
    selection.remember(tasks=None)


def _last_outcome(view: View) -> None:
    last: _Outcome | None = st.session_state.get(_LAST)
    if last is None or last.model_sha256 != view.study.model.sha256:
        return
    if last.left_out:
        st.info(guarantee.left_out_sentence(last.left_out))
    if last.shortfall is None:
        st.success("Certified and saved. Predictions now follow this policy.", icon=":material/verified:")
        return
    headline, *advice = map(plain, guarantee.shortfall_lines(last.shortfall))
    st.warning(f"**{headline}** The active policy stays as it was.\n\n{' '.join(advice)}", icon=":material/block:")
    best = last.shortfall.best_accuracy
    if best and st.button(f"Settle for {guarantee.target(best)}"):
        selection.remember(accuracy=f"{best * 100:g}")
        _certify(view, replace(last.request, goal=replace(last.request.goal, accuracy=best)))


def _active_policy(view: View, saved: SavedPolicy | None) -> None:
    def switch() -> None:
        with showing_errors():
            view.study.policies.activate(st.session_state["active-policy"])
            st.session_state.pop(_LAST, None)
            _follow_saved_policy(view)

    titles = {OWN_POLICY: "The model's own abstention (uncertified)"}
    titles |= {other.name: other.name for other in view.study.policies.all_saved()}
    st.session_state["active-policy"] = view.saved_policy.name
    hint = "The one that `dac predict`, the exports and these pages apply."
    st.selectbox(
        "Active policy", list(titles), format_func=titles.__getitem__, key="active-policy", on_change=switch, help=hint
    )
    if saved is None:
        st.caption(
            "The model's own abstention promises nothing. Certifying tests ever looser thresholds on labelled reports "
            "that played no part in training, and keeps the loosest that still shows your target beyond chance."
        )
        return
    st.html(facts_table(guarantee.policy_facts(saved, view.study.tasks)))
    if sites := [view.site_label(site) for site in saved.certificate.scope.sites if site]:
        st.expander("The sites in scope").caption(plain(" · ".join(sites)))


def _tries(view: View) -> None:
    tries = view.study.policies.distinct_tries()
    st.caption(guarantee.tries_sentence(tries))
    if tries:
        with st.expander(f"Tries so far: {len(tries)}"):
            st.dataframe(tries_frame(tries), hide_index=True)
            download(tries_frame(tries), "tries")
