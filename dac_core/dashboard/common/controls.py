"""Number fields that give only what they show, and tabs that keep their choice in the selection."""

import math
from collections.abc import Sequence
from typing import Any, TypeVar

import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from dac_core.dashboard.common import selection

Number = TypeVar("Number", int, float)

_EMPTY = str(None)


def recall_number(name: str) -> float | None:
    try:
        value = float(selection.recall(name))
    except ValueError:
        return None
    return value if math.isfinite(value) else None


def ask_number(label: str, default: Number, lowest: Number, highest: Number, **options: Any) -> Number | None:
    """The number on screen; or None, with a message, while the field is empty or out of range.

    Use this for every number. Given limits, Streamlit's own field shows what was typed but returns its last value
    within them, and a button would act on that.
    """
    key = options.setdefault("key", f"number-{label}-{default}")
    # Set on every run, or a field in a closed popover would open empty.
    st.session_state[key] = st.session_state.get(key, default)
    return _within(label, st.number_input(label, **_field(default, options)), lowest, highest)


def choose_number(label: str, name: str, default: float, lowest: float, highest: float, **options: Any) -> float | None:
    """``ask_number``, remembered in the selection under ``name``."""
    value = recall_number(name)
    if value is None and selection.recall(name) != _EMPTY:
        value = default
    selection.bound(st.number_input, label, name, value, **_field(default, options))
    return _within(label, value, lowest, highest)


def _field(default: Number, options: dict[str, Any]) -> dict[str, Any]:
    # Without a value of its own, a field that is emptied stays empty.
    whole = isinstance(default, int)
    return {"value": None, "step": 1 if whole else 1.0, "format": "%d" if whole else "%g", **options}


def _within(label: str, value: Number | None, lowest: Number, highest: Number) -> Number | None:
    if value is not None and lowest <= value <= highest:
        return value
    st.error(f"{label}: enter a number from {lowest:,g} to {highest:,g}.")
    return None


def tabs(name: str, titles: Sequence[str]) -> Sequence[DeltaGenerator]:
    """A row of tabs, whose open one is remembered under ``name``."""
    key = f"choice-{name}"
    st.session_state[key] = selection.recall(name) if selection.recall(name) in titles else titles[0]
    return st.tabs(titles, key=key, on_change=lambda: selection.remember(**{name: st.session_state[key]}))


def open_tab(name: str, titles: Sequence[str]) -> tuple[str, DeltaGenerator]:
    """The title and container of the open one of ``tabs``, so that only it is computed."""
    drawn, title = tabs(name, titles), st.session_state[f"choice-{name}"]
    return title, drawn[titles.index(title)]
