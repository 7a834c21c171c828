"""Single words, for those who go deeper than the reasons: the paper's keyword tests, and what masking confirms."""

from collections.abc import Callable
from typing import Any

import streamlit as st

from dac_core.dashboard.common import selection
from dac_core.dashboard.common.charts import clickable, show_chart
from dac_core.dashboard.common.pieces import download, plain
from dac_core.dashboard.common.view import View, cached
from dac_core.dashboard.reasons.focus import Focus, offer_fuller_view, say_none
from dac_core.reasons.abstentions import ALL_SITES, FEWEST_TO_TEST, Subject, groups_at
from dac_core.reasons.confirmation import FEWEST_PATIENTS
from dac_core.reasons.discovery import Direction, Discovery
from dac_core.reasons.keyword_groups import KeywordGroups, leading_words
from dac_core.reasons.keywords import GROUPS, PAPER_KEYWORDS, parse_keywords
from dac_core.views import keywords as views
from dac_core.views.outcomes import OUTCOME_TITLES
from dac_core.views.words import counted, listed
from dac_core.workflows.keywords import discover_words, keyword_groups

_VIEWS = {"keywords": "Keyword tests", "discover": "Discover words"}
_MOST_KEYWORDS = 40
_PAPERS_CAP = 320
_SITE_WORD = "@site"  # stands for the site's own word among the remembered keywords
_TERMS_IN_A_CHART = 14
_OUTCOMES = {"for": "abstained", "against": "correct", "misleads": "wrong"}
_GROUPS = {"for": "abstained on", "against": "answered", "misleads": "coded wrongly"}


def show_words(focus: Focus) -> str:
    # The paper's tests compare abstentions with correct answers, and have no place for errors.
    if focus.subject == "wrong":
        return _show_discovery(focus)
    chosen = selection.choose(
        "Words", "view", _VIEWS, widget=st.radio, key="word-view", horizontal=True, label_visibility="collapsed"
    )
    return _show_discovery(focus) if chosen == "discover" else _show_keywords(focus)


def groups_on_screen(view: View, task: str, site: str) -> KeywordGroups:
    """Under the panel's switches. Where abstentions are too few, the least confident reports take their place."""
    cap = _PAPERS_CAP if selection.recall("cap") == "True" else None
    return _groups(view, task, site, cap, selection.recall("stable") == "True")


@cached(4)
def _groups(view: View, task: str, site: str, cap: int | None, stable_only: bool) -> KeywordGroups:
    too_few = (groups_at(view.triaged, task, site) == "abstained").sum() < FEWEST_TO_TEST
    options: dict[str, Any] = {"cap": cap, "stable_only": stable_only, "least_confident": too_few}
    return keyword_groups(view.triaged, view.top_words, view.explained.index, task=task, site=site, **options)


def _show_keywords(focus: Focus) -> str:
    view, task, site = focus.view, focus.task, focus.site
    with st.container(horizontal=True, gap="medium"):
        selection.toggle("Stable words only", "stable", help="Leave out weights within sampling noise.")
        selection.toggle(f"At most {_PAPERS_CAP} a group", "cap", help="A random sample, as in the paper.")
    groups = groups_on_screen(view, task, site)
    if not groups.testable:
        _say_too_few(view, groups, task, site)
        return ""
    _say_what_is_compared(view, groups, task, site)
    _show_keyword_tests(view, groups, task, site)
    tallied = groups.abstained.tally
    if len(tallied):
        st.header("Words for and against doubt", anchor=False)
        st.caption("Click a bar to list its reports. A word counts from a tenth of its report's largest weight.")
        chart = views.words_chart(leading_words(tallied, 8), least_confident=groups.least_confident)
        clickable(chart, "words-chart", _opening(groups, "abstained", task, site, '"{}"'))
        download(tallied.sort_values("for", ascending=False), "words", "Download all the words")
    leading = leading_words(tallied, 3)
    culprits = [f"**“{plain(word)}”**" for word in leading["word"][leading["for"] > leading["against"]]]
    return f"The words that most often cast doubt are {listed(culprits)}." if culprits else ""


def _opening(groups: KeywordGroups, group: str, task: str, site: str, form: str) -> Callable[[dict[str, Any]], None]:
    """What a click on a bar does. ``form`` writes its word as a search."""

    def open_reports(picked: dict[str, Any]) -> None:
        words = form.format(picked["word"])
        outcome = None if groups.least_confident and group == "abstained" else group
        bar = f"{group} {'for' if picked['positive'] else 'against'} {words}"
        selection.list_reports(task=task, site=site, outcome=outcome, words=words, bar=bar)

    return open_reports


def _choose_keywords(site_word: str) -> str:
    """The site's own word follows the site, whatever else has been typed."""

    def as_text(typed: str) -> str:
        words = [_SITE_WORD if word == site_word else word for word in parse_keywords(typed)]
        return " ".join(words if site_word else [_SITE_WORD, *words])

    shown = selection.recall("keywords", f"{_SITE_WORD} {PAPER_KEYWORDS}").replace(_SITE_WORD, site_word).strip()
    note = "Each matches the start of a word."
    return str(selection.bound(st.text_input, "Keywords", "keywords", shown, as_text=as_text, help=note))


def _show_keyword_tests(view: View, groups: KeywordGroups, task: str, site: str) -> None:
    keywords = parse_keywords(_choose_keywords(view.study.names.keyword(site)), view.study.classifier.vocabulary)
    if not 0 < len(keywords) <= _MOST_KEYWORDS:
        st.info(f"Type from 1 to {_MOST_KEYWORDS} keywords, such as: metast lymph node.")
        return
    table, least_confident = groups.table(keywords, view.containing(keywords)), groups.least_confident
    for column, group in zip(st.columns(2, gap="large"), GROUPS, strict=True):
        with column:
            chart = views.keywords_chart(table, group, least_confident=least_confident)
            clickable(chart, f"keywords-{group}", _opening(groups, group, task, site, "{}"))
    st.html(views.keyword_statistics(table, least_confident=least_confident))
    st.caption(
        "This is the paper's Table 3, in its terms. **Retained** means answered. **Highlighted** means among the words "
        "that LIME, the method of explanation, finds to matter most in a report. **Positive** means for the answer in "
        "the first group, and for doubt in the second. **Occurrence** tests whether the word stands more often in one "
        "group; **LIME pickup**, whether it is highlighted differently; **sign**, whether it leans one way. All tests "
        r"are exact and two-sided. \*, \*\* and \*\*\* mark p below 0.05, 0.01 and 0.001 over the "
        f"{counted(len(table), 'keyword')}. They describe the model, and prove no cause."
    )
    download(table, "keyword-statistics")
    with st.expander("LIME against plain word occurrence"):
        st.markdown(f"{views.evidence_summary(table)} {views.NO_PROOF_OF_CAUSE} **Discover words** does that.")
        show_chart(views.evidence_chart(table), "lime-against-occurrence")


def _say_too_few(view: View, groups: KeywordGroups, task: str, site: str) -> None:
    """Why there is nothing to test, and where there is."""
    outcomes = groups_at(view.triaged, task, site)
    waiting = not outcomes.index.isin(view.explained.index).all()
    doubted = views.group_titles(least_confident=groups.least_confident)["abstained"].lower()
    st.info(
        f"Too few to test: of the explained reports here, {len(groups.abstained.rows):,} are {doubted} and "
        f"{len(groups.correct.rows):,} are answered rightly. The tests need {FEWEST_TO_TEST} of each. "
        + ("The sidebar explains the rest." if waiting else ""),
        icon=":material/info:",
    )
    if not waiting:
        offer_fuller_view(Focus(view, task, site))


def _say_what_is_compared(view: View, groups: KeywordGroups, task: str, site: str) -> None:
    doubted, correct = groups.abstained.rows, groups.correct.rows
    outcomes = groups_at(view.triaged, task, site).value_counts(sort=False)
    samples = view.explained.loc[doubted.union(correct)]
    counts = " to ".join(f"{count:,}" for count in sorted({samples.min(), samples.max()}))
    if groups.least_confident:
        st.info(
            f"The model is unsure of {counted(outcomes['abstained'], 'report')} here, too few to test. The "
            f"**{len(doubted):,} least confident** reports stand in for them, explained by what lowers confidence.",
            icon=":material/info:",
        )
        st.caption(f"Against {len(correct):,} other reports answered rightly, explained at {counts} samples.")
        return
    apart = outcomes.drop(["correct", "abstained"])
    others = [
        f"{count:,} {OUTCOME_TITLES.get(str(outcome), str(outcome)).lower()}"
        for outcome, count in apart.items()
        if count
    ]
    st.caption(
        f"From {len(doubted):,} abstained and {len(correct):,} correct reports, explained at {counts} samples."
        + (f" Counted apart: {listed(others)}." if others else "")
    )


@cached(32, spinner="Masking words in the reports")
def _discovery(view: View, task: str, site: str, subject: Subject) -> Discovery:
    return discover_words(view.study, view.batch, view.triaged, view.top_words, task=task, site=site, subject=subject)


def _show_discovery(focus: Focus) -> str:
    task, site = focus.task, focus.site
    if focus.rows.empty:
        say_none(focus)
        return ""
    if not focus.rows.isin(focus.view.explained.index).any():
        st.info("No report here is explained yet. The sidebar starts that, and shows its progress.")
        return ""
    discovery = _discovery(focus.view, task, site, focus.subject)
    st.caption(
        "Grey is how far control words move the score. A faint term is not confirmed. **Click a dot** for its reports."
    )
    directions = list(discovery.confirming)
    for column, direction in zip(st.columns(2, gap="large"), directions, strict=False):
        with column:
            _show_direction(discovery, direction, task, site)
    st.caption(views.METHOD)
    download(discovery.terms, "discovered-terms", "Download all the terms")
    return views.discovery_summary(discovery, lambda term: f"**“{plain(term)}”**")


def _show_direction(discovery: Discovery, direction: Direction, task: str, site: str) -> None:
    st.header(views.DIRECTION_TITLES[direction], anchor=False)
    tested = views.tested_terms(discovery, direction)
    st.caption(
        f"{len(discovery.confirmed(direction))} of {counted(len(tested), 'term')} confirmed. Of the patients "
        f"{_GROUPS[direction]}, {discovery.proposing[direction]:,} proposed them and "
        f"{discovery.confirming[direction]:,} others tested them. "
        f"Beside each term: the reports that are {views.CHANGE_TITLES[direction].lower()}."
    )
    if tested.empty:
        st.info("Too few patients to test a term here." + ("" if site == ALL_SITES else " Try all sites."))
        if site != ALL_SITES:
            st.button("See all sites", key=f"all-{direction}", on_click=lambda: selection.remember(site=ALL_SITES))
    else:

        def open_reports(picked: dict[str, Any]) -> None:
            selection.list_reports(task=task, site=site, outcome=_OUTCOMES[direction], words=f'"{picked["term"]}"')

        clickable(
            views.effects_chart(tested.head(_TERMS_IN_A_CHART), direction),
            f"effects-{direction}",
            open_reports,
        )
        with st.expander("The figures"):
            st.html(views.effects_table(tested, direction))
    terms = discovery.terms[discovery.terms["direction"] == direction]
    if rare := [f"“{plain(term)}”" for term in terms["term"][terms["patients"] < FEWEST_PATIENTS].head(8)]:
        st.caption(f"Proposed, but in too few of the other patients to test: {listed(rare)}.")
