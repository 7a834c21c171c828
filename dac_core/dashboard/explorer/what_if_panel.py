"""Trying other words on one report. What is tried stays in the session: never in the URL, a shared cache or a file."""

from collections.abc import Sequence
from typing import Literal

import streamlit as st

from dac_core.dashboard.common.caching import cached
from dac_core.dashboard.common.job_status import progress_bar
from dac_core.dashboard.common.pieces import download, plain, showing_errors
from dac_core.dashboard.common.view import View
from dac_core.explain.explanation import Explanation
from dac_core.explain.similarity import SimilarityIndex
from dac_core.store.manifest import TRAINING_BATCH
from dac_core.store.study import StudyFolder
from dac_core.triage.outcomes import Triage
from dac_core.views.highlights import highlighted_text, legend, provenance
from dac_core.views.outcomes import (
    comparison_table,
    doubt_words_sentence,
    similar_sentence,
    similar_table,
    verdict_sentence,
)
from dac_core.workflows.what_if import (
    DecidedReport,
    codes_side_by_side,
    decide_edited,
    explain_masked,
    find_doubt_words,
    similar_reports,
    training_index,
)

_MOST_SAMPLES = 100_000


@st.fragment
def what_if(view: View, report: DecidedReport, explanation: Explanation) -> None:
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
        after = decide_edited(report, text)
        usable = not after.scored.reports.at[report.row, "unusable"]
        explained = view.explain(text, report.target_of(explanation), _samples(explanation)) if usable else None
        _compare(view, report, after, (explanation, explained), highlighted_text(text, explained))
    elif asked:
        st.info("The words are the same as before. Change some, and compare again.")


def _make_answer(view: View, report: DecidedReport, explanation: Explanation) -> None:
    with st.spinner("Trying words on the network"):
        found = find_doubt_words(report, explanation.task)
    sentence = plain(doubt_words_sentence(found))
    if not found.words:
        st.info(sentence)
        return
    st.markdown(f"**{sentence}**")
    st.caption("The words may be a good reason for doubt: the answer without them need not be right.")
    _show_masked(view, report, explanation, found.words)


def _similar(view: View, report: DecidedReport, explanation: Explanation) -> None:
    similar = similar_reports(view.study, _index(view), report.text)
    names = view.study.names
    predicted = report.triaged.scored.scores.predicted
    st.markdown(plain(similar_sentence(similar, predicted, report.row, explanation.task, names)))
    table = similar_table(similar, names)
    similarity = st.column_config.ProgressColumn(
        min_value=0, max_value=1, format="%.2f", help="How alike the two texts are to the model. 1 is the same."
    )
    st.dataframe(table, hide_index=True, column_config={"Similarity": similarity})
    download(table, "similar-reports")
    texts = view.study.texts(TRAINING_BATCH, table.index.tolist())
    for tab, text in zip(st.tabs([plain(name) for name in table["Training report"]]), texts, strict=True):
        tab.container(border=True, height=_height(text)).html(highlighted_text(text))


@cached(2)
def _index_slot(study: StudyFolder) -> list[SimilarityIndex]:
    """Filled outside the cache, which can't replay a progress bar. It holds training reports only."""
    return []


def _index(view: View) -> SimilarityIndex:
    slot = _index_slot(view.study)
    if not slot:
        with progress_bar() as progress:
            slot[:] = [training_index(view.study, progress)]
    return slot[0]


def _show_masked(view: View, report: DecidedReport, explanation: Explanation, words: Sequence[str]) -> None:
    with st.spinner("Explaining the masked report"):
        explained = explain_masked(report, words, report.target_of(explanation), samples=_samples(explanation))
    marked = highlighted_text(report.text, explained, masked=report.maskable.spans_of(words).tolist())
    _compare(view, report, decide_edited(report, report.maskable.masked(words)), (explanation, explained), marked)


def _compare(
    view: View,
    report: DecidedReport,
    after: Triage,
    explanations: tuple[Explanation, Explanation | None],
    marked: str,
) -> None:
    before = explanations[0]
    name = report.output_name(before)
    st.html(comparison_table(report.triaged, after, report.row, view.study.names))
    sides = {"Before": report.triaged, "After": after}
    for column, (title, triaged), explanation in zip(st.columns(2), sides.items(), explanations, strict=True):
        column.subheader(title, anchor=False)
        column.markdown(plain(verdict_sentence(triaged, report.row)))
        if explanation:
            column.caption(provenance(explanation, plain(name)))
    st.html(legend(before, name))
    # One frame, so that the two texts scroll together.
    left, right = st.container(border=True, height=_height(report.text)).columns(2, gap="medium")
    left.html(highlighted_text(report.text, before))
    right.container(key="what-if-after").html(marked)
    download(lambda: codes_side_by_side(sides, report.row), "what-if", "Download the codes before and after")


def _samples(explanation: Explanation) -> int:
    return min(explanation.samples, _MOST_SAMPLES)


def _height(text: str) -> int | Literal["content"]:
    return 440 if len(text) > 1200 else "content"
