"""Keeping results for all sessions, under keys that follow from the arguments."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import streamlit as st

from dac_core.store.explanations import ExplanationStore
from dac_core.store.study import StudyFolder
from dac_core.triage.policy import Policy

Function = TypeVar("Function", bound=Callable[..., Any])

_KEYS: dict[str | type[Any], Callable[[Any], Any]] = {
    StudyFolder: lambda study: (str(study.path), study.stamp, study.model.name, study.model.sha256),
    ExplanationStore: lambda store: (str(store.folder), "".join(file.name for file in store.files()), *store.ruled),
    Policy: repr,
    "dac_core.dashboard.common.view.View": lambda view: (view.study, view.batch, view.policy, view.store),
}


def cached(entries: int, *, spinner: str | bool = False) -> Callable[[Function], Function]:
    """Keep a function's last results, which callers must not change.

    Pass the least that a result rests on: that of a ``View`` is outdated by each slider and each new explanation, that
    of a study and a batch by neither.
    """
    return cast(Any, st.cache_resource(max_entries=entries, show_spinner=spinner, hash_funcs=_KEYS))  # type: ignore[no-any-return]
