"""The Models page: setting models side by side, training another, and switching between them."""

from dataclasses import dataclass
from functools import partial
from pathlib import Path

import pandas as pd
import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from dac_core.dashboard.common import selection
from dac_core.dashboard.common.charts import clickable, show_chart
from dac_core.dashboard.common.pieces import answer, download, job_progress, plain, progress_bar, showing_errors
from dac_core.dashboard.common.view import cached
from dac_core.dashboard.data.sources import typed_path
from dac_core.dashboard.data.studies import explain_in_background
from dac_core.dashboard.explorer.report_list import choose_report
from dac_core.jobs.job import ComparisonRequest, Job, RetrainingRequest
from dac_core.models.cnn.settings import PRESETS
from dac_core.models.contenders import CONTENDERS, OWN, check_models, default_pair
from dac_core.reports.names import CodeNames
from dac_core.selective.paired import changes, changes_by
from dac_core.store.comparisons import ComparisonFolder
from dac_core.store.manifest import TRAINING_BATCH
from dac_core.store.study import StudyFolder
from dac_core.triage.certification import Forecast
from dac_core.triage.saved import SavedPolicy
from dac_core.views import comparison as views
from dac_core.views import html, model_change
from dac_core.views.comparison import MOST_CODES, confusion_chart, confusions
from dac_core.views.highlights import highlighted_text
from dac_core.views.performance import NO_TEST_REPORTS
from dac_core.views.words import task_title
from dac_core.workflows.compare import Comparison, alternatives_of, open_folder, open_study_comparison
from dac_core.workflows.retrain import check_model_name, gather_lessons, list_models, promote, prospect, recent_nights

_USUAL = ("svm", "linear", "multitask")
OPEN_FOLDER = "comparison-folder"


@dataclass(frozen=True)
class ComparedPair:
    """What the tabs look at: two of a comparison's models, on one task and split."""

    comparison: Comparison
    subject: str
    reference: str
    task: str
    split: str
    names: CodeNames

    @property
    def results(self) -> views.Results:
        return self.comparison.results(self.task, self.split)

    def label(self, code: str) -> str:
        return self.names.label(self.task, code)


def ask_for_folder() -> str:
    """The path stays out of the URL, so that no link can make the dashboard open a folder.

    It is taken from the field only when that is submitted: a closed popover's field sends its old text with any click.
    """
    with st.popover("Open a comparison", icon=":material/folder_open:"), st.form("open-comparison", border=False):
        typed = st.text_input("A folder that `dac compare` made", placeholder="Type or paste its path")
        if st.form_submit_button("Open"):
            selection.belongings(selection.MODEL)[OPEN_FOLDER] = typed.strip()
    return str(selection.belongings(selection.MODEL).get(OPEN_FOLDER, ""))


def show_folder(typed: str, names: CodeNames, top: DeltaGenerator) -> None:
    with st.container(horizontal=True, vertical_alignment="center"):
        st.markdown(f"Showing the folder {plain(typed)}", width="content")
        st.button("Return to this study's comparison", on_click=close_folder)
    folder = ComparisonFolder(typed_path(typed))
    comparison = _open(folder.path, folder.stamp)
    if unfinished := [model for model in folder.plan().models if model in CONTENDERS.keys() - comparison.scores]:
        st.info(f"Not finished: {', '.join(unfinished)}. If `dac compare` has stopped, run it again to carry on.")
    _show_results(comparison, names, top)


def show_own_comparison(study: StudyFolder, top: DeltaGenerator) -> None:
    job = Job(alternatives_of(study).path)
    running, comparison = job_notice(job, "alternatives"), _open(study, alternatives_of(study).stamp)
    if not comparison.splits:
        top.info(NO_TEST_REPORTS)
        return
    _show_results(comparison, study.names, top)
    # An abstaining network is not offered where it would only repeat the study's own.
    repeated = ["dac"] if study.model.settings.get("abstain", True) else []
    offered = [model for model in CONTENDERS if model not in (*comparison.scores, *repeated)]
    if offered and not running:
        with st.expander("Train alternatives", expanded=len(comparison.scores) == 1), st.form("compare", border=False):
            st.markdown(
                "They learn from the same reports, in the background. Your model and its policy stay as they are."
            )
            chosen = [one for one in offered if st.checkbox("**{}.** {}".format(*CONTENDERS[one]), one in _USUAL)]
            if st.form_submit_button("Run the comparison", type="primary", icon=":material/play_arrow:"):
                with showing_errors():
                    check_models(chosen)
                    job.start_beside(
                        ComparisonRequest(study=study.path, study_model=study.model.name, models=tuple(chosen))
                    )
                    st.rerun()


@cached(2, spinner="Reading the models' scores")
def _open(source: StudyFolder | Path, stamp: tuple[int, ...]) -> Comparison:
    return open_folder(source) if isinstance(source, Path) else open_study_comparison(source)


def _show_results(comparison: Comparison, names: CodeNames, top: DeltaGenerator) -> None:
    titles, splits = {model: views.model_title(model) for model in comparison.scores}, comparison.splits
    subject, reference = default_pair(list(titles))
    if list(titles) == [subject] and subject not in CONTENDERS:
        said = "This study's model has not been compared with simpler ones yet. It is worth having if it beats them."
        answer(said, top)
        return
    with st.container(horizontal=True):
        subject = selection.choose("Model", "model", titles, default=subject)
        others = {model: title for model, title in titles.items() if model != subject} or titles
        reference = selection.choose(
            "Compared with", "against", others, default=reference if reference in others else None
        )
        split = selection.choose("Judged on", "split", {name: views.SPLIT_TITLES[name] for name in splits})
        task = selection.choose("Data item", "task", {task: task_title(task) for task in splits[split]})
    signs = {
        other: {plain(one): changes(comparison.paired(subject, other, [one], split)).sign for one in splits[split]}
        for other in titles.keys() - {subject}
    }
    answer(views.verdict(subject, dict(sorted(signs.items()))) if signs else "Only one model has results so far.", top)
    tabs = {
        "Scores": _scores_tab,
        "Fixed and broken": _changes_tab,
        "Confusions": _confusion_tab,
        "Does abstaining help?": _abstention_tab,
    }
    title, tab = selection.open_tab("look", list(tabs))
    with tab, st.spinner("Working out the intervals"):
        tabs[title](ComparedPair(comparison, subject, reference, task, split, names))


def _scores_tab(pair: ComparedPair) -> None:
    show_chart(views.models_chart(pair.results), "model-curves")
    st.caption("Higher is better. A dot marks the threshold that met the target on other reports: here it may not.")
    st.html(views.measures_table(pair.results, pair.reference))
    st.caption(
        "**Right** is the share of reports coded rightly (micro F). **Mean F** weighs every code the same (macro F), "
        f"and **rare** codes have fewer than {views.RARE_BELOW} training reports. **Mean risk** is the share of wrong "
        "answers, averaged over all thresholds. Each has its 95% interval, and its difference in points from "
        f"{plain(views.in_sentence(pair.reference))}. A marked difference is unlikely to be chance, though among many "
        "a few will be."
    )
    download(lambda: views.measures_frame(pair.results, pair.reference, pair.task), "models")


def _changes_tab(pair: ComparedPair) -> None:
    paired = pair.comparison.paired(pair.subject, pair.reference, [pair.task], pair.split)
    opening = f"On {pair.task}, in place of {views.in_sentence(pair.reference)}, {views.in_sentence(pair.subject)}"
    st.markdown(f"{plain(opening)} {model_change.changes_sentence(changes(paired))}")
    changed = paired[paired["correct"] != paired["before"]]
    if changed.empty:
        return
    for group, title in model_change.GROUP_TITLES.items():
        if group in paired and paired[group].any():
            table = changes_by(paired, group)
            shown = model_change.most_changed(table, partial(pair.names.label, group))
            st.html(html.frame_table(model_change.changes_table(shown, title)))
            download(table.reset_index(names=group), f"changes-by-{group}", f"Download all {title.lower()}s")
    kinds = {"broken": changed.index[changed["before"]], "fixed": changed.index[changed["correct"]]}
    titles = {kind: f"{kind.capitalize()} ({len(rows):,})" for kind, rows in kinds.items() if len(rows)}
    _show_reports(pair, kinds[selection.switch("Reports", "change", titles)])


def _confusion_tab(pair: ComparedPair) -> None:
    judged = pair.results[pair.subject].judged
    cells = confusions(judged)
    clickable(
        confusion_chart(cells, pair.label),
        "confusion",
        lambda cell: selection.remember(cell=f"{cell['truth']}>{cell['predicted']}"),
    )
    st.caption(
        f"The true codes with most mistakes, up to {MOST_CODES}. Each row adds up to all of a code's reports: blue is "
        "right, pink wrong. Click a cell to read them."
    )
    download(cells, "confusions")
    mistakes_first = cells.loc[(cells["truth"] == cells["predicted"]).sort_values(kind="stable").index]
    titles = {
        f"{truth}>{coded}": f"{pair.label(truth)}, coded as {pair.label(coded)} ({reports:,})"
        for truth, coded, reports, _ in mistakes_first.itertuples(index=False)
    }
    cell = selection.choose("Reports of", "cell", titles)
    _show_reports(pair, judged.index[judged["truth"] + ">" + judged["predicted"] == cell])


def _abstention_tab(pair: ComparedPair) -> None:
    if "multitask" not in pair.results or not (pair.subject == "dac" or pair.subject.startswith(OWN)):
        st.info("Choose a network that abstains as the model. The comparison needs the plain multitask network too.")
        return
    rows = {}
    for task in pair.comparison.splits[pair.split]:
        results = pair.comparison.results(task, pair.split)
        rows[task_title(task)] = views.abstention_rates(results[pair.subject].judged, results["multitask"].judged)
    titles = list(rows[task_title(pair.task)])
    groups = {views.model_title(pair.subject): titles[:3], "Plain multitask network: right": titles[3:]}
    st.html(html.table("", groups, [[task, *map(html.rate_cell, rates.values())] for task, rates in rows.items()]))
    st.caption(
        "The first paper's Table 1, under the network's own rule. If the plain network does as well on the retained "
        "reports, the gain comes from setting hard reports aside. If it does as well on its own surest, a threshold on "
        "confidence sets them aside as well. Intervals are exact, at 95%."
    )
    flat = [{"task": task, "measure": name, **rate.as_json()} for task in rows for name, rate in rows[task].items()]
    download(pd.DataFrame(flat), "abstention")


def _show_reports(pair: ComparedPair, rows: pd.Index) -> None:
    judged = pair.results[pair.subject].judged
    codes = {"True code": judged["truth"]}
    codes |= {views.model_title(model): result.judged["predicted"] for model, result in pair.results.items()}
    listing = pd.DataFrame(codes).loc[rows].map(pair.label).assign(Confidence=judged["confidence"])
    listing.insert(0, "Report", judged["report_id"])
    report = choose_report(rows, lambda some: listing.loc[some], name="compared")
    of_open_study = any(model.startswith(OWN) for model in pair.results)
    if of_open_study and st.button("See which words drove the active model", icon=":material/manage_search:"):
        selection.list_reports(batch=TRAINING_BATCH, task=pair.task, report=str(report))
    with st.container(border=True, height=320):
        st.html(highlighted_text(pair.comparison.text(report)))


def close_folder(**choices: str | None) -> None:
    """Return to the study's own comparison, with some choices made."""
    selection.belongings(selection.MODEL).pop(OPEN_FOLDER, None)
    selection.remember(**choices)


def retraining_job(study: StudyFolder) -> Job:
    """Named by the folder of models, so that it can run beside the study's own job."""
    return Job(study.path / "models")


def job_notice(job: Job, what: str) -> bool:
    """Show the progress of a job that trains ``what``, or why it stopped. True while it runs."""
    status = job.status()
    if status is None or status.state == "done":
        return False
    if status.active:
        with st.container(border=True):
            st.markdown(f"Training the {what}. You can leave this page or close the tab: the work goes on.")
            job_progress(job, what)
    elif status.state == "failed":
        st.error(f"Training the {what} failed. {plain(status.message)}", icon=":material/error:")
    else:
        st.info(f"Training the {what} was cancelled. Any model that was finished is kept.")
    return status.active


def show_models(study: StudyFolder, top: DeltaGenerator) -> None:
    alone = len(study.manifest.models) == 1
    rest = "A new one can learn from what your registrars have coded." if alone else "It can switch to another below."
    answer(f"This study codes with **model {plain(study.model.name)}**. {rest}", top)
    listing = list_models(study)
    st.html(html.frame_table(model_change.models_table(listing)))
    download(listing, "study-models")
    if others := listing["model"][~listing["active"]].tolist():
        st.subheader("Switch to another model", anchor=False)
        _switch(study, selection.choose("Model", "candidate", {name: name for name in reversed(others)}, width=260))
    st.subheader("Train a new model", anchor=False)
    if not job_notice(retraining_job(study), "new model"):
        _training_form(study)


def _switch(study: StudyFolder, name: str) -> None:
    other = _open_model(study, name)
    st.caption(plain(" ".join(other.model.retraining_account) or "The study's first model."))
    found = _prospect(study, other, study.policies.active_name(), other.policies.active_name())
    st.markdown(plain(model_change.prospect_sentence(found, name)))
    with st.container(horizontal=True):
        choices = {"part": None, "look": "Fixed and broken", "model": OWN + name, "against": OWN + study.model.name}
        st.button("See what it fixes and breaks", on_click=close_folder, kwargs=choices)
        # The key names both models, so that a click can't land on a choice that has changed meanwhile.
        key = f"promote-{study.model.name}-{name}"
        clicked = st.button(f"Code with model {plain(name)}", key=key, type="primary")
    st.caption("New reports get its codes. Earlier codes, queues and decisions stay, and you can switch back here.")
    if clicked:
        with showing_errors():
            promote(study, name)
            explain_in_background(study)
            st.rerun()
    if len(study.manifest.batches) > 1 and st.toggle("What would it have done on recent nights?"):
        with progress_bar() as progress:
            nights = recent_nights(study, other, progress)
        st.markdown(plain(model_change.nights_sentence(nights, name, study.model.name)))
        st.html(html.frame_table(model_change.nights_table(nights)))
        st.caption(f"Each model follows its own policy. {model_change.NIGHTS_NOTE}")
        download(nights, "nights")


_open_model = cached(2)(StudyFolder.reopen)


@cached(4, spinner="Forecasting the active policy's goal")
def _prospect(study: StudyFolder, other: StudyFolder, *policies: str) -> SavedPolicy | Forecast | None:
    return prospect(study, other)


def _training_form(study: StudyFolder) -> None:
    st.markdown(
        "It learns from all that the first model did, from reviewed codes, and from the labels of added reports. "
        "Patients who test or certify a model never train one. Nothing changes until you switch to it."
    )
    if st.button("Add labelled reports first", icon=":material/upload_file:", type="tertiary"):
        selection.go_to("data", data="Add a batch")
    with st.form("retrain", border=False):
        with st.container(horizontal=True):
            name = st.text_input("Name", f"v{len(study.manifest.models) + 1}", max_chars=40, width=260).strip()
            presets: dict[str | None, str] = {None: f"Those of model {study.model.name}"}
            presets |= [(preset, f"The {preset} preset") for preset in PRESETS]
            preset = st.selectbox("Settings", list(presets), format_func=presets.__getitem__, width=260)
        with st.container(horizontal=True):
            start = st.form_submit_button("Train it", type="primary", icon=":material/play_arrow:")
            count = st.form_submit_button("Count the labels first")
    with showing_errors():
        if count:
            with st.spinner("Counting"):
                st.markdown("\n".join(f"- {plain(note)}" for note in gather_lessons(study).notes))
        if start:
            check_model_name(study.manifest, name)
            retraining_job(study).start_beside(RetrainingRequest(study=study.path, name=name, preset=preset))
            st.rerun()
