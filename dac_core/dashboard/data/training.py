"""From an export to a training job, in four steps."""

from dataclasses import replace

import pandas as pd
import streamlit as st

from dac_core.dashboard.common.pieces import download, plain, showing_errors
from dac_core.dashboard.data.reading import Checked, ask_for_reports
from dac_core.dashboard.data.sources import kept
from dac_core.jobs.job import Job, TrainingRequest
from dac_core.models.cnn.settings import DEFAULT_PRESET, PRESETS, Settings
from dac_core.reports.label_sources import AUTOMATIC, source_of
from dac_core.reports.names import CodeNames
from dac_core.reports.splits import held_out, hold_out
from dac_core.views.words import counted, task_title
from dac_core.workflows.library import LONGEST_NAME, new_study_path, suggest_name
from dac_core.workflows.train import TrainingPlan, plan_training

_STARTED = "training-started"
_PRESET_NOTES = {
    DEFAULT_PRESET: "Recommended: it knows the ICD-O codes, and codes the most",
    "paper": "The published network, which knows only the words of your reports",
    "quick": "A small network, for a first look",
}


def train_a_study() -> Job | None:
    """Draw the steps, and give the job that was started from them, if any."""
    checked = ask_for_reports("train")
    if checked is None:
        return None
    st.subheader("3\\. Choose what to learn", anchor=False)
    if not (tasks := choose_tasks(checked)):
        return None
    reports = checked.read.reports
    keep_automatic = _choose_keep_automatic(reports, tasks)
    left, right = st.columns(2, gap="large")
    with left:
        registries = _choose_registries(reports)
    with right:
        years = _choose_years(reports)
    notes = _describe_hold_out(reports, registries, years)
    reports = hold_out(reports, registries=registries, latest_years=years)

    def planned() -> tuple[TrainingPlan, list[str]]:
        plan = plan_training(reports, tasks, keep_automatic=keep_automatic)
        plan.check()
        return plan, plan.warnings()

    key = (checked.key, tasks, keep_automatic, tuple(registries), years)
    show_plan(*kept("train-plan", key, planned, "Checking the labels"))

    st.subheader("4\\. Train", anchor=False)
    preset, settings = _choose_settings()
    with st.container(horizontal=True, vertical_alignment="bottom"):
        field = f"study-name-{checked.name}"
        st.session_state.setdefault(field, suggest_name(checked.name))
        name = st.text_input("Study name", key=field, max_chars=LONGEST_NAME, width=360)
        pressed = st.button("Train", type="primary", icon=":material/play_arrow:")
    if pressed:
        account = (*checked.read.account.lines(), *notes)
        request = TrainingRequest(
            preset=preset,
            settings=settings,
            tasks=tasks,
            account=account,
            columns=checked.columns,
            keep_automatic=keep_automatic,
        )
        with showing_errors(), st.spinner("Starting"):
            job = Job(new_study_path(name))
            job.start(request, reports)
            st.session_state[_STARTED] = job
    started: Job | None = st.session_state.get(_STARTED)
    return started


def _choose_settings() -> tuple[str, Settings]:
    left, right = st.columns(2, gap="large")
    notes = list(_PRESET_NOTES.values())
    preset = left.radio("Model", list(_PRESET_NOTES), format_func=str.capitalize, captions=notes)
    hint = "Training aims for this on the reports that the model answers. It is an aim, not a guarantee."
    accuracy = right.slider("Target accuracy", 50.0, 100.0, Settings.target_accuracy * 100, 0.5, "%g%%", help=hint)
    hint = "The largest share of reports to leave to people, for each data item. It wins when both can't hold."
    abstention = right.slider("Most abstention", 0, 95, round(Settings.max_abstention * 100), 5, "%d%%", help=hint)
    return preset, replace(PRESETS[preset], target_accuracy=round(accuracy / 100, 4), max_abstention=abstention / 100)


def _choose_keep_automatic(reports: pd.DataFrame, tasks: tuple[str, ...]) -> bool:
    stated = [task for task in tasks if f"{task}_source" in reports]
    if not any((source_of(reports, task) == AUTOMATIC).any() for task in stated):
        return False
    return st.checkbox("Also learn from the codes that a model gave", help="It would learn that model's mistakes too.")


def _sizes(reports: pd.DataFrame, column: str) -> dict[str, int]:
    counts = reports[column].value_counts().items() if column in reports else ()
    return {str(value): int(size) for value, size in counts if value}


def _choose_registries(reports: pd.DataFrame) -> list[str]:
    sizes = _sizes(reports, "registry")
    return st.multiselect(
        "Labs to hold out",
        list(sizes),
        format_func=lambda name: f"{name} ({sizes[name]:,})",
        placeholder="None" if len(sizes) > 1 else "Needs a column with two or more labs",
        disabled=len(sizes) < 2,
    )


def _choose_years(reports: pd.DataFrame) -> int:
    years = sorted(_sizes(reports, "year"), reverse=True)
    titles = ["None", *years[:1], *(f"{year} to {years[0]}" for year in years[1:-1])]
    if len(years) < 2:
        titles = ["Needs a column with two or more years"]
    return st.selectbox(
        "Latest years to hold out", range(len(titles)), format_func=titles.__getitem__, disabled=len(years) < 2
    )


def _describe_hold_out(reports: pd.DataFrame, registries: list[str], years: int) -> list[str]:
    """Say what is held out, and give the same as lines for the study's account."""
    st.caption("The model never learns from reports that are held out, so they show how it does elsewhere or later.")
    if marked := _sizes(reports, "split").get("external"):
        st.caption(f"The split column already holds out {counted(marked, 'report')}.")
    if not registries and not years:
        return []
    count = int(held_out(reports, registries=registries, latest_years=years).sum())
    what = " and ".join(filter(None, [", ".join(registries), f"the latest {counted(years, 'year')}" if years else ""]))
    sentence = f"Held out: {count:,} of {len(reports):,} reports, from {what}."
    st.markdown(plain(sentence))
    return [sentence]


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
