"""The words behind one task's abstentions at one site, and the paper's keyword tests."""

from typing import Any

import streamlit as st

from dac_core.dashboard import selection
from dac_core.dashboard.pieces import clickable, download, go_to, plain
from dac_core.dashboard.view import View
from dac_core.reasons.highlights import leading_words, tally
from dac_core.reasons.keywords import GROUPS, default_keywords, parse_keywords
from dac_core.study.abstentions import FEWEST_TO_TEST, Comparison, fullest_view
from dac_core.views.keywords import keyword_statistics, keywords_chart, words_chart
from dac_core.views.words import counted, listed

_MOST_KEYWORDS = 40


def list_reports(task: str, site: str, outcome: str, word: str) -> None:
    go_to("reports", task=task, site=site, outcome=outcome, words=word, report=None, registry=None, explain=None)


def show_leading_words(comparison: Comparison, task: str, site: str) -> None:
    tallied = tally(comparison.abstained.words)
    if tallied.empty:
        st.info("There are no explained abstentions here to take words from.")
        return
    chart = words_chart(leading_words(tallied, 8))
    clickable(chart, "words-chart", lambda picked: list_reports(task, site, "abstained", picked["word"]))
    download(tallied.sort_values("for", ascending=False), "words", "Download all the words")


def show_keyword_tests(view: View, comparison: Comparison, task: str, site: str) -> None:
    default = " ".join(default_keywords(view.study.names.keyword(site)))
    keywords = parse_keywords(
        selection.type_in("Keywords", "keywords", default=default, help="Each matches the start of a word.")
    )
    if not 0 < len(keywords) <= _MOST_KEYWORDS:
        st.info(f"Type from 1 to {_MOST_KEYWORDS} keywords, such as: metast lymph node.")
        return
    table = comparison.keyword_table(keywords, view.containing(keywords))
    for column, group in zip(st.columns(2, gap="large"), GROUPS, strict=True):

        def open_reports(picked: dict[str, Any], outcome: str = group) -> None:
            list_reports(task, site, outcome, picked["word"])

        with column:
            clickable(keywords_chart(table, group), f"keywords-{group}", open_reports)
    st.html(keyword_statistics(table))
    st.caption(
        "**Positive** means for the answer in a correct report, and for abstaining in an abstained one. "
        "**Occurrence** tests whether the word stands more often in one group; **LIME pickup**, whether it is "
        "highlighted differently; **sign**, whether it leans one way. All tests are exact and two-sided. "
        rf"\*, \*\* and \*\*\* mark p below 0.05, 0.01 and 0.001 over the {counted(len(table), 'keyword')}."
    )
    download(table, "keyword-statistics")


def say_too_few(view: View, comparison: Comparison, task: str, site: str) -> None:
    """Why there is nothing to test, and where there is."""
    abstained, correct = len(comparison.abstained.rows), len(comparison.correct.rows)
    waiting = min(comparison.outcomes["abstained"], comparison.outcomes["correct"]) >= FEWEST_TO_TEST
    st.info(
        f"Too few to test: this view has {abstained:,} abstained and {correct:,} correct explained reports, and the "
        f"tests need {FEWEST_TO_TEST} of each. "
        + ("More will come as the rest are explained." if waiting else "Stricter thresholds give more abstentions."),
        icon=":material/info:",
    )
    better = fullest_view(view.decisions, site=site) or fullest_view(view.decisions)
    if better and better != (task, site) and not waiting:
        label = f"See {plain(better[0])} at {plain(view.site_label(better[1]))}, which has enough"
        st.button(label, on_click=lambda: selection.remember(task=better[0], site=better[1]), type="primary")


def groups_note(view: View, comparison: Comparison) -> str:
    apart = comparison.outcomes.drop(["correct", "abstained"])
    others = [f"{count:,} {outcome}" for outcome, count in apart.items() if count]
    samples = view.explained.loc[comparison.abstained.rows.union(comparison.correct.rows)]
    counts = " to ".join(f"{count:,}" for count in sorted({samples.min(), samples.max()}))
    return (
        f"From {len(comparison.abstained.rows):,} abstained and {len(comparison.correct.rows):,} correct reports"
        + (f", explained at {counts} samples." if len(samples) else ".")
        + (f" Counted apart: {listed(others)}." if others else "")
    )
