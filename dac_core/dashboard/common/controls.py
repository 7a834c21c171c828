"""Numbers and tabs that keep their choice in the selection."""

import math
from collections.abc import Sequence
from typing import Any

import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from dac_core.dashboard.common import selection


def recall_number(name: str) -> float | None:
    try:
        value = float(selection.recall(name))
    except ValueError:
        return None
    return value if math.isfinite(value) else None


def choose_number(label: str, name: str, default: float, lowest: float, highest: float, **options: Any) -> float:
    value = recall_number(name)
    if value is None or not lowest <= value <= highest:
        value = default
    selection.bound(st.number_input, label, name, value, min_value=lowest, max_value=highest, format="%g", **options)
    return value


def open_tab(name: str, titles: Sequence[str]) -> tuple[str, DeltaGenerator]:
    """Draw a row of tabs, and give the open one's title and container, so that only it is computed."""
    title = selection.recall(name) if selection.recall(name) in titles else titles[0]
    key = f"choice-{name}"
    st.session_state[key] = title
    tabs = st.tabs(titles, key=key, on_change=lambda: selection.remember(**{name: st.session_state[key]}))
    return title, tabs[titles.index(title)]
