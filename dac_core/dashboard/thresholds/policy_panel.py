"""The active policy with its evidence, the choice of another, and the tries so far."""

import streamlit as st

from dac_core.dashboard.common.pieces import download, plain, showing_errors
from dac_core.dashboard.common.sliders import reset_sliders
from dac_core.dashboard.common.view import View
from dac_core.triage.policy import OWN_POLICY
from dac_core.triage.saved import SavedPolicy
from dac_core.views import guarantee
from dac_core.views.policies import facts_table, tries_frame

_PICKER, _AWAITING = "active-policy", "policy-awaiting-a-yes"


def policy_panel(view: View, saved: SavedPolicy | None) -> None:
    _pick(view)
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
            st.dataframe(tries_frame(tries), hide_index=True)
            download(tries_frame(tries), "tries")


def warn_if_void(view: View) -> None:
    if view.saved_policy.void:
        st.warning(plain(view.saved_policy.void), icon=":material/warning:")


def _pick(view: View) -> None:
    warnings = {
        other.name: guarantee.weak_goal_warning(other.certificate.goal) for other in view.study.policies.all_saved()
    }

    def activate(name: str) -> None:
        with showing_errors():
            view.study.policies.activate(name)
            reset_sliders(view.study.tasks)

    def picked() -> None:
        name = st.session_state[_PICKER]
        if warnings.get(name):
            st.session_state[_AWAITING] = name
        else:
            activate(name)

    titles = {OWN_POLICY: "The model's own rule (uncertified)", **{name: name for name in warnings}}
    st.session_state[_PICKER] = view.saved_policy.name
    hint = "The one that predictions, exports and these pages apply."
    st.selectbox(
        "Active policy", list(titles), format_func=titles.__getitem__, key=_PICKER, on_change=picked, help=hint
    )
    if (name := st.session_state.pop(_AWAITING, None)) in warnings:
        st.warning(f"**Are you sure?** {warnings[name]} Nothing has changed yet.", icon=":material/help:")
        st.button(f"Activate {plain(name)} anyway", on_click=activate, args=(name,))
