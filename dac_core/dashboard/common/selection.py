"""What the user has chosen. It outlives a change of page, and stands in the URL, so that a view can be bookmarked.

Values are text. Anything may be typed into a URL, so a value that doesn't fit is passed over for the default. A name
that starts with an underscore, as that of a patient's id must, stays out of the URL and so of the browser's history.
"""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import streamlit as st
from streamlit.runtime.scriptrunner import get_script_run_ctx

_CHOICES = "selection"
# On a change of page, Streamlit puts addresses without choices into the history, and Back would stop at each of them.
_SKIP_BARE_ADDRESSES = """
<style>[data-testid="stElementContainer"]:has(#history-steps) { display: none; }</style>
<span id="history-steps"></span>
<script>
history.pushState = (...step) => History.prototype[location.search ? "pushState" : "replaceState"].apply(history, step);
</script>
"""


def _choices() -> dict[str, str]:
    choices: dict[str, str] = st.session_state.setdefault(_CHOICES, {})
    return choices


def recall(name: str, default: str = "") -> str:
    return _choices().get(name, default)


def remember(**values: str | None) -> None:
    """None forgets a value."""
    for name, value in values.items():
        if value is None:
            _choices().pop(name, None)
        else:
            _choices()[name] = value


def forget_all() -> None:
    _choices().clear()


def adopt_url() -> None:
    """Take the URL's choices when it was opened, or reached with Back or Forward.

    At any other time the URL may lag: a click that comes as a run ends carries the address from before that run.
    """
    st.html(_SKIP_BARE_ADDRESSES, unsafe_allow_javascript=True)
    run = get_script_run_ctx()
    if st.query_params and (_CHOICES not in st.session_state or (run and run.is_history_navigation)):
        st.session_state[_CHOICES] = st.query_params.to_dict()


def publish_url() -> None:
    public = {name: value for name, value in _choices().items() if not name.startswith("_")}
    if st.query_params.to_dict() != public:
        st.query_params.from_dict(public)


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
    """Draw a widget that shows ``value``, and remembers a change under ``name``."""
    key = options.pop("key", f"choice-{name}")
    st.session_state[key] = value
    return widget(label, key=key, on_change=lambda: remember(**{name: as_text(st.session_state[key])}), **options)


def choose(
    label: str,
    name: str,
    titles: Mapping[str, str],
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
