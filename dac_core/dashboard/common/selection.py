"""What the user has chosen, what each choice belongs to, and the widgets that choose.

A choice outlives a change of page, and is forgotten as soon as what it belongs to changes. Choices stand in the
address, so that a view can be bookmarked. Anything may be typed there, so a value that doesn't fit gives the default.
"""

import math
from collections.abc import Callable, Mapping, Sequence
from typing import Any, TypeVar

import streamlit as st
from streamlit.delta_generator import DeltaGenerator
from streamlit.runtime.scriptrunner import get_script_run_ctx

from dac_core.store.manifest import TRAINING_BATCH

# The owners. Each is a choice itself: the batch and the model belong to the study, and the policy to the model.
STUDY, BATCH, MODEL, POLICY = "study", "batch", "active-model", "policy"
SLIDER = "at-"  # starts the name of a data item's slider

# Any other choice belongs to the study.
_OWNERS = {
    **dict.fromkeys([STUDY, "reviewer"]),
    **dict.fromkeys(["report", "registry", "compare", "went"], BATCH),
    **dict.fromkeys([POLICY, "candidate", "model", "against", "cell", "compared"], MODEL),
    **dict.fromkeys(["score", "together", "tasks"], POLICY),
}
# Searched words and ids can name a patient. They stay out of the address, and so out of the browser's history.
_PRIVATE = {"id", "words", "bar", "keywords"}
_CHOICES = "selection"
EXPLORER_FILTERS = ("site", "outcome", "registry", "words", "reason", "bar", "went", "id", "report", "explain")
Number = TypeVar("Number", int, float)

_EMPTY = str(None)


def _owner(name: str) -> str | None:
    return POLICY if name.startswith(SLIDER) else _OWNERS.get(name, STUDY)


def _choices() -> dict[str, str]:
    choices: dict[str, str] = st.session_state.setdefault(_CHOICES, {})
    return choices


def recall(name: str, default: str = "") -> str:
    return _choices().get(name, default)


def remember(**values: str | None) -> None:
    """None forgets a value. What belonged to an old value is forgotten first, so one call can choose all anew."""
    for name, value in values.items():
        if value != _choices().get(name):
            _forget(name)
    _choices().update({name: value for name, value in values.items() if value is not None})


def _forget(name: str) -> None:
    _choices().pop(name, None)
    st.session_state.pop(f"belongings-{name}", None)
    for owned in {*_choices(), BATCH, MODEL, POLICY}:
        if _owner(owned) == name:
            _forget(owned)


def settle(owner: str, identity: str) -> None:
    """Say which study, model or policy is open. Choices that name none are taken to be made for it."""
    _choices().setdefault(owner, identity)
    remember(**{owner: identity})


def belongings(owner: str) -> dict[str, Any]:
    """A place for what is not text, such as a file or a result. It is emptied when the owner changes."""
    kept: dict[str, Any] = st.session_state.setdefault(f"belongings-{owner}", {})
    return kept


def address() -> dict[str, str]:
    """The choices that a link carries. The policy is named only beside a choice that belongs to it."""
    left_out = {*_PRIVATE, MODEL}
    if POLICY not in map(_owner, _choices()):
        left_out.add(POLICY)
    if recall(BATCH) == TRAINING_BATCH:
        left_out.add(BATCH)
    return {name: value for name, value in _choices().items() if name not in left_out}


def adopt_address() -> None:
    """Take the address's choices when it was opened, or reached with Back or Forward.

    At any other time the address may lag: a click that comes as a run ends carries the one from before that run.
    """
    run = get_script_run_ctx()
    if st.query_params and (_CHOICES not in st.session_state or (run and run.is_history_navigation)):
        remember(**dict.fromkeys(address()) | st.query_params.to_dict())


def publish_address() -> None:
    if st.query_params.to_dict() != address():
        st.query_params.from_dict(address())


def go_to(page: str, **choices: str | None) -> None:
    """Open a page, such as "reports", with some choices made."""
    remember(**choices)
    st.switch_page(f"pages/{page}.py", query_params=address())


def list_reports(**filters: str | None) -> None:
    """Open the Report explorer with these choices made, and none of its other filters."""
    go_to("reports", **dict.fromkeys(EXPLORER_FILTERS) | filters)


def link_to(page: str, label: str) -> None:
    """The link carries the choices, or Back would stop at an address without them."""
    st.page_link(f"pages/{page}.py", label=label, icon=":material/arrow_forward:", query_params=address())


def bound(
    widget: Callable[..., Any],
    label: str,
    name: str,
    value: Any,
    /,
    *,
    as_text: Callable[[Any], str] = str,
    **options: Any,
) -> Any:
    """Draw a widget that shows ``value``. A change is remembered under ``name``, or handed to ``act`` if given."""
    key, act = options.pop("key", f"choice-{name}"), options.pop("act", lambda new: remember(**{name: new}))
    st.session_state[key] = value
    return widget(label, key=key, on_change=lambda: act(as_text(st.session_state[key])), **options)


def choose(
    label: str,
    name: str,
    titles: Mapping[Any, str],
    *,
    default: str | None = None,
    widget: Callable[..., Any] = st.selectbox,
    **options: Any,
) -> str:
    """One of the keys of ``titles``; by default the first."""
    value = recall(name) if recall(name) in titles else default or next(iter(titles))
    bound(widget, label, name, value, options=list(titles), format_func=titles.__getitem__, **options)
    return value


def switch(label: str, name: str, titles: Mapping[str, str], *, default: str | None = None, **options: Any) -> str:
    """``choose`` as a row of buttons. The titles are Markdown."""
    return choose(label, name, titles, default=default, widget=st.segmented_control, required=True, **options)


def choose_several(
    label: str, name: str, titles: Mapping[str, str], *, default: Sequence[str], **options: Any
) -> list[str]:
    chosen = [value for value in recall(name, "|".join(default)).split("|") if value in titles]
    widget_options = {"options": list(titles), "format_func": titles.__getitem__, **options}
    bound(st.multiselect, label, name, chosen, as_text="|".join, **widget_options)
    return chosen


def type_in(label: str, name: str, *, default: str = "", **options: Any) -> str:
    text: str = bound(st.text_input, label, name, recall(name, default), **options)
    return text


def toggle(label: str, name: str, **options: Any) -> bool:
    return bool(bound(st.toggle, label, name, recall(name) == "True", **options))


def recall_number(name: str) -> float | None:
    try:
        value = float(recall(name))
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
    """``ask_number``, remembered under ``name``."""
    value = recall_number(name)
    if value is None and recall(name) != _EMPTY:
        value = default
    bound(st.number_input, label, name, value, **_field(default, options))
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
    st.session_state[key] = recall(name) if recall(name) in titles else titles[0]
    return st.tabs(titles, key=key, on_change=lambda: remember(**{name: st.session_state[key]}))


def open_tab(name: str, titles: Sequence[str]) -> tuple[str, DeltaGenerator]:
    """The title and container of the open one of ``tabs``, so that only it is computed."""
    drawn, title = tabs(name, titles), st.session_state[f"choice-{name}"]
    return title, drawn[titles.index(title)]
