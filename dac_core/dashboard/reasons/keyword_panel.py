"""The words behind one task's abstentions at one site, and the paper's keyword tests."""

from typing import Any

import pandas as pd
import streamlit as st

from dac_core.dashboard.common import selection
from dac_core.dashboard.common.pieces import clickable, download, go_to, plain
from dac_core.dashboard.common.view import View
from dac_core.reasons.abstentions import FEWEST_TO_TEST, Comparison, abstentions_by_site, compare, fullest_view
from dac_core.reasons.highlights import leading_words
from dac_core.reasons.keywords import GROUPS, default_keywords, parse_keywords
from dac_core.views.keywords import (
    NO_PROOF_OF_CAUSE,
    evidence_chart,
    evidence_summary,
    keyword_statistics,
    keywords_chart,
    sites_chart,
    words_chart,
)
from dac_core.views.words import counted, listed

_MOST_KEYWORDS = 40
_PAPERS_CAP = 320


def list_reports(task: str, site: str, outcome: str, *, words: str | None = None, reason: str | None = None) -> None:
    forgotten = dict.fromkeys(("report", "registry", "explain"))
    go_to("reports", task=task, site=site, outcome=outcome, words=words, reason=reason, **forgotten)


def choose_comparison(view: View, task: str, site: str) -> Comparison:
    with st.container(horizontal=True, gap="medium"):
        stable_only = selection.toggle("Stable words only", "stable", help="Leave out weights within sampling noise.")
        capped = selection.toggle(f"At most {_PAPERS_CAP} a group", "cap", help="A random sample, as in the paper.")
    cap = _PAPERS_CAP if capped else None
    return comparison_of(view, task, site, cap=cap, stable_only=stable_only)


def comparison_of(view: View, task: str, site: str, *, cap: int | None = None, stable_only: bool = False) -> Comparison:
    return _comparison(
        (*view.stored_key, repr(view.policy)), view, task=task, site=site, cap=cap, stable_only=stable_only
    )


@st.cache_resource(max_entries=4, show_spinner=False)
def _comparison(key: tuple[str, ...], _view: View, **options: Any) -> Comparison:
    return compare(_view.decisions, _view.top_words, _view.explained.index, **options)


def leading_sentence(comparison: Comparison) -> str:
    leading = leading_words(comparison.abstained.tally, 3)
    culprits = [f"**“{plain(word)}”**" for word in leading["word"][leading["for"] > leading["against"]]]
    return f"It is most often pushed by {listed(culprits)}." if culprits and comparison.testable else ""


def show_keywords(view: View, comparison: Comparison, task: str, site: str) -> None:
    st.caption(_groups_note(view, comparison))
    if not comparison.testable:
        _say_too_few(view, comparison, task, site)
    left, right = st.columns(2, gap="large")
    with left:
        _show_sites(view, task, site)
    with right:
        _show_leading_words(comparison, task, site)
    if comparison.testable:
        _show_keyword_tests(view, comparison, task, site)


def _show_sites(view: View, task: str, site: str) -> None:
    st.header("Where abstentions concentrate", anchor=False)
    by_site = abstentions_by_site(view.decisions, task)
    if not by_site["abstained"].any():
        st.info("The model never abstains on this task at these thresholds.")
        return
    st.caption("Click a bar to choose its site.")
    by_site["label"] = by_site["site"].map(view.site_label)
    chart = sites_chart(by_site[by_site["abstained"] > 0].head(15), site)
    clickable(chart, "sites-chart", lambda picked: selection.remember(site=picked["site"]))
    download(by_site, "abstentions-by-site", "Download all the sites")


def _show_leading_words(comparison: Comparison, task: str, site: str) -> None:
    st.header("Words for and against abstaining", anchor=False)
    tallied = comparison.abstained.tally
    if tallied.empty:
        st.info("There are no explained abstentions here to take words from.")
        return
    st.caption("Click a bar to list its reports. A word counts from a tenth of its report's largest weight.")
    chart = words_chart(leading_words(tallied, 8))
    clickable(chart, "words-chart", lambda picked: list_reports(task, site, "abstained", words=picked["word"]))
    download(tallied.sort_values("for", ascending=False), "words", "Download all the words")


def _show_keyword_tests(view: View, comparison: Comparison, task: str, site: str) -> None:
    st.header("Keyword tests", anchor=False)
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
            list_reports(task, site, outcome, words=picked["word"])

        with column:
            clickable(keywords_chart(table, group), f"keywords-{group}", open_reports)
    show_keyword_table(table)
    st.header("LIME against plain word occurrence", anchor=False)
    st.markdown(f"{evidence_summary(table)} {NO_PROOF_OF_CAUSE} **Discover words** does that.")
    st.altair_chart(evidence_chart(table), width="stretch")


def show_keyword_table(table: pd.DataFrame) -> None:
    st.html(keyword_statistics(table))
    st.caption(
        "**Positive** means for the answer in a correct report, and for abstaining in an abstained one. "
        "**Occurrence** tests whether the word stands more often in one group; **LIME pickup**, whether it is "
        "highlighted differently; **sign**, whether it leans one way. All tests are exact and two-sided. "
        rf"\*, \*\* and \*\*\* mark p below 0.05, 0.01 and 0.001 over the {counted(len(table), 'keyword')}. "
        "They describe the model, and prove no cause."
    )
    download(table, "keyword-statistics")


def _say_too_few(view: View, comparison: Comparison, task: str, site: str) -> None:
    """Why there is nothing to test, and where there is."""
    abstained, correct = len(comparison.abstained.rows), len(comparison.correct.rows)
    waiting = min(comparison.outcomes["abstained"], comparison.outcomes["correct"]) >= FEWEST_TO_TEST
    st.info(
        f"Too few to test: this view has {abstained:,} abstained and {correct:,} correct explained reports, and the "
        f"tests need {FEWEST_TO_TEST} of each. "
        + ("More will come as the rest are explained." if waiting else "Stricter thresholds give more abstentions."),
        icon=":material/info:",
    )
    if not waiting:
        offer_fuller_view(view, task, site)


def offer_fuller_view(view: View, task: str, site: str) -> None:
    better = fullest_view(view.decisions, site=site) or fullest_view(view.decisions)
    if better and better != (task, site):
        label = f"See {plain(better[0])} at {plain(view.site_label(better[1]))}, which has enough"
        st.button(label, on_click=lambda: selection.remember(task=better[0], site=better[1]), type="primary")


def _groups_note(view: View, comparison: Comparison) -> str:
    apart = comparison.outcomes.drop(["correct", "abstained"])
    others = [f"{count:,} {outcome}" for outcome, count in apart.items() if count]
    samples = view.explained.loc[comparison.abstained.rows.union(comparison.correct.rows)]
    counts = " to ".join(f"{count:,}" for count in sorted({samples.min(), samples.max()}))
    return (
        f"From {len(comparison.abstained.rows):,} abstained and {len(comparison.correct.rows):,} correct reports"
        + (f", explained at {counts} samples." if len(samples) else ".")
        + (f" Counted apart: {listed(others)}." if others else "")
    )
