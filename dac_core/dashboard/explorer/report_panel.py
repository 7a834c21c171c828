"""One report: its decisions, its explanation, and trying other words on it.

What is tried stays in the session: never in the URL, a shared cache or a file.
"""

from collections.abc import Sequence
from functools import partial
from typing import Literal

import streamlit as st

from dac_core.dashboard.common import selection
from dac_core.dashboard.common.charts import show_chart
from dac_core.dashboard.common.pieces import download, file_button, plain, progress_bar, show_table, showing_errors
from dac_core.dashboard.common.view import View, cached
from dac_core.dashboard.explorer.report_list import Found
from dac_core.dashboard.reasons.focus import show_report_reasons
from dac_core.explain.explanation import BULK_SAMPLES, MAX_SAMPLES, Explanation, Target
from dac_core.explain.similarity import SimilarityIndex
from dac_core.store.explanations import KINDS, kind_of
from dac_core.store.manifest import TRAINING_BATCH
from dac_core.store.study import StudyFolder
from dac_core.triage.outcomes import Triage
from dac_core.views import outcomes
from dac_core.views.highlights import Spans, highlighted_text, legend, passage, provenance, summary, weights_chart
from dac_core.workflows import what_if
from dac_core.workflows.documents import report_document
from dac_core.workflows.explain import explain_again
from dac_core.workflows.what_if import DecidedReport

_PROVENANCE_HELP = (
    "A sample is a copy of the report with random words masked. A word is stable if its weight stands clear of the "
    "noise of sampling. The fit is how much of the model's behavior on other samples the weights account for."
)
_OWN_SAMPLES = 100_000
_RERUN_SAMPLES = (100_000, 300_000, MAX_SAMPLES)
_MOST_SAMPLES = 100_000


def show_stored_report(view: View, row: int, found: Found) -> str:
    """A report of the study. Gives a sentence for the top of the page."""
    text = str(view.study.texts(view.batch, [row]).iloc[0])
    report, task = DecidedReport(view.study, view.triaged, row, text), found.task
    report_id = str(view.scored.reports.at[row, "report_id"])
    st.header(f"Report {plain(report_id)}", anchor=False)
    st.markdown(plain(outcomes.verdict_sentence(view.triaged, row)))
    if sought := found.spans(report.text, view.study.classifier.vocabulary):
        st.html(passage(report.text, sought))
    for subject in ("abstained", "wrong"):
        show_report_reasons(
            view.study, view.triaged, row, report.text, batch=view.batch, tasks=(task,), subject=subject
        )
    if _shown_without_codes(report):
        return ""
    target = _choose_target(report, task)
    explanation = view.store.get(row, task, kind_of(target.output)) or view.explain(report.text, target, BULK_SAMPLES)
    _show_explanation(report, explanation, sought)
    with st.container(horizontal=True):
        _offer_rerun(view, row, explanation)
        _offer_export(report, explanation)
    st.html(outcomes.decision_table(report.triaged, report.row, view.study.names))
    _try_words(view, report, explanation)
    return f"In {report_id}, {summary(report.text, explanation, report.output_name(explanation))}"


def show_own_report(view: View, report: DecidedReport) -> None:
    """A report that was pasted or uploaded."""
    show_report_reasons(view.study, report.triaged, report.row, report.text, tasks=report.triaged.policy.tasks)
    if _shown_without_codes(report):
        return
    st.html(outcomes.decision_table(report.triaged, report.row, view.study.names))
    with st.container(horizontal=True, gap="large"):
        task = selection.switch("Data item", "task", {task: plain(title) for task, title in view.task_titles.items()})
        target = _choose_target(report, task)
    explanation = view.explain(report.text, target, _OWN_SAMPLES)
    _show_explanation(report, explanation)
    _offer_export(report, explanation)
    _try_words(view, report, explanation)


def _shown_without_codes(report: DecidedReport) -> bool:
    triaged, row = report.triaged, report.row
    if outcomes.has_codes(triaged)[row]:
        return False
    if triaged.set_aside[row]:
        st.markdown(plain(triaged.holds_of(row)[0].evidence))
    if triaged.scored.labelled.loc[row].any():
        st.html(outcomes.decision_table(triaged, row, report.study.names))
    st.caption("The model's guesses would mean nothing here, so they are not shown.")
    st.container(border=True).html(highlighted_text(report.text))
    return True


def _offer_rerun(view: View, row: int, explanation: Explanation) -> None:
    samples = next((count for count in _RERUN_SAMPLES if count >= 2 * explanation.samples), None)
    if samples is None or not explanation.words["weight"].any():
        return
    note = "More samples narrow the intervals and make more words stable. The new explanation is kept in the study."
    if st.button(f"Rerun with {samples:,} samples", icon=":material/refresh:", help=note):
        with showing_errors(), st.spinner(f"Explaining at {samples:,} samples"):
            target = view.scored.target(row, explanation.task, explanation.output)
            explain_again(view.study, view.batch, row, target, samples=samples)
            st.rerun()


def _offer_export(report: DecidedReport, explanation: Explanation) -> None:
    document = partial(report_document, report, explanation)
    hint = "One file with the decisions and this explanation, which opens offline. It holds the report's full text."
    file_button("Export with its text", document, "explained-report.html", help=hint)


def _choose_target(report: DecidedReport, task: str) -> Target:
    """The switch between the best code and abstention. It starts on whichever the model chose for this report."""
    triaged, row = report.triaged, report.row
    default = triaged.policy.doubt_output(task) if triaged.unsure.at[row, task] else "class"
    titles = dict(zip(KINDS, ("The best code", "Abstaining", "Confidence"), strict=True))
    kind = selection.switch("Shade the words behind", "explain", titles, default=default)
    return triaged.scored.target(
        row, task, str(triaged.scored.scores.predicted.at[row, task]) if kind == "class" else kind
    )


def _show_explanation(report: DecidedReport, explanation: Explanation, underlined: Spans = ()) -> None:
    name = report.output_name(explanation)
    left, right = st.columns([3, 2], gap="medium")
    with left:
        st.html(legend(explanation, name))
        with st.container(border=True, height=560 if len(report.text) > 1500 else "content", key="report-text"):
            st.html(highlighted_text(report.text, explanation, underlined=underlined))
    with right:
        st.caption(provenance(explanation, plain(name)), help=_PROVENANCE_HELP)
        if explanation.words["weight"].any():
            show_chart(weights_chart(explanation), "word-weights")
            download(explanation.words, "word-weights", "Download the word weights")
        else:
            st.info("No word moves this output.")


@st.fragment
def _try_words(view: View, report: DecidedReport, explanation: Explanation) -> None:
    """Nothing is computed until a question is chosen."""
    questions = {
        "Mask words": _mask,
        "Edit the text": _edit,
        "What would make it answer?": _make_answer,
        "Similar training reports": _similar,
    }
    st.header("What if", anchor=False)
    st.caption("A diagnosis of the model. Nothing here changes a report or its decision.")
    chosen = st.segmented_control(
        "What if", list(questions), key="what-if", persist_state="session", label_visibility="collapsed"
    )
    if chosen:
        with showing_errors():
            questions[chosen](view, report, explanation)


def _mask(view: View, report: DecidedReport, explanation: Explanation) -> None:
    with st.spinner("Loading the model"):
        maskable = report.maskable.words
    strongest = [
        word for word in explanation.words["word"].map(report.study.classifier.vocabulary.spell) if word in maskable
    ]
    words = st.multiselect(
        "Words to mask",
        list(dict.fromkeys([*strongest, *maskable])),
        key=f"what-if-words-{hash(report.text)}",
        persist_state="session",
        placeholder="Choose or type words. The strongest come first.",
        help="A masked word becomes unknown to the model wherever it stands, and the others keep their positions.",
    )
    if words:
        _show_masked(view, report, explanation, words)


def _edit(view: View, report: DecidedReport, explanation: Explanation) -> None:
    key = f"what-if-text-{hash(report.text)}"
    text = st.text_area("Edited text", report.text, height=220, key=key, persist_state="session")
    asked = st.button("Compare", type="primary")  # Leaving the box is what sends its text.
    if text.split() != report.text.split():
        after = what_if.decide_edited(report, text)
        usable = not after.scored.reports.at[report.row, "unusable"]
        explained = view.explain(text, report.target_of(explanation), _samples(explanation)) if usable else None
        _compare(view, report, after, (explanation, explained), highlighted_text(text, explained))
    elif asked:
        st.info("The words are the same as before. Change some, and compare again.")


def _make_answer(view: View, report: DecidedReport, explanation: Explanation) -> None:
    with st.spinner("Trying words on the network"):
        found = what_if.find_doubt_words(report, explanation.task)
    sentence = plain(outcomes.doubt_words_sentence(found))
    if not found.words:
        st.info(sentence)
        return
    st.markdown(f"**{sentence}**")
    st.caption("The words may be a good reason for doubt: the answer without them need not be right.")
    _show_masked(view, report, explanation, found.words)


def _similar(view: View, report: DecidedReport, explanation: Explanation) -> None:
    if not (slot := _index_slot(view.study)):
        with progress_bar() as progress:
            slot[:] = [what_if.training_index(view.study, progress)]
    similar = what_if.similar_reports(view.study, slot[0], report.text)
    names = view.study.names
    predicted = report.triaged.scored.scores.predicted
    st.markdown(plain(outcomes.similar_sentence(similar, predicted, report.row, explanation.task, names)))
    table = outcomes.similar_table(similar, names)
    similarity = st.column_config.ProgressColumn(
        min_value=0, max_value=1, format="%.2f", help="How alike the two texts are to the model. 1 is the same."
    )
    show_table(table, "similar-reports", column_config={"Similarity": similarity})
    texts = view.study.texts(TRAINING_BATCH, table.index.tolist())
    for tab, text in zip(st.tabs([plain(name) for name in table["Training report"]]), texts, strict=True):
        tab.container(border=True, height=_height(text)).html(highlighted_text(text))


@cached(2)
def _index_slot(study: StudyFolder) -> list[SimilarityIndex]:
    """Filled outside the cache, which can't replay a progress bar. It holds training reports only."""
    return []


def _show_masked(view: View, report: DecidedReport, explanation: Explanation, words: Sequence[str]) -> None:
    with st.spinner("Explaining the masked report"):
        explained = what_if.explain_masked(report, words, report.target_of(explanation), samples=_samples(explanation))
    marked = highlighted_text(report.text, explained, masked=report.maskable.spans_of(words).tolist())
    _compare(
        view, report, what_if.decide_edited(report, report.maskable.masked(words)), (explanation, explained), marked
    )


def _compare(
    view: View, report: DecidedReport, after: Triage, explanations: tuple[Explanation, Explanation | None], marked: str
) -> None:
    before = explanations[0]
    name = report.output_name(before)
    st.html(outcomes.comparison_table(report.triaged, after, report.row, view.study.names))
    sides = {"Before": report.triaged, "After": after}
    for column, (title, triaged), explanation in zip(st.columns(2), sides.items(), explanations, strict=True):
        column.subheader(title, anchor=False)
        column.markdown(plain(outcomes.verdict_sentence(triaged, report.row)))
        if explanation:
            column.caption(provenance(explanation, plain(name)))
    st.html(legend(before, name))
    # One frame, so that the two texts scroll together.
    left, right = st.container(border=True, height=_height(report.text)).columns(2, gap="medium")
    left.html(highlighted_text(report.text, before))
    right.container(key="what-if-after").html(marked)
    download(lambda: what_if.codes_side_by_side(sides, report.row), "what-if", "Download the codes before and after")


def _samples(explanation: Explanation) -> int:
    return min(explanation.samples, _MOST_SAMPLES)


def _height(text: str) -> int | Literal["content"]:
    return 440 if len(text) > 1200 else "content"
