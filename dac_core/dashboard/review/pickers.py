"""A searchable picker for each task, with the model's suggestions under it."""

from functools import lru_cache

import streamlit as st

from dac_core.dashboard.common.pieces import plain
from dac_core.dashboard.review.session import Sitting
from dac_core.errors import InputError
from dac_core.review.coding import code_choices, code_named, with_code
from dac_core.review.review import Review
from dac_core.store.study import StudyFolder
from dac_core.views.words import percent, task_title


def code_pickers(review: Review, sitting: Sitting) -> None:
    suggested, doubted = review.suggestions(sitting.row), review.doubted_tasks(sitting.row)
    for task in review.study.tasks:
        title = f"**{plain(task_title(task))}**"
        title += "" if task in review.policy.tasks else " :gray[optional]"
        title += " :orange-badge[model unsure]" if task in doubted else ""
        with st.container(gap="xxsmall"):
            _picker(review.study, sitting, task, title)
            if task in suggested:
                _suggestions(review.study, sitting, task, suggested[task])


def _picker(study: StudyFolder, sitting: Sitting, task: str, title: str) -> None:
    codes, key = _codes_by_label(study, task), sitting.key(f"code-{task}")
    code = sitting.codes.get(task, "")
    if task == "histology" and code.isdigit() and sitting.codes.get("behavior", "").isdigit():
        code = f"{code}/{sitting.codes['behavior']}"
    label = study.names.label(task, code) if "/" not in code else _histology_label(study, task, code)
    st.session_state[key] = label or None
    codes = {label: code} | codes if label and label not in codes else codes

    def changed() -> None:
        chosen = st.session_state[key] or ""
        _change(study, sitting, task, codes.get(chosen, chosen))

    st.selectbox(
        title,
        list(codes),
        index=None,
        key=key,
        on_change=changed,
        accept_new_options=True,
        filter_mode="contains",
        placeholder="Type a code or a name",
    )


def _suggestions(study: StudyFolder, sitting: Sitting, task: str, ranked: list[tuple[str, float]]) -> None:
    key, behavior = sitting.key(f"suggested-{task}"), sitting.codes.get("behavior", "")
    # The titles are the widget's values, so a histology's must not follow the behavior while it is on screen.
    key += behavior * (task == "histology")
    titles = {
        code: f"{plain(study.names.label(task, code, behavior))} · {plain(percent(share, 0))}" for code, share in ranked
    }
    st.session_state[key] = sitting.codes.get(task) if sitting.codes.get(task) in titles else None
    st.pills(
        f"Suggestions for {plain(task)}",
        list(titles),
        format_func=titles.__getitem__,
        key=key,
        on_change=lambda: _change(study, sitting, task, st.session_state[key] or sitting.codes.get(task, "")),
        label_visibility="collapsed",
    )


def _change(study: StudyFolder, sitting: Sitting, task: str, typed: str) -> None:
    try:
        sitting.codes, sitting.problem = with_code(study, sitting.codes, task, code_named(study, task, typed)), ""
    except InputError as error:
        # The old code goes, or it would be saved by a reviewer who believes that it was changed.
        sitting.codes, sitting.problem = with_code(study, sitting.codes, task, ""), str(error)
        sitting.mistyped = True


def _histology_label(study: StudyFolder, task: str, code: str) -> str:
    histology, _, behavior = code.partition("/")
    return f"{code} {study.names.name(task, histology, behavior)}".rstrip()


@lru_cache(maxsize=32)
def _codes_by_label(study: StudyFolder, task: str) -> dict[str, str]:
    return {study.names.label(task, code): code for code in code_choices(study, task)}
