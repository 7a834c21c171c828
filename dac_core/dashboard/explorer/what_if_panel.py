"""Trying other words on one report. What is tried stays in the session: never in the URL, a shared cache or a file."""

from collections.abc import Sequence
from typing import Literal

import streamlit as st

from dac_core.dashboard.common.pieces import download, plain, showing_errors
from dac_core.dashboard.common.view import View
from dac_core.dashboard.explorer.report_panel import output_name, provenance, verdict
from dac_core.explain.doubt_words import find_freeing_words
from dac_core.explain.explanation import Explanation, Target
from dac_core.explain.similarity import TrainingIndex, training_index
from dac_core.explain.what_if import Case
from dac_core.progress import describe
from dac_core.selective.policy import Decisions
from dac_core.store.manifest import TRAINING_BATCH
from dac_core.views.decisions import comparison_table
from dac_core.views.highlights import highlighted_text, legend
from dac_core.views.what_if import comparison_frame, freeing_sentence, neighbour_sentence, neighbour_table

_MOST_SAMPLES = 100_000


@st.fragment
def what_if(view: View, case: Case, explanation: Explanation) -> None:
    """Nothing is computed until a question is chosen."""
    questions = {
        "Mask words": _mask,
        "Edit the text": _edit,
        "What would make it answer?": _free,
        "Similar training reports": _similar,
    }
    st.header("What if", anchor=False)
    st.caption("A diagnosis of the model. Nothing here changes a report or its decision.")
    chosen = st.segmented_control("What if", list(questions), key="what-if", label_visibility="collapsed")
    if chosen:
        with showing_errors():
            questions[chosen](view, case, explanation)


def _mask(view: View, case: Case, explanation: Explanation) -> None:
    with st.spinner("Loading the model"):
        maskable = case.maskable_words
    strongest = [word for word in explanation.words["word"].str.lower() if word in maskable]
    words = st.multiselect(
        "Words to mask",
        list(dict.fromkeys([*strongest, *maskable])),
        key=f"what-if-words-{hash(case.text)}",
        placeholder="Choose or type words. The strongest come first.",
        help="A masked word becomes unknown to the model wherever it stands, and the others keep their positions.",
    )
    if words:
        _show_masked(view, case, explanation, words)


def _edit(view: View, case: Case, explanation: Explanation) -> None:
    with st.form(f"what-if-form-{hash(case.text)}", border=False):
        text = st.text_area("Edited text", case.text, height=220, key=f"what-if-text-{hash(case.text)}")
        asked = st.form_submit_button("Compare", type="primary")
    if text.split() != case.text.split():
        after = case.decide(text)
        usable = not after.scored.reports.at[case.row, "unusable"]
        explained = view.explain(text, _target(explanation), _samples(explanation)) if usable else None
        _compare(view, case, after, (explanation, explained), highlighted_text(text, explained))
    elif asked:
        st.info("The words are the same as before. Change some, and compare again.")


def _free(view: View, case: Case, explanation: Explanation) -> None:
    with st.spinner("Trying words on the network"):
        freeing = find_freeing_words(case, explanation.task)
    sentence = plain(freeing_sentence(case, freeing))
    if not freeing.words:
        st.info(sentence)
        return
    st.markdown(f"**{sentence}**")
    st.caption("The words may be a good reason for doubt: the answer without them need not be right.")
    _show_masked(view, case, explanation, freeing.words)


def _similar(view: View, case: Case, explanation: Explanation) -> None:
    neighbours = _index(view).nearest(view.study, case.text)
    names = view.study.names
    st.markdown(plain(neighbour_sentence(neighbours, case.decisions, case.row, explanation.task, names)))
    table = neighbour_table(neighbours, names)
    similarity = st.column_config.ProgressColumn(
        min_value=0, max_value=1, format="%.2f", help="Of the features that the model pools from each text. 1 is alike."
    )
    st.dataframe(table, hide_index=True, column_config={"Similarity": similarity})
    download(table, "similar-reports")
    texts = view.study.texts(TRAINING_BATCH, table.index.tolist())
    for tab, text in zip(st.tabs([plain(name) for name in table["Training report"]]), texts, strict=True):
        tab.container(border=True, height=_height(text)).html(highlighted_text(text))


@st.cache_resource(max_entries=2, show_spinner=False)
def _index_slot(path: str, model: str) -> list[TrainingIndex]:
    """Filled outside the cache, which can't replay a progress bar. It holds training reports only."""
    return []


def _index(view: View) -> TrainingIndex:
    slot = _index_slot(str(view.study.path), view.study.model.sha256)
    if not slot:
        bar = st.empty()

        def show(stage: str, done: int, total: int, /) -> None:
            bar.progress(done / total, f"{describe(stage, done, total, None)}. This happens only once.")

        slot[:] = [training_index(view.study, show)]
        bar.empty()
    return slot[0]


def _show_masked(view: View, case: Case, explanation: Explanation, words: Sequence[str]) -> None:
    with st.spinner("Explaining the masked report"):
        explained = case.explain_masked(words, _target(explanation), samples=_samples(explanation))
    marked = highlighted_text(case.text, explained, masked=case.spans_of(words).tolist())
    _compare(view, case, case.decide(case.masked_text(words)), (explanation, explained), marked)


def _compare(
    view: View, case: Case, after: Decisions, explanations: tuple[Explanation, Explanation | None], marked: str
) -> None:
    before = explanations[0]
    name = output_name(view, case.decisions.scored, case.row, _target(before))
    st.html(comparison_table(case.decisions, after, case.row, view.study.names))
    sides = {"Before": case.decisions, "After": after}
    for column, (title, decisions), explanation in zip(st.columns(2), sides.items(), explanations, strict=True):
        column.subheader(title, anchor=False)
        column.markdown(verdict(decisions, case.row))
        if explanation:
            column.caption(provenance(explanation, name))
    st.html(legend(before, name))
    # One frame, so that the two texts scroll together.
    left, right = st.container(border=True, height=_height(case.text)).columns(2, gap="medium")
    left.html(highlighted_text(case.text, before))
    right.container(key="what-if-after").html(marked)
    download(lambda: comparison_frame(sides, case.row), "what-if", "Download the codes before and after")


def _target(explanation: Explanation) -> Target:
    return Target(explanation.task, explanation.output)


def _samples(explanation: Explanation) -> int:
    return min(explanation.samples, _MOST_SAMPLES)


def _height(text: str) -> int | Literal["content"]:
    return 440 if len(text) > 1200 else "content"
