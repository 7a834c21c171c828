"""Choosing the tasks, with each one's classes and what would weaken a model."""

import pandas as pd
import streamlit as st

from dac_core.dashboard.common.pieces import download, plain
from dac_core.dashboard.data.reading import Checked
from dac_core.reports.names import CodeNames
from dac_core.views.words import task_title
from dac_core.workflows.training_plan import TrainingPlan


def choose_tasks(checked: Checked) -> tuple[str, ...]:
    """No tasks means that there is nothing to train, and the page has said why."""
    reports, possible = checked.read.reports, checked.read.tasks
    if not possible:
        st.info(
            "These reports have no labels, so there is nothing to learn. Point out the label columns under "
            "*Confirm or correct the columns*, or give a file of labels. To code them with the study that is open, "
            "use *Add a batch*."
        )
        return ()
    learnable = [task for task in possible if sum(label != "" for label in reports[task].unique()) > 1]
    tasks = st.multiselect(
        "Data items",
        possible,
        learnable,
        format_func=task_title,
        key=f"tasks-{hash((possible, *learnable))}",
        help="What the model learns to code. Add any other column under *Confirm or correct the columns*.",
    )
    if left_out := [task for task in possible if task not in learnable and task not in tasks]:
        st.caption(f"Left out for having fewer than two codes: {plain(', '.join(left_out))}.")
    if not tasks:
        st.info("Choose at least one data item.")
        return ()
    return tuple(tasks)


def show_plan(plan: TrainingPlan, warnings: list[str]) -> None:
    counts, advice = st.columns([2, 3], gap="medium")
    with counts:
        _show_classes(plan.reports, list(plan.tasks))
    if warnings:
        advice.warning("\n".join(["**Before you train**", *(f"- {plain(warning)}" for warning in warnings)]))
    else:
        advice.success("Nothing in these labels calls for a warning.", icon=":material/check:")
    facts = [*plan.notes, *([] if plan.certifiable() in warnings else [plan.certifiable()])]
    advice.caption(plain(" ".join(facts)))


def class_counts(reports: pd.DataFrame, task: str, names: CodeNames) -> pd.DataFrame:
    """The largest class first. A histology is named for the behavior that it most often has here."""
    labelled = reports.loc[(reports[task] != "") & (reports["text"] != ""), reports.columns != "text"]
    behaviors = {}
    if task == "histology" and "behavior" in labelled:
        pairs = labelled.loc[labelled["behavior"] != "", [task, "behavior"]].value_counts(ascending=True)
        behaviors = dict(pairs.index.tolist())
    sizes = labelled[task].value_counts()
    return pd.DataFrame(
        {
            "Code": [names.label(task, code, behaviors.get(code, "")) for code in sizes.index],
            "Reports": sizes.to_numpy(),
            "Share": sizes.to_numpy() / max(len(labelled), 1),
        }
    )


def _show_classes(reports: pd.DataFrame, tasks: list[str]) -> None:
    task = st.selectbox("Codes of", tasks, format_func=task_title)
    table = class_counts(reports, task, CodeNames.load())
    st.dataframe(
        table,
        hide_index=True,
        height=min(len(table), 6) * 33 + 36,
        column_config={
            "Reports": st.column_config.NumberColumn(format="localized", width="small"),
            "Share": st.column_config.NumberColumn(format="percent", width="small"),
        },
    )
    with st.container(horizontal=True, vertical_alignment="center"):
        st.caption(f"{table['Reports'].sum():,} of {len(reports):,} reports have text and a label that training uses.")
        download(table, "class-counts")
