"""The statistics of single words, for those who want to go deeper than the reasons."""

import streamlit as st

from dac_core.dashboard.common import selection
from dac_core.dashboard.reasons.discovery_panel import show_discovery
from dac_core.dashboard.reasons.focus import Focus
from dac_core.dashboard.reasons.keyword_panel import show_keywords

_VIEWS = {"keywords": "Keyword tests", "discover": "Discover words"}


def show_words(focus: Focus) -> str:
    """Gives a sentence for the top of the page."""
    # The paper's tests compare abstentions with correct answers, and have no place for errors.
    if focus.subject == "wrong":
        return show_discovery(focus)
    chosen = selection.choose(
        "Words", "view", _VIEWS, widget=st.radio, key="word-view", horizontal=True, label_visibility="collapsed"
    )
    return show_discovery(focus) if chosen == "discover" else show_keywords(focus)
